//! The expressions that call `gate.js`.

use serde_json::json;

use crate::breakpoints::probe::Call;
use crate::breakpoints::session::{ActiveBreakpoint, PAUSE_ALLOWANCE_MS};
use crate::probe::PROBE;

/// Like the probe, the gate has a context of its own, out of the reach of a test's stubs.
pub fn install() -> String {
    let code = json!(concat!(include_str!("../../../bundles/gate.js"), "gate.makeGate"));
    let make = format!("process.getBuiltinModule('node:vm').runInNewContext({code},{{}},'vitrace:probe')");
    Call::UseGate { code: &format!("{make}({PROBE},performance.now.bind(performance))") }.script()
}

/// The condition of js-debug's breakpoints. V8 evaluates it after the probe's, which is set first.
pub fn is_due() -> String {
    Call::IsGateDue.to_string()
}

/// Records the pass that is due. The test's timeout is spared the time stopped so far, and an allowance for the rest.
pub fn collect(set: &ActiveBreakpoint) -> String {
    let record = Call::Hit(set.plan_id, &set.plan.for_probe).script();
    format!("{};{};{record}\n;{}", Call::Paused(PAUSE_ALLOWANCE_MS), Call::OpenGate, dismiss())
}

/// Forgets the pass that is due. Its value is 0 if none was.
pub fn dismiss() -> String {
    Call::CloseGate.script()
}

/// Keeps this time out of the test's timeout.
pub fn charge(stopped_ms: f64) -> String {
    Call::Paused(stopped_ms).script()
}
