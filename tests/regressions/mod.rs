//! The workspaces in `tests/fixtures/regressions`, run from a shell. Their expected results are model-labelled, and
//! their secrets are invented.

mod overhead;
mod robustness;
mod script;
mod secret;
mod transparency;
mod verdict;
mod view_scaling;

use crate::support::{Ran, Sandbox, binary};

/// Creates a git work tree with the fixture `name` committed, and with major version `major` of Vitest.
fn create_workspace(major: u32, name: &str) -> Sandbox {
    let sandbox = Sandbox::new(major).holding(&format!("regressions/{name}"));
    sandbox.write(".git/info/exclude", "node_modules\n");
    let commit = "git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm fixture";
    run_shell(&sandbox, commit).exits(0);
    sandbox
}

/// Runs `script` with `sh` in `sandbox`, with the binary under test on `PATH` as `vitrace`.
fn run_shell(sandbox: &Sandbox, script: &str) -> Ran {
    let mut command = sandbox.program("sh");
    command.env("TZ", "UTC").env("BINARY_DIRECTORY", binary().parent().unwrap());
    Ran::of(command.arg("-c").arg(format!("PATH=$BINARY_DIRECTORY:$PATH; unset BINARY_DIRECTORY\n{script}")))
}
