//! The arguments that several tools take.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::facts::Refusal;
use crate::mcp::arguments::refuse;
use crate::mcp::budget::Budget;
use crate::mcp::call::Call;
use crate::vitest::{RunOptions, Seconds};

const TOKENS: RangeInclusive<usize> = 500..=50_000;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RunArguments {
    /// Only tests whose name (`a > b`) has this plain text.
    test_name: Option<String>,
    /// Only this Vitest project.
    project: Option<String>,
    /// Seconds for each test file. Default 120.
    timeout: Option<Seconds>,
    /// False gives a run id at once, for `show`.
    wait: Option<bool>,
}

impl RunArguments {
    pub fn waits(&self) -> bool {
        self.wait.unwrap_or(true)
    }

    pub fn options(&self, call: &Call) -> RunOptions {
        let given = call.host.options.clone();
        let timeout = self.timeout.map(|seconds| seconds.0).or(given.timeout);
        RunOptions { test_name: self.test_name.clone(), project: self.project.clone(), timeout, ..given }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Size {
    /// Fill about this many tokens. Default: under 4000.
    #[schemars(range(min = *TOKENS.start(), max = *TOKENS.end()))]
    max_tokens: Option<usize>,
}

impl Size {
    pub fn budget(&self) -> Result<Budget, Refusal> {
        if self.max_tokens.is_some_and(|tokens| !TOKENS.contains(&tokens)) {
            return Err(refuse("maxTokens", &format!("must be from {} to {}", TOKENS.start(), TOKENS.end())));
        }
        Ok(Budget(self.max_tokens))
    }
}
