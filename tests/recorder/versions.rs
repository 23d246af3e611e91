//! Objects that are sent as members have the same JSON as those that a breakpoint serializes.

use serde_json::Value;

use super::recorded::Recorded;
use crate::support::Sandbox;

const DECLARATIONS: &str = "class Base { #id = 1; shown = 2 }
class Derived extends Base { #name = 'a'; '#name' = 'b' }
class Shadowing extends Base { #id = 3 }
class Lazy { get value() { return 1 } }
class List extends Array {}
class Table extends Map { #size = 0 }
const createKeys = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => ['key' + index, index]))";

const VALUES: [&str; 24] = [
    "{ small: -5, large: 2 ** 40, edge: 2 ** 29, tiny: 1e-7, huge: 1e21, zero: -0, nan: NaN, big: 3n, none: undefined }",
    r#"{ text: 'é🙂"\\\n\u0001\u007f\u2028', lone: '\ud83d', ['\ud83d']: 1, '': '' }"#,
    "{ [Symbol('k')]: 1, [Symbol('k')]: 2, '[Symbol(k)]': 3, get computed() { return 4 } }",
    "{ [Symbol('only')]: Symbol('value'), 2: 'b', 1: 'a', inner: { deeper: { deepest: { hidden: 1 } } } }",
    "{ long: 'x'.repeat(5000), ['k'.repeat(5000)]: 1 }",
    "Array.from({ length: 20 }, (_, index) => String(index).repeat(2000))",
    "Object.assign(Object.create(null), { empty: {}, list: [] })",
    "createKeys(100)",
    "createKeys(101)",
    "[new Base(), new Derived(), new Shadowing(), new Lazy()]",
    "[1, , 0.5, [[[2]], [[]], [{}]]]",
    "Array.from({ length: 101 }, (_, index) => index)",
    "[Object.assign([1], { named: 2 }), List.of(1), [[Object.assign([], { named: 2 })]]]",
    "[new Map([[{ key: 1 }, [2]], ['a', null]]), new Map(), new Table([[1, 2]]), [[new Map(), new Table()]]]",
    "[new Set([1, {}]), new Set(Array(101).keys()), Object.assign(new Set(), { named: 1 }), [[new Set([1])]]]",
    "[() => {}, function named() {}, Base, Object.assign(() => {}, { cache: [1], method() {} }), [[Base, () => {}]]]",
    "[Promise.resolve({ n: 1 }), new Promise(() => {}), Object.assign(Promise.resolve(1), { tag: 1 }), [[Promise.resolve()]]]",
    "[new Proxy({ n: [1] }, {}), new Proxy(new Proxy([1], {}), {}), [[new Proxy({ n: 1 }, {})]]]",
    "[new Date(0), /a/g, new RangeError('far', { cause: 1 }), Object(1), new Uint8Array(2)]",
    "[[[new Date(0), /a/g, new RangeError('far'), Object(1), new Uint8Array(2), new Base(), new Lazy()]]]",
    "[new WeakMap(), new WeakRef({}), [1].values(), new Intl.Locale('en')]",
    "[new URL('https://example.com/a'), new Headers({ a: 'b' })]",
    "(() => { const node = { children: [] }; node.children.push(node); return node })()",
    "process.env",
];

#[test]
fn recorded_values_equal_those_of_a_breakpoint() {
    let values: String = VALUES.iter().enumerate().map(|(index, code)| format!("const v{index} = {code};\n")).collect();
    let sandbox = Sandbox::new(5);
    let body = format!("test('holds', () => {{\n{values}expect(1).toBe(1) // @end\n}})");
    sandbox.write("a.test.js", format!("import {{ expect, test }} from 'vitest'\n{DECLARATIONS}\n{body}"));
    let captured = sandbox.capture("a.test.js", &["a.test.js@end"], &["--via=cdp"], 0);
    let recorded = Recorded::of(&sandbox, &[], 0).at("expect(1)").variables;
    for (index, code) in VALUES.iter().enumerate() {
        let name = format!("v{index}");
        let actual: Value = serde_json::from_str(recorded[name.as_str()].json()).unwrap();
        assert_eq!(actual.to_string(), captured.facts("end")[0]["variables"][name].to_string(), "{code}");
    }
}
