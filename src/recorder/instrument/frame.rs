//! What is known of one instrumented function: its sites and variables, for the replay's reader and for the runtime.

use std::collections::{BTreeSet, HashMap, HashSet};

use indexmap::IndexSet;
use oxc_span::Span;
use serde::Serialize;

use super::calls::Calls;
use super::request::{LinkedSource, RequestedStop};
use super::storage::{Storage, Stored};
use crate::facts::{FunctionPart, RecordedFunction, Site, SiteKind, Variable};
use crate::process::posix;
use crate::source::outline::{BindingKind, Outline, StatementKind, holds};
use crate::source::{Expression, GeneratedOffset, Holding, LineColumn, Name, Placement, SourceOffset, View, Write};

/// A location in a source, and the offset of the script that stands for it.
#[derive(Clone, Copy)]
pub struct Location {
    /// An index into the script's links.
    pub link: usize,
    /// The source's function.
    pub function: usize,
    pub span: Span,
    pub generated: GeneratedOffset,
}

/// Something of the script that has a variable's value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Container {
    This,
    /// The `this` of the call around an arrow function that does not use it, and so must not keep it alive.
    BorrowedThis,
    Binding(usize),
}

/// As the runtime's `Access`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    /// Its value is handed over.
    Value,
    /// A closure that reads it is handed over.
    Closure,
    /// It is read through the closure that the call starts with.
    Outer,
    Borrowed,
}

/// As the runtime's `Layout`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Layout {
    /// The function's offsets in the script. The runtime counts in UTF-16 units.
    pub span: [u32; 2],
    pub is_async: bool,
    pub leaves_unseen: bool,
    pub has_finally: bool,
    pub is_traced: bool,
    /// The last argument of each step and return is a list of closures, for a second run.
    pub is_asked: bool,
    pub slots: Vec<Slot>,
    pub sites: Vec<SiteLayout>,
}

/// Its container, how that is read, the member to take, the offsets between which it has a value, whether it is `this`,
/// its view, whether the compiler moved it, and whether it is an outer variable that only some statements use.
#[derive(Serialize)]
pub struct Slot(usize, Access, Option<String>, u32, u32, bool, Option<View>, bool, bool);

/// Its offset, the containers that its arguments are for, the levels to log of its value or -1, the stops at it,
/// and for a step its statement.
#[derive(Serialize)]
pub struct SiteLayout(pub u32, pub Vec<usize>, pub i8, pub Vec<Use>, Option<StatementLayout>);

/// A statement's end offset, its [`Calls`] as a number, and the slots of the outer variables that it uses.
#[derive(Serialize)]
pub struct StatementLayout(u32, u8, Vec<u32>);

/// What one stop wants of a site. Its condition and watches are closures among the site's arguments.
#[derive(Serialize)]
pub struct Use {
    pub stop: usize,
    pub condition: Option<usize>,
    pub watches: Vec<usize>,
    /// The slots of the variables that can be named here, in a fact's order.
    pub slots: Vec<u32>,
}

pub struct Frame<'a> {
    links: &'a [LinkedSource<'a>],
    outline: &'a Outline,
    stored: &'a [Stored],
    /// The script's function.
    function: usize,
    /// The link and the source's function of each part.
    parts: IndexSet<(usize, usize)>,
    pub containers: IndexSet<Container>,
    slots: IndexSet<(usize, Option<String>, Option<View>)>,
    /// A call gets a frame only for the moment of a hit, at which all its variables are handed over.
    pub is_lazy: bool,
    /// The index and binding of each container that a site may get as an argument.
    argument_candidates: Vec<(usize, usize)>,
    stepped: HashSet<Span>,
    /// Maps a statement of the script to the slots of the outer variables that it uses.
    outer_uses: HashMap<usize, BTreeSet<u32>>,
    pub table: RecordedFunction,
    pub layout: Layout,
}

impl<'a> Frame<'a> {
    /// `locations` are those of its steps. `borrows_this` allows [`Container::BorrowedThis`].
    pub fn new(
        links: &'a [LinkedSource<'a>],
        stored: &'a [Stored],
        function: usize,
        locations: &[Location],
        borrows_this: bool,
        is_lazy: bool,
    ) -> Self {
        let outline = &links[0].link.outline;
        let mut parts: IndexSet<_> = locations.iter().map(|location| (location.link, location.function)).collect();
        // A compiler moves the initialisers of fields into the constructor, and a callback's code into its caller.
        parts.sort_by_key(|&(link, function)| {
            (!links[link].link.source.outline.functions[function].is_written(), function)
        });
        let (containers, slots, stepped, outer_uses, table, layout) = Default::default();
        let mut frame = Self {
            links,
            outline,
            stored,
            function,
            parts,
            containers,
            slots,
            is_lazy,
            argument_candidates: Vec::new(),
            stepped,
            outer_uses,
            table,
            layout,
        };
        let span = outline.functions[function].span;
        frame.layout.span = [span.start, span.end].map(|offset| frame.units(offset));
        frame.layout.is_async = outline.functions[function].is_async && !outline.functions[function].is_generator;
        for (link, original) in frame.parts.clone() {
            let own = locations.iter().filter(|location| (location.link, location.function) == (link, original));
            let part = frame.part(link, original, &own.copied().collect::<Vec<_>>(), borrows_this);
            frame.table.parts.push(part);
        }
        for (index, &container) in frame.containers.iter().enumerate() {
            if let Container::Binding(binding) = container
                && frame.access(container) != Access::Outer
                && (is_lazy || stored[binding].storage != Storage::Once)
            {
                frame.argument_candidates.push((index, binding));
            }
        }
        let entry = frame.entry();
        let LinkedSource { link, queries, .. } = &links[entry.link];
        frame.layout.is_asked = queries.functions.contains(&link.source.lines.line_column(entry.span.start));
        frame
    }

    /// The function's first character, in the first part.
    pub fn entry(&self) -> Location {
        let (link, function) = self.parts[0];
        let span = self.links[link].link.source.outline.functions[function].span;
        Location { link, function, span, generated: GeneratedOffset(self.outline.functions[self.function].body.start) }
    }

    /// The function's last character, in the first part.
    pub fn exit(&self) -> Location {
        let entry = self.entry();
        let end = self.outline.functions[self.function].body.end;
        Location {
            span: Span::new(entry.span.end.saturating_sub(1), entry.span.end),
            generated: GeneratedOffset(end.saturating_sub(1)),
            ..entry
        }
    }

    fn units(&self, offset: u32) -> u32 {
        self.links[0].link.lines.units_before(offset)
    }

    fn scope(&self, location: &Location) -> crate::source::Scope<'a> {
        let placement = Placement::at(location.generated, self.function, SourceOffset(location.span.start));
        self.links[location.link].link.spliced_scope(&placement, location.function)
    }

    fn part(&mut self, link: usize, original: usize, locations: &[Location], borrows_this: bool) -> FunctionPart {
        let LinkedSource { link: linked, file, .. } = &self.links[link];
        let source = &linked.source.outline;
        let shows_this =
            |function: usize| source.functions[function].is_method || source.functions[function].mentions_this;
        let lender = source.function_and_above(original).find(|&above| !source.functions[above].is_arrow);
        let borrowed = (borrows_this && lender.is_some_and(shows_this)).then_some(Container::BorrowedThis);
        let mut variables = Vec::new();
        if let Some(container) = shows_this(original).then_some(Container::This).or(borrowed) {
            let slot = Some(self.slot(container, &Holding::default()));
            variables.push(Variable {
                name: "this".into(),
                slot,
                scope: (0, u32::MAX),
                is_parameter: false,
                is_out_of_reach: false,
            });
        }
        let scopes: Vec<_> = locations.iter().map(|location| (location.span.start, self.scope(location))).collect();
        for name in linked.names_of(original) {
            let declared = if let Name::Declared(index) = name { Some(index) } else { None };
            let within = declared.map_or(Span::new(0, u32::MAX), |index| source.bindings[index].scope);
            let seeing = scopes.iter().filter(|(at, scope)| holds(within, *at) && scope.shows(name));
            // A compiler may have moved its declaration into a block that starts after the first of these steps.
            let mut holdings = seeing.map(|(_, scope)| scope.holding(name)).peekable();
            if holdings.peek().is_none() {
                continue;
            }
            let holding = holdings.flatten().next();
            let is_parameter = holding.as_ref().is_some_and(|&Holding { binding, .. }| {
                self.stored[binding].is_parameter && self.outline.bindings[binding].function == self.function
            });
            let is_own = declared.is_some_and(|index| source.bindings[index].function == original);
            variables.push(Variable {
                name: linked.spelling(name).into(),
                slot: holding.as_ref().map(|holding| self.slot(Container::Binding(holding.binding), holding)),
                scope: (within.start, within.end),
                is_parameter: is_parameter && is_own && original != 0,
                is_out_of_reach: holding.is_none() && !declared.is_some_and(|index| linked.is_removed(index)),
            });
        }
        FunctionPart { name: source.function_name(original).into(), file: file.clone(), variables }
    }

    fn slot(&mut self, container: Container, Holding { member, view, moved_to, .. }: &Holding) -> u32 {
        let (index, _) = self.containers.insert_full(container);
        let (slot, is_new) = self.slots.insert_full((index, member.clone(), *view));
        if is_new {
            let access = self.access(container);
            let [from, to] = match (container, access) {
                (Container::Binding(binding), Access::Value | Access::Closure) => {
                    let live = self.live(binding);
                    [live.start.max(moved_to.unwrap_or(0)), live.end].map(|offset| self.units(offset))
                }
                _ => [0, i32::MAX as u32 / 2],
            };
            let outer_binding = match container {
                Container::Binding(binding) if view.is_none() => Some(binding),
                _ => None,
            };
            let outer_binding = outer_binding.filter(|&index| self.outline.bindings[index].function != self.function);
            self.layout.slots.push(Slot(
                index,
                access,
                member.clone(),
                from,
                to,
                container == Container::This,
                *view,
                moved_to.is_some(),
                outer_binding.is_some(),
            ));
            outer_binding.into_iter().for_each(|binding| self.add_outer_uses(slot as u32, binding, member.as_deref()));
        }
        slot as u32
    }

    /// Adds `slot` to `outer_uses` for each statement of the function that uses `binding`, or its `member`.
    fn add_outer_uses(&mut self, slot: u32, binding: usize, member: Option<&str>) {
        let (outline, span) = (self.outline, self.outline.functions[self.function].span);
        let references = &outline.bindings[binding].references;
        let references = &references[references.partition_point(|reference| reference.span.start < span.start)..];
        for reference in references.iter().take_while(|reference| reference.span.start < span.end) {
            let is_same_member =
                member.is_none() || reference.member.is_none() || reference.member.as_deref() == member;
            let mut statements = outline.statement_and_above(outline.statement_at(reference.span.start));
            if is_same_member && let Some(statement) = statements.find(|&index| outline.statements[index].runs()) {
                self.outer_uses.entry(statement).or_default().insert(slot);
            }
        }
    }

    fn live(&self, binding: usize) -> Span {
        match &self.outline.bindings[binding] {
            crate::source::outline::Binding { kind: BindingKind::Lexical { live }, .. } => *live,
            binding => binding.scope,
        }
    }

    pub fn access(&self, container: Container) -> Access {
        match container {
            Container::BorrowedThis => Access::Borrowed,
            Container::This if self.outline.functions[self.function].is_arrow => Access::Outer,
            Container::This => Access::Value,
            Container::Binding(binding) if self.outline.bindings[binding].function != self.function => Access::Outer,
            Container::Binding(binding) => match self.stored[binding].storage {
                Storage::Live => Access::Outer,
                Storage::Shared => Access::Closure,
                _ => Access::Value,
            },
        }
    }

    /// The number of a binding's container, if its value is logged and is handed over as it is.
    pub fn takes(&self, binding: usize) -> Option<usize> {
        let container = Container::Binding(binding);
        self.containers.get_index_of(&container).filter(|_| self.access(container) == Access::Value)
    }

    /// The containers that are handed over at an offset, each with its code. At the entry, that includes the parameters.
    pub fn get_arguments(&self, offset: u32, is_entry: bool) -> Vec<(usize, String)> {
        let code = |index: usize| {
            let (Stored { storage, is_parameter }, name) = (self.stored[index], &self.outline.bindings[index].name);
            let is_due = match storage {
                Storage::Live => false,
                _ if self.is_lazy => !is_entry,
                Storage::AtEntry => is_entry,
                Storage::EachStep | Storage::Shared => is_parameter || !is_entry,
                Storage::Once => false,
            };
            let is_readable =
                || holds(self.live(index), offset) && self.outline.lookup(name, offset, self.function) == Some(index);
            match self.access(Container::Binding(index)) {
                Access::Value if is_due && is_readable() => Some(name.clone()),
                Access::Closure if is_due && is_readable() => Some(format!("()=>{name}")),
                _ => None,
            }
        };
        self.argument_candidates.iter().filter_map(|&(index, binding)| Some((index, code(binding)?))).collect()
    }

    /// Adds a site, and returns its number.
    pub fn site(
        &mut self,
        kind: SiteKind,
        location: Option<&Location>,
        offset: u32,
        takes: Vec<usize>,
        depth: i8,
    ) -> usize {
        let site = location.map_or_else(Site::default, |&Location { link, function, span, .. }| {
            let LineColumn { line, column } = self.links[link].link.source.lines.line_column(span.start);
            let part = self.parts.get_index_of(&(link, function)).unwrap_or_default() as u32;
            Site { kind, part, line, column, start: span.start, end: span.end }
        });
        self.table.sites.push(site);
        self.layout.sites.push(SiteLayout(self.units(offset), takes, depth, Vec::new(), None));
        self.table.sites.len() - 1
    }

    /// Describes the statement of the step `site`, which has `span` in the script.
    pub fn set_statement(&mut self, site: usize, span: Span, calls: Calls) {
        let outline = self.outline;
        let mut statements = outline.statement_and_above(outline.statement_at(span.start));
        let own = statements.find(|&index| outline.statements[index].runs());
        // A loop's header runs again after any statement of its body.
        let enclosing = own.into_iter().flat_map(|index| outline.enclosing(index));
        let loops = enclosing.filter(|&index| outline.statements[index].kind == StatementKind::Loop);
        let slots: BTreeSet<_> = loops.chain(own).filter_map(|index| self.outer_uses.get(&index)).flatten().collect();
        let slots = slots.into_iter().copied().collect();
        self.layout.sites[site].4 = Some(StatementLayout(self.units(span.end), calls as u8, slots));
    }

    /// Adds a site that hands over the variables, and returns the arguments of its call: its number, then the rest.
    pub fn stop_site(&mut self, kind: SiteKind, location: &Location, stops: &[&RequestedStop]) -> (usize, String) {
        let (takes, mut arguments): (Vec<_>, Vec<_>) =
            self.get_arguments(location.generated.0, false).into_iter().unzip();
        let site = self.site(kind, Some(location), location.generated.0, takes, -1);
        for stop in stops {
            let mut add = |expression| {
                arguments.push(self.closure(expression, location));
                arguments.len() - 1
            };
            let (condition, watches) = (stop.condition.map(&mut add), stop.watches.iter().map(add).collect());
            let part = &self.table.parts[self.table.sites[site].part as usize];
            let slots = part.visible(location.span.start).filter_map(|variable| variable.slot).collect();
            self.layout.sites[site].3.push(Use { stop: stop.index, condition, watches, slots });
        }
        if self.layout.is_asked {
            let (queries, scope) = (&self.links[location.link].queries, self.scope(location).capturing());
            let closures = queries.expressions.iter().map(|expression| self.closure_in(&scope, expression, location));
            arguments.push(format!("[{}]", closures.collect::<Vec<_>>().join(",")));
        }
        (site, arguments.iter().flat_map(|code| [",", code]).collect())
    }

    /// A function that gives an expression's value at `location`.
    pub fn closure(&self, expression: &Expression, location: &Location) -> String {
        self.closure_in(&self.scope(location), expression, location)
    }

    fn closure_in(&self, scope: &crate::source::Scope, expression: &Expression, location: &Location) -> String {
        let path = posix(&self.links[location.link].link.source.path);
        format!("()=>{}", expression.rewrite_on_one_line(scope, crate::probe::PROBE, &path))
    }

    /// True only the first time that it is asked about an expression.
    pub fn is_new_step(&mut self, expression: Span) -> bool {
        self.stepped.insert(expression)
    }

    /// The target of the assignment that a call of the script stands for, and how far its result is from the new value.
    pub fn write_by(&self, call: Span) -> Option<(Location, i8)> {
        self.parts.iter().find_map(|&(link, function)| {
            let Write { target, step } = self.links[link].link.write_by(call)?;
            Some((Location { link, function, span: target, generated: GeneratedOffset(call.start) }, step))
        })
    }

    /// The part of the function whose source has an operation of the script.
    pub fn find_location(&self, anchor: crate::source::outline::Anchor) -> Option<Location> {
        self.parts.iter().find_map(|&(link, function)| {
            let linked = self.links[link].link;
            let span = linked.original_operation(anchor)?;
            let is_inside = linked.source.outline.functions[function].span.contains_inclusive(span);
            is_inside.then_some(Location { link, function, span, generated: GeneratedOffset(anchor.offset) })
        })
    }
}
