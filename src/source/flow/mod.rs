//! A source's syntax, as far as it tells how values flow and which code a branch passes over.

mod lower;
mod syntax;

use oxc_span::Span;

pub use self::syntax::{Id, Key, Node, Symbol, Syntax};
use super::component::Markup;
use super::outline::holds;
use super::{Lines, Source};

/// Nodes are in source order, each before those inside it. Node 0 is the file.
pub struct Tree {
    pub text: String,
    pub lines: Lines,
    pub nodes: Vec<Node>,
    pub symbols: Vec<Symbol>,
}

impl Tree {
    /// A text that does not parse has only node 0.
    pub fn new(file: &str, text: &str) -> Self {
        let mut parsed = Source::scripts_of(file.as_ref(), text, Markup::Expressions).1.into_iter();
        let lowered = parsed.find_map(|(code, language)| lower::lower(&code, language));
        let whole =
            Node { span: Span::sized(0, text.len() as u32), parent: 0, function: 0, end: 1, syntax: Syntax::Block };
        let (nodes, symbols) = lowered.unwrap_or_else(|| (vec![whole], Vec::new()));
        Self { text: text.into(), lines: Lines::new(text), nodes, symbols }
    }

    pub fn root(&self) -> Cursor<'_> {
        Cursor { tree: self, id: 0 }
    }

    /// The innermost node that holds an offset. In `{ name }` that is the value, and not the key.
    pub fn at(&self, offset: u32) -> Cursor<'_> {
        let mut node = self.root();
        while let Some(child) = node.children().filter(|child| holds(child.span(), offset)).last() {
            node = child;
        }
        node
    }
}

/// A node of a tree.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub tree: &'a Tree,
    pub id: Id,
}

impl PartialEq for Cursor<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && std::ptr::eq(self.tree, other.tree)
    }
}

impl<'a> Cursor<'a> {
    fn node(self) -> &'a Node {
        &self.tree.nodes[self.id]
    }

    pub fn syntax(self) -> &'a Syntax {
        &self.node().syntax
    }

    pub fn span(self) -> Span {
        self.node().span
    }

    pub fn text(self) -> &'a str {
        self.span().source_text(&self.tree.text)
    }

    pub fn line(self) -> u32 {
        self.tree.lines.line_column(self.span().start).line
    }

    /// Another node of the same tree, or what that only wraps.
    pub fn to(self, mut id: Id) -> Self {
        while let Syntax::Wrapper(inner) = self.tree.nodes[id].syntax {
            id = inner;
        }
        Self { id, ..self }
    }

    /// The nodes around it, innermost first, but for wrappers.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        let above = |node: &Self| (node.id != 0).then(|| Self { id: node.node().parent, ..*node });
        std::iter::successors(above(&self), above).filter(|node| !matches!(node.syntax(), Syntax::Wrapper(_)))
    }

    pub fn and_ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::once(self).chain(self.ancestors())
    }

    pub fn ancestors_in_function(self) -> impl Iterator<Item = Self> {
        self.ancestors().take_while(|above| !above.is_function())
    }

    /// The node just around it, which may be a wrapper.
    pub fn raw_parent(self) -> Self {
        Self { id: self.node().parent, ..self }
    }

    pub fn parent(self) -> Self {
        self.ancestors().next().unwrap_or(self)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let within = move |id: Id| (id < self.node().end).then_some(Self { id, ..self });
        std::iter::successors(within(self.id + 1), move |child| within(child.node().end))
    }

    /// It and all that is inside it.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.id..self.node().end).map(move |id| Self { id, ..self })
    }

    /// It and what is inside it, but for the nodes that `is_closed` takes and all that is inside those.
    pub fn descendants_outside(self, is_closed: impl Fn(Self) -> bool) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), move |node| {
            let mut next = Self { id: node.id + 1, ..self };
            while next.id < self.node().end && is_closed(next) {
                next.id = next.node().end;
            }
            (next.id < self.node().end).then_some(next)
        })
    }

    /// What runs as part of this statement or expression, and in no step of its own.
    pub fn own_code(self) -> impl Iterator<Item = Self> {
        let is_header = |node: Self| matches!(node.syntax(), Syntax::Declaration) && node.parent().is_loop();
        self.descendants_outside(move |node| node.is_function() || (node.is_statement() && !is_header(node)))
    }

    pub fn contains(self, other: Self) -> bool {
        std::ptr::eq(self.tree, other.tree) && (self.id..self.node().end).contains(&other.id)
    }

    /// The function or field around it, or else the file.
    pub fn function(self) -> Self {
        Self { id: self.node().function, ..self }
    }

    /// The statement that it is or lies in. An arrow function's expression is its statement.
    pub fn statement(self) -> Self {
        let is_whole = |node: &Self| node.is_statement() || node.parent().is_function();
        self.and_ancestors().find(is_whole).unwrap_or(self)
    }

    pub fn is_function(self) -> bool {
        matches!(self.syntax(), Syntax::Function { .. })
    }

    pub fn is_async(self) -> bool {
        matches!(self.syntax(), Syntax::Function { is_async: true, .. })
    }

    pub fn is_loop(self) -> bool {
        matches!(self.syntax(), Syntax::Loop { .. } | Syntax::Each { .. })
    }

    pub fn is_statement(self) -> bool {
        use Syntax::*;
        self.is_loop()
            || matches!(self.syntax(), Statement | Declaration | Block | Return(_) | Throw(_) | Jump)
            || matches!(self.syntax(), If { .. } | Switch(_) | Field { .. })
    }

    /// That of a variable, or of a member with a fixed one.
    pub fn name(self) -> Option<&'a str> {
        match self.syntax() {
            Syntax::Name { name, .. } => Some(name),
            Syntax::Member { key, .. } | Syntax::Property { key, .. } | Syntax::Field { key, .. } => key.name(),
            _ => None,
        }
    }

    pub fn symbol(self) -> Option<&'a Symbol> {
        let &Syntax::Name { symbol, .. } = self.syntax() else { return None };
        Some(&self.tree.symbols[symbol?])
    }

    pub fn callee(self) -> Option<Self> {
        if let Syntax::Call { callee, .. } = self.syntax() { Some(self.to(*callee)) } else { None }
    }

    /// The object of a member.
    pub fn object(self) -> Option<Self> {
        if let Syntax::Member { object, .. } = self.syntax() { Some(self.to(*object)) } else { None }
    }

    /// The assignment or `delete` that a member is the target of. Any other node is its own.
    pub fn whole_change(self) -> Self {
        if self.object().is_some() { self.parent() } else { self }
    }

    /// A call's arguments, or the items of an array or object.
    pub fn items(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator {
        let items = match self.syntax() {
            Syntax::Call { arguments: items, .. } | Syntax::Array(items) | Syntax::Object(items) => items.as_slice(),
            _ => &[],
        };
        items.iter().map(move |&id| self.to(id))
    }

    /// What `...` is applied to.
    pub fn spread(self) -> Option<Self> {
        if let Syntax::Spread(inner) = self.syntax() { Some(self.to(*inner)) } else { None }
    }

    /// `Object.assign` for a call of that, unless the file declares its own `Object`.
    pub fn global_callee(self) -> Option<&'a str> {
        let callee = self.callee()?;
        let root = callee.object().unwrap_or(callee);
        matches!(root.syntax(), Syntax::Name { symbol: None, .. }).then(|| callee.text())
    }
}
