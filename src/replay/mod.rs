//! Replays: writing, reading, querying and comparing them. It does not know how facts were got.

pub mod calls;
pub mod diff;
mod document;
pub mod evaluate;
pub mod graph;
pub mod history;
pub mod layout;
pub mod lookup;
mod output;
pub mod query;
mod read;
mod record;
pub mod recording;
mod request;

mod shadowing;
pub mod step;
pub mod store;
mod test_pairing;
pub mod timeline;
pub mod trace;
mod write;
mod writer_thread;

pub use document::{Document, RecordDocument, StepDocument};
pub use output::{check_output, write_output};
pub use read::Replay;
pub use record::{FORMAT_VERSION, Record};
pub use request::SavedRequest;
pub use test_pairing::TestPairing;
pub use write::Writer;
