//! How each of a source's names is read at one place in a script.
//!
//! V8 cannot be trusted to say that a name has no value. In a dead zone it may show the last pass's value, and a
//! name that it dropped resolves to a global. So both are decided here, from the two syntax trees.

use oxc_span::Span;

use super::link::word_at;
use super::outline::BindingKind;
use super::{GeneratedOffset, Holding, Link, Placement, SourceOffset, View};
use crate::facts::{BEFORE_SUPER, COMPILED_AWAY, NOT_INITIALISED, OUT_OF_REACH};

const NOT_KEPT: &str = "not kept by V8, since no inner function uses it";
const NEVER_USED: &str = "not kept by V8, since it is never used";
const OUT_OF_SIGHT: &str = "not shown by V8 at a return";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Read {
    /// By this name in the script.
    Name(String),
    /// As a member of what has this name in the script.
    Member(String, String),
    /// Out of what a framework keeps it in, which is one of those two.
    Viewed(View, String, Option<String>),
    Unavailable(&'static str),
}

/// A name of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Name {
    /// A binding of its outline.
    Declared(usize),
    /// One that markup declares, or that a compiler provides.
    Added(usize),
}

pub struct Scope<'a> {
    link: &'a Link,
    generated: u32,
    generated_function: usize,
    original_function: usize,
    original: u32,
    /// The code that reads is put into the script, so it sees all that the language lets it.
    is_spliced: bool,
    /// The code may capture an outer variable that nothing else does, and so keep its value alive.
    may_capture: bool,
}

impl Link {
    /// The names that can be among the variables of one of the source's functions, in a fact's order.
    pub fn names_of(&self, function: usize) -> Vec<Name> {
        let declared = self.source.outline.variables_of(function).into_iter().map(Name::Declared);
        declared.chain((0..self.amendments.added.len()).map(Name::Added)).collect()
    }

    /// Whether one of the script's bindings holds a variable's value within something of a framework's.
    pub fn is_viewed(&self, generated: usize) -> bool {
        self.amendments
            .declared
            .values()
            .flatten()
            .any(|holding| holding.binding == generated && holding.view.is_some())
    }

    pub fn spelling(&self, name: Name) -> &str {
        match name {
            Name::Declared(index) => &self.source.outline.bindings[index].name,
            Name::Added(index) => &self.amendments.added[index].name,
        }
    }

    pub fn scope(&self, placement: &Placement) -> Scope<'_> {
        let &Placement { generated: GeneratedOffset(generated), function, original: SourceOffset(original) } =
            placement;
        let original_function = self.source.outline.function_of(original);
        Scope {
            link: self,
            generated,
            generated_function: function,
            original_function,
            original,
            is_spliced: false,
            may_capture: false,
        }
    }

    /// The scope of code that is put into the script, and stands for a place in a function of the source.
    pub fn spliced_scope(&self, placement: &Placement, original_function: usize) -> Scope<'_> {
        Scope { original_function, is_spliced: true, ..self.scope(placement) }
    }
}

impl<'a> Scope<'a> {
    /// For spliced code of a run that only answers a question.
    pub fn capturing(self) -> Self {
        Self { may_capture: true, ..self }
    }

    /// The name of the source's function here.
    pub fn function_name(&self) -> &str {
        self.link.source.outline.function_name(self.original_function)
    }

    /// `this`, parameters and locals, then the outer variables and imports that the function mentions.
    pub fn variables(&self) -> Vec<(&str, Read)> {
        let function = &self.link.source.outline.functions[self.original_function];
        let shown = self.link.names_of(self.original_function).into_iter().filter(|&name| self.shows(name));
        let this = (function.is_method || function.mentions_this).then(|| ("this", self.read_this()));
        this.into_iter().chain(shown.map(|name| (self.link.spelling(name), self.read_name(name)))).collect()
    }

    /// `None` for a name that the source does not declare here: a global.
    pub fn read(&self, name: &str) -> Option<Read> {
        if let Some(name) = self.named(name) {
            return Some(self.read_name(name));
        }
        // A template's handler has a parameter of the compiler's, `$event`.
        if self
            .generated_named(name)
            .is_some_and(|one| self.link.outline.bindings[one].function == self.generated_function)
        {
            return None;
        }
        let holding = self.best(&self.link.amendments.any_name)?;
        Some(self.read_holding(&Holding { member: Some(name.into()), ..holding.clone() }))
    }

    /// Whether one of [`Link::names_of`] the function is among the variables here.
    pub fn shows(&self, name: Name) -> bool {
        let (link, spelling) = (self.link, self.link.spelling(name));
        let is_mentioned = || {
            let function = link.source.outline.functions[self.original_function].span;
            let mut uses = link.source.outline.globals.iter().filter(|&&span| function.contains_inclusive(span));
            uses.any(|span| span.source_text(&link.source.text) == spelling)
        };
        self.named(spelling) == Some(name)
            && match name {
                Name::Declared(_) => true,
                Name::Added(index) => {
                    (link.amendments.added[index].is_of_markup
                        && self.original_function == 0
                        && link.source.is_markup(self.original))
                        || is_mentioned()
                }
            }
    }

    /// The framework that a watch here could subscribe to, as JSON, and the script's name for its module.
    pub(super) fn framework(&self) -> Option<(serde_json::Value, String)> {
        self.link.amendments.frameworks.iter().find_map(|&(module, framework)| {
            match self.read_holding(&Holding::of(module)) {
                Read::Name(name) if self.is_seen(module) => Some((serde_json::json!(framework), name)),
                _ => None,
            }
        })
    }

    fn named(&self, name: &str) -> Option<Name> {
        let declared = self.original_named(name);
        let is_inner = declared.is_some_and(|binding| self.link.source.outline.bindings[binding].function != 0);
        let added =
            self.link.amendments.added.iter().position(|one| one.name == name && self.best(&one.holdings).is_some());
        added.filter(|_| !is_inner).map(Name::Added).or(declared.map(Name::Declared))
    }

    fn original_named(&self, name: &str) -> Option<usize> {
        self.link.source.outline.lookup(name, self.original, self.original_function)
    }

    fn generated_named(&self, name: &str) -> Option<usize> {
        self.link.outline.lookup(name, self.generated, self.generated_function)
    }

    pub(super) fn read_this(&self) -> Read {
        let function = &self.link.outline.functions[self.generated_function];
        if function.this_ready_at.is_some_and(|ready_at| self.generated < ready_at) {
            Read::Unavailable(BEFORE_SUPER)
        } else if function.is_arrow && !function.mentions_this && !self.is_spliced {
            Read::Unavailable("not kept by V8, since this arrow function does not use it")
        } else {
            Read::Name("this".into())
        }
    }

    /// Whether the script's own name for something, such as a parameter of Vite's wrapper, can be read here.
    pub(super) fn read_generated(&self, name: &str) -> Option<Read> {
        self.generated_named(name).map(|binding| self.read_holding(&Holding::of(binding)))
    }

    fn read_name(&self, name: Name) -> Read {
        if let Some(holding) = self.holding(name) {
            return self.read_holding(&holding);
        }
        let Name::Declared(original) = name else { return Read::Unavailable(OUT_OF_REACH) };
        // A compiler may declare it in a block of its own that starts later, as for `using`.
        let is_elsewhere = self.link.renamed.contains_key(&original)
            || self.link.amendments.declared.get(&original).is_some_and(|all| !all.is_empty());
        Read::Unavailable(match () {
            () if is_elsewhere && self.link.source.outline.bindings[original].span.start > self.original => {
                NOT_INITIALISED
            }
            () if self.link.is_removed(original) => COMPILED_AWAY,
            () => OUT_OF_REACH,
        })
    }

    /// What in the script holds a name here.
    pub fn holding(&self, name: Name) -> Option<Holding> {
        let amendments = &self.link.amendments;
        match name {
            Name::Added(index) => self.best(&amendments.added[index].holdings).cloned(),
            Name::Declared(index) if let Some(all) = amendments.declared.get(&index) => self.best(all).cloned(),
            Name::Declared(index) => {
                let (binding, member) = self.mapped_holder(index)?;
                Some(Holding { member: member.map(Into::into), ..Holding::of(binding) })
            }
        }
    }

    /// The first that V8 keeps here, or else the first that is in scope.
    fn best(&self, holdings: &'a [Holding]) -> Option<&'a Holding> {
        let mut seen = holdings.iter().filter(|holding| {
            holding.only_in.as_ref().is_none_or(|all| all.contains(&self.generated_function))
                && self.is_seen(holding.binding)
        });
        seen.clone().find(|holding| self.is_kept(holding.binding)).or_else(|| seen.next())
    }

    fn is_seen(&self, generated: usize) -> bool {
        self.generated_named(&self.link.outline.bindings[generated].name) == Some(generated)
    }

    fn is_kept(&self, generated: usize) -> bool {
        let binding = &self.link.outline.bindings[generated];
        binding.function == self.generated_function || binding.is_captured || binding.is_import() || self.may_capture
    }

    /// The script's binding that the map gives for one of the source's, and the member of it that holds the value.
    fn mapped_holder(&self, original: usize) -> Option<(usize, Option<&'a str>)> {
        let name = self.link.source.outline.bindings[original].name.as_str();
        let is_seen = |generated: usize| self.is_seen(generated);
        let renamed = self.link.renamed.get(&original).and_then(|all| all.iter().copied().find(|&one| is_seen(one)));
        let is_another = |generated: usize| {
            let from = self.link.declared_from(generated).map(|from| (from, &self.link.source.outline.bindings[from]));
            from.is_some_and(|(from, other)| from != original && (other.name == name || renamed.is_some()))
        };
        let member = self.link.members.get(&original).filter(|(holder, _)| is_seen(*holder));
        let is_import = self.link.source.outline.bindings[original].is_import();
        // In a bundle, another file may have taken the name.
        let is_foreign = |generated: usize| {
            self.link.is_bundle
                && !self.link.outline.bindings[generated].is_import()
                && (is_import || !self.link.is_declared_here(generated))
        };
        let same_name = self.generated_named(name).filter(|&one| !is_another(one) && !is_foreign(one));
        let is_unused = |&generated: &usize| self.link.outline.bindings[generated].references.is_empty();
        match (same_name.filter(|generated| member.is_none() || !(is_import || is_unused(generated))), member) {
            (Some(generated), _) => Some((generated, None)),
            (None, Some((holder, member))) => Some((*holder, member.as_deref())),
            // A bundler can declare a whole module's holder from one import's name.
            (None, None) => renamed.filter(|_| !is_import).map(|generated| (generated, None)),
        }
    }

    /// The location of a return itself is just past its statement, or at the function's end.
    fn is_at_return(&self) -> bool {
        let outline = &self.link.outline;
        let ended = outline
            .statement_and_above(outline.statement_at(self.generated.saturating_sub(1)))
            .map(|i| outline.statements[i].span);
        let is_return = |span: Span| word_at(&self.link.text, span.start) == "return";
        let function = &outline.functions[self.generated_function];
        (self.generated + 1 >= function.body.end && self.generated > function.body.start)
            || ended.take_while(|span| span.end == self.generated).any(is_return)
    }

    fn read_holding(&self, holding: &Holding) -> Read {
        let binding = &self.link.outline.bindings[holding.binding];
        let is_own = binding.function == self.generated_function;
        let here = Span::empty(self.generated);
        match binding.kind {
            BindingKind::Hoisted | BindingKind::OwnName if binding.references.is_empty() && !self.is_spliced => {
                Read::Unavailable(NEVER_USED)
            }
            _ if is_own && !self.is_spliced && self.is_at_return() && self.link.outline.is_nested(binding) => {
                Read::Unavailable(OUT_OF_SIGHT)
            }
            BindingKind::Lexical { live } if is_own && !live.contains_inclusive(here) => {
                Read::Unavailable(NOT_INITIALISED)
            }
            _ if is_own && holding.moved_to.is_some_and(|at| self.generated < at) => Read::Unavailable(NOT_INITIALISED),
            // Code that is put in could read it, but would then keep it alive for as long as its function.
            // What a view reads lives as long as its component in any case.
            _ if !self.is_kept(holding.binding) && !(self.is_spliced && holding.view.is_some()) => {
                Read::Unavailable(NOT_KEPT)
            }
            _ => match (holding.view, holding.member.clone()) {
                (Some(view), member) => Read::Viewed(view, binding.name.clone(), member),
                (None, Some(member)) => Read::Member(binding.name.clone(), member),
                (None, None) => Read::Name(binding.name.clone()),
            },
        }
    }
}
