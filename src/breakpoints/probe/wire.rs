//! What the probe is given. `wire.d.ts` is generated from this.

use indexmap::IndexSet;
use serde::Serialize;

use crate::source::View;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    /// One for each stop.
    pub quotas: Vec<Quota>,
    /// The probe pauses before each CommonJS file that matches this pattern.
    pub watched: String,
    pub update_snapshot: String,
    /// The probe says when a breakpoint has been passed this often.
    pub hot_passes: u32,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Quota {
    pub depth: u32,
    pub to_record: u64,
    pub to_count: u64,
}

/// What to do at one break location.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// The most that V8 can take to start evaluating a condition here.
    pub allowance_ms: f64,
    /// The script's names that the condition reads.
    #[cfg_attr(test, ts(as = "Vec<String>"))]
    pub names: IndexSet<String>,
    pub expressions: Vec<String>,
    pub uses: Vec<Use>,
}

/// What one stop wants of a break location.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Use {
    pub stop: usize,
    /// For each variable: an index into the plan's names, the member to take, and the view to read it through.
    pub reads: Vec<(usize, Option<String>, Option<View>)>,
    /// An index into the plan's expressions, as each watch is.
    pub condition: Option<usize>,
    pub watches: Vec<usize>,
}

#[cfg(test)]
mod tests {
    use ts_rs::{Config, TS};

    use super::*;

    #[test]
    fn the_javascript_types_are_current() {
        let config = Config::new().with_large_int("number");
        let types = [Settings::decl, Quota::decl, Plan::decl, Use::decl, View::decl];
        let types = types.map(|declare| format!("export {}\n", declare(&config).replace(" \n", "\n")));
        let text = format!("// Generated from wire.rs by `VITRACE_UPDATE=1 scripts/test`.\n\n{}", types.join("\n"));
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/breakpoints/probe/wire.d.ts");
        if std::env::var_os("VITRACE_UPDATE").is_some() {
            std::fs::write(path, &text).unwrap();
        }
        assert_eq!(std::fs::read_to_string(path).unwrap(), text, "VITRACE_UPDATE=1 rewrites it");
    }
}
