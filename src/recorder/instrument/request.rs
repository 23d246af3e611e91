//! The input of the instrumenter.

use std::sync::Arc;

use crate::facts::StopKind;
use crate::source::{Expression, LineColumn, Link, ResolvedLocation};

/// One of the sources of a script.
pub struct LinkedSource<'a> {
    pub link: &'a Link,
    /// As a replay names it.
    pub file: Arc<str>,
    /// `None` asks for everything.
    pub stops: Option<Vec<RequestedStop<'a>>>,
    pub queries: RerunQueries<'a>,
}

/// What a second run may be asked.
#[derive(Debug, Default)]
pub struct RerunQueries<'a> {
    /// Where each function starts whose steps and returns hand over a closure for each expression.
    pub functions: Vec<LineColumn>,
    pub expressions: &'a [Expression],
}

#[derive(Debug)]
pub struct RequestedStop<'a> {
    pub index: usize,
    pub kind: StopKind,
    pub location: &'a ResolvedLocation,
    /// It names no one file: it is on every throw, or traces a directory or a glob.
    pub is_wide: bool,
    pub condition: Option<&'a Expression>,
    pub watches: &'a [Expression],
    pub records_returns: bool,
}
