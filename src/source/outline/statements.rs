//! Recognises statements.

use oxc_ast::AstKind;
use oxc_ast::ast::Expression;
use oxc_semantic::{AstNode, AstNodes};
use oxc_span::{GetSpan, Span};

use super::StatementKind::{self, Block, Class, Container, Declaration, ExpressionBody, Import, Loop, Plain, Try};
use super::starts::{self, Start, first_in};

pub(super) struct Found {
    pub span: Span,
    pub kind: StatementKind,
    pub start: Option<Start>,
    /// The span of the function that the statement only defines.
    pub defines: Option<Span>,
}

pub(super) fn describe(node: &AstNode, nodes: &AstNodes) -> Option<Found> {
    let parent = nodes.parent_kind(node.id());
    let is_exported = matches!(parent, AstKind::ExportDeclaration(_) | AstKind::ExportDefaultDeclaration(_));
    let span = if is_exported { parent.span() } else { node.span() };
    let found = |kind, start, defines| Some(Found { span, kind, start, defines });
    let simple = |kind| found(kind, first_in(span), None);
    let headed = |head: &Expression| found(Plain, first_in(Span::new(span.start, head.span().end)), None);

    if let AstKind::ArrowFunctionExpression(arrow) = parent
        && let Some(body) = arrow.body.as_expression().filter(|body| body.span() == span)
    {
        return found(ExpressionBody, starts::of_expression_body(body), function_span(body));
    }
    match node.kind() {
        AstKind::BlockStatement(_) => simple(Block),
        AstKind::TryStatement(_) => simple(Try),
        AstKind::LabeledStatement(_) | AstKind::SwitchCase(_) => simple(Container),
        AstKind::StaticBlock(_) | AstKind::TSNamespaceDeclaration(_) => simple(Container),

        AstKind::ForStatement(statement) => found(Loop, starts::of_for(statement), None),
        AstKind::ForOfStatement(statement) => found(Loop, starts::of_expression(&statement.right), None),
        AstKind::ForInStatement(statement) => found(Loop, starts::of_expression(&statement.right), None),
        // Their first location runs again for each pass.
        AstKind::WhileStatement(_) | AstKind::DoWhileStatement(_) => found(Loop, None, None),
        AstKind::IfStatement(statement) => headed(&statement.test),
        AstKind::SwitchStatement(statement) => headed(&statement.discriminant),
        AstKind::WithStatement(statement) => headed(&statement.object),

        AstKind::VariableDeclaration(declaration) if !is_loop_header(span, parent) => {
            let only_value = declaration.declarations.first().filter(|_| declaration.declarations.len() == 1);
            let defines = only_value.and_then(|only| function_span(only.init.as_ref()?));
            starts::of_declaration(declaration)
                .map_or_else(|| simple(Declaration), |start| found(Plain, Some(start), defines))
        }
        AstKind::ExpressionStatement(statement) => match &statement.expression {
            Expression::AssignmentExpression(assignment) => {
                found(Plain, first_in(span), function_span(&assignment.right))
            }
            _ => simple(Plain),
        },
        AstKind::ExportDefaultDeclaration(export) => {
            found(Plain, first_in(span), function_span(export.declaration.as_expression()?))
        }
        AstKind::PropertyDefinition(field) => match &field.value {
            Some(value) => found(Plain, first_in(span), function_span(value)),
            None => simple(Declaration),
        },
        // Where the value is already at hand, the only location is that of the return itself, just past the end.
        AstKind::ReturnStatement(_) => found(Plain, first_in(span.expand_right(1)), None),
        AstKind::BreakStatement(_) | AstKind::ContinueStatement(_) | AstKind::DebuggerStatement(_) => simple(Plain),
        AstKind::ThrowStatement(_) | AstKind::TSEnumDeclaration(_) | AstKind::TSExportAssignment(_) => simple(Plain),
        AstKind::ImportDeclaration(_) | AstKind::ExportFromDeclaration(_) | AstKind::ExportAllDeclaration(_) => {
            simple(Import)
        }

        AstKind::Function(function) if function.is_declaration() => {
            found(Declaration, first_in(span), Some(function.span))
        }
        AstKind::MethodDefinition(method) => found(Declaration, first_in(span), Some(method.value.span)),
        AstKind::ObjectMethodProperty(method) => found(Declaration, first_in(span), Some(method.value.span)),
        AstKind::ObjectProperty(property) => found(Declaration, first_in(span), Some(function_span(&property.value)?)),
        AstKind::Class(class) if class.declare => simple(Declaration),
        AstKind::Class(class) if class.is_declaration() => found(Class, None, None),
        AstKind::TSTypeAliasDeclaration(_)
        | AstKind::TSInterfaceDeclaration(_)
        | AstKind::ExportNamedDeclaration(_) => simple(Declaration),
        _ => None,
    }
}

fn is_loop_header(span: Span, parent: AstKind) -> bool {
    match parent {
        AstKind::ForStatement(statement) => statement.body.span() != span,
        AstKind::ForInStatement(statement) => statement.body.span() != span,
        AstKind::ForOfStatement(statement) => statement.body.span() != span,
        _ => false,
    }
}

fn function_span(expression: &Expression) -> Option<Span> {
    let inner = expression.get_inner_expression();
    inner.is_function().then(|| inner.span())
}
