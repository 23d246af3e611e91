//! The entries of `tests/fixtures/cases/cases.json`.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{assert_includes, project_path, select_settings};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    pub test: String,
    pub at: String,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    pub exit: i32,
    status: Option<String>,
    pub hits: u64,
    #[serde(default)]
    first: Map<String, Value>,
    #[serde(default)]
    watches: Map<String, Value>,
    tests: Option<Vec<Value>>,
}

pub fn all() -> Vec<Case> {
    serde_json::from_str(&std::fs::read_to_string(project_path("tests/fixtures/cases/cases.json")).unwrap()).unwrap()
}

/// The cases of the slower engines and older versions, outside the full matrix.
pub const SUBSET: [&str; 13] = [
    "imported-names",
    "one-line-arrow",
    "type-only-line",
    "loaded-twice",
    "crlf-and-bom",
    "same-file-name",
    "test-only",
    "two-projects",
    "name-as-printed",
    "touchy-values",
    "vue-with-style",
    "dropped-name",
    "callback-on-the-line",
];

/// Returns the cases with the names in `always`, and in the full matrix all others too.
pub fn select_cases(always: &[&str]) -> Vec<Case> {
    let (named, others): (Vec<_>, Vec<_>) = all().into_iter().partition(|case| always.contains(&case.name.as_str()));
    assert_eq!(named.len(), always.len(), "unknown case name in {always:?}");
    select_settings(named, others)
}

impl Case {
    pub fn args(&self) -> Vec<&str> {
        let mut args = vec!["capture", &self.test, "--at", &self.at, "--json"];
        args.extend(self.args.iter().map(String::as_str));
        args.extend(self.watches.keys().flat_map(|watch| ["--watch", watch]));
        args
    }

    #[track_caller]
    pub fn assert_right(&self, document: &Value) {
        let status = self.status.as_deref().unwrap_or("hit");
        assert_includes(document, &json!({ "complete": true, "stops": [{ "status": status, "hits": self.hits }] }));
        let facts = document["facts"].as_array().unwrap();
        assert_eq!(facts.len() as u64, self.hits);
        if let Some(first) = facts.first() {
            let (file, line) = self.at.rsplit_once(':').unwrap();
            let line: u32 = line.parse().unwrap();
            assert_includes(
                first,
                &json!({ "file": file, "line": line, "variables": self.first, "watches": self.watches }),
            );
        }
        if let Some(tests) = &self.tests {
            assert_eq!(&facts.iter().map(|fact| fact["test"].clone()).collect::<Vec<_>>(), tests);
        }
    }
}
