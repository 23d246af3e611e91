//! Recognises functions, and names them as their author would.

use oxc_ast::AstKind;
use oxc_ast::ast::{
    FormalParameters, MethodDefinitionKind, ObjectMethodKind, ObjectMethodProperty, ObjectProperty, PropertyKey,
};
use oxc_semantic::{AstNode, Semantic};
use oxc_span::GetSpan;

use super::Function;

pub(super) fn describe(node: &AstNode, semantic: &Semantic) -> Option<Function> {
    let span = node.span();
    let named = |own_name: Option<String>| {
        let (name, alias) = names_from_holder(node, semantic);
        match own_name {
            Some(own_name) => Function { span, name: Some(own_name), alias: name.or(alias), ..Function::default() },
            None => Function { span, name, alias, ..Function::default() },
        }
    };
    match node.kind() {
        AstKind::Function(function) => Some(Function {
            body: function.body.as_ref()?.span,
            is_async: function.r#async,
            is_generator: function.generator,
            has_complex_parameters: is_complex(&function.params),
            is_method: match semantic.nodes().parent_kind(node.id()) {
                AstKind::MethodDefinition(_) => true,
                AstKind::ObjectMethodProperty(method) => method.kind == ObjectMethodKind::Method,
                _ => false,
            },
            ..named(function.id.as_ref().map(|id| id.name.to_string()))
        }),
        AstKind::ArrowFunctionExpression(arrow) => Some(Function {
            body: arrow.body.span(),
            is_arrow: true,
            is_async: arrow.r#async,
            has_complex_parameters: is_complex(&arrow.params),
            ..named(None)
        }),
        AstKind::PropertyDefinition(field) if field.value.is_some() => {
            Some(Function { span, body: span, is_method: true, runs_with_class: field.r#static, ..Function::default() })
        }
        AstKind::StaticBlock(_) => {
            Some(Function { span, body: span, is_method: true, runs_with_class: true, ..Function::default() })
        }
        _ => None,
    }
}

/// The name and the alias that a function gets from what holds it.
fn names_from_holder(node: &AstNode, semantic: &Semantic) -> (Option<String>, Option<String>) {
    let nodes = semantic.nodes();
    let mut above = nodes.ancestors(node.id()).filter(|node| !is_type_wrapper(node.kind()));
    let Some(holder) = above.next() else { return (None, None) };
    let owner = nodes.parent_node(holder.id());
    let member_of_class = |key: String| {
        let class = nodes.parent_node(owner.id());
        let own_name = class.kind().as_class().and_then(|class| class.id.as_ref()).map(|id| id.name.to_string());
        match own_name.or_else(|| variable_name(nodes.parent_kind(class.id()))) {
            Some(class) => (Some(format!("{class}.{key}")), Some(key)),
            None => (Some(key), None),
        }
    };
    let key_text = |key: &PropertyKey| match key {
        PropertyKey::PrivateIdentifier(private) => format!("#{}", private.name),
        _ => key.static_name().map_or_else(
            || format!("[{}]", key.span().source_text(semantic.source_text())),
            |name| name.display().to_string(),
        ),
    };
    match holder.kind() {
        AstKind::MethodDefinition(method) if method.kind == MethodDefinitionKind::Constructor => {
            member_of_class("constructor".into())
        }
        AstKind::MethodDefinition(method) => member_of_class(key_text(&method.key)),
        AstKind::PropertyDefinition(field) => member_of_class(key_text(&field.key)),
        AstKind::ObjectProperty(ObjectProperty { key, .. })
        | AstKind::ObjectMethodProperty(ObjectMethodProperty { key, .. }) => {
            let key = key_text(key);
            let alias = variable_name(nodes.parent_kind(owner.id())).map(|object| format!("{object}.{key}"));
            (Some(key), alias)
        }
        AstKind::AssignmentExpression(assignment) => {
            let target = assignment.left.span().source_text(semantic.source_text());
            (Some(target.into()), target.rsplit_once('.').map(|(_, last)| last.into()))
        }
        AstKind::ExportDefaultDeclaration(_) => (Some("default".into()), None),
        AstKind::CallExpression(_) => {
            let wrapper = above.find(|node| !matches!(node.kind(), AstKind::CallExpression(_)));
            (None, wrapper.and_then(|wrapper| variable_name(wrapper.kind())))
        }
        holder => (variable_name(holder), None),
    }
}

fn is_complex(parameters: &FormalParameters) -> bool {
    parameters.rest.is_some()
        || parameters.items.iter().any(|one| one.initializer.is_some() || !one.pattern.is_binding_identifier())
}

fn variable_name(kind: AstKind) -> Option<String> {
    Some(kind.as_variable_declarator()?.id.get_identifier_name()?.to_string())
}

fn is_type_wrapper(kind: AstKind) -> bool {
    matches!(kind, AstKind::TSAsExpression(_) | AstKind::TSSatisfiesExpression(_) | AstKind::TSTypeAssertion(_))
}
