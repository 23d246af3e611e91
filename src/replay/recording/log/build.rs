//! Indexes the chunks of a window.

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::model::{Activation, Entry, EntryKind, EventIndex, Log, LogSite, ObservedValue};
use crate::facts::{RecordedFunction, SiteKind, TestContext};
use crate::replay::recording::chunk::{Chunk, ChunkItem, Event, EventKind, StepEntry};
use crate::replay::recording::window::Window;

static NO_TEST: LazyLock<TestContext> = LazyLock::new(TestContext::default);

#[derive(Default)]
struct Builder<'a> {
    log: Log<'a>,
    places_of: FxHashMap<*const RecordedFunction, Vec<u32>>,
    /// By file, span and kind.
    places: FxHashMap<(&'a str, u32, u32, u8), u32>,
}

impl<'a> Log<'a> {
    pub fn new(window: &'a Window) -> Self {
        let mut builder = Builder::default();
        let mut previous = None;
        for (index, chunk) in &window.chunks {
            if previous.replace(index).is_some_and(|previous| previous + 1 != *index) {
                builder.log.gaps.push(builder.log.entries.len());
            }
            builder.chunk(chunk);
        }
        let mut log = builder.log;
        for entries in log.entries.chunk_by(|a, b| std::ptr::eq(a.test, b.test)) {
            let start = log.turns.last().map_or(0, |(times, _)| times.end);
            log.turns.push((start..start + entries.len(), entries[0].test));
        }
        log
    }
}

impl<'a> Builder<'a> {
    fn chunk(&mut self, chunk: &'a Chunk) {
        let first = self.log.entries.len();
        let newest = self.log.chunks.last().map_or(0, |(.., newest)| *newest).max(chunk.newest_object());
        self.log.chunks.push((chunk, first, newest));
        for (item, _) in chunk.iterate_items() {
            match item {
                ChunkItem::Step(index) => self.step(chunk, &chunk.steps[index]),
                ChunkItem::Event(index) => self.event(chunk, &chunk.events[index]),
            }
        }
        for (offset, test, mark) in &chunk.marks {
            let time = first + self.log.entries[first..].partition_point(|entry| entry.offset < *offset);
            self.log.marks.push((time, test, *mark));
        }
    }

    fn step(&mut self, chunk: &'a Chunk, step: &'a StepEntry) {
        if self.log.entries.last().is_some_and(|last| last.after_step + 1 < step.number) {
            self.log.gaps.push(self.log.entries.len());
        }
        let entry = self.add(chunk, EntryKind::Step, (step.frame, Some(step.site)), step.time, step.number);
        (entry.test, entry.depth, entry.has_callers) = (&step.test, step.depth as u8, step.has_callers);
    }

    fn event(&mut self, chunk: &'a Chunk, event: &'a Event) {
        let (time, frame) = (self.log.entries.len(), &chunk.frames[event.frame]);
        let (mut depth, value) = event.value.map_or((0, None), |(depth, value)| (depth, Some(chunk.get_value(value))));
        let (kind, site) = match event.kind {
            EventKind::Started { depth: levels, .. } => {
                depth = levels;
                (EntryKind::Start, Some(0))
            }
            EventKind::Throw { site, depth: levels } => {
                depth = levels;
                self.log.throws.push(time);
                (EntryKind::Throw, Some(site))
            }
            EventKind::Operation { site } => match frame.function.sites[site].kind {
                SiteKind::Result => (EntryKind::Result, Some(site)),
                SiteKind::Branch => (EntryKind::Branch, Some(site)),
                SiteKind::Write => (EntryKind::Write, Some(site)),
                _ => (EntryKind::Read, Some(site)),
            },
            EventKind::Returned { site } => (EntryKind::Return, Some(site)),
            EventKind::Caught => (EntryKind::Caught, None),
            EventKind::Threw => (EntryKind::Threw, None),
            EventKind::Closed => (EntryKind::Closed, None),
            EventKind::Settled { call, is_fulfilled } => {
                // It is no entry, so its members are read at the next one.
                let seen = |token| (is_fulfilled, ObservedValue { token, time, depth: depth as i32 });
                if let Some(&call) = self.log.numbered.get(&call).filter(|_| has_entry_after(chunk, event.time)) {
                    self.log.calls[call].settled = value.map(seen);
                }
                return;
            }
        };
        let entry = self.add(chunk, kind, (event.frame, site), event.time, event.after_step);
        (entry.depth, entry.value) = (depth as u8, value);
        let call = entry.call as usize;
        if let EventKind::Started { parent, is_direct, ref test, .. } = event.kind {
            entry.test = test;
            let parent =
                parent.and_then(|parent| self.log.numbered.get(&parent).copied()).filter(|&parent| parent < call);
            parent.into_iter().for_each(|parent| self.log.calls[parent].children.push(call));
            let own = &mut self.log.calls[call];
            (own.start, own.parent, own.is_direct) = (Some(time), parent, is_direct);
            own.called_at = frame.below.map(|_| [frame.caller[0], frame.caller[1]]);
        } else if matches!(kind, EntryKind::Return | EntryKind::Threw | EntryKind::Closed) {
            self.log.calls[call].end = Some(time);
        }
    }

    /// With no site, it is at its call's latest step.
    fn add(
        &mut self,
        chunk: &'a Chunk,
        kind: EntryKind,
        at: (usize, Option<usize>),
        offset: u32,
        after_step: u64,
    ) -> &mut Entry<'a> {
        let ((frame, site), time) = (at, self.log.entries.len());
        let number = chunk.frames[frame].call;
        let place = self.place(chunk, frame, site.unwrap_or_else(|| chunk.latest_step(frame, offset).1));
        let call = self.log.numbered.get(&number).copied().unwrap_or_else(|| self.activate(chunk, frame));
        let own = &mut self.log.calls[call].entries;
        let latest = own.last().map(|&last| &self.log.entries[last]);
        let head = latest.filter(|_| kind != EntryKind::Step).map_or(time as u32, |latest| latest.head);
        let test = latest.or(self.log.entries.last()).map_or(&*NO_TEST, |latest| latest.test);
        own.push(time);
        self.log.places[place as usize].times.push(time);
        let (call, chunk, frame) = (call as u32, self.log.chunks.len() as u32 - 1, frame as u32);
        let (value, depth, has_callers) = Default::default();
        self.log.entries.push_mut(Entry {
            kind,
            call,
            place,
            head,
            after_step,
            test,
            value,
            depth,
            has_callers,
            chunk,
            frame,
            offset,
        })
    }

    fn activate(&mut self, chunk: &'a Chunk, frame: usize) -> usize {
        let (number, function) = (chunk.frames[frame].call, self.place(chunk, frame, 0) as usize);
        let (entries, start, end, settled, parent, children, called_at, is_direct): (
            Vec<EventIndex>,
            _,
            _,
            _,
            _,
            _,
            _,
            _,
        ) = Default::default();
        self.log.numbered.insert(number, self.log.calls.len());
        self.log.calls.push(Activation {
            number,
            function,
            entries,
            start,
            end,
            settled,
            parent,
            children,
            called_at,
            is_direct,
        });
        self.log.calls.len() - 1
    }

    fn place(&mut self, chunk: &'a Chunk, frame: usize, site: usize) -> u32 {
        let function = &chunk.frames[frame].function;
        let intern = |&site: &crate::facts::Site| {
            let part = &function.parts[site.part as usize];
            *self.places.entry((&part.file, site.start, site.end, site.kind as u8)).or_insert_with(|| {
                self.log.places.push(LogSite { site, part, times: Vec::new() });
                self.log.places.len() as u32 - 1
            })
        };
        self.places_of.entry(Arc::as_ptr(function)).or_insert_with(|| function.sites.iter().map(intern).collect())[site]
    }
}

fn has_entry_after(chunk: &Chunk, offset: u32) -> bool {
    let last = chunk.events.iter().rfind(|event| !matches!(event.kind, EventKind::Settled { .. }));
    last.is_some_and(|last| last.time > offset) || chunk.steps.last().is_some_and(|last| last.time > offset)
}
