//! `vitrace capture`.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use super::run_args::RunArgs;
use super::{Context, diff, progress, show, tell};
use crate::capture::{self, Control, Repeated, Request, StopRequest, Target, Via};
use crate::check::suite::{check_manifest_output, save_manifest};
use crate::facts::{COUNTED_HITS, DEFAULT_MAX_FACTS, DEFAULT_MAX_TRACE_FACTS, EnvironmentKind, Exit};
use crate::replay::diff::{Diff, compare};
use crate::replay::{Document, Replay};
use crate::report::count;
use crate::workspace::Workspace;

/// Run tests, record the variables at each stop, and save a replay
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vitrace capture src/cart.test.ts --at src/cart.ts:12 --watch 'net * vat'
  vitrace capture --at src/cart.ts#price --if 'net > 100' -t 'adds tax'
  vitrace capture src/cart.test.ts --trace src/cart.ts#total")]
#[command(group = clap::ArgGroup::new("stops").required(true).multiple(true))]
pub struct Args {
    /// Test files, or folders of them [default: the tests that import the stops' files]
    #[arg(value_name = "TEST")]
    tests: Vec<PathBuf>,
    /// Stop at FILE:LINE[:COLUMN], at the entry of FILE#name, or at the one line that holds FILE:/text/
    #[arg(long, value_name = "STOP", group = "stops", allow_hyphen_values = true)]
    at: Vec<String>,
    /// Record every statement of a FILE, a folder or a quoted glob, or of the function FILE#name
    #[arg(long, value_name = "SCOPE", group = "stops", allow_hyphen_values = true)]
    trace: Vec<String>,
    /// With --trace, also record what each call returns
    #[arg(long, requires = "trace")]
    returns: bool,
    /// Record every throw in the workspace's code, caught or not
    #[arg(long, group = "stops")]
    on_throw: bool,
    /// Also record the value of this expression
    #[arg(short, long, value_name = "EXPR", allow_hyphen_values = true)]
    watch: Vec<String>,
    /// Count a pass as a hit only where this expression is true
    #[arg(long = "if", value_name = "EXPR", allow_hyphen_values = true)]
    condition: Option<String>,
    /// Levels of members to record under each variable
    #[arg(long, value_name = "N", default_value_t = StopRequest::DEFAULT_DEPTH)]
    depth: u32,
    #[arg(long, value_name = "N", help = format!(
        "The most facts to record for each stop [default: {DEFAULT_MAX_FACTS}; {DEFAULT_MAX_TRACE_FACTS} for a trace]"
    ))]
    max_facts: Option<u64>,
    /// Keep the last facts, not the first
    #[arg(long)]
    last: bool,
    #[arg(long, help = format!("Go on counting hits past {COUNTED_HITS}"))]
    count_all: bool,
    /// Repeat, at most N times, until a test has both passed and failed, and compare those two runs
    #[arg(long, value_name = "N", conflicts_with = "save_manifest")]
    until_fail: Option<NonZeroU32>,
    /// Save the replay here, not under .vitrace/
    #[arg(short, long, value_name = "REPLAY")]
    output: Option<PathBuf>,
    /// Also write a manifest that expects what was seen; the tests run once more, to leave out values that vary
    #[arg(long, value_name = "FILE", conflicts_with = "test_line")]
    save_manifest: Option<PathBuf>,
    /// Talk to V8 directly, go through js-debug as an editor does, or rewrite the code [default: cdp, or the recorder where breakpoints fall short]
    #[arg(long, value_enum)]
    via: Option<Protocol>,
    /// js-debug's DAP server, for --via dap [default: $VITRACE_JS_DEBUG, else an editor's copy]
    #[arg(long, value_name = "PATH")]
    adapter: Option<PathBuf>,
    #[command(flatten)]
    run: RunArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Protocol {
    Cdp,
    Dap,
    Recorder,
}

impl Args {
    fn into_request(self) -> anyhow::Result<Request> {
        let targets = Target::all(self.at, self.trace, self.returns, self.on_throw);
        let stop = |target| StopRequest {
            target,
            watches: self.watch.clone(),
            condition: self.condition.clone(),
            depth: self.depth,
            max_facts: self.max_facts,
            last: self.last,
            count_all: self.count_all,
        };
        Ok(Request {
            tests: self.tests,
            stops: targets.map(stop).collect(),
            run: self.run.into_options(EnvironmentKind::Inherited)?,
            output: self.output,
            via: match self.via {
                None => Via::Auto,
                Some(Protocol::Cdp) => Via::Cdp,
                Some(Protocol::Dap) => Via::Dap { adapter: self.adapter },
                Some(Protocol::Recorder) => Via::Recorder,
            },
            ..Request::default()
        })
    }
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let (manifest, until_fail) = (args.save_manifest.clone(), args.until_fail);
    let (workspace, request) = (context.workspace()?, args.into_request()?);
    manifest.iter().try_for_each(|path| check_manifest_output(&workspace, path))?;
    if let Some(limit) = until_fail {
        let repeat = async |control: &_| capture::until_fail(&workspace, &request, control, limit).await;
        return print_repeated(&progress::shown(context, repeat).await?, context);
    }
    let replay = progress::shown(context, async |control| capture::run(&workspace, &request, control).await).await?;
    show::print(&replay, context)?;
    let Some(path) = manifest else { return Ok(replay.exit()) };
    Ok(replay.exit().max(save(&workspace, &request, &replay, &path, context).await))
}

/// Serves `--save-manifest`. The capture has been printed, so all that is said here goes to stderr.
async fn save(workspace: &Workspace, request: &Request, replay: &Replay, path: &Path, context: &Context) -> Exit {
    let save = async |control: &Control| save_manifest(workspace, request, replay, path, control).await;
    let (exit, message) = match progress::shown(context, save).await {
        Ok(notices) => (Exit::Success, format!("Saved {}.\n{}", path.display(), notices.join("\n"))),
        Err(error) => (Exit::Failed, format!("vitrace: {} was not saved. {error:#}", path.display())),
    };
    tell(&message);
    if context.was_interrupted() { Exit::Interrupted } else { exit }
}

/// What `--until-fail --json` prints: the last run or the failing one, and with a pair, their comparison.
#[derive(serde::Serialize)]
struct RepeatedDocument<'a> {
    runs: u32,
    /// The passing run's replay.
    passing: Option<String>,
    #[serde(flatten)]
    diff: Option<&'a Diff>,
    #[serde(flatten)]
    run: Document<'a>,
}

fn print_repeated(Repeated { runs, replay, passing }: &Repeated, context: &Context) -> anyhow::Result<Exit> {
    let options = show::options(context);
    let compared = passing.as_ref().map(|passing| compare(passing, replay, &[])).transpose()?;
    if context.json {
        let run = Document::new(replay, options.replay_name(replay), options.filter.select(replay)?);
        let passing = passing.as_ref().map(|passing| options.replay_name(passing));
        context.print_json(&RepeatedDocument { runs: *runs, passing, diff: compared.as_ref(), run })?;
    } else if let Some((passing, compared)) = passing.as_ref().zip(compared.as_ref()) {
        context.print(|out| Ok(writeln!(out, "After {runs} runs, one has passed (A) and one has failed (B).\n")?))?;
        diff::print_text([passing, replay], compared, false, context)?;
    } else {
        show::print(replay, context)?;
        let runs = count(runs, "run");
        context.print(|out| Ok(writeln!(out, "No test both passed and failed in {runs}. Only the last is saved.")?))?;
    }
    Ok(replay.exit())
}
