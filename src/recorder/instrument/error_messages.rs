//! Finds what `runtime/error-messages.js` needs to restore an error message that quotes an instrumented function.

use oxc_ast::AstKind;
use oxc_ast::ast::{Argument, ArrowFunctionBody, CallExpression, Expression, FunctionBody, MethodDefinition};
use oxc_span::{GetSpan, Span};

use super::edits::marked;
use crate::probe::PROBE;
use crate::source::SyntaxTree;

/// Returns false if `text` certainly has no `catch` clause and no rejection handler.
pub fn may_have_handlers(text: &str) -> bool {
    text.contains("catch") || text.contains("then")
}

/// Adds a `restoreError` call to each `catch` clause and inline rejection handler if `instruments_handlers` is true.
///
/// `insertions` must be sorted by byte offset into the script of `tree`, and stays sorted. Returns the span that V8
/// quotes of each function and class that contains an insertion, outermost first. An invalid script has none.
pub fn prepare_error_messages(
    tree: &SyntaxTree,
    insertions: &mut Vec<(u32, String)>,
    instruments_handlers: bool,
) -> Vec<Span> {
    let mut collector = Collector { text: tree.semantic.source_text(), ..Collector::default() };
    if tree.syntax_error.is_none() {
        tree.semantic.nodes().iter().for_each(|node| collector.add_node(node.kind()));
    }
    let Collector { mut definitions, handler_insertions, .. } = collector;
    if instruments_handlers {
        insertions.extend(handler_insertions);
        // The sort is stable, so a handler's insertion follows the others at its offset.
        insertions.sort_by_key(|(offset, _)| *offset);
    }
    definitions.retain(|span| {
        let index = insertions.partition_point(|(offset, _)| *offset <= span.start);
        insertions.get(index).is_some_and(|(offset, _)| *offset <= span.end)
    });
    definitions
}

#[derive(Default)]
struct Collector<'t> {
    text: &'t str,
    definitions: Vec<Span>,
    handler_insertions: Vec<(u32, String)>,
}

impl Collector<'_> {
    fn add_node(&mut self, node: AstKind) {
        match node {
            AstKind::Function(_)
            | AstKind::ArrowFunctionExpression(_)
            | AstKind::Class(_)
            | AstKind::ObjectMethodProperty(_) => {
                self.definitions.push(node.span());
            }
            AstKind::MethodDefinition(method) => self.add_method(method),
            // The error is restored before the clause's parameter destructures it.
            AstKind::TryStatement(statement)
                if statement.handler.as_ref().is_some_and(|clause| clause.param.is_some()) =>
            {
                let closing = format!("catch(e){{{PROBE}.restoreError(e);throw e}}}}");
                self.handler_insertions.push((statement.block.span.start, marked("{try")));
                self.handler_insertions.push((statement.block.span.end, marked(&closing)));
            }
            AstKind::CallExpression(call) => self.handler_insertions.extend(instrument_rejection_handler(call)),
            _ => {}
        }
    }

    /// V8's text of a method omits `static`.
    fn add_method(&mut self, method: &MethodDefinition) {
        let text = method.span.source_text(self.text);
        let quoted = text.strip_prefix("static").filter(|_| method.r#static).map_or(text, str::trim_start);
        self.definitions.push(method.span.shrink_left((text.len() - quoted.len()) as u32));
    }
}

/// The insertion for the function literal in `.catch(handler)` or `.then(_, handler)`. It is a prefix with no closing
/// part, so it is valid inside any other insertions.
fn instrument_rejection_handler(call: &CallExpression) -> Option<(u32, String)> {
    let Expression::StaticMemberExpression(callee) = &call.callee else { return None };
    let index = ["catch", "then"].iter().position(|name| callee.property.name == *name)?;
    let get_start = |body: &FunctionBody| Some(body.statements.first()?.span().start);
    let (parameters, offset, suffix) = match call.arguments.get(index)? {
        Argument::ArrowFunctionExpression(arrow) => match &arrow.body {
            ArrowFunctionBody::FunctionBody(body) => (&arrow.params, get_start(body)?, ";"),
            expression => (&arrow.params, expression.span().start, "?0:"),
        },
        Argument::FunctionExpression(function) => (&function.params, get_start(function.body.as_deref()?)?, ";"),
        _ => return None,
    };
    let name = &parameters.items.first()?.pattern.get_binding_identifier()?.name;
    Some((offset, marked(&format!("{PROBE}.restoreError({name}){suffix}"))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::{Compilation, GeneratedScript, Position};

    fn parse_and_prepare(text: &str, insertions: &mut Vec<(u32, String)>, instruments_handlers: bool) -> Vec<Span> {
        let compilation = Compilation { origin: Position::default(), is_module: false };
        GeneratedScript::parse_with(text.to_owned().into(), compilation, |_, tree| {
            prepare_error_messages(tree, insertions, instruments_handlers)
        })
        .unwrap()
    }

    #[test]
    fn returns_the_quoted_spans_that_contain_an_insertion() {
        let text = "class A { static  async m() { X } n() {} }; ({ get p() { return () => X } })";
        let mut insertions = text.match_indices('X').map(|(offset, _)| (offset as u32, String::new())).collect();
        let spans = parse_and_prepare(text, &mut insertions, false);
        let quoted: Vec<_> = spans.iter().map(|span| span.source_text(text)).collect();
        for expected in [&text[..42], "async m() { X }", "get p() { return () => X }", "() => X"] {
            assert!(quoted.contains(&expected), "{expected} is not in {quoted:?}");
        }
        assert!(!quoted.contains(&"n() {}"));
    }

    #[test]
    fn instruments_only_the_handlers_that_receive_an_error() {
        let count_insertions = |text| {
            let mut insertions = Vec::new();
            parse_and_prepare(text, &mut insertions, true);
            insertions.len()
        };
        assert_eq!(count_insertions("try {} catch ({ message }) {}"), 2);
        assert_eq!(count_insertions("p.then(a => a, b => b).catch(function (c) { return c })"), 2);
        assert_eq!(count_insertions("try {} catch {} p.then(a => a).catch(() => 1).catch(handler)"), 0);
        assert_eq!(count_insertions("try {} catch (error) { let error }"), 0);
    }
}
