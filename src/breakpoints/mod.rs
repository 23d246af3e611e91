//! The engine that sets real breakpoints in unchanged code, over CDP or through js-debug. It knows nothing of replays.

pub mod bind;
mod engine;
pub mod facts;
pub mod install;
mod js_debug;
mod messages;
mod missed_hits;
mod plan;
pub mod probe;
pub mod scripts;
mod session;
pub mod watched;
pub mod worker;

pub use engine::Cdp;
pub use js_debug::{JsDebug, adapter};
pub use missed_hits::lacks_location;
