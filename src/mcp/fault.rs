//! Errors as an agent is told them, so that they never look like success.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

use super::budget::{Budget, shortened};
use crate::facts::{Exit, Refusal, RefusalCode, printable};

/// Why there is no result.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fault {
    code: Value,
    reason: Value,
    message: String,
    cause: Value,
    what_to_do: &'static str,
    #[serde(skip)]
    pub is_refusal: bool,
}

impl Fault {
    pub fn of(error: &anyhow::Error) -> Self {
        let message = format!("{error:#}");
        match error.downcast_ref::<Refusal>() {
            Some(refusal) => Self {
                code: json!(refusal.code),
                reason: json!(refusal.reason),
                message,
                cause: json!(refusal.cause),
                what_to_do: remedy(refusal.code),
                is_refusal: true,
            },
            None => Self::ended(Exit::Broken, message, "Remove the cause in the message, and call again."),
        }
    }

    pub fn interrupted() -> Self {
        let message = "The run was cancelled before it had a result.".into();
        Self::ended(Exit::Interrupted, message, "Call again if you still want the result.")
    }

    fn ended(exit: Exit, message: String, what_to_do: &'static str) -> Self {
        let [code, reason] = exit.error_names();
        Self { code: code.into(), reason: reason.into(), message, cause: json!({}), what_to_do, is_refusal: false }
    }
}

fn remedy(code: RefusalCode) -> &'static str {
    match code {
        RefusalCode::PrerequisiteMissing => {
            "Install or mend what the message names; `status` checks it. Only the user can choose the server's Node."
        }
        RefusalCode::InvalidConfiguration => {
            "Change the test, its name, the project or the Vitest config; `plan` shows which config runs a test."
        }
        RefusalCode::InvalidInput => "Correct the arguments as the message says. Paths start at the workspace.",
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [code, reason] = [&self.code, &self.reason].map(|name| name.as_str().unwrap_or_default());
        writeln!(out, "{} {code} ({reason})", if self.is_refusal { "Refused:" } else { "No result:" })?;
        let room = Budget::default().bytes();
        let lines: Vec<_> = self.message.lines().map(printable).collect();
        writeln!(out, "{}", shortened(&lines.join("\n"), room * 3 / 4))?;
        if self.cause != json!({}) {
            writeln!(out, "Cause: {}", shortened(&self.cause.to_string(), room / 8))?;
        }
        writeln!(out, "What to do: {}", self.what_to_do)
    }
}
