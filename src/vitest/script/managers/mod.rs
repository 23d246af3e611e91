//! The rules of npm, pnpm, Yarn, Bun and `node --run`.

mod command_line;
mod lifecycle;
mod manager;
mod selection;
mod settings;

pub use manager::Manager;
pub use selection::Selection;
