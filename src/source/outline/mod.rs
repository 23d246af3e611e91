//! What a debugger needs of a syntax tree: statements, functions and bindings. Offsets are bytes.
//!
//! One shape serves both a source file and the script that was generated from it.

mod bindings;
mod build;
mod expressions;
mod functions;
mod operations;
mod starts;
mod statements;

use std::cmp::Reverse;
use std::sync::OnceLock;

use crate::facts::TOP_LEVEL;
use oxc_span::Span;
use rustc_hash::FxHashMap;

pub(super) use self::build::{get_fatal_error, parse_program};
pub use self::build::{has_parser_failed, with_parser_stack};
pub use self::operations::{Anchor, Operation};
pub use self::starts::Start;

/// Statements and functions are in source order, each before those inside it.
#[derive(Debug, Default)]
pub struct Outline {
    pub statements: Vec<Statement>,
    /// Function 0 is the top level.
    pub functions: Vec<Function>,
    /// In the order of their declarations.
    pub bindings: Vec<Binding>,
    /// Blocks, and the bodies of functions, classes and switches.
    pub bodies: Vec<Span>,
    pub enums: Vec<Span>,
    /// Each use of a name that the text does not declare, in order.
    pub globals: Vec<Span>,
    /// The expressions whose values a recording logs.
    pub operations: FxHashMap<Anchor, Span>,
    /// Of a source file that does not parse: the line and the parser's message.
    pub syntax_error: Option<String>,
    /// Of a source file: the parts that are JavaScript or TypeScript, which is all but a component's markup.
    pub(super) script_spans: Vec<Span>,
    /// The bindings of each name, sorted by their functions.
    by_name: FxHashMap<String, Vec<usize>>,
    /// The offset and binding of every reference, in source order.
    references: OnceLock<Vec<(u32, usize)>>,
}

#[derive(Debug)]
pub struct Statement {
    pub span: Span,
    pub kind: StatementKind,
    pub function: usize,
    /// The enclosing statement, which may be in an outer function.
    pub parent: Option<usize>,
    /// The function that this statement does nothing but define.
    pub defines: Option<usize>,
    /// `None` if V8 has no location that runs first in it, and only once.
    pub start: Option<Start>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatementKind {
    Plain,
    Import,
    Loop,
    Class,
    /// The body of an arrow function that has no braces.
    ExpressionBody,
    Block,
    Try,
    /// A label, a `case`, a namespace or a static block. Like a block or a `try`, it starts where its first statement does.
    Container,
    /// It declares something, and V8 has no place to stop at it.
    Declaration,
}

#[derive(Debug, Default)]
pub struct Function {
    pub span: Span,
    pub body: Span,
    pub parent: Option<usize>,
    pub name: Option<String>,
    /// Another name that a stop may use: `api.get` for a method of an object, or the constant that wraps it.
    pub alias: Option<String>,
    pub is_arrow: bool,
    pub is_method: bool,
    /// A static block, or the initialiser of a static field.
    pub runs_with_class: bool,
    pub is_async: bool,
    pub is_generator: bool,
    /// A parameter has a default, a pattern or `...`. V8 then puts the body's variables in a scope of their own.
    pub has_complex_parameters: bool,
    /// It, or an arrow function within it, uses its `this`.
    pub mentions_this: bool,
    /// In a derived class's constructor: where `super(…)` has returned.
    pub this_ready_at: Option<u32>,
    /// The bindings that it declares, in order.
    pub bindings: Vec<usize>,
}

#[derive(Debug)]
pub struct Binding {
    pub name: String,
    /// The declaring identifier.
    pub span: Span,
    pub scope: Span,
    pub function: usize,
    pub kind: BindingKind,
    /// In source order.
    pub references: Vec<Reference>,
    /// An inner function uses it. V8 keeps no other outer variable for an inner function.
    pub is_captured: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum BindingKind {
    /// A parameter, or a `var` with a value.
    Plain,
    /// A function, or a bare `var`. V8 keeps it only if it is used.
    Hoisted,
    /// A function or class expression's name for itself.
    OwnName,
    /// `let`, `const` or `class`, which has a value only within `live`.
    Lexical { live: Span },
    /// `export` is `None` for a namespace.
    Import { export: Option<String> },
}

#[derive(Debug)]
pub struct Reference {
    pub span: Span,
    /// The property that is read from it, as in `rates.vat`.
    pub member: Option<String>,
}

/// The start of the name under which Vite holds an imported module.
pub(super) const VITE_IMPORT: &str = "__vite_ssr_import_";

pub fn holds(span: Span, offset: u32) -> bool {
    span.start <= offset && offset < span.end
}

impl Outline {
    /// The innermost statement at an offset.
    pub fn statement_at(&self, offset: u32) -> Option<usize> {
        let last = self.statements.partition_point(|statement| statement.span.start <= offset).checked_sub(1);
        self.statement_and_above(last).find(|&index| holds(self.statements[index].span, offset))
    }

    pub fn statement_and_above(&self, statement: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(statement, |&index| self.statements[index].parent)
    }

    /// For an offset in code that runs as its class is defined, the start of the statement that defines that class.
    /// V8 gives such a definition no position, so its own stack has that of whatever ran before.
    pub fn defining_statement(&self, offset: u32) -> Option<u32> {
        let function = Some(&self.functions[self.function_at(offset)]).filter(|function| function.runs_with_class)?;
        let mut above = self.statement_and_above(self.statement_at(offset)).map(|index| &self.statements[index]);
        Some(above.find(|statement| statement.span.start < function.span.start && statement.runs())?.span.start)
    }

    /// The statements around a statement, within its function, innermost first.
    pub fn enclosing(&self, statement: usize) -> impl Iterator<Item = usize> {
        let Statement { parent, function, .. } = self.statements[statement];
        self.statement_and_above(parent).take_while(move |&above| self.statements[above].function == function)
    }

    /// The statements that lie within a span, at any depth.
    pub fn statements_in(&self, span: Span) -> impl Iterator<Item = usize> {
        let first = self.statements.partition_point(|statement| statement.span.start < span.start);
        (first..self.statements.len())
            .take_while(move |&index| self.statements[index].span.start < span.end)
            .filter(move |&index| self.statements[index].span.end <= span.end)
    }

    /// The statements of one function within a span that V8 can stop at, in order.
    pub fn steps_in(&self, span: Span, function: usize) -> impl Iterator<Item = usize> {
        self.statements_in(span).filter(move |&i| self.statements[i].function == function && self.statements[i].runs())
    }

    pub fn steps_of(&self, function: usize) -> impl Iterator<Item = usize> {
        self.steps_in(self.functions[function].body, function)
    }

    /// Whether a statement is the block of a `try`, `catch` or `finally`.
    pub fn is_part_of_try(&self, block: &Statement) -> bool {
        block.parent.is_some_and(|parent| self.statements[parent].kind == StatementKind::Try)
    }

    /// The innermost function at an offset. A function's first character still belongs to the code around it.
    pub fn function_at(&self, offset: u32) -> usize {
        let last = self.functions.partition_point(|function| function.span.start < offset).checked_sub(1);
        self.function_and_above(last.unwrap_or(0)).find(|&i| holds(self.functions[i].span, offset)).unwrap_or(0)
    }

    /// Like [`Self::function_at`], but a statement that starts at the offset decides, as a field does for its value.
    pub fn function_of(&self, offset: u32) -> usize {
        let starting =
            self.statement_at(offset).map(|index| &self.statements[index]).filter(|s| s.span.start == offset);
        starting.map_or_else(|| self.function_at(offset), |statement| statement.function)
    }

    pub fn function_and_above(&self, function: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(function), |&index| self.functions[index].parent)
    }

    /// A function's name, as a stack shows it.
    pub fn function_name(&self, function: usize) -> &str {
        self.functions[function].name.as_deref().unwrap_or(if function == 0 { TOP_LEVEL } else { "(anonymous)" })
    }

    /// Whether a binding is in a scope within its function. At the return itself, V8 sees no such scope.
    pub fn is_nested(&self, binding: &Binding) -> bool {
        let function = &self.functions[binding.function];
        binding.scope != function.span || (function.has_complex_parameters && holds(function.body, binding.span.start))
    }

    /// Whether any scope has this name.
    pub fn declares(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// The binding that a name means at an offset of a function.
    pub fn lookup(&self, name: &str, offset: u32, function: usize) -> Option<usize> {
        // A function with no braces returns just past its last character.
        let offset = offset.min(self.functions[function].span.end.saturating_sub(1));
        let named = self.by_name.get(name)?;
        let list_declared = |function: usize| {
            let first = named.partition_point(|&index| self.bindings[index].function < function);
            named[first..].iter().copied().take_while(move |&index| self.bindings[index].function == function)
        };
        let declared = self.function_and_above(function).flat_map(list_declared);
        let visible = declared.filter(|&index| holds(self.bindings[index].scope, offset));
        visible.min_by_key(|&index| (self.bindings[index].scope.size(), Reverse(index)))
    }

    /// A function's parameters and locals, then the outer variables and imports that it mentions.
    pub fn variables_of(&self, function: usize) -> Vec<usize> {
        let is_local = |index: &usize| {
            let binding = &self.bindings[*index];
            binding.function == function && !matches!(binding.kind, BindingKind::Import { .. } | BindingKind::OwnName)
        };
        let is_outer = |index: &usize| {
            !is_local(index) && self.function_and_above(function).any(|above| above == self.bindings[*index].function)
        };
        let (references, span) = (self.list_references(), self.functions[function].span);
        let [first, end] = [span.start, span.end].map(|limit| references.partition_point(|&(at, _)| at < limit));
        let mut outer: Vec<_> = references[first..end].iter().map(|&(_, binding)| binding).filter(is_outer).collect();
        outer.sort_unstable();
        outer.dedup();
        self.functions[function].bindings.iter().copied().filter(is_local).chain(outer).collect()
    }

    fn list_references(&self) -> &[(u32, usize)] {
        self.references.get_or_init(|| {
            let mut references = Vec::new();
            for (index, binding) in self.bindings.iter().enumerate() {
                references.extend(binding.references.iter().map(|reference| (reference.span.start, index)));
            }
            references.sort_unstable();
            references
        })
    }

    /// The binding whose declaring identifier is at an offset.
    pub fn declared_at(&self, offset: u32) -> Option<usize> {
        let last = self.bindings.partition_point(|binding| binding.span.start <= offset).checked_sub(1);
        last.filter(|&index| holds(self.bindings[index].span, offset))
    }
}

impl Statement {
    pub fn runs(&self) -> bool {
        use StatementKind::{Block, Container, Declaration, Try};
        !matches!(self.kind, Block | Try | Container | Declaration)
    }

    /// It runs where it is written, as an import does not.
    pub fn is_step(&self) -> bool {
        self.runs() && self.kind != StatementKind::Import
    }
}

impl Function {
    /// A module, a field's initialiser and a static block are functions only to V8.
    pub fn is_written(&self) -> bool {
        self.span != self.body
    }
}

impl Binding {
    /// Where it is declared, then each place where it is used.
    pub fn offsets(&self) -> impl Iterator<Item = u32> {
        [self.span.start].into_iter().chain(self.references.iter().map(|reference| reference.span.start))
    }

    pub fn is_import(&self) -> bool {
        matches!(self.kind, BindingKind::Import { .. })
    }
}
