//! The Chrome DevTools Protocol: the transport and the typed subset that vitrace uses.
//! It knows nothing of Vitest or facts.

mod connection;
pub mod protocol;

pub use connection::{Connection, Error, Pending};
