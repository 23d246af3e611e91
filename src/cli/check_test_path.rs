//! `vitrace check-test-path`.

use std::path::PathBuf;

use super::{Context, tell};
use crate::facts::Exit;
use crate::workspace::layout::{self, Verdict};

const SWITCH: &str = "VITRACE_TEST_LOCATION_HOOK";

/// Judge where a test file lies: in its package's src/ or __test__/, or elsewhere
///
/// Prints one line of JSON. Where there can be no verdict it prints nothing, and exits with 1.
/// VITRACE_TEST_LOCATION_HOOK=off turns it off.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vitrace check-test-path --strict packages/cart/lib/cart.test.ts")]
pub struct Args {
    /// The test file, which need not exist
    path: PathBuf,
    /// Exit with 1 if the verdict is `invalid`, and in no other case
    #[arg(long)]
    strict: bool,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    let switch = std::env::var(SWITCH).unwrap_or_default();
    if matches!(switch.trim().to_ascii_lowercase().as_str(), "off" | "0" | "false") {
        return Ok(Exit::Success);
    }
    match layout::judge(&context.workspace()?, &args.path) {
        Ok(judgement) => {
            context.print_json(&judgement)?;
            Ok(Exit::success_if(!args.strict || judgement.verdict != Verdict::Invalid))
        }
        Err(why) => {
            tell(&format!("vitrace: no verdict, since {why}."));
            Ok(Exit::success_if(args.strict))
        }
    }
}
