//! The JavaScript that breakpoint conditions call inside each worker, and the expression that starts it.

mod call;
pub mod wire;

pub use call::{Call, EVALUATION};
use serde_json::json;

use crate::probe::PROBE;

/// The binding that the probe sends through, and removes from the global object at once.
pub const BINDING: &str = "__vitrace_send";
/// The one script of ours that is not blackboxed, since its functions must pause.
pub const PAUSE_URL: &str = "vitrace:pause";

const BUNDLE: &str = include_str!("../../../bundles/probe.js");

/// Installs the probe, unless this worker has it from an earlier file, and gives it its settings.
pub fn start_expression(settings: &wire::Settings) -> String {
    let (bundle, pause_url) = (json!(BUNDLE), json!(PAUSE_URL));
    format!(
        "if (!globalThis.{PROBE}) {{
            const vm = process.getBuiltinModule('node:vm')
            const pause = vm.runInThisContext('({{ leave() {{ debugger }}, load() {{ debugger }} }})', {pause_url})
            const host = {{ global: globalThis, process, now: performance.now.bind(performance), pause }}
            vm.runInNewContext({bundle}, {{ host }}, 'vitrace:probe')
        }}
        {}",
        Call::Attach(settings).script()
    )
}
