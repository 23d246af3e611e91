//! Finds the instrumentation points of a script. It knows nothing of the source.

mod expressions;
mod finder;
mod functions;
mod point;
mod statements;
mod stops;

use oxc_ast::AstKind;
use oxc_span::GetSpan;
use rustc_hash::FxHashSet;

use self::finder::{Context, Finder};
use self::point::Traits;
pub use self::point::{Point, Points};
use super::calls;
use super::storage::classify;
use crate::source::{GeneratedScript, SyntaxTree};

/// `tree` must be the syntax tree of `script`. The error completes "It was loaded, but".
pub fn find(GeneratedScript { text, outline, .. }: &GeneratedScript, tree: &SyntaxTree) -> Result<Points, String> {
    // Braces around its code could make it valid.
    if let Some(error) = &tree.syntax_error {
        return Err(format!("its script is not valid: {}", error.trim_end_matches('.')));
    }
    let semantic = &tree.semantic;
    let functions = outline.functions.iter().enumerate().skip(1);
    let mut finder = Finder {
        text,
        outline,
        semantic,
        functions: functions.map(|(index, function)| (function.span, index)).collect(),
        points: Points {
            all: Vec::new(),
            traits: vec![Traits::default(); outline.functions.len()],
            stored: classify(semantic, outline),
            calls: calls::by_statement(semantic, outline),
            privates: Vec::new(),
            statements: FxHashSet::default(),
        },
    };
    finder.visit_nodes();
    Ok(finder.points)
}

impl Finder<'_> {
    fn visit_nodes(&mut self) {
        let nodes = self.semantic.nodes();
        let mut contexts = vec![Context { function: Some(0), ..Context::default() }; nodes.len()];
        for node in nodes.iter() {
            let mut context = contexts[nodes.parent_id(node.id()).index()];
            let is_value_of_field = matches!(nodes.parent_kind(node.id()), AstKind::PropertyDefinition(field) if field.key.span() != node.span());
            if is_value_of_field || matches!(node.kind(), AstKind::FormalParameters(_)) {
                (context.function, context.this_from) = (None, None);
            }
            if let Some(function) = context.function {
                self.statement(node, function);
                self.for_stops(node, function);
                self.expression(node, function);
            }
            self.function(node, &mut context);
            contexts[node.id().index()] = context;
        }
    }
}
