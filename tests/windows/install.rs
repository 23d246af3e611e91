//! The npm tarballs, which `scripts/test-windows` packs.

use std::process::Stdio;

use super::shop;
use crate::support::{Ran, assert_includes, node, system, tool, wait_until};
use serde_json::json;

#[test]
fn npx_captures_a_line_and_lets_ctrl_c_save_the_replay() {
    let sandbox = shop();
    let npm = |program: &str| {
        let mut command = sandbox.program(node().with_file_name(program));
        command.env("npm_config_offline", "true").env("npm_config_cache", sandbox.path("npm-cache"));
        command
    };
    // npm would take away a Vitest that it has not installed.
    std::fs::rename(sandbox.path("node_modules/vitest"), sandbox.path("vitest")).unwrap();
    let tarballs = std::fs::read_dir(tool("tarballs")).unwrap().map(|entry| entry.unwrap().path());
    Ran::of(npm("npm.cmd").args(["install", "--save-dev", "--no-audit"]).args(tarballs)).exits(0);
    std::fs::rename(sandbox.path("vitest"), sandbox.path("node_modules/vitest")).unwrap();

    let capture = ["capture", r"src\double.test.ts", "--at", r"src\double.ts:3"];
    let shown = Ran::of(npm("npx.cmd").arg("vitrace").args(capture)).exits(0).stdout;
    assert!(shown.contains("src/double.ts:3 in double") && shown.contains("twice = 42"), "{shown}");
    Ran::of(npm("npx.cmd").args(["vitrace", "capture", "missing.test.ts", "--at", "src/double.ts:3"])).exits(2);

    let hang = format!("test('hangs', () => new Promise(() => {{ {} }}), 0)", sandbox.mark("hanging"));
    sandbox.write("src/double.test.ts", sandbox.read("src/double.test.ts") + &hang);
    let mut launcher = sandbox.program(node());
    launcher.arg("node_modules/vitrace/vitrace.js").args(capture).arg("--json");
    let child = launcher.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| !sandbox.marks("hanging").is_empty());
    system::interrupt(&child);
    let document = Ran::from(child.wait_with_output().unwrap()).exits(130).json();
    assert_includes(&document, &json!({ "complete": false, "facts": [{ "variables": { "twice": 42 } }] }));
}
