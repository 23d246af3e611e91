//! Why a second run is not the same run.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::facts::{EventKind, REDACTED, Reason, Refusal, Value, collapse_whitespace, source_lines};
use crate::replay::Replay;
use crate::replay::recording::{MismatchKind, RunMismatch, Viewpoint};
use crate::replay::step::site_text;
use crate::source::Source;
use crate::workspace::Workspace;

const VALUE_WIDTH: usize = 120;

/// Refuses the first of these files that is not as it was recorded, but for its line breaks.
pub fn check_sources(replay: &Replay, files: &BTreeSet<Arc<str>>, workspace: &Workspace) -> Result<(), Refusal> {
    for (file, recorded) in files.iter().filter_map(|file| replay.sources.get_key_value(&**file)) {
        let path = workspace.resolve(&workspace.root().join(file)).ok();
        let now = path.and_then(|path| Source::read(&path).ok()).map(|source| source.text).unwrap_or_default();
        let [mut old, mut new] = [recorded, &now].map(|text| source_lines(text.trim_end()).map(Some).chain([None]));
        let is_changed = |(old, new): (Option<&str>, Option<&str>)| {
            old != new && !old.zip(new).is_some_and(|(old, new)| matches_redacted(old, new))
        };
        if let Some(index) = old.by_ref().zip(new.by_ref()).position(is_changed) {
            let line = index + 1;
            let message = format!(
                "{file}:{line} has changed since it was recorded, so a second run would not be the same run. \
                 Record again, or undo the change."
            );
            return Err(Refusal::new(Reason::SourceChanged, message).with("file", file).with("line", line));
        }
    }
    Ok(())
}

fn matches_redacted(recorded: &str, now: &str) -> bool {
    let (start, end) = (recorded.split_once(REDACTED), recorded.rsplit_once(REDACTED));
    start.zip(end).is_some_and(|((start, _), (_, end))| now.starts_with(start) && now.ends_with(end))
}

pub fn run_differs(
    replay: &Replay,
    second: &Replay,
    RunMismatch { step, file, line, kind }: RunMismatch,
    has_flags: bool,
) -> Refusal {
    let shown = |side: Option<Value>| side.map_or("absent".into(), |value| value.preview(VALUE_WIDTH));
    let what = match kind {
        MismatchKind::Path(other, at) if (&other, at) == (&file, line) => "it got there in another call".into(),
        MismatchKind::Path(other, at) => format!("it went to {other}:{at} instead"),
        MismatchKind::Ended => {
            let fault = second.messages(EventKind::FAULTS).next().and_then(|fault| fault.lines().next());
            format!("it ended before that{}", fault.map(|fault| format!(" ({fault})")).unwrap_or_default())
        }
        MismatchKind::Value { site, path, recorded, now } => {
            let start = collapse_whitespace(site.map_or("", |site| site_text(replay, &file, site)));
            format!("`{start:.100}{path}` was {}, and is now {}", shown(recorded), shown(now))
        }
    };
    let advice = if has_flags {
        "The test depends on something that is not recorded, such as a file, the network or the order of timers."
    } else {
        "No flag was taken from the replay, so give those that it was recorded with, or record again here."
    };
    let message = format!("The second run parts from the recording at step {step}, {file}:{line}: {what}. {advice}");
    Refusal::new(Reason::RunDiffers, message).with("step", step).with("file", file).with("line", line)
}

pub fn unanswered(viewpoint: &Viewpoint) -> Refusal {
    let (at, step) = (&viewpoint.frame.frame, viewpoint.after_step);
    let message = format!(
        "The second run did not get to evaluate anything in {} at {}:{}, after step {step}. Ask at a statement of that call.",
        at.function, at.file, at.line
    );
    Refusal::new(Reason::RunDiffers, message).with("step", step).with("file", &at.file).with("line", at.line)
}
