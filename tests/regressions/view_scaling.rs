//! `view` takes time in proportion to its recording, and shows what the other commands show. Nothing here is timed.

use std::collections::BTreeMap;

use serde_json::json;
use vitrace::explain::{self, Histories, Origins, Version, VersionValue};
use vitrace::facts::Value;
use vitrace::replay::Replay;
use vitrace::replay::graph::{NodeId, ValueGraph};
use vitrace::replay::recording::{FrameState, StackReader};
use vitrace::replay::timeline::{MomentKind, Timeline};

use super::{create_workspace, run_shell};
use crate::support::Sandbox;

/// The functions of `view-scaling/shapes.js`.
const SHAPES: [&str; 9] =
    ["constructors", "map", "collections", "queue", "copies", "recursion", "callbacks", "closures", "awaits"];
/// More than any recording here needs.
const WORK_BUDGET: u64 = 1 << 32;

fn open_timeline(sandbox: &Sandbox) -> Timeline {
    Timeline::new(Replay::open(&sandbox.path("r.jsonl")).unwrap()).unwrap()
}

/// Records each shape at each of `sizes`, in a test file called `SHAPE-SIZE.test.js`.
fn record_shapes(sizes: &[usize]) -> Timeline {
    let sandbox = Sandbox::new(5).holding("regressions/view-scaling");
    for &size in sizes {
        let repeat = |format_line: &dyn Fn(usize) -> String| (0..size).map(format_line).collect::<String>();
        let write_test = |shape: &str, code: String| {
            sandbox.write(&format!("{shape}-{size}.test.js"), format!("import {{ test }} from 'vitest'\n{code}"));
        };
        for shape in SHAPES {
            write_test(shape, format!("import {{ {shape} }} from './shapes.js'\ntest('t', () => {shape}({size}), 0)"));
        }
        let functions = repeat(&|index| format!("function step{index}(value) {{ return value + {index} }}\n"));
        let calls = repeat(&|index| format!("total = step{index}(total)\n"));
        write_test("calls", format!("{functions}test('t', () => {{\nlet total = 0\n{calls}}}, 0)"));
        let tests = repeat(&|index| format!("test('t{index}', () => {{ results.push({index}) }})\n"));
        write_test("tests", format!("const results = []\n{tests}"));
    }
    sandbox.run(&["record", ".", "-o", "r.jsonl"]).exits(0);
    open_timeline(&sandbox)
}

#[test]
fn a_loop_of_500_iterations_gets_all_its_origins_from_a_tenth_of_the_default_budget() {
    let sandbox = create_workspace(5, "view-cubic-origins");
    run_shell(&sandbox, "vitrace record src/a.test.js -o r.jsonl").exits(1);
    run_shell(&sandbox, "vitrace view r.jsonl -o page.html").exits(0);
    let timeline = open_timeline(&sandbox);
    let origins = explain::origins(&timeline, 2_000_000).unwrap();
    assert_eq!(origins.spans.iter().map(|span| span.end - span.start).sum::<usize>(), timeline.len());
    assert!(origins.objects.len() > 100 && origins.objects.iter().all(Option::is_some));
}

#[test]
fn the_work_for_origins_is_linear_in_the_size_of_each_shape() {
    // Both sizes exceed the 100 members that are recorded of a collection.
    let timeline = record_shapes(&[150, 450]);
    let mut work_by_file = BTreeMap::<_, u64>::new();
    for span in explain::origins(&timeline, WORK_BUDGET).unwrap().spans {
        *work_by_file.entry(timeline.moments[span.start].place.test_file.to_string()).or_default() += span.work;
    }
    for shape in SHAPES.into_iter().chain(["calls", "tests"]) {
        let [small, large] = [150, 450].map(|size| work_by_file[&format!("{shape}-{size}.test.js")]);
        // Quadratic work grows by a factor of 9.
        assert!(small > 0 && large * 2 < small * 9, "the work for `{shape}` grows from {small} to {large}");
    }
}

fn find_version(histories: &Histories, name: &str, position: usize) -> Option<Version> {
    histories.get(name)?.iter().rfind(|version| version.from <= position).copied()
}

/// Returns the step, line, code, note and inferred flag of each link of `version`.
fn list_links(origins: &Origins, version: Version) -> Vec<serde_json::Value> {
    let get_link = |index: u32| &origins.links[index as usize];
    let links = std::iter::successors(version.chain.map(get_link), |link| link.older.map(get_link));
    let summaries = links.scan(false, |is_inferred, link| {
        let passage = &origins.passages[link.passage as usize];
        *is_inferred |= link.is_inferred;
        Some(json!([link.step, passage.line, passage.expression, passage.note, is_inferred]))
    });
    summaries.collect()
}

fn check_origins(timeline: &Timeline) {
    let (origins, mut checked_count) = (explain::origins(timeline, WORK_BUDGET).unwrap(), 0);
    let steps = timeline.moments.iter().enumerate().filter(|(_, moment)| moment.kind == MomentKind::Step);
    for (position, moment) in steps.step_by(2) {
        let span = origins.spans.iter().find(|span| (span.start..span.end).contains(&position)).unwrap();
        let call_index = span.calls.iter().position(|&call| Some(call) == moment.call).unwrap();
        let variables = timeline.own_frame(position).unwrap().variables.unwrap();
        for (name, value) in variables.iter().filter(|(_, value)| !value.is_unavailable() && !value.is_code()) {
            let version = find_version(&origins.calls[span.first_holder + call_index], name, position).unwrap();
            let mut versions = vec![(name.to_string(), version)];
            if let VersionValue::Object(object) = version.value {
                let histories = origins.objects[object].as_ref().unwrap();
                let find_member =
                    |step: String| (format!("{name}{step}"), find_version(histories, &step, position).unwrap());
                versions.extend(value.members().into_iter().map(|member| find_member(member.step)));
            }
            for (path, version) in versions {
                let expected = explain::origin(&timeline.replay, &path, moment.step).unwrap().origin.into_iter();
                let expected =
                    expected.map(|link| json!([link.step, link.line, link.expression, link.note, link.inferred]));
                assert_eq!(list_links(&origins, version), Vec::from_iter(expected), "`{path}` at {:?}", moment.place);
                checked_count += 1;
            }
        }
    }
    assert!(checked_count > 200, "only {checked_count} origins were compared");
}

/// Requires that `StackReader` returns the frames of `Recording::frames_at` at each moment.
fn check_frames(timeline: &Timeline) {
    let recording = timeline.replay.recorded().unwrap();
    let (mut reader, mut graph) = (StackReader::new(recording), ValueGraph::default());
    for point in (0..timeline.len()).filter_map(|position| timeline.point(position)) {
        let stack = reader.read_stack(point, &mut graph).unwrap();
        let (expected_frames, is_truncated) = recording.frames_at(point).unwrap();
        let expected_outcome = recording.own_frame(point).unwrap().outcome;
        assert_eq!(stack.outcome, expected_outcome.map(|(name, value)| (name, graph.add_value(&value))));
        assert_eq!((stack.frames.len(), stack.is_truncated), (expected_frames.len(), is_truncated));
        for (actual, FrameState { frame, call, variables, as_of }) in stack.frames.iter().zip(expected_frames) {
            assert_eq!((&*actual.frame, actual.call, actual.as_of), (&*frame, call, as_of));
            let mut add_variable = |(name, value): (_, Value)| (name, graph.add_value(&value));
            let expected: Option<Vec<(_, NodeId)>> =
                variables.map(|all| all.into_iter().map(&mut add_variable).collect());
            let actual =
                actual.variables.as_ref().map(|all| all.names.iter().cloned().zip(all.values.clone()).collect());
            assert_eq!(actual, expected, "in {frame:?}");
        }
    }
}

#[test]
fn a_page_has_the_frames_of_show_and_the_origins_of_origin() {
    let timeline = record_shapes(&[4]);
    check_frames(&timeline);
    check_origins(&timeline);
}

#[test]
fn a_page_has_the_same_cycles_and_truncated_values_as_show() {
    let sandbox = Sandbox::new(5);
    let body = "const parent = { children: [], lookup: new Map() }
        for (let index = 0; index < 12; index++) {
          const child = { parent, proxy: new Proxy(parent, {}), text: 'x'.repeat(4000), index }
          parent.children.push(child)
          parent.lookup.set(child, child.text)
          parent.children[0].index++
        }";
    sandbox.write("a.test.js", format!("import {{ test }} from 'vitest'\ntest('t', () => {{ {body} }})"));
    sandbox.run(&["record", "a.test.js", "-o", "r.jsonl"]).exits(0);
    let timeline = open_timeline(&sandbox);
    let last_variables = timeline.own_frame(timeline.len() - 1).unwrap().variables.unwrap();
    assert!([r#""cut":true"#, r#""cycle""#].iter().all(|mark| last_variables["parent"].json().contains(mark)));
    check_frames(&timeline);
}
