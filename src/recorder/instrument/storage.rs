//! How the runtime gets the value of each of a function's own variables.
//!
//! A closure that reads them would move them to the heap, where the function's other closures keep them alive.
//! So their values are handed over instead.

use oxc_ast::AstKind;
use oxc_semantic::{Semantic, SymbolId};
use oxc_span::GetSpan;

use crate::source::outline::{Binding, Outline, holds};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Storage {
    /// It has its one value when the function starts.
    AtEntry,
    /// It gets its one value where it is declared.
    Once,
    /// Each step hands it over.
    #[default]
    EachStep,
    /// An inner function writes to it, so it is on the heap already. Each step hands over a closure that reads it.
    Shared,
    /// An import, which changes with its export. It is read like an outer variable.
    Live,
}

#[derive(Clone, Copy, Default)]
pub struct Stored {
    pub storage: Storage,
    pub is_parameter: bool,
}

/// For each binding of the outline.
pub fn classify(semantic: &Semantic, outline: &Outline) -> Vec<Stored> {
    let uses_of = |name: &str| -> Vec<u32> {
        let names = semantic.nodes().iter().filter_map(|node| node.kind().as_identifier_reference());
        names.filter(|used| used.name == name).map(|used| used.span.start).collect()
    };
    let (evals, arguments) = (uses_of("eval"), uses_of("arguments"));
    let mut stored = vec![Stored::default(); outline.bindings.len()];
    for symbol in semantic.scoping().symbol_ids() {
        let Some(index) = outline.declared_at(semantic.scoping().symbol_span(symbol).start) else { continue };
        let binding = &outline.bindings[index];
        let is_within = |offsets: &[u32]| offsets.iter().any(|&at| holds(binding.scope, at));
        let declaration = semantic.symbol_declaration(symbol).kind();
        let is_parameter = matches!(declaration, AstKind::FormalParameter(_) | AstKind::FormalParameterRest(_));
        let storage = match storage(symbol, binding, is_parameter, semantic, outline) {
            Storage::Live => Storage::Live,
            _ if is_within(&evals) => Storage::Shared,
            // Outside strict mode, `arguments` writes to the parameters.
            Storage::AtEntry if is_parameter && is_within(&arguments) => Storage::EachStep,
            storage => storage,
        };
        stored[index] = Stored { storage, is_parameter };
    }
    stored
}

fn storage(symbol: SymbolId, binding: &Binding, is_parameter: bool, semantic: &Semantic, outline: &Outline) -> Storage {
    let (scoping, nodes) = (semantic.scoping(), semantic.nodes());
    let writes = scoping.get_resolved_references(symbol).filter(|used| used.is_write());
    let writers: Vec<_> = writes.map(|used| outline.function_at(nodes.kind(used.node_id()).span().start + 1)).collect();
    if binding.is_import() {
        return Storage::Live;
    }
    if writers.iter().any(|&writer| writer != binding.function) {
        return Storage::Shared;
    }
    if !writers.is_empty() || !scoping.symbol_redeclarations(symbol).is_empty() {
        return Storage::EachStep;
    }
    let declaration = semantic.symbol_declaration(symbol);
    let mut above = nodes.ancestor_kinds(declaration.id()).filter(|kind| !kind.is_module_declaration());
    match (declaration.kind(), above.next(), above.next()) {
        _ if is_parameter => Storage::AtEntry,
        (AstKind::Function(function), ..) if function.is_expression() => Storage::AtEntry,
        (AstKind::Function(_), Some(AstKind::Program(_) | AstKind::FunctionBody(_)), _) => Storage::Once,
        (AstKind::Function(_), Some(AstKind::BlockStatement(block)), _) if block.span == binding.scope => Storage::Once,
        (AstKind::Class(class), ..) if class.is_declaration() => Storage::Once,
        (AstKind::VariableDeclarator(_), _, Some(AstKind::ForInStatement(_) | AstKind::ForOfStatement(_))) => {
            Storage::EachStep
        }
        (AstKind::VariableDeclarator(_), Some(AstKind::VariableDeclaration(list)), _) if !list.kind.is_using() => {
            Storage::Once
        }
        _ => Storage::EachStep,
    }
}
