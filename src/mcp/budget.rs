//! Keeps an answer to a size that an agent can afford.

use crate::report::ShowOptions;
use crate::workspace::Workspace;

/// How long an answer may be. `None` is the default size.
#[derive(Clone, Copy, Default)]
pub struct Budget(pub Option<usize>);

impl Budget {
    const DEFAULT_TOKENS: usize = 4000;
    /// Room for the line that names the run.
    const HEADING_BYTES: usize = 200;

    /// Tables of numbers take about two and a half bytes a token, and prose more.
    pub fn bytes(self) -> usize {
        self.0.unwrap_or(Self::DEFAULT_TOKENS) * 5 / 2 - Self::HEADING_BYTES
    }

    /// A budget that was asked for is filled with rows. The default keeps tables short.
    pub fn options(self, workspace: &Workspace, advice: String) -> ShowOptions {
        let defaults = ShowOptions::default();
        let rows = self.0.map_or(defaults.rows, |tokens| defaults.rows.max(tokens / 10));
        ShowOptions { rows, budget: Some(self.bytes()), advice, workspace: Some(workspace.root().into()), ..defaults }
    }
}

/// Leaves out the middle, since the end of a text holds its verdict or advice.
pub fn shortened(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let (start, end) = (text.floor_char_boundary(bytes * 3 / 4), text.ceil_char_boundary(text.len() - bytes / 4));
    format!("{}… {} bytes left out …{}", &text[..start], end - start, &text[end..])
}
