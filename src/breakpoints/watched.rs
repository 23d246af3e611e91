//! Which scripts V8 must pause before it runs them, so that stops are bound with no race.

use std::collections::BTreeSet;
use std::path::Path;

use crate::engine::CheckedStop;
use crate::process::posix;
use crate::source::script_names::{literal, own_code, package, prebundled};

const END: &str = r"(?:$|\?|%3F)";

/// A JavaScript pattern for the URL or path of each stop's own file, and of any script that may have been built from one.
/// A tool that starts Vitest may have bundled it into any script.
pub fn pattern(stops: &[CheckedStop], is_run_by_tool: bool) -> String {
    let built = format!(r".*\.[cm]?js{END}");
    let mut patterns = BTreeSet::new();
    for (source, _) in stops.iter().filter_map(|stop| stop.place.as_ref()) {
        let path = posix(&source.path);
        let name = literal(&source.path.file_name().unwrap_or_default().to_string_lossy());
        let start = match package(&path) {
            Some(package) => format!("/node_modules/{}(?=/)", literal(package)),
            None => own_code(),
        };
        patterns.extend([format!("{start}.*/{name}{END}"), format!("{start}{built}"), prebundled() + &built]);
    }
    patterns.extend((is_run_by_tool && !patterns.is_empty()).then(own_code));
    if patterns.is_empty() { "(?!)".into() } else { Vec::from_iter(patterns).join("|") }
}

/// A pattern for the URL or path of exactly this file.
pub fn file_pattern(file: &Path) -> String {
    format!("^(?:file:/{{0,3}})?{}$", literal(&posix(file)))
}
