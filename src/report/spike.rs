//! A spike, for a terminal and as Markdown for a public issue.

use std::io::{self, Write};

use super::style::{BAD, DIM, GOOD, WARN};
use super::text::seconds;
use crate::check::spike::{Observation, Spike, Verdict};
use crate::facts::{printable, source_lines};

pub fn spike(out: &mut dyn Write, spike: &Spike) -> io::Result<()> {
    let style = |verdict| match verdict {
        Verdict::Pass => GOOD,
        Verdict::Fail => BAD.bold(),
        Verdict::NotRun => WARN,
        Verdict::NotApplicable => DIM,
    };
    writeln!(out, "Spike of {} at {}\n", printable(&spike.test), printable(&spike.stop))?;
    for observation @ Observation { id, title, verdict, .. } in &spike.observations {
        let (style, mark) = (style(*verdict), verdict.in_words());
        writeln!(out, "{id}. {title}: {style}{mark}{style:#} {DIM}({}){DIM:#}", seconds(observation.duration_ms))?;
        let mut lines = observation.evidence.iter().flat_map(|evidence| source_lines(evidence));
        lines.try_for_each(|line| writeln!(out, "   {}", printable(line)))?;
    }
    let style = style(spike.verdict);
    writeln!(out, "\n{style}{}{style:#}", spike.summary)
}

pub fn spike_markdown(out: &mut dyn Write, spike: &Spike) -> io::Result<()> {
    writeln!(out, "# Breakpoint spike: {}\n\n{}\n", spike.verdict.in_words(), spike.summary)?;
    writeln!(out, "- Test: {}\n- Stop: {}", code(&spike.test), code(&spike.stop))?;
    if let Some(plan) = &spike.plan {
        let config = plan.vitest_config_files.first().map_or_else(|| "no config".into(), |config| code(config));
        writeln!(out, "- Vitest root: {}, with {config}", code(&plan.vitest_root))?;
        writeln!(out, "- Environment names: {}", code(&plan.env.join(" ")))?;
    }
    let vitest = spike.plan.as_ref().map(|plan| format!("Vitest {}, ", plan.vitest_version)).unwrap_or_default();
    let (version, system, machine) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS, std::env::consts::ARCH);
    writeln!(out, "- Versions: {vitest}Node {}, vitrace {version}, {system} {machine}\n", spike.node_version)?;

    writeln!(out, "| id | observation | verdict | time |\n| --- | --- | --- | --- |")?;
    for observation @ Observation { id, title, verdict, .. } in &spike.observations {
        writeln!(out, "| {id} | {title} | {} | {} |", verdict.in_words(), seconds(observation.duration_ms))?;
    }
    for Observation { id, title, verdict, evidence, .. } in &spike.observations {
        writeln!(out, "\n## {id}. {title}: {}\n", verdict.in_words())?;
        for evidence in evidence {
            let mut lines = source_lines(evidence);
            writeln!(out, "- {}", sentence(lines.next().unwrap_or_default()))?;
            // What a program printed goes in an indented code block, which nothing in it can end.
            let block: String = lines.map(|line| format!("      {}\n", printable(line))).collect();
            if !block.is_empty() {
                writeln!(out, "\n{block}")?;
            }
        }
    }
    Ok(())
}

fn code(text: &str) -> String {
    format!("`{}`", printable(text).replace('`', "'"))
}

/// Keeps a sentence's code spans, and lets nothing else in it be markup, a link or a mention.
fn sentence(text: &str) -> String {
    let text = printable(text);
    let parts: Vec<_> = text.split('`').collect();
    let escape = |plain: &str| {
        plain.chars().fold(String::new(), |mut escaped, c| {
            match c {
                '\\' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '~' | '#' | '$' => escaped.extend(['\\', c]),
                '@' => escaped.push_str("@&#8203;"),
                _ => escaped.push(c),
            }
            escaped
        })
    };
    let is_code = |index: usize| index % 2 == 1 && index + 1 < parts.len() && !parts[index].is_empty();
    let is_joined = |index: usize| index > 1 && parts[index - 1].is_empty();
    let part = |(index, part): (usize, &&str)| match is_code(index) {
        true => format!("{}`{part}`", if is_joined(index) { " " } else { "" }),
        false => escape(part),
    };
    parts.iter().enumerate().map(part).collect()
}
