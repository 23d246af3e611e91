//! `vitrace view`, and its page in a real Chromium and Firefox. The checks that run in a browser are in `viewer/`.

use std::fs::File;
use std::sync::Arc;

use crate::support::editor::Editor;
use crate::support::system;
use crate::support::{Ran, Sandbox, assert_includes, binary, node, project_path};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde_json::json;
use vitrace::facts::{Bindings, Fact, Frame, Place, Stack, Stop, StopStatus, Value};
use vitrace::replay::{Record, Writer};

const MARKUP: &str = r#"</script><!--<script><img src="x.png"><b>&amp;"#;

/// Writes the page for `run.jsonl`, and runs one of the browser's checks on it.
fn check_page(sandbox: &Sandbox, check: &str, expected: serde_json::Value) {
    sandbox.run(&["view", "run.jsonl", "-o", "page.html"]).exits(0);
    let mut command = sandbox.program(node());
    command.arg(project_path("tests/viewer/checks.mjs")).args([check, "page.html", &expected.to_string()]);
    Ran::of(&mut command).exits(0);
}

/// A page, followed by all that is packed in it.
fn unpacked(page: &str) -> String {
    let blocks = regex::Regex::new(r#"data-end="\d+">([^<]*)"#).unwrap();
    blocks.captures_iter(page).fold(page.to_owned(), |all, block| {
        let bytes = miniz_oxide::inflate::decompress_to_vec_zlib(&BASE64_STANDARD.decode(&block[1]).unwrap()).unwrap();
        all + str::from_utf8(&bytes).unwrap()
    })
}

fn typed<T: DeserializeOwned>(json: serde_json::Value) -> T {
    serde_json::from_str(&json.to_string()).unwrap()
}

/// Writes `run.jsonl`, with a stop on this line of `a.ts` and a fact there for each set of variables.
fn write_replay(sandbox: &Sandbox, source: &str, line: u32, facts: impl IntoIterator<Item = Bindings>) -> Writer {
    let mut writer = Writer::new(File::create(sandbox.path("run.jsonl")).unwrap()).unwrap();
    let file = String::from("a.ts");
    let stop = Stop { at: format!("a.ts:{line}"), file: file.clone(), line, max_facts: u64::MAX, ..Stop::default() };
    writer.record(&Record::Source { file: file.clone(), text: source.into() }).unwrap();
    writer.record(&Record::Stop { index: 0, stop: Stop { status: StopStatus::NotReached, ..stop } }).unwrap();
    let stack =
        Stack::from_iter([Frame { function: MARKUP.into(), file: file.clone(), line, column: 1, is_async: false }]);
    let (test, test_file) = (Some(MARKUP.into()), "a.test.ts".into());
    let place = Arc::new(Place { file: file.into(), line, column: 1, test, test_file, ..Place::default() });
    for (hit, variables) in (1..).zip(facts) {
        writer.fact(0, Fact { place: place.clone(), stack: stack.clone(), hit, variables, ..Fact::default() }).unwrap();
    }
    writer
}

fn small_replay() -> Sandbox {
    let sandbox = Sandbox::empty();
    write_replay(&sandbox, "use(n);", 1, [typed(json!({ "n": 1 }))]).seal(true).unwrap();
    sandbox
}

/// Records `tests/fixtures/viewer/cart` into `run.jsonl`. One of its tests fails.
fn captured(stops: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new(5);
    sandbox.add("viewer/cart");
    sandbox.run(&[&["capture", "cart.test.ts", "-o", "run.jsonl"], stops].concat()).exits(1);
    sandbox
}

#[test]
fn steps_through_a_trace() {
    check_page(&captured(&["--trace", "cart.ts"]), "trace", json!(null));
}

#[test]
fn steps_through_the_hits_of_a_stop() {
    check_page(&captured(&["--at", "cart.ts:3", "--watch", "net * 2", "--max-facts", "2"]), "stop", json!(null));
}

fn shop() -> Sandbox {
    let sandbox = Sandbox::new(5);
    sandbox.add("viewer/shop");
    sandbox.run(&["why", "shop.test.ts", "-o", "run.jsonl"]).exits(1);
    sandbox
}

#[test]
fn a_recording_leads_from_a_failure_to_its_cause_in_both_browsers() {
    let sandbox = shop();
    sandbox.run(&["view", "run.jsonl", "-o", "bounded.html", "--origin-budget", "0"]).exits(0);
    check_page(&sandbox, "recording", json!(binary()));
    Ran::of(sandbox.program(node()).arg(project_path("tests/viewer/firefox.mjs")).arg("page.html")).exits(0);
}

/// The adapter's moment and statement, in the page's words. The page numbers a failure, and does not name its step.
fn place(editor: &mut Editor, description: &serde_json::Value) -> String {
    let (frame, title) = (editor.frames()[0].take(), description.as_str().unwrap());
    let title = if title.starts_with("Failure") { "Failure" } else { title };
    format!("{title} at {}:{}:{}", frame["source"]["name"].as_str().unwrap(), frame["line"], frame["column"])
}

fn restart(editor: &mut Editor) -> String {
    editor.ask("evaluate", json!({ "expression": ".step 1", "context": "repl" }));
    let description = editor.event("stopped")["description"].take();
    place(editor, &description)
}

/// Makes random moves in the adapter. Each is given as the page's key for it, and where it led.
fn walk(sandbox: &Sandbox, replay: &str, seed: u64) -> Vec<serde_json::Value> {
    let moves = [
        ("j", "stepIn", None),
        ("j", "stepIn", None),
        ("j", "stepIn", None),
        ("o", "next", None),
        ("o", "next", None),
        ("u", "stepOut", None),
        ("O", "stepBack", None),
        ("k", "stepBack", Some("instruction")),
    ];
    let mut editor = Editor::start(sandbox, json!({}));
    editor.ask("setExceptionBreakpoints", json!({ "filters": [] }));
    editor.launch(json!({ "replay": sandbox.path(replay) }));
    editor.event("stopped");
    let (mut random, mut walk, mut here) = (fastrand::Rng::with_seed(seed), Vec::new(), restart(&mut editor));
    for _ in 0..120 {
        let (key, command, granularity) = moves[random.usize(..moves.len())];
        let mut arguments = json!({ "threadId": 1 });
        granularity.into_iter().for_each(|granularity| arguments["granularity"] = json!(granularity));
        editor.ask(command, arguments);
        let description = editor.event("stopped")["description"].take();
        // Where a move has no goal, both stay. They then start again.
        if description.as_str().unwrap().starts_with("This ") {
            assert!(here.ends_with(&place(&mut editor, &json!(""))), "{command} left {here}");
            walk.push(json!([key, here]));
            here = restart(&mut editor);
            walk.push(json!(["Home", here]));
        } else {
            here = place(&mut editor, &description);
            walk.push(json!([key, here]));
        }
    }
    walk
}

#[test]
fn the_page_and_the_adapter_make_the_same_moves() {
    let sandbox = shop();
    let capture = |stops: &[&str]| sandbox.run(&[&["capture", "shop.test.ts"], stops].concat()).exits(1);
    capture(&["--trace", "order.ts", "--trace", "price.ts", "--returns", "-o", "trace.jsonl"]);
    capture(&[
        "--at",
        "order.ts:10",
        "--at",
        "order.ts:13",
        "--at",
        "tax.ts:5",
        "--at",
        "order.ts:26",
        "-o",
        "stops.jsonl",
    ]);
    let seeds = std::env::var("VITRACE_SEEDS").map_or(3, |seeds| seeds.parse().unwrap());
    let mut walks = Vec::new();
    for name in ["run", "trace", "stops"] {
        let (replay, page) = (format!("{name}.jsonl"), format!("{name}.html"));
        sandbox.run(&["view", &replay, "-o", &page]).exits(0);
        walks.extend(
            (0..seeds).map(|seed| json!({ "page": page, "seed": seed, "moves": walk(&sandbox, &replay, seed) })),
        );
    }
    sandbox.write("walks.json", json!(walks).to_string());
    check_page(&sandbox, "moves", json!("walks.json"));
}

#[test]
fn replaces_only_its_own_pages() {
    let sandbox = small_replay();
    let view = |output| sandbox.run(&["view", "run.jsonl", "-o", output, "--json"]);
    let expected = json!({ "page": "out/page.html", "replay": "run.jsonl", "facts": 1, "complete": true });
    assert_includes(&view("out/page.html").exits(0).json(), &expected);
    let first = sandbox.read("out/page.html");
    view("out/page.html").exits(0);
    assert!(first == sandbox.read("out/page.html"), "the same replay gave another page");
    assert!(unpacked(&first).contains("run.jsonl"));
    assert!(!unpacked(&first).contains(sandbox.root().to_str().unwrap()), "the page tells where it was made");

    sandbox.write("index.html", "<!doctype html>mine");
    for other in ["index.html", "run.jsonl", "out"] {
        assert_eq!(view(other).exits(2).json()["error"]["reason"], "output-refused");
    }
    assert_eq!(sandbox.read("index.html"), "<!doctype html>mine");
}

#[test]
fn takes_the_latest_replay_and_writes_nothing_without_one() {
    let sandbox = small_replay();
    assert!(sandbox.run(&["view", "-o", "page.html"]).exits(2).stderr.contains("vitrace capture"));
    sandbox.write("notes.txt", "no replay").run(&["view", "notes.txt", "-o", "page.html"]).exits(2);
    assert!(!sandbox.path("page.html").exists());

    sandbox.write(".vitrace/runs/one.jsonl", sandbox.read("run.jsonl"));
    let ran = sandbox.run(&["view", "-o", "page.html"]).exits(0);
    assert_eq!(ran.stdout, "Wrote page.html from .vitrace/runs/one.jsonl.\n");
}

#[test]
fn hands_the_page_to_the_opener_and_says_when_that_fails() {
    let sandbox = small_replay();
    let open = || {
        let mut command = sandbox.command(&["view", "run.jsonl", "-o", "my page.html", "--open"]);
        Ran::of(command.env("PATH", sandbox.path("bin")))
    };
    assert!(open().exits(1).stderr.contains("Cannot open my page.html"));

    let opener = "bin/xdg-open";
    sandbox.write(opener, "#!/bin/sh\nprintf %s \"$1\" > opened\n");
    system::make_executable(&sandbox.path(opener));
    open().exits(0);
    assert_eq!(sandbox.read("opened"), sandbox.path("my page.html").to_str().unwrap());
}

#[test]
fn every_kind_of_value_reads_as_in_the_terminal() {
    let values: Vec<Value> = typed(json!([
        null, true, -1.5, "two\nlines \u{1b}[31m \u{202e}", "größe 😀",
        { "type": "undefined" }, { "type": "number", "text": "-0" }, { "type": "bigint", "text": "12" },
        { "type": "string", "length": 9000, "text": "the start", "cut": true },
        { "type": "string", "length": 1, "text": "\\ud83d", "escaped": true },
        { "type": "symbol", "text": "Symbol(id)" }, { "type": "function", "name": "" }, { "type": "getter" },
        { "type": "array", "length": 2, "items": [1, { "type": "empty" }] },
        { "type": "array", "length": 500, "items": [1], "cut": true },
        { "type": "typed-array", "class": "Uint8Array", "length": 1, "items": [7] },
        { "type": "object", "class": "Till", "fields": { "#cents": 40, "odd key": 1, "__proto__": 2 } },
        { "type": "object", "fields": { "self": { "type": "cycle" } }, "redacted": true },
        { "type": "map", "length": 1, "entries": [[{ "type": "object", "fields": { "id": 1 } }, "a"]] },
        { "type": "set", "length": 1, "items": ["a"] }, { "type": "error", "class": "TypeError", "text": "no" },
        { "type": "date", "text": "2020-01-02T00:00:00.000Z" }, { "type": "regexp", "text": "/a+/g" },
        { "type": "promise", "text": "fulfilled", "fields": { "value": 3 } },
        { "type": "proxy", "fields": { "target": { "type": "object" } } }, { "type": "dom-node", "text": "<div>" },
        { "type": "thrown", "class": "RangeError", "text": "far" },
        { "type": "unavailable", "reason": "not yet initialised" }, { "type": "redacted" },
        { "type": "redacted", "secrets": ["A", "B"] }, { "type": "string", "text": "a [redacted]", "secrets": ["A"] },
        { "type": "error", "class": "Lazy", "fields": { "message": { "type": "getter" } } }, { "type": "thrown" },
        { "type": "date", "text": "2020", "fields": { "tz": "x" } }, { "type": "regexp", "text": "/a/", "cut": true },
        { "type": "dom-node", "class": "HTMLParagraphElement", "text": "<p id=\"a\">", "length": 2, "items": [
            { "type": "dom-node", "class": "Text", "text": "inside a node" }, { "type": "dom-node", "text": "<br>" }] },
        { "type": "error", "class": "Error", "text": "outer", "fields": { "cause": { "type": "error", "text": "a\nb" } } },
        { "type": "string", "length": 400, "text": "a \"cut\"\nline", "cut": true }, "a\u{200b}b",
        { "type": "function", "name": "z", "fields": { "k": 1 } },
        { "type": "function", "name": "f", "fields": { "g": { "type": "function", "name": "g", "fields": { "k": 1 } } } },
    ]));
    let sandbox = Sandbox::empty();
    let facts = values.iter().map(|value| Bindings::from([("value".into(), value.clone())]));
    write_replay(&sandbox, "use(value);", 1, facts).seal(true).unwrap();
    check_page(&sandbox, "kinds", values.iter().map(|value| json!([value.preview(120), value.text()])).collect());
    let copied =
        [r#"<p id="a">inside a node<br></p>"#, "Error: outer\nCaused by: Error: a\nb", "a \"cut\"\nline", "a\u{200b}b"];
    assert_eq!(values[values.len() - 6..][..4].iter().map(Value::text).collect::<Vec<_>>(), copied);
}

#[test]
fn markup_stays_text_in_a_replay_that_was_cut_short() {
    let sandbox = Sandbox::empty();
    let variables = typed(json!({ MARKUP: { "type": "object", "class": MARKUP, "fields": { MARKUP: MARKUP } } }));
    let mut writer = write_replay(&sandbox, &format!("\u{feff}first\r\n{MARKUP}\rthird \u{202e}\n"), 2, [variables]);
    let error = json!({ "message": MARKUP, "diff": MARKUP, "file": "a.ts", "line": 2 });
    let test = json!({ "name": MARKUP, "file": "a.test.ts", "project": "", "state": "failed", "errors": [error],
                       "output": format!("\u{1b}[31m{MARKUP}\u{1b}[0m") });
    writer.record(&Record::Test(typed(test))).unwrap();
    writer.record(&Record::Event(typed(json!({ "atMs": 5, "kind": "broken", "message": MARKUP })))).unwrap();
    writer.flush().unwrap();
    check_page(&sandbox, "markup", json!(MARKUP));
}

#[test]
fn a_failure_opens_at_its_throw_and_leads_to_its_cause() {
    let sandbox = Sandbox::empty();
    let mut writer = write_replay(&sandbox, "parse(text);\nthrow wrap(error);\nload(path);\n", 1, []);
    let frame = |function, line, variables| {
        json!({ "function": function, "file": "a.ts", "line": line, "column": 1,
                "variables": variables })
    };
    let failure = |message, frames| {
        json!({ "test": "loads", "testFile": "a.test.ts", "project": "",
                "message": message, "frames": frames })
    };
    let mut unread = frame("outer", 3, json!(null));
    unread["note"] = json!("It was waiting at an await.");
    let mut outer = failure("Error: cannot load", json!([frame("load", 2, json!({ "error": "bad" })), unread]));
    outer["cause"] = failure("SyntaxError: bad", json!([frame("parse", 1, json!({ "text": "{oops" }))]));
    writer.record(&Record::Failure(typed(outer))).unwrap();
    writer.record(&Record::Failure(typed(failure("Error: timed out", json!([]))))).unwrap();
    writer.seal(true).unwrap();
    check_page(&sandbox, "failure", json!(null));
}

#[test]
fn a_replay_with_nothing_in_it_says_so() {
    let sandbox = Sandbox::empty();
    Writer::new(File::create(sandbox.path("run.jsonl")).unwrap()).unwrap().seal(true).unwrap();
    check_page(&sandbox, "nothing", json!(null));
}

#[test]
fn a_long_replay_shares_its_values_and_draws_only_what_shows() {
    let sandbox = Sandbox::empty();
    let source: String = (1..=30_000).map(|line| format!("use(n, {line});\n")).collect();
    let shared = Value::string("the same in every fact");
    let facts = (1..=20_000).map(|n| Bindings::from([("n".into(), typed(json!(n))), ("same".into(), shared.clone())]));
    write_replay(&sandbox, &source, 25_000, facts).seal(true).unwrap();
    check_page(&sandbox, "long", json!(null));
    assert_eq!(
        unpacked(&sandbox.read("page.html")).matches("the same in every fact").count(),
        2,
        "as preview and text"
    );

    let measured = Ran::of(sandbox.program(node()).arg(project_path("tests/viewer/measure.mjs")).arg("page.html"));
    let measured = measured.exits(0).json();
    assert!(measured["steps"] == 20_000 && measured["openMs"].is_number() && measured["stepMs"].is_number());
}

#[test]
fn highlighting_keeps_any_text_whole() {
    Ran::of(Sandbox::empty().program(node()).arg(project_path("tests/viewer/highlight.mjs"))).exits(0);
}
