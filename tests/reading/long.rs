//! A recording of several chunks, whole, cut and damaged.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::{assert_has, calls_of, json, refusal, text};
use crate::support::{Sandbox, assert_includes};

const PASSES: u64 = 30_000;
const TEST: &str = "import { test } from 'vitest'
function double(n) {
  return n * 2
}
function sum(passes) {
  let total = 0
  for (let n = 0; n < passes; n++) total += double(n)
  return total
}
test('sums', async () => {
  const both = sum(PASSES) + await sum(PASSES)
  double(both)
})
";

fn recorded() -> Sandbox {
    static REPLAY: LazyLock<String> = LazyLock::new(|| {
        let sandbox = Sandbox::new(5);
        sandbox.write("a.test.js", TEST.replace("PASSES", &PASSES.to_string()));
        sandbox.run(&["record", "-o", "run.jsonl"]).exits(0);
        sandbox.read("run.jsonl")
    });
    let sandbox = Sandbox::empty();
    sandbox.write("run.jsonl", &*REPLAY);
    sandbox
}

/// The lines of `run.jsonl`, and the indexes of those that are chunks.
fn chunks(sandbox: &Sandbox) -> (Vec<String>, Vec<usize>) {
    let lines: Vec<_> = sandbox.read("run.jsonl").lines().map(|line| format!("{line}\n")).collect();
    let chunks: Vec<_> = (0..lines.len()).filter(|&line| lines[line].starts_with("{\"chunk\"")).collect();
    assert!(chunks.len() >= 4, "there are only {} chunks", chunks.len());
    (lines, chunks)
}

#[test]
fn a_statement_is_followed_through_every_chunk() {
    let (sandbox, sum) = (recorded(), PASSES * (PASSES - 1));
    let calls = json(&sandbox, "calls", &["-t", "sums", "--depth", "1"])["calls"].take();
    assert_includes(&calls, &json!([{}, { "returned": sum }, { "returned": sum }, { "returned": 4 * sum }]));
    let step = text(&sandbox, "show", &["--step", &calls[0]["step"].to_string()]);
    assert_has(&step, &format!("then:\n      got   sum({PASSES}) → {sum}\n      got   sum({PASSES}) → {sum}\n"));
    assert_has(&step, &format!("wrote both = {}", 2 * sum));
    assert_has(&step, &format!("After it: step {}.", calls[2]["endStep"].as_u64().unwrap() + 1));
}

#[test]
fn text_stays_short_and_counts_what_it_folds() {
    let sandbox = recorded();
    let (calls, story) = (text(&sandbox, "calls", &[]), text(&sandbox, "show", &[]));
    assert_has(&calls, &format!("… {} more calls of double folded", PASSES - 3));
    assert_has(&story, &format!("… {} passes folded", PASSES - 3));
    assert!(calls.len() + story.len() < 6000, "{calls}{story}");
}

#[test]
fn a_cut_recording_keeps_its_whole_chunks() {
    let sandbox = recorded();
    let (lines, chunks) = chunks(&sandbox);
    sandbox.write("run.jsonl", lines[..chunks[1]].concat() + &lines[chunks[1]][..500]);
    assert_eq!(json(&sandbox, "show", &["--step", "100"])["complete"], false);
    let sums = calls_of(&sandbox, "sum");
    assert_eq!((sums.len(), &sums[0]["endStep"], sums[0].get("returned")), (1, &Value::Null, None));
    assert_has(&text(&sandbox, "calls", &[]), &format!("sum(passes: {PASSES}) did not end"));
    assert_has(&text(&sandbox, "show", &["--call", &sums[0]["call"].to_string()]), "Incomplete: ");
}

fn calls_shown(sandbox: &Sandbox, replay: &str) -> String {
    sandbox.run(&["calls", replay]).exits(0).stdout.replace(replay, "")
}

#[test]
fn a_missing_index_of_calls_is_made_from_the_log_and_a_damaged_one_is_refused() {
    let sandbox = recorded();
    let (whole, index) = (sandbox.read("run.jsonl"), regex::Regex::new(r#""index":"[^"]*","#).unwrap());
    assert!(index.is_match(&whole));
    sandbox.write("bare.jsonl", &*index.replace_all(&whole, ""));
    assert_eq!(calls_shown(&sandbox, "bare.jsonl"), calls_shown(&sandbox, "run.jsonl"));
    sandbox.write("damaged.jsonl", &*index.replace(&whole, r#""index":"AAAA","#));
    assert_has(&refusal(&sandbox, &["calls", "damaged.jsonl"]), "is damaged");
}

#[test]
fn a_damaged_chunk_is_refused_by_every_reader_that_needs_it() {
    let sandbox = recorded();
    let (mut lines, chunks) = chunks(&sandbox);
    sandbox.write("whole.jsonl", lines.concat());
    let middle = lines[chunks[1]].len() / 2;
    lines[chunks[1]].replace_range(middle..middle + 8, "AAAAAAAA");
    sandbox.write("run.jsonl", lines.concat());
    text(&sandbox, "show", &["--step", "100"]);
    assert_eq!(calls_shown(&sandbox, "run.jsonl"), calls_shown(&sandbox, "whole.jsonl"));
    for command in
        [&["calls", "--json"][..], &["show"], &["show", "--json"], &["diff", "whole.jsonl"], &["view", "-o", "a.html"]]
    {
        let ran = sandbox.run(&[command, &["run.jsonl"]].concat()).exits(2);
        assert_has(&(ran.stdout + &ran.stderr), "is damaged (the log after step * cannot be read)");
    }
    lines.remove(chunks[1]);
    sandbox.write("run.jsonl", lines.concat());
    assert_has(&refusal(&sandbox, &["show", "run.jsonl", "--step", "1"]), "a chunk is missing");
}
