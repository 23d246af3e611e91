//! `vitrace suite`.

use std::cell::RefCell;
use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::Context;
use super::context::tell;
use super::run_args::HostArgs;
use crate::capture::Progress;
use crate::check::junit;
use crate::check::suite::{Outcome, Overrides, RunSettings, Selection, Shard, Suite, Watcher};
use crate::facts::{EnvironmentKind, Exit, printable};
use crate::report;
use crate::vitest::{RunOptions, Seconds};

/// Run YAML manifests
///
/// Runs have the fixed environment unless their manifest or a flag says otherwise. The flags of the environment,
/// --timeout, --node and --adapter apply to every run, over what its manifest says.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  vitrace suite cart\n  vitrace suite --shard 2/4 --junit reports/vitrace.xml")]
pub struct Args {
    /// Run only the manifests whose path contains this text
    #[arg(value_name = "FILTER")]
    positional_filter: Option<String>,
    /// The same, and it beats FILTER
    #[arg(short, long, value_name = "TEXT")]
    filter: Option<String>,
    /// The suite file, or one file of manifests [default: vitrace.yaml in the workspace]
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// How many manifests run at once [default: the suite's concurrency]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Start no manifest once one has failed
    #[arg(long)]
    bail: bool,
    /// Run only every Nth manifest, starting with number I
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Also write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    host: HostArgs,
    /// The deadline for each test file [default: the manifest's, else 120]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<Seconds>,
    /// Where js-debug is, for the manifests that need it [default: VITRACE_JS_DEBUG, else an editor's copy]
    #[arg(long, value_name = "PATH")]
    adapter: Option<PathBuf>,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let workspace = context.workspace()?;
    let environment = args.host.environment();
    let RunOptions { script, env, reveal, node, .. } = args.host.into_options(EnvironmentKind::Fixed)?;
    let overrides = Overrides {
        environment,
        script,
        env,
        reveal,
        node,
        timeout: args.timeout.map(|seconds| seconds.0),
        adapter: args.adapter,
    };
    let filter = args.filter.or(args.positional_filter);
    let suite = Suite::load(&workspace, &Selection { file: args.manifest, filter, shard: args.shard })?;
    let junit = args.junit.map(|path| junit::Output::create(&path, "vitrace suite")).transpose()?;

    let printer = Printer { context, is_live: suite.manifest_count() == 1, shown: RefCell::default() };
    let settings = RunSettings { jobs: args.jobs, bail: args.bail, overrides, cancel: context.interrupt() };
    let summary = suite.run(&workspace, &settings, &printer).await;
    if let Some(junit) = junit {
        junit.write(summary.junit_cases())?;
    }
    context.answer(&summary, |out| Ok(report::suite_summary(out, &summary)?))?;
    Ok(summary.exit())
}

/// A failed write is left for the summary's write to report.
struct Printer<'a> {
    context: &'a Context,
    is_live: bool,
    shown: RefCell<HashSet<String>>,
}

impl Watcher for Printer<'_> {
    fn progressed(&self, progress: &Progress) {
        progress
            .rerun_notice
            .iter()
            .filter(|&notice| self.shown.borrow_mut().insert(notice.clone()))
            .for_each(|notice| tell(notice));
        if self.context.json || !self.is_live {
            return;
        }
        let plans =
            progress.plans.iter().map(|plan| format!("RUN  {} from {}", plan.files.join(", "), plan.vitest_root));
        let lines = plans.chain(progress.test.iter().map(|test| format!("  {test}")));
        for line in lines.filter(|line| self.shown.borrow_mut().insert(line.clone())) {
            let _ = self.context.print(|out| Ok(writeln!(out, "{}", printable(&line))?));
        }
    }

    fn ended(&self, outcome: &Outcome) {
        if !self.context.json {
            let _ = self.context.print(|out| Ok(report::suite_outcome(out, outcome, self.is_live)?));
        }
    }
}
