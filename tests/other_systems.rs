//! What is saved on one system holds on another. `VITRACE_UPDATE=1` makes this system's replay anew.

use crate::support::{Sandbox, assert_includes, project_path};
use serde_json::json;

const CART: &str = "export function price(net: number) {\n  const gross = net * 1.25\n  return gross\n}\n";
const TEST: &str = "import { expect, test } from 'vitest'
import { price } from '../src/cart'
test('adds tax', () => expect(price(100)).toBe(120))
";

#[test]
fn recordings_of_linux_and_windows_read_alike_and_equal_a_fresh_one() {
    let sandbox = Sandbox::new(5);
    // As git checks them out.
    let saved = |text: &str| text.replace('\n', if cfg!(windows) { "\r\n" } else { "\n" });
    sandbox.write("shop/src/cart.ts", saved(CART)).write("shop/tests/cart.test.ts", saved(TEST));
    sandbox.run(&["why", "shop/tests/cart.test.ts", "-o", "fresh.jsonl", "--fixed-env"]).exits(1);
    let kept = |system: &str| project_path(&format!("tests/fixtures/other-systems/{system}.jsonl"));
    if std::env::var_os("VITRACE_UPDATE").is_some() {
        std::fs::write(kept(std::env::consts::OS), sandbox.read("fresh.jsonl")).unwrap();
    }
    for system in ["linux", "windows"] {
        sandbox.write("kept.jsonl", std::fs::read(kept(system)).unwrap());
        let calls = sandbox.run(&["calls", "kept.jsonl", "--json"]).exits(0).json();
        let call = calls["calls"].as_array().unwrap().iter().find(|call| call["function"] == "price").unwrap();
        assert_includes(call, &json!({ "file": "shop/src/cart.ts", "returned": 125 }));
        assert!(sandbox.run(&["show", "kept.jsonl"]).stdout.contains("shop/src/cart.ts:2"), "{system}");
        let same = sandbox.run(&["diff", "kept.jsonl", "fresh.jsonl", "--json"]).exits(0).json();
        assert!(same["changedFiles"].as_array().is_none_or(Vec::is_empty), "{system}: {same}");
        sandbox.run(&["view", "kept.jsonl", "-o", "page.html"]).exits(0);
    }
}

#[test]
fn a_saved_manifest_holds_no_spelling_of_the_workspace_and_no_constant_of_a_system() {
    let sandbox = Sandbox::new(5);
    let test = "import path from 'node:path'
import { test } from 'vitest'
test('finds itself', () => {
  const [native, url, plain] = [process.cwd(), import.meta.url, 'kept']
  const [json, forward] = [JSON.stringify(native), native.split(path.sep).join('/')]
  void [native, url, plain, json, forward, path]
})";
    sandbox.write("my shop/a.test.ts", test).write("my shop/package.json", r#"{ "type": "module" }"#);
    std::fs::rename(sandbox.path("node_modules"), sandbox.path("my shop/node_modules")).unwrap();
    let mut command =
        sandbox.command(&["capture", "a.test.ts", "--at=a.test.ts:6", "--root=.", "--save-manifest=a.yaml"]);
    crate::support::Ran::of(command.current_dir(sandbox.path("my shop"))).exits(0);
    let manifest = sandbox.read("my shop/a.yaml");
    assert!(manifest.contains("plain: kept") && !manifest.contains("shop") && !manifest.contains("sep:"), "{manifest}");
}

#[test]
fn a_secret_in_a_utf16_file_is_hidden_however_the_file_is_read() {
    let sandbox = Sandbox::new(5);
    let file: Vec<_> = "\u{feff}API_KEY=Zk3Mq8Wv5Tx1Rb7N\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let test = "import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
test('reads', () => {
  const [text, bytes] = [readFileSync('.env', 'utf8'), readFileSync('.env')]
  expect(text).toBe(bytes.length)
})";
    sandbox.write(".env", file).write("a.test.ts", test);
    for command in [&["capture", "a.test.ts", "--at=a.test.ts:5"][..], &["why", "a.test.ts"]] {
        let ran = sandbox.run(&[command, &["--json"]].concat()).exits(1).stdout;
        let letters = ran.replace('\\', "").replace("u0000", "").replace("x00", "");
        assert!(
            letters.contains("API_KEY=[redacted]") && !letters.contains("Zk3M") && !ran.contains("90,0,107,0,51"),
            "{ran}"
        );
    }
}
