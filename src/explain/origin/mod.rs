//! Follows any value back to the line that made it.
//!
//! The syntax says where a value can have come from, and the log says which of those it was. Each hop is checked
//! against the logged value, and one that only fits is marked as inferred.

mod ask;
pub mod batch;
mod chain;
mod expressions;
mod follow;
mod library;
mod members;
mod mutations;
mod query;
mod variables;
mod writes;

pub use self::chain::Link;
pub use self::follow::heading;
pub use self::query::{Key, Next, Query, Selector, Subject};
