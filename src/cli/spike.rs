//! `vitrace spike`.

use std::path::PathBuf;

use super::run_args::RunArgs;
use super::{Context, progress};
use crate::check::spike::{self, Request};
use crate::facts::{EnvironmentKind, Exit, Reason, Refusal};
use crate::report;

/// Prove step by step that a breakpoint binds here
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vitrace spike src/cart.test.ts --at src/cart.ts:12
  vitrace spike src/cart.test.ts --at src/cart.ts#price --require-dap --markdown > report.md")]
pub struct Args {
    /// The test file
    #[arg(value_name = "TEST")]
    test: PathBuf,
    /// A place that the test runs: FILE:LINE[:COLUMN], FILE#name or FILE:/text/
    #[arg(long, value_name = "STOP", allow_hyphen_values = true)]
    at: String,
    /// Fail if the module's source-map form differs from the one in this file, from `check-maps --save-baseline`
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// js-debug's DAP server [default: $VITRACE_JS_DEBUG, else an editor's copy]
    #[arg(long, value_name = "PATH")]
    adapter: Option<PathBuf>,
    /// Fail if there is no js-debug
    #[arg(long)]
    require_dap: bool,
    /// Also run the package's own test script
    #[arg(long)]
    run_script: bool,
    /// Print a report that is fit for a public issue
    #[arg(long)]
    markdown: bool,
    #[command(flatten)]
    run: RunArgs,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let Args { test, at, baseline, adapter, require_dap, run_script, markdown, run } = args;
    if markdown && context.json {
        return Err(
            Refusal::new(Reason::Usage, "--markdown and --json both take standard output. Give one of them.").into()
        );
    }
    let workspace = context.workspace()?;
    let request = Request {
        base: PathBuf::new(),
        test,
        at,
        baseline,
        adapter,
        require_dap,
        run_script,
        run: run.into_options(EnvironmentKind::Fixed)?,
    };
    let spike = progress::shown(context, async |control| spike::run(&workspace, &request, control).await).await?;
    let write = if markdown { report::spike_markdown } else { report::spike };
    context.answer(&spike, |out| Ok(write(out, &spike)?))?;
    Ok(spike.exit())
}
