//! What a recording holds: calls, what each statement did, and every frame's state.

use super::recorded::{Recorded, variable, workspace};
use crate::support::select_majors;

#[test]
fn a_recording_holds_all_that_a_test_did() {
    for major in select_majors(5) {
        let recorded = Recorded::of(&workspace(major, "contents"), &[], 0);
        assert_eq!(recorded.notices(), [""; 0]);
        calls(&recorded);
        operations(&recorded);
        frames(&recorded);
        state(&recorded);
        places(&recorded);
        assert_eq!(recorded.at("const double").place.test, None);
        assert_eq!(recorded.at("test('calls'").place.test, None);
        assert_eq!(recorded.at("return label").place.test.as_deref(), Some("calls"));
    }
}

fn calls(recorded: &Recorded) {
    assert_eq!(recorded.calls("double")[..2], ["calls > double(1) returned 2", "calls > double(2) returned 4"]);
    assert_eq!(recorded.calls("forward"), [r#"calls > forward("NO") returned 2"#]);
    assert_eq!(recorded.calls("fetchRate"), [r#"forward > fetchRate("NO") returned 2"#]);
    assert_eq!(recorded.calls("lose"), ["calls > lose() thrown error(late)"]);
    assert_eq!(recorded.calls("refuse"), [r#"lose > refuse("late") thrown error(late)"#]);
    assert_eq!(recorded.calls("onTimer"), [r#"(anonymous) > onTimer(function(), "tick") returned "tick""#]);
    assert_eq!(recorded.calls("count"), [r#"calls > count(2) returned "done""#]);
    assert_eq!(recorded.calls("nothing"), ["calls > nothing(2) returned undefined"]);
    assert_eq!(recorded.calls("calls"), ["none > calls() returned [2,4]"]);
}

fn operations(recorded: &Recorded) {
    assert_eq!(
        recorded.did("line.count +="),
        ["Read line = {…}", r#"Read key = "net""#, "Read order[key] = 2", "Write line.count = 3"]
    );
    assert_eq!(recorded.did("order.lines[0].count++").last().unwrap(), "Write order.lines[0].count = 4");
    assert_eq!(
        recorded.did("if (line.count"),
        [
            "Read line.count = 4",
            "Branch line.count > 9 = false",
            "Read order.net = 2",
            "Branch line.count > 9 || order.net = 2"
        ]
    );
    assert!(recorded.did("line.seen").contains(&"Branch line.count = 4".into()));
    assert_eq!(recorded.did("order.onChange").last().unwrap(), "Write order.onChange = function()");
    assert_eq!(recorded.did("for (const each"), [r#"Write each = {count:4,seen:"yes"}"#]);
    assert!(recorded.did("(order as").contains(&"Result double(4) = 8".into()));
    assert_eq!(recorded.did("let { net }"), ["Write net = 8"]);
    assert_eq!(recorded.did("return net--"), ["Write net = 7"]);
    let object = |start, index: usize| recorded.operations(start)[index].observed.object.unwrap();
    assert_eq!(object("line.count +=", 0), object("order.lines[0].count++", 1));
    assert_eq!(object("line.count +=", 0), object("for (const each", 0));
    assert_ne!(object("line.count +=", 0), object("order.lines[0].count++", 0));
}

fn frames(recorded: &Recorded) {
    let frames = recorded.log().frames(recorded.at("return shared.length").hit).unwrap();
    let outer = frames[1].variables.as_ref().unwrap();
    assert_eq!((frames.len(), frames[1].frame.function.as_str(), frames[1].as_of), (3, "outer", None));
    assert_eq!(["size", "list", "label"].map(|name| variable(outer, name)), ["3", "[3,1]", r#""after""#]);
    assert_eq!(variable(&recorded.at("return noted").variables, "this"), "{#cents:0}");
    assert_eq!(variable(&recorded.at("return this.#cents").variables, "this"), "{#cents:5}");
}

/// Each change is made by a built-in or a library, and shows at the next step and not before.
fn state(recorded: &Recorded) {
    for (start, name, part) in [
        ("bag.list.sort", "bag", "list:[1,3]"),
        ("Object.assign", "bag", "named:1"),
        ("Object.defineProperty(bag", "bag", "getter(),3"),
        ("Object.defineProperty(fn", "bag", "function(renamed)"),
        ("Reflect.set", "bag", "[Symbol(s)]:1"),
        ("bag.map.set", "bag", r#"map("k"=>1)"#),
        ("bag.when", "bag", "00:00:01"),
        ("emitter.on", "emitter", "_eventsCount:1"),
    ] {
        let step = recorded.at(start).hit;
        let [before, after] =
            [step, step + 1].map(|step| variable(&recorded.log().fact(step).unwrap().variables, name));
        assert!(!before.contains(part) && after.contains(part), "{start}: {before} and then {after}");
    }
    assert!(variable(&recorded.at("return [bag").variables, "world").contains("setTimeout:"));
}

/// A caller's column is that of the call that is running, however often its statement has run.
fn places(recorded: &Recorded) {
    let facts = recorded.all_at("n * 2").into_iter().filter(|fact| fact.place.test.as_deref() == Some("places"));
    let in_places = |fact: vitrace::facts::Fact| fact.stack.frames.last().unwrap().column;
    assert_eq!(facts.map(in_places).collect::<Vec<_>>(), [63, 75, 63, 75, 43, 31, 43, 31]);
}
