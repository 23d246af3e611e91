//! Turns a worker's records into a replay's events: it redacts secrets, and maps offsets in scripts to their sources.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::hits::context_of;
use super::omissions::Omissions;
use super::shared::Shared;
use super::wire::{ScriptOffset, WireRecord};
use crate::engine::{RunState, SinkEvent};
use crate::facts::{ChunkHeader, ChunkQueue, EventKind, RecordedFunction, TraceEvent, Waiter};

pub struct LogReader<'a> {
    shared: &'a Shared,
    state: &'a RunState<'a>,
    header: ChunkHeader,
    chunks: ChunkQueue<'a>,
    /// Maps each call of the chunk to the id of its function. It is filled only if there are secrets.
    call_functions: FxHashMap<u64, usize>,
    /// The id of the current frame's function.
    current_function: usize,
    /// Maps a function's id and the offset that it is called from to the line, column and byte offset in the source.
    call_sites: FxHashMap<(usize, ScriptOffset), [u32; 3]>,
    /// The waiters of the current frame that are not yet in a chunk.
    waiters: Vec<Waiter>,
    reported_steps: u64,
    omissions: Omissions,
}

impl<'a> LogReader<'a> {
    pub fn new(shared: &'a Shared, state: &'a RunState<'a>, worker: usize) -> Self {
        Self {
            shared,
            state,
            header: ChunkHeader { worker, ..ChunkHeader::default() },
            chunks: ChunkQueue::new(state.settings.redactor),
            call_functions: FxHashMap::default(),
            current_function: 0,
            call_sites: FxHashMap::default(),
            waiters: Vec::new(),
            reported_steps: 0,
            omissions: Omissions::default(),
        }
    }

    /// A worker has one trace, however many files it runs, which is ordered by the `run` of the first.
    pub fn set_run(&mut self, run: usize) {
        if self.header.steps_before == 0 && self.header.run == 0 {
            self.header.run = run;
        }
    }

    /// Returns `None` if `record` is malformed, or refers to a function that the worker was not sent.
    pub fn add_record(&mut self, record: WireRecord) -> Option<()> {
        if !self.waiters.is_empty() && !matches!(record, WireRecord::Waiter { .. }) {
            let json = &serde_json::to_string(&std::mem::take(&mut self.waiters)).ok()?;
            self.add_event(TraceEvent::Waiters { json })?;
        }
        match record {
            WireRecord::Message(_) | WireRecord::Definition => {}
            WireRecord::StartChunk => self.end_chunk(false),
            WireRecord::Test(json) => {
                let context = context_of(&serde_json::from_str(json).ok()?, self.state);
                self.add_event(TraceEvent::Test { json: &serde_json::to_string(&context).ok()? })?;
                self.omissions.turn_to(context);
            }
            WireRecord::Frame { call, function, step, site, caller, call_site } => {
                let call_site = match self.call_sites.get(&(function, call_site)) {
                    Some(&location) => location,
                    None => self.add_call_site(function, call_site, caller > 0)?,
                };
                self.add_event(TraceEvent::Frame { call, function, step, site, caller, call_site })?;
            }
            WireRecord::Waiter { location: ScriptOffset { script, offset }, step } => {
                let frame = self.shared.scripts.borrow().get_frame(script, offset, true, self.state);
                self.waiters.extend(frame.map(|frame| Waiter(frame, step)));
            }
            WireRecord::Event(event) => self.add_event(event)?,
        }
        Some(())
    }

    /// Returns the source location of `call_site`, or zeros. Also sends function `id` to the sink, if that lacks it.
    fn add_call_site(&mut self, id: usize, call_site: ScriptOffset, has_caller: bool) -> Option<[u32; 3]> {
        let scripts = &mut *self.shared.scripts.borrow_mut();
        let function = scripts.functions.get_mut(id)?;
        if !std::mem::replace(&mut function.is_sent, true) {
            self.state.sink.send(SinkEvent::Function { id, function: function.table.clone() });
        }
        let (table, class) = (function.table.clone(), function.defining_statement);
        let caller = has_caller.then(|| scripts.locate_offset(call_site.script, call_site.offset).ok()).flatten();
        let location = caller.map_or([0; 3], |(source, offset)| {
            let offset = class.filter(|_| source.path.ends_with(&*table.parts[0].file)).unwrap_or(offset.0);
            let position = source.lines.line_column(offset);
            [position.line, position.column, offset]
        });
        self.call_sites.insert((id, call_site), location);
        Some(location)
    }

    fn add_event(&mut self, event: TraceEvent) -> Option<()> {
        match event {
            TraceEvent::Frame { call, function, .. } => {
                (self.current_function, self.header.calls) = (function, self.header.calls.max(call));
                if self.chunks.has_secrets() {
                    self.call_functions.insert(call, function);
                }
            }
            TraceEvent::SelectFrame { call } if self.chunks.has_secrets() => {
                self.current_function = *self.call_functions.get(&call)?;
            }
            TraceEvent::Step { depth, .. } => {
                (self.header.steps, self.header.kept) = (self.header.steps + 1, self.header.kept + 1);
                let counts = self.omissions.current()?;
                (counts.all, counts.outlined) = (counts.all + 1, counts.outlined + u64::from(depth == 0));
            }
            TraceEvent::Counted { steps, calls } => {
                (self.header.steps, self.header.calls) = (self.header.steps + steps, calls);
                let counts = self.omissions.current()?;
                (counts.all, counts.counted) = (counts.all + steps, counts.counted + steps);
            }
            _ => {}
        }
        let Self { shared, state, current_function, .. } = *self;
        let get_table = || Some(Arc::clone(&shared.scripts.borrow().functions.get(current_function)?.table));
        self.chunks.push_event(event, current_function, || get_value_name(event, &*get_table()?, state))
    }

    pub fn report_progress(&mut self) {
        let steps = self.header.steps - std::mem::replace(&mut self.reported_steps, self.header.steps);
        if steps > 0 {
            self.state.sink.send(SinkEvent::Steps(steps));
        }
    }

    pub fn finish(&mut self) {
        self.end_chunk(true);
        let notices = self.omissions.notices().filter(|_| !self.shared.is_for_failures);
        notices.for_each(|notice| self.state.sink.log(EventKind::Notice, &notice));
    }

    fn end_chunk(&mut self, is_last: bool) {
        for (header, log) in self.chunks.end_chunk(&self.header, is_last) {
            self.state.sink.send(SinkEvent::Chunk { header, log });
        }
        (self.header.steps_before, self.header.kept) = (self.header.steps, 0);
        self.call_functions.clear();
    }
}

/// Returns the variable name or expression text of the value in `event`, which may mark that value as a secret.
fn get_value_name(event: TraceEvent, function: &RecordedFunction, state: &RunState) -> Option<String> {
    match event {
        TraceEvent::Variable { slot, .. } => {
            let mut variables = function.parts.iter().flat_map(|part| &part.variables);
            Some(variables.find(|variable| variable.slot == Some(slot))?.name.to_string())
        }
        TraceEvent::Operation { site, .. } | TraceEvent::Returned { site, .. } => {
            let site = function.sites.get(site)?;
            let file = state.settings.workspace.root().join(&*function.parts[site.part as usize].file);
            Some(state.sources.get(&file)?.text.get(site.start as usize..site.end as usize)?.to_owned())
        }
        _ => None,
    }
}
