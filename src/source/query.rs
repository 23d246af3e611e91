//! The signs that a script which is named after a file holds none of its code: chiefly the query that Vite leaves in a name.

use std::sync::LazyLock;

use regex::Regex;

/// With one of these, a module is Vite's own code about the file, not the file's code.
const OF_DATA: [&str; 7] = ["raw", "url", "worker", "sharedworker", "type=style", "type=i18n", "type=custom"];

pub struct Query(String);

impl Query {
    /// From a script's URL or path.
    pub fn of(script_name: &str) -> Self {
        Self(script_name.replace("%3F", "?").rsplit_once('?').map_or("", |(_, query)| query).to_owned())
    }

    pub fn is_data(&self) -> bool {
        self.0.split('&').any(|part| OF_DATA.contains(&part))
    }

    /// Vite makes further modules of a component's styles, templates and scripts.
    pub fn is_block(&self) -> bool {
        self.0.split('&').any(|part| part.starts_with("type="))
    }
}

/// Whether a script does nothing but import another. Angular's builder loads a test's bundle through such a one.
pub fn only_forwards(script: &str) -> bool {
    static ONE_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        let in_node = r#"'use strict';async \([^)]*\)=>\{\{\s*(?:const \w+ = )?await __vite_ssr_import__\("[^"]*"\)"#;
        Regex::new(&format!(r#"^(?:{in_node}|import "[^"]*")[;\s]*(?://.*\s*)*(?:\}}\}})?$"#)).expect("a valid pattern")
    });
    ONE_IMPORT.is_match(script)
}
