//! A suite's results, each as it ends, and its summary.

use std::io::{self, Write};

use super::style::{BAD, DIM, GOOD};
use super::text::{count, seconds};
use crate::check::suite::{Label, Outcome, Summary};
use crate::facts::{printable, source_lines};

/// PASS or FAIL. The run's account is shown for a failure, and with `in_full` for a pass too.
pub fn suite_outcome(out: &mut dyn Write, outcome: &Outcome, in_full: bool) -> io::Result<()> {
    let Outcome { label, passed, duration_ms, findings } = outcome;
    let (style, mark) = if *passed { (GOOD.bold(), "PASS") } else { (BAD.bold(), "FAIL") };
    writeln!(out, "{style}{mark}{style:#} {} {DIM}({}){DIM:#}", title(label), seconds(*duration_ms))?;
    if *passed && !in_full {
        return Ok(());
    }
    let replay = findings.replay.as_ref().map(|replay| format!("Replay: {replay}"));
    let account = findings.output.clone() + replay.as_deref().unwrap_or_default();
    for block in findings.problems.iter().chain([&account]).filter(|block| !block.is_empty()) {
        indented(out, block)?;
        writeln!(out)?;
    }
    Ok(())
}

pub fn suite_summary(out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
    for skipped in &summary.skipped {
        writeln!(out, "{DIM}SKIP{DIM:#} {}: {}", printable(&skipped.file), skipped.reason)?;
    }
    if summary.found_nothing() {
        writeln!(out, "No manifest was found.")?;
        indented(out, &format!("include: {}\nexclude: {}", summary.include.join(", "), summary.exclude.join(", ")))?;
        return summary.filter.iter().try_for_each(|filter| indented(out, &format!("filter:  {filter}")));
    }
    let style = if summary.failed == 0 { GOOD } else { BAD };
    write!(out, "{style}{} passed, {} failed{style:#}", summary.passed, summary.failed)?;
    if !summary.not_run.is_empty() {
        write!(out, ", {} not run", summary.not_run.len())?;
    }
    write!(out, " in {}", seconds(summary.duration_ms))?;
    if summary.in_other_shards > 0 {
        write!(out, "; {} in other shards", count(summary.in_other_shards, "manifest"))?;
    }
    writeln!(out, "{}", if summary.interrupted { "; interrupted" } else { "" })
}

fn title(label: &Label) -> String {
    let name = label.name.as_ref().map(|name| format!(" > {name}")).unwrap_or_else(|| format!(":{}", label.line));
    printable(&format!("{}{name}", label.file)).into_owned()
}

fn indented(out: &mut dyn Write, text: &str) -> io::Result<()> {
    let text = anstream::adapter::strip_str(text).to_string();
    source_lines(text.trim_end()).try_for_each(|line| writeln!(out, "  {}", printable(&line.replace('\t', " "))))
}
