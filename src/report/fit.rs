//! Fits the sections of a report into its budget.

use std::io::Write;

use super::ShowOptions;
use super::page::{Page, Section, shrink};
use super::style::DIM;

/// Writes the sections in order, each at the largest size that fits. A later one matters more: it is sized first,
/// and may take half of the room that is left. The advice stands before the last.
pub fn fit(out: &mut dyn Write, options: &ShowOptions, sections: &[Section]) -> anyhow::Result<()> {
    let mut texts = vec![Vec::new(); sections.len()];
    let mut left_out = false;
    let mut room = options.budget.map(|budget| budget.saturating_sub(options.advice.len() + 1));
    for (index, (section, text)) in sections.iter().zip(&mut texts).enumerate().rev() {
        if let Some(room) = &mut room {
            let (used, is_partial) =
                shrink(text, (options.rows, options.width), *section, if index == 0 { *room } else { *room / 2 })?;
            *room -= used;
            left_out |= is_partial;
        } else {
            // The first section may be of any length, so it is not held in memory.
            let mut page =
                Page::new(if index == 0 { &mut *out } else { text }, options.rows, options.width, usize::MAX);
            section(&mut page)?;
            left_out |= page.left_out;
        }
    }
    let ending = texts.pop().unwrap_or_default();
    out.write_all(&texts.concat())?;
    if left_out {
        writeln!(out, "{DIM}{}{DIM:#}", options.advice)?;
    }
    Ok(out.write_all(&ending)?)
}
