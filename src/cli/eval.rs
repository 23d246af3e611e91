//! `vitrace eval`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::run_args::RunArgs;
use super::{Context, progress, show};
use crate::capture::Rerun;
use crate::facts::{EnvironmentKind, Exit, Reason, Refusal};
use crate::replay::query::Filter;
use crate::report::{self, ShowOptions};

/// Evaluate an expression at a step of a recording, and run the test again if that takes more than was recorded
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  vitrace eval --step 40 --watch 'items.filter((item) => item.price > 10)'\n  vitrace eval --step 2500000"
)]
pub struct Args {
    /// The replay [default: the latest]
    replay: Option<PathBuf>,
    /// The step, as `show` and `why` number it; it may be one that was only counted
    #[arg(long, value_name = "N")]
    step: u64,
    /// A JavaScript expression [default: show every frame's variables]
    #[arg(short, long, value_name = "EXPR", allow_hyphen_values = true)]
    watch: Option<String>,
    /// Evaluate it in this frame of the step's stack, where 1 is the innermost
    #[arg(long, value_name = "N", default_value = "1", requires = "watch")]
    frame: NonZeroUsize,
    /// Give at least so many levels of members
    #[arg(long, value_name = "N", requires = "watch")]
    depth: Option<u32>,
    #[command(flatten)]
    run: RunArgs,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let (workspace, replay) = (&context.workspace()?, context.open_replay(args.replay.as_deref())?);
    let options = &args.run.into_options(EnvironmentKind::Inherited)?;
    if options.test_name.is_some()
        || options.test_line.is_some()
        || options.project.is_some()
        || !options.kinds.is_empty()
    {
        let message = "The step says which test is meant. Leave out -t, --test-line, --project and --kind.";
        return Err(Refusal::new(Reason::Usage, message).into());
    }
    let shown = ShowOptions { filter: Filter { step: Some(args.step), ..Filter::default() }, ..show::options(context) };
    let shown = ShowOptions { advice: "For a value in full, add --watch EXPR and --json.".into(), ..shown };
    let Some(watch) = &args.watch else {
        if replay.recorded()?.is_kept_in_full(args.step)? {
            return show::print_with(&replay, context, &shown).map(|()| Exit::Success);
        }
        let reopen = async |control: &_| {
            Rerun { workspace, options, may_take_flags: true, control }.reopen(&replay, args.step).await
        };
        let mut reopened = progress::shown(context, reopen).await?;
        reopened.replay.path = replay.path;
        return show::print_with(&reopened.replay, context, &shown).map(|()| Exit::Success);
    };
    let evaluate = async |control: &_| {
        let rerun = Rerun { workspace, options, may_take_flags: true, control };
        rerun.evaluate(&replay, watch, (args.step, args.frame.get() - 1), args.depth).await
    };
    let found = progress::shown(context, evaluate).await?;
    context.answer(&found, |out| report::evaluated(out, watch, &found.value, &found.source(), &shown.unlimited()))?;
    Ok(Exit::Success)
}
