//! Writes the calls into the runtime, point by point. `runtime/handle.js` has the methods that they name.
//!
//! A function's entry uses blocks in place of semicolons. A failed `assert(list.every(item => item))` scans its line
//! to quote the call, and Node throws a `TypeError` in place of the `AssertionError` if it finds a `;` there.

use std::collections::{BTreeMap, HashSet};

use oxc_span::Span;
use serde_json::json;

use super::calls::Calls;
use super::edits::{Edits, FunctionIndex};
use super::frame::{Access, Container, Frame, Location};
use super::points::{Point, Points};
use super::position::Quoted;
use super::request::LinkedSource;
use super::selection::Selection;
use super::storage::Storage;
use crate::facts::{SiteKind, StopKind};
use crate::probe::PROBE;
use crate::source::GeneratedOffset;
use crate::source::outline::{Anchor, Operation};

pub struct Emitter<'a> {
    pub links: &'a [LinkedSource<'a>],
    pub points: &'a Points,
    pub selection: &'a Selection<'a>,
    /// By the script's function, each with its index among the instrumented ones.
    pub frames: BTreeMap<usize, (FunctionIndex, Frame<'a>)>,
    /// A name that the script does not use. Each call's handle has it.
    pub handle: String,
    pub edits: Edits,
}

/// One function's share of the work.
struct Writer<'e, 'a> {
    links: &'a [LinkedSource<'a>],
    points: &'a Points,
    selection: &'a Selection<'a>,
    function: usize,
    id: FunctionIndex,
    frame: &'e mut Frame<'a>,
    f: &'e str,
    edits: &'e mut Edits,
    lends_this: bool,
}

impl Emitter<'_> {
    pub fn emit(&mut self, opens_privates: bool) {
        let borrowers =
            self.frames.iter().filter(|(_, (_, frame))| frame.containers.contains(&Container::BorrowedThis));
        let lenders: HashSet<_> = borrowers.filter_map(|(&arrow, _)| self.points.traits[arrow].this_from).collect();
        for (function, point) in &self.points.all {
            let Some((id, frame)) = self.frames.get_mut(function) else { continue };
            let Self { links, points, selection, .. } = *self;
            let lends_this = lenders.contains(function);
            let (f, edits) = (self.handle.as_str(), &mut self.edits);
            Writer { links, points, selection, function: *function, id: *id, frame, f, edits, lends_this }
                .emit_point(point);
        }
        if opens_privates {
            for (at, names) in &self.points.privates {
                let readers: String =
                    names.iter().map(|name| format!(",{},(o,n)=>{name} in o?o.{name}:n", json!(name))).collect();
                self.edits.after(*at, format!("static{{{PROBE}.privates(this{readers})}}"));
            }
        }
    }
}

impl Writer<'_, '_> {
    fn emit_point(&mut self, point: &Point) {
        let f = self.f;
        match *point {
            _ if self.frame.is_lazy => self.emit_lazy_point(point),
            Point::Body { span, allows_try } => self.body(span, allows_try),
            Point::ExpressionBody { span, expression } => {
                self.frame.layout.has_finally = true;
                let (enter, step) = (self.enter(), self.step(expression).unwrap_or_default());
                let (site, rest) = self.return_site(expression);
                let opening = format!("{{{{var {f}={enter}}}try{{{{{f}{step}}}return({f}.r)({site},(");
                self.edits.around(span, opening, format!("){rest}){}}}", self.guard()));
            }
            Point::Field { field, value, ref key } => {
                let (enter, step) = (self.enter(), self.step(field).unwrap_or_default());
                let site = self.frame.stop_site(SiteKind::Return, &self.frame.exit(), &[]).0;
                let (opening, closing) = match key.as_ref().map(|key| json!(key)) {
                    Some(key) => (format!("{{[{key}]:"), format!("}}[{key}]")),
                    None => Default::default(),
                };
                if !self.text(field).ends_with(';') {
                    self.edits.after(field.end, ";");
                }
                self.edits.around(value, format!("{enter}{step}.r({site},({opening}"), format!("{closing}))"));
            }
            Point::Statement { span, with_labels, needs_braces, lacks_semicolon } => {
                if needs_braces {
                    self.edits.around(with_labels, "{", "}");
                }
                if let Some(step) = self.step(span) {
                    self.edits.before(with_labels.start, format!("{f}{step};"));
                }
                if self.tracks_throws() && !self.frame.layout.has_finally && !declares(self.text(span)) {
                    self.edits.around(with_labels, "try{", format!("}}{}", self.catch()));
                }
                // What is put at its end could join it to the next line.
                if lacks_semicolon {
                    self.edits.after(span.end, ";");
                }
            }
            Point::Return { span, value } => {
                let (site, rest) = self.return_site(span);
                match value {
                    Some(value) => self.edits.around(value, format!("({f}.r)({site},("), format!("){rest})")),
                    // In an async generator, `return undefined` takes a tick more.
                    None => self.edits.before(span.start, format!("{f}.r({site},void 0{rest});")),
                }
            }
            Point::Defined { at, is_end, ref bindings } => {
                let once = bindings.iter().filter(|&&binding| self.points.stored[binding].storage == Storage::Once);
                let (takes, names): (Vec<_>, String) =
                    once.filter_map(|&one| Some((self.frame.takes(one)?, format!(",{}", self.name(one))))).unzip();
                if !takes.is_empty() {
                    let site = self.frame.site(SiteKind::Internal, None, at, takes, -1);
                    let call = format!("{f}.t({site}{names});");
                    if is_end { self.edits.after(at, call) } else { self.edits.before(at, call) }
                }
            }
            Point::Bound { body, ref bindings } if self.selection.is_everything => {
                let calls: String = bindings.iter().filter_map(|&binding| self.declared(binding, body.start)).collect();
                self.edits.around(body, format!("{{{f}{calls};"), "}");
            }
            Point::Bound { .. } => {}
            Point::Declared { at, ref bindings } => {
                let mut calls: String = bindings.iter().filter_map(|&binding| self.declared(binding, at)).collect();
                if self.links[0].link.text[at as usize..].trim_start().starts_with(',') {
                    calls.extend(self.throw_site_within(at - 1, at));
                }
                if !calls.is_empty() {
                    self.edits.after(at, format!(",{{}}={f}{calls}"));
                }
            }
            Point::Value { span, anchor, kind, is_name, is_call, position } => {
                self.markup_step(span);
                let Some(location) = self.logged(anchor) else { return };
                if !is_name || location.span.source_text(&self.links[location.link].link.source.text) == self.text(span)
                {
                    let depth = i8::from(kind == SiteKind::Result);
                    let site = self.frame.site(kind, Some(&location), span.start, Vec::new(), depth);
                    let (open, close) = if is_call { ("", "") } else { ("(", ")") };
                    let hint =
                        position.and_then(|position| self.position_hint(span.start, position)).unwrap_or_default();
                    self.edits.around(span, format!("{open}{f}{hint}.v({site},("), format!(")){close}"));
                }
            }
            Point::Write { span, binding: None, .. } if self.tracks_throws() => {
                let is_pattern = self.text(span).starts_with(['[', '{']);
                if let Some(site) = is_pattern.then(|| self.throw_site_within(span.start, span.end)).flatten() {
                    self.edits.around(span, "[(", format!("),{f}{site}][0]"));
                }
            }
            Point::Write { span, anchor, binding, step } if self.selection.is_everything || self.tracks_throws() => {
                let takes = binding.and_then(|binding| self.frame.takes(binding));
                let site = self.value_site(SiteKind::Write, anchor, span.start, takes);
                match step {
                    // V8 names the function in `a.b = () => {}` after all that comes before it, but for what is in parentheses.
                    0 => self.edits.around(span, format!("({f}.v)({site},("), "))"),
                    _ => self.edits.around(span, format!("{f}.u({site},{step},"), ")"),
                }
            }
            Point::Write { .. } => {}
            Point::Pause { span, operand, anchor, quoted, is_delegating } => {
                let site = self.value_site(SiteKind::Result, anchor, span.start, None);
                // V8 prints an optional chain as it does an `await`: "(intermediate value)".
                match quoted {
                    Quoted::No => self.edits.around(span, format!("{f}.v({site},"), ")"),
                    Quoted::Yes => self.edits.around(span, format!("({f}?.v({site},"), "))"),
                    Quoted::Iterated => {}
                }
                match operand {
                    _ if is_delegating && quoted != Quoted::No => {}
                    _ if is_delegating => self.edits.around(span, format!("({f}.y({site}),"), ")"),
                    Some(operand) => self.edits.around(operand, format!("{f}.p({site},("), "))"),
                    None => self.edits.after(span.end, format!("{f}.p({site})")),
                }
            }
            Point::Super { span } => {
                if let Some(this) = self.frame.containers.get_index_of(&Container::This) {
                    let site = self.frame.site(SiteKind::Internal, None, span.end, vec![this], -1);
                    self.edits.around(span, format!("{f}.v({site},"), ")");
                }
            }
            Point::Try { block, finalizer } => {
                self.edits.around(block, "{try", format!("{}}}", self.catch()));
                finalizer.into_iter().for_each(|block| self.edits.around(block, format!("{{{f}.b();"), "}"));
            }
            Point::Call { span, after_arguments, has_arguments, .. } => {
                self.write_by_call(span);
                if let Some((location, stops)) = self.selection.calls.get(&(self.function, span)) {
                    let (site, rest) = self.frame.stop_site(SiteKind::Step, location, stops);
                    let comma = if has_arguments { "," } else { "" };
                    self.edits.after(after_arguments, format!("{comma}...({f}.s({site}{rest}),[])"));
                }
            }
            Point::LoopPart { statement, span } => {
                if let Some(site) = self.throw_site(statement, span.start) {
                    self.edits.around(span, format!("({f}{site},"), ")");
                }
            }
            Point::LoopBody { statement, span } => {
                if let Some(site) = self.throw_site(statement, statement.start) {
                    self.edits.around(span, "{try{", format!("}}{}finally{{{f}{site}}}}}", self.catch()));
                }
            }
            Point::Handler { span } if self.tracks_throws() => {
                let site = self.frame.site(SiteKind::Internal, None, span.start, Vec::new(), -1);
                self.edits.around(span, format!("{{{f}.s({site});try"), format!("{}}}", self.catch()));
            }
            Point::Handler { .. } => {}
            Point::Resumed { span } => self.edits.around(span, format!("{{{f}.a();"), "}"),
        }
    }

    fn markup_step(&mut self, expression: Span) {
        let Some((location, stops)) = self.selection.in_markup.get(&(self.function, expression)) else { return };
        // A test is a point twice: as a branch, and as a value.
        if self.frame.is_new_step(expression) {
            let (site, rest) = self.frame.stop_site(SiteKind::Step, location, stops);
            self.frame.set_statement(site, expression, Calls::Several);
            self.edits.around(expression, format!("({}.s({site}{rest}),", self.f), ")");
        }
    }

    fn write_by_call(&mut self, call: Span) {
        let Some((location, step)) = self.frame.write_by(call).filter(|_| self.selection.is_everything) else { return };
        let (f, site) = (self.f, self.frame.site(SiteKind::Write, Some(&location), call.start, Vec::new(), 1));
        match step {
            0 => self.edits.around(call, format!("{f}.v({site},"), ")"),
            _ => self.edits.around(call, format!("{f}.u({site},{step},"), ")"),
        }
    }

    fn emit_lazy_point(&mut self, point: &Point) {
        match *point {
            Point::ExpressionBody { expression, .. } if let Some(hit) = self.lazy_hit(expression) => {
                self.edits.around(expression, format!("({hit},"), ")");
            }
            Point::Statement { span, with_labels, needs_braces, .. } if let Some(hit) = self.lazy_hit(span) => {
                let (opening, closing) = if needs_braces { ("{", "}") } else { Default::default() };
                self.edits.before(with_labels.start, format!("{opening}{hit};"));
                needs_braces.then(|| self.edits.after(with_labels.end, closing));
            }
            _ => {}
        }
    }

    /// An expression that tests the conditions at a statement, and takes its step in a frame of its own if one holds.
    fn lazy_hit(&mut self, statement: Span) -> Option<String> {
        let (location, stops) = self.selection.steps.get(&(self.function, statement))?;
        self.frame.layout.has_finally = true;
        let (enter, (site, rest)) = (self.enter(), self.frame.stop_site(SiteKind::Step, location, stops));
        let conditions =
            stops.iter().filter_map(|stop| Some(format!(",{}", self.frame.closure(stop.condition?, location))));
        Some(format!(
            "{PROBE}.wants({},{site}{})&&{enter}.s({site}{rest}).l()",
            self.id,
            conditions.collect::<String>()
        ))
    }

    fn body(&mut self, span: Span, allows_try: bool) {
        let f = self.f;
        self.frame.layout.has_finally = allows_try;
        let enter = self.enter();
        let this = self.frame.containers.get_index_of(&Container::This).filter(|_| self.lends_this);
        let lent = if self.lends_this {
            format!(",{f}t={f}.lend({})", this.map_or(-1, |at| at as i64))
        } else {
            String::new()
        };
        let exit = self.frame.exit();
        let stops = self.selection.in_empty_functions.get(&self.function);
        let hit = stops.map(|(_, stops)| self.frame.stop_site(SiteKind::Step, &exit, stops));
        let hit = hit.filter(|_| !self.selection.is_everything);
        let hit = hit.map_or_else(String::new, |(site, rest)| format!(".s({site}{rest})"));
        let (site, rest) = self.frame.stop_site(SiteKind::Return, &exit, self.selection.returning(self.function));
        let (opening, closing) = if allows_try { ("try{", self.guard()) } else { Default::default() };
        let follows_brace = self.links[0].link.text[..span.start as usize].ends_with('{');
        let separator = if follows_brace { "" } else { ";" };
        self.edits.around(
            span,
            format!("{separator}{{var {f}={enter}{lent}}}{opening}"),
            format!(";{f}{hit}.r({site},void 0{rest}){closing}"),
        );
    }

    /// A `catch` clause that tells the runtime, and throws on.
    fn catch(&self) -> String {
        format!("catch({0}e){{throw {0}.c({0}e)}}", self.f)
    }

    fn tracks_throws(&self) -> bool {
        self.selection.throw_tracking_functions.contains(&self.function)
    }

    /// The method call that says which statement a throw from here on is of, and hands over the variables anew.
    fn throw_site(&mut self, statement: Span, generated: u32) -> Option<String> {
        let (location, stops) = self.selection.steps.get(&(self.function, statement))?;
        let stops: Vec<_> = stops.iter().copied().filter(|stop| stop.kind == StopKind::Throw).collect();
        let location = Location { generated: GeneratedOffset(generated), ..*location };
        let (site, rest) = (!stops.is_empty()).then(|| self.frame.stop_site(SiteKind::Step, &location, &stops))?;
        Some(format!(".s({site}{rest})"))
    }

    /// The same for the statement that holds the offset `inside`.
    fn throw_site_within(&mut self, inside: u32, generated: u32) -> Option<String> {
        let outline = &self.links[0].link.outline;
        self.throw_site(outline.statements[outline.statement_at(inside)?].span, generated)
    }

    /// What closes the `try` around a function's code.
    fn guard(&self) -> String {
        let f = self.f;
        format!("}}catch({f}e){{throw {f}.x({f}e)}}finally{{{f}.l()}}")
    }

    /// The call that starts a frame. It must be the function's first site.
    fn enter(&mut self) -> String {
        let function = &self.links[0].link.outline.functions[self.function];
        let entry = self.frame.entry();
        let mut arguments = self.frame.get_arguments(entry.generated.0, true);
        let mut cases = String::new();
        for (index, &container) in self.frame.containers.iter().enumerate() {
            match (container, self.frame.access(container)) {
                (Container::Binding(binding), Access::Outer) => {
                    cases += &format!("case {index}:{{return {}}}", self.name(binding))
                }
                (Container::This, Access::Outer) => cases += &format!("case {index}:{{return this}}"),
                (Container::This, _) if !self.points.traits[self.function].is_derived => {
                    arguments.push((index, "this".into()))
                }
                (Container::This, _) => arguments.push((index, format!("{PROBE}.beforeSuper"))),
                (Container::BorrowedThis, _) => arguments.push((index, format!("{}t", self.f))),
                _ => {}
            }
        }
        let traits = self.points.traits[self.function];
        self.frame.layout.leaves_unseen =
            traits.leaves_unseen || !self.frame.layout.has_finally || (function.is_async && function.is_generator);
        let (takes, values): (Vec<_>, String) =
            arguments.into_iter().map(|(index, code)| (index, format!(",{code}"))).unzip();
        self.frame.site(SiteKind::Entry, Some(&entry), entry.generated.0, takes, -1);
        let outer = if cases.is_empty() { "0".into() } else { format!("{0}=>{{switch({0}){{{cases}}}}}", self.f) };
        format!("{PROBE}.enter({},{outer}{values})", self.id)
    }

    /// The method call for the statement with this span, if it is a step.
    fn step(&mut self, span: Span) -> Option<String> {
        let (location, stops) = self.selection.steps.get(&(self.function, span))?;
        let (site, rest) = self.frame.stop_site(SiteKind::Step, location, stops);
        self.frame.set_statement(site, span, self.points.calls.get(&span).copied().unwrap_or(Calls::Several));
        Some(format!(".s({site}{rest})"))
    }

    /// A comment that tells `runtime/scripts.js` how many columns away an error at the call after it belongs.
    fn position_hint(&self, inserted: u32, position: u32) -> Option<String> {
        let between = self.text(Span::new(inserted.min(position), inserted.max(position)));
        let columns = between.encode_utf16().count();
        (!between.contains('\n')).then(|| format!("/*{}{columns}*/", if position < inserted { '-' } else { '+' }))
    }

    /// A `return` that the source lacks stands for the function's end.
    fn return_site(&mut self, statement: Span) -> (usize, String) {
        let start = self.links.iter().find_map(|linked| linked.link.start_of(statement)).unwrap_or(statement);
        let location = self
            .selection
            .steps
            .get(&(self.function, start))
            .map(|(location, _)| Location { generated: GeneratedOffset(statement.start), ..*location });
        let location =
            location.unwrap_or(Location { generated: GeneratedOffset(statement.start), ..self.frame.exit() });
        self.frame.stop_site(SiteKind::Return, &location, self.selection.returning(self.function))
    }

    fn declared(&mut self, binding: usize, at: u32) -> Option<String> {
        let takes = self.frame.takes(binding);
        let declared = self.links[0].link.outline.bindings[binding].span;
        let anchor = Anchor { operation: Operation::Write, offset: declared.start };
        // Only a variable's slot says how to take its value out of what a framework keeps it in.
        let is_viewed = || self.links.iter().any(|linked| linked.link.is_viewed(binding));
        if takes.is_none() && (self.logged(anchor).is_none() || is_viewed()) {
            return None;
        }
        Some(format!(".d({},{})", self.value_site(SiteKind::Write, anchor, at, takes), self.name(binding)))
    }

    /// The location of an operation whose value is to be logged.
    fn logged(&self, anchor: Anchor) -> Option<Location> {
        self.selection.is_everything.then(|| self.frame.find_location(anchor)).flatten()
    }

    fn value_site(&mut self, kind: SiteKind, anchor: Anchor, offset: u32, takes: Option<usize>) -> usize {
        let location = self.logged(anchor);
        self.frame.site(kind, location.as_ref(), offset, Vec::from_iter(takes), if location.is_some() { 1 } else { -1 })
    }

    fn name(&self, binding: usize) -> &str {
        &self.links[0].link.outline.bindings[binding].name
    }

    fn text(&self, span: Span) -> &str {
        span.source_text(&self.links[0].link.text)
    }
}

/// Whether a statement may declare a name, which a block around it would hide.
fn declares(statement: &str) -> bool {
    let word =
        statement.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '$' | '@')).next().unwrap_or_default();
    word.starts_with('@')
        || ["const", "let", "using", "class", "import", "export"].contains(&word)
        || statement.strip_prefix("await").is_some_and(|rest| rest.trim_start().starts_with("using"))
}
