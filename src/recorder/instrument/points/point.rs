//! An instrumentation point is a position in a script at which code can be inserted.

use std::collections::HashMap;

use oxc_span::Span;
use rustc_hash::FxHashSet;

use super::super::calls::Calls;
use super::super::position::Quoted;
use super::super::storage::Stored;
use crate::facts::SiteKind;
use crate::source::outline::Anchor;

pub struct Points {
    /// Each with the outline's function that it is in, and before the points inside it.
    pub all: Vec<(usize, Point)>,
    /// For each function of the outline.
    pub traits: Vec<Traits>,
    /// For each binding of the outline.
    pub stored: Vec<Stored>,
    /// By the span of each statement.
    pub calls: HashMap<Span, Calls>,
    /// For each class with private fields: where its body starts, and their names.
    pub privates: Vec<(u32, Vec<String>)>,
    /// The spans of the statements that a step can go before.
    pub(super) statements: FxHashSet<Span>,
}

impl Points {
    pub fn has_statement(&self, statement: &crate::source::outline::Statement) -> bool {
        self.statements.contains(&statement.span) && !self.traits[statement.function].is_closed
    }
}

#[derive(Clone, Copy, Default)]
pub struct Traits {
    /// It cannot be instrumented: within `with`, a proxy would see each name that is looked up.
    pub is_closed: bool,
    /// It can leave the stack where no code can be put: in `for await`, `await using` or `yield*`.
    pub leaves_unseen: bool,
    /// It is the constructor of a class that extends another, so it starts with no `this`.
    pub is_derived: bool,
    /// For an arrow function, the function whose body holds it and whose `this` it has.
    pub this_from: Option<usize>,
}

pub enum Point {
    /// A function's statements. A `try` around them makes its function declarations those of a block, which some forbid.
    Body {
        span: Span,
        allows_try: bool,
    },
    /// All that follows an arrow, if that is an expression.
    ExpressionBody {
        span: Span,
        expression: Span,
    },
    /// A field's value. An anonymous function takes its name from the field's key.
    Field {
        field: Span,
        value: Span,
        key: Option<String>,
    },
    Statement {
        span: Span,
        with_labels: Span,
        needs_braces: bool,
        lacks_semicolon: bool,
    },
    Return {
        span: Span,
        value: Option<Span>,
    },
    /// Where the functions of a block, or a class, have their values.
    Defined {
        at: u32,
        /// `at` ends a statement, and does not start one.
        is_end: bool,
        bindings: Vec<usize>,
    },
    /// The end of a declarator.
    Declared {
        at: u32,
        bindings: Vec<usize>,
    },
    /// The body of a loop that gives these variables their values.
    Bound {
        body: Span,
        bindings: Vec<usize>,
    },
    /// `is_name` is set where the source must have that very word.
    Value {
        span: Span,
        anchor: Anchor,
        kind: SiteKind,
        is_name: bool,
        /// It is a call, or a chain that starts with one.
        is_call: bool,
        /// Where V8 would have placed an error that it places at the wrapping call.
        position: Option<u32>,
    },
    /// An expression whose value is the one that was written, or for `x++` the one that is `step` away.
    Write {
        span: Span,
        anchor: Anchor,
        binding: Option<usize>,
        step: i8,
    },
    /// An `await` or a `yield`.
    Pause {
        span: Span,
        operand: Option<Span>,
        anchor: Anchor,
        quoted: Quoted,
        is_delegating: bool,
    },
    Super {
        span: Span,
    },
    Try {
        block: Span,
        finalizer: Option<Span>,
    },
    /// A call or a `new`, with the offset of its callee's name.
    Call {
        span: Span,
        name: u32,
        after_arguments: u32,
        has_arguments: bool,
    },
    /// A loop's test or update, which runs after its body.
    LoopPart {
        statement: Span,
        span: Span,
    },
    /// The body of a `for…of` or `for…in`, after which its header runs again.
    LoopBody {
        statement: Span,
        span: Span,
    },
    /// The block of a `catch`.
    Handler {
        span: Span,
    },
    /// The body of a `for await`.
    Resumed {
        span: Span,
    },
}
