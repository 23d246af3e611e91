//! Every call into the probe, and the JavaScript that makes it.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::json;

use super::wire::{Plan, Settings};
use crate::cdp::protocol::Evaluate;
use crate::probe::PROBE;

/// Ends each piece of code that we evaluate, so that V8 does not pause before it, and js-debug does not list it.
pub const EVALUATION: &str = "\n//# sourceURL=evaluation:.cdp";

/// A field named `code` is JavaScript. Every other argument is sent as JSON.
pub enum Call<'a> {
    // probe.js
    /// Gives how many debuggers the worker has had before.
    Attach(&'a Settings),
    Define(BTreeMap<usize, &'a Plan>),
    UsePlainBytecode(bool),
    /// Keeps this many milliseconds out of the test's timeout.
    Paused(f64),
    /// Records a pass over the plan with this id.
    Hit(usize, &'a Plan),

    // js_debug/gate.js
    UseGate {
        code: &'a str,
    },
    IsGateDue,
    OpenGate,
    CloseGate,
}

impl Call<'_> {
    /// For a breakpoint's condition, or an evaluation in a frame.
    pub fn script(&self) -> String {
        format!("{self}{EVALUATION}")
    }

    pub fn evaluate(&self) -> Evaluate {
        Evaluate { expression: self.script(), silent: true }
    }
}

impl fmt::Display for Call<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Attach(settings) => write!(out, "{PROBE}.attach({})", json!(settings)),
            Self::Define(plans) => write!(out, "{PROBE}.define({})", json!(plans)),
            Self::UsePlainBytecode(is_plain) => write!(out, "{PROBE}.usePlainBytecode({is_plain})"),
            Self::Paused(milliseconds) => write!(out, "{PROBE}.paused({milliseconds})"),
            // V8 compiles this anew at every pass, so it is short. Only an outer variable in its dead zone makes it
            // throw.
            Self::Hit(id, plan) => {
                let (names, expressions) =
                    (list(&plan.names), list(plan.expressions.iter().map(|code| format!("()=>{code}"))));
                write!(out, "try{{{PROBE}.hit({id},{names},{expressions})}}")?;
                write!(out, "catch{{{PROBE}.retry({id},{PROBE}_=>eval({PROBE}_))}}")
            }
            Self::UseGate { code } => write!(out, "{PROBE}.useGate({PROBE}.gate={code})"),
            Self::IsGateDue => write!(out, "{PROBE}.gate.isDue()"),
            Self::OpenGate => write!(out, "{PROBE}.gate.open()"),
            Self::CloseGate => write!(out, "{PROBE}.gate.close()"),
        }
    }
}

fn list(codes: impl IntoIterator<Item = impl Into<String>>) -> String {
    format!("[{}]", codes.into_iter().map(Into::into).collect::<Vec<_>>().join(","))
}
