//! Serves vitrace to coding agents over MCP. Only this module knows rmcp.

mod answer;
mod arguments;
mod budget;
mod call;
mod connection;
mod fault;
mod message;
mod run;
mod runs;
mod server;
mod threads;
mod tools;

pub use server::serve;
