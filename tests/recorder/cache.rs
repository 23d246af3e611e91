//! The instrumentation cache, from one run to the next.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox};

const CACHE_DIRECTORY: &str = "user-cache/vitrace/instrumentation";
const CART: &str = "// Prices
export function total(prices: number[]) {
  return prices.length
}

type Unused = 1
";
const TEST: &str = "import { test } from 'vitest'
import { total } from './cart'
test('t', () => {
  total([1, 2])
})";

fn run(sandbox: &Sandbox, args: &[&str]) -> Ran {
    Ran::of(sandbox.command(args).env("XDG_CACHE_HOME", sandbox.path("user-cache")))
}

fn list_entries(sandbox: &Sandbox) -> BTreeSet<OsString> {
    let names = sandbox.path(CACHE_DIRECTORY).read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| !name.as_encoded_bytes().starts_with(b".")).collect()
}

/// Returns the stops and facts of a capture with one stop that is hit, and one that has no code.
fn capture(sandbox: &Sandbox, watch: &str) -> Value {
    let args = ["capture", "a.test.ts", "--json", "--via=recorder", "--at=cart.ts:3", "--at=cart.ts:6", watch];
    let document = run(sandbox, &args).json();
    json!({ "stops": document["stops"], "facts": document["facts"] })
}

#[test]
fn a_hit_repeats_the_stops_and_facts_of_a_miss_and_a_change_is_a_miss() {
    let sandbox = Sandbox::new(5);
    sandbox.write("a.test.ts", TEST).write("cart.ts", CART);

    let first = capture(&sandbox, "--watch=prices[0]");
    assert_eq!([&first["stops"][0]["status"], &first["stops"][1]["status"]], ["hit", "unmapped"], "{first:#}");
    assert!(first["facts"].to_string().contains(r#""file":"a.test.ts","line":4"#), "{first:#}");
    let entries = list_entries(&sandbox);
    assert_eq!(capture(&sandbox, "--watch=prices[0]"), first);
    assert_eq!(list_entries(&sandbox), entries);

    // Only the entries of `cart.ts` depend on the watch: its instrumentation and its locations. A wrong prediction of
    // the worker's text would add two more.
    let changed = capture(&sandbox, "--watch=prices[1]");
    assert_eq!(changed["facts"][0]["watches"]["prices[1]"], 2, "{changed:#}");
    assert_eq!(list_entries(&sandbox).len(), entries.len() + 2);

    for name in list_entries(&sandbox) {
        let path = sandbox.path(CACHE_DIRECTORY).join(name);
        let bytes = fs::read(&path).unwrap();
        fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
    }
    assert_eq!(capture(&sandbox, "--watch=prices[0]"), first);

    run(&sandbox, &["clean"]).exits(0);
    assert!(!sandbox.path(CACHE_DIRECTORY).exists());
}
