//! Finding a file's tests by its syntax, and running the one at a line.

use std::fs::File;

use serde_json::json;
use vitrace::source::DeclaredTests;

use crate::support::{Ran, Sandbox, assert_includes, assert_schema_current};

const TESTS: &str = "import { describe, expect, test } from 'vitest'
const verb: string = 'adds'
describe('cart', () => {
  test(`${verb}`, () => {
    expect(1).toBe(1)
  })
  test('adds more', () => {})
  test.each([
    [1],
    [2],
  ])('list %i', (n) => {
    expect(n).toBeTruthy()
  })
  test.each`
    n
    ${3}
  `('table $n', () => {})
  test
    .skipIf(false)
    .concurrent('chain', () => {})
})
test('outside', () => {})
";

fn holding_tests(sandbox: Sandbox) -> Sandbox {
    sandbox.write("a.test.ts", TESTS);
    sandbox
}

fn record(sandbox: &Sandbox, line: u32) -> Ran {
    sandbox.run(&["record", "a.test.ts", "--json", "--test-line", &line.to_string()])
}

fn names_at(sandbox: &Sandbox, line: u32) -> Vec<String> {
    let recorded = record(sandbox, line).exits(0).json();
    assert!(sandbox.run(&["calls"]).exits(0).stdout.contains("a.test.ts:"));
    recorded["tests"].as_array().unwrap().iter().map(|test| test["name"].as_str().unwrap().into()).collect()
}

#[test]
fn lists_the_tests_of_a_file_or_of_its_unsaved_text() {
    let sandbox = holding_tests(Sandbox::empty());
    let listed = sandbox.run(&["tests", "--in", "a.test.ts"]).exits(0).stdout;
    assert!(listed.starts_with("3-21  cart\n4-6  ${verb}\n7-7  adds more\n8-13  list %i\n"), "{listed}");

    let unsaved = |text| {
        let text = File::open(sandbox.write("unsaved", text).path("unsaved")).unwrap();
        Ran::of(sandbox.command(&["tests", "--in", "a.test.ts", "--stdin", "--json"]).stdin(text))
    };
    let expected = json!([{ "kind": "test", "title": "new", "line": 2, "column": 3, "endLine": 3 }]);
    assert_eq!(unsaved("\n  it('new', () => {\n})").exits(0).json()["tests"], expected);
    assert_eq!(unsaved("it('new', (").exits(2).json()["error"]["reason"], "usage");
    assert_schema_current::<DeclaredTests>("declared-tests");
}

#[test]
fn runs_only_what_is_declared_around_a_line() {
    for major in [3, 4, 5] {
        let sandbox = holding_tests(Sandbox::new(major));
        assert_eq!(names_at(&sandbox, 9), ["cart > list 1", "cart > list 2"], "Vitest {major}");
    }
    let sandbox = holding_tests(Sandbox::new(5));
    assert_eq!(names_at(&sandbox, 5), ["cart > adds"]);
    assert_eq!(names_at(&sandbox, 14), ["cart > table 3"]);
    assert_eq!(names_at(&sandbox, 18), ["cart > chain"]);
    assert_eq!(names_at(&sandbox, 21).len(), 6);
}

#[test]
fn refuses_a_line_with_no_test() {
    let sandbox = holding_tests(Sandbox::new(3));
    let refusal = record(&sandbox, 2).exits(2).json();
    assert_includes(&refusal["error"], &json!({ "reason": "no-matching-test" }));
    assert!(refusal["error"]["message"].as_str().unwrap().contains("line 2 of a.test.ts"), "{refusal}");
    assert!(sandbox.run(&["record", ".", "--test-line", "4"]).exits(2).stderr.contains("exactly one test file"));
}
