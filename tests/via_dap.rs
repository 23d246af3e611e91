//! `capture --via dap`, with the real js-debug, against the same capture over CDP.

use crate::support::system;
use crate::support::{Ran, Sandbox, assert_includes, cases, select_settings};
use serde_json::{Value, json};

const DOUBLE: &str = "export function double(n: number) {\n  const twice = n * 2\n  return twice\n}\n";

fn through_js_debug(sandbox: &Sandbox, args: &[&str]) -> Ran {
    Ran::of(sandbox.command(args).args(["--via", "dap"]).env("VITRACE_JS_DEBUG", crate::support::js_debug()))
}

/// Requires the same stops and facts both ways, and returns those that came through js-debug.
#[track_caller]
fn same_both_ways(sandbox: &Sandbox, args: &[&str], exit: i32) -> Value {
    let (direct, through) = std::thread::scope(|scope| {
        // The plan names each variable that a run inherits.
        let direct = scope.spawn(|| {
            Ran::of(sandbox.command(args).arg("--via=cdp").env("VITRACE_JS_DEBUG", crate::support::js_debug()))
        });
        let through = through_js_debug(sandbox, args);
        (direct.join().unwrap(), through)
    });
    let (direct, through) = (direct.exits(exit).json(), through.exits(exit).json());
    for part in ["complete", "plans", "stops", "facts"] {
        assert_eq!(through[part], direct[part], "the {part} of {args:?}");
    }
    through
}

fn run_cases(major: u32, cases: impl IntoIterator<Item = cases::Case>) {
    for case in cases {
        eprintln!("case {}", case.name);
        case.assert_right(&same_both_ways(&Sandbox::case(major, &case.name), &case.args(), case.exit));
    }
}

#[test]
fn cases_agree_on_vitest_5() {
    run_cases(5, cases::select_cases(&cases::SUBSET));
}

#[test]
fn some_cases_agree_on_vitest_4() {
    let names = select_settings(["top-level-line", "vm-pool"], ["imported-names", "loaded-twice"]);
    run_cases(4, cases::all().into_iter().filter(|case| names.contains(&case.name.as_str())));
}

/// A workspace whose `a.test.ts` has one test with this body, and imports all of `a.ts` as `a`.
fn workspace(source: &str, body: &str) -> Sandbox {
    let sandbox = Sandbox::new(5);
    let test = format!(
        "import {{ test }} from 'vitest'\nimport * as a from './a'\ntest('runs', async () => {{\n{body}\n}})\n"
    );
    sandbox.write("a.ts", source).write("a.test.ts", test);
    sandbox
}

fn capture<'a>(args: &[&'a str]) -> Vec<&'a str> {
    [&["capture", "a.test.ts", "--json"], args].concat()
}

fn each(document: &Value, pointer: &str) -> Value {
    document["facts"].as_array().unwrap().iter().map(|fact| fact.pointer(pointer).cloned()).collect()
}

#[test]
fn every_form_of_stop_agrees() {
    let source = "export class Till {
  add(prices: number[], first?: { net: number }) {
    let sum = 0, left = 2
    while (left > 0) left--
    for (const price of prices) {
      sum += price
    }
    const total =
      sum + prices.map((price) => price / 10).length
    const net = (one?: { net: number }) => one?.net
    debugger
    return total + (net(first) ?? 0)
  }
  nothing() {}
}
";
    let sandbox =
        workspace(source, "new a.Till().add([1, 2]); new a.Till().add([3], { net: 1 }); new a.Till().nothing()");
    let stops = ["#Till.add", ":3", ":5", ":/sum += price/", ":8", ":9:35", ":11", "#Till.nothing"]
        .map(|aim| format!("--at=a.ts{aim}"));
    let stops: Vec<_> = stops.iter().map(String::as_str).chain(["--at=a.test.ts:4", "--depth=1"]).collect();
    let document = same_both_ways(&sandbox, &capture(&stops), 0);
    assert_includes(&document["stops"], &json!([2, 2, 2, 3, 2, 3, 2, 1, 1].map(|hits| json!({ "hits": hits }))));
}

#[test]
fn a_call_at_a_file_s_first_character_agrees() {
    same_both_ways(&workspace(&format!("Math.abs(1)\n{DOUBLE}"), "a.double(1)"), &capture(&["--at=a.ts:1"]), 0);
}

#[test]
fn conditions_and_limits_agree() {
    let sandbox = workspace(DOUBLE, "for (let n = 1; n <= 30; n++) a.double(n)");
    let run = |args: &[&str]| same_both_ways(&sandbox, &capture(&[&["--at=a.ts:3"], args].concat()), 0);

    // A condition that ran twice for one pass would count wrongly.
    let first = run(&["--if=(globalThis.passes = (globalThis.passes ?? 0) + 1) % 10 === 0", "--max-facts=2"]);
    assert_eq!((each(&first, "/variables/n"), &first["stops"][0]["hits"]), (json!([10, 20]), &json!(3)));
    let last = run(&["--last", "--max-facts=2", "--watch=twice + 1"]);
    assert_eq!(each(&last, "/watches/twice + 1"), json!([59, 61]));
    let thrown = run(&["--if=n === 7 && n.no.such"]);
    assert_includes(&thrown["facts"], &json!([{ "variables": { "n": 7 }, "conditionError": { "type": "thrown" } }]));
}

#[test]
fn every_worker_is_attached_and_time_stopped_fails_no_test() {
    let sandbox = Sandbox::new(5);
    let test = "import { test } from 'vitest'\nimport { double } from './a'
        test('quick', () => { for (let n = 0; n < 100; n++) double(n) }, 300)";
    sandbox.write("a.ts", DOUBLE).write("a.test.ts", test).write("b.test.ts", test);
    for config in ["pool: 'forks'", "pool: 'threads'", "isolate: false"] {
        sandbox.write("vitest.config.ts", format!("export default {{ test: {{ {config} }} }}"));
        let document = through_js_debug(&sandbox, &capture(&["b.test.ts", "--at=a.ts:3"])).exits(0).json();
        assert_includes(&document["stops"], &json!([{ "hits": 200, "recorded": 200 }]));
    }
}

#[test]
fn a_required_file_and_a_test_s_own_thread_run_as_over_cdp() {
    let body = "const { Worker } = await import('node:worker_threads')
        await new Promise((done) => new Worker('1', { eval: true }).on('exit', done))
        const { createRequire } = await import('node:module')
        createRequire(import.meta.url)('./half.cjs')(8)";
    let sandbox = workspace(DOUBLE, body);
    sandbox.write("half.cjs", "const parts = 2\nmodule.exports = (n) => {\n  return n / parts\n}\n");
    let document = same_both_ways(&sandbox, &capture(&["--at=half.cjs:1", "--at=half.cjs:3"]), 0);
    assert_eq!(each(&document, "/line"), json!([1, 3]));
}

#[test]
fn a_watch_sees_none_of_the_console_s_helpers() {
    let sandbox = workspace(DOUBLE, "a.double(1)");
    for pool in ["forks", "vmThreads"] {
        sandbox.write("vitest.config.ts", format!("export default {{ test: {{ pool: '{pool}' }} }}"));
        let args = capture(&["--at=a.ts:3", "--watch=typeof keys", "--watch=typeof $_", "--watch=typeof setTimeout"]);
        let watches = json!({ "typeof keys": "undefined", "typeof $_": "undefined", "typeof setTimeout": "function" });
        assert_eq!(each(&same_both_ways(&sandbox, &args, 0), "/watches"), json!([watches]));
    }
}

#[test]
fn a_pass_that_js_debug_misses_is_reported_and_other_stops_go_on() {
    let sandbox = workspace(DOUBLE, "await import('./first.js'); a.double(1)");
    sandbox.write("first.js", "if (globalThis) Math.abs(1)\n");
    let args = capture(&["--at=first.js:1", "--at=a.ts:3"]);
    sandbox.run(&args).exits(0);
    let document = through_js_debug(&sandbox, &args).exits(1).json();
    assert_includes(&document["stops"], &json!([{ "hits": 0, "partial": true }, { "hits": 1 }]));
    assert!(document["stops"][0]["message"].as_str().unwrap().contains("js-debug did not stop at line 1"));
    assert_eq!(each(&document, "/line"), json!([3]));
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "the two names are one file there")]
fn a_stop_that_js_debug_takes_for_another_line_is_no_fact() {
    let sandbox = workspace(DOUBLE, "(await import('./A')).double(2); a.double(1)");
    sandbox.write("A.ts", format!("\n\n{DOUBLE}"));
    let document = through_js_debug(&sandbox, &capture(&["--at=a.ts:3"])).exits(1).json();
    assert_includes(&document, &json!({ "stops": [{ "hits": 0, "partial": true }], "facts": [] }));
    assert!(document["stops"][0]["message"].as_str().unwrap().contains("js-debug"), "{document}");
}

#[test]
fn a_trace_and_a_missing_or_wrong_adapter_are_refused() {
    let sandbox = workspace(DOUBLE, "a.double(1)");
    sandbox.write("other.cjs", "throw new Error('not a server')");
    for (args, reason, said) in [
        (&["--trace=a.ts"][..], "usage", "--trace"),
        (&["--on-throw"], "usage", "--on-throw"),
        (&["--at=a.ts:3", "--adapter=absent.js"], "adapter-missing", "vscode-js-debug/releases"),
        (&["--at=a.ts:3", "--adapter=other.cjs"], "adapter-missing", "not a server"),
    ] {
        let error = &through_js_debug(&sandbox, &capture(args)).exits(2).json()["error"];
        assert_eq!(error["reason"], reason);
        assert!(error["message"].as_str().unwrap().contains(said), "{error}");
        assert!(!sandbox.path(".vitrace").exists());
    }
}

/// The adapter is the real js-debug behind a script that notes its process and temp folder.
#[test]
fn the_adapter_is_gone_after_a_worker_dies_and_the_facts_are_kept() {
    let sandbox = workspace(DOUBLE, "a.double(1); process.kill(process.pid, 'SIGKILL')");
    let (note, program) = (json!(sandbox.path("note.json")), json!(crate::support::js_debug()));
    sandbox.write(
        "noted.cjs",
        format!("require('fs').writeFileSync({note}, JSON.stringify([process.pid, require('os').tmpdir()])); require({program})"),
    );
    let document = through_js_debug(&sandbox, &capture(&["--at=a.ts:3", "--adapter=noted.cjs"])).exits(3).json();
    assert_includes(&document, &json!({ "complete": false, "facts": [{ "variables": { "twice": 2 } }] }));
    let (pid, folder): (u32, std::path::PathBuf) = serde_json::from_str(&sandbox.read("note.json")).unwrap();
    assert!(!system::is_alive(pid));
    assert!(!folder.exists());
}
