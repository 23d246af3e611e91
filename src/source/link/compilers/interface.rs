//! What a compiler's module can say about a script.

use crate::source::Link;
use crate::source::link::amendments::Amendments;

/// The methods are called in this order.
pub trait Compiler {
    /// Whether the script bears this compiler's marks.
    fn recognises(&self, link: &Link) -> bool;

    /// Makes the mappings more exact, before anything is read from them.
    fn refine_mappings(&self, _link: &mut Link) {}

    /// Corrects which of the script's statements stand for the source's.
    fn pair_statements(&self, _link: &mut Link) {}

    /// Says how the source's names are read, and whatever else the map does not.
    fn amend(&self, link: &Link, found: &mut Amendments);
}
