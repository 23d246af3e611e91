//! `vitrace eval`: from the recording where that is enough, and else from a second run that must be the same run.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use vitrace::replay::evaluate::from_recorded;
use vitrace::source::Expression;

use crate::support::{Ran, Sandbox, assert_includes, assert_schema_current, node, past_deadline};

/// It has a library that reads the clock and draws a number as it is imported.
fn shop(major: u32) -> Sandbox {
    let sandbox = Sandbox::new(major).holding("eval");
    sandbox.write("node_modules/drawn/package.json", r#"{ "type": "module", "main": "index.js" }"#);
    sandbox.write("node_modules/drawn/index.js", "export const atImport = `${Math.random()} ${Date.now()}`");
    sandbox
}

fn recorded(major: u32, flags: &[&str]) -> Sandbox {
    let sandbox = shop(major);
    sandbox
        .config("vitest.config.js", "")
        .run(&[&["record", "order.test.ts", "-o", "run.jsonl"], flags].concat())
        .exits(0);
    sandbox
}

/// The last step at a place.
fn step_at(sandbox: &Sandbox, place: &str) -> String {
    let facts = sandbox.run(&["show", "run.jsonl", "--stop", place, "--json"]).exits(0).json()["facts"].take();
    facts.as_array().unwrap().last().unwrap()["step"].to_string()
}

fn eval(sandbox: &Sandbox, place: &str, watch: &str, flags: &[&str]) -> Ran {
    sandbox
        .run(&[&["eval", "run.jsonl", "--json", "--step", &step_at(sandbox, place), "--watch", watch], flags].concat())
}

#[test]
fn the_schema_is_current() {
    assert_schema_current::<vitrace::capture::Evaluated>("eval-output");
}

#[test]
fn any_expression_is_answered_in_any_frame() {
    let sandbox = recorded(5, &[]);
    let found = eval(&sandbox, "order.ts:27", "this.lines.length > 0 && net * 2", &[]).exits(0).json();
    assert_includes(&found, &json!({ "value": 8, "ranAgain": false, "function": "Order.add" }));
    assert_eq!(eval(&sandbox, "order.ts:14", "own + 1", &["--frame", "3"]).json()["value"], 21);
    assert_eq!(sandbox.marks("loaded").len(), 1);

    for (place, watch, frame, expected) in [
        ("order.ts:27", "`${this.size} ${this.#secret.a.b.c.d} ${depth(1)} ${RATE}`", "1", json!("1 deep 10 1.25")),
        ("order.ts:14", "String(own)", "2", json!("10")),
        ("order.ts:9", "first.length + order.size", "2", json!(16)),
        ("order.ts:32", "_outer + n", "1", json!(10)),
        ("order.ts:14", "missing.name", "1", json!({ "type": "thrown", "class": "ReferenceError" })),
    ] {
        assert_includes(
            &eval(&sandbox, place, watch, &["--frame", frame]).exits(0).json(),
            &json!({ "value": expected, "ranAgain": true }),
        );
    }
    let deep = eval(&sandbox, "order.ts:27", "this", &["--depth", "5"]).json();
    assert_eq!(deep.pointer("/value/fields/#secret/fields/a/fields/b/fields/c/fields/d"), Some(&json!("deep")));
    assert_eq!(eval(&sandbox, "order.ts:27", "net +", &[]).exits(2).json()["error"]["reason"], "bad-expression");
    assert_eq!(eval(&sandbox, "order.ts:27", "net", &["--frame", "9"]).exits(2).json()["error"]["reason"], "not-found");
    assert_eq!(
        std::fs::read_dir(sandbox.path(".vitrace/runs")).map_or(0, Iterator::count),
        0,
        "a second run saves nothing"
    );
}

#[test]
fn a_second_run_has_the_recorded_clock_and_random_numbers() {
    for (major, pool) in [(5, "--pool=forks"), (4, "--pool=vmThreads")] {
        let sandbox = recorded(major, &["--", pool]);
        let ask = |watch| eval(&sandbox, "order.test.ts:18", watch, &[]).exits(0).json();
        let again = ask("[first, second, frozen].slice()");
        assert_eq!(again["ranAgain"], true);
        assert_eq!(
            again["value"]["items"],
            json!(["first", "second", "frozen"].map(|name| ask(name)["value"].take())),
            "{pool}"
        );

        let first = ask("first")["value"]["items"].take();
        sandbox.run(&["record", "order.test.ts", "-o", "run.jsonl"]).exits(0);
        let other = ask("first")["value"]["items"].take();
        assert!((0..6).all(|index| first[index] != other[index]), "each recording draws anew: {first} {other}");
    }
}

#[test]
fn a_run_that_differs_is_refused_with_the_place_where_it_parts() {
    let sandbox = recorded(5, &[]);
    let ask = |place| eval(&sandbox, place, "String(order.lines)", &[]);
    sandbox.write("mode.txt", "more");
    let error = ask("order.test.ts:18").exits(2).json()["error"].take();
    assert_includes(&error, &json!({ "reason": "run-differs", "cause": { "file": "order.test.ts", "line": 16 } }));
    assert!(
        error["message"].as_str().unwrap().contains("`existsSync('mode.txt')` was false, and is now true"),
        "{error}"
    );
    assert_eq!(ask("order.test.ts:16").exits(0).json()["value"], "5", "up to there it is the same run");

    let source = sandbox.remove("mode.txt").read("order.ts");
    sandbox.write("order.ts", format!("\u{feff}{}", source.replace('\n', "\r\n")));
    assert_eq!(ask("order.test.ts:18").exits(0).json()["value"], "5");
    let runs = sandbox.write("order.ts", source.replace("1.25", "1.5")).marks("loaded").len();
    let refusal = json!({ "reason": "source-changed", "cause": { "file": "order.ts", "line": 3 } });
    assert_includes(&ask("order.test.ts:18").exits(2).json()["error"], &refusal);
    assert_eq!(sandbox.marks("loaded").len(), runs);
}

#[test]
fn only_a_replay_of_this_workspace_gives_its_flags() {
    let sandbox = shop(5);
    sandbox.write(".env", "API_KEY=Zk3Mq9Vx2Wj7Lp4R");
    sandbox.write("own.config.js", format!("{}\nexport default {{}}", sandbox.mark("own")));
    sandbox
        .run(&["record", "order.test.ts", "-o", "run.jsonl", "--config", "own.config.js", "--env", "MODE=a"])
        .exits(0);
    let ask = |sandbox: &Sandbox, flags| eval(sandbox, "order.ts:27", "String(net)", flags);
    assert!(ask(&sandbox, &[]).exits(2).stdout.contains("--env MODE=VALUE"));
    let loads = sandbox.marks("own").len();
    let file = "process.getBuiltinModule('fs').readFileSync('.env', 'utf8')";
    let found = eval(&sandbox, "order.ts:27", file, &["--env", "MODE=a"]).exits(0).json();
    assert_eq!(found["value"]["text"], "API_KEY=[redacted]");
    assert!(sandbox.marks("own").len() > loads);

    let (replay, loads) = (sandbox.read("run.jsonl"), sandbox.marks("own").len());
    let other = shop(5);
    other.write("own.config.js", sandbox.read("own.config.js")).write("run.jsonl", &replay);
    sandbox.write("run.jsonl", replay.replacen(r#""env":["MODE"]"#, r#""command":"touch ran","env":["MODE"]"#, 1));
    for foreign in [&other, &sandbox] {
        assert_eq!(ask(foreign, &["--env", "MODE=a"]).exits(0).json()["value"], "4");
        assert!(sandbox.marks("own").len() == loads && !foreign.path("ran").exists());
    }
}

#[test]
fn the_state_of_a_long_or_endless_test_is_opened() {
    let sandbox = shop(5);
    sandbox.write("long.test.ts", sandbox.read("long.test.ts").replace("pass < 300_000", ""));
    past_deadline(8, |timeout| {
        let recorded = sandbox.run(&["record", "long.test.ts", "-o", "run.jsonl", "--json", timeout]).exits(3).json();
        recorded["steps"].as_u64().filter(|&steps| steps > 200_005)
    });
    let refused = sandbox.run(&["show", "run.jsonl", "--step", "200005"]).exits(2);
    assert!(refused.stderr.contains("vitrace eval --step 200005"));
    let step =
        sandbox.run(&["eval", "run.jsonl", "--step", "200005", "--json", "--timeout", "100"]).exits(0).json()["facts"]
            [0]
        .take();
    let pass = step["variables"]["pass"].as_u64().unwrap();
    assert!(pass > 199_000 && step["variables"]["state"]["fields"]["sum"] == pass * (pass - 1) / 2, "{step}");
}

const VARIABLES: &str = r#"{ "n": 2.5, "zero": 0, "s": "añ😀", "digits": "10", "no": null, "yes": true,
    "list": { "type": "array", "length": 2, "items": [7, "x"] },
    "o": { "type": "object", "class": "Object", "fields": { "n": -3, "no": { "type": "undefined" } } } }"#;

fn expressions() -> impl Strategy<Value = String> {
    let leaves = "n zero s digits no yes list o undefined NaN null 1 1e21 1e-7 0.1 '' 'b' list[0] list[5] list.length s.length o.n o.no o['n']";
    let operators = "+ - * / % < <= > >= == != === !== && || ??";
    let words = |text: &str| proptest::sample::select(text.split(' ').map(String::from).collect::<Vec<_>>());
    words(leaves).prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![
            4 => (inner.clone(), words(operators), inner.clone()).prop_map(|(left, operator, right)| format!("({left}) {operator} ({right})")),
            1 => (words("! - typeof"), inner.clone()).prop_map(|(operator, operand)| format!("{operator} ({operand})")),
            1 => (inner.clone(), words("?.n ?.n.length .length")).prop_map(|(holder, member)| format!("({holder}){member}")),
            1 => inner.clone().prop_map(|part| format!("`<${{{part}}}>`")),
            1 => (inner.clone(), inner.clone(), inner).prop_map(|(test, yes, no)| format!("({test}) ? ({yes}) : ({no})")),
        ]
    })
}

#[test]
fn what_the_recording_answers_is_what_node_does() {
    let (mut runner, variables) = (TestRunner::deterministic(), serde_json::from_str(VARIABLES).unwrap());
    let texts = (0..4000).map(|_| expressions().new_tree(&mut runner).unwrap().current());
    let answer = |text: String| Some((from_recorded(&Expression::parse(&text).unwrap(), &variables)?, text));
    let (ours, texts): (Vec<_>, Vec<_>) = texts.filter_map(answer).unzip();
    assert!(texts.len() > 1500, "only {} were answered", texts.len());
    let sandbox = Sandbox::empty();
    let script = format!(
        "const [n, zero, s, digits, no, yes, list, o] = [2.5, 0, 'añ😀', '10', null, true, [7, 'x'], {{ n: -3, no: undefined }}]
        const shown = (v) => v === undefined ? {{ type: 'undefined' }} : v === list ? {{ type: 'array' }} : v === o ? {{ type: 'object' }}
          : Object.is(v, -0) ? {{ type: 'number', text: '-0' }} : typeof v === 'number' && !isFinite(v) ? {{ type: 'number', text: `${{v}}` }} : v
        console.log(JSON.stringify({}.map((text) => shown(eval(text)))))",
        json!(texts)
    );
    let theirs = Ran::of(sandbox.write("all.js", script).program(node()).arg("all.js")).exits(0).json();
    for ((text, ours), theirs) in texts.iter().zip(ours).zip(theirs.as_array().unwrap()) {
        let ours: Value = serde_json::from_str(ours.json()).unwrap();
        assert_includes(&json!([text, ours]), &json!([text, theirs]));
    }
}
