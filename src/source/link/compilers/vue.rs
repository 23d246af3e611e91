//! Vue 3, whose templates read their names from the component, with refs unwrapped.

use std::sync::Arc;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;

use super::interface::Compiler;
use crate::source::Link;
use crate::source::link::amendments::{AddedName, Amendments, Framework, Holding, View};
use crate::source::link::word_at;
use crate::source::outline::Operation;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static RUNTIME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|/)vue(?:$|/index\.|/dist/|\.js)"));
static PROPS: LazyLock<Regex> = LazyLock::new(|| pattern(r"=\s*defineProps\b"));
/// How Nuxt reads an auto-import in a template.
static AUTO_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"["']([\w$]+)["'] in _ctx \? _ctx\.[\w$]+ : (?:\(0,[\w$]+\.unref\)|[\w$]+)\((?:\(0,)?([\w$]+)(?:\.([\w$]+))?"#,
    )
});

/// The parameters of a render function that hold a template's names.
const CONTAINERS: [&str; 5] = ["$setup", "$props", "$data", "$options", "_ctx"];
/// These call their function as a part of the template's own rendering.
const RENDER_HELPERS: [&str; 4] = ["renderList", "withCtx", "withMemo", "ssrRenderList"];

pub struct Vue;

impl Compiler for Vue {
    fn recognises(&self, link: &Link) -> bool {
        link.text.contains("vue")
    }

    fn amend(&self, link: &Link, found: &mut Amendments) {
        let runtimes = link.modules(&RUNTIME);
        found.frameworks.extend(runtimes.iter().map(|&module| (module, Framework::Vue)));
        if link.source.path.extension().is_none_or(|ending| ending != "vue") {
            return;
        }
        let props = link.destructured_from(&PROPS);
        if let Some(object) = link.generated_named("__props").next() {
            found.declared.extend(props.iter().map(|&(original, key)| (original, vec![Holding::member(object, key)])));
        }
        let is_render =
            |&context: &usize| link.outline.functions[link.outline.bindings[context].function].bindings.len() > 1;
        let Some(context) = link.generated_named("_ctx").find(is_render) else { return };
        let template = Template::new(link, context, &runtimes);

        let mut names = IndexMap::new();
        for (original, key) in props {
            names.insert(link.source.outline.bindings[original].name.as_str(), template.prop(key));
        }
        for name in returned_from_setup(link) {
            names.entry(name).or_insert_with(|| template.name(Some(name), "$setup"));
        }
        for (name, holding) in AUTO_IMPORT.captures_iter(&link.text).filter_map(|found| template.auto_import(&found)) {
            names.entry(name).or_insert(vec![holding]);
        }
        for container in CONTAINERS {
            let uses = template.parameter(container).into_iter().flat_map(|one| &link.outline.bindings[one].references);
            for name in uses.filter_map(|reference| reference.member.as_deref()).filter(|name| !name.starts_with('$')) {
                names.entry(name).or_insert_with(|| template.name(Some(name), container));
            }
        }
        found.added.extend(link.markup_variables());
        let add = |(name, holdings): (&str, _)| AddedName { name: name.into(), holdings, is_of_markup: true };
        found.added.extend(names.into_iter().map(add));
        found.any_name = template.name(None, "_ctx");
    }
}

/// The top-level names of `<script setup>` that its template can use.
fn returned_from_setup(link: &Link) -> Vec<&str> {
    let returned = link.generated_named("__returned__").next().map(|one| link.outline.bindings[one].span.start);
    let statement = returned.and_then(|at| link.outline.statement_at(at)).map(|one| link.outline.statements[one].span);
    let code = statement.map_or("", |span| span.source_text(&link.text));
    let is_key = |name: &&str| {
        code.match_indices(name)
            .any(|(at, _)| word_at(code, at as u32) == *name && code[..at].ends_with([' ', '\t', '{', ',']))
    };
    let top_level = link.source.outline.bindings.iter().filter(|binding| binding.function == 0);
    top_level.map(|binding| binding.name.as_str()).filter(is_key).collect()
}

struct Template<'a> {
    link: &'a Link,
    /// The script's render function.
    render: usize,
    /// V8 keeps a parameter for an inner function only if one uses it. Vue itself knows what is being rendered.
    through_runtime: Vec<Holding>,
}

impl<'a> Template<'a> {
    fn new(link: &'a Link, context: usize, runtimes: &[usize]) -> Self {
        let (outline, render) = (&link.outline, link.outline.bindings[context].function);
        let is_called_by_helper = |function: usize| {
            let calls = outline.operations.iter().filter(|(anchor, span)| {
                anchor.operation == Operation::Call && span.contains_inclusive(outline.functions[function].span)
            });
            let callee =
                calls.min_by_key(|(_, span)| span.size()).map(|(anchor, _)| word_at(&link.text, anchor.offset));
            callee.is_some_and(|name| RENDER_HELPERS.contains(&name.trim_start_matches('_')))
        };
        let mut rendering = vec![render];
        for (function, inner) in outline.functions.iter().enumerate().skip(render + 1) {
            if inner.parent.is_some_and(|parent| rendering.contains(&parent)) && is_called_by_helper(function) {
                rendering.push(function);
            }
        }
        let only_in = Some(Arc::from(rendering));
        let through_runtime =
            runtimes.iter().map(|&module| Holding { only_in: only_in.clone(), ..Holding::of(module) });
        Self { link, render, through_runtime: through_runtime.collect() }
    }

    fn parameter(&self, name: &str) -> Option<usize> {
        self.link.generated_named(name).find(|&one| self.link.outline.bindings[one].function == self.render)
    }

    fn of_component(&self, member: Option<&str>, view: View) -> Vec<Holding> {
        let all = self.parameter("_ctx").map(Holding::of).into_iter().chain(self.through_runtime.iter().cloned());
        all.map(|holding| Holding { member: member.map(Into::into), ..holding.through(view) }).collect()
    }

    fn name(&self, name: Option<&str>, container: &str) -> Vec<Holding> {
        let mut all = self.of_component(name, View::VueName);
        if let Some((holder, name)) = self.parameter(container).zip(name).filter(|_| container != "_ctx") {
            let holding = Holding::member(holder, name);
            all.push(if container == "$props" { holding } else { holding.through(View::VueMember) });
        }
        all
    }

    fn prop(&self, key: &str) -> Vec<Holding> {
        let mut all = self.of_component(Some(key), View::VueProp);
        all.extend(self.parameter("$props").map(|props| Holding::member(props, key)));
        all
    }

    fn auto_import(&self, found: &regex::Captures<'a>) -> Option<(&'a str, Holding)> {
        let outline = &self.link.outline;
        let holder = self.link.generated_named(&found[2]).next()?;
        let is_within = |&function: &usize| outline.function_and_above(function).any(|above| above == self.render);
        let only_in = Some((0..outline.functions.len()).filter(is_within).collect());
        let member = found.get(3).map(|member| member.as_str().into());
        Some((found.get(1)?.as_str(), Holding { member, only_in, ..Holding::of(holder).through(View::VueMember) }))
    }
}
