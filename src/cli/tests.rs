//! `vitrace tests`.

use std::path::{Path, PathBuf};

use super::Context;
use super::run_args::HostArgs;
use crate::check::selection;
use crate::facts::{EnvironmentKind, Exit, Reason, Refusal, printable};
use crate::report;
use crate::source::{DeclaredTests, Source};
use crate::vitest::RunOptions;
use crate::workspace::layout::{self, Kind};

/// List test files by package and kind, or the tests in one file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vitrace tests packages/cart --kind int,e2e")]
#[command(mut_group("HostArgs", |group| group.requires("vitest")))]
pub struct Args {
    /// List only this folder [default: the workspace]
    folder: Option<PathBuf>,
    /// List only these kinds
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    kind: Vec<Kind>,
    /// Ask each Vitest root what it selects, and mark the files that no config runs
    #[arg(long)]
    vitest: bool,
    /// List the tests and suites that this file declares, with their lines
    #[arg(long = "in", value_name = "FILE", conflicts_with_all = ["folder", "kind", "vitest"])]
    file: Option<PathBuf>,
    /// Read that file's text from standard input
    #[arg(long, requires = "file")]
    stdin: bool,
    #[command(flatten)]
    host: HostArgs,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Exit> {
    if let Some(file) = &args.file {
        return list_declared(file, args.stdin, context);
    }
    let workspace = context.workspace()?;
    let folder = workspace.resolve(args.folder.as_deref().unwrap_or(workspace.root()))?;
    let inventory = if args.vitest {
        let options = RunOptions { kinds: args.kind, ..args.host.into_options(EnvironmentKind::Inherited)? };
        selection::inventory(&workspace, &folder, &options, &context.interrupt()).await?
    } else {
        layout::inventory(&workspace, &layout::test_files(&workspace, &folder, &args.kind))
    };
    context.answer(&inventory, |out| Ok(report::test_files(out, &inventory)?))?;
    Ok(Exit::success_if(inventory.problems.is_empty()))
}

fn list_declared(file: &Path, is_on_stdin: bool, context: &Context) -> anyhow::Result<Exit> {
    let refuse = |problem: String| Refusal::new(Reason::Usage, format!("Cannot read {}: {problem}.", file.display()));
    let text =
        if is_on_stdin { std::io::read_to_string(std::io::stdin()) } else { Source::read(file).map(|read| read.text) };
    let declared = DeclaredTests::parse(file, &text.map_err(|error| refuse(error.to_string()))?).map_err(refuse)?;
    context.answer(&declared, |out| {
        for test in &declared.tests {
            writeln!(out, "{}-{}  {}", test.line, test.end_line, printable(&test.title))?;
        }
        Ok(())
    })?;
    Ok(Exit::Success)
}
