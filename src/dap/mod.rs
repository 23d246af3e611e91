//! The Debug Adapter Protocol: framing, typed messages, a client, and js-debug's server.
//! It knows nothing of Vitest or of what is recorded.

mod client;
mod codec;
mod message;
mod outbox;
mod server;
mod session;
mod socket;
pub mod wire;

pub use client::{Client, Inbox, Incoming};
pub use codec::{Codec, FrameError};
pub use message::{Command, Event, EventBody, Message, Request, Response};
pub use outbox::{Failure, Outbox};
pub use server::Server;
pub use session::{Attach, Child, Notice, Session};
pub use socket::relay;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the debug adapter refused `{command}`: {message}")]
    Refused { command: &'static str, message: String },
    #[error("the debug adapter sent a `{name}` that cannot be read: {problem}")]
    Malformed { name: &'static str, problem: String },
    #[error("the connection to the debug adapter ended: {0}")]
    Closed(String),
    #[error("js-debug did not start: {0}")]
    Start(String),
    #[error("js-debug did not attach: {0}")]
    Attach(String),
}
