//! What each form of stop means, and the options that apply to stops.

use crate::support::{Sandbox, assert_includes};
use serde_json::{Value, json};

const SHOP: &str = "import { vat } from './rates'

export function price(net: number): number {

  const gross = [net, 0]
    .map((part) => part * (1 + vat))
    .reduce((sum, part) => sum + part)
  return gross
}

export class Till {
  add(
    cents: number,
  ) {
    return cents
  }
  reset() {}
}

export const api = { get(id: number) { return id } }
export function drain(queue: number[]) {
  while (queue.length > 0) {
    queue.pop()
  }
}
export const notify = (to?: (n: number) => void) => to?.(1)
export function unused() {
  return 0
}
export function spin(count: number) {
  for (let i = 1; i <= count; i++) {
    if (i < 0) break
  }
}
";

fn shop(body: &str) -> Sandbox {
    let sandbox = Sandbox::new(5);
    sandbox.write("rates.ts", "export const vat = 0.25").write("shop.ts", SHOP);
    sandbox.write(
        "a.test.ts",
        format!(
            "import {{ test }} from 'vitest'\nimport * as shop from './shop'\ntest('runs', () => {{\n{body}\n}}, 1000)"
        ),
    );
    sandbox
}

#[test]
fn each_form_of_stop_names_the_place_that_is_really_used() {
    let sandbox = shop(
        "shop.price(100); new shop.Till().add(5); new shop.Till().reset(); shop.api.get(7)
for (const queue of [[1, 2, 3], [], [4]]) shop.drain(queue)
shop.notify(); shop.notify(() => {})",
    );
    let expected = [
        ("shop.ts#price", 5, 3, 1),
        ("shop.ts:3", 5, 3, 1),
        ("shop.ts:6", 5, 3, 1),
        ("shop.ts:6:20", 6, 20, 2),
        ("shop.ts:7:13", 7, 28, 1),
        ("shop.ts:7:6", 7, 6, 1),
        ("shop.ts:/return gross/", 8, 3, 1),
        ("shop.ts#Till.add", 15, 5, 1),
        ("shop.ts:13", 15, 5, 1),
        ("shop.ts#reset", 17, 12, 1),
        ("shop.ts#api.get", 20, 40, 1),
        ("shop.ts:22", 22, 3, 3),
        ("shop.ts#drain", 22, 3, 3),
        ("shop.ts#notify", 26, 53, 2),
    ];
    let captured = sandbox.capture("a.test.ts", &expected.map(|(stop, ..)| stop), &[], 0);
    for (stop, line, column, hits) in expected {
        assert_includes(captured.stop(stop), &json!({ "line": line, "column": column, "hits": hits }));
    }
    let frames = json!([
        { "function": "(anonymous)", "file": "shop.ts", "line": 6 },
        { "function": "price", "file": "shop.ts", "line": 6 },
        { "function": "(anonymous)", "file": "a.test.ts", "line": 4 },
    ]);
    captured
        .assert_facts(
            "shop.ts:6:20",
            json!([{ "stack": frames, "variables": { "part": 100 } }, { "variables": { "part": 0 } }]),
        )
        .assert_variables(
            "shop.ts:22",
            json!([{ "queue": { "length": 3 } }, { "queue": { "length": 0 } }, { "queue": { "length": 1 } }]),
        );
}

#[test]
fn a_stop_with_no_hit_says_why_and_never_slides() {
    let captured =
        shop("shop").capture("a.test.ts", &["shop.ts:4", "shop.ts:9", "shop.ts:10", "shop.ts#unused"], &[], 1);
    let unmapped = |line, message| json!({ "status": "unmapped", "line": line, "message": message });
    let stops = json!([
        unmapped(4, "shop.ts:4 has no code to stop at. The nearest line with code is 5."),
        unmapped(9, "shop.ts:9 has no code to stop at. The nearest lines with code are 8 and 11."),
        { "status": "unmapped" },
        { "status": "not-reached", "line": 28, "message": "The line was bound, but never ran." },
    ]);
    assert_includes(&captured.document["stops"], &stops);
}

#[test]
fn bad_stops_and_expressions_are_refused_before_the_launch() {
    let sandbox = Sandbox::empty();
    sandbox.write("shop.ts", SHOP).write("a.test.ts", "").write("broken.ts", "\nconst = (");
    for (args, reason, words) in [
        (&["--at", "shop.ts:99"][..], "bad-stop", "has lines 1 to 34"),
        (&["--at", "shop.ts:0"], "bad-stop", "has lines 1 to 34"),
        (&["--at", "shop.ts:8:99"], "bad-stop", "past the end of line 8"),
        (&["--at", "shop.ts"], "bad-stop", "names no place"),
        (&["--at", "shop.ts:x"], "bad-stop", "is not understood"),
        (&["--at", "shop.ts#cost"], "bad-stop", "The file has: price, Till.add"),
        (&["--at", "shop.ts:/return/"], "bad-stop", "at lines 8, 15, 20, 28"),
        (&["--at", "shop.ts:/ret.rn/"], "bad-stop", "matches no line"),
        (&["--at", "broken.ts:1"], "bad-stop", "does not parse (line 2"),
        (&["--at", "Shop.txt:1"], "file-missing", "Shop.txt does not exist"),
        (&["--at", "shop.ts:8", "--watch", "net *"], "bad-expression", "The watch `net *`"),
        (&["--at", "shop.ts:8", "--watch", "1), (2"], "bad-expression", "parentheses do not match"),
        (&["--at", "shop.ts:8", "--if", "await net"], "bad-expression", "cannot `await`"),
        (&["--at", "shop.ts:8", "--depth", "21"], "too-large", "at most 20"),
    ] {
        let error = &sandbox.run(&[&["capture", "a.test.ts", "--json"], args].concat()).exits(2).json()["error"];
        assert_includes(error, &json!({ "code": "INVALID_INPUT", "reason": reason }));
        assert!(error["message"].as_str().unwrap().contains(words), "{error}");
    }
    assert!(!sandbox.path(".vitrace").exists());
}

#[test]
fn watches_use_the_sources_names_and_report_what_they_throw() {
    let watches = [
        "{ vat, net }",
        "[1].map((vat) => vat + net)[0]",
        "net.no.such",
        "missing",
        "'vat' // a comment",
        "typeof unused",
        "-net",
        "this.#cents",
    ];
    let args: Vec<_> = watches
        .iter()
        .flat_map(|watch| ["--watch", watch])
        .chain(["--if", "net === 1 ? net.no.such : net > 2", "--via=cdp"])
        .collect();
    let captured = shop("[1, 2, 3].forEach((net) => shop.price(net))").capture("a.test.ts", &["shop.ts:8"], &args, 0);
    let values = json!({
        watches[0]: { "fields": { "vat": 0.25, "net": 3 } },
        watches[1]: 4,
        watches[2]: { "type": "thrown", "class": "TypeError" },
        watches[3]: { "type": "thrown", "text": "missing is not defined" },
        watches[4]: "vat",
        watches[5]: "function",
        watches[6]: -3,
        watches[7]: { "type": "thrown" },
    });
    let threw = json!({ "variables": { "net": 1 }, "conditionError": { "type": "thrown", "class": "TypeError" } });
    captured.assert_facts("shop.ts:8", json!([threw, { "hit": 2, "watches": values }]));
}

#[test]
fn the_first_or_the_last_facts_are_kept_and_all_are_counted() {
    let sandbox = shop("shop.spin(10)");
    let fact = |i: u32| json!({ "hit": i, "variables": { "i": i } });
    let first = sandbox.capture("a.test.ts", &["shop.ts:32"], &["--max-facts", "2", "--via=cdp"], 0);
    first.assert_facts("shop.ts:32", json!([fact(1), fact(2)]));
    let last = sandbox.capture("a.test.ts", &["shop.ts:32"], &["--max-facts", "2", "--last", "--via=cdp"], 0);
    last.assert_facts("shop.ts:32", json!([fact(9), fact(10)]));
    for captured in [first, last] {
        assert_includes(captured.stop("shop.ts:32"), &json!({ "hits": 10, "recorded": 2 }));
    }
}

/// The test's own limit is one second, and these hits cost several.
#[test]
fn counting_ends_at_fifty_thousand_and_its_cost_fails_no_test() {
    for via in ["--via=cdp", "--via=recorder"] {
        let captured = shop("shop.spin(2_000_000)").capture("a.test.ts", &["shop.ts:32"], &["--max-facts=1", via], 0);
        assert_includes(captured.stop("shop.ts:32"), &json!({ "hits": 50_000, "recorded": 1, "hitsCapped": true }));
    }
}

/// Their breakpoints come to far more than Node's inspector reads at a time.
#[test]
fn thousands_of_breakpoints_are_set_at_once() {
    let functions: String = (0..3000).map(|n| format!("function f{n}(a{n}: number) {{\n  return a{n}\n}}\n")).collect();
    let sandbox = shop("");
    sandbox
        .write("a.test.ts", format!("import {{ test }} from 'vitest'\n{functions}test('runs', () => void f2999(1))"));
    let captured = sandbox.capture("a.test.ts", &[], &["--trace", "a.test.ts", "--depth=0"], 0);
    assert_eq!(captured.all_facts().last().unwrap()["variables"], json!({ "a2999": 1 }));
}

#[test]
fn a_trace_invents_no_change_and_sees_a_return_through_finally() {
    let sandbox = shop("");
    sandbox.write(
        "a.test.ts",
        "import { test } from 'vitest'
function greet(name: string) {
  {
    const name = 'inner'
    name.trim()
  }
  try {
    return name
  } finally {
    name.trim()
  }
}
test('same', () => void greet('outer'))
test('same', () => {})",
    );
    let story = sandbox.run(&["capture", "a.test.ts", "--trace", "a.test.ts#greet", "--returns"]).exits(0).stdout;
    let facts = sandbox.run(&["show", "--json"]).exits(0).json()["facts"].take();
    assert_includes(facts.as_array().unwrap().last().unwrap(), &json!({ "line": 8, "returned": "outer" }));
    assert!(story.matches("PASS same").count() == 1 && !story.contains("have this name"), "{story}");
    let history = sandbox.run(&["show", "--history", "name"]).exits(0).stdout;
    assert!(history.contains("inner") && !history.contains("name.trim()"), "{history}");
    assert!(story.lines().all(|line| !(line.contains("name.trim()") && line.contains("outer"))), "{story}");
}

#[test]
fn a_trace_keeps_generators_apart() {
    let sandbox = shop("");
    sandbox.write(
        "a.test.ts",
        "import { test } from 'vitest'
function* count(from: number) {
  yield from
  yield from + 1
}
test('runs', () => {
  ;[...count(1), ...count(5)]
  const [a, b] = [count(10), count(20)]
  a.next(), b.next(), a.next()
})",
    );
    let captured = sandbox.capture("a.test.ts", &[], &["--trace", "a.test.ts#count"], 0);
    let step = |line: u32, call: u32| json!({ "line": line, "call": call, "depth": 0 });
    let steps = [(3, 1), (4, 1), (3, 2), (4, 2), (3, 3), (3, 4), (4, 3)];
    assert_includes(&captured.document["facts"], &json!(steps.map(|(line, call)| step(line, call))));
}

#[test]
fn a_trace_takes_a_folder_or_a_glob_and_minds_no_file_that_never_ran() {
    let sandbox = Sandbox::new(5);
    let function = |name: &str| format!("export function {name}(n: number) {{\n  return n\n}}");
    for (file, name) in [("[id]/a.ts", "a"), ("[id]/deep/b.ts", "b"), ("[id]/unused.ts", "c"), ("other.ts", "d")] {
        sandbox.write(file, function(name));
    }
    sandbox.write("[id]/types.ts", "export type T = 1").write("[id]/broken.ts", "}").write("[id]/notes.md", "").write(
        "a.test.ts",
        "import { test } from 'vitest'
import { a } from './[id]/a'
import { b } from './[id]/deep/b'
import { d } from './other'
import './[id]/types'
test('runs', () => void d(b(a(1))))",
    );
    let traced = |scopes: &str| {
        let args = Vec::from_iter(["capture", "--json"].into_iter().chain(scopes.split(' ')));
        let document = sandbox.run(&args).exits(0).json();
        let each = |list: &str, field: &str| {
            Value::from_iter(document[list].as_array().unwrap().iter().map(|one| one[field].clone()))
        };
        json!([each("stops", "at"), each("facts", "file")])
    };
    assert_eq!(traced("--trace [id]/ --trace [id]/a.ts#a"), json!([["[id]"], ["[id]/a.ts", "[id]/deep/b.ts"]]));
    assert_eq!(traced("a.test.ts --trace [id]/*.ts"), json!([["[id]/*.ts"], ["[id]/a.ts"]]));
    assert_eq!(
        traced("a.test.ts --trace **/{b,other}.ts --via cdp"),
        json!([["./**/{b,other}.ts"], ["[id]/deep/b.ts", "other.ts"]])
    );

    let never = sandbox.capture("a.test.ts", &[], &["--trace", "[id]/un*"], 1);
    assert_includes(&never.document["stops"], &json!([{ "status": "not-loaded" }]));
    for scope in ["[id]/*.md", "[id]/{a"] {
        assert_eq!(
            sandbox.run(&["capture", "--trace", scope, "--json"]).exits(2).json()["error"]["reason"],
            "bad-stop"
        );
    }
}

#[test]
fn the_replay_keeps_its_request_without_secrets() {
    let sandbox = shop("shop.price(100)");
    sandbox.write("sub/empty", "");
    let secret = "tq8-Zx41-lmPe-77Kd";
    let (token, condition) = (format!("API_TOKEN={secret}"), format!("net !== '{secret}'"));
    let stop = ["--at", "../shop.ts#price", "--watch", "net * 2", "--if", &condition, "--max-facts", "4", "--last"];
    let run = ["-t", "runs", "--env", &token, "--env", "MODE_OF_TILL=q7", "--timeout", "90", "-o", "../run.jsonl"];
    let mut command = sandbox.command(&[&["capture", "../a.test.ts"], &stop[..], &run[..]].concat());
    crate::support::Ran::of(command.current_dir(sandbox.path("sub"))).exits(0);

    let request = json!(vitrace::replay::Replay::open(&sandbox.path("run.jsonl")).unwrap().request);
    let stop = json!({ "target": { "at": "shop.ts#price" }, "watches": ["net * 2"], "maxFacts": 4, "last": true });
    let env = ["API_TOKEN", "MODE_OF_TILL"];
    assert_includes(
        &request,
        &json!({ "tests": ["a.test.ts"], "stops": [stop], "via": "recorder", "testName": "runs", "env": env, "timeout": 90.0 }),
    );
    assert!(request["stops"][0]["if"].as_str().unwrap().starts_with("net !== "));
    for hidden in [secret, "q7", sandbox.root().to_str().unwrap()] {
        assert!(!request.to_string().contains(hidden), "{hidden} is in {request}");
    }
}
