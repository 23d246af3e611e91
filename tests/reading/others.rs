//! `diff`, `view`, `dap` and the library on a recording.

use serde_json::json;
use vitrace::replay::Replay;
use vitrace::replay::calls::CallFilter;
use vitrace::replay::query::Filter;
use vitrace::replay::recording::Outcome;
use vitrace::report::{self, ShowOptions};

use super::{recorded_shop, shop};
use crate::support::editor::Editor;
use crate::support::{assert_includes, project_path};

#[test]
fn diff_finds_a_change_and_nothing_else() {
    let sandbox = shop();
    let original = sandbox.read("shop.ts");
    let record = |name: &str, source: &str| {
        sandbox.write("shop.ts", source).run(&["record", "-t", "adds up", "-o", name]);
        sandbox.run(&["diff", "a.jsonl", name, "--json"]).json()
    };
    record("a.jsonl", &original);
    assert_eq!(record("same.jsonl", &format!("// A comment moves every line.\n{original}"))["same"], true);

    // Node's timers and Vitest's tasks hold the time.
    let test = "import { test } from 'vitest'
        test('waits', async (context) => {
          const [timer, task] = [setTimeout(() => {}, 1000), context.task]
          clearTimeout(timer)
        })";
    sandbox.write("timer.test.js", test);
    ["c.jsonl", "d.jsonl"]
        .into_iter()
        .for_each(|name| drop(sandbox.run(&["record", "timer.test.js", "-o", name]).exits(0)));
    sandbox.run(&["diff", "c.jsonl", "d.jsonl"]).exits(0);

    // No variable of `price` holds its result.
    let first = &record("b.jsonl", &original.replace("(1 + RATES", "(2 + RATES"))["first"];
    let place = json!({ "file": "shop.ts", "line": 5 });
    assert_includes(first, &json!({ "kind": "value", "path": "return", "left": 5, "right": 9, "leftAt": place }));
}

#[test]
fn an_editor_starts_in_a_test_and_sees_outer_frames() {
    let sandbox = recorded_shop();
    let (mut editor, _) = Editor::launched(&sandbox, json!({ "replay": sandbox.path("run.jsonl") }));
    assert_eq!(editor.frames()[0]["line"], 6);
    for (command, line) in [("next", 7), ("stepIn", 16), ("next", 17), ("next", 18), ("stepIn", 11)] {
        editor.go(command);
        assert_eq!(editor.frames()[0]["line"], line, "after {command}");
    }
    assert!(editor.locals(1).contains("item={net: 4}"), "{}", editor.locals(1));
    editor.go("stepOut");
    assert!(editor.here().starts_with("18 ") && editor.here().contains("item={net: 8}"), "{}", editor.here());
}

#[test]
fn the_library_reads_calls_and_objects() {
    let sandbox = recorded_shop();
    let replay = Replay::open(&sandbox.path("run.jsonl")).unwrap();
    let recording = replay.recorded().unwrap();
    let call = |name: &str| recording.calls().unwrap().iter().find(|call| call.name() == name).unwrap();
    let Some(Outcome::Returned(sum)) = recording.outcome(call("total")).unwrap() else { panic!("no result") };
    assert_eq!((sum.value.json(), recording.steps_of(call("total")).unwrap().len()), ("105", 9));

    let object = |step, name: &str| {
        recording.variables(step).unwrap().into_iter().find(|(own, _)| **own == *name).unwrap().1.object.unwrap()
    };
    let add = call("Till.add");
    assert_eq!(object(add.step, "this"), object(add.after_step, "till"));
    assert_ne!(object(add.step, "this"), object(add.step, "item"));
}

/// Returns what `write_report` writes about the saved recording of the shop, without styles.
fn render_shop(
    filter: Filter,
    write_report: impl Fn(&mut Vec<u8>, &Replay, &ShowOptions) -> anyhow::Result<()>,
) -> String {
    let mut replay = Replay::open(&project_path("tests/fixtures/recordings/shop.jsonl")).unwrap();
    replay.path = "shop.jsonl".into();
    let mut output = Vec::new();
    write_report(&mut output, &replay, &ShowOptions { filter, ..ShowOptions::default() }.unlimited()).unwrap();
    anstream::adapter::strip_str(str::from_utf8(&output).unwrap()).to_string()
}

#[test]
fn the_call_tree_a_test_and_a_step_render_as_text() {
    let calls = render_shop(Filter::default(), |output, replay, options| {
        report::calls(output, replay, &CallFilter::default(), options)
    });
    insta::assert_snapshot!("calls", calls);
    for (name, filter) in [
        ("test", Filter { test: Some("loads".into()), ..Filter::default() }),
        ("step", Filter { step: Some(20), ..Filter::default() }),
    ] {
        insta::assert_snapshot!(
            name,
            render_shop(filter, |output, replay, options| report::replay(output, replay, options))
        );
    }
}
