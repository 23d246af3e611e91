//! Random mixes of options, environments and failing hooks, through plain Vitest and through vitrace.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};

/// At most one of each row, as the config and as a script spell it.
const OPTIONS: &[&[(&str, &str)]] = &[
    &[
        ("pool: 'threads'", "--pool threads"),
        ("pool: 'vmThreads'", "--pool=vmThreads"),
        ("pool: 'vmForks'", "--pool vmForks"),
    ],
    &[("environment: 'jsdom'", "--environment jsdom"), ("environment: 'node'", "--environment=node")],
    &[("isolate: false", "--no-isolate")],
    &[("maxWorkers: 2", "--maxWorkers 2"), ("fileParallelism: false", "--no-file-parallelism")],
    &[("retry: 1", "--retry 1")],
    &[("allowOnly: false", "--allowOnly=false"), ("allowOnly: true", "--allowOnly")],
    &[("passWithNoTests: true", "--passWithNoTests")],
    &[("dangerouslyIgnoreUnhandledErrors: true", "--dangerouslyIgnoreUnhandledErrors")],
    &[("expect: { requireAssertions: true }", "--expect.requireAssertions")],
    &[
        ("sequence: { hooks: 'list' }", "--sequence.hooks list"),
        ("sequence: { shuffle: { tests: true }, seed: 7 }", "--sequence.shuffle.tests --sequence.seed 7"),
    ],
    &[("update: true", "--update")],
];
const HOOKS: [&str; 4] = ["beforeAll", "beforeEach", "afterEach", "afterAll"];
const GLOBAL_SETUPS: [&str; 4] = [
    "throw new Error('setup')",
    "return () => { throw new Error('teardown') }",
    "return () => { process.exitCode = 1 }",
    "process.env.FROM_SETUP = 'yes'",
];
/// `NAME` stands for the test's name. These pass, at least with some options.
const MILD_TESTS: [&str; 9] = [
    "test(NAME, () => expect(mark(1)).toBe(1))",
    "test.skip(NAME, () => {})",
    "test.todo(NAME)",
    "test.fails(NAME, () => expect(mark(1)).toBe(2))",
    "test(NAME, ({ skip }) => skip())",
    "test(NAME, () => {})",
    "test(NAME, () => expect(mark(NAME)).toMatchSnapshot())",
    "test.only(NAME, () => expect(mark(1)).toBe(1))",
    "test.skipIf(process.env.CI)(NAME, () => expect(process.env.FLAG).not.toBe('script'))",
];
const HARSH_TESTS: [&str; 7] = [
    "test(NAME, () => expect(mark(1)).toBe(2))",
    "test(NAME, ({ task }) => expect(task.result.retryCount).toBe(1))",
    "test(NAME, () => expect(typeof document).toBe('object'))",
    "test(NAME, () => expect(process.env.FROM_SETUP).toBe('yes'))",
    "test(NAME, () => expect(1).toMatchInlineSnapshot(`2`))",
    "test(NAME, async () => { Promise.reject(new Error('stray')); expect(await new Promise((done) => setTimeout(done, 50, 1))).toBe(1) })",
    "test(NAME, ({ onTestFinished }) => onTestFinished(() => { throw new Error('finished') }))",
];

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// `harshness` is the chance of each thing that is likely to fail.
fn test_file(rng: &mut Rng, harshness: f32) -> String {
    let mut lines = Vec::new();
    if rng.f32() < 0.2 {
        let name = if rng.f32() < harshness { "happy-dom" } else { "jsdom" };
        lines.push(format!("// @vitest-environment {name}"));
    }
    lines.push(format!(
        "import {{ describe, expect, test, {} }} from 'vitest'\nimport {{ mark }} from './mark'",
        HOOKS.join(", ")
    ));
    lines.extend((rng.f32() < harshness / 3.0).then(|| "throw new Error('import')".into()));
    for suite in 0..rng.usize(1..3) {
        lines.push(format!("describe('s{suite}', () => {{"));
        lines.extend(
            (rng.f32() < harshness).then(|| format!("{}(() => {{ throw new Error('hook') }})", pick(rng, &HOOKS))),
        );
        for test in 0..rng.usize(usize::from(harshness < 0.2)..4) {
            let choices: &[&str] = if rng.f32() < harshness { &HARSH_TESTS } else { &MILD_TESTS };
            lines.push(pick(rng, choices).replace("NAME", &format!("'t{test}'")));
        }
        lines.push("})".into());
    }
    lines.join("\n")
}

/// Each test's file, name and verdict. Vitest's JSON has three words for a test that did not run.
fn plain_verdicts(report: &Value) -> BTreeSet<[String; 3]> {
    let files = report["testResults"].as_array().into_iter().flatten();
    let tests =
        files.flat_map(|file| file["assertionResults"].as_array().unwrap().iter().map(move |test| (file, test)));
    let verdict = |(file, test): (&Value, &Value)| {
        let state = Some(test["status"].as_str().unwrap()).filter(|state| ["passed", "failed"].contains(state));
        let name = format!("{} > {}", test["ancestorTitles"][0].as_str().unwrap(), test["title"].as_str().unwrap());
        [file["name"].as_str().unwrap().rsplit('/').next().unwrap().into(), name, state.unwrap_or("skipped").into()]
    };
    tests.map(verdict).collect()
}

fn compare(major: u32, seed: u64) {
    let (mut rng, sandbox) = (Rng::with_seed(seed), Sandbox::new(major));
    let harshness = pick(&mut rng, &[0.0, 0.1, 0.4]);
    let (mut options, mut script) = (Vec::new(), vec![pick(&mut rng, &["vitest run", "FLAG=script vitest --run"])]);
    for row in OPTIONS {
        match (rng.u8(..8), pick(&mut rng, row)) {
            (0, (option, _)) => options.push(option),
            (1, (_, flag)) => script.push(flag),
            _ => {}
        }
    }
    if rng.f32() < 0.3 {
        options.push("globalSetup: './setup.js'");
        sandbox.write("setup.js", format!("export default () => {{ {} }}", pick(&mut rng, &GLOBAL_SETUPS)));
    }
    let files: Vec<_> = (0..rng.usize(1..4)).map(|_| test_file(&mut rng, harshness)).collect();
    files.iter().enumerate().for_each(|(index, text)| _ = sandbox.write(&format!("f{index}.test.js"), text));
    let script = script.join(" ");
    sandbox.write("package.json", json!({ "type": "module", "scripts": { "test": script } }).to_string());
    sandbox.config("vitest.config.js", &options.join(", ")).write("mark.js", "export const mark = (value) => value");
    sandbox.link("node_modules/.bin/vitest", "../vitest/vitest.mjs");
    let variables = rng.bool().then_some(("CI", "true"));

    // Ours goes first, since plain Vitest writes snapshots.
    let ours = Ran::of(sandbox.command(&["why", ".", "--json"]).envs(variables));
    let line = format!("PATH=node_modules/.bin:$PATH; {script} --reporter=json --outputFile=plain.json");
    let plain = Ran::of(sandbox.program("sh").args(["-c", &line]).envs(variables));
    let report =
        std::fs::read(sandbox.path("plain.json")).map_or(Value::Null, |json| serde_json::from_slice(&json).unwrap());
    let (document, text) = (ours.json(), |value: &Value| value.as_str().unwrap().to_owned());
    let tests = document["tests"].as_array().into_iter().flatten();
    let verdicts: BTreeSet<_> = tests.map(|test| ["file", "name", "state"].map(|field| text(&test[field]))).collect();
    let mix = format!("Vitest {major}, seed {seed}: {variables:?} {script} {options:?}\n{}", files.join("\n\n"));
    let said = json!([document["events"], document["error"], plain.stderr]).to_string();
    assert_eq!((ours.code, verdicts), (plain.code, plain_verdicts(&report)), "{mix}\n{said:.3000}");
}

/// Set `VITRACE_SEEDS=N` to try more mixes than the usual eight, and `VITRACE_FIRST_SEED=N` for others.
fn compare_seeds(major: u32) {
    let number = |name, usual| std::env::var(name).map_or(usual, |text: String| text.parse().unwrap());
    let first = number("VITRACE_FIRST_SEED", 0) + u64::from(major) * 1000;
    (first..first + number("VITRACE_SEEDS", 8)).for_each(|seed| compare(major, seed));
}

#[test]
fn on_vitest_4() {
    compare_seeds(4);
}

#[test]
fn on_vitest_5() {
    compare_seeds(5);
}
