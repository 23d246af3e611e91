//! Replays and results as text for people, shared by the command line and the MCP server.

mod by_test;
mod changes;
mod diff;
mod failure;
mod history;
mod hits;
mod maps;
mod options;
mod page;
mod plan;
mod show;
mod sources;
mod spike;
mod status;
mod story;
mod style;
mod suite;
mod summary;
mod test;
mod test_files;
mod text;
mod value;

pub use diff::diff;
pub use history::history;
pub use maps::{map_annotations, maps};
pub use options::ShowOptions;
pub use plan::plan;
pub use show::{failures, plain, replay};
pub use spike::{spike, spike_markdown};
pub use status::status;
pub use suite::{suite_outcome, suite_summary};
pub use summary::stop_outcome;
pub use test_files::test_files;
pub use text::count;
pub use value::value;
