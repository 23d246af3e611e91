//! Linux and macOS. `windows` has the same modules.

pub mod files;
pub mod folders;
pub mod pipes;
pub mod programs;
pub mod signals;
pub mod sockets;
pub mod tree;

mod fifo;
mod mark;
mod procfs;
