//! The nodes of a tree.

use oxc_span::Span;

/// An index into a tree's nodes.
pub type Id = usize;

pub struct Node {
    pub span: Span,
    pub parent: Id,
    /// The function or field around it, or 0.
    pub function: Id,
    /// The first node after those inside it.
    pub end: Id,
    pub syntax: Syntax,
}

pub struct Symbol {
    pub declaration: Id,
    /// The names through which it is given a value, with its declaration.
    pub targets: Vec<Id>,
}

pub enum Key {
    Name(String),
    Computed(Id),
}

impl Key {
    pub fn name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }
}

/// A pattern has the nodes of the literal that it looks like.
pub enum Syntax {
    /// It has the value of this node: a type assertion, an optional chain, a comma.
    Wrapper(Id),
    /// `symbol` is an index into the tree's symbols, and `None` for a global.
    Name {
        name: String,
        symbol: Option<usize>,
    },
    This,
    /// With the JSON that a log has for it, where that is sure.
    Literal(Option<String>),
    Member {
        object: Id,
        key: Key,
    },
    Call {
        callee: Id,
        arguments: Vec<Id>,
        is_new: bool,
    },
    /// Also a pattern's rest.
    Spread(Id),
    Await(Id),
    Yield,
    Conditional {
        test: Id,
        then: Id,
        otherwise: Id,
    },
    /// `&&`, `||` or `??`.
    Logical {
        left: Id,
        operator: &'static str,
        right: Id,
    },
    /// Also a declarator. `is_copy` is false for `+=` and its like, and `is_optional` true for `??=` and its like.
    Assignment {
        target: Id,
        value: Id,
        is_copy: bool,
        is_optional: bool,
    },
    /// `++` or `--`.
    Update(Id),
    Delete(Id),
    Object(Vec<Id>),
    Property {
        key: Key,
        value: Id,
    },
    Array(Vec<Id>),
    /// A part of a pattern, with the value that it gets in place of `undefined`.
    Default {
        value: Id,
    },
    /// `result` is an arrow function's expression.
    Function {
        result: Option<Id>,
        is_async: bool,
        is_generator: bool,
    },
    /// `is_field` is set where TypeScript also makes it a field.
    Parameter {
        index: usize,
        default: Option<Id>,
        is_field: bool,
    },
    CatchParameter,
    /// `name` is the export's, and `*` for the whole module.
    Import {
        name: String,
        from: String,
    },
    Class,
    Field {
        key: Key,
        value: Option<Id>,
    },
    If {
        test: Id,
        then: Id,
        otherwise: Option<Id>,
    },
    Switch(Id),
    Case,
    Loop {
        body: Id,
    },
    /// `for…of`, or with `takes_keys` `for…in`.
    Each {
        items: Id,
        takes_keys: bool,
        is_await: bool,
    },
    Catch,
    Return(Option<Id>),
    Throw(Id),
    /// `break` or `continue`.
    Jump,
    Block,
    Declaration,
    Statement,
    /// A type, which does not run.
    Type,
    /// An operator, a template, or anything else that only computes from what is inside it.
    Other,
}
