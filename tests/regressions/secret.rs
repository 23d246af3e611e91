//! Secrets that the code under test transforms, and values that only resemble one.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use vitrace::facts::{EventCursor, TraceEvent, ValueRef};

use super::{create_workspace, run_shell};
use crate::support::Sandbox;

const TOKEN: &str = "Zk3Mq9Vx2Wj7Lp5Rt8Yb4Nc6";

/// Returns the text of the replay at `path`, preceded by one line for each event of its chunks.
///
/// The line of a variable, operation or return value is `value JSON`.
fn read_replay(sandbox: &Sandbox, path: &str) -> String {
    let text = sandbox.read(path);
    let logs = text.lines().filter(|line| line.starts_with(r#"{"chunk""#)).map(|line| {
        let record: Value = serde_json::from_str(line).unwrap();
        let compressed = BASE64_STANDARD.decode(record["chunk"]["log"].as_str().unwrap()).unwrap();
        let encoded = miniz_oxide::inflate::decompress_to_vec_zlib(&compressed).unwrap();
        let lines = EventCursor(&encoded).map(|event| match event.unwrap() {
            TraceEvent::Variable { value: ValueRef::Json(json), .. }
            | TraceEvent::Operation { value: ValueRef::Json(json), .. }
            | TraceEvent::Returned { value: ValueRef::Json(json), .. } => format!("value {json}\n"),
            TraceEvent::Object { json, .. } | TraceEvent::Summary { json, .. } => format!("{json}\n"),
            event => format!("{event:?}\n"),
        });
        lines.collect::<String>()
    });
    logs.collect::<String>() + &text
}

/// Asserts that `text` has no uppercase letter of `TOKEN` as a string, and no three consecutive characters of it.
#[track_caller]
fn assert_token_hidden(text: &str) {
    let letters = TOKEN.chars().filter(char::is_ascii_uppercase);
    let literals =
        letters.flat_map(|letter| [format!("\"{letter}\""), format!("'{letter}'"), format!("\"{letter}\\\"")]);
    let fragments = (0..TOKEN.len() - 2).map(|start| format!("\"{}", &TOKEN[start..start + 3]));
    for unexpected in literals.chain(fragments) {
        assert_eq!(text.lines().find(|line| line.contains(&unexpected)), None, "{unexpected}");
    }
}

#[test]
fn a_secret_is_hidden_in_upper_case() {
    let sandbox = create_workspace(5, "secret-case-change");
    let output = run_shell(&sandbox, "vitrace why src/a.test.js -o r.jsonl").exits(1).assert_contains("[redacted]");
    for text in [output.stdout, read_replay(&sandbox, "r.jsonl")] {
        assert!(["TR0UB4DOR", "3F8A1C9E", "7B2D"].iter().all(|part| !text.contains(part)), "{text}");
    }
}

#[test]
fn the_characters_of_a_secret_and_their_running_sum_are_hidden() {
    let sandbox = create_workspace(5, "secret-characters");
    run_shell(&sandbox, "vitrace record src/a.test.js -o r.jsonl").exits(1);
    let replay = read_replay(&sandbox, "r.jsonl");
    assert_token_hidden(&replay);
    for length in 1..TOKEN.len() {
        let sum: u32 = TOKEN.bytes().take(length).map(u32::from).sum();
        assert_eq!(replay.lines().find(|line| *line == format!("value {sum}")), None);
    }
    for command in ["show r.jsonl --all", "show r.jsonl --history character --all", "calls r.jsonl --all"] {
        assert_token_hidden(
            &run_shell(&sandbox, &format!("vitrace {command}")).exits(0).assert_contains("[redacted]").stdout,
        );
    }
}

#[test]
fn the_origin_of_a_secret_is_labeled_as_redacted() {
    let sandbox = create_workspace(5, "secret-origin-label");
    run_shell(&sandbox, "vitrace why src/a.test.js")
        .exits(1)
        .assert_contains("Origin of [redacted]")
        .assert_omits("<not recorded>");
}

#[test]
fn a_model_name_is_readable() {
    let sandbox = create_workspace(5, "ordinary-value-redacted");
    run_shell(&sandbox, "vitrace why src/a.test.js").exits(1).assert_contains("gpt4oMini").assert_omits("[redacted]");
}

const LOOPS: &str = "export function copyText(text) {
  let copy = ''
  for (const character of text) {
    copy += character
  }
  return copy
}
export function computeHash(text) {
  let hash = 7
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index)
    hash = (hash * 31 + code) % 1000003
  }
  return hash
}
export function countCharacters(text) {
  const counts = {}
  const items = []
  Array.from(text).forEach((character, index) => {
    counts[character] = (counts[character] ?? 0) + 1
    items.push({ character, index })
  })
  return [counts, items]
}
export function splitText(text) {
  const chunks = []
  for (let start = 0; start < text.length; start += 4) {
    chunks.push(text.slice(start, start + 4))
  }
  return chunks
}
";

const LOOP_TEST: &str = "import { expect, test } from 'vitest'
import * as loops from './loops.js'
const token = import.meta.env.VITE_API_KEY
test('iterates', () => {
  for (const text of [token, 'quick fox']) {
    for (const run of Object.values(loops)) run(text)
  }
  expect.soft([...token]).toEqual(['a'])
  expect.soft(loops.splitText(token)).toEqual([])
  expect.soft({ ...token }).toEqual({})
  console.log([...token], new Set(token), Object.entries(token))
})
";

fn create_loop_workspace() -> Sandbox {
    let sandbox = Sandbox::new(5);
    sandbox.write(".env", format!("VITE_API_KEY={TOKEN}")).write("loops.js", LOOPS).write("a.test.js", LOOP_TEST);
    sandbox
}

#[test]
fn a_recording_hides_loops_over_a_secret_and_shows_loops_over_other_text() {
    let sandbox = create_loop_workspace();
    assert_token_hidden(&sandbox.run(&["why", "a.test.js", "-o", "r.jsonl"]).exits(1).stdout);
    assert_token_hidden(&read_replay(&sandbox, "r.jsonl"));
    let get_history = |name| sandbox.run(&["show", "r.jsonl", "--history", name, "--all"]).exits(0);
    get_history("character").assert_contains(r#""q""#).assert_contains(r#""x""#);
    get_history("copy").assert_contains(r#""quick f""#);
    get_history("index").assert_contains("23");
    let first_hash = 7 * 31 + u32::from(TOKEN.as_bytes()[0]);
    get_history("hash").assert_omits(&format!(" {first_hash}\n")).assert_contains(&format!(" {}", 7 * 31 + 113));

    let history = sandbox.run(&["show", "r.jsonl", "--history", "character", "--json"]).exits(0).json();
    let step = (history["changes"][0]["step"].as_u64().unwrap() + 3).to_string();
    let evaluate = |expression| sandbox.run(&["eval", "r.jsonl", "--watch", expression, "--step", &step]).exits(0);
    evaluate("character.repeat(2)").assert_contains("[redacted]").assert_omits("33");
    assert_token_hidden(&evaluate("Object.entries(text)").assert_contains("[redacted]").stdout);
    evaluate("text.trim().length").assert_contains("24");
    sandbox
        .run(&["origin", "r.jsonl", "--value", "character", "--step", &step])
        .exits(0)
        .assert_contains("character = [redacted]");
}

#[test]
fn the_facts_of_both_engines_hide_loops_over_a_secret() {
    let sandbox = create_loop_workspace();
    for engine in ["cdp", "recorder"] {
        let stops = ["--at=loops.js:4", "--at=loops.js:12", "--at=loops.js:21", "--at=loops.js:28"];
        let arguments = [&["capture", "a.test.js", "--via", engine, "--json", "-o", "r.jsonl"], &stops[..]].concat();
        let document = sandbox.run(&arguments).exits(1).json();
        assert_token_hidden(&sandbox.read("r.jsonl"));
        let get_values = |line: u32, name: &str| {
            let facts = document["facts"].as_array().unwrap().iter().filter(|fact| fact["line"] == line);
            Vec::from_iter(facts.map(|fact| fact["variables"][name].clone()))
        };
        for (line, name) in [(4, "character"), (12, "code"), (12, "hash"), (21, "character")] {
            let values = get_values(line, name);
            let (secret, ordinary) = values.split_at(TOKEN.len());
            assert!(secret.iter().all(|value| value["type"] == "redacted"), "{engine}, {name}: {secret:?}");
            assert!(ordinary.len() == 9 && !ordinary.iter().any(Value::is_object), "{engine}, {name}: {ordinary:?}");
        }
        assert_eq!(get_values(12, "index"), Vec::from_iter((0..24).chain(0..9).map(Value::from)));
    }
}

#[test]
fn a_secret_is_hidden_as_a_key_and_after_escaping() {
    let sandbox = Sandbox::new(5);
    sandbox.write(".env", "VITE_DB_PASSWORD=Tr0ub4dor&3\nVITE_SMTP_PASSWORD=sunshine").write(
        "a.test.js",
        "import { expect, test } from 'vitest'
const { VITE_DB_PASSWORD: strong, VITE_SMTP_PASSWORD: weak } = import.meta.env
test('object', () => expect({ [weak]: 41 }).toEqual({ [weak]: 0 }))
test('map', () => expect(new Map([[weak, 42]])).toEqual(new Map([[weak, 0]])))
test('two keys', () => expect({ [weak]: 1, [strong]: 2 }).toEqual({ [weak]: 1, [strong]: 0 }))
test('escaped', () => {
  const forms = [strong.replace('&', '&amp;'), RegExp.escape(strong), new RegExp(RegExp.escape(weak))]
  expect(forms).toEqual([])
})",
    );
    let output = sandbox.run(&["why", "a.test.js", "-o", "r.jsonl"]).exits(1);
    let output = output.assert_contains("Origin of 41").assert_contains("Origin of 42").assert_omits("Origin of 1,");
    for text in [output.stdout, read_replay(&sandbox, "r.jsonl")] {
        assert!(["r0ub", "4dor", "unshine"].iter().all(|part| !text.contains(part)), "{text}");
    }
}

#[test]
fn an_explanation_stays_true_around_a_password() {
    let sandbox = Sandbox::new(5);
    let code = "export const getPassword = () => process.env.ADMIN_PASSWORD
export const getLength = (text) => text.length
export function capitalize(word) {
  let result = ''
  for (const character of word) result += result ? character : character.toUpperCase()
  return result
}";
    let test = "import { expect, test } from 'vitest'
import { capitalize, getLength, getPassword } from './code.js'
test('length', () => { expect(getLength(getPassword())).toBe(32) })
test('copies', () => {
  const password = process.env.DB_PASSWORD
  const copies = [[...new Set(password)], password.replace(/\\W/g, ''), [...getPassword()].reverse().join('')]
  capitalize(getPassword())
  expect(capitalize('mango')).toBe('Mango')
})";
    sandbox.write("code.js", code).write("a.test.js", test);
    let variables = "ADMIN_PASSWORD=marigold DB_PASSWORD='Tr0ub<4>&d.or+x'";
    let why = run_shell(&sandbox, &format!("{variables} vitrace why a.test.js -o r.jsonl")).exits(1);
    why.assert_contains("getPassword() → [redacted]").assert_omits("did not end");
    let document = run_shell(&sandbox, "vitrace show r.jsonl --json").json();
    assert_eq!(document["failures"][0]["origin"].as_array().unwrap().last().unwrap()["expression"], "text.length");
    let replay = read_replay(&sandbox, "r.jsonl");
    for unexpected in ["Tr0ub4dorx", "dlogiram", r#""T","r","0""#] {
        assert_eq!(replay.lines().find(|line| line.contains(unexpected)), None);
    }
    assert!(replay.contains(r#" "Ma""#), "the start of an ordinary word is redacted");
}
