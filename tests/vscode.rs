//! The packed extension in a real VS Code, which is code-server in Chromium. The checks are in `vscode/checks.mjs`.

use crate::support::system;
use crate::support::{Ran, Sandbox, binary, node, project_path};

#[test]
fn every_feature_works_in_vs_code() {
    let (shop, home) = (Sandbox::new(5).holding("vscode"), Sandbox::empty());
    shop.run(&["why", "order.test.ts", "-o", "from-ci.jsonl"]).exits(1);
    // If a workspace could choose the programs, nothing would work.
    shop.write(".vscode/settings.json", r#"{ "vitrace.path": "./missing", "vitrace.node": "./missing" }"#);

    // A debug build is slow to zip. This stands in for it, and notes each start.
    let log = home.write("started.log", "").path("started.log");
    home.write("vitrace", format!("#!/bin/sh\necho \"$1\" >> {log:?}\nexec {:?} \"$@\"\n", binary()));
    system::make_executable(&home.path("vitrace"));
    let platform = Ran::of(home.program(node()).args(["-p", "process.platform + '-' + process.arch"])).stdout;
    let mut pack = home.program(project_path("scripts/pack-vsix"));
    let packed = Ran::of(pack.arg(home.root()).arg(format!("{}=vitrace", platform.trim()))).exits(0).stdout;

    let mut checks = shop.program(node());
    Ran::of(checks.arg(project_path("tests/vscode/checks.mjs")).arg(packed.trim()).arg(home.root())).exits(0);
}
