//! Solid, whose compiler leaves names as they are, and maps only the expressions within JSX.

use std::sync::LazyLock;

use regex::Regex;

use super::interface::Compiler;
use crate::source::Link;
use crate::source::link::amendments::{Amendments, Framework};
use crate::source::outline::{Statement, StatementKind, holds};

/// The modules that export `untrack`.
static RUNTIME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|/)solid-js(?:[/_]web)?(?:$|/dist/|\.js)").expect("a valid pattern"));

pub struct Solid;

impl Compiler for Solid {
    fn recognises(&self, link: &Link) -> bool {
        link.text.contains("solid-js") && link.imports().any(|(_, name)| RUNTIME.is_match(name))
    }

    /// An arrow function whose body is JSX is known by all its mappings leading into that function.
    fn pair_statements(&self, link: &mut Link) {
        let is_body =
            |statement: &Statement| statement.kind == StatementKind::ExpressionBody && statement.defines.is_none();
        let (source, mut pairs) = (&link.source.outline, link.counterparts.clone());
        for (index, generated) in link.outline.statements.iter().enumerate().filter(|(_, one)| is_body(one)) {
            let places: Vec<_> = link.own_mappings(generated.span).map(|(_, original)| original).collect();
            let mut above = source.statement_and_above(places.last().and_then(|&at| source.statement_at(at)));
            let around = above.find(|&one| {
                places.iter().all(|&at| holds(source.functions[source.statements[one].function].span, at))
            });
            let is_jsx = |&one: &usize| {
                is_body(&source.statements[one])
                    && source.statements[one].span.source_text(&link.source.text).starts_with('<')
            };
            if let Some(original) = around.filter(is_jsx) {
                // An inner function that the compiler made may have been taken for it.
                let known = pairs.entry(original).or_insert(index);
                *known = index.min(*known);
            }
        }
        link.counterparts = pairs;
    }

    fn amend(&self, link: &Link, found: &mut Amendments) {
        found.frameworks.extend(link.modules(&RUNTIME).into_iter().map(|module| (module, Framework::Solid)));
    }
}
