//! The points of statements.

use oxc_ast::AstKind;
use oxc_ast::ast::{BindingIdentifier, ForStatementLeft, VariableDeclarationKind};
use oxc_semantic::AstNode;
use oxc_span::GetSpan;

use super::finder::Finder;
use super::point::Point;

impl Finder<'_> {
    pub fn statement(&mut self, node: &AstNode, function: usize) {
        let nodes = self.semantic.nodes();
        let (kind, span) = (node.kind(), node.span());
        let parent = nodes.parent_kind(node.id());
        let is_in_header = match parent {
            AstKind::ForStatement(statement) => statement.body.span() != span,
            AstKind::ForInStatement(statement) => statement.body.span() != span,
            AstKind::ForOfStatement(statement) => statement.body.span() != span,
            _ => false,
        };
        if matches!(parent, AstKind::ForOfStatement(statement) if statement.r#await) && !is_in_header {
            self.points.traits[function].leaves_unseen = true;
            self.add(function, Point::Resumed { span });
        }
        let left = match parent {
            AstKind::ForInStatement(statement) => Some(&statement.left),
            AstKind::ForOfStatement(statement) => Some(&statement.left),
            _ => None,
        };
        if let Some(ForStatementLeft::VariableDeclaration(list)) = left.filter(|_| !is_in_header) {
            let names = list.declarations.iter().flat_map(|one| one.id.get_binding_identifiers());
            let bindings = names.filter_map(|name| self.outline.declared_at(name.span.start)).collect();
            self.add(function, Point::Bound { body: span, bindings });
        }
        let is_class = matches!(kind, AstKind::Class(class) if class.is_declaration());
        let is_runnable = is_class
            || matches!(kind, AstKind::VariableDeclaration(_) | AstKind::DebuggerStatement(_))
            || kind.is_module_declaration()
            || (kind.is_statement() && !matches!(kind, AstKind::BlockStatement(_) | AstKind::LabeledStatement(_)));
        if is_runnable && !is_in_header && !parent.is_module_declaration() {
            let mut above = nodes.ancestor_kinds(node.id()).peekable();
            let labels = std::iter::from_fn(|| above.next_if(|kind| matches!(kind, AstKind::LabeledStatement(_))));
            let with_labels = labels.last().map_or(span, |label| label.span());
            let is_in_list = matches!(
                above.next(),
                Some(AstKind::Program(_) | AstKind::FunctionBody(_) | AstKind::BlockStatement(_))
                    | Some(AstKind::StaticBlock(_) | AstKind::SwitchCase(_))
            );
            let is_open = matches!(kind, AstKind::VariableDeclaration(_) | AstKind::ExpressionStatement(_))
                || matches!(kind, AstKind::ReturnStatement(_) | AstKind::ThrowStatement(_))
                || kind.is_module_declaration();
            let lacks_semicolon = is_open && !span.source_text(self.text).ends_with(';');
            self.add(function, Point::Statement { span, with_labels, needs_braces: !is_in_list, lacks_semicolon });
        }
        let declared = |name: &BindingIdentifier| self.outline.declared_at(name.span.start);
        match kind {
            AstKind::ReturnStatement(statement) => {
                self.add(function, Point::Return { span, value: statement.argument.as_ref().map(GetSpan::span) });
            }
            AstKind::BlockStatement(block) => self.hoist(function, span.start + 1, &block.body),
            AstKind::TryStatement(statement) => {
                let finalizer = statement.finalizer.as_ref().map(|block| block.span);
                self.add(function, Point::Try { block: statement.block.span, finalizer });
            }
            AstKind::Class(class) if is_class => {
                self.add(
                    function,
                    Point::Defined {
                        at: span.end,
                        is_end: true,
                        bindings: class.id.iter().filter_map(declared).collect(),
                    },
                );
            }
            AstKind::VariableDeclaration(list) if list.kind.is_using() => {
                self.points.traits[function].leaves_unseen |= list.kind == VariableDeclarationKind::AwaitUsing;
            }
            AstKind::VariableDeclaration(list) if !is_in_header || matches!(parent, AstKind::ForStatement(_)) => {
                for declarator in list.declarations.iter().filter(|one| one.init.is_some()) {
                    // A `var` that is declared again has its binding at the first declaration.
                    let names = declarator.id.get_binding_identifiers().into_iter();
                    let bindings = names.filter_map(|name| self.outline.lookup(&name.name, name.span.start, function));
                    let bindings = bindings.collect();
                    self.add(function, Point::Declared { at: declarator.span.end, bindings });
                }
            }
            _ => {}
        }
    }
}
