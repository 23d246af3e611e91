//! React Compiler, which writes each component anew. It maps statements and uses of names, but no declaration.

use std::collections::{HashMap, HashSet};

use oxc_span::Span;

use super::interface::Compiler;
use crate::source::Link;
use crate::source::link::amendments::{Amendments, Holding};
use crate::source::link::names::is_variant;
use crate::source::link::word_at;
use crate::source::outline::{Anchor, Binding, Operation, Statement, StatementKind, holds};

pub struct React;

impl Compiler for React {
    /// A component with nothing to cache needs no runtime, but may have a callback moved out of it.
    fn recognises(&self, link: &Link) -> bool {
        let is_moved_out =
            |one: usize| link.text[..link.outline.bindings[one].span.start as usize].ends_with("function ");
        link.imports().any(|(_, name)| name.contains("compiler-runtime"))
            || (!link.names.contains("_temp") && link.generated_named("_temp").any(is_moved_out))
    }

    /// Parts of a statement are moved into blocks that run only when the cache misses. None may stand for it.
    fn pair_statements(&self, link: &mut Link) {
        let (source, script) = (&link.source.outline, &link.outline);
        let is_whole = |&(&original, &generated): &(&usize, &usize)| {
            let (original, generated) = (&source.statements[original], &script.statements[generated]);
            let start = link.map_back(generated.span.start);
            let is_exported = word_at(&link.source.text, original.span.start) == "export";
            let is_temporary = link.text[generated.span.start as usize..]
                .strip_prefix('t')
                .is_some_and(|rest| word_at(rest, 0).parse::<u32>().is_ok());
            returns(original, &link.source.text) == returns(generated, &link.text)
                && (original.function == 0
                    || is_exported
                    || (start == Some(original.span.start)
                        && (!is_temporary || link.names.contains(word_at(&link.text, generated.span.start)))))
        };
        let mut pairs: HashMap<_, _> = link.counterparts.iter().filter(is_whole).map(|(&a, &b)| (a, b)).collect();
        // Only the value of a `return` is mapped.
        for (index, generated) in script.statements.iter().enumerate().filter(|(_, one)| returns(one, &link.text)) {
            let original = link.first_own_original(generated.span).and_then(|at| source.statement_at(at));
            if let Some(original) = original.filter(|&one| returns(&source.statements[one], &link.source.text)) {
                pairs.entry(original).or_insert(index);
            }
        }
        // A `return` within a cached block becomes an assignment, and a `break` out of that block.
        for (index, generated) in script.statements.iter().enumerate() {
            let is_break = generated.span.source_text(&link.text).starts_with("break bb");
            let original =
                link.original_exactly(generated.span.start).filter(|_| is_break).and_then(|at| source.statement_at(at));
            if let Some(original) = original.filter(|&one| returns(&source.statements[one], &link.source.text)) {
                pairs.entry(original).or_insert(index);
            }
        }
        link.counterparts = pairs;
    }

    fn amend(&self, link: &Link, found: &mut Amendments) {
        let source = &link.source.outline;
        let paired = link.counterparts.values().copied().collect();
        for (&original, &whole) in link.counterparts.iter().filter(|&(&one, _)| source.statements[one].function != 0) {
            found.starts.extend(
                first_piece(link, source.statements[original].span, whole, &paired).map(|start| (original, start)),
            );
        }
        let owners: Vec<_> = link.outline.bindings.iter().map(|generated| owner(link, generated)).collect();
        for (index, original) in source.bindings.iter().enumerate().filter(|(_, one)| one.function != 0) {
            let is_only_one = source.bindings.iter().filter(|other| other.name == original.name).count() == 1;
            let is_it = |&generated: &usize| match owners[generated] {
                Some(owner) => owner == index,
                None => is_only_one && link.outline.bindings[generated].name == original.name,
            };
            let holdings = (0..owners.len()).filter(is_it).map(|generated| Holding {
                moved_to: Some(assigned_at(link, original, &link.outline.bindings[generated])),
                ..Holding::of(generated)
            });
            found.declared.insert(index, holdings.filter(|_| keeps_writes(link, original)).collect());
        }
    }
}

fn returns(statement: &Statement, text: &str) -> bool {
    statement.kind == StatementKind::ExpressionBody || word_at(text, statement.span.start) == "return"
}

/// The first of the statements just before `whole` that work out parts of it, which may be a test of the cache.
fn first_piece(link: &Link, original: Span, whole: usize, paired: &HashSet<usize>) -> Option<usize> {
    let statements = &link.outline.statements;
    let Statement { parent, function, .. } = statements[whole];
    let earlier = (0..whole).rev().take_while(|&index| Some(index) != parent);
    let siblings =
        earlier.filter(|&index| statements[index].parent == parent && statements[index].function == function);
    let is_piece =
        |&index: &usize| !link.outline.steps_in(statements[index].span, function).any(|one| paired.contains(&one));
    let has_part = |&index: &usize| {
        statements[index].runs() && link.own_mappings(statements[index].span).any(|(_, at)| holds(original, at))
    };
    let is_break = word_at(&link.text, statements[whole].span.start) == "break";
    siblings.take_while(is_piece).filter(has_part).last().or(is_break.then_some(whole))
}

/// The source's binding that one of the script's is. A name that two scopes of a component share gets a suffix: `item_0`.
fn owner(link: &Link, generated: &Binding) -> Option<usize> {
    let source = &link.source.outline;
    let named_at = |at: u32| {
        let name = Some(word_at(&link.source.text, at))
            .filter(|name| !name.is_empty() && is_variant(&generated.name, name))?;
        let found = source.declared_at(at).or_else(|| source.lookup(name, at, source.function_at(at + 1)))?;
        source.bindings[found].offsets().any(|offset| offset == at).then_some(found)
    };
    let by_statement = || {
        let statement = link.outline.statement_at(generated.span.start)?;
        let original = link.original_of_statement(statement)?;
        let is_own = link.outline.statements[statement].function == generated.function;
        source.bindings.iter().position(|one| {
            is_variant(&generated.name, &one.name)
                && source.statement_at(one.span.start) == Some(original)
                && (one.function == source.statements[original].function) == is_own
        })
    };
    generated.offsets().filter_map(|at| link.original_exactly(at)).find_map(named_at).or_else(by_statement)
}

/// The script's statement for the source's that holds an offset.
fn statement_for(link: &Link, original: u32) -> Option<&Statement> {
    let statement = link.source.outline.statement_at(original)?;
    Some(&link.outline.statements[*link.counterparts.get(&statement)?])
}

/// A declaration may become `let name;` before a block, and an assignment within it.
fn assigned_at(link: &Link, original: &Binding, generated: &Binding) -> u32 {
    let statement = statement_for(link, original.span.start).filter(|one| one.function == generated.function);
    statement.filter(|one| one.span.start > generated.span.start).map_or(0, |one| one.span.end)
}

/// The compiler drops a write that nothing reads, and the variable would then show an older value.
fn keeps_writes(link: &Link, original: &Binding) -> bool {
    let is_write =
        |&offset: &u32| link.source.outline.operations.contains_key(&Anchor { operation: Operation::Write, offset });
    let mut writes = original.references.iter().map(|reference| reference.span.start).filter(is_write).peekable();
    if writes.peek().is_none() {
        return true;
    }
    let assigns = |code: &str| code.contains('=');
    let declaration =
        link.source.outline.statement_at(original.span.start).map(|one| &link.source.outline.statements[one]);
    let loses_first = declaration.is_some_and(|one| {
        one.function == original.function
            && assigns(one.span.source_text(&link.source.text))
            && !statement_for(link, original.span.start).is_some_and(|kept| assigns(kept.span.source_text(&link.text)))
    });
    !loses_first && writes.all(|at| statement_for(link, at).is_some())
}
