//! The scripts and functions of a capture, by the ids that a worker's log has for them.

use std::sync::Arc;

use super::instrumentation::Function;
use super::script::Script;
use super::server::ScriptServer;
use crate::engine::{RunState, Sink};
use crate::facts::Frame;
use crate::source::{LineColumn, Source, SourceOffset};

#[derive(Default)]
pub struct Scripts {
    scripts: Vec<Arc<Script>>,
    pub functions: Vec<Function>,
}

impl Scripts {
    /// Adds the scripts that `server` has sent to workers, and reports their diagnostics to `sink`.
    /// Call it after reading from a log and before decoding that, so that every id in it is known.
    pub fn receive_loaded(&mut self, server: &ScriptServer, sink: &dyn Sink) {
        for (script, instrumentation) in server.take_loaded() {
            self.scripts.push(script);
            self.functions.extend_from_slice(&instrumentation.functions);
            instrumentation.diagnostics.iter().for_each(|diagnostic| sink.send(diagnostic.clone().into()));
        }
    }

    /// Returns the source and byte offset that an offset of `script`, in UTF-16 `units`, came from. Using that source's
    /// outline would parse it. The error says whether the offset is of the workspace's code all the same.
    pub fn locate_offset(&self, script: usize, units: u32) -> Result<(&Source, SourceOffset), bool> {
        self.scripts.get(script).ok_or(false)?.locate_offset(units).map(|(source, offset, _)| (source, offset))
    }

    /// Like [`Self::locate_offset`], as a frame of a stack.
    pub fn get_frame(&self, script: usize, units: u32, is_async: bool, state: &RunState) -> Result<Frame, bool> {
        let (source, offset, function) = self.scripts.get(script).ok_or(false)?.locate_offset(units)?;
        let LineColumn { line, column } = source.line_column(offset);
        let file = state.settings.workspace.relative(&source.path);
        Ok(Frame { function: function.into(), file, line, column, is_async })
    }
}
