//! Collects the names that hold values, with their scopes and dead zones.

use oxc_ast::AstKind;
use oxc_semantic::{AstNode, AstNodes, NodeId, Semantic, SymbolId};
use oxc_span::{GetSpan, Span};

use super::{Binding, BindingKind, Reference};

pub(super) fn collect(semantic: &Semantic, function_of: &dyn Fn(NodeId) -> usize, whole: Span) -> Vec<Binding> {
    let describe = |symbol| describe(symbol, semantic, function_of, whole);
    let mut bindings: Vec<_> = semantic.scoping().symbol_ids().filter_map(describe).collect();
    bindings.sort_by_key(|binding| binding.span.start);
    bindings
}

fn describe(
    symbol: SymbolId,
    semantic: &Semantic,
    function_of: &dyn Fn(NodeId) -> usize,
    whole: Span,
) -> Option<Binding> {
    let (scoping, nodes) = (semantic.scoping(), semantic.nodes());
    let flags = scoping.symbol_flags(symbol);
    if !(flags.is_value() || flags.is_import())
        || flags.is_type_import()
        || flags.is_ambient()
        || flags.is_enum_member()
    {
        return None;
    }
    let scope_node = nodes.get_node(scoping.get_node_id(scoping.symbol_scope_id(symbol)));
    let scope = match scope_node.kind() {
        AstKind::Program(_) => whole,
        AstKind::SwitchStatement(switch) => Span::new(switch.discriminant.span().end, switch.span.end),
        _ => scope_node.span(),
    };
    let function = function_of(scope_node.id());
    // A type can share the name, and be declared first.
    let is_type = |node: &&AstNode| {
        matches!(node.kind(), AstKind::TSInterfaceDeclaration(_) | AstKind::TSTypeAliasDeclaration(_))
    };
    let declaration = scoping.symbol_declarations(symbol).map(|id| nodes.get_node(id)).find(|node| !is_type(node))?;
    let redeclaration =
        scoping.symbol_redeclarations(symbol).iter().find(|again| again.declaration == declaration.id());

    let uses =
        || scoping.get_resolved_references(symbol).filter(|used| used.is_value() && !used.flags().is_type_only());
    let reference = |node: &AstNode| Reference {
        span: node.span(),
        member: nodes
            .parent_kind(node.id())
            .as_static_member_expression()
            .map(|member| member.property.name.to_string()),
    };
    let mut references: Vec<_> = uses().map(|used| reference(nodes.get_node(used.node_id()))).collect();
    references.sort_by_key(|reference| reference.span.start);
    Some(Binding {
        name: scoping.symbol_name(symbol).into(),
        span: redeclaration.map_or(scoping.symbol_span(symbol), |again| again.span),
        scope,
        function,
        kind: kind(declaration, nodes, scope),
        references,
        is_captured: uses().any(|used| function_of(used.node_id()) != function),
    })
}

fn kind(declaration: &AstNode, nodes: &AstNodes, scope: Span) -> BindingKind {
    let mut above = nodes.ancestor_kinds(declaration.id());
    let lexical = |ready_at: u32, holder: Option<AstKind>| {
        // Another `case` can be entered without this declaration having run.
        let end = holder.and_then(AstKind::as_switch_case).map_or(scope.end, |case| case.span.end);
        BindingKind::Lexical { live: Span::new(ready_at, end) }
    };
    match declaration.kind() {
        AstKind::VariableDeclarator(declarator) => {
            let is_var = above.next().and_then(AstKind::as_variable_declaration).is_some_and(|list| list.kind.is_var());
            match above.next() {
                _ if is_var && declarator.init.is_none() => BindingKind::Hoisted,
                _ if is_var => BindingKind::Plain,
                Some(AstKind::ForOfStatement(statement)) => lexical(statement.right.span().end, None),
                Some(AstKind::ForInStatement(statement)) => lexical(statement.right.span().end, None),
                holder => lexical(declarator.span.end, holder),
            }
        }
        AstKind::Class(class) if class.is_declaration() => lexical(class.span.end, above.next()),
        AstKind::Function(function) if function.is_declaration() => BindingKind::Hoisted,
        AstKind::Class(_) | AstKind::Function(_) => BindingKind::OwnName,
        AstKind::ImportSpecifier(import) => BindingKind::Import { export: Some(import.imported.name().to_string()) },
        AstKind::ImportDefaultSpecifier(_) => BindingKind::Import { export: Some("default".into()) },
        AstKind::ImportNamespaceSpecifier(_) => BindingKind::Import { export: None },
        _ => BindingKind::Plain,
    }
}
