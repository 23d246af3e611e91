//! `vitrace check-maps`.

use std::path::{Path, PathBuf};

use super::run_args::RunArgs;
use super::{Context, progress};
use crate::check::{junit, maps};
use crate::facts::{EnvironmentKind, Exit};
use crate::process::RealPath;
use crate::report;

/// Verify the source maps of the modules that tests load
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vitrace check-maps src/cart.test.ts
  vitrace check-maps packages --kind unit --baseline source-maps.json --junit reports/maps.xml
  vitrace check-maps --map dist/index.js.map")]
pub struct Args {
    /// Test files, or folders of them
    #[arg(value_name = "TEST", required_unless_present = "map")]
    tests: Vec<PathBuf>,
    /// Judge only this file, or the files in this folder; it must be loaded
    #[arg(long, value_name = "PATH")]
    module: Vec<PathBuf>,
    /// Also judge the tests' fixtures and helpers
    #[arg(long)]
    support_files: bool,
    /// Fail if a module's form differs from the one in this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Save each module's form to this file
    #[arg(long, value_name = "FILE")]
    save_baseline: Option<PathBuf>,
    /// Judge one map on disk by ECMA-426, and run no test
    #[arg(long, value_name = "FILE", conflicts_with_all = ["tests", "module", "baseline", "save_baseline"])]
    map: Option<PathBuf>,
    /// Also write a JUnit report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also print GitHub annotations [default: on in GitHub Actions]
    #[arg(long)]
    github: bool,
    /// List every module, however many there are
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    run: RunArgs,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let workspace = context.workspace()?;
    let request = maps::Request {
        base: PathBuf::new(),
        tests: args.tests,
        modules: args.module,
        support_files: args.support_files,
        baseline: args.baseline,
        save_baseline: args.save_baseline,
        run: args.run.into_options(EnvironmentKind::Inherited)?,
    };
    let junit = args.junit.map(|path| junit::Output::create(&path, "vitrace check-maps")).transpose()?;
    let check = match args.map {
        Some(map) => maps::check_map_file(&workspace, &map)?,
        None => progress::shown(context, async |control| maps::run(&workspace, &request, control).await).await?,
    };
    if let Some(junit) = junit {
        junit.write(check.junit_cases())?;
    }
    context.answer(&check, |out| Ok(report::maps(out, &check, args.verbose)?))?;
    if args.github || std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        let checkout = std::env::var_os("GITHUB_WORKSPACE").and_then(|folder| Path::new(&folder).real_path().ok());
        let prefix =
            checkout.and_then(|checkout| workspace.root().strip_prefix(checkout).ok()).unwrap_or(Path::new(""));
        // The runner reads both streams, and with --json standard output is taken.
        if context.json {
            report::map_annotations(&mut std::io::stderr(), &check, prefix)?;
        } else {
            context.print(|out| Ok(report::map_annotations(out, &check, prefix)?))?;
        }
    }
    Ok(check.exit())
}
