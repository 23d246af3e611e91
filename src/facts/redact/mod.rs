//! Redaction. `docs/reference/safety.md` states what is hidden.
//!
//! [`Redactor`] handles one text or value at a time. [`FactQueue`] and [`ChunkQueue`] also handle a secret that is
//! spread over many values.

mod classify;
mod encoding;
mod escapes;
mod fragments;
mod lists;
mod observations;
mod pattern;
mod queues;
mod randomness;
mod redactor;
mod sequences;

pub(crate) use observations::redact_dependent_value;
pub(crate) use queues::{ChunkQueue, FactQueue, redact_single_value};
pub(crate) use redactor::REDACTED;
pub use redactor::Redactor;
