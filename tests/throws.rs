//! `capture --on-throw`, on Vitest 4 and 5.

use crate::support::{Sandbox, assert_includes, select_majors};
use serde_json::{Value, json};

/// Each line that ends in `// @` and some JSON has one fact for each of that list's items, which includes that item.
const CODE: &str = r#"import { readFile } from 'node:fs/promises'
import { Readable } from 'node:stream'
const parse = JSON.parse
function fail(value) {
  throw value // @ [{ "thrown": 1 }, { "thrown": 1 }, { "thrown": 2 }, { "thrown": 3 }, { "thrown": 4 }, { "thrown": 5 }, { "thrown": 8 }]
}
const later = async (value) => { await 0; fail(value) }
const soon = async (value) => fail(value)
export const cases = {
  twice() { for (const n of [1, 1]) try { [n].forEach(fail) } catch {} },
  rethrown() {
    try { fail(2) } catch (error) {
      throw error // @ [{ "thrown": 2, "variables": { "error": 2 } }]
    } finally { parse('0') }
  },
  throughFinally() { try { fail(3) } finally { try { parse('0') } catch {} } },
  async awaited() { await later(4) },
  async atOnce() { await soon(5) },
  async rejected() {
    await Promise.reject(6) // @ [{ "thrown": 6 }]
  },
  async byHand() {
    await new Promise((_, reject) => setTimeout(() => {
      { const reason = 7
        reject(reason) // @ [{ "thrown": 7, "variables": { "reason": 7 }, "test": "byHand" }]
      }
      parse('0')
    }))
  },
  inField() { new (class { value = fail(8) })() },
  async byLibrary() {
    await readFile('no such file') // @ [{ "thrown": { "fields": { "code": "ENOENT" } } }]
  },
  sameError() {
    const signal = AbortSignal.abort(9)
    for (const n of [0, 1]) try {
      signal.throwIfAborted() // @ [{ "thrown": 9, "watches": { "n": 0 } }, { "thrown": 9, "watches": { "n": 1 } }]
    } catch {}
  },
  inTest(texts = ['1', '2', '{']) {
    for (let n = 0; parse(texts[n]); n++) { // @ [{ "variables": { "n": 2 }, "watches": { "n": 2 } }]
      parse('0')
    }
  },
  async inIterator() {
    for await (const n of Readable.from([1, null])) { // @ [{ "thrown": { "type": "error" } }]
      parse('0')
    }
  },
  afterWrite(n = 1) {
    const first = ++n, second = parse('{') // @ [{ "variables": { "n": 2, "first": 2, "second": { "type": "unavailable" } } }]
  },
  afterPattern(n = 1) {
    if ([n] = [5]) void ([n] = [6], parse('{')) // @ [{ "variables": { "n": 6 } }]
  },
  overflows: function again() {
    again() // @ [{ "thrown": { "class": "RangeError" } }]
  },
  async atTopLevel() { await import('./native.mjs').catch(() => {}) },
}"#;

const TEST: &str = "import { test } from 'vitest'
import { cases } from './code.js'
for (const [name, run] of Object.entries(cases)) test(name, async () => { try { await run() } catch {} })";

#[test]
fn each_throw_and_rejection_counts_once_at_its_innermost_statement() {
    for major in select_majors(5) {
        let sandbox = Sandbox::new(major);
        sandbox.write("code.js", CODE).write("a.test.js", TEST).write("native.mjs", "let n = 3\nJSON.parse('{')");
        sandbox.write("vitest.config.js", "export default { test: { server: { deps: { external: [/native/] } } } }");
        let captured = sandbox.capture("a.test.js", &[], &["--on-throw", "--watch=n"], 0);
        let at = |file: &str, line: usize| -> Value {
            captured.all_facts().iter().filter(|fact| fact["file"] == file && fact["line"] == line).cloned().collect()
        };
        let mut count = 1;
        for (line, text) in (1..).zip(CODE.lines()) {
            let expected: Vec<Value> =
                serde_json::from_str(text.split_once("// @").map_or("[]", |(_, json)| json)).unwrap();
            count += expected.len();
            assert_includes(&json!({ text: at("code.js", line) }), &json!({ text: expected }));
        }
        assert_includes(&at("native.mjs", 2), &json!([{ "variables": { "n": 3 } }]));
        assert_eq!(captured.all_facts().len(), count);
    }
}
