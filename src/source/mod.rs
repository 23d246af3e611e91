//! Source maps, typed positions, scopes and import names. It knows nothing of processes or sockets.
//!
//! A [`Source`] is a file as its author sees it. A [`Link`] ties one to a script that V8 runs, and answers
//! where a [`ResolvedLocation`] lies in that script and how each of the source's names is read there.

mod component;
mod declared_tests;
pub mod ecma426;
mod expression;
mod file;
pub mod flow;
mod link;
mod location;
mod map;
pub mod outline;
mod placement;
mod position;
mod query;
mod scope;
mod script;
pub mod script_names;

pub use declared_tests::{DeclaredKind, DeclaredTest, DeclaredTests};
pub use expression::Expression;
pub use file::{Source, is_script};
pub use link::{FrameTable, Holding, Link, LinkError, Shift, View, Write};
pub use location::{LocationSpec, ResolvedLocation};
pub use map::{EncodedMap, ScriptMap};
pub use placement::{BreakLocation, BreakLocations, Miss, Placement};
pub use position::{GeneratedOffset, LineColumn, Lines, Position, SourceOffset};
pub use query::{Query, only_forwards};
pub use scope::{Name, Read, Scope};
pub use script::{Compilation, GeneratedScript, SyntaxTree};
