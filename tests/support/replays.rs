//! Builds replays without running anything.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value as Json, json};
use vitrace::facts::{
    Bindings, Call, Event, EventKind, Fact, Frame, Place, Plan, Stop, StopKind, StopStatus, TestError, TestResult,
    TestState, Value,
};
use vitrace::replay::{Record, Writer};

use super::Sandbox;

pub const FILE: &str = "src/cart.ts";
pub const TEST_FILE: &str = "src/cart.test.ts";

/// A recording of one source file. Facts and results go to the test last named with [`Self::test`].
pub struct Recording {
    pub stops: Vec<Stop>,
    pub facts: Vec<Fact>,
    pub tests: Vec<TestResult>,
    pub records: Vec<Record>,
    pub complete: bool,
    source: String,
}

/// The recorded form of a JSON value. An object with a `type` is taken to be in that form already.
pub fn value(plain: Json) -> Value {
    fn recorded(plain: Json) -> Json {
        match plain {
            Json::Array(items) => {
                json!({ "type": "array", "length": items.len(), "items": items.into_iter().map(recorded).collect::<Json>() })
            }
            Json::Object(fields) if !fields.contains_key("type") => {
                let fields: Json = fields.into_iter().map(|(name, field)| (name, recorded(field))).collect();
                json!({ "type": "object", "class": "Object", "fields": fields })
            }
            other => other,
        }
    }
    Value::from_json(&recorded(plain).to_string()).unwrap()
}

pub fn bindings(named: Json) -> Bindings {
    let Json::Object(named) = named else { panic!("expected an object") };
    named.into_iter().map(|(name, plain)| (name.into(), value(plain))).collect()
}

/// A variable whose declaration has not run.
pub fn unset() -> Json {
    json!({ "type": "unavailable", "reason": "not initialised yet" })
}

impl Recording {
    pub fn of(source: &str) -> Self {
        Self { stops: vec![], facts: vec![], tests: vec![], records: vec![], complete: true, source: source.into() }
    }

    pub fn stop(&mut self, line: u32) -> &mut Stop {
        let (at, file, status) = (format!("{FILE}:{line}"), FILE.into(), StopStatus::NotReached);
        self.stops.push_mut(Stop { at, file, line, column: 1, status, max_facts: 1_000_000, ..Stop::default() })
    }

    pub fn trace(&mut self) -> &mut Stop {
        let stop = self.stop(1);
        (stop.kind, stop.at) = (StopKind::Trace, FILE.into());
        stop
    }

    pub fn test(&mut self, name: &str) -> &mut TestResult {
        let (name, file, state) = (name.into(), TEST_FILE.into(), TestState::Passed);
        self.tests.push_mut(TestResult { name, file, state, ..TestResult::default() })
    }

    pub fn fail(&mut self, message: &str) -> &mut TestError {
        let test = self.tests.last_mut().unwrap();
        test.state = TestState::Failed;
        test.errors.push_mut(TestError { message: message.into(), ..TestError::default() })
    }

    pub fn event(&mut self, kind: EventKind, message: &str) {
        self.records.push(Record::Event(Event { at_ms: 1, kind, message: message.into(), spawned: None }));
    }

    pub fn hit(&mut self, stop: usize, variables: Json) -> &mut Fact {
        self.fact(stop, "total", self.stops[stop].line, variables)
    }

    /// A step of the trace, which must be the first stop. The call is its function, id and depth.
    pub fn step(&mut self, (function, id, depth): (&str, u64, u32), line: u32, variables: Json) -> &mut Fact {
        let fact = self.fact(0, function, line, variables);
        fact.call = Some(Call { id: Some(id), depth });
        let caller = Arc::new(Frame { function: "total".into(), line: 4, ..(*fact.stack.frames[0]).clone() });
        fact.stack.frames.splice(1..1, std::iter::repeat_n(caller, depth as usize));
        fact
    }

    fn fact(&mut self, stop: usize, function: &str, line: u32, variables: Json) -> &mut Fact {
        let column =
            self.source.lines().nth(line as usize - 1).unwrap().chars().take_while(|&c| c == ' ').count() as u32 + 1;
        let frame = |function: &str, file: &str, line| Frame {
            function: function.into(),
            file: file.into(),
            line,
            column,
            is_async: false,
        };
        let test = self.tests.last();
        let place = Arc::new(Place {
            test_id: None,
            stop,
            file: FILE.into(),
            line,
            column,
            test: test.map(|test| test.name.as_str().into()),
            test_file: TEST_FILE.into(),
            project: test.map(|test| test.project.as_str().into()).unwrap_or_default(),
            attempt: test.map(|_| 1),
        });
        self.stops[stop].hits += 1;
        self.facts.push_mut(Fact {
            place,
            stack: [frame(function, FILE, line), frame("(anonymous)", TEST_FILE, 5)].into_iter().collect(),
            hit: self.stops[stop].hits,
            variables: bindings(variables),
            ..Fact::default()
        })
    }

    pub fn save(&self, sandbox: &Sandbox, path: &str) {
        let write_header = |file| Ok(Writer::new(file)?);
        let (_, mut writer) =
            vitrace::replay::store::create(sandbox.root(), Some(&sandbox.path(path)), write_header).unwrap();
        let plan = Plan {
            files: vec![TEST_FILE.into()],
            vitest_root: ".".into(),
            vitest_version: "5.1.2".into(),
            ..Plan::default()
        };
        let opening = [Record::Plan(plan), Record::Source { file: FILE.into(), text: self.source.clone() }];
        let stops = self.stops.iter().cloned().enumerate().map(|(index, stop)| Record::Stop { index, stop });
        opening.into_iter().chain(stops).for_each(|record| writer.record(&record).unwrap());
        self.facts.iter().for_each(|fact| writer.fact(0, fact.clone()).unwrap());
        let hits: BTreeMap<_, _> = self.stops.iter().map(|stop| stop.hits).enumerate().collect();
        let hits = hits.into_iter().map(|(stop, count)| Record::Hits { run: 0, stop, count });
        hits.chain(self.tests.iter().cloned().map(Record::Test)).for_each(|record| writer.record(&record).unwrap());
        self.records.iter().for_each(|record| writer.record(record).unwrap());
        writer.seal(self.complete).unwrap();
    }
}

pub const CART: &str = "\
export function total(items) {
  let sum = 0
  for (const item of items) {
    sum += price(item)
  }
  return sum
}
function price(item) {
  const net = item.net
  return net * 2
}
";

/// Records the steps that `total` in [`CART`] takes for items with these net prices, `shift` lines further down.
pub fn trace_total(recording: &mut Recording, nets: &[u64], shift: u32) {
    let first_call = recording.facts.len() as u64 + 1;
    let total = ("total", first_call, 0);
    let items: Json = nets.iter().take(20).map(|net| json!({ "net": net })).collect();
    recording.step(total, 2 + shift, json!({ "items": items, "sum": unset() }));
    recording.step(total, 3 + shift, json!({ "items": items, "sum": 0 }));
    let mut sum = 0;
    for (call, net) in (first_call + 1..).zip(nets) {
        let item = json!({ "net": net });
        recording.step(total, 4 + shift, json!({ "items": items, "sum": sum, "item": item }));
        recording.step(("price", call, 1), 9 + shift, json!({ "item": item, "net": unset() }));
        recording.step(("price", call, 1), 10 + shift, json!({ "item": item, "net": net }));
        sum += net * 2;
    }
    recording.step(total, 6 + shift, json!({ "items": items, "sum": sum }));
}
