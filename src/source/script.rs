//! A script as V8 compiles it. It is parsed once, for the links to all its sources and for the instrumenter.

use std::sync::Arc;

use oxc_allocator::Allocator;
use oxc_semantic::{Semantic, SemanticBuilder};
use oxc_span::SourceType;

use super::outline::{Outline, get_fatal_error, parse_program, with_parser_stack};
use super::{Lines, Position};

/// How V8 was given a script.
#[derive(Clone, Copy)]
pub struct Compilation {
    /// The position of its first character.
    pub origin: Position,
    /// It is known to be an ES module, where `await /a/` is no division.
    pub is_module: bool,
}

#[derive(Clone)]
pub struct GeneratedScript {
    pub text: Arc<String>,
    /// In V8's coordinates.
    pub lines: Arc<Lines>,
    pub outline: Arc<Outline>,
}

/// The full tree from which the outline of a [`GeneratedScript`] was built.
pub struct SyntaxTree<'a> {
    pub semantic: Semantic<'a>,
    /// The first error that the parser recovered from, or that the semantic check found.
    pub syntax_error: Option<String>,
}

impl GeneratedScript {
    /// The error is the parser's first message.
    pub fn parse(text: Arc<String>, compilation: Compilation) -> Result<Self, String> {
        Self::parse_with(text, compilation, |script, _| script)
    }

    /// Like [`Self::parse`], and returns the result of `visit`, which is called while the syntax tree exists.
    pub fn parse_with<T: Send>(
        text: Arc<String>,
        Compilation { origin, is_module }: Compilation,
        visit: impl FnOnce(Self, &SyntaxTree) -> T + Send,
    ) -> Result<T, String> {
        with_parser_stack(|| {
            let allocator = Allocator::default();
            let language = if is_module { SourceType::mjs() } else { SourceType::unambiguous() };
            let mut parsed = parse_program(&allocator, &text, language);
            if !is_module && !parsed.diagnostics.is_empty() {
                let as_module = parse_program(&allocator, &text, SourceType::mjs());
                if parsed.fatal_error || !as_module.fatal_error {
                    parsed = as_module;
                }
            }
            if let Some((message, _)) = get_fatal_error(&parsed) {
                return Err(message);
            }
            let built =
                SemanticBuilder::new().with_build_nodes(true).with_check_syntax_error(true).build(&parsed.program);
            let syntax_error = parsed.diagnostics.first().or(built.diagnostics.first()).map(ToString::to_string);
            let script = Self {
                text: text.clone(),
                lines: Lines::starting_at(&text, origin).into(),
                outline: Outline::build(&built.semantic, &text).into(),
            };
            Ok(visit(script, &SyntaxTree { semantic: built.semantic, syntax_error }))
        })?
    }
}
