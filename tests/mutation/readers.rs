//! Calls the library as each command that reads a replay does.

use std::io::sink;
use std::path::Path;

use fastrand::Rng;
use vitrace::facts::Refusal;
use vitrace::replay::calls::{CallFilter, CallsDocument};
use vitrace::replay::history::History;
use vitrace::replay::query::Filter;
use vitrace::replay::timeline::{Direction, Move, Timeline};
use vitrace::replay::{Document, Replay, StepDocument, diff};
use vitrace::report::{self, ShowOptions};
use vitrace::{explain, viewer};

use super::servers;

pub const ORIGINAL: &str = "original.jsonl";
pub const MUTANT: &str = "mutant.jsonl";
/// Paths of values in the fixtures.
pub const VALUE_PATHS: [&str; 7] = ["sum", "net", "item.net", "cart.items[1].net", "this.items", "prices[0]", "return"];
/// The step and call counts of the fixtures.
pub const STEP_COUNT: u64 = 44;
pub const CALL_COUNT: u64 = 23;

/// Requires `read` to succeed or to return a refusal, which is exit code 2.
#[track_caller]
fn check_reader<T>(read: impl FnOnce() -> anyhow::Result<T>) -> Option<T> {
    match read() {
        Err(error) if !error.is::<Refusal>() => panic!("expected a refusal: {error:#}"),
        result => result.ok(),
    }
}

fn serialize(document: impl serde::Serialize) -> anyhow::Result<()> {
    Ok(serde_json::to_writer(sink(), &document)?)
}

/// Runs every reader on [`MUTANT`] in `directory`. Returns whether the replay could be opened.
pub fn run_all(directory: &Path, rng: &mut Rng) -> bool {
    let Ok(replay) = Replay::open(&directory.join(MUTANT)) else { return false };
    run_show(&replay, rng);
    run_recording_readers(&replay, rng);
    let original = Replay::open(&directory.join(ORIGINAL)).unwrap();
    let [left, right] = if rng.bool() { [&original, &replay] } else { [&replay, &original] };
    check_reader(|| {
        let comparison = diff::compare(left, right, &[])?;
        report::diff(&mut sink(), [left, right], &comparison, &ShowOptions::default())?;
        serialize(comparison)
    });
    if let Some(timeline) = check_reader(|| Ok(Timeline::new(explain::with_failures(replay)?)?)) {
        check_reader(|| report::failures(&mut sink(), &timeline.replay, &ShowOptions::default()));
        check_reader(|| viewer::save(&timeline, &directory.join("page.html"), 1));
        for index in 0..timeline.len() {
            check_reader(|| Ok(timeline.state(index)?));
            for direction in [Direction::Forward, Direction::Back] {
                for create_move in [Move::In, Move::Over, Move::Out] {
                    assert!(timeline.go(index, create_move(direction)).is_none_or(|target| target < timeline.len()));
                }
            }
        }
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(servers::run_debug_adapter(directory, rng));
    runtime.block_on(servers::run_mcp_server(directory, rng));
    true
}

fn run_show(replay: &Replay, rng: &mut Rng) {
    let filters = [
        Filter::default(),
        Filter { test: Some("ad".into()), ..Filter::default() },
        Filter { hits: Some(rng.u64(1..4)..=rng.u64(4..STEP_COUNT)), ..Filter::default() },
    ];
    for filter in filters {
        let options = ShowOptions { filter, ..ShowOptions::default() };
        let options = if rng.bool() { options.unlimited() } else { options };
        let path = rng.choice(VALUE_PATHS).unwrap();
        check_reader(|| report::replay(&mut sink(), replay, &options));
        check_reader(|| serialize(Document::filtered(replay, MUTANT.into(), &options.filter)?));
        check_reader(|| report::value(&mut sink(), replay, path, &options));
        check_reader(|| report::history(&mut sink(), replay, path, &options));
        check_reader(|| serialize(History::of(replay, &options.filter.select(replay)?, path)?));
    }
}

fn run_recording_readers(replay: &Replay, rng: &mut Rng) {
    let show = |filter| report::replay(&mut sink(), replay, &ShowOptions { filter, ..ShowOptions::default() });
    for call in [None, Some(rng.u64(1..=CALL_COUNT))] {
        let filter = CallFilter { call, ..CallFilter::default() };
        check_reader(|| report::calls(&mut sink(), replay, &filter, &ShowOptions::default()));
        check_reader(|| serialize(CallsDocument::new(replay, MUTANT.into(), &filter)?));
    }
    for _ in 0..8 {
        let (step, call) = (rng.u64(1..=STEP_COUNT), rng.u64(1..=CALL_COUNT));
        check_reader(|| show(Filter { call: Some(call), ..Filter::default() }));
        check_reader(|| show(Filter { step: Some(step), ..Filter::default() }));
        check_reader(|| serialize(StepDocument::new(replay, MUTANT.into(), step)?));
        check_reader(|| {
            let variables = replay.recorded()?.variables(step)?;
            let path = rng.choice(&variables).map_or("return", |(name, _)| name);
            let found = explain::origin(replay, path, step)?;
            report::origin(&mut sink(), path, found.value.as_ref(), &found.origin, &ShowOptions::default())
        });
    }
}
