//! What every protocol's transport shares: reading JSON that JavaScript wrote, and the log that `VITRACE_LOG` asks for.

pub mod json;
pub mod log;
mod summary;

pub use summary::Peer;
