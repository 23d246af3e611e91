//! A source-map check, for people and as GitHub annotations.

use std::io::{self, Write};

use super::style::{BAD, DIM, GOOD};
use super::text::count;
use crate::check::maps::{MapCheck, Statements};
use crate::facts::{printable, source_lines};
use crate::process::posix;

/// With more modules than this, only those with problems are listed, unless all are asked for.
const LISTED: usize = 30;

pub fn maps(out: &mut dyn Write, check: &MapCheck, lists_all: bool) -> io::Result<()> {
    let lists_all = lists_all || check.modules.len() <= LISTED;
    for module in check.modules.iter().filter(|module| lists_all || !module.problems.is_empty()) {
        let (style, mark) = if module.problems.is_empty() { (GOOD, "ok  ") } else { (BAD.bold(), "FAIL") };
        let share = if module.statements.total > 0 { format!(", {}", module.statements) } else { String::new() };
        writeln!(out, "{style}{mark}{style:#} {}  {DIM}{}{share}{DIM:#}", printable(&module.file), module.form)?;
        module.problems.iter().try_for_each(|problem| writeln!(out, "     {}", printable(&problem.message)))?;
    }
    for problem in &check.problems {
        let lines: Vec<_> = source_lines(problem).map(printable).collect();
        writeln!(out, "{}FAIL{:#} {}", BAD.bold(), BAD.bold(), lines.join("\n     | "))?;
    }
    check.notices.iter().try_for_each(|notice| writeln!(out, "{DIM}note{DIM:#} {}", printable(notice)))?;

    let failed = check.modules.iter().filter(|module| !module.problems.is_empty()).count();
    let all = check.modules.iter().fold(Statements::default(), |all, module| Statements {
        bindable: all.bindable + module.statements.bindable,
        total: all.total + module.statements.total,
    });
    let share = if all.total > 0 { format!("; {all}") } else { String::new() };
    let (style, modules) = (if check.passed { GOOD } else { BAD }, count(check.modules.len(), "module"));
    let advice = if lists_all { "" } else { " --verbose lists them all." };
    writeln!(out, "{style}{modules} checked, {failed} with problems{style:#}{share}.{advice}")
}

/// Workflow commands, which GitHub Actions shows beside the files. `prefix` leads from the repository to the workspace.
pub fn map_annotations(out: &mut dyn Write, check: &MapCheck, prefix: &std::path::Path) -> io::Result<()> {
    let data = |text: &str| {
        let lines: Vec<_> = source_lines(text).map(|line| printable(line).replace('%', "%25")).collect();
        lines.join("%0A")
    };
    for module in &check.modules {
        let file = data(&posix(&prefix.join(&module.file))).replace(':', "%3A").replace(',', "%2C");
        for problem in &module.problems {
            let line = problem.line.unwrap_or(1);
            writeln!(out, "::error file={file},line={line},title=Source map::{}", data(&problem.message))?;
        }
    }
    check.problems.iter().try_for_each(|problem| writeln!(out, "::error title=Source maps::{}", data(problem)))
}
