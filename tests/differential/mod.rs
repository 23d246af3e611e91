//! Random programs against their own account of themselves: the lines, counts, values and calls must agree,
//! in a trace, in a recording, and at single stops by both engines. So must the origins of values.

mod generator;
mod origins;

use std::collections::{BTreeSet, HashMap};

use crate::support::{Sandbox, assert_includes};
use serde_json::{Value, json};

const TEST: &str = "
import { writeFileSync } from 'node:fs'
import { test } from 'vitest'
import { steps } from './library'
import * as plain from './plain'
import * as twin from './twin'

test('runs both', async () => {
  const settle = () => new Promise((resolve) => setTimeout(resolve))
  await plain.main().then(settle)
  await twin.main().then(settle)
  writeFileSync('steps.json', JSON.stringify(steps))
})";

/// A Node that can strip types loads the programs itself.
const NATIVE_CONFIG: &str = "
const external = process.features.typescript ? [/(plain|twin|library)[.]ts/] : []
export default { test: { server: { deps: { external } } } }";

/// Set `VITRACE_SEEDS=N` to try more programs than the usual one or two, and `VITRACE_FIRST_SEED=N` for others.
fn seeds(first: u64) -> impl Iterator<Item = u64> {
    let count = std::env::var("VITRACE_SEEDS")
        .map_or(crate::support::select_settings([()], [()]).len(), |count| count.parse().unwrap());
    (std::env::var("VITRACE_FIRST_SEED").map_or(first, |seed| seed.parse().unwrap())..).take(count)
}

#[track_caller]
fn assert_same(facts: &[Value], steps: &[Value], program: &str) {
    for (index, (fact, step)) in facts.iter().zip(steps).enumerate() {
        let line = step["line"].as_u64().unwrap() as usize;
        let around: Vec<_> = program.lines().skip(line.saturating_sub(4)).take(7).collect();
        assert_eq!(fact["line"], step["line"], "step {index}, in the middle of:\n{}", around.join("\n"));
        assert_includes(
            &json!({ "around": around, "variables": fact["variables"] }),
            &json!({ "variables": step["variables"] }),
        );
    }
    assert_eq!(facts.len(), steps.len());
}

#[track_caller]
fn assert_same_calls(facts: &[Value], steps: &[Value]) {
    let (mut ours, mut theirs) = (HashMap::new(), HashMap::new());
    for (fact, step) in facts.iter().zip(steps) {
        assert_eq!(ours.entry(&fact["call"]).or_insert(&step["call"]), &&step["call"], "two calls share an id: {fact}");
        assert_eq!(theirs.entry(&step["call"]).or_insert(&fact["call"]), &&fact["call"], "a call has two ids: {fact}");
    }
}

/// They may differ only in the variables that V8 does not show to a debugger.
#[track_caller]
fn assert_same_fact(mut by_breakpoint: Value, by_recorder: Value) {
    for (name, value) in by_breakpoint["variables"].as_object_mut().unwrap() {
        if value["reason"].as_str().is_some_and(|reason| reason.contains("by V8")) {
            *value = by_recorder["variables"][name].clone();
        }
    }
    assert_eq!(by_breakpoint, by_recorder);
}

fn check(major: u32, seed: u64) {
    eprintln!("seed {seed}");
    let is_native = seed % 4 == 1 && major == 5;
    let (plain, twin) = generator::program(seed, is_native);
    let sandbox = Sandbox::new(major);
    if is_native {
        sandbox.write("vitest.config.js", NATIVE_CONFIG);
    }
    sandbox
        .write("plain.ts", &plain)
        .write("twin.ts", twin)
        .write("library.ts", generator::LIBRARY)
        .write("a.test.ts", TEST);

    let traced = sandbox.capture("a.test.ts", &[], &["--trace", "plain.ts"], 0);
    let steps: Vec<Value> = serde_json::from_str(&sandbox.read("steps.json")).unwrap();
    assert!(steps.len() > 100, "the program does too little");
    assert_same(traced.all_facts(), &steps, &plain);
    assert_same_calls(traced.all_facts(), &steps);

    sandbox.run(&["record", "a.test.ts"]).exits(0);
    let mut recorded = sandbox.run(&["show", "--json"]).exits(0).json();
    let recorded = recorded["facts"].as_array_mut().unwrap();
    recorded.retain(|fact| fact["file"] == "plain.ts" && fact.get("returned").is_none());
    assert_same(recorded, &steps, &plain);
    assert_same_calls(recorded, &steps);

    let mut random = fastrand::Rng::with_seed(seed);
    let is_arrow = |line: u64| plain.lines().nth(line as usize - 1).unwrap().contains("=>");
    let lines: BTreeSet<_> =
        steps.iter().map(|step| step["line"].as_u64().unwrap()).filter(|&line| !is_arrow(line)).collect();
    let lacks_place = |&line: &u64| {
        let text = plain.lines().nth(line as usize - 1).unwrap().trim_start();
        ["while (", "do ", "for (;", "class "].iter().any(|start| text.starts_with(start))
    };
    let unplaced = lines.iter().copied().find(lacks_place);
    let lines: Vec<_> = lines.into_iter().filter(|&line| random.u8(..3) == 0 || Some(line) == unplaced).collect();
    let stops: Vec<_> = lines.iter().map(|line| format!("plain.ts:{line}")).collect();
    let stops: Vec<_> = stops.iter().map(String::as_str).collect();
    let capture = |via, exit| sandbox.capture("a.test.ts", &stops, &["--max-facts=99999", via], exit);
    let at = |lines: &[u64]| {
        Vec::from_iter(steps.iter().filter(|step| lines.contains(&step["line"].as_u64().unwrap())).cloned())
    };
    let rewritten = capture("--via=recorder", 0);
    assert_same(rewritten.all_facts(), &at(&lines), &plain);

    // A function with only conditional stops is rewritten in another way.
    let conditional = sandbox.capture("a.test.ts", &stops, &["--max-facts=99999", "--via=recorder", "--if=true"], 0);
    assert_same(conditional.all_facts(), &at(&lines), &plain);
    conditional.all_facts().iter().zip(rewritten.all_facts()).for_each(|(one, other)| assert_eq!(one, other));

    let stopped = capture("--via=cdp", unplaced.is_some().into());
    let has_place =
        |stop: &str| !stopped.stop(stop)["message"].as_str().is_some_and(|said| said.contains("V8 has no place"));
    let placed: Vec<_> = stops.iter().zip(&lines).filter(|(stop, _)| has_place(stop)).map(|(_, &line)| line).collect();
    assert!(placed.len() * 2 > lines.len(), "V8 has a place for too few");
    assert_same(stopped.all_facts(), &at(&placed), &plain);
    let others = rewritten.all_facts().iter().filter(|fact| placed.contains(&fact["line"].as_u64().unwrap()));
    stopped.all_facts().iter().zip(others).for_each(|(one, other)| assert_same_fact(one.clone(), other.clone()));
}

#[test]
fn facts_equal_the_programs_log_on_vitest_4() {
    seeds(4000).for_each(|seed| check(4, seed));
}

#[test]
fn facts_equal_the_programs_log_on_vitest_5() {
    seeds(5000).for_each(|seed| check(5, seed));
}

#[test]
fn origins_end_where_the_generator_made_each_value() {
    seeds(6000).for_each(|seed| origins::check(4 + seed as u32 % 2, seed));
}
