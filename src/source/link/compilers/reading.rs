//! Questions about a script that several compilers' modules ask.

use std::sync::LazyLock;

use regex::Regex;

use crate::source::Link;
use crate::source::link::amendments::{AddedName, Holding};
use crate::source::link::names::is_variant;
use crate::source::link::word_at;
use crate::source::outline::{Binding, BindingKind, VITE_IMPORT};

impl Link {
    /// The script's bindings that hold an imported module or one of its exports, each with the module's specifier.
    pub(super) fn imports(&self) -> impl Iterator<Item = (usize, &str)> {
        let all = self.outline.bindings.iter().enumerate();
        all.filter(|(_, binding)| binding.is_import() || binding.name.starts_with(VITE_IMPORT)).filter_map(
            |(index, binding)| {
                let statement = self.outline.statements[self.outline.statement_at(binding.span.start)?].span;
                Some((index, statement.source_text(&self.text).split(['"', '\'']).nth(1)?))
            },
        )
    }

    /// Those that hold a whole module whose specifier matches.
    pub(super) fn modules(&self, specifier: &Regex) -> Vec<usize> {
        let is_whole =
            |index: usize| !matches!(self.outline.bindings[index].kind, BindingKind::Import { export: Some(_) });
        self.imports()
            .filter(|&(index, name)| is_whole(index) && specifier.is_match(name))
            .map(|(index, _)| index)
            .collect()
    }

    pub(super) fn generated_named(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.outline.bindings.len()).filter(move |&index| self.outline.bindings[index].name == name)
    }

    /// The script's text from just after the `=` that follows a binding's declaration.
    pub(super) fn initialiser(&self, generated: &Binding) -> Option<&str> {
        let rest = self.text[generated.span.end as usize..].trim_start().strip_prefix('=')?;
        (!rest.starts_with('>')).then(|| rest.trim_start())
    }

    /// The source's top-level bindings that take a call of this macro apart, each with the key that it is read from.
    pub(super) fn destructured_from(&self, call: &Regex) -> Vec<(usize, &str)> {
        static KEY: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"[{,]\s*(?:([\w$]+)|["']([^"']+)["'])\s*:\s*\z"#).expect("a valid pattern"));
        let (outline, text) = (&self.source.outline, &self.source.text);
        let key_of = |binding: &'_ Binding| {
            let statement = outline.statements[outline.statement_at(binding.span.start)?].span;
            let before = &text[statement.start as usize..binding.span.start as usize];
            let after = &text[binding.span.end as usize..statement.end as usize];
            if binding.function != 0 || !before.contains('{') || before.ends_with("...") || !call.is_match(after) {
                return None;
            }
            let key = KEY.captures(before).and_then(|found| found.get(1).or(found.get(2)));
            Some(key.map_or(binding.span.source_text(text), |key| key.as_str()))
        };
        outline.bindings.iter().enumerate().filter_map(|(index, binding)| Some((index, key_of(binding)?))).collect()
    }

    /// The variables that the markup declares, as `v-for` and `{#each}` do: the script's that map to their own word there.
    pub(super) fn markup_variables(&self) -> Vec<AddedName> {
        let text = &self.source.text;
        let name_of = |binding: &Binding| {
            let declared = self.map_back(binding.span.start);
            if binding.is_import() || declared.is_some_and(|at| self.source.outline.declared_at(at).is_some()) {
                return None;
            }
            let places = binding.offsets().filter_map(|at| self.original_exactly(at));
            // A variable for an element is called after its tag.
            let places = places.filter(|&at| self.source.is_markup(at) && !text[..at as usize].ends_with('<'));
            places.map(|at| word_at(text, at)).find(|word| !word.is_empty() && is_variant(&binding.name, word))
        };
        let named = self.outline.bindings.iter().enumerate().filter_map(|(index, one)| Some((index, name_of(one)?)));
        let mut all: Vec<_> = named.collect();
        // The innermost of two with one name comes first.
        all.sort_by_key(|&(index, _)| self.outline.bindings[index].scope.size());
        let add = |(index, name): (usize, &str)| AddedName {
            name: name.into(),
            holdings: vec![Holding::of(index)],
            is_of_markup: true,
        };
        all.into_iter().map(add).collect()
    }
}
