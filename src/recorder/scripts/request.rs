//! A worker's request to instrument a script.

use std::sync::Arc;

use serde::Deserialize;

use crate::source::{Compilation, Position};

const MAP_COMMENT: &str = "//# sourceMappingURL=";
/// How Vitest's evaluator starts a module that Vite has transformed. The module's code follows the parameters.
const VITE_MODULE_START: &str = "'use strict';async (__vite_ssr_";
const VITE_MODULE_END: &str = "\n}}";

#[derive(Deserialize, PartialEq, Eq, Hash)]
#[serde(rename_all = "camelCase")]
pub struct ScriptRequest {
    /// A path or URL, as a stack has it.
    pub name: String,
    pub text: Arc<String>,
    /// Of its first character.
    pub column: i32,
    /// As JSON, where the text does not name it.
    pub map: Option<String>,
    /// It runs outside Node.
    #[serde(default)]
    pub is_web: bool,
}

impl ScriptRequest {
    /// Returns the request that a worker in Node would send for the `code` of a module, given its evaluator's `prefix`.
    pub fn for_vite_module(name: &str, prefix: &str, code: &str, map: Option<&str>) -> Self {
        let text = [prefix, code, VITE_MODULE_END].concat().into();
        Self { name: name.into(), text, column: -(prefix.len() as i32), map: map.map(Into::into), is_web: false }
    }

    /// Returns what the evaluator of a worker in Node has put before the code, if this is a module from Vite.
    pub fn get_vite_prefix(&self) -> Option<&str> {
        let prefix = self.text.get(..usize::try_from(-i64::from(self.column)).ok()?)?;
        (prefix.starts_with(VITE_MODULE_START) && !self.is_web).then_some(prefix)
    }

    pub fn get_compilation(&self) -> Compilation {
        // Only ES modules are named by a URL.
        Compilation { origin: Position { line: 0, column: self.column }, is_module: self.name.starts_with("file:") }
    }

    /// Returns the URL of the map that the text names on its last line of code or after it.
    pub fn find_map_url(&self) -> Option<&str> {
        let tail =
            &self.text[memchr::memmem::rfind(self.text.as_bytes(), MAP_COMMENT.as_bytes())? + MAP_COMMENT.len()..];
        let (url, rest) = tail.split_once('\n').unwrap_or((tail, ""));
        let is_last = rest.lines().all(|line| line.starts_with("//") || line.chars().all(|c| "}); \r".contains(c)));
        (is_last && memchr::memchr3(b'"', b'\'', b'`', url.as_bytes()).is_none()).then(|| url.trim())
    }
}
