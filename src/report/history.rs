//! Each change of one value, with the line that made it.

use std::io::Write;

use super::changes::{describe, of_value};
use super::fit::fit;
use super::page::Page;
use super::sources::Sources;
use super::style::{DIM, NAME, PLAIN, WARN};
use super::test::heading;
use super::text::clip;
use super::{ShowOptions, summary};
use crate::replay::Replay;
use crate::replay::diff::values::Change;
use crate::replay::history::History;
use crate::replay::query::TestRun;

pub fn history(out: &mut dyn Write, replay: &Replay, path: &str, options: &ShowOptions) -> anyhow::Result<()> {
    let history = History::of(replay, &options.filter.select(replay)?, path)?;
    let sources = Sources::of(replay);
    let body = |page: &mut Page| {
        let mut test = None;
        page.list(2, &history.changes.list, (page.limit(10), "change"), |page, entry| {
            let place = replay.place(entry.step());
            let run = TestRun::of(place);
            if test.replace(run) != Some(run) {
                heading(page, &TestRun { attempt: run.attempt.filter(|&attempt| attempt > 1), ..run }, None)?;
            }
            let old = entry.before.map(|before| history.changes.value(before)).transpose()?.flatten();
            let changes = match history.changes.new_value(entry)? {
                Some(new) => of_value(path, old.as_ref(), &new),
                None => vec![Change { path: path.into(), left: old, right: None }],
            };
            let effect = describe(page, &changes, page.width / 2);
            let call = replay.call(entry.after).and_then(|call| call.id).map(|id| format!(", call {id}"));
            let within: String = call.into_iter().chain(entry.pass.map(|pass| format!(", pass {pass}"))).collect();
            let about = format!("#{} {}:{}{within} │ ", replay.hit(entry.step()), place.file, place.line);
            let source = clip(sources.line(&place.file, place.line).unwrap_or_default().trim(), 60);
            let link = if entry.made_by.is_some() { "  → " } else { "  already " };
            Ok(page.line(2, &[(DIM, &about), (PLAIN, &source), (DIM, link), (NAME, &effect)])?)
        })?;
        Ok(page.blank()?)
    };
    let ending = |page: &mut Page| {
        if history.partial {
            page.line(0, &[(WARN, &format!("`{path}` was not always recorded whole, so changes may be missing."))])?;
        }
        summary::write(page, replay, options)
    };
    fit(out, options, &[&body, &ending])
}
