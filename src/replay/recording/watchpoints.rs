//! Every change of one variable or member, wherever in the log it is seen.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::chunk::Chunk;
use super::values::Composer;
use super::{Point, Recording, Viewpoint, Worker};
use crate::facts::{RecordedFunction, Refusal, Site, TOP_LEVEL, Value, ValueRef, Variable};
use crate::replay::query::{not_found, past, path_below};

const SEARCHED_CALLS: usize = 200;

/// What a path meant at one point. It is followed by identity, so a change through another name counts too.
#[derive(Clone)]
pub struct Watchpoint {
    worker: Worker,
    holder: Watched,
    /// The object that it held then, whose own members are watched too.
    object: Option<u64>,
    /// Only part of that value was recorded.
    pub is_partial: bool,
}

#[derive(Clone)]
enum Watched {
    /// With no call, it is declared outside the function, and every call that names it counts.
    Variable { file: Arc<str>, variable: Variable, call: Option<u64> },
    /// `step` is the member's in the object's own line of the log.
    Member { object: u64, step: String },
}

pub struct WatchedChange {
    /// It is first seen at the first point that is no earlier.
    pub point: Point,
    /// `None` where it is absent, or not yet initialised.
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// The JSON that was last seen of something, and the value that this stood for.
type Known = Option<(String, Value)>;

impl Watchpoint {
    pub fn holds_object(&self) -> bool {
        self.object.is_some()
    }
}

impl Recording {
    /// `path` starts with a variable of the viewpoint's frame.
    pub fn watchpoint(&self, viewpoint: &Viewpoint, path: &str) -> Result<Watchpoint, Refusal> {
        let point = self.as_shown(viewpoint)?.point;
        let missing = || not_found(format!("`{path:.200}` is no variable, and no recorded member of one."));
        self.with_point(point, |chunk, located| {
            let (frame, _, offset) = chunk
                .stack(&located.entry)
                .find(|(frame, ..)| chunk.frames[*frame].call == viewpoint.call)
                .ok_or_else(missing)?;
            let offset = if frame == located.entry.frame { chunk.scope_offset(&located) } else { offset };
            let (_, part) = chunk.site(frame, chunk.latest_step(frame, point.time).1);
            let (variable, mut rest) =
                part.visible(offset).find_map(|one| Some((one, path_below(path, &one.name)?))).ok_or_else(missing)?;
            let call = declares(&chunk.frames[frame].function, variable).then_some(viewpoint.call);
            let mut holder = Watched::Variable { file: part.file.clone(), variable: variable.clone(), call };
            let value = chunk.variable(frame, variable.slot.ok_or_else(missing)?, point.time);
            let mut object = value.and_then(ValueRef::object);
            let mut own = value.and_then(|value| Value::from_json(&to_json(value)).ok());
            while !rest.is_empty() {
                let id = object.ok_or_else(missing)?;
                let logged = chunk
                    .object(id, true, point.time)
                    .0
                    .and_then(|json| Value::from_json(json).ok())
                    .ok_or_else(missing)?;
                let shown = Composer::at_any_depth(chunk, point.time, ValueRef::Object(id), 1).members();
                let mut pairs = logged.members().into_iter().zip(shown);
                let (member, after) =
                    pairs.find_map(|(own, shown)| Some((own, past(rest, &shown)?))).ok_or_else(missing)?;
                (object, rest) = (ValueRef::from_json(member.value.json()).object(), after);
                (holder, own) = (Watched::Member { object: id, step: member.step }, Some(member.value));
            }
            let whole = object.map(|id| Composer::at_any_depth(chunk, point.time, ValueRef::Object(id), 1)).or(own);
            let is_partial = whole
                .and_then(|value| value.detail())
                .is_some_and(|detail| detail.cut || detail.redacted || detail.is_redacted_piece());
            Ok(Watchpoint { worker: self.worker_at(point), holder, object, is_partial })
        })
    }

    /// In order. It reads all of the worker's log.
    pub fn changes_of(
        &self,
        Watchpoint { worker, holder, object, .. }: &Watchpoint,
    ) -> Result<Vec<WatchedChange>, Refusal> {
        let mut changes = Vec::new();
        // By call for a variable. The member has 0, and the object's contents have `u64::MAX`.
        let mut known = FxHashMap::<u64, Known>::default();
        for at in worker.chunks.clone() {
            if let Watched::Member { object: container, .. } = holder {
                let index = self.read_index(at)?;
                if !index.has_object(*container) && !object.is_some_and(|id| index.has_object(id)) {
                    continue;
                }
            }
            let chunk = self.chunk(at)?;
            let mut see = |key: u64, time: u32, json: Option<&str>, value: &dyn Fn(&str) -> Value| {
                let old = known.get(&key).map(|old| old.as_ref().map(|(json, _)| json.as_str()));
                if old != Some(json) {
                    let new = json.map(|json| (json.to_owned(), value(json)));
                    let after = new.as_ref().map(|(_, value)| value.clone());
                    let point = Point { chunk: at as u32, time };
                    changes.extend(
                        known
                            .insert(key, new)
                            .map(|old| (key, WatchedChange { point, before: old.map(|(_, value)| value), after })),
                    );
                }
            };
            let composed = |time: u32| {
                let (chunk, next) = (&*chunk, chunk.next_line_with_values(time));
                move |json: &str| Composer::at_any_depth(chunk, next, ValueRef::from_json(json), 1)
            };
            match holder {
                Watched::Variable { file, variable, call } => {
                    for (own, time, value) in chunk.versions_of_variable(file, variable, *call, self) {
                        let json = value.map(to_json);
                        if !value.is_some_and(ValueRef::is_unavailable) {
                            see(own, time, json.as_deref(), &composed(time));
                        }
                    }
                }
                Watched::Member { object, step } => {
                    for (time, json) in chunk.versions(*object, true) {
                        let detail = Value::from_json(json).ok().and_then(|value| value.detail()).unwrap_or_default();
                        let is_cut = detail.cut;
                        let member = detail.into_members().into_iter().find(|member| member.step == *step);
                        if member.is_some() || !is_cut {
                            see(0, time, member.as_ref().map(|member| member.value.json()), &composed(time));
                        }
                    }
                }
            }
            for (id, (time, json)) in
                object.iter().flat_map(|&id| chunk.versions(id, true).map(move |version| (id, version)))
            {
                see(u64::MAX, time, Some(json), &|_| composed(time)(&format!("[{id}]")));
            }
        }
        changes.sort_by_key(|(_, change)| change.point);
        // Each call that names a variable sees its change.
        changes.dedup_by(|(key, later), (earlier_key, earlier)| key != earlier_key && later.after == earlier.after);
        Ok(changes.into_iter().map(|(_, change)| change).collect())
    }
}

fn to_json(value: ValueRef) -> String {
    match value {
        ValueRef::Object(id) => format!("[{id}]"),
        ValueRef::Json(json) => json.into(),
    }
}

/// Whether each call of a function has such a variable of its own.
fn declares(function: &RecordedFunction, variable: &Variable) -> bool {
    let (part, Site { start, end, .. }) = (&function.parts[0], function.sites[0]);
    let is_same = |own: &Variable| own.scope == variable.scope && own.name == variable.name;
    let is_own = &*variable.name == "this" || start <= variable.scope.0 && variable.scope.1 <= end;
    part.name != TOP_LEVEL && is_own && part.variables.iter().any(is_same)
}

impl Chunk {
    /// An object's members are logged after it, and before the step or event that they are for.
    fn next_line_with_values(&self, time: u32) -> u32 {
        let step = self.steps.get(self.steps.partition_point(|step| step.time < time)).map(|step| step.time);
        let event = self.events.get(self.events.partition_point(|event| event.time < time)).map(|event| event.time);
        step.into_iter().chain(event).min().unwrap_or(u32::MAX)
    }

    /// In order, each with its call. A call's own variable starts with no value, since it is not yet initialised.
    fn versions_of_variable(
        &self,
        file: &str,
        wanted: &Variable,
        call: Option<u64>,
        recording: &Recording,
    ) -> Vec<(u64, u32, Option<ValueRef<'_>>)> {
        let mut versions = Vec::new();
        for (index, frame) in self.frames.iter().enumerate() {
            let variables =
                frame.function.parts.iter().filter(|part| *part.file == *file).flat_map(|part| &part.variables);
            let mut same = variables.filter(|one| one.name == wanted.name && one.scope == wanted.scope);
            let Some(slot) = same.next().and_then(|one| one.slot) else { continue };
            // A closure has the variable of the nearest call that led to it and declares one. With none, it may have any.
            let declarer = || {
                let running = self.stack_of(index).map(|below| (below.call, &below.function));
                let parents =
                    std::iter::successors(recording.call(frame.call).ok(), |call| recording.call(call.parent?).ok());
                let mut above =
                    running.chain(parents.map(|parent| (parent.call, &parent.function))).take(SEARCHED_CALLS);
                above.find(|(_, function)| *function.parts[0].file == *file && declares(function, wanted))
            };
            if call.is_some_and(|call| declarer().is_some_and(|(declarer, _)| declarer != call)) {
                continue;
            }
            let is_new =
                call == Some(frame.call) && frame.earlier.0 == 0 && !wanted.is_parameter && &*wanted.name != "this";
            versions.extend(is_new.then_some((frame.call, 0, None)));
            versions.extend(self.slot_versions(index, slot).map(|(time, value)| (frame.call, time, Some(value))));
        }
        versions.sort_by_key(|&(_, time, _)| time);
        versions
    }
}
