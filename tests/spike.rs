//! `spike`, with real Vitests and the real js-debug.

use std::process::Stdio;

use crate::support::system;
use crate::support::{Ran, Sandbox, assert_includes, select_majors};
use serde_json::{Value, json};
use vitrace::check::spike::Spike;

const TEST: &str =
    "import { expect, test } from 'vitest'\nimport { price } from './price'\ntest('runs', () => { price(1) })\n";
const PRICE: &str = "interface Unused {
  name: string
}

export function price(net: number) {
  const vat = net / 4
  if (net < 0) {
    throw new Error('negative')
  }
  return net + vat
}
";

/// A package in `cart`, with a config of its own.
fn shop(major: u32) -> Sandbox {
    let sandbox = Sandbox::new(major);
    sandbox.write("cart/price.test.ts", TEST).write("cart/price.ts", PRICE);
    sandbox.write("cart/vitest.config.ts", "export default {}");
    sandbox
}

fn command(sandbox: &Sandbox, line: u32, args: &[&str]) -> std::process::Command {
    sandbox.command(&[&["spike", "cart/price.test.ts", "--at", &format!("cart/price.ts:{line}")], args].concat())
}

#[track_caller]
fn spike(sandbox: &Sandbox, line: u32, args: &[&str], code: i32) -> Value {
    let mut command = command(sandbox, line, &[&["--json"], args].concat());
    // No editor's js-debug is under this home.
    command.env("HOME", sandbox.root()).env_remove("XDG_DATA_HOME").env_remove("XDG_CONFIG_HOME");
    Ran::of(&mut command).exits(code).json()
}

/// One character for each observation: `+` pass, `x` fail, `-` not applicable, `?` not run.
#[track_caller]
fn assert_verdicts(spike: &Value, expected: &str) {
    let mark = |observation: &Value| match observation["verdict"].as_str().unwrap() {
        "pass" => '+',
        "fail" => 'x',
        "not-applicable" => '-',
        _ => '?',
    };
    assert_eq!(spike["observations"].as_array().unwrap().iter().map(mark).collect::<String>(), expected, "{spike:#}");
}

fn details(spike: &Value, id: usize) -> &Value {
    &spike["observations"][id]["details"]
}

fn adapter() -> String {
    format!("--adapter={}", crate::support::js_debug().display())
}

#[test]
fn both_debuggers_stop_at_the_source_line_in_every_project() {
    for major in select_majors(4) {
        let sandbox = shop(major);
        let projects = "[{ test: { name: 'a' } }, { test: { name: 'b', pool: 'threads' } }]";
        sandbox.write("cart/vitest.config.ts", format!("export default {{ test: {{ projects: {projects} }} }}"));
        sandbox.write("cart/price.test.tsx", TEST).write("cart/package.json", r#"{"scripts":{"test":"vitest"}}"#);
        let spike = spike(&sandbox, 10, &[&adapter()], 0);
        assert_verdicts(&spike, "+++++++++");
        assert_includes(details(&spike, 1), &json!({ "projects": ["a", "b"], "others": ["cart/price.test.tsx"] }));
        assert_includes(
            details(&spike, 2),
            &json!({ "run": { "exitCode": 0, "testsPassed": 2 }, "contrast": { "root": "." } }),
        );
        for id in [3, 7] {
            assert_includes(
                details(&spike, id),
                &json!({ "file": "cart/price.ts", "line": 10, "variables": ["net", "vat"] }),
            );
        }
        assert!(details(&spike, 3)["generatedLine"].as_u64() < Some(10));
    }
}

#[test]
fn a_line_that_never_runs_fails_in_both_debuggers() {
    let spike = spike(&shop(5), 8, &[&adapter()], 1);
    assert_verdicts(&spike, "+++x+++x-");
    assert!(spike["observations"][7]["evidence"].to_string().contains("put the breakpoint at line 8"), "{spike:#}");
}

#[test]
fn a_shifted_map_fails_and_no_js_debug_fails_only_if_required() {
    let sandbox = shop(4);
    let plugin = r"{ name: 'shift', enforce: 'pre', transform: (code) => '\n\n' + code }";
    sandbox.write("cart/vitest.config.ts", format!("export default {{ plugins: [{plugin}] }}"));
    assert_verdicts(&spike(&sandbox, 10, &["--require-dap"], 1), "+++x+x+x-");
    assert_eq!(spike(&sandbox, 10, &["--adapter", "absent"], 2)["error"]["reason"], "adapter-missing");
}

#[test]
fn a_new_snapshot_passes_unwritten_and_a_baseline_is_compared() {
    let sandbox = shop(5);
    sandbox.write("cart/price.test.ts", format!("{TEST}test('new', () => expect(1).toMatchSnapshot())"));
    sandbox.write("cart/vitest.config.ts", "export default { test: { update: true } }");
    let form = json!({ "scheme": "path", "hasMap": true, "resolves": true });
    sandbox.write("maps.json", json!({ "vitraceBaseline": 1, "modules": { "cart/price.ts": form } }).to_string());
    let spike = spike(&sandbox, 10, &["--baseline", "maps.json"], 1);
    assert_verdicts(&spike, "+++++x+?-");
    assert!(spike["summary"].as_str().unwrap().contains("js-debug was not run"));
    assert!(!sandbox.path("cart/__snapshots__").exists() && !sandbox.path(".vitrace").exists());
}

#[test]
fn a_root_claim_that_picks_the_failing_mode_fails() {
    let sandbox = shop(5);
    sandbox.write("vitest.config.ts", "export default {}");
    sandbox.write("cart/vitest.config.ts", "export default { test: { globals: true } }");
    sandbox.write("cart/price.test.ts", format!("{TEST}test('has globals', () => expect(describe).toBeDefined())"));
    let spike = spike(&sandbox, 10, &[], 1);
    assert_verdicts(&spike, "++x+++x?-");
    assert_includes(details(&spike, 6), &json!({ "mode": "root", "otherModePasses": true }));
}

#[test]
fn what_the_resolver_refuses_fails_its_observation() {
    let sandbox = shop(5);
    sandbox.write("cart/vitest.config.ts", "export default { test: { include: ['none'] } }");
    assert_verdicts(&spike(&sandbox, 10, &[], 1), "?x???????");
    sandbox.write("cart/node_modules/vitest/package.json", r#"{ "version": "2.1.9" }"#);
    assert_verdicts(&spike(&sandbox, 10, &[], 1), "x????????");
    std::fs::remove_dir_all(sandbox.path("cart/node_modules/vitest")).unwrap();
    sandbox.link("cart/node_modules/vitest", crate::support::tool("vitest5/node_modules/vitest"));
    assert_verdicts(&spike(&sandbox, 10, &[], 1), "????x????");
    assert_eq!(spike(&sandbox, 99, &[], 2)["error"]["reason"], "bad-stop");
}

#[test]
fn the_script_is_compared_and_runs_only_when_asked() {
    let sandbox = shop(5);
    let scripts = json!({ "pretest": "touch ran && false", "test": "npm run unit", "unit": "KEY='key of mine' vitest --retry=2" });
    sandbox.write("cart/package.json", json!({ "scripts": scripts, "dependencies": { "rates": "*" } }).to_string());
    sandbox.write("rates/package.json", r#"{ "exports": { ".": { "import": "./dist/index.js" } } }"#);
    sandbox.link("node_modules/rates", "../rates");
    let unasked = spike(&sandbox, 10, &[], 0);
    let differences = json!({ "optionsOnlyInScript": ["--retry=2"], "envOnlyInScript": ["KEY"], "siblings": [{ "state": "not-built" }] });
    assert_includes(details(&unasked, 8), &differences);
    assert!(!sandbox.path("cart/ran").exists() && !unasked.to_string().contains("key of mine"));

    sandbox.write("cart/price.test.ts", format!("import 'rates'\n{TEST}"));
    let asked = spike(&sandbox, 10, &["--run-script"], 1);
    assert!(
        asked["observations"][8]["evidence"][0].as_str().unwrap().contains("`rates` does not exist. Build it first")
    );
    assert!(details(&asked, 8)["exitCode"] == 1 && sandbox.path("cart/ran").exists());
}

#[test]
fn the_markdown_holds_no_secret_no_absolute_path_and_no_markup() {
    let sandbox = shop(4);
    let leak = "test('<b>@all', () => { throw new Error(`${process.env.TOKEN} in ${import.meta.url} from ${process.cwd()}`) })";
    sandbox.write("cart/price.test.ts", format!("{TEST}{leak}").replace("Error(`", "Error(`<i> "));
    let report = Ran::of(&mut command(&sandbox, 10, &["--markdown", "--env", "TOKEN=hunter2hunter2"])).exits(1).stdout;
    assert!(report.contains(r"\<i\> \[redacted\] in ./cart/price.test.ts from ./cart"), "{report}");
    assert!(
        report.contains("| 2 | The test passes without a debugger | fail |") && report.contains(" TOKEN"),
        "{report}"
    );
    assert!(!report.contains("hunter2") && !report.contains(sandbox.root().to_str().unwrap()), "{report}");
}

#[test]
fn a_hanging_test_is_ended_by_the_deadline_or_an_interruption() {
    let sandbox = shop(5);
    let hang = "test('hangs', () => { require('node:fs').writeFileSync('pid', `${process.pid}`); for (;;); })";
    sandbox.write("cart/price.test.ts", format!("{TEST}{hang}"));
    let pid = || std::fs::read_to_string(sandbox.path("cart/pid")).ok().and_then(|pid| pid.parse().ok());
    let child = command(&sandbox, 10, &["--json"]).stdout(Stdio::piped()).spawn().unwrap();
    crate::support::wait_until(|| pid().is_some());
    system::interrupt(&child);
    assert_verdicts(&Ran::from(child.wait_with_output().unwrap()).exits(130).json(), "++??+????");
    assert!(!system::is_alive(pid().unwrap()), "the worker lives");

    let late = crate::support::past_deadline(8, |timeout| {
        let earlier = pid();
        let document = spike(&sandbox, 10, &[timeout], 3);
        (pid() != earlier).then_some(document)
    });
    assert_verdicts(&late, "++x?+????");
}

#[test]
fn manifests_fail_with_what_did_not_hold() {
    let sandbox = shop(5);
    let spike = "kind: Test.Spike\ntest: ../price.test.ts\nat: ../price.ts:8\nmode: root";
    let maps = "kind: Test.SourceMaps\ntest: ..\nmodules: ../vitest.config.ts";
    sandbox.write("cart/tests/checks.yaml", format!("{spike}\n---\n{maps}"));
    let text = sandbox.run(&["suite"]).exits(1).stdout;
    for part in
        ["The test did not stop", "`mode` does not hold", "No test loaded code from cart/vitest.config.ts", "2 failed"]
    {
        assert!(text.contains(part), "{part} in {text}");
    }
}

#[test]
fn the_schema_is_current() {
    crate::support::assert_schema_current::<Spike>("spike");
}
