//! The places where Vitest's runner must call the probe (`vitest.js`, `timeouts.js`).
//!
//! These are Vitest's insides, and may change. A hook that is not found is left out, and the capture says less.

use std::path::PathBuf;

use super::PROBE;
use crate::process::RealPath;
use crate::workspace::VitestPackage;

/// An expression to evaluate before a statement of Vitest's own.
#[derive(Clone)]
pub struct Hook {
    pub file: PathBuf,
    /// The line that the statement starts on, from 0.
    pub line: u32,
    pub code: String,
}

struct HookSpec {
    /// The condition runs at the statement that is `below` lines under the line that starts with this.
    after: &'static str,
    below: u32,
    /// `probe` stands for the probe.
    code: &'static str,
    /// What is lost without it.
    loss: &'static str,
}

const HOOKS: [HookSpec; 2] = [
    HookSpec {
        after: "async function startTests(",
        below: 1,
        code: "probe.enterFile(globalThis)",
        loss: "a new snapshot fails",
    },
    HookSpec {
        after: "for (let retryCount = 0;",
        below: 1,
        code: "probe.enterAttempt(test)",
        loss: "facts have no test name",
    },
];

const TIMEOUT_LOSS: &str = "the time spent recording counts towards timeouts";

/// Before 3.2, this function has no `onTimeout`.
const TIMEOUT_HOOK: HookSpec = HookSpec {
    after: "function withTimeout(fn, timeout, isHook = false, stackTraceError",
    below: 1,
    code: "fn=probe.withFairTimeout(fn,timeout,isHook,stackTraceError,typeof onTimeout=='function'?onTimeout:void 0,makeTimeoutError),timeout=0",
    loss: TIMEOUT_LOSS,
};

/// Early releases of 3.0 have only a timer, and never read the clock.
const TIMER_HOOK: HookSpec =
    HookSpec { after: "(_a = timer.unref)", below: 0, code: "void probe.extendByCost(timer)", loss: TIMEOUT_LOSS };

/// Vitest has had `aroundEach` and `aroundAll` since 4.1.
const AROUND_HOOK: HookSpec = HookSpec {
    after: "const clear = () => {",
    below: 0,
    code: "void probe.extendByCost(timer)",
    loss: "the time spent recording counts towards the timeouts of `aroundEach`",
};

const FIXTURE_LOSS: &str = "a shared fixture counts for the first test that uses it";

/// A fixture that a file or a worker shares belongs to no test. A hook below undoes this one, so both are needed.
const FIXTURE_HOOK: HookSpec = HookSpec {
    after: "if (!cleanupFnArrayMap.has(fixtureContext))",
    below: 0,
    code: "probe.enterSharedFixture(fixture.scope)",
    loss: FIXTURE_LOSS,
};
/// Since 4.1, and before it.
const FIXTURE_ENDS: [&str; 2] =
    ["scopedFixturePromiseCache.set(fixture, promise);", "globalFixturePromise.set(fixture, promise);"];

/// Each hook, or a notice that says what is lost without it.
pub fn find(vitest: &VitestPackage) -> Vec<Result<Hook, String>> {
    let runner = runner(vitest);
    let has = |code: &str| runner.as_ref().is_some_and(|(_, text)| text.contains(code));
    let find = |hook: &HookSpec| hook.find(runner.as_slice(), vitest);
    let timeout = if vitest.major < 4 && !has("now() - startTime") { &TIMER_HOOK } else { &TIMEOUT_HOOK };
    let mut timeout = find(timeout);
    // Vitest 5.1 adds the timeout to a time, so a string fails the test. That verdict has to stand.
    if let Ok(Hook { code, .. }) = &mut timeout
        && has("class TaskDeadline")
    {
        *code = format!("typeof timeout=='number'&&({code})");
    }
    let around = has("function aroundEach(").then_some(&AROUND_HOOK);
    let fixture_end = |after| find(&HookSpec { after, code: "probe.leaveSharedFixture()", ..FIXTURE_HOOK }).ok();
    let fixtures = find(&FIXTURE_HOOK).ok().zip(FIXTURE_ENDS.into_iter().find_map(fixture_end));
    HOOKS
        .iter()
        .map(find)
        .chain([timeout])
        .chain(around.map(find))
        .chain(fixtures.into_iter().flat_map(<[_; 2]>::from).map(Ok))
        .collect()
}

impl HookSpec {
    fn find(&self, files: &[(PathBuf, String)], vitest: &VitestPackage) -> Result<Hook, String> {
        let found = files.iter().filter(|(_, text)| text.contains(self.after)).find_map(|(file, text)| {
            Some((file, text.lines().position(|line| line.trim_start().starts_with(self.after))?))
        });
        let notice = || format!("The runner of Vitest {} is not as vitrace expects, so {}.", vitest.version, self.loss);
        let (file, line) = found.ok_or_else(notice)?;
        Ok(Hook { file: file.clone(), line: line as u32 + self.below, code: self.code.replace("probe", PROBE) })
    }
}

/// Vitest 5 holds its runner, and earlier ones depend on it.
fn runner(vitest: &VitestPackage) -> Option<(PathBuf, String)> {
    let dependency = dependency(vitest, "runner").into_iter();
    let files = chunks(vitest, &["run."]).chain(
        dependency.flat_map(|dist| ["chunk-artifact.js", "chunk-hooks.js", "index.js"].map(|name| dist.join(name))),
    );
    files.filter_map(read).find(|(_, text)| text.contains("async function runTest("))
}

/// Vitest's own files whose names start in one of these ways.
fn chunks(vitest: &VitestPackage, starts: &[&str]) -> impl Iterator<Item = PathBuf> {
    let chunks = vitest.folder.join("dist/chunks").read_dir().into_iter().flatten().flatten();
    chunks
        .filter(|chunk| starts.iter().any(|start| chunk.file_name().as_encoded_bytes().starts_with(start.as_bytes())))
        .map(|chunk| chunk.path())
}

/// The `dist` folder of `@vitest/NAME`.
fn dependency(vitest: &VitestPackage, name: &str) -> Option<PathBuf> {
    vitest
        .folder
        .ancestors()
        .map(|above| above.join(format!("node_modules/@vitest/{name}/dist")))
        .find(|dist| dist.is_dir())
}

fn read(file: PathBuf) -> Option<(PathBuf, String)> {
    Some((file.real_path().ok()?, std::fs::read_to_string(file).ok()?))
}
