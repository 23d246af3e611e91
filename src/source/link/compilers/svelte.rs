//! Svelte 5, which keeps state in signals, and reads props from an object or through functions.

use std::sync::LazyLock;

use oxc_span::Span;
use regex::Regex;

use super::interface::Compiler;
use crate::source::Link;
use crate::source::link::amendments::{AddedName, Amendments, Framework, Holding, View, Write};
use crate::source::link::word_at;
use crate::source::outline::{Anchor, Binding, Operation};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static CLIENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"svelte[/_](?:src/)?internal[/_]client(?:$|/index|\.js)"));
static SERVER: LazyLock<Regex> = LazyLock::new(|| pattern(r"svelte[/_](?:src/)?internal[/_]server(?:$|/index|\.js)"));
static PROPS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\}[^=]*(?:=>[^=]*)*=\s*\$props\b"));
/// The member of Svelte's runtime that an initialiser starts with, past the label that it gets in development.
static MAKER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\A(?:[\w$]+\.tag\(\s*)?\(?(?:await\s+)?([\w$]+)\.(\w+)"));

const SIGNALS: [&str; 7] =
    ["state", "derived", "derived_safe_equal", "async_derived", "mutable_source", "mutable_state", "save"];
const RUNES: [&str; 4] = ["$state", "$derived", "$props", "$bindable"];

pub struct Svelte;

impl Compiler for Svelte {
    fn recognises(&self, link: &Link) -> bool {
        link.text.contains("svelte") && link.imports().any(|(_, name)| CLIENT.is_match(name) || SERVER.is_match(name))
    }

    fn amend(&self, link: &Link, found: &mut Amendments) {
        let client = link.modules(&CLIENT);
        found.frameworks.extend(client.iter().map(|&module| (module, Framework::Svelte)));
        let script = Script { link, is_client: !client.is_empty(), runtimes: [client, link.modules(&SERVER)].concat() };

        for (index, binding) in link.outline.bindings.iter().enumerate() {
            let declared = link.original_exactly(binding.span.start).and_then(|at| link.source.outline.declared_at(at));
            let by_name = || link.source.outline.lookup(&binding.name, 0, 0);
            if let Some((view, original)) =
                script.view_of(binding).and_then(|view| Some((view, declared.or_else(by_name)?)))
            {
                found.declared.entry(original).or_default().push(Holding::of(index).through(view));
            }
        }
        let calls = link.outline.operations.iter().filter(|(anchor, _)| anchor.operation == Operation::Call);
        found.writes.extend(calls.filter_map(|(_, &call)| Some((call, script.write_by(call)?))));
        let props = link.generated_named("$$props").next().filter(|_| script.is_client);
        for (original, key) in link.destructured_from(&PROPS) {
            let holding = props.map(|props| vec![Holding::member(props, key).through(View::SvelteProp)]);
            if let Some(holding) = holding {
                found.declared.entry(original).or_insert(holding);
            }
        }
        for mut added in link.markup_variables() {
            let binding = &link.outline.bindings[added.holdings[0].binding];
            // The item of an `{#each}` is a parameter, which may or may not be a signal.
            added.holdings[0].view = script.view_of(binding).or(script.is_client.then_some(View::SvelteSignal));
            if !script.is_store(binding) {
                found.added.push(added);
            }
        }
        found.added.extend(
            link.outline
                .bindings
                .iter()
                .enumerate()
                .filter_map(|(index, one)| script.implicit(index, one, found.declared.keys()))
                .collect::<Vec<_>>(),
        );
        for span in
            link.source.outline.globals.iter().filter(|span| RUNES.contains(&span.source_text(&link.source.text)))
        {
            // The second is that of `raw` in `$state.raw(…)`.
            found.macros.extend(
                [span.start, span.end + 1]
                    .into_iter()
                    .take(1 + usize::from(link.source.text[span.end as usize..].starts_with('.'))),
            );
        }
    }
}

struct Script<'a> {
    link: &'a Link,
    is_client: bool,
    /// The bindings that hold Svelte's runtime.
    runtimes: Vec<usize>,
}

impl Script<'_> {
    fn view_of(&self, binding: &Binding) -> Option<View> {
        let initialiser = self.link.initialiser(binding)?;
        if initialiser.starts_with("() =>") {
            return self.is_pattern_in_markup(binding).then_some(View::SvelteAccessor);
        }
        let (_, [module, maker]) = MAKER.captures(initialiser)?.extract();
        self.runtimes.iter().find(|&&runtime| self.link.outline.bindings[runtime].name == module)?;
        match maker {
            "prop" | "noop" if self.is_client => Some(View::SvelteAccessor),
            "derived" if !self.is_client => Some(View::SvelteAccessor),
            _ => (self.is_client && SIGNALS.contains(&maker)).then_some(View::SvelteSignal),
        }
    }

    /// `count = 1` becomes `$.set(count, 1)`, and `count++` becomes `$.update(count)`.
    fn write_by(&self, call: Span) -> Option<Write> {
        let (link, source) = (self.link, &self.link.source.outline);
        let (module, rest) = call.source_text(&link.text).split_once('.')?;
        let (setter, arguments) = rest.split_once('(')?;
        let step = match setter {
            "set" | "update_pre" => 0,
            "update" => {
                if arguments.ends_with("-1)") {
                    -1
                } else {
                    1
                }
            }
            _ => return None,
        };
        self.runtimes.iter().find(|&&runtime| link.outline.bindings[runtime].name == module)?;
        let statement = &source.statements[link.original_of_statement(link.outline.statement_at(call.start)?)?];
        let target =
            &source.bindings[source.lookup(word_at(arguments, 0), statement.span.start, statement.function)?];
        let uses = target
            .references
            .iter()
            .map(|reference| reference.span)
            .filter(|&span| statement.span.contains_inclusive(span));
        let mut writes = uses
            .filter(|span| source.operations.contains_key(&Anchor { operation: Operation::Write, offset: span.start }));
        writes.next().filter(|_| writes.next().is_none()).map(|target| Write { target, step })
    }

    /// Each name of a pattern in `{#each}` or `{#snippet}` becomes a function.
    fn is_pattern_in_markup(&self, binding: &Binding) -> bool {
        let source = &self.link.source;
        self.link
            .original_exactly(binding.span.start)
            .is_some_and(|at| source.is_markup(at) && source.outline.declared_at(at).is_none())
    }

    fn is_store(&self, binding: &Binding) -> bool {
        binding.name.starts_with('$')
            && !binding.name.starts_with("$$")
            && self.link.initialiser(binding).is_some_and(|code| code.starts_with("() =>"))
    }

    /// A name that the source does not declare: `$store`, or the target of `$: name = …`.
    fn implicit<'k>(
        &self,
        index: usize,
        binding: &Binding,
        mut viewed: impl Iterator<Item = &'k usize>,
    ) -> Option<AddedName> {
        let (link, name) = (self.link, &binding.name);
        let holding = if self.is_store(binding) {
            // A store that is itself state may have been replaced since its subscription was made.
            let is_replaceable = viewed.any(|&original| link.source.outline.bindings[original].name == name[1..]);
            match link.generated_named("$$stores").next().filter(|_| !is_replaceable) {
                Some(stores) => Holding::member(stores, name).through(View::SvelteStore),
                None => Holding::of(index).through(View::SvelteStore),
            }
        } else {
            link.source.outline.globals.iter().find(|span| span.source_text(&link.source.text) == name)?;
            Holding { view: self.view_of(binding), ..Holding::of(index) }
        };
        Some(AddedName { name: name.clone(), holdings: vec![holding], is_of_markup: true })
    }
}
