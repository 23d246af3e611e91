//! Nuxt and `unplugin-auto-import`, which add an import for each name that a file uses and does not declare.

use super::interface::Compiler;
use crate::source::Link;
use crate::source::link::amendments::{AddedName, Amendments, Holding};
use crate::source::outline::holds;

pub struct AutoImports;

impl Compiler for AutoImports {
    fn recognises(&self, link: &Link) -> bool {
        !link.source.outline.globals.is_empty()
    }

    fn amend(&self, link: &Link, found: &mut Amendments) {
        let globals = &link.source.outline.globals;
        let global_at = |offset: u32| {
            let last = globals[..globals.partition_point(|span| span.start <= offset)].last()?;
            holds(*last, offset).then(|| last.source_text(&link.source.text))
        };
        let mut names = indexmap::IndexMap::new();
        for (holder, _) in link.imports() {
            let binding = &link.outline.bindings[holder];
            for reference in &binding.references {
                let Some(name) = link.map_back(reference.span.start).and_then(global_at) else { continue };
                let holding = match reference.member.as_deref() {
                    _ if binding.name == name => Holding::of(holder),
                    Some(member) if member == name || member == "default" => Holding::member(holder, member),
                    _ => continue,
                };
                names.entry(name).or_insert(holding);
            }
        }
        let add =
            |(name, holding): (&str, _)| AddedName { name: name.into(), holdings: vec![holding], is_of_markup: false };
        found.added.extend(names.into_iter().map(add));
    }
}
