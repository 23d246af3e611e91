//! js-debug's breakpoints: one by source path for each of the CDP session's that still has facts to record.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::gate;
use crate::breakpoints::session::{ActiveBreakpoint, Session as CdpSession};
use crate::dap::{self, Client, wire};
use crate::engine::RunState;
use crate::source::LineColumn;

/// A place in a source file.
pub type SourcePosition = (PathBuf, LineColumn);

/// js-debug's answer for each breakpoint that is set.
#[derive(Default)]
pub struct Breakpoints(BTreeMap<SourcePosition, wire::Breakpoint>);

/// Where js-debug is asked to stop: the very place that the break location maps to, which may be within its statement.
pub fn source_position(state: &RunState, cdp: &CdpSession, set: &ActiveBreakpoint) -> Option<SourcePosition> {
    let used = set.plan.uses.first()?;
    let (source, _) = state.settings.stops[used.stop].place.as_ref()?;
    let mapped = cdp.worker.scripts.get(&set.location.script_id)?.mapped_frame(set.plan.position, state).ok();
    let frame = mapped.as_ref().filter(|mapped| mapped.file == used.frame.file).unwrap_or(&used.frame);
    Some((source.path.clone(), LineColumn { line: frame.line, column: frame.column }))
}

impl Breakpoints {
    /// Sets every breakpoint anew. js-debug answers a new one only once it is bound in all the scripts that it knows,
    /// whereas it binds an old one in a new script in its own time.
    pub async fn renew(
        &mut self,
        client: &Client,
        state: &RunState<'_>,
        cdp: &CdpSession<'_>,
    ) -> Result<(), dap::Error> {
        let files =
            |spots: Vec<&SourcePosition>| spots.into_iter().map(|(file, _)| file.clone()).collect::<BTreeSet<_>>();
        for file in files(std::mem::take(&mut self.0).keys().collect()) {
            client.request(&wire::SetBreakpoints::in_file(&file, Vec::new())).await?;
        }
        let wanted = cdp.breakpoints.iter().filter(|set| facts_to_record(state, set) > 0);
        let wanted: BTreeSet<_> = wanted.filter_map(|set| source_position(state, cdp, set)).collect();
        for file in files(wanted.iter().collect()) {
            let spots = wanted.iter().filter(|(its_file, _)| *its_file == file);
            let breakpoint = |(_, place): &SourcePosition| wire::SourceBreakpoint {
                line: place.line,
                // Vitest maps its own preamble to a file's first character, and js-debug would bind there.
                column: Some(place.column + u32::from((place.line, place.column) == (1, 1))),
                condition: Some(gate::is_due()),
                ..Default::default()
            };
            let request = wire::SetBreakpoints::in_file(&file, spots.clone().map(breakpoint).collect());
            self.0.extend(spots.cloned().zip(client.request(&request).await?.breakpoints));
        }
        Ok(())
    }

    /// What js-debug made of a breakpoint, as the end of a sentence.
    pub fn fate(&self, position: &SourcePosition) -> String {
        match self.0.get(position) {
            Some(&wire::Breakpoint { verified: true, line: Some(line), column, .. }) => {
                format!("it put its breakpoint at line {line}, column {}", column.unwrap_or(1))
            }
            _ => "it did not bind its breakpoint".into(),
        }
    }
}

pub fn facts_to_record(state: &RunState, set: &ActiveBreakpoint) -> u64 {
    set.plan.stops().map(|stop| state.tally.borrow().quota(stop, 0).to_record).max().unwrap_or(0)
}
