//! Which of a script's bindings stand for which of the source's.

use std::collections::HashMap;

use super::{Link, word_at};
use crate::source::outline::{Binding, BindingKind};

pub(super) const MODIFIERS: [&str; 5] = ["public", "protected", "private", "readonly", "override"];

impl Link {
    /// The source's binding that one of the script's was declared from.
    pub(in crate::source) fn declared_from(&self, generated_binding: usize) -> Option<usize> {
        self.source_words[generated_binding]?;
        let original = self.original_exactly(self.outline.bindings[generated_binding].span.start)?;
        self.source.outline.declared_at(original)
    }

    pub(super) fn find_members(&self) -> HashMap<usize, (usize, Option<String>)> {
        let bindings = self.source.outline.bindings.iter().enumerate();
        let mut uses: Vec<_> = bindings.flat_map(|(i, b)| b.references.iter().map(move |r| (r.span, i))).collect();
        uses.sort_by_key(|(span, _)| span.start);
        let used_at = |offset: u32| {
            let (span, binding) = uses[..uses.partition_point(|(span, _)| span.start <= offset)].last()?;
            (offset <= span.end).then_some(*binding)
        };
        let mut members = HashMap::new();
        let may_hold = |(_, one): &(usize, &Binding)| self.is_bundle || !self.names.contains(&one.name);
        for (holder, generated) in self.outline.bindings.iter().enumerate().filter(may_hold) {
            for reference in &generated.references {
                if let Some(import) = self.import_copied_at(reference.span.start) {
                    members.insert(import, (holder, reference.member.clone()));
                }
                let Some(binding) = self.map_back(reference.span.start).and_then(used_at) else { continue };
                let source = &self.source.outline.bindings[binding];
                let member = match &source.kind {
                    BindingKind::Import { export } => export.as_deref(),
                    _ => Some(source.name.as_str()),
                };
                let is_namespace = member.is_none() && generated.name.contains("_import_");
                // A compiler calls a class `_Name` within itself, and a minifier renames an import that it has bundled.
                let is_minified = self.token_at(reference.span.start).is_some_and(|token| token.has_name)
                    && !generated.name.contains("import");
                let is_alias = generated.name.strip_prefix('_') == Some(&source.name)
                    || (source.is_import() && is_minified)
                    || self.is_bundled_as(source, generated, reference.span.start);
                if is_namespace || (member.is_some() && member == reference.member.as_deref()) {
                    members.entry(binding).or_insert_with(|| (holder, member.map(Into::into)));
                } else if is_alias {
                    members.entry(binding).or_insert((holder, None));
                }
            }
        }
        members
    }

    /// Finds the imports whose uses have no mapping, by their statements.
    pub(super) fn pair_imports(&mut self) {
        for (index, import) in self.source.outline.bindings.iter().enumerate() {
            let BindingKind::Import { export: Some(export) } = &import.kind else { continue };
            let statement =
                self.source.outline.statement_at(import.span.start).and_then(|one| self.counterparts.get(&one));
            let Some(span) = statement.map(|&one| self.outline.statements[one].span) else { continue };
            let listed = span.source_text(&self.text).split_once("importedNames").map_or("", |(_, listed)| listed);
            if let Some(holder) = self.outline.declared_at(span.start + "const ".len() as u32)
                && listed.contains(&format!("\"{export}\""))
                && !self.is_bundle
            {
                self.members.entry(index).or_insert_with(|| (holder, Some(export.clone())));
            }
        }
    }

    /// SWC maps a parameter to the decorator or modifier before it.
    pub(super) fn pass_over_decorators(&mut self) {
        let source = &self.source.outline;
        for generated in &self.outline.bindings {
            let Ok(token) = self.tokens.binary_search_by_key(&generated.span.start, |one| one.generated) else {
                continue;
            };
            let is_before_name = |&at: &u32| {
                self.source.text[at as usize..].starts_with('@') || MODIFIERS.contains(&word_at(&self.source.text, at))
            };
            let Some(at) = self.tokens[token].original.filter(is_before_name) else { continue };
            let function = &source.functions[source.function_at(at)];
            let next = function.bindings.iter().map(|&one| &source.bindings[one]).find(|one| one.span.start > at);
            if let Some(parameter) =
                next.filter(|one| one.span.start < function.body.start && is_variant(&generated.name, &one.name))
            {
                self.tokens[token].original = Some(parameter.span.start);
            }
        }
    }

    /// Whether a use in a bundle is of one of the source's top-level names or imports, perhaps with a suffix.
    fn is_bundled_as(&self, source: &Binding, generated: &Binding, used_at: u32) -> bool {
        let is_use = |at| source.offsets().any(|offset| offset == at);
        let is_of = |name: &str| is_variant(&generated.name, name);
        let is_named = match &source.kind {
            BindingKind::Import { export: Some(export) } if export != "default" => is_of(export),
            BindingKind::Import { .. } => !generated.name.contains("import"),
            _ => is_of(&source.name),
        };
        self.is_bundle && source.function == 0 && is_named && self.original_exactly(used_at).is_some_and(is_use)
    }

    /// Whether a binding of a bundle is known to be this file's own.
    pub(in crate::source) fn is_declared_here(&self, generated_binding: usize) -> bool {
        self.map_back(self.outline.bindings[generated_binding].span.start).is_some()
    }

    /// Vite copies an import to a constant of its name, with no mapping, just before a class that extends it.
    fn import_copied_at(&self, offset: u32) -> Option<usize> {
        let statement = &self.outline.statements[self.outline.statement_at(offset)?];
        let before = self.text.get(statement.span.start as usize..offset as usize)?;
        let name = before
            .strip_prefix("const ")?
            .strip_suffix(" = ")
            .filter(|_| self.original_exactly(statement.span.start + 6).is_none())?;
        self.source.outline.bindings.iter().position(|binding| binding.is_import() && binding.name == name)
    }
}

/// A name without what a compiler adds to keep it apart from another: `2`, `$1` or `_0`.
pub(super) fn without_suffix(name: &str) -> &str {
    let rest = name.trim_end_matches(|c: char| c.is_ascii_digit());
    if rest == name { name } else { rest.strip_suffix(['$', '_']).unwrap_or(rest) }
}

/// Whether a script's name is the source's, perhaps with such a suffix.
pub(super) fn is_variant(generated: &str, original: &str) -> bool {
    let is_number = |rest: &str| rest.strip_prefix(['$', '_']).unwrap_or(rest).parse::<u32>().is_ok();
    generated.strip_prefix(original).is_some_and(|rest| rest.is_empty() || is_number(rest))
}
