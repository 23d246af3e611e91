//! Where to start reading a new recording.

use super::opening::Opening;
use crate::facts::{Refusal, Site, TestContext, TestResult, TestState, source_lines};
use crate::replay::Replay;
use crate::replay::step::site_text;

/// For the first test that failed or did not finish, if there is one.
pub fn openings(replay: &Replay) -> Result<Vec<Opening<'_>>, Refusal> {
    let recording = replay.recorded()?;
    let failed = replay.tests.iter().find(|test| matches!(test.state, TestState::Failed | TestState::Unfinished));
    let name = failed.map(|test| test.name.as_str());
    let mut openings = vec![Opening::Calls(name), Opening::Story(name)];
    if let Some(test) = failed {
        let error = test.errors.first().and_then(|error| error.file.as_deref().zip(error.line));
        let is_there = |file: &str, site| error.is_some_and(|(at, line)| at == file && spans(replay, file, site, line));
        let at_error = |context: &TestContext, file: &str, site| is_of(context, test) && is_there(file, site);
        let step = match error.map(|_| recording.last_step(at_error)).transpose()?.flatten() {
            Some(step) => Some(step),
            None => recording.last_step(|context, _, _| is_of(context, test))?,
        };
        openings.extend(step.map(Opening::Step));
    }
    Ok(if recording.steps == 0 { Vec::new() } else { openings })
}

fn is_of(context: &TestContext, test: &TestResult) -> bool {
    context.test.is_some() && context.key() == test.key()
}

/// Whether a statement lies on a line.
fn spans(replay: &Replay, file: &str, site: Site, line: u32) -> bool {
    let further = line.checked_sub(site.line);
    further.is_some_and(|further| source_lines(site_text(replay, file, site)).nth(further as usize).is_some())
}
