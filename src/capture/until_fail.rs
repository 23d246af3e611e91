//! Repeats a capture until a test has both passed and failed.

use std::collections::HashMap;
use std::fs::File;
use std::num::NonZeroU32;
use std::path::Path;

use anyhow::Context;

use super::engines::run_once;
use super::recapture::announce_rerun;
use super::{Control, Request, Via};
use crate::facts::{Exit, TestState};
use crate::process::{RealPath, TemporaryDirectory};
use crate::replay::{Replay, store};
use crate::workspace::Workspace;

pub struct Repeated {
    pub runs: u32,
    /// The failing run of a pair. With no pair, the last run.
    pub replay: Replay,
    /// A run that passed what failed in `replay`.
    pub passing: Option<Replay>,
}

/// A test's file, project, name and id. `None` stands for the whole run, which can also fail outside its tests.
type Subject = Option<(String, String, String, Option<String>)>;

/// Only the runs that are returned are saved, and `request.output` gets [`Repeated::replay`].
pub async fn until_fail(
    workspace: &Workspace,
    request: &Request,
    control: &Control,
    limit: NonZeroU32,
) -> anyhow::Result<Repeated> {
    let output = request.output.as_ref().map(|output| request.base.join(output));
    output.as_deref().map(store::check).transpose()?;
    let directory = TemporaryDirectory::new()?;
    let path_of = |run: u32| directory.path().join(format!("{run}.jsonl"));
    // The first run in which each subject passed, or failed.
    let mut firsts = HashMap::<(Subject, bool), u32>::new();
    let mut runs = 0;
    let mut via = request.via.clone();
    loop {
        runs += 1;
        let once = Request { output: Some(path_of(runs)), via: via.clone(), ..request.clone() };
        let (draft, missed_hits_reason) = run_once(workspace, &once, control).await?;
        let replay = draft.seal(control)?;
        let is_whole = replay.exit() < Exit::Broken;
        let mut outcomes = if is_whole { outcomes(&replay) } else { Vec::new() };
        if let Some(reason) = missed_hits_reason.filter(|_| runs < limit.get()) {
            // A later run can show the same pass with every hit, but a failure may not come again.
            outcomes.retain(|(_, passed)| !passed);
            via = Via::Recorder;
            announce_rerun(&reason, control).await;
        }
        let pair = outcomes.iter().find_map(|(subject, passed)| {
            let other = *firsts.get(&(subject.clone(), !passed)).filter(|&&other| other != runs)?;
            Some(if *passed { (runs, other) } else { (other, runs) })
        });
        if pair.is_some() || !is_whole || runs == limit.get() {
            let passing = pair.map(|(passing, _)| save(workspace, &path_of(passing), None)).transpose()?;
            let replay = save(workspace, &path_of(pair.map_or(runs, |(_, failing)| failing)), output.as_deref())?;
            return Ok(Repeated { runs, replay, passing });
        }
        let known = firsts.len();
        for outcome in outcomes {
            firsts.entry(outcome).or_insert(runs);
        }
        if firsts.len() == known {
            std::fs::remove_file(path_of(runs))?;
        }
    }
}

/// Returns whether each subject passed.
fn outcomes(replay: &Replay) -> Vec<(Subject, bool)> {
    let tests = replay.tests.iter().filter(|test| test.state != TestState::Skipped).map(|test| {
        (
            Some((test.file.clone(), test.project.clone(), test.name.clone(), test.id.clone())),
            test.state == TestState::Passed,
        )
    });
    tests.chain([(None, !replay.has_failure())]).collect()
}

fn save(workspace: &Workspace, run: &Path, output: Option<&Path>) -> anyhow::Result<Replay> {
    let (path, _) = store::create(workspace.root(), output, |mut file| {
        std::io::copy(&mut File::open(run)?, &mut file).context("Cannot write the replay")
    })?;
    Ok(Replay::open(&path.real_path()?)?)
}
