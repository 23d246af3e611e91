//! The state of a walk over a script's syntax tree.

use oxc_semantic::Semantic;
use oxc_span::Span;
use rustc_hash::FxHashMap;

use super::point::{Point, Points};
use crate::source::outline::Outline;

pub struct Finder<'a> {
    pub text: &'a str,
    pub outline: &'a Outline,
    pub semantic: &'a Semantic<'a>,
    /// The outline's functions, by their spans.
    pub functions: FxHashMap<Span, usize>,
    pub points: Points,
}

/// What holds for a node and those within it.
#[derive(Clone, Copy, Default)]
pub struct Context {
    /// `None` among parameters and in a field's value, where the function's frame has no name.
    pub function: Option<usize>,
    pub this_from: Option<usize>,
    pub is_in_with: bool,
}

impl Finder<'_> {
    pub fn add(&mut self, function: usize, point: Point) {
        if let Point::Statement { span, .. }
        | Point::ExpressionBody { expression: span, .. }
        | Point::Field { field: span, .. } = point
        {
            self.points.statements.insert(span);
        }
        self.points.all.push((function, point));
    }
}
