//! `check-maps`, on sound maps and on maps that plugins have spoilt.

use crate::support::{Ran, Sandbox, assert_includes, select_majors};
use serde_json::{Value, json};
use vitrace::check::maps::{MapCheck, baseline_schema};

const TEST: &str = "import { test } from 'vitest'\nimport { price } from './price'\ntest('runs', () => { price(1) })\n";
const PRICE: &str =
    "interface Unused {}\n\nexport function price(net: number) {\n  const vat = net / 4\n  return net + vat\n}\n";

fn shop(major: u32) -> Sandbox {
    let sandbox = Sandbox::new(major);
    sandbox.write("price.test.ts", TEST).write("price.ts", PRICE);
    sandbox
}

fn sound(major: u32) -> Sandbox {
    let sandbox = Sandbox::new(major);
    sandbox.add("sound-maps");
    sandbox
}

/// `result` is what the plugin returns for `code`.
fn add_plugin(sandbox: &Sandbox, enforce: &str, result: &str) {
    let plugin = format!(
        "{{ name: 'spoil', enforce: '{enforce}', transform: (code, id) => /node_modules|json|test\\.ts|[?\\0]/.test(id) ? null : {result} }}"
    );
    let imports = "import { svelte } from '@sveltejs/vite-plugin-svelte'\nimport vue from '@vitejs/plugin-vue'";
    let has_components = sandbox.path("Badge.vue").exists();
    let (imports, others) = if has_components { (imports, "vue(), svelte(),") } else { ("", "") };
    sandbox.write("vitest.config.ts", format!("{imports}\nexport default {{ plugins: [{others} {plugin}] }}"));
}

#[track_caller]
fn check(sandbox: &Sandbox, args: &[&str], code: i32) -> Value {
    sandbox.run(&[&["check-maps", "--json"], args].concat()).exits(code).json()
}

fn files(check: &Value) -> Vec<&str> {
    check["modules"].as_array().unwrap().iter().map(|module| module["file"].as_str().unwrap()).collect()
}

#[track_caller]
fn module<'a>(check: &'a Value, file: &str) -> &'a Value {
    check["modules"].as_array().unwrap().iter().find(|module| module["file"] == file).expect(file)
}

#[test]
fn sound_maps_pass() {
    for major in select_majors(5) {
        let check = check(&sound(major), &["all.test.ts"], 0);
        for file in ["Badge.vue", "Plain.vue", "Counter.svelte", "List.tsx", "decorated.ts", "enums.ts", "double.js"] {
            let module = module(&check, file);
            assert_includes(module, &json!({ "scheme": "file", "hasMap": true, "resolves": true, "problems": [] }));
            let share = |part: &str| module["statements"][part].as_u64().unwrap();
            assert!(share("bindable") > 0 && share("bindable") * 4 >= share("total") * 3, "{module}");
        }
        assert!(!files(&check).contains(&"data.json"));
    }
}

#[test]
fn the_sources_of_zod_pass() {
    for major in select_majors(5) {
        let sandbox = Sandbox::new(major);
        crate::support::copy_tree(&crate::support::tool("vitest5/node_modules/zod/src"), &sandbox.path("src"), true);
        sandbox.write(
            "a.test.ts",
            "import { test } from 'vitest'\nimport './src'\nimport './src/v3'\ntest('loads', () => {})",
        );
        assert!(files(&check(&sandbox, &["a.test.ts"], 0)).len() > 80);
    }
}

#[test]
fn a_plugin_that_shifts_lines_without_a_map_fails_before_and_after_typescript() {
    for major in select_majors(4) {
        for (enforce, result) in [
            ("pre", r"'// added\n' + code"),
            ("post", r"'// added\n' + code"),
            ("post", r"({ code: '\n'.repeat(40) + code, map: null })"),
            ("post", r"({ code: code.replace('{\n', '{ '), map: null })"),
            ("post", r"({ code: '\n\n' + code, map: { mappings: '' } })"),
        ] {
            let sandbox = sound(major);
            add_plugin(&sandbox, enforce, result);
            let check = check(&sandbox, &["all.test.ts"], 1);
            for file in
                ["Badge.vue", "Counter.svelte", "List.tsx", "decorated.ts", "enums.ts", "double.js", "mocked.ts"]
            {
                assert_ne!(
                    module(&check, file)["problems"],
                    json!([]),
                    "{file} on Vitest {major}, {enforce}: {result}"
                );
            }
        }
    }
}

#[test]
fn sources_must_name_the_real_path() {
    for (source, is_sound) in [("'webpack://shop/price.ts'", false), ("'/@fs' + id", false), ("id", true)] {
        let sandbox = shop(5);
        let map = format!("JSON.stringify({{ version: 3, sources: [{source}], names: [], mappings: 'AAAA;AACA' }})");
        // Node loads this file itself, so the map reaches V8 as it is written.
        let write = format!(
            "import {{ writeFileSync }} from 'node:fs'
             const id = import.meta.dirname + '/own.cjs'
             writeFileSync(id, 'const one = 1\\nexports.one = one\\n//# source' + 'MappingURL=own.cjs.map')
             writeFileSync(id + '.map', {map})
             export default {{}}"
        );
        sandbox.write("vitest.config.ts", write).write("price.test.ts", format!("{TEST}require('./own.cjs')"));
        let check = check(&sandbox, &["price.test.ts"], i32::from(!is_sound));
        let problems = if is_sound { json!([]) } else { json!([{ "kind": "unresolved" }]) };
        assert_includes(
            module(&check, "own.cjs"),
            &json!({ "hasMap": true, "resolves": is_sound, "problems": problems }),
        );
    }
}

#[test]
fn a_build_is_judged_against_its_sources_and_a_plain_file_needs_no_map() {
    let sandbox = shop(4);
    sandbox.write("plain.cjs", "exports.one = 1\n");
    sandbox.write("price.test.ts", TEST.replace("./price", "./dist/price.js") + "require('./plain.cjs')");
    let build = ["price.ts", "--outdir=dist", "--sourcemap"];
    Ran::of(sandbox.program(crate::support::tool("dev/node_modules/.bin/esbuild")).args(build)).exits(0);
    let fresh = check(&sandbox, &["price.test.ts"], 0);
    assert_includes(module(&fresh, "dist/price.js"), &json!({ "resolves": false, "statements": { "bindable": 2 } }));
    assert_includes(module(&fresh, "plain.cjs"), &json!({ "hasMap": false, "statements": { "bindable": 1 } }));

    sandbox.write("price.ts", format!("\n{PRICE}"));
    let stale = check(&sandbox, &["price.test.ts"], 1);
    assert_includes(&module(&stale, "dist/price.js")["problems"], &json!([{ "kind": "other-text" }]));
}

#[test]
fn a_baseline_is_portable_and_a_changed_scheme_fails() {
    let (saver, sandbox) = (shop(4), shop(5));
    check(&saver, &["price.test.ts", "--save-baseline", "maps.json"], 0);
    let saved = saver.read("maps.json");
    assert!(jsonschema::is_valid(baseline_schema().as_value(), &serde_json::from_str(&saved).unwrap()));
    sandbox.write("maps.json", format!("\u{feff}{}", saved.replace('\n', "\r\n")));
    check(&sandbox, &["price.test.ts", "--baseline", "maps.json"], 0);

    add_plugin(&sandbox, "post", r"({ code: code + '\n//# sourceURL=webpack://shop/price.ts', map: null })");
    let changed = check(&sandbox, &["price.test.ts", "--baseline", "maps.json"], 1);
    let price = module(&changed, "price.ts");
    assert_eq!((&price["scheme"], &price["problems"][0]["kind"]), (&json!("other"), &json!("foreign-url")));
    assert_eq!(price["problems"].as_array().unwrap().last().unwrap()["kind"], "baseline");

    assert_eq!(
        check(&saver, &["price.test.ts", "--save-baseline", "price.ts"], 2)["error"]["reason"],
        "output-refused"
    );
    assert_eq!(
        check(&saver, &["price.test.ts", "--baseline", "package.json"], 2)["error"]["reason"],
        "file-unreadable"
    );
    assert_eq!(saver.read("price.ts"), PRICE);
    saver.write("maps.json", saved.replace("price", "other"));
    assert!(
        check(&saver, &["price.test.ts", "--baseline", "maps.json"], 1)["problems"][0].to_string().contains("none of")
    );
}

#[test]
fn modules_and_kinds_are_chosen_and_checking_nothing_fails() {
    let sandbox = shop(5);
    sandbox.write("price.test.ts", format!("import './__fixtures__/cart'\n{TEST}")).write("unused.ts", "");
    sandbox.write("__fixtures__/cart.ts", "export const cart = []").write("slow.int.test.ts", TEST);
    assert_eq!(files(&check(&sandbox, &[".", "--kind", "unit"], 0)), ["price.test.ts", "price.ts"]);
    let all = check(&sandbox, &[".", "--support-files"], 0);
    assert_eq!(files(&all), ["__fixtures__/cart.ts", "price.test.ts", "price.ts", "slow.int.test.ts"]);
    let named = check(&sandbox, &["price.test.ts", "--module", "__fixtures__/cart.ts"], 0);
    assert_eq!(files(&named), ["__fixtures__/cart.ts"]);
    let nothing = check(&sandbox, &["price.test.ts", "--module", "unused.ts"], 1);
    assert!(nothing["problems"].to_string().contains("No module was checked"));
}

#[test]
fn problems_reach_people_junit_and_github_without_secrets_or_snapshots() {
    let sandbox = shop(5);
    let tests = "test('new', ({ expect }) => expect(1).toMatchSnapshot())
                 test('leaks', () => { throw new Error(process.env.TOKEN) })";
    sandbox.write("price.test.ts", format!("{TEST}{tests}"));
    add_plugin(&sandbox, "pre", r"'\n' + code");
    let mut command =
        sandbox.command(&["check-maps", ".", "--junit=out.xml", "--fixed-env", "--env=TOKEN=hunter2hunter2"]);
    let text = Ran::of(command.env("GITHUB_ACTIONS", "true").env("GITHUB_WORKSPACE", sandbox.root())).exits(1).stdout;
    for part in ["FAIL price.ts", "::error file=price.ts,line=1,", "`leaks` in price.test.ts failed: Error: [redacted]"]
    {
        assert!(text.contains(part), "{part} in {text}");
    }
    let junit = sandbox.read("out.xml");
    assert!(junit.contains(r#"tests="3""#) && junit.contains(r#"failures="2""#), "{junit}");
    assert!(!(text + &junit).contains("hunter2") && !junit.contains("`new`"));
    assert!(!sandbox.path("__snapshots__").exists() && !sandbox.path(".vitrace").exists());
}

#[test]
fn a_run_past_its_deadline_is_broken_and_saves_no_baseline() {
    let sandbox = shop(5);
    sandbox.write("price.test.ts", format!("{TEST}test('hangs', () => {{ for (;;); }})"));
    let is_complete = crate::support::past_deadline(6, |timeout| {
        check(&sandbox, &[".", timeout, "--save-baseline", "maps.json"], 3)["complete"].as_bool()
    });
    assert!(!is_complete);
    assert!(!sandbox.path("maps.json").exists());
}

#[test]
fn a_map_on_disk_gets_the_verdict_of_the_standard() {
    let sandbox = Sandbox::empty();
    assert_eq!(check(&sandbox, &["--map", "absent.map"], 2)["error"]["reason"], "file-missing");
    let Some(folder) = crate::support::shared_data("source-map-tests") else { return };
    let cases: Value =
        serde_json::from_slice(&std::fs::read(folder.join("source-map-spec-tests.json")).unwrap()).unwrap();
    for case in cases["tests"].as_array().unwrap() {
        let map = folder.join("resources").join(case["sourceMapFile"].as_str().unwrap());
        check(&sandbox, &["--map", map.to_str().unwrap()], i32::from(case["sourceMapIsValid"] != true));
    }
}

#[test]
fn the_schemas_are_current() {
    crate::support::assert_schema_current::<MapCheck>("check-maps");
    crate::support::assert_current("protocol/baseline.schema.json", &format!("{:#}\n", baseline_schema().as_value()));
}
