//! Captures at marked lines. A stop `file@mark` is the line of that file that ends in `// @mark`.

use serde_json::{Value, json};

use super::{Sandbox, assert_includes};

pub struct Captured {
    pub document: Value,
    stops: Vec<String>,
}

impl Sandbox {
    /// Runs `capture TEST --json` at these stops, and requires an exit code.
    #[track_caller]
    pub fn capture(&self, test: &str, stops: &[&str], more: &[&str], exit: i32) -> Captured {
        let at = |stop: &str| match stop.rsplit_once('@') {
            Some((file, mark)) => {
                let line = self.read(file).lines().position(|line| line.ends_with(&format!("// @{mark}")));
                format!("--at={file}:{}", line.unwrap_or_else(|| panic!("no line is marked {stop}")) + 1)
            }
            None => format!("--at={stop}"),
        };
        let mut command = self.command(&["capture", test, "--json"]);
        command.args(stops.iter().map(|stop| at(stop))).args(more);
        let ran = super::Ran::of(&mut command);
        let document = ran.json();
        let brief = ["error", "stops", "tests", "events"].map(|part| &document[part]);
        assert_eq!(ran.code, exit, "{:#}", json!(brief));
        Captured { document, stops: stops.iter().map(|&stop| stop.to_owned()).collect() }
    }
}

impl Captured {
    fn index(&self, stop: &str) -> usize {
        self.stops.iter().position(|known| known == stop || known.ends_with(&format!("@{stop}"))).unwrap()
    }

    /// A stop, by its text or its mark.
    pub fn stop(&self, stop: &str) -> &Value {
        &self.document["stops"][self.index(stop)]
    }

    pub fn all_facts(&self) -> &[Value] {
        self.document["facts"].as_array().unwrap()
    }

    pub fn facts(&self, stop: &str) -> Vec<Value> {
        self.all_facts().iter().filter(|fact| fact["stop"] == self.index(stop)).cloned().collect()
    }

    /// Requires one fact at the stop for each of `parts`, which includes that part.
    #[track_caller]
    pub fn assert_facts(&self, stop: &str, parts: Value) -> &Self {
        assert_includes(&json!(self.facts(stop)), &parts);
        self
    }

    /// Like [`Self::assert_facts`], for the facts' variables.
    #[track_caller]
    pub fn assert_variables(&self, stop: &str, parts: Value) -> &Self {
        let variables: Vec<_> = self.facts(stop).iter().map(|fact| fact["variables"].clone()).collect();
        assert_includes(&json!({ stop: variables }), &json!({ stop: parts }));
        self
    }

    /// The notices of the run, one a line.
    pub fn notices(&self) -> String {
        let notices = self.document["events"].as_array().unwrap().iter().filter(|event| event["kind"] == "notice");
        notices.map(|event| format!("{}\n", event["message"].as_str().unwrap())).collect()
    }

    /// The names of the variables in a stop's first fact.
    pub fn names(&self, stop: &str) -> Vec<String> {
        self.facts(stop)[0]["variables"].as_object().unwrap().keys().cloned().collect()
    }
}
