//! Throw-away workspaces with a real Vitest, and the binary run inside them. `scripts/setup` installs the tools.

pub mod captured;
pub mod cases;
pub mod editor;
pub mod packages;
pub mod recordings;
pub mod replays;
pub mod system;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use vitrace::process::RealPath;

/// Returns `always`, followed by `full_matrix_only` if `VITRACE_FULL_MATRIX` is set, as it is for a release.
pub fn select_settings<T>(
    always: impl IntoIterator<Item = T>,
    full_matrix_only: impl IntoIterator<Item = T>,
) -> Vec<T> {
    always.into_iter().chain(full_matrix_only.into_iter().filter(|_| is_full_matrix())).collect()
}

/// Returns the major version `always_major` of Vitest, and in the full matrix the other one of 4 and 5.
///
/// Vitest 4 is installed with Vite 7 (esbuild), and Vitest 5 with Vite 8 (oxc).
pub fn select_majors(always_major: u32) -> Vec<u32> {
    select_settings([always_major], [4, 5].into_iter().filter(|&major| major != always_major))
}

fn is_full_matrix() -> bool {
    std::env::var_os("VITRACE_FULL_MATRIX").is_some()
}

/// Fails, and does not hang, if something never happens.
#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !holds() {
        assert!(started.elapsed().as_secs() < 300, "it never happened");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}

/// Runs with a `--timeout` of these seconds. That also holds for Vitest's start, so on a busy machine it is raised
/// until the run has got far enough to give something.
#[track_caller]
pub fn past_deadline<T>(seconds: u32, mut run: impl FnMut(&str) -> Option<T>) -> T {
    [1, 4, 16]
        .into_iter()
        .find_map(|times| run(&format!("--timeout={}", seconds * times)))
        .expect("it never got far enough")
}

pub fn project_path(path: &str) -> PathBuf {
    // Under Wine, this adds the drive.
    std::path::absolute(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// `scripts/test-windows` has a folder of its own.
fn tools() -> PathBuf {
    std::env::var_os("VITRACE_TOOLS").map_or_else(|| project_path(".tools"), Into::into)
}

/// The real path of an installed tool.
pub fn tool(path: &str) -> PathBuf {
    tools().join(path).real_path().unwrap_or_else(|_| panic!("no .tools/{path}: run scripts/setup"))
}

pub fn node() -> PathBuf {
    std::env::var_os("VITRACE_TEST_NODE").map_or_else(|| tool("node-for-tests"), Into::into)
}

/// `VITRACE_BINARY` names another build to test, such as a release.
pub fn binary() -> PathBuf {
    std::path::absolute(std::env::var_os("VITRACE_BINARY").unwrap_or(env!("CARGO_BIN_EXE_vitrace").into())).unwrap()
}

pub fn js_debug() -> PathBuf {
    tool("js-debug/vsDebugServer.js")
}

/// A path in the public test data beside the project. `None` means that the test is skipped, which CI forbids.
pub fn shared_data(path: &str) -> Option<PathBuf> {
    let found = project_path("../shared/data").join(path).real_path().ok();
    if found.is_none() {
        assert!(std::env::var_os("VITRACE_REQUIRE_SHARED_DATA").is_none(), "../shared/data/{path} is missing");
        eprintln!("skipped: ../shared/data/{path} is missing");
    }
    found
}

/// Requires a generated file in the project to be current. `VITRACE_UPDATE=1` rewrites it.
pub fn assert_current(path: &str, text: &str) {
    if std::env::var_os("VITRACE_UPDATE").is_some() {
        fs::write(project_path(path), text).unwrap();
    }
    let saved = fs::read_to_string(project_path(path)).unwrap_or_default();
    assert!(saved == text, "{path} is out of date: run the tests with VITRACE_UPDATE=1. It should be:\n{text}");
}

/// Requires `protocol/NAME.schema.json` to be the schema of `T`.
pub fn assert_schema_current<T: schemars::JsonSchema>(name: &str) {
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(T)).unwrap();
    assert_current(&format!("protocol/{name}.schema.json"), &(schema + "\n"));
}

/// Requires every field of `part` to be in `whole`, at any depth.
#[track_caller]
pub fn assert_includes(whole: &Value, part: &Value) {
    fn includes(whole: &Value, part: &Value) -> bool {
        match (whole, part) {
            (Value::Object(whole), Value::Object(part)) => {
                part.iter().all(|(name, part)| whole.get(name).is_some_and(|whole| includes(whole, part)))
            }
            (Value::Array(whole), Value::Array(part)) => {
                whole.len() == part.len() && whole.iter().zip(part).all(|(whole, part)| includes(whole, part))
            }
            _ => whole == part,
        }
    }
    assert!(includes(whole, part), "expected {part}\nwithin {whole:#}");
}

/// Copies a folder. With `link`, files are hard links, which must be replaced and never written to.
pub fn copy_tree(from: &Path, to: &Path, link: bool) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (from, to, kind) = (entry.path(), to.join(entry.file_name()), entry.file_type().unwrap());
        if kind.is_dir() {
            copy_tree(&from, &to, link);
        } else if kind.is_symlink() {
            system::link(&fs::read_link(from).unwrap(), &to);
        } else if link {
            fs::hard_link(from, to).unwrap();
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}

/// Its path is used again by later tests, since Node's compile cache goes by path.
pub struct Sandbox {
    folder: PathBuf,
    _lock: fs::File,
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl Sandbox {
    /// A workspace with nothing in it.
    pub fn empty() -> Self {
        Self::inside(&std::env::temp_dir().real_path().unwrap().join("vitrace-tests"))
    }

    /// A workspace with this major version of Vitest. It lies below the install, so Node finds the other packages.
    pub fn new(major: u32) -> Self {
        Self::with(&format!("vitest{major}"))
    }

    /// The same with any Vitest of `tests/tools`.
    pub fn with(name: &str) -> Self {
        let install = tool(name);
        let sandbox = Self::inside(&install.join("work"));
        copy_tree(&install.join("node_modules/vitest"), &sandbox.path("node_modules/vitest"), true);
        sandbox.write("package.json", r#"{ "type": "module" }"#);
        sandbox
    }

    /// A workspace that holds a folder of `tests/fixtures/cases`.
    pub fn case(major: u32, name: &str) -> Self {
        Self::new(major).holding(&format!("cases/{name}"))
    }

    /// Adds the files of a folder in `tests/fixtures`.
    pub fn add(&self, folder: &str) {
        copy_tree(&project_path("tests/fixtures").join(folder), self.root(), false);
    }

    pub fn holding(self, folder: &str) -> Self {
        self.add(folder);
        self
    }

    /// A workspace that holds a folder of `tests/fixtures/stacks`, with the packages of its lock file.
    pub fn stack(name: &str) -> Self {
        let sandbox = Self::inside(&tool(name).with_file_name("work"));
        copy_tree(&tool(name).join("node_modules"), &sandbox.path("node_modules"), true);
        sandbox.holding(&format!("stacks/{name}"))
    }

    fn inside(parent: &Path) -> Self {
        fs::create_dir_all(parent).unwrap();
        let claim = |number: u32| {
            let lock = fs::File::create(parent.join(format!("ws{number}.lock"))).unwrap();
            lock.try_lock().ok()?;
            // A test that was killed leaves its files behind.
            let folder = parent.join(format!("ws{number}"));
            let _ = fs::remove_dir_all(&folder);
            (!folder.exists()).then_some(Self { folder, _lock: lock })
        };
        let sandbox = (0..).find_map(claim).unwrap();
        fs::create_dir(sandbox.root()).unwrap();
        fs::create_dir(sandbox.path(".git")).unwrap();
        sandbox
    }

    pub fn root(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root().join(path.replace('/', std::path::MAIN_SEPARATOR_STR))
    }

    /// Replaces a file. It is unlinked first, since it may be a hard link into the install.
    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) -> &Self {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&path);
        fs::write(path, text).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// A program to run in this workspace, with the tests' Node first on `PATH`.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let inherited = std::env::var_os("PATH").unwrap();
        let path = std::env::join_paths(
            [node().parent().unwrap().into()].into_iter().chain(std::env::split_paths(&inherited)),
        )
        .unwrap();
        system::allow_interrupts(&mut command);
        command.current_dir(self.root()).env("PATH", path);
        // A run inherits these, and Vitest takes each for a sign of CI or a choice of colours.
        for name in ["VITRACE_JS_DEBUG", "CI", "GITHUB_ACTIONS", "GITLAB_CI", "FORCE_COLOR", "NO_COLOR", "NODE_ENV"] {
            command.env_remove(name);
        }
        // All workspaces share it, since they share Vite and most other packages.
        command.env("NODE_COMPILE_CACHE", tools().join("compile-cache"));
        // `vitrace clean` must not delete the developer's own cache.
        command.env("XDG_CACHE_HOME", tools().join("user-cache"));
        for (name, program) in [("CHROMIUM", "chromium"), ("FIREFOX", "firefox"), ("GECKODRIVER", "geckodriver")] {
            command.env(name, project_path(".tools/browsers").join(program));
        }
        command
    }

    /// Plain `vitest run`.
    pub fn vitest(&self, args: &[&str]) -> Command {
        let mut command = self.program(node());
        command.args(["node_modules/vitest/vitest.mjs", "run"]).args(args);
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(binary());
        command.args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout: {:.6000}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    /// Requires `expected` in stdout or stderr.
    #[track_caller]
    pub fn assert_contains(self, expected: &str) -> Self {
        assert!(self.stdout.contains(expected) || self.stderr.contains(expected), "expected {expected:?} in {self:#?}");
        self
    }

    /// Requires `unexpected` in neither stdout nor stderr.
    #[track_caller]
    pub fn assert_omits(self, unexpected: &str) -> Self {
        let is_present = self.stdout.contains(unexpected) || self.stderr.contains(unexpected);
        assert!(!is_present, "unexpected {unexpected:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}
