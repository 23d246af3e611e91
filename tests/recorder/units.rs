//! Runs the unit tests of the runtime's JavaScript modules, which are in `runtime/`.

use std::process::Command;

use crate::support::{Ran, node, project_path};

#[test]
fn the_unit_tests_of_the_runtime_pass() {
    let mut command = Command::new(node());
    command.args(["--test", "--test-reporter=tap", "--test-concurrency=1", "*.test.mjs"]);
    Ran::of(command.current_dir(project_path("tests/recorder/runtime"))).exits(0).assert_omits("# pass 0");
}
