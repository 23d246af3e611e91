//! What only Windows has. `package.json` here gives Wine its Node and npm.

mod endings;
mod environment;
mod install;
mod paths;

use crate::support::Sandbox;

const ENGINES: [&str; 2] = ["--via=cdp", "--via=recorder"];

/// `src/double.test.ts` passes line 3 of `src/double.ts` with `twice` of 42.
fn shop() -> Sandbox {
    let sandbox = Sandbox::new(5);
    sandbox.package("src", 21);
    sandbox
}
