//! Suites: finding YAML manifests, running them side by side, and judging what they expect.

mod anchor;
mod capture;
mod discover;
mod expect;
mod kinds;
mod load;
mod manifest;
mod node_internals;
mod outcome;
mod pattern;
mod run;
mod save;
mod settings;
mod source_maps;
mod spike;
mod yaml;

pub use kinds::manifest_schema;
pub use load::{Selection, Shard, Suite};
pub use manifest::Overrides;
pub use outcome::{Findings, Label, Outcome, Skipped, Summary};
pub use run::{RunSettings, Watcher};
pub use save::{check_manifest_output, save_manifest};
