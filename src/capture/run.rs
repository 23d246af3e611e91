//! One run of the tests, with whichever engine: check, resolve, and run each Vitest side by side.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::File;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Instant;

use futures::{StreamExt, stream};

use super::draft::Draft;
use super::engine_choice::{check_inspector_access, find_recorder_reason};
use super::sink::ReplaySink;
use super::supervise::{Summary, Supervision, supervise};
use super::{Control, Request, Via, stops};
use crate::engine::{CheckedStop, Engine, Mode, Settings, Sources};
use crate::facts::{EventKind, Plan, Reason, Refusal};
use crate::replay::{Record, Writer, store};
use crate::source::{DeclaredTests, Source};
use crate::vitest::{Resolver, Run, Tests, WorkerSetup};
use crate::workspace::Workspace;

/// The engines that a run chooses from, once Vitest has listed its tests.
#[derive(Clone, Copy)]
pub struct Engines<'a> {
    pub preferred: &'a dyn Engine,
    /// It replaces breakpoints where those would be slow or miss hits.
    pub recorder: Option<&'a dyn Engine>,
}

/// The error is a [`Refusal`] if no test ran.
pub async fn run_with(
    workspace: &Workspace,
    request: &Request,
    control: &Control,
    engine: &dyn Engine,
) -> anyhow::Result<Draft> {
    run_with_engines(workspace, request, control, Engines { preferred: engine, recorder: None }).await
}

pub async fn run_with_engines(
    workspace: &Workspace,
    request: &Request,
    control: &Control,
    engines: Engines<'_>,
) -> anyhow::Result<Draft> {
    let opening = request.run.test_line.map(|line| opening_lines(request, line)).transpose()?;
    let (draft, lines) =
        run_at(workspace, request, control, engines, opening.as_ref().map(|lines| *lines.end())).await?;
    // Each compiler puts a call after a template's table of cases on another line, which only Vitest can tell.
    let is_in_opening = |line: &u32| opening.as_ref().is_some_and(|opening| opening.contains(line));
    match lines.into_iter().find(is_in_opening).filter(|_| draft.refusal.is_some()) {
        Some(line) => {
            draft.discard()?;
            Ok(run_at(workspace, request, control, engines, Some(line)).await?.0)
        }
        None => Ok(draft),
    }
}

/// If Vitest has no test at `test_line`, this also gives the lines at which it has some.
async fn run_at(
    workspace: &Workspace,
    request: &Request,
    control: &Control,
    Engines { preferred, recorder }: Engines<'_>,
    test_line: Option<u32>,
) -> anyhow::Result<(Draft, Vec<u32>)> {
    let started = Instant::now();
    let stops = stops::check(workspace, &request.base, &request.stops)?;
    preferred.check(&stops)?;
    let needs = preferred.needs();
    let output = request.output.as_ref().map(|output| request.base.join(output));
    output.as_deref().map(store::check).transpose().map_err(|refusal| workspace.with_relative_paths(refusal))?;
    let mut options = request.run.clone();
    options.config = options.config.map(|config| request.base.join(config));
    options.command.iter_mut().for_each(|command| command.folder = request.base.join(&command.folder));
    options.test_line = test_line;

    let mut resolver = Resolver::new(workspace, &options, &control.cancel)?;
    resolver.needs_node = needs.inspector && recorder.is_none();
    needs.vitest_root.iter().for_each(|root| resolver.pin_root(root));
    let node = resolver.node.clone();
    let ((), runs) = tokio::try_join!(preferred.start(&node), resolve(&mut resolver, request, &stops))?;
    let mut request = request.clone();
    let mut engine = preferred;
    if let Some(recorder) = recorder
        && let Some(reason) = find_recorder_reason(&stops, &runs, workspace)
    {
        resolver.notices.extend(reason.get_notice());
        (engine, request.via) = (recorder, Via::Recorder);
        recorder.start(&node).await?;
    } else if needs.inspector {
        check_inspector_access(&runs)?;
    }
    let runs = prepare_runs(&resolver, runs, &request, engine).await?;
    let plans: Vec<_> = runs.iter().flat_map(|(run, _)| run.plans.clone()).collect();
    control.progress.send_modify(|progress| progress.plans = plans.clone());

    let redactor = resolver.redactor();
    let settings = Settings { mode: request.get_mode(), workspace, stops: &stops, redactor: &redactor };
    let replaced = output.as_ref().and_then(|output| File::open(output).ok());
    let start = if settings.mode == Mode::Recording { Writer::for_recording } else { Writer::with_request };
    let (path, writer) = store::create(workspace.root(), output.as_deref(), |file| {
        start(file, Some(request.saved(&settings))).map_err(|error| {
            let path = output.as_ref().map_or_else(|| "in .vitrace/runs".into(), |path| workspace.relative(path));
            anyhow::anyhow!(
                "Cannot write the replay {path}: {error}. No test ran. Free disk space, or choose another path with -o."
            )
        })
    })?;
    let unwritable = format!("Cannot write the replay {}", workspace.relative(&path));
    let sources = Sources::new(&stops, &request.overlay);
    let mut sink = ReplaySink::new(&settings, sources.clone(), writer, started, control);
    plans.iter().for_each(|plan| sink.record(&Record::Plan(plan.clone())));
    resolver.notices.iter().for_each(|notice| sink.event(EventKind::Notice, notice));

    for seed in BTreeSet::from_iter(plans.iter().filter_map(|plan| Some(plan.seed.as_ref()?.to_string()))) {
        let notice =
            format!("Vitest shuffled with seed {seed}. To repeat this order, add `-- --sequence.seed={seed}`.");
        sink.event(EventKind::Notice, &notice);
    }

    let sink = RefCell::new(sink);
    let supervision = Supervision {
        settings: &settings,
        sources: &sources,
        sink: &sink,
        engine,
        control,
        resolver: &resolver,
        timeout: options.timeout,
        max_workers: if needs.one_file_at_a_time { 1 } else { options.jobs / runs.len().max(1) },
        keeps_failures: request.explain_failures,
    };
    let mut next_run = 0;
    let supervised = stream::iter(runs).enumerate().map(|(index, (run, setup))| {
        let first_run = next_run;
        next_run += run.file_index_bound();
        supervise(&supervision, index, first_run, run, setup)
    });
    let summaries: Vec<Summary> = supervised.buffer_unordered(options.jobs).collect().await;

    let refusal = match (&options.test_name, request.run.test_line) {
        _ if !summaries.iter().all(|summary| summary.ran_nothing) => None,
        (Some(name), _) => Some(no_matching_test(&redactor.text(name), &plans, &summaries)),
        (None, line) => line.map(|line| no_test_at(line, &plans)),
    };
    let hits = (0..stops.len()).map(|stop| summaries.iter().map(|summary| summary.hits[stop]).sum()).collect();
    let test_lines = summaries.into_iter().flat_map(|summary| summary.test_lines).collect();
    Ok((Draft { sink, path, unwritable, replaced, hits, refusal, opened_replay: None }, test_lines))
}

async fn resolve(resolver: &mut Resolver<'_>, request: &Request, stops: &[CheckedStop]) -> anyhow::Result<Vec<Run>> {
    let named: Vec<_> = request.tests.iter().map(|test| request.base.join(test)).collect();
    let files: BTreeSet<_> = stops.iter().flat_map(|stop| stop.files.clone()).collect();
    let files: Vec<PathBuf> = files.into_iter().collect();
    if named.is_empty() && files.is_empty() {
        return Err(
            Refusal::new(Reason::Usage, "There is no test to run. Name a test file, or a stop in a file.").into()
        );
    }
    resolver.resolve(if named.is_empty() { Tests::Importing(&files) } else { Tests::Named(&named) }).await
}

/// Returns each of `runs` with the setup of its workers. Those that have started are checked before any runs a test.
async fn prepare_runs(
    resolver: &Resolver<'_>,
    runs: Vec<Run>,
    request: &Request,
    engine: &dyn Engine,
) -> anyhow::Result<Vec<(Run, WorkerSetup)>> {
    let mut prepared = Vec::new();
    for (index, mut run) in runs.into_iter().enumerate() {
        let earlier_seed =
            run.plans.iter().flat_map(|plan| &plan.files).find_map(|file| request.sequence.seeds.get(file));
        let seed = earlier_seed.or(run.seed.as_ref()).cloned();
        run.plans.iter_mut().for_each(|plan| plan.seed.clone_from(&seed));
        let mut setup = WorkerSetup {
            inspect: engine.needs().inspector,
            overlay: request.overlay.clone(),
            seed,
            file_order: request.sequence.file_order.clone(),
            ..WorkerSetup::default()
        };
        engine.set_up_workers(index, &run, &mut setup)?;
        if run.is_waiting() {
            resolver.ready(&mut run, &setup).await?;
        }
        prepared.push((run, setup));
    }
    Ok(prepared)
}

/// From the start of the test around a line to the `(` before its title. Where the syntax shows no test, it is
/// the line itself: Vitest also knows the tests that a helper declares.
fn opening_lines(request: &Request, line: u32) -> Result<RangeInclusive<u32>, Refusal> {
    let files: Vec<_> = request.tests.iter().map(|test| request.base.join(test)).collect();
    match &files[..] {
        [file] if !file.is_dir() => {
            let tests = Source::read(file).ok().and_then(|source| DeclaredTests::parse(file, &source.text).ok());
            Ok(tests.unwrap_or_default().around(line).map_or(line..=line, |test| test.line..=test.call_line))
        }
        _ => Err(Refusal::new(Reason::Usage, "A test's line needs its file. Name exactly one test file.")),
    }
}

fn no_test_at(line: u32, plans: &[Plan]) -> Refusal {
    let files: Vec<_> = plans.iter().flat_map(|plan| plan.files.clone()).collect();
    let message = format!(
        "Vitest has no test to run at line {line} of {}. Give a line of a test whose suite is not skipped.",
        files.join(", ")
    );
    Refusal::new(Reason::NoMatchingTest, message).with("testLine", line).with("files", files)
}

fn no_matching_test(name: &str, plans: &[Plan], summaries: &[Summary]) -> Refusal {
    let files: Vec<_> = plans.iter().flat_map(|plan| plan.files.clone()).collect();
    let names: Vec<_> =
        summaries.iter().flat_map(|summary| &summary.left_out).take(10).map(|name| format!("\n  {name}")).collect();
    let message = format!(
        "No test in {} has `{name}` in its name. Give part of a name such as:{}",
        files.join(", "),
        names.concat()
    );
    Refusal::new(Reason::NoMatchingTest, message).with("testName", name).with("files", files)
}
