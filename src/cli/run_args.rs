//! The flags of every command that runs Vitest.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::facts::{EnvironmentKind, Reason, Refusal};
use crate::process::HAS_CMD;
use crate::vitest::{RunOptions, Seconds, ToolCommand};
use crate::workspace::layout::Kind;

#[derive(clap::Args)]
#[command(next_help_heading = "The run")]
pub struct RunArgs {
    /// Run only the tests whose name (`a > b`) contains this plain text
    #[arg(short = 't', long, value_name = "NAME", allow_hyphen_values = true)]
    test_name: Option<String>,
    /// Run only the test or suite that has this line of the test file
    #[arg(long, value_name = "LINE", value_parser = clap::value_parser!(u32).range(1..))]
    test_line: Option<u32>,
    /// Run only in this Vitest project
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    project: Option<String>,
    /// Use this config, with its folder as the Vitest root
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Start Vitest through this tool, such as 'ng test', in the current folder
    #[arg(long, value_name = "CMD", conflicts_with_all = ["config", "script"], value_parser = clap::builder::NonEmptyStringValueParser::new())]
    command: Option<String>,
    /// From a folder of tests, take only these kinds
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    kind: Vec<Kind>,
    #[command(flatten)]
    host: HostArgs,
    /// The deadline for each test file [default: 120 s without progress]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<Seconds>,
    /// The most test files that run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
    /// Further arguments for Vitest
    #[arg(last = true, value_name = "VITEST_ARGS")]
    vitest_args: Vec<String>,
}

// What a run takes from this machine. A command that starts many runs gives it to them all.
#[derive(clap::Args)]
pub struct HostArgs {
    /// Take variables and Vitest's flags from this script of the package [default: the first that selects the test]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    script: Option<String>,
    /// Set CI=true and NODE_ENV=test, inherit only a short list of variables, and read no script
    #[arg(long, conflicts_with_all = ["script", "inherit_env"])]
    fixed_env: bool,
    /// Inherit all your variables and follow the package's script, as is the default but for suite, spike and mcp
    #[arg(long)]
    inherit_env: bool,
    /// Add a variable to Vitest's environment; without a value, pass on your own
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Do not redact the value of this variable
    #[arg(long, value_name = "NAME")]
    reveal: Vec<String>,
    /// The Node to run Vitest with [default: the one on PATH]
    #[arg(long, value_name = "PATH")]
    node: Option<PathBuf>,
}

impl HostArgs {
    /// The environment that the flags ask for, if they do.
    pub fn environment(&self) -> Option<EnvironmentKind> {
        self.fixed_env.then_some(EnvironmentKind::Fixed).or(self.inherit_env.then_some(EnvironmentKind::Inherited))
    }

    /// `usual` is the command's environment when no flag chooses one.
    pub fn into_options(self, usual: EnvironmentKind) -> Result<RunOptions, Refusal> {
        let env = self.env.iter().map(|text| env_entry(text)).collect::<Result<_, _>>()?;
        let environment = self.environment().unwrap_or(usual.for_script(self.script.as_deref()));
        Ok(RunOptions {
            environment,
            script: self.script,
            env,
            reveal: self.reveal,
            node: self.node,
            ..RunOptions::default()
        })
    }
}

impl RunArgs {
    pub fn into_options(self, usual: EnvironmentKind) -> Result<RunOptions, Refusal> {
        let defaults = self.host.into_options(usual)?;
        Ok(RunOptions {
            test_name: self.test_name,
            test_line: self.test_line,
            project: self.project,
            config: self.config,
            command: self.command.map(|line| ToolCommand { line, folder: ".".into() }),
            kinds: self.kind,
            timeout: self.timeout.map(|seconds| seconds.0),
            jobs: self.jobs.map_or(defaults.jobs, usize::from),
            vitest_args: self.vitest_args,
            ..defaults
        })
    }
}

/// Our arguments, with `./` put before a test file whose name would be taken for a flag.
pub fn arguments() -> impl Iterator<Item = OsString> {
    let mut is_ours = true;
    std::env::args_os().map(move |argument| {
        is_ours &= argument != "--";
        let path = Path::new(&argument);
        let is_flag_like = is_ours && argument.as_encoded_bytes().starts_with(b"-");
        if is_flag_like && Kind::of(path).is_some() && path.is_file() {
            Path::new(".").join(path).into()
        } else {
            argument
        }
    })
}

/// `cmd` takes single quotes for text, so a `--watch 'total'` from a POSIX example would give the string "total".
pub fn check_quotes() -> Result<(), Refusal> {
    let arguments: Vec<_> = std::env::args_os().filter(|_| HAS_CMD).map(|word| word.display().to_string()).collect();
    let values: Vec<_> = arguments.iter().map(|word| without_flag(word)).collect();
    match (0..values.len()).find(|&start| starts_quotation(&values[start..])) {
        Some(start) => Err(Refusal::new(
            Reason::Usage,
            format!(
                "The argument {} starts with a single quote, which cmd takes for text. Use double quotes.",
                values[start]
            ),
        )),
        None => Ok(()),
    }
}

/// The value of `--flag=value`, or else the whole word.
fn without_flag(word: &str) -> &str {
    word.strip_prefix("--").and_then(|flag| flag.split_once('=')).map_or(word, |(_, value)| value)
}

/// Whether the first word opens a quote, and the next quote ends a word. That of `'a' + b` is JavaScript's.
fn starts_quotation(words: &[&str]) -> bool {
    let Some(first) = words[0].strip_prefix('\'') else { return false };
    let mut quoted = std::iter::once(&first).chain(&words[1..]);
    quoted.find_map(|word| word.split_once('\'')).is_some_and(|(_, after)| after.is_empty())
}

/// Reads `NAME=VALUE`, or `NAME` for the value in our own environment. Errors never quote a value.
fn env_entry(text: &str) -> Result<(String, String), Refusal> {
    let refuse = |message: String| Refusal::new(Reason::Usage, message);
    match text.split_once('=') {
        Some(("", _)) => Err(refuse("--env needs a name before the `=`.".into())),
        Some((name, value)) => Ok((name.into(), value.into())),
        None => std::env::var(text).map(|value| (text.into(), value)).map_err(|_| {
            refuse(format!("--env {text}: that variable is not set. Set it, or give --env {text}=VALUE."))
        }),
    }
}
