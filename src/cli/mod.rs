//! The command line. Each command turns its arguments into one library call and prints the result.

mod calls;
mod capture;
mod check_maps;
mod check_test_path;
mod clean;
mod completions;
mod context;
mod dap;
mod diff;
mod eval;
mod mcp;
mod origin;
mod plan;
mod progress;
mod record;
mod run_args;
mod show;
mod signals;
mod spike;
mod status;
mod suite;
mod tests;
mod view;
mod why;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use context::{Context, tell};
use serde_json::json;

use crate::facts::{Exit, Reason, Refusal};

/// A headless debugger for Vitest: name a test and a line, get what the variables held.
#[derive(Parser)]
#[command(name = "vitrace", version, max_term_width = 110)]
#[command(after_help = "Example:\n  vitrace capture src/cart.test.ts --at src/cart.ts:12 --watch 'net * vat'")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON document, and nothing else, on stdout
    #[arg(long, global = true, display_order = 900)]
    json: bool,
    /// The workspace [default: the enclosing git work tree, else the outermost folder with a package.json]
    #[arg(long, global = true, value_name = "DIR", display_order = 901)]
    root: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Command {
    Capture(Box<capture::Args>),
    Record(Box<record::Args>),
    Calls(Box<calls::Args>),
    Origin(Box<origin::Args>),
    Eval(Box<eval::Args>),
    Show(Box<show::Args>),
    Clean(Box<clean::Args>),
    Plan(Box<plan::Args>),
    Status(Box<status::Args>),
    Why(Box<why::Args>),
    Diff(Box<diff::Args>),
    View(Box<view::Args>),
    Spike(Box<spike::Args>),
    CheckMaps(Box<check_maps::Args>),
    Suite(Box<suite::Args>),
    Tests(Box<tests::Args>),
    CheckTestPath(Box<check_test_path::Args>),
    Dap(Box<dap::Args>),
    Mcp(Box<mcp::Args>),
    Completions(Box<completions::Args>),
}

impl Command {
    async fn run(self, context: &Context) -> anyhow::Result<Exit> {
        crate::process::survive_size_limit()?;
        crate::transport::log::start()?;
        match self {
            Self::Capture(args) => capture::run(*args, context).await,
            Self::Record(args) => record::run(*args, context).await,
            Self::Calls(args) => calls::run(*args, context).await,
            Self::Origin(args) => origin::run(*args, context).await,
            Self::Eval(args) => eval::run(*args, context).await,
            Self::Show(args) => show::run(*args, context).await,
            Self::Clean(args) => clean::run(*args, context).await,
            Self::Plan(args) => plan::run(*args, context).await,
            Self::Status(args) => status::run(*args, context).await,
            Self::Why(args) => why::run(*args, context).await,
            Self::Diff(args) => diff::run(*args, context).await,
            Self::View(args) => view::run(*args, context).await,
            Self::Spike(args) => spike::run(*args, context).await,
            Self::CheckMaps(args) => check_maps::run(*args, context).await,
            Self::Suite(args) => suite::run(*args, context).await,
            Self::Tests(args) => tests::run(*args, context).await,
            Self::CheckTestPath(args) => check_test_path::run(*args, context).await,
            Self::Dap(args) => dap::run(*args, context).await,
            Self::Mcp(args) => mcp::run(*args, context).await,
            Self::Completions(args) => completions::run(*args, Cli::command(), context).await,
        }
    }
}

pub fn main() -> ExitCode {
    crate::process::with_usual_stack(parse_and_run)
}

fn parse_and_run() -> ExitCode {
    if let Err(refusal) = run_args::check_quotes() {
        return ExitCode::from(report(&refusal.into(), &Context::new(asks_for_json(), None)) as u8);
    }
    let exit = match Cli::try_parse_from(run_args::arguments()) {
        Ok(Cli { json, root, command }) => {
            let speaks_protocol = matches!(command, Command::Dap(_) | Command::Mcp(_));
            run(command, &Context::new(json && !speaks_protocol, root))
        }
        Err(error) if error.use_stderr() && asks_for_json() => {
            let refusal = Refusal::new(Reason::Usage, error.render().to_string().trim());
            report(&refusal.into(), &Context::new(true, None))
        }
        Err(error) => error.exit(),
    };
    ExitCode::from(exit as u8)
}

fn asks_for_json() -> bool {
    std::env::args_os().take_while(|argument| argument != "--").any(|argument| argument == "--json")
}

fn run(command: Command, context: &Context) -> Exit {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = tokio::task::LocalSet::new().block_on(&runtime, command.run(context));
        // A read of standard input cannot be cancelled, and must not keep the process alive.
        runtime.shutdown_background();
        outcome
    };
    run().unwrap_or_else(|error| report(&error, context))
}

fn report(error: &anyhow::Error, context: &Context) -> Exit {
    let refusal = error.downcast_ref::<Refusal>();
    let exit = match refusal {
        Some(_) => Exit::Refused,
        None if context.was_interrupted() => Exit::Interrupted,
        None => Exit::Broken,
    };
    let message = format!("{error:#}");
    if context.json {
        let [code, reason] = exit.error_names();
        let broken = || json!({ "code": code, "reason": reason, "message": message, "cause": {} });
        let _ = context.print_json(&json!({ "error": refusal.map_or_else(broken, |refusal| json!(refusal)) }));
    } else {
        tell(&format!("vitrace: {message}"));
    }
    exit
}
