//! A recording, asked about by the text of its lines.

use serde_json::Value as Json;
use vitrace::facts::{Bindings, EventKind, Fact, Value};
use vitrace::replay::Replay;
use vitrace::replay::recording::{Operation, Outcome, RecordedCall, Recording};
use vitrace::replay::step::site_text;

use crate::support::Sandbox;

pub struct Recorded {
    pub replay: Replay,
}

/// A workspace that holds a folder of `tests/fixtures/recorder`.
pub fn workspace(major: u32, folder: &str) -> Sandbox {
    let sandbox = Sandbox::new(major);
    sandbox.add(&format!("recorder/{folder}"));
    sandbox
}

/// A value as JavaScript would write it, but for the kinds that are not plain.
pub fn brief(value: &Value) -> String {
    fn brief(json: &Json) -> String {
        let Some(kind) = json.get("type").and_then(Json::as_str) else { return json.to_string() };
        let fields = json.get("fields").and_then(Json::as_object).into_iter().flatten();
        let items = json.get("items").and_then(Json::as_array).into_iter().flatten();
        let entries = json.get("entries").and_then(Json::as_array).into_iter().flatten();
        let members = fields.map(|(name, field)| format!("{name}:{}", brief(field))).chain(items.map(brief));
        let members = members.chain(entries.map(|entry| format!("{}=>{}", brief(&entry[0]), brief(&entry[1]))));
        let members = members.chain(json.get("cut").map(|_| "…".into())).collect::<Vec<_>>().join(",");
        let text = |key: &str| json.get(key).and_then(Json::as_str).unwrap_or_default();
        match kind {
            "object" => format!("{{{members}}}"),
            "array" => format!("[{members}]"),
            "undefined" => kind.into(),
            _ => format!("{kind}({}{}{members})", text("name"), text("text")),
        }
    }
    brief(&serde_json::from_str(value.json()).unwrap())
}

pub fn variable(variables: &Bindings, name: &str) -> String {
    variables.get(name).map_or_else(|| format!("no {name}"), brief)
}

impl Recorded {
    pub fn of(sandbox: &Sandbox, args: &[&str], exit: i32) -> Self {
        sandbox.run(&[&["record", "-o", "recording.jsonl"], args].concat()).exits(exit);
        Self { replay: Replay::open(&sandbox.path("recording.jsonl")).unwrap() }
    }

    pub fn log(&self) -> &Recording {
        self.replay.recorded().unwrap()
    }

    pub fn notices(&self) -> Vec<&str> {
        let notices = self.replay.events.iter().filter(|event| event.kind == EventKind::Notice);
        notices.map(|event| event.message.as_str()).collect()
    }

    /// The first line of a step's statement.
    pub fn text(&self, step: u64) -> &str {
        let (file, site) = (self.log().fact(step).unwrap().place.file.clone(), self.log().statement(step).unwrap());
        site_text(&self.replay, &file, site).lines().next().unwrap_or_default()
    }

    /// The steps of the statements that start with this text.
    pub fn all_at(&self, start: &str) -> Vec<Fact> {
        let steps = (1..=self.log().steps).filter(|&step| self.text(step).starts_with(start));
        steps.map(|step| self.log().fact(step).unwrap()).collect()
    }

    #[track_caller]
    pub fn at(&self, start: &str) -> Fact {
        self.all_at(start).into_iter().next().unwrap_or_else(|| panic!("no step at `{start}`"))
    }

    pub fn operations(&self, start: &str) -> Vec<Operation> {
        self.log().execution(self.at(start).hit).unwrap().operations
    }

    /// Each as `Kind text = value`.
    pub fn did(&self, start: &str) -> Vec<String> {
        let line = |Operation { site, file, observed, .. }| {
            format!("{:?} {} = {}", site.kind, site_text(&self.replay, &file, site), brief(&observed.value))
        };
        self.operations(start).into_iter().map(line).collect()
    }

    /// Each call of a function, as `parent > name(arguments) outcome`.
    pub fn calls(&self, function: &str) -> Vec<String> {
        let log = self.log();
        let line = |call: &RecordedCall| {
            let parent = call.parent.map_or("none", |parent| log.call(parent).unwrap().name());
            let arguments: Vec<_> = log.arguments(call).unwrap().iter().map(|(_, one)| brief(&one.value)).collect();
            let outcome = log.outcome(call).unwrap();
            let outcome = match outcome {
                Some(Outcome::Returned(result)) => format!("returned {}", brief(&result.value)),
                Some(Outcome::Thrown(error)) => format!("thrown {}", brief(&error.value)),
                other => format!("{other:?}"),
            };
            format!("{parent} > {function}({}) {outcome}", arguments.join(", "))
        };
        log.calls().unwrap().iter().filter(|call| call.name() == function).map(line).collect()
    }
}
