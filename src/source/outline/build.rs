//! Parses a text into an outline.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_parser::{ParseOptions, Parser, ParserReturn};
use oxc_semantic::{AstNode, Semantic, SemanticBuilder};
use oxc_span::{GetSpan, SourceType, Span};

use super::{Function, Operation, Outline, Statement, bindings, functions, statements};

/// The parser recurses, and deeply nested code must not overflow the caller's stack.
const PARSER_STACK_BYTES: usize = 512 << 20;

static HAS_PARSER_FAILED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The current thread was started by [`with_parser_stack`].
    static HAS_PARSER_STACK: Cell<bool> = const { Cell::new(false) };
}

impl Outline {
    /// The error is the parser's first message, with its byte offset.
    pub fn parse(text: &str, language: SourceType) -> Result<Self, (String, u32)> {
        let parse = || {
            let allocator = Allocator::default();
            let parsed = parse_program(&allocator, text, language);
            if let Some(error) = get_fatal_error(&parsed) {
                return Err(error);
            }
            Ok(Self::build(&SemanticBuilder::new().with_build_nodes(true).build(&parsed.program).semantic, text))
        };
        with_parser_stack(parse).map_err(|problem| (problem, 0))?
    }

    /// `semantic` must be of a program that [`parse_program`] made from `text`.
    pub(in crate::source) fn build(semantic: &Semantic, text: &str) -> Self {
        build(semantic, text.len() as u32)
    }
}

pub fn parse_program<'a>(allocator: &'a Allocator, text: &'a str, language: SourceType) -> ParserReturn<'a> {
    let options =
        ParseOptions { allow_return_outside_function: true, preserve_parens: false, ..ParseOptions::default() };
    Parser::new(allocator, text, language).with_options(options).parse()
}

/// Returns the message and byte offset of the first error, if the parser could not recover.
pub fn get_fatal_error(parsed: &ParserReturn) -> Option<(String, u32)> {
    let error = parsed.diagnostics.first().filter(|_| parsed.fatal_error)?;
    Some((error.to_string(), error.labels.first().map_or(0, |label| label.offset())))
}

/// Runs `work`, which recurses over a syntax tree, on a stack that is deep enough for it. A panic becomes an error.
pub fn with_parser_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, String> {
    let outcome = if HAS_PARSER_STACK.get() {
        Ok(catch_unwind(AssertUnwindSafe(work)))
    } else {
        let run = || {
            HAS_PARSER_STACK.set(true);
            work()
        };
        let builder = thread::Builder::new().stack_size(PARSER_STACK_BYTES);
        thread::scope(|threads| builder.spawn_scoped(threads, run).map(|parser| parser.join()))
    };
    HAS_PARSER_FAILED.fetch_or(!matches!(outcome, Ok(Ok(_))), Ordering::SeqCst);
    outcome.map_err(|error| error.to_string())?.map_err(|_| "the parser failed".to_owned())
}

/// Returns whether [`with_parser_stack`] has failed in this process, as it does when memory or threads run out.
/// A syntax error may then have another cause than its text.
pub fn has_parser_failed() -> bool {
    HAS_PARSER_FAILED.load(Ordering::SeqCst)
}

/// What encloses a node, or is the node.
#[derive(Clone, Copy, Default)]
pub(super) struct Around {
    pub function: usize,
    statement: Option<usize>,
}

fn build(semantic: &Semantic, length: u32) -> Outline {
    let nodes = semantic.nodes();
    let whole = Span::new(0, length);
    let top_level = Function { span: whole, body: whole, ..Function::default() };
    let mut outline = Outline { functions: vec![top_level], ..Outline::default() };
    let mut arounds = vec![Around::default(); nodes.len()];
    let mut defined = Vec::new();
    for node in nodes.iter().skip(1) {
        let mut around = arounds[nodes.parent_id(node.id()).index()];
        let function = functions::describe(node, semantic);
        // A field's initialiser is a function to V8, and the field is that function's one statement. So is a static block.
        let is_field = matches!(node.kind(), AstKind::PropertyDefinition(_) | AstKind::StaticBlock(_));
        let outer_function = around.function;
        if let Some(function) = function {
            outline.functions.push(Function { parent: Some(outer_function), ..function });
            around.function = outline.functions.len() - 1;
        }
        if let Some(found) = statements::describe(node, nodes) {
            defined.extend(found.defines.map(|span| (outline.statements.len(), span)));
            outline.statements.push(Statement {
                span: found.span,
                kind: found.kind,
                function: if is_field { around.function } else { outer_function },
                parent: around.statement,
                defines: None,
                start: found.start,
            });
            around.statement = Some(outline.statements.len() - 1);
        }
        note_details(&mut outline, node, around.function);
        if let AstKind::IdentifierReference(name) = node.kind()
            && let used = semantic.scoping().get_reference(name.reference_id())
            && used.is_value()
            && used.symbol_id().is_none()
        {
            outline.globals.push(name.span);
        }
        if let Some((anchor, span)) = Operation::of(node.kind()) {
            outline.operations.entry(anchor).or_insert(span);
        }
        arounds[node.id().index()] = around;
    }
    for (statement, span) in defined {
        let first = outline.functions.partition_point(|function| function.span.start < span.start).max(1);
        outline.statements[statement].defines =
            (first..outline.functions.len()).take(2).find(|&i| outline.functions[i].span == span);
    }
    outline.bindings = bindings::collect(semantic, &|node| arounds[node.index()].function, whole);
    for (index, binding) in outline.bindings.iter().enumerate() {
        outline.functions[binding.function].bindings.push(index);
        outline.by_name.entry(binding.name.clone()).or_default().push(index);
    }
    outline.by_name.values_mut().for_each(|named| named.sort_by_key(|&index| outline.bindings[index].function));
    outline
}

fn note_details(outline: &mut Outline, node: &AstNode, function: usize) {
    match node.kind() {
        AstKind::BlockStatement(_) | AstKind::FunctionBody(_) | AstKind::ClassBody(_) | AstKind::TSModuleBlock(_) => {
            outline.bodies.push(node.span());
        }
        AstKind::SwitchStatement(switch) => {
            outline.bodies.push(Span::new(switch.discriminant.span().end, switch.span.end))
        }
        AstKind::TSEnumDeclaration(_) => outline.enums.push(node.span()),
        AstKind::ThisExpression(_) | AstKind::Super(_) => {
            let mut current = Some(function);
            while let Some(function) = current.map(|index| &mut outline.functions[index]) {
                function.mentions_this = true;
                current = function.parent.filter(|_| function.is_arrow);
            }
        }
        AstKind::CallExpression(call) if call.callee.is_super() => {
            outline.functions[function].this_ready_at = Some(call.span.end);
        }
        _ => {}
    }
}
