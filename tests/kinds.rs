//! Kinds of code and ways of loading it that debuggers are known to get wrong, on Vitest 4 and 5.

use crate::support::{Sandbox, assert_includes, copy_tree, select_majors, tool};
use serde_json::json;

fn create_sandboxes(always_major: u32) -> impl Iterator<Item = Sandbox> {
    select_majors(always_major).into_iter().map(Sandbox::new)
}

fn test_of(imports: &str, body: &str) -> String {
    format!("import {{ expect, test, vi }} from 'vitest'\n{imports}\ntest('runs', async () => {{\n{body}\n}})\n")
}

const DOUBLE: &str = "type Amount = number

export function double(n: Amount): Amount {
  const twice = n * 2
  return twice // @return
}
";

#[test]
fn tsx_and_decorators() {
    for sandbox in create_sandboxes(5) {
        sandbox.write(
            "tsconfig.json",
            r#"{ "compilerOptions": { "jsx": "react-jsx", "experimentalDecorators": true, "target": "ES2022" } }"#,
        );
        sandbox.write(
            "list.tsx",
            "import { useState } from 'react'
const Item = ({ label }: { label: string }) => <li>{label}</li> // @item
export function List({ children, items }: { children: string, items: string[] }) {
  const [count] = useState(items.length)
  return ( // @list
    <ul title={children}>
      {items.map((label) => <Item key={label} label={label} />)}
      {count}{children}
    </ul>
  )
}",
        );
        sandbox.write(
            "service.ts",
            "const logged = (..._: unknown[]): any => {}
enum Mode { Fast, Slow }
@logged
export class Service {
  static made = 0
  @logged limit = 5
  constructor(private readonly name: string) {
    Service.made++ // @constructor
  }
  @logged
  greet(@logged times: number) {
    const mode = Mode.Slow
    return this.name.repeat(times + mode) // @greet
  }
}",
        );
        let imports = "import { renderToString } from 'react-dom/server'\nimport { List } from './list'\nimport { Service } from './service'";
        sandbox.write(
            "a.test.tsx",
            test_of(imports, "renderToString(<List items={['a', 'b']}>t</List>); new Service('x').greet(2)"),
        );
        let captured = sandbox.capture(
            "a.test.tsx",
            &["list.tsx@item", "list.tsx@list", "service.ts@constructor", "service.ts@greet"],
            &[],
            0,
        );
        captured
            .assert_variables("item", json!([{ "label": "a" }, { "label": "b" }]))
            .assert_variables("list", json!([{ "count": 2, "children": "t", "useState": { "type": "function" } }]))
            .assert_variables("constructor", json!([{ "name": "x", "Service": { "type": "function" } }]))
            .assert_variables(
                "greet",
                json!([{ "times": 2, "mode": 1, "this": { "fields": { "name": "x", "limit": 5 } } }]),
            );
        assert_eq!(captured.names("list"), ["children", "items", "count", "useState", "Item"]);
    }
}

#[test]
fn vue_and_svelte() {
    for sandbox in create_sandboxes(5) {
        sandbox.write(
            "vitest.config.ts",
            "import vue from '@vitejs/plugin-vue'
import { svelte } from '@sveltejs/vite-plugin-svelte'
export default { plugins: [vue(), svelte()] }",
        );
        sandbox.write("rates.ts", "export const vat = 0.25");
        sandbox.write(
            "Price.vue",
            "<template><b>{{ gross }}</b></template>
<!-- <script>not this one</script> -->
<script setup lang=\"ts\">
import { computed } from 'vue'
import { vat } from './rates'
const props = defineProps<{ net: number }>()
const gross = computed(() => {
  const tax: number = props.net * vat
  return props.net + tax // @vue
})
</script>
<style scoped>b { color: red }</style>",
        );
        sandbox.write(
            "Price.svelte",
            "<script lang=\"ts\">
  import { vat } from './rates'
  let { net }: { net: number } = $props()
  function gross(): number {
    const tax: number = net * vat
    return net + tax // @svelte
  }
</script>

<b>{gross()}</b>",
        );
        let imports = "import { createSSRApp } from 'vue'\nimport { renderToString } from 'vue/server-renderer'
import { render } from 'svelte/server'\nimport Vue from './Price.vue'\nimport Svelte from './Price.svelte'";
        let body =
            "await renderToString(createSSRApp(Vue, { net: 100 })); render(Svelte, { props: { net: 200 } }).body";
        sandbox.write("a.test.ts", test_of(imports, body));
        sandbox
            .capture("a.test.ts", &["Price.vue@vue", "Price.svelte@svelte"], &[], 0)
            .assert_variables("vue", json!([{ "tax": 25, "vat": 0.25, "props": { "type": "proxy" } }]))
            .assert_variables("svelte", json!([{ "tax": 50, "net": 200, "vat": 0.25 }]));
    }
}

#[test]
fn setup_files_queries_and_inlined_dependencies() {
    for sandbox in create_sandboxes(5) {
        sandbox.write(
            "vitest.config.ts",
            "export default { test: { setupFiles: ['./setup.ts'], server: { deps: { inline: ['inlined'] } } } }",
        );
        sandbox.write(
            "setup.ts",
            "function first(n: number) {
  return n
}
const early = first(1) // @setup
;(await import('./double')).double(early)",
        );
        sandbox.write("double.ts", DOUBLE);
        sandbox.write(
            "node_modules/inlined/package.json",
            r#"{ "name": "inlined", "type": "module", "main": "index.js" }"#,
        );
        sandbox.write("node_modules/inlined/index.js", "export const half = (n) => {\n  return n / 2 // @inlined\n}");
        sandbox.write(
            "a.test.ts",
            test_of("import { double } from './double?v=2'\nimport { half } from 'inlined'", "double(half(10))"),
        );
        sandbox
            .capture(
                "a.test.ts",
                &["setup.ts@setup", "double.ts@return", "node_modules/inlined/index.js@inlined"],
                &[],
                0,
            )
            .assert_facts("setup", json!([{ "test": null }]))
            .assert_facts(
                "return",
                json!([{ "test": null, "variables": { "n": 1 } }, { "test": "runs", "variables": { "n": 5 } }]),
            )
            .assert_variables("inlined", json!([{ "n": 10 }]));
    }
}

#[test]
fn a_built_package_with_an_external_map() {
    for sandbox in create_sandboxes(5) {
        let source = "import { factor } from './factor'\n\nexport function scale(amount: number): number {
  const scaled = amount * factor\n  console.assert(scaled > 0)\n  return scaled // @return\n}\nscale(1)\n";
        sandbox.write("lib/src/scale.ts", source).write("lib/src/factor.ts", "export let factor = 3");
        let build = |program: &str, args: &str| {
            let mut command = sandbox.program(tool("dev/node_modules/.bin").join(program));
            crate::support::Ran::of(command.args(args.split(' '))).exits(0);
        };
        build(
            "esbuild",
            "lib/src/scale.ts --bundle --format=esm --sourcemap --minify-identifiers --outfile=lib/dist/inlined.js",
        );
        build("esbuild", "lib/src/scale.ts --bundle --format=esm --sourcemap --outfile=lib/dist/native.mjs");
        build(
            "tsc",
            "lib/src/scale.ts --ignoreConfig --noCheck --module commonjs --target es2022 --sourceMap --outDir lib/cjs",
        );
        sandbox.write("lib/cjs/package.json", "{}");
        sandbox.write("vitest.config.ts", "export default { test: { server: { deps: { external: [/native/] } } } }");
        let imports =
            "import * as inlined from './lib/dist/inlined.js'\nimport * as native from './lib/dist/native.mjs'";
        sandbox.write(
            "a.test.ts",
            test_of(imports, "inlined.scale(2); native.scale(3); require('./lib/cjs/scale.js').scale(4)"),
        );
        let fact = |amount: u32| json!({ "amount": amount, "scaled": amount * 3 });
        let captured = sandbox.capture("a.test.ts", &["lib/src/scale.ts@return"], &[], 0);
        captured.assert_variables("return", json!([fact(1), fact(1), fact(2), fact(3), fact(1), fact(4)]));
        assert!(
            captured.facts("return").iter().all(|fact| fact["variables"]["factor"] == 3),
            "{:#}",
            captured.document["facts"]
        );

        sandbox.write("lib/src/scale.ts", format!("// stale\n// build\n{source}"));
        let stale = sandbox.capture("a.test.ts", &["lib/src/scale.ts@return"], &[], 1);
        assert_includes(stale.stop("return"), &json!({ "status": "unmapped", "hits": 0 }));
    }
}

#[test]
fn files_that_node_loads_itself() {
    let body = "function triple(n) {\n  return n * 3 // @return\n}\nconst first = triple(1) // @first\n";
    for (sandbox, pool) in
        create_sandboxes(5).flat_map(|one| [(Sandbox::new(5), "--pool=vmThreads"), (one, "--pool=forks")]).skip(1)
    {
        sandbox.write("old.cjs", format!("\u{feff}{body}module.exports = {{ triple, first }}"));
        sandbox
            .write("node_modules/native/package.json", r#"{ "name": "native", "type": "module", "main": "index.js" }"#);
        sandbox.write("node_modules/native/index.js", format!("{body}export {{ triple, first }}"));
        sandbox.write(
            "a.test.ts",
            test_of("import { triple } from 'native'", "triple(2); require('./old.cjs').triple(4)"),
        );
        let stops =
            ["old.cjs@return", "old.cjs@first", "node_modules/native/index.js:2", "node_modules/native/index.js:4"];
        let unavailable = json!([{ "first": { "type": "unavailable" } }]);
        sandbox
            .capture("a.test.ts", &stops, &["--", pool], 0)
            .assert_variables("return", json!([{ "n": 1 }, { "n": 4 }]))
            .assert_variables("first", unavailable.clone())
            .assert_variables(stops[2], json!([{ "n": 1 }, { "n": 2 }]))
            .assert_variables(stops[3], unavailable);
    }
}

#[test]
fn language_corners() {
    for sandbox in create_sandboxes(5) {
        sandbox.write("rates.ts", "export const vat = 0.25\nexport let calls = 0\nexport const count = () => ++calls");
        sandbox.write(
            "corners.ts",
            "import * as rates from './rates'
import { calls, count, vat } from './rates'
export const fake = ['//# sourceMappingURL=data:application/json;base64,e30=', '/*# sourceMappingURL=x.map', '//# sourceURL=y.js']
export function stops(n: number) {
  debugger // @debugger
  return n
}
export function* counts(to: number) {
  for (let i = 0; i < to; i++) yield i // @generator
  return to // @generated
}
export async function waits(n: number) {
  const later = await Promise.resolve(n + 1)
  return later // @async
}
export function shadows(vat: number) {
  const value = 1
  {
    const value = 2
    count()
    return { value, vat, calls, all: rates } // @shadow
  }
}
class Base {
  #own = 'base'
  id = 1
}
export class Derived extends Base {
  #own = 'derived'
  size = vat * 4 // @field
  static { // @static
    count()
  }
  constructor(n: number) {
    const m = n + 1 // @before
    super()
    this.id = m // @after
  }
}
export const early = [1].map(() => {
  try { return late } catch { return 0 } // @outer
})
const late = 5
export function chooses(n: number) {
  for (const k of [0, 1]) switch (k) {
    case 0:
      const only = n
      break
    default:
      n++ // @case
  }
}",
        );
        let body = "c.stops(1); [...c.counts(2)]; await c.waits(1); c.shadows(9); new c.Derived(1); c.chooses(4)";
        sandbox.write("a.test.ts", test_of("import * as c from './corners'", body));
        let marks = [
            "debugger",
            "generator",
            "generated",
            "async",
            "shadow",
            "field",
            "before",
            "after",
            "outer",
            "case",
            "static",
        ];
        let stops = marks.map(|mark| format!("corners.ts@{mark}"));
        let captured = sandbox.capture("a.test.ts", &stops.each_ref().map(String::as_str), &["--via=cdp"], 0);
        let unavailable = json!({ "type": "unavailable" });
        captured
            .assert_variables("debugger", json!([{ "n": 1 }]))
            .assert_variables("generator", json!([{ "to": 2, "i": unavailable }]))
            .assert_variables("generated", json!([{ "to": 2 }]))
            .assert_variables("async", json!([{ "n": 1, "later": 2 }]))
            .assert_variables(
                "shadow",
                json!([{ "value": 2, "vat": 9, "calls": 2, "rates": { "fields": { "vat": 0.25, "calls": 2 } } }]),
            )
            .assert_facts("static", json!([{ "test": null }]))
            .assert_variables("field", json!([{ "vat": 0.25 }]))
            .assert_variables("before", json!([{ "this": unavailable, "n": 1 }]))
            .assert_variables(
                "after",
                json!([{ "this": { "class": "Derived", "fields": { "id": 1, "#own": unavailable } }, "m": 2 }]),
            )
            .assert_variables("outer", json!([{ "late": unavailable }]))
            .assert_variables("case", json!([{ "only": unavailable, "n": 4 }]));
        assert_eq!(captured.names("shadow"), ["vat", "value", "rates", "calls", "count"]);
    }
}

#[test]
fn retries_repeats_hooks_and_concurrent_tests() {
    for sandbox in create_sandboxes(5) {
        sandbox.write("double.ts", DOUBLE);
        sandbox.write(
            "a.test.ts",
            "import { afterAll, beforeEach, describe, expect, test } from 'vitest'
import { double } from './double'
const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms))
let tries = 0
test('retried', { retry: 2 }, () => expect(double(++tries)).toBe(4))
test('repeated', { repeats: 1 }, () => void double(10))
describe('side by side', () => {
  let release: () => void
  const released = new Promise<void>((resolve) => (release = resolve))
  test.concurrent('slow', async () => { await released; await sleep(1); double(21) })
  test.concurrent('quick', async () => { await sleep(1); double(20); release() })
})
describe('hooked', () => {
  beforeEach(() => void double(30))
  afterAll(() => void double(31))
  test('empty', () => {})
})",
        );
        let fact =
            |test: &str, attempt: u32, n: u32| json!({ "test": test, "attempt": attempt, "variables": { "n": n } });
        sandbox.capture("a.test.ts", &["double.ts@return"], &[], 0).assert_facts(
            "return",
            json!([
                fact("retried", 1, 1), fact("retried", 2, 2), fact("repeated", 1, 10), fact("repeated", 2, 10),
                fact("side by side > quick", 1, 20), fact("side by side > slow", 1, 21), fact("hooked > empty", 1, 30),
                { "test": null, "variables": { "n": 31 } },
            ]),
        );
    }
}

#[test]
fn a_source_that_is_edited_during_the_run_gives_no_fact_for_the_new_text() {
    for sandbox in create_sandboxes(4) {
        sandbox.write("double.ts", DOUBLE);
        let body = "fs.writeFileSync('double.ts', '\\n' + fs.readFileSync('double.ts', 'utf8'))
const name = './double'; (await import(name)).double(2)";
        sandbox.write("a.test.ts", test_of("import fs from 'node:fs'", body));
        let captured = sandbox.capture("a.test.ts", &["double.ts@return"], &[], 1);
        assert_includes(captured.stop("return"), &json!({ "status": "unmapped", "hits": 0 }));
        assert!(captured.stop("return")["message"].as_str().unwrap().contains("the file changed"));
    }
}

#[test]
fn a_plugin_that_moves_lines_without_a_map_gives_no_wrong_line() {
    for (sandbox, order) in
        ["pre", "post"].into_iter().flat_map(|order| create_sandboxes(4).map(move |sandbox| (sandbox, order)))
    {
        let plugin = format!(
            "{{ name: 'shift', enforce: '{order}', transform: (code, id) => id.endsWith('sum.ts') ? '\\n' + code : null }}"
        );
        sandbox.write("vitest.config.ts", format!("export default {{ plugins: [{plugin}] }}"));
        sandbox.write("sum.ts", "export function sum(n: number) {\n  const a = n + 1\n  const b = n + 2\n  const c = n + 3\n  return a + b + c\n}");
        sandbox.write("a.test.ts", test_of("import { sum } from './sum'", "sum(1)"));
        let captured = sandbox.capture("a.test.ts", &["sum.ts:3", "sum.ts:4", "sum.ts:5"], &[], 1);
        assert_eq!(captured.all_facts(), &[] as &[serde_json::Value]);
    }
}

/// Vite takes such a line for the file's own map, blanks it out of the string, and then maps every line wrongly.
#[test]
fn a_map_comment_on_a_line_of_a_template_is_named_as_the_cause() {
    for sandbox in create_sandboxes(4) {
        let fake = "export const fake = `\n//# sourceMappingURL=data:application/json;base64,e30=\n`\n";
        sandbox.write("lost.ts", format!("{fake}{DOUBLE}"));
        sandbox.write("split.ts", format!("{}{DOUBLE}", fake.replace("//#", "${'//#'}")));
        sandbox.write("plain.js", format!("{fake}export function double(n) {{\n  return n * 2 // @return\n}}"));
        let body = "for (const one of ['./lost.ts', './split.ts', './plain.js']) (await import(one)).double(2)";
        sandbox.write("a.test.ts", test_of("", body));
        let captured = sandbox.capture("a.test.ts", &["lost.ts@return", "split.ts@return", "plain.js@return"], &[], 1);
        captured
            .assert_variables("lost.ts@return", json!([]))
            .assert_variables("split.ts@return", json!([{ "twice": 4 }]))
            .assert_variables("plain.js@return", json!([{ "n": 2 }]));
        let message = captured.stop("lost.ts@return")["message"].as_str().unwrap();
        assert!(message.contains("`sourceMappingURL` comment on line 2"), "{message}");
    }
}

#[test]
fn code_that_vite_adds_without_a_mapping() {
    for sandbox in create_sandboxes(4) {
        sandbox.write(
            "env.ts",
            "export const isPositive = (a: { n: number }) =>
  a.n > 0 // @shifted
export const pick = ({ n }: { n: number }) =>
  n // @bare
export const mode = import.meta.env",
        );
        sandbox.write(
            "bus.ts",
            "import { EventEmitter as Emitter } from 'node:events'
export const early = 1 // @early
export class Bus extends Emitter {}",
        );
        sandbox.write(
            "a.test.ts",
            test_of("import './bus'\nimport { isPositive, pick } from './env'", "isPositive({ n: pick({ n: 2 }) })"),
        );
        sandbox
            .capture("a.test.ts", &["env.ts@shifted", "env.ts@bare", "bus.ts@early"], &[], 0)
            .assert_variables("shifted", json!([{ "a": { "fields": { "n": 2 } } }]))
            .assert_variables("bare", json!([{ "n": 2 }]))
            .assert_variables("early", json!([{ "Emitter": { "type": "function", "name": "EventEmitter" } }]));
    }
}

#[test]
fn a_return_of_a_variable_sees_every_scope() {
    for (sandbox, pool) in create_sandboxes(4).zip(["--pool=forks", "--pool=threads"]) {
        sandbox.write(
            "price.ts",
            "export function price(net: number, vat = 0.25) {
  if (net < 0) {
    const status = -net
    return status // @block
  }
  const escape = net * (1 + vat)
  return escape // @body
}",
        );
        sandbox.write(
            "a.test.ts",
            test_of(
                "import { price } from './price'",
                "price(-1); vi.resetModules(); (await import('./price')).price(100)",
            ),
        );
        sandbox
            .capture("a.test.ts", &["price.ts@block", "price.ts@body"], &["--", pool], 0)
            .assert_variables("block", json!([{ "status": 1, "escape": { "type": "unavailable" } }]))
            .assert_variables("body", json!([{ "net": 100, "escape": 125 }]));
    }
}

#[test]
fn zods_own_tests() {
    let sandbox = Sandbox::new(5);
    copy_tree(&tool("vitest5/node_modules/zod/src"), &sandbox.path("src"), true);
    sandbox.write("package.json", std::fs::read(tool("vitest5/node_modules/zod/package.json")).unwrap());
    sandbox.write("vitest.config.ts", "export default { ssr: { resolve: { conditions: ['@zod/source'] } } }");
    let captured = sandbox.capture("src/v4/classic/tests/number.test.ts", &["src/v4/core/util.ts:357"], &[], 0);
    assert_includes(&captured.document["stops"], &json!([{ "hits": 87, "line": 357 }]));
    let first =
        json!({ "test": "multipleOf", "variables": { "val": 5.123, "step": 0.000001, "roundedRatio": 5123000 } });
    assert_includes(&captured.all_facts()[0], &first);
}

#[test]
fn a_folder_named_like_a_query_is_no_query() {
    let sandbox = Sandbox::new(5);
    sandbox.write("vitest.config.ts", "export default { test: { server: { deps: { external: [/half/] } } } }");
    sandbox.write("type=style/half.mjs", "export const half = (n) => {\n  return n / 2 // @half\n}");
    sandbox.write("a.test.ts", test_of("import { half } from './type=style/half.mjs'", "half(10)"));
    sandbox.capture("a.test.ts", &["type=style/half.mjs@half"], &[], 0).assert_variables("half", json!([{ "n": 10 }]));
}

#[test]
fn callers_without_a_stop_are_mapped_in_every_load() {
    for sandbox in create_sandboxes(4) {
        sandbox.write("double.ts", DOUBLE);
        let caller = "import { double } from './double'\n\ntype Gone = 1\n\nexport function call(n: Gone) {\n  return double(n)\n}";
        sandbox.write("caller.ts", format!("{caller}\nexport const again = (n: Gone) => double(n)"));
        let body = "(await import('./caller')).call(1); vi.resetModules(); (await import('./caller')).again(1)";
        sandbox
            .write("a.test.ts", format!("import {{ test, vi }} from 'vitest'\ntest('runs', async () => {{ {body} }})"));
        let called_at =
            |line| json!({ "stack": [{}, { "file": "caller.ts", "line": line }, { "file": "a.test.ts", "line": 2 }] });
        sandbox
            .capture("a.test.ts", &["double.ts@return"], &[], 0)
            .assert_facts("return", json!([called_at(6), called_at(8)]));
    }
}

#[test]
fn a_file_that_is_also_imported_as_data_misses_no_hit() {
    for major in select_majors(5) {
        let sandbox = Sandbox::new(major);
        sandbox.write("half.ts", "export const half = (n: number) => {\n  return n / 2 // @half\n}");
        let imports = "import { half } from './half'\nimport './half.ts?raw'\nimport './half.ts?url'";
        sandbox.write("a.test.ts", test_of(imports, "half(10)"));
        sandbox.capture("a.test.ts", &["half.ts@half"], &[], 0).assert_variables("half", json!([{ "n": 10 }]));
    }
}
