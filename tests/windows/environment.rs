//! Variables with case-blind names, and scripts for `cmd`.

use serde_json::{Value, json};

use super::shop;
use crate::support::{Ran, Sandbox, assert_includes, node};

const NOTES_VARIABLES: &str = "import { writeFileSync } from 'node:fs'
import { test } from 'vitest'
import { double } from './double'
const seen = Object.fromEntries(Object.entries(process.env).filter(([name]) => /^v_/i.test(name)).map(([name, value]) => [name.toUpperCase(), value]))
writeFileSync('seen.json', JSON.stringify(seen))
test('passes', () => void double(21))
";
const CAPTURE: [&str; 5] = ["capture", "src/double.test.ts", "--at", "src/double.ts:3", "--json"];

fn with_script(script: &str) -> Sandbox {
    let sandbox = shop();
    sandbox.write("src/double.test.ts", NOTES_VARIABLES);
    sandbox.write("package.json", json!({ "type": "module", "scripts": { "test": script } }).to_string());
    sandbox.write("node_modules/.bin/vitest.cmd", "@node \"%~dp0\\..\\vitest\\vitest.mjs\" %*\r\n");
    sandbox
}

fn seen(sandbox: &Sandbox) -> Value {
    let seen = serde_json::from_str(&sandbox.read("seen.json")).unwrap();
    sandbox.remove("seen.json");
    seen
}

#[test]
fn a_script_gives_what_it_gives_under_npm() {
    for (script, expected) in [
        (
            r#"set V_A=1&& SET "v_b=x & y" && set V_C=%v_own% && vitest run"#,
            json!({ "V_OWN": "mine", "V_A": "1", "V_B": "x & y", "V_C": "mine " }),
        ),
        (r"set v_own=&& set V_A=a\b&& node node_modules\vitest\vitest.mjs run 2>NUL", json!({ "V_A": r"a\b" })),
    ] {
        let sandbox = with_script(script);
        Ran::of(sandbox.program(node().with_file_name("npm.cmd")).arg("test").env("V_OWN", "mine")).exits(0);
        assert_eq!(seen(&sandbox), expected, "npm: {script}");
        Ran::of(sandbox.command(&CAPTURE).env("V_OWN", "mine")).exits(0);
        assert_eq!(seen(&sandbox), expected, "vitrace: {script}");
    }
}

#[test]
fn a_script_for_a_posix_shell_is_read_as_one() {
    let sandbox = with_script("V_A='a b' V_B=$V_A vitest run");
    sandbox.write(".npmrc", "shell-emulator=true\r\n");
    sandbox.run(&CAPTURE).exits(0);
    assert_eq!(seen(&sandbox), json!({ "V_A": "a b", "V_B": "a b" }));
}

#[test]
fn a_name_in_another_case_is_the_same_variable() {
    let sandbox = with_script("vitest");
    let secret = "zq7Kp2Lm9Xv4Rt8Wn3Bc";
    let mut command = sandbox.command(&CAPTURE);
    command.args([
        "--env=v_own=given",
        "--reveal=v_shown_token",
        "--watch=process.env.V_TOKEN",
        "--watch=process.env.V_SHOWN_TOKEN",
    ]);
    command.env("V_OWN", "inherited").env("v_token", secret).env("V_Shown_Token", "Hd5Yj3Fs6Ga1Ue0QoTi9");
    let ran = Ran::of(&mut command).exits(0);
    assert_eq!(seen(&sandbox)["V_OWN"], "given");
    assert!(!ran.stdout.contains(secret) && ran.stdout.contains("Hd5Yj3Fs6Ga1Ue0QoTi9"), "{}", ran.stdout);

    let plan = Ran::of(
        sandbox.command(&["plan", "src/double.test.ts", "--json", "--fixed-env", "--env=ci=no"]).env("V_OWN", "1"),
    )
    .exits(0)
    .stdout;
    let count = |name: &str| plan.to_uppercase().matches(&format!("\"{name}\"")).count();
    assert_eq!(["PATH", "SYSTEMROOT", "CI", "V_OWN"].map(count), [1, 1, 1, 0], "{plan}");
}

#[test]
fn a_command_is_run_by_cmd() {
    let sandbox = with_script("");
    let ran = sandbox.run(&[&CAPTURE[..], &["--command", r#"set "V_A=a b" && vitest run"#]].concat());
    assert_includes(&ran.exits(0).json()["facts"], &json!([{ "variables": { "twice": 42 } }]));
    assert_eq!(seen(&sandbox), json!({ "V_A": "a b" }));
}
