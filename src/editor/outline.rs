//! A recording as trees for the editor's side bar: its calls, its failures, and the origin of a value.

use std::sync::Arc;

use anyhow::Context;

use super::call_index::CallIndex;
use super::custom::{Calls, Expand, Goto, Origin, Row};
use super::player::{Player, STALE};
use crate::explain;
use crate::facts::{Bindings, Failure, OriginLink, Refusal, Suspect, collapse_whitespace, json_name, printable};
use crate::replay::recording::RecordedCall;
use crate::report::{self, count};

const PAGE_ROWS: usize = 200;
const VALUE_WIDTH: usize = 120;

fn row_text(text: &str) -> String {
    printable(&format!("{:.300}", collapse_whitespace(text))).into()
}

impl Player {
    /// A row for a place. Its description starts with that.
    fn row_at(&self, label: &str, (file, line): (&str, u32), remark: &str, goto: Goto) -> Row {
        let placed = |name: &str| row_text(format!("{name}:{line} · {remark}").trim_end_matches([' ', '·']));
        Row {
            label: row_text(label),
            description: placed(file.rsplit('/').next().unwrap_or(file)),
            tooltip: Some(placed(file)),
            source: self.sources().describe(file, self.dialect),
            line: Some(self.dialect.write_line(line)),
            goto: Some(goto),
            ..Row::default()
        }
    }

    pub fn call_rows(&self, asked: &Calls) -> anyhow::Result<Vec<Row>> {
        let Some(recording) = self.timeline.replay.recording() else { return Ok(Vec::new()) };
        let calls = recording.calls()?;
        let index = self.calls.get_or_init(|| CallIndex::of(recording, calls));
        let own = match (asked.call, asked.test) {
            (Some(call), _) => Some(index.by_parent.get(&call).map_or(&[][..], Vec::as_slice)),
            (None, Some(test)) => {
                Some(&index.by_test.get_index(test).context("The recording has no such test.")?.1[..])
            }
            (None, None) => None,
        };
        let call_row = |call: &RecordedCall| {
            let remark = if call.depth == 0 && call.parent.is_some() { "later" } else { "" };
            let row = self.row_at(
                &report::call_summary(recording, call)?,
                (call.file(), call.site().line),
                remark,
                Goto::Call(call.call),
            );
            let expand =
                index.by_parent.contains_key(&call.call).then(|| Calls { call: Some(call.call), ..Calls::default() });
            Ok(Row { expand: expand.map(Expand::Calls), ..row })
        };
        let test_row = |number: usize| {
            let (test, own) = index.by_test.get_index(number).expect("it is in range");
            let result =
                self.timeline.replay.tests.iter().find(|result| test.test.is_some() && result.key() == test.key());
            let attempt = test.attempt.filter(|&attempt| attempt > 1).map(|attempt| format!("attempt {attempt}"));
            let about = [
                result.map(|result| json_name(result.state)),
                attempt,
                Some(test.project.to_string()),
                Some(test.test_file.to_string()),
            ];
            Row {
                label: row_text(test.test.as_deref().unwrap_or("Outside tests")),
                description: row_text(&about.into_iter().flatten().collect::<Vec<_>>().join(" ")),
                goto: Some(Goto::Call(calls[own[0]].call)),
                expand: Some(Expand::Calls(Calls { test: Some(number), ..Calls::default() })),
                ..Row::default()
            }
        };
        let total = own.map_or(index.by_test.len(), <[_]>::len);
        let page = (asked.from..total).take(PAGE_ROWS);
        let row = |number| own.map_or_else(|| Ok(test_row(number)), |own| call_row(&calls[own[number]]));
        let mut rows = page.map(row).collect::<Result<Vec<_>, Refusal>>()?;
        let from = asked.from.saturating_add(PAGE_ROWS);
        rows.extend((from < total).then(|| Row {
            label: format!("… {}", count((total - from) as u64, "more row")),
            expand: Some(Expand::Calls(Calls { from, ..asked.clone() })),
            ..Row::default()
        }));
        Ok(rows)
    }

    pub fn failure_rows(&self) -> Vec<Row> {
        let group = |label: &str, description: String, children: Vec<Row>| {
            (!children.is_empty()).then(|| Row { label: label.into(), description, children, ..Row::default() })
        };
        let suspect_row = |Suspect { file, line, step, reason, expression, .. }: &Suspect| {
            self.row_at(expression, (file, *line), reason, Goto::Step(*step))
        };
        let failure_row = |(index, failure): (u32, &Failure)| {
            let wrong = failure
                .assertion
                .as_ref()
                .map(|one| row_text(&format!("{} = {}", one.part, one.actual.preview(VALUE_WIDTH))));
            let origin = group("Origin", wrong.unwrap_or_default(), self.link_rows(&failure.origin));
            let suspects = group("Suspects", String::new(), failure.suspects.iter().map(suspect_row).collect());
            Row {
                label: row_text(failure.test.as_ref().unwrap_or(&failure.test_file)),
                description: row_text(&failure.message),
                tooltip: Some(row_text(&failure.message)),
                goto: Some(Goto::Failure(index)),
                children: origin.into_iter().chain(suspects).collect(),
                ..Row::default()
            }
        };
        (0..).zip(&self.timeline.replay.failures).map(failure_row).collect()
    }

    /// From the newest link to the oldest. There is at least one.
    pub fn origin(&self, asked: &Origin) -> anyhow::Result<Vec<OriginLink>> {
        let (replay, path) = (&self.timeline.replay, asked.expression.trim());
        let found = match (asked.step, asked.variables_reference.filter(|&reference| reference > 0)) {
            (Some(step), _) => explain::origin(replay, path, step)?,
            (None, container) => {
                let home = container
                    .map_or_else(|| self.frame(asked.frame_id), |container| self.tree.home(container).context(STALE))?;
                let failure = self.timeline.failure(home.at).filter(|_| home.frame == 0);
                match failure.filter(|failure| failure.assertion.as_ref().is_some_and(|one| one.part == path)) {
                    Some(failure) if !failure.origin.is_empty() => return Ok(failure.origin.clone()),
                    _ => explain::origin_at(replay, path, &self.timeline.viewpoint(home.at, home.frame)?)?,
                }
            }
        };
        anyhow::ensure!(!found.origin.is_empty(), "The recording does not show where `{}` came from.", printable(path));
        Ok(found.origin)
    }

    pub fn link_rows(&self, links: &[OriginLink]) -> Vec<Row> {
        let row = |link: &OriginLink| {
            let mark = if link.inferred { " (inferred)" } else { "" };
            let remark =
                format!("{}{mark} {}", link.value.preview(VALUE_WIDTH), link.note.as_deref().unwrap_or_default());
            let children = link.inputs.as_ref().map(|inputs| input_rows(inputs, link.step)).unwrap_or_default();
            Row { children, ..self.row_at(&link.expression, (&link.file, link.line), &remark, Goto::Step(link.step)) }
        };
        links.iter().map(row).collect()
    }
}

fn input_rows(inputs: &Bindings, step: u64) -> Vec<Row> {
    let row = |(name, value): (&Arc<str>, &crate::facts::Value)| Row {
        label: row_text(name),
        description: value.preview(VALUE_WIDTH),
        expand: Some(Expand::Origin(Origin { expression: name.to_string(), step: Some(step), ..Origin::default() })),
        ..Row::default()
    };
    inputs.iter().map(row).collect()
}
