//! Checks: readiness, spikes, source-map form and suites. It knows nothing of terminals.

pub mod junit;
pub mod maps;
mod observe;
pub mod selection;
pub mod spike;
pub mod status;
pub mod suite;
