//! Works out the breakpoint plans of a script: which stops it holds, and where.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::missed_hits::MissedHits;
use super::plan::BreakpointPlan;
use super::probe::Call;
use super::scripts::Script;
use crate::cdp::protocol::{GetPossibleBreakpoints, GetScriptSource};
use crate::cdp::{self, Connection};
use crate::engine::{RunState, Settings, SinkEvent};
use crate::source::{BreakLocation, BreakLocations, GeneratedOffset, Link, Miss, Position, ResolvedLocation, Source};

/// V8 lists no more break locations than this at a time.
const LOCATIONS_PAGE: usize = 1000;

/// Makes and keeps the plans of a whole capture. A script that is loaded again, in any worker, has the same ones.
#[derive(Default)]
pub struct Binder {
    pub missed_hits: MissedHits,
    /// V8's register optimiser stays off once it is turned off, since functions may be compiled at any time.
    keeps_plain_bytecode: bool,
    plans: RefCell<Vec<Rc<BreakpointPlan>>>,
    /// By the script's URL and hash.
    by_script: RefCell<HashMap<(String, String), Known>>,
}

#[derive(Clone, Default)]
struct Known {
    plans: Range<usize>,
    /// These must be compiled the same way in every load, or the plans would not be there.
    functions: Vec<Position>,
}

impl Binder {
    pub fn keeping_plain_bytecode() -> Self {
        Self { keeps_plain_bytecode: true, ..Self::default() }
    }

    pub fn plan(&self, id: usize) -> Option<Rc<BreakpointPlan>> {
        self.plans.borrow().get(id).cloned()
    }

    /// Whether some worker has had its plans for this script.
    pub fn knows(&self, script: &Script) -> bool {
        self.by_script.borrow().contains_key(&key_of(script))
    }
}

fn key_of(script: &Script) -> (String, String) {
    (script.parsed.url.clone(), script.parsed.hash.clone())
}

/// The stops whose file this script was made from, with their sources and locations.
pub fn stops_in<'a>(settings: &'a Settings, script: &Script) -> Vec<(usize, &'a Arc<Source>, &'a ResolvedLocation)> {
    if script.query().is_data() {
        return Vec::new();
    }
    // Decoding every module's map would cost more than all the binding.
    let mentioned = script.map_mentions();
    let is_from = |source: &Source| match mentioned(&source.path).then(|| script.map()).flatten() {
        Some(Ok(map)) if map.files().any(|file| file == source.path) => true,
        _ => script.path() == Some(&source.path) && !script.query().is_block(),
    };
    let places = settings.stops.iter().enumerate().filter_map(|(index, stop)| Some((index, stop.place.as_ref()?)));
    places
        .filter(|(_, (source, _))| is_from(source))
        .map(|(index, (source, location))| (index, source, location))
        .collect()
}

/// The ids of a script's plans. What could not be placed is sent to the sink.
pub async fn plans_of(
    state: &RunState<'_>,
    binder: &Binder,
    connection: &mut Connection,
    script: &Script,
) -> Result<Range<usize>, cdp::Error> {
    let key = key_of(script);
    let known = || binder.by_script.borrow().get(&key).cloned();
    if let Some(Known { plans, functions }) = known() {
        if !functions.is_empty() {
            compile_plainly(binder, connection, async |connection| compile(connection, script, &functions).await)
                .await?;
        }
        return Ok(plans);
    }
    let stops = stops_in(state.settings, script);
    if stops.is_empty() {
        binder.by_script.borrow_mut().insert(key, Known::default());
        return Ok(0..0);
    }
    let text = connection.call(GetScriptSource { script_id: script.parsed.script_id.clone() }).await?.script_source;
    if state.invocation.tool().is_some() && crate::source::only_forwards(&text) {
        return Ok(0..0);
    }
    let mut links = HashMap::new();
    for (_, source, _) in &stops {
        links.entry(&source.path).or_insert_with(|| link(source, script, &text));
    }
    let (mut locations, mut functions) = (BreakLocations::new(), Vec::new());
    let linked = stops.iter().filter_map(|(_, source, location)| Some((links[&source.path].as_ref().ok()?, location)));
    compile_plainly(binder, connection, async |connection| {
        for (link, location) in linked {
            functions
                .extend(list_locations(connection, script, link, link.functions_for(location), &mut locations).await?);
        }
        Ok(())
    })
    .await?;
    // Another worker may have loaded the same script meanwhile.
    if let Some(Known { plans, .. }) = known() {
        return Ok(plans);
    }

    let mut by_offset = BTreeMap::new();
    for &(stop, source, location) in &stops {
        let asked = &state.settings.stops[stop].stop;
        match links[&source.path].as_ref().map(|link| (link, link.place(location, &locations))) {
            Ok((link, Ok(placement))) => {
                let plan =
                    by_offset.entry(placement.generated).or_insert_with(|| BreakpointPlan::new(link, &placement));
                plan.add_use(state.settings, stop, link, &placement);
                state.sink.send(SinkEvent::Bound { stop, place: source.line_column(placement.original) });
            }
            Ok((_, Err(miss))) => {
                if matches!(miss, Miss::NoLocation) {
                    binder.missed_hits.set_reason(&format!("V8 has no place to stop at {}", asked.at));
                }
                state.sink.missed(stop, miss.message(source, &asked.file, source.offset_of(location)))
            }
            Err(problem) => state.sink.missed(stop, format!("{} was loaded, but {problem}.", asked.file)),
        }
    }
    let mut all = binder.plans.borrow_mut();
    let first = all.len();
    all.extend(by_offset.into_values().map(Rc::new));
    let plans = first..all.len();
    binder.by_script.borrow_mut().insert(key, Known { plans: plans.clone(), functions });
    Ok(plans)
}

/// Turns V8's register optimiser off for what `compile` has it compile.
///
/// That optimiser drops the reads of locals, and the start of a statement with them: `q => q.sort().at(0)` would stop
/// after the sort, and `return name` only at the return itself, where V8 hides inner scopes.
async fn compile_plainly(
    binder: &Binder,
    connection: &mut Connection,
    compile: impl AsyncFnOnce(&mut Connection) -> Result<(), cdp::Error>,
) -> Result<(), cdp::Error> {
    let switch = |is_plain| Call::UsePlainBytecode(is_plain).evaluate();
    connection.post(switch(true)).await?;
    let compiled = compile(connection).await;
    connection.post(switch(binder.keeps_plain_bytecode)).await?;
    compiled
}

/// Listing a function's locations compiles it.
async fn compile(connection: &mut Connection, script: &Script, functions: &[Position]) -> Result<(), cdp::Error> {
    for &position in functions {
        connection
            .post(GetPossibleBreakpoints { start: script.location(position), restrict_to_function: true })
            .await?;
    }
    Ok(())
}

/// V8 takes no position within a module's wrapper.
fn listing_position(link: &Link, offset: GeneratedOffset) -> Position {
    let position = link.position(offset);
    Position { column: position.column.max(0), ..position }
}

/// The error completes "The file was loaded, but".
pub fn link(source: &Arc<Source>, script: &Script, text: &str) -> Result<Link, String> {
    Link::to_script(source.clone(), text, script.compilation(), script.map())
}

/// Adds the break locations of those functions that `locations` lacks, and returns where each of them starts.
async fn list_locations(
    connection: &mut Connection,
    script: &Script,
    link: &Link,
    functions: BTreeSet<usize>,
    locations: &mut BreakLocations,
) -> Result<Vec<Position>, cdp::Error> {
    let new = functions.into_iter().filter(|function| !locations.contains_key(function));
    let mut starts: Vec<_> = new.filter_map(|function| Some((function, link.listing_start(function, None)?))).collect();
    let listed = starts.iter().map(|&(_, start)| listing_position(link, start)).collect();
    while !starts.is_empty() {
        let mut asked = Vec::new();
        for (function, start) in std::mem::take(&mut starts) {
            let position = listing_position(link, start);
            let request = GetPossibleBreakpoints { start: script.location(position), restrict_to_function: true };
            asked.push((function, start, connection.send(request).await?));
        }
        for (function, start, pending) in asked {
            let page = connection.reply(pending).await?.locations;
            let found = locations.entry(function).or_default();
            found.retain(|location| location.offset < start);
            found.extend(page.iter().filter_map(|one| {
                let offset = link.generated_offset(Position { line: one.line_number, column: one.column_number })?;
                Some(BreakLocation { offset, is_return: one.kind.as_deref() == Some("return") })
            }));
            if let Some(last) = found.last().filter(|_| page.len() >= LOCATIONS_PAGE) {
                starts.extend(link.listing_start(function, Some(last.offset)).map(|next| (function, next)));
            }
        }
    }
    Ok(listed)
}
