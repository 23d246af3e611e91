//! `vitrace suite`, `capture --save-manifest` and `.env` files.

use crate::support::system;
use crate::support::{Ran, Sandbox, assert_current, assert_includes, assert_schema_current, select_majors};
use proptest::prelude::*;
use serde_json::{Value, json};
use vitrace::check::suite::{Summary, manifest_schema};
use vitrace::workspace::dotenv;

/// Fails without starting Node, which is all that a test of discovery needs.
const STUB: &str = "kind: Test.Capture\n";

const CART: &str = "export function price(net: number, item: object) {
  const vat = 0.25
  return net + net * vat + Object.keys(item).length * 0
}
export function unused() {
  return 1
}
";

const CART_TEST: &str = "import { describe, test } from 'vitest'
import { price } from './cart'
describe('cart', () => {
  test('adds tax', () => {
    console.log('pricing')
    for (const net of [100, 200, 300]) price(net, { type: 'book', tags: ['a', 'no'], id: Math.random(), gone: undefined })
  })
})
";

fn shop(major: u32) -> Sandbox {
    let sandbox = Sandbox::new(major);
    sandbox.write("cart.ts", CART).write("cart.test.ts", CART_TEST);
    sandbox
}

/// A manifest for a file in `tests/`, with these stops in flow style.
fn manifest(stops: &[&str]) -> String {
    format!("kind: Test.Capture\ntest: ../cart.test.ts\nstops:\n  - {}\n", stops.join("\n  - "))
}

fn suite(sandbox: &Sandbox, args: &[&str], exit: i32) -> Value {
    sandbox.run(&[&["suite", "--json"], args].concat()).exits(exit).json()
}

fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

fn files_run(sandbox: &Sandbox, args: &[&str]) -> Value {
    column(&suite(sandbox, args, 1)["results"], "file")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
}

/// Requires one problem for each of `parts`, in order.
#[track_caller]
fn assert_problems(result: &Value, parts: &[&str]) {
    let problems = result["problems"].as_array().unwrap();
    assert_eq!(problems.len(), parts.len(), "{problems:#?}");
    problems.iter().zip(parts).for_each(|(problem, part)| assert_has(problem.as_str().unwrap(), &[part]));
}

#[test]
fn finds_manifests_sorted_and_once_each() {
    let sandbox = Sandbox::empty();
    let passed_over =
        ["node_modules/x/tests/a.yaml", "a/__fixtures__/tests/a.yaml", "tests/deep/a.yaml", ".x/tests/a.yaml"];
    for file in ["tests/b.yaml", "a/tests/z.yaml", "tests/a.yaml"].iter().chain(&passed_over) {
        sandbox.write(file, STUB);
    }
    sandbox.write("tests/pod.yaml", "kind: Pod\nspec: !Ref x\n---\n- a list\n").write("tests/empty.yaml", "");
    sandbox.link("tests/link.yaml", "b.yaml");
    sandbox.link("tests/dangling.yaml", "nowhere");
    sandbox.link("a/loop", "..");

    let summary = suite(&sandbox, &[], 1);
    assert_eq!(column(&summary["results"], "file"), json!(["a/tests/z.yaml", "tests/a.yaml", "tests/b.yaml"]));
    assert_eq!(
        column(&summary["skipped"], "file"),
        json!(["tests/dangling.yaml", "tests/empty.yaml", "tests/pod.yaml"])
    );
    assert_has(&sandbox.run(&["suite"]).stdout, &["SKIP tests/pod.yaml: it holds no Test.* manifest"]);
}

#[test]
fn globs_are_relative_to_the_suite_file_and_filters_have_an_order() {
    let sandbox = Sandbox::empty();
    for file in ["ci/one.yml", "ci/old/four.yml", "two.yml", "x/three.yml"] {
        sandbox.write(file, STUB);
    }
    sandbox.write("ci/all.yaml", "kind: Test.Suite\ninclude: ['./**/*.yml', '../*.yml']\nexclude: old\n");
    assert_eq!(files_run(&sandbox, &["--manifest", "ci/all.yaml"]), json!(["ci/one.yml", "two.yml"]));
    assert_eq!(files_run(&sandbox, &["--manifest", "two.yml"]), json!(["two.yml"]));

    sandbox.write("vitrace.yaml", "kind: Test.Suite\ninclude: '**/*.yml'\nfilter: one\n");
    assert_eq!(files_run(&sandbox, &[]), json!(["ci/one.yml"]));
    assert_eq!(files_run(&sandbox, &["two"]), json!(["two.yml"]));
    assert_eq!(files_run(&sandbox, &["two", "-f", "x/"]), json!(["x/three.yml"]));
    let nothing = sandbox.run(&["suite", "five"]).exits(1).stdout;
    assert_has(&nothing, &["No manifest was found", "**/*.yml", "**/__fixtures__/**", "five"]);
}

#[test]
fn a_broken_suite_file_is_refused() {
    for (text, cause) in [
        ("kind: Test.Suite\nconcurrency: 0\n", "vitrace.yaml:2"),
        ("kind: Test.Suite\nincludes: []\n", "includes"),
        ("kind: Test.Suite\ninclude: ['a[']\n", "a["),
        ("kind:\u{a0}Test.Suite\n", "no-break space"),
        ("include: []\n", "kind: Test.Suite"),
        ("kind: Test.Suite\n---\nkind: Test.Suite\n", "second"),
    ] {
        let refusal = suite(Sandbox::empty().write("vitrace.yaml", text), &[], 2);
        assert_eq!(refusal["error"]["reason"], "bad-manifest");
        assert_has(refusal["error"]["message"].as_str().unwrap(), &[cause]);
    }
}

#[test]
fn a_broken_manifest_fails_alone_with_its_place() {
    let sandbox = shop(5);
    let documents = [
        manifest(&["at: ../cart.ts:3\n    wacth: [net]"]),
        "kind: Test.Capture\nstops: [\n".into(),
        "kind: ConfigMap\n".into(),
        "kind: test.capture\n".into(),
        manifest(&["{ at: a.ts:1, trace: a.ts }"]),
        manifest(&["at: ../cart.ts:3"]) + "test: twice.ts\n",
        manifest(&["at: ../cart.ts:3"]) + "metadata: { name: .nan }\n",
        manifest(&["at: ../cart.ts:3\n    if: !net + 1"]),
        manifest(&["at: ../nowhere.ts:3"]),
        manifest(&["at: ../cart.ts:3"]),
    ];
    sandbox.write("tests/a.yaml", format!("\u{feff}%YAML 1.2\n---\n{}", documents.join("---\n")).replace('\n', "\r\n"));
    let summary = suite(&sandbox, &[], 1);
    assert_includes(&summary, &json!({ "passed": 1, "failed": 8 }));
    let causes = [
        "tests/a.yaml:7:5",
        "tests/a.yaml:10",
        "Test.Capture",
        "exactly one of",
        "duplicate",
        ".nan",
        "needs quotes",
        "nowhere.ts",
    ];
    for (index, cause) in causes.into_iter().enumerate() {
        assert_problems(&summary["results"][index], &[cause]);
    }
    assert_has(summary["results"][0]["problems"][0].as_str().unwrap(), &["\n      wacth: [net]\n      ^^^^^"]);
}

#[test]
fn shards_share_out_every_manifest_and_bail_stops_early() {
    let sandbox = Sandbox::empty();
    sandbox.write("tests/a.yaml", [STUB, STUB].join("---\n")).write("tests/b.yaml", STUB);
    assert_eq!(files_run(&sandbox, &["--shard", "1/2"]), json!(["tests/a.yaml", "tests/b.yaml"]));
    assert_eq!(column(&suite(&sandbox, &["--shard", "2/2"], 1)["results"], "line"), json!([3]));
    assert_includes(&suite(&sandbox, &["--shard", "4/4"], 0), &json!({ "results": [], "inOtherShards": 3 }));
    sandbox.run(&["suite", "--shard", "0/2"]).exits(2);

    let summary = suite(&sandbox, &["--bail", "--jobs", "1"], 1);
    assert_includes(&summary, &json!({ "failed": 1, "notRun": [{ "line": 3 }, { "file": "tests/b.yaml" }] }));
}

#[test]
fn junit_escapes_names_and_replaces_only_its_own_kind() {
    let sandbox = Sandbox::empty();
    sandbox.write("tests/a.yaml", format!("{STUB}metadata: {{ name: \"<a>&\\e\" }}\n---\n{STUB}"));
    for _ in 0..2 {
        let ran = sandbox.run(&["suite", "--bail", "-j1", "--junit", "out/junit.xml"]).exits(1);
        assert!(!ran.stdout.contains('\u{1b}'));
    }
    let report = sandbox.read("out/junit.xml");
    assert_has(&report, &["tests=\"2\"", "failures=\"1\"", "name=\"&lt;a&gt;&amp;", "<skipped"]);
    assert!(!report.contains('\u{1b}'));

    sandbox.write("notes.xml", "<notes><testsuite/></notes>");
    assert_eq!(suite(&sandbox, &["--junit", "notes.xml"], 2)["error"]["reason"], "output-refused");
    assert_eq!(sandbox.read("notes.xml"), "<notes><testsuite/></notes>");
}

#[test]
fn output_is_held_for_several_manifests_and_shown_for_one() {
    for major in select_majors(5) {
        let sandbox = shop(major);
        let good = "{ at: ../cart.ts:3, watch: net * vat, expect: { hits: 3, first: { net: 100.0, net * vat: 25 },
      last: { net: 300 }, every: { item: { type: book, tags: [a, no], gone: { type: undefined } } } } }";
        sandbox.write("tests/good.yaml", manifest(&[good, "{ at: ../cart.ts#unused, expect: { hits: 0 } }"]));
        let single = sandbox.run(&["suite"]).exits(0).stdout;
        assert_has(&single, &["RUN  cart.test.ts", "PASS tests/good.yaml", "pricing", "cart.ts:3: 3 hits", "1 passed"]);

        sandbox.write("tests/bad.yaml", manifest(&["{ at: ../cart.ts:3, expect: { every: { net: 100 } } }"]));
        let several = sandbox.run(&["suite"]).exits(1).stdout;
        let miss = ["hit 2 (cart.ts:3, in test \"cart > adds tax\")", "expected: 100", "found:    200"];
        assert_has(&several, &miss);
        assert_has(&several, &["FAIL tests/bad.yaml", "Replay: .vitrace/runs/", "1 passed, 1 failed"]);
        assert_eq!(several.matches("pricing").count(), 1);
    }
}

#[test]
fn nothing_passes_on_what_was_not_recorded() {
    let sandbox = shop(5);
    let cases = [
        ("at: ../cart.ts:3, maxFacts: 2, expect: { every: { vat: 0.25 } }", "only the first 2 of 3"),
        ("at: ../cart.ts:3, maxFacts: 2, expect: { last: { net: 200 } }", "only the first 2 of 3"),
        ("at: ../cart.ts:3, maxFacts: 2, last: true, expect: { first: { net: 200 } }", "only the last 2 of 3"),
        ("at: ../cart.ts:3, depth: 0, expect: { first: { item: {} } }", "cut here"),
        ("at: ../cart.ts:3, depth: 1, expect: { first: { item: { tags: [] } } }", "cut here"),
        (
            "at: ../cart.ts:3, watch: process.env.KEY, expect: { first: { process.env.KEY: { type: redacted } } }",
            "redacted here",
        ),
        ("at: ../cart.ts:3, expect: { first: { nett: null } }", "nothing of that name"),
        ("at: ../cart.ts:3, expect: { first: { item: { tags: [a] } } }", "item.tags"),
        ("at: ../cart.ts:3, expect: { first: { item: { type: object } } }", "item.type"),
        ("at: ../cart.ts:3, expect: { first: { net: '100' } }", "expected: \"100\""),
        ("at: ../cart.ts:3, if: item.no.such, expect: { hits: 3 }", "`if` failed"),
        ("at: ../cart.ts:3, expect: { hits: 2 }", "expected 2 hits, found 3"),
        ("at: ../cart.ts#unused, expect: { every: { a: 1 } }", "found not-reached"),
        ("at: ../cart.ts#unused, expect: { hits: 0, every: { a: 1 } }", "no hit was recorded"),
        ("at: ../other.ts:1, expect: { hits: 0 }", "found not-loaded"),
    ];
    let stops = cases.map(|(stop, _)| format!("{{ {stop} }}"));
    sandbox
        .write("other.ts", "console.log(1)\n")
        .write("tests/a.yaml", manifest(&stops.each_ref().map(String::as_str)));
    let summary = suite(&sandbox, &["--env", "KEY=a-long-secret-value"], 1);
    assert_problems(&summary["results"][0], &cases.map(|(_, cause)| cause));
    sandbox.run(&["show", summary["results"][0]["replay"].as_str().unwrap()]).exits(0);
}

#[test]
fn a_capped_count_passes_nothing() {
    let sandbox = shop(5);
    sandbox
        .write("cart.test.ts", CART_TEST.replace("[100, 200, 300]", "Array(50001).fill(1)").replace("  })", "  }, 0)"));
    sandbox.write("tests/a.yaml", manifest(&["{ at: ../cart.ts:3, maxFacts: 1, expect: { hits: 50000 } }"]));
    assert_problems(&suite(&sandbox, &[], 1)["results"][0], &["capped"]);
}

#[test]
fn a_failed_test_fails_its_manifest_unless_it_is_listed() {
    let sandbox = shop(5);
    sandbox.write("cart.test.ts", format!("{CART_TEST}test('breaks', () => {{ throw new Error('boom') }})"));
    let plain = manifest(&["at: ../cart.ts:3"]);
    sandbox
        .write("tests/a.yaml", format!("{plain}failingTests: cart > adds tax\n---\n{plain}failingTests: [breaks]\n"));
    let summary = suite(&sandbox, &[], 1);
    assert_problems(&summary["results"][0], &["boom", "did not fail"]);
    assert_problems(&summary["results"][1], &[]);
}

#[test]
fn an_interrupted_suite_starts_nothing_more() {
    let sandbox = shop(5);
    let hang = "test('hangs', async () => { (await import('node:fs')).writeFileSync('started', ''); await new Promise(() => {}) }, 0)";
    sandbox.write("cart.test.ts", format!("{CART_TEST}{hang}"));
    sandbox.write("tests/a.yaml", manifest(&["at: ../cart.ts:3"])).write("tests/b.yaml", STUB);
    let mut child = sandbox.command(&["suite", "--json", "-j1"]).stdout(std::process::Stdio::piped()).spawn().unwrap();
    crate::support::wait_until(|| sandbox.path("started").exists() || child.try_wait().unwrap().is_some());
    system::interrupt(&child);
    let summary = Ran::from(child.wait_with_output().unwrap()).exits(130).json();
    assert_includes(&summary, &json!({ "interrupted": true, "passed": 0, "notRun": [{ "file": "tests/b.yaml" }] }));
}

#[test]
fn each_manifest_has_its_own_environment() {
    let sandbox = shop(5);
    let watch = "watch: ['[...`ABCDE`].map(name => process.env[name]).join()', process.env.KEY]";
    let stop = |all| {
        format!(
            "{{ at: ../cart.ts:3, {watch}, expect: {{ first: {{ '[...`ABCDE`].map(name => process.env[name]).join()': '{all}' }} }} }}"
        )
    };
    sandbox
        .write("tests/.env", "A=1\nB=1\nC=1\nD=1\nE=$MINE\nKEY=a-long-secret-value\n")
        .write("tests/.env.local", "B=2\nC=2\nD=2\n");
    sandbox.write("tests/a.yaml", manifest(&[&stop("1,2,3,4,$MINE")]) + "env: { C: 3, D: 3 }\n");
    sandbox.write("other/tests/a.yaml", manifest(&[&stop(",,,4,")]).replace("../", "../../"));
    sandbox
        .write("typo/tests/a.yaml", manifest(&["at: a.ts:1"]))
        .write("typo/tests/.env", "A=1\n\nKEY a-long-secret-value\n");

    let ran = Ran::of(sandbox.command(&["suite", "--json", "--env", "D=4"]).env("MINE", "mine")).exits(1);
    let results = &ran.json()["results"];
    assert_eq!(column(results, "passed"), json!([true, true, false]), "{results:#}");
    assert_problems(&results[2], &["typo/tests/.env: line 3"]);
    let replay = sandbox.read(results[1]["replay"].as_str().unwrap());
    assert!(!(replay + &ran.stdout).contains("a-long-secret-value"));
}

#[test]
fn a_saved_manifest_passes_until_the_code_changes() {
    let sandbox = shop(5);
    let capture = |file| {
        let stops =
            ["--at", "cart.ts:3", "--at", "cart.ts#unused", "--watch", "process.env.PIN", "--watch", "[-0, 1n, 'no']"];
        sandbox
            .run(&[&["capture", "cart.test.ts", "--env", "PIN=864213", "--save-manifest", file], &stops[..]].concat())
    };
    capture("cart.ts").exits(2);
    assert!(sandbox.read("cart.ts") == CART && !sandbox.path(".vitrace").exists());

    capture("new/tests/tax.yaml").exits(1);
    let saved = sandbox.read("new/tests/tax.yaml");
    assert_has(
        &saved,
        &["../../cart.ts:/return net + net * vat", "hits: 3", "net: 300", "type: book", "bigint", "\"PIN\""],
    );
    assert!(!saved.contains("864213") && !saved.contains("id:"), "{saved}");
    assert_valid(&saved);
    sandbox.write("cart.ts", format!("// A new comment.\n{CART}"));
    assert_eq!(suite(&sandbox, &[], 0)["passed"], 1);

    sandbox.write("cart.ts", CART.replace("0.25", "0.2"));
    assert_problems(&suite(&sandbox, &[], 1)["results"][0], &["expected: 0.25", "expected: 0.25"]);
}

#[test]
fn a_saved_manifest_has_no_internals_of_node_and_says_what_it_does_not_check() {
    let sandbox = Sandbox::new(5);
    let code = "export function take(given: unknown) {
  return given
}
export function again(given: unknown) {
  return given
}
export function login(user: string) {
  return user + 'zq1Xk7Wv9Jm3Rt5Y'
}
";
    let test = "import { EventEmitter } from 'node:events'
import { Readable } from 'node:stream'
import { test } from 'vitest'
import { again, login, take } from './code'
class Till extends EventEmitter { #cents = 4; _open = true }
class Visit extends Request { page = 7 }
test('takes', () => {
  const url = new URL('https://shop.example/?a=1')
  const own = [url, url.searchParams, new Headers(), new Response(''), new AbortController().signal, new Event('e')]
  take({ ...own, timer: setTimeout(() => {}), stream: Readable.from([]), till: new Till(), visit: new Visit(url) })
  again(Math.random())
  login('ada')
})";
    sandbox.write("code.ts", code).write("a.test.ts", test).write(".env", "API_KEY=zq1Xk7Wv9Jm3Rt5Y");
    let save = |stops: &[&str]| {
        let ran = sandbox.run(&[&["capture", "a.test.ts", "--save-manifest", "tests/a.yaml"], stops].concat()).exits(0);
        (serde_saphyr::from_str::<Value>(&sandbox.read("tests/a.yaml")).unwrap()["stops"].take(), ran.stderr)
    };
    let (stops, said) = save(&["--at=code.ts:1", "--at=code.ts:5", "--at=code.ts:8", "--watch=Math.random()"]);
    assert_eq!(column(&stops, "at"), json!(["../code.ts#take", "../code.ts:5", "../code.ts:8"]));
    let own_fields = json!({ "till": { "#cents": 4, "_open": true }, "visit": { "page": 7 } });
    assert_eq!(stops[0]["expect"]["first"], json!({ "given": own_fields }));
    let notices = [
        "code.ts:5 keeps its line number",
        "expects no values at code.ts:5",
        "nothing of `Math.random()` at code.ts:1",
    ];
    assert_has(&said, &notices);

    // A capture drops a trace that lies within another.
    let (stops, _) = save(&["--trace=code.ts:2", "--trace=code.ts"]);
    assert_eq!(column(&stops, "trace"), json!(["../code.ts"]));
}

#[test]
fn the_manifests_in_spike_pass() {
    for major in select_majors(4) {
        let sandbox = Sandbox::new(major);
        crate::support::copy_tree(&crate::support::project_path("spike/packages"), &sandbox.path("packages"), false);
        for file in ["vitest.config.ts", "source-maps.json"] {
            std::fs::copy(crate::support::project_path("spike").join(file), sandbox.path(file)).unwrap();
        }
        let adapter = crate::support::js_debug();
        let summary = suite(&sandbox, &["--adapter", adapter.to_str().unwrap()], 0);
        assert!(summary["passed"].as_u64() >= Some(3) && summary["skipped"] == json!([]), "{summary:#}");
        column(&summary["results"], "file").as_array().unwrap().iter().for_each(|file| {
            sandbox.read(file.as_str().unwrap()).split("---\n").for_each(assert_valid);
        });
    }
}

fn is_valid(yaml: &str) -> bool {
    jsonschema::is_valid(manifest_schema().as_value(), &serde_saphyr::from_str(yaml).unwrap())
}

#[track_caller]
fn assert_valid(yaml: &str) {
    assert!(is_valid(yaml), "{yaml}");
}

#[test]
fn schemas_are_current_and_tell_good_manifests_from_bad() {
    assert_current("protocol/manifest.schema.json", &format!("{:#}\n", manifest_schema().as_value()));
    assert_schema_current::<Summary>("suite");
    assert_valid("kind: Test.Suite\nmetadata: { name: RunAll }\ninclude: [a]\nconcurrency: 2");
    assert_valid(
        &(manifest(&["{ at: a.ts:1, watch: [a], expect: { hits: 1, first: { a: [1] } } }"]) + "env: { A: 1 }"),
    );
    for bad in [STUB, "include: [a]", "kind: Test.Suite\nconcurrency: 0", &manifest(&["{ at: a.ts:1, wacth: a }"])] {
        assert!(!is_valid(bad), "{bad}");
    }
}

#[test]
fn dotenv_reads_what_people_type() {
    let text = "\u{feff}# note\r\nexport A = one # note\r\nB='two # $A'\r\n\r\nC=\"x\\ny\"\r\nD=`a\r\nb`\r\nE=\r\nF: six\r\nA=last";
    let expected = [("A", "last"), ("B", "two # $A"), ("C", "x\ny"), ("D", "a\nb"), ("E", ""), ("F", "six")];
    assert_eq!(dotenv::parse_strictly(text).unwrap(), expected.map(|(name, value)| (name.into(), value.into())));
    for (text, line) in
        [("A=1\nsecret\nB=2", 2), ("A='a\nb'\n\nB=\"secret\n", 4), ("A=1\n=secret", 2), ("A=secret\0", 1)]
    {
        let bad = dotenv::parse_strictly(text).unwrap_err();
        assert!(bad.line == line && !bad.to_string().contains("secret"), "{text:?}: {bad}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn dotenv_gives_back_any_quoted_values(values in prop::collection::vec("[a-zé =#$\"`\n]{0,12}", 0..5)) {
        let variables: Vec<_> = values.into_iter().enumerate().map(|(index, value)| (format!("V{index}"), value)).collect();
        let text: String = variables.iter().map(|(name, value)| format!("{name}='{value}' # note\n\n")).collect();
        prop_assert_eq!(dotenv::parse_strictly(&text), Ok(variables));
    }

    #[test]
    fn dotenv_is_strict_only_about_what_it_refuses(text in "[AB=:'\" #é\\\\\r\n]{0,30}") {
        match dotenv::parse_strictly(&text) {
            Ok(variables) => prop_assert_eq!(variables, dotenv::parse(&text)),
            Err(bad) => prop_assert!(bad.line <= vitrace::facts::source_lines(&text).count()),
        }
    }
}

#[test]
fn a_missing_file_is_named_relative_to_the_workspace() {
    let sandbox = shop(5);
    let maps = "kind: Test.SourceMaps\ntest: ../cart.test.ts\nbaseline: ../maps/gone.json\n";
    sandbox.write("tests/a.yaml", manifest(&["{ at: '../src/gone.ts:1' }"])).write("tests/b.yaml", maps);
    let problems = column(&suite(&sandbox, &[], 1)["results"], "problems");
    for (index, start) in ["src/gone.ts does not exist", "maps/gone.json is no baseline"].into_iter().enumerate() {
        assert!(problems[index][0].as_str().unwrap().starts_with(start), "{problems}");
    }
    let refused = sandbox.run(&["plan", "--json", sandbox.path("gone.test.ts").to_str().unwrap()]).exits(2).json();
    assert_eq!(refused["error"]["cause"]["path"], "gone.test.ts");
}
