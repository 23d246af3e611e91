//! The points at which a function starts and ends, and those of a class.

use std::collections::HashSet;

use oxc_ast::AstKind;
use oxc_ast::ast::{
    ArrowFunctionBody, ArrowFunctionExpression, BindingIdentifier, Class, ClassElement, Declaration, Directive,
    ExportDefaultDeclarationKind, PropertyDefinition, PropertyKey, Statement,
};
use oxc_semantic::AstNode;
use oxc_span::{GetSpan, Span};

use super::finder::{Context, Finder};
use super::point::Point;
use crate::source::outline::{BindingKind, holds};

impl Finder<'_> {
    pub fn function(&mut self, node: &AstNode, context: &mut Context) {
        let index = self.functions.get(&node.span()).copied();
        let inside = |braced: Span| Span::new(braced.start + 1, braced.end - 1);
        match (node.kind(), index) {
            (AstKind::Program(program), _) => {
                let after_hashbang = program.body.first().map_or(self.text.len() as u32, |first| first.span().start);
                let end = program.body.last().map_or(after_hashbang, |last| last.span().end);
                self.add(0, Point::Body { span: Span::new(after_hashbang, end), allows_try: false });
                return self.hoist(0, after_hashbang, &program.body);
            }
            (AstKind::Function(function), Some(index)) if let Some(body) = &function.body => {
                self.body(index, inside(body.span), &body.directives, &body.statements);
                context.this_from = Some(index);
                let mut above = self.semantic.nodes().ancestor_kinds(node.id());
                self.points.traits[index].is_derived = matches!(above.next(), Some(AstKind::MethodDefinition(method)) if method.kind.is_constructor())
                    && matches!(above.nth(1), Some(AstKind::Class(class)) if class.heritage.is_some());
            }
            (AstKind::ArrowFunctionExpression(arrow), Some(index)) => {
                self.points.traits[index].this_from = context.this_from;
                match &arrow.body {
                    ArrowFunctionBody::FunctionBody(body) => {
                        self.body(index, inside(body.span), &body.directives, &body.statements);
                    }
                    body => self
                        .add(index, Point::ExpressionBody { span: self.after_arrow(arrow), expression: body.span() }),
                }
            }
            (AstKind::StaticBlock(block), Some(index)) => {
                let start = block.body.first().map_or(block.span.end - 1, |first| first.span().start);
                self.body(index, Span::new(start, block.span.end - 1), &[], &block.body);
                context.this_from = Some(index);
            }
            (AstKind::PropertyDefinition(field), Some(index)) => {
                self.points.traits[index].is_closed |= context.is_in_with;
                return self.field(index, field);
            }
            (AstKind::Class(class), _) if !context.is_in_with => return self.privates(class),
            (AstKind::WithStatement(_), _) => context.is_in_with = true,
            _ => return,
        }
        if !matches!(node.kind(), AstKind::WithStatement(_)) {
            context.function = index;
        }
        if let Some(function) = context.function {
            self.points.traits[function].is_closed |= context.is_in_with;
        }
    }

    fn body(&mut self, function: usize, inside: Span, directives: &[Directive], statements: &[Statement]) {
        let span = Span::new(directives.last().map_or(inside.start, |last| last.span.end), inside.end);
        // In a block, a function cannot share its name with a `var`, a parameter or another function.
        let mut names = declared_functions(statements).map(|name| name.name.as_str()).peekable();
        let mut allows_try = true;
        if names.peek().is_some() {
            let scoping = self.semantic.scoping();
            let own = self.outline.functions[function].bindings.iter().map(|&index| &self.outline.bindings[index]);
            let mut seen = HashSet::new();
            let hoisted = own.filter(|binding| binding.kind == BindingKind::Hoisted);
            let repeated: HashSet<_> =
                hoisted.map(|one| one.name.as_str()).filter(|name| !seen.insert(*name)).collect();
            allows_try = !names.any(|name| repeated.contains(name))
                && declared_functions(statements)
                    .all(|name| scoping.symbol_redeclarations(name.symbol_id()).is_empty())
                && !span.source_text(self.text).contains("eval(");
        }
        self.add(function, Point::Body { span, allows_try });
        self.hoist(function, span.start, statements);
    }

    pub fn hoist(&mut self, function: usize, at: u32, statements: &[Statement]) {
        let bindings = declared_functions(statements).filter_map(|name| self.outline.declared_at(name.span.start));
        let bindings: Vec<_> = bindings.collect();
        if !bindings.is_empty() {
            self.add(function, Point::Defined { at, is_end: false, bindings });
        }
    }

    fn after_arrow(&self, arrow: &ArrowFunctionExpression) -> Span {
        let from = arrow.params.span.end;
        let arrows = self.text[from as usize..].match_indices("=>").map(|(at, _)| from + at as u32);
        let comments = || self.semantic.comments_range(from..arrow.body.span().start);
        let mut arrows = arrows.filter(|&at| !comments().any(|comment| holds(comment.span, at)));
        Span::new(arrows.next().unwrap_or(from) + 2, arrow.span.end)
    }

    fn field(&mut self, function: usize, field: &PropertyDefinition) {
        let Some(value) = &field.value else { return };
        let key = match &field.key {
            _ if !value.is_anonymous_function_definition() => None,
            PropertyKey::PrivateIdentifier(private) => Some(format!("#{}", private.name)),
            key if let Some(name) =
                key.static_name().filter(|_| !key.is_expression()).and_then(|name| name.into_cow_str()) =>
            {
                Some(name.into_owned())
            }
            _ => return self.points.traits[function].is_closed = true,
        };
        self.add(function, Point::Field { field: field.span, value: value.span(), key });
    }

    fn privates(&mut self, class: &Class) {
        let private = |element: &ClassElement| match element {
            ClassElement::PropertyDefinition(field) if !field.r#static => {
                Some(format!("#{}", field.key.private_name()?))
            }
            _ => None,
        };
        let names: Vec<_> = class.body.body.iter().filter_map(private).collect();
        if !names.is_empty() {
            self.points.privates.push((class.body.span.start + 1, names));
        }
    }
}

fn declared_functions<'s, 'a>(statements: &'s [Statement<'a>]) -> impl Iterator<Item = &'s BindingIdentifier<'a>> {
    fn name<'s, 'a>(statement: &'s Statement<'a>) -> Option<&'s BindingIdentifier<'a>> {
        match statement {
            Statement::FunctionDeclaration(function) => function.id.as_ref(),
            Statement::LabeledStatement(labeled) => name(&labeled.body),
            Statement::ExportDeclaration(export) => match &export.declaration {
                Declaration::FunctionDeclaration(function) => function.id.as_ref(),
                _ => None,
            },
            Statement::ExportDefaultDeclaration(export) => match &export.declaration {
                ExportDefaultDeclarationKind::FunctionDeclaration(function) => function.id.as_ref(),
                _ => None,
            },
            _ => None,
        }
    }
    statements.iter().filter_map(name)
}
