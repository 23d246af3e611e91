//! Whether a workspace is ready.

use std::io::{self, Write};

use crate::check::status::{Program, Status, VitestSearch};
use crate::facts::printable;

pub fn status(out: &mut dyn Write, status: &Status) -> io::Result<()> {
    let program = |found: &Option<Program>, absent: &str| {
        found.as_ref().map_or_else(|| absent.into(), |found| format!("{} at {}", found.version, found.path))
    };
    let no_vitest = match status.vitest_search {
        VitestSearch::Unusable => "unusable",
        VitestSearch::Incomplete => "unknown",
        VitestSearch::None | VitestSearch::Usable => "not found",
    };
    let js_debug = match &status.js_debug {
        Some(found) => format!("{} (from {})", found.path, found.found_by),
        None => format!("none; only --via dap needs it. {}", status.js_debug_problem.as_deref().unwrap_or_default()),
    };
    for (name, text) in [
        ("Workspace", &status.workspace),
        ("Node", &program(&status.node, "not found")),
        ("Vitest", &program(&status.vitest, no_vitest)),
        ("js-debug", &js_debug),
    ] {
        writeln!(out, "{name:<11}{}", printable(text))?;
    }
    writeln!(out, "\n{}", if status.ready { "Ready." } else { "Not ready." })?;
    status.missing.iter().try_for_each(|missing| writeln!(out, "  {}", printable(missing)))
}
