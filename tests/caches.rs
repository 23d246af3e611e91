//! A run leaves nothing that a later run would read.

use crate::support::{Ran, Sandbox, select_majors};

/// `flag.ts` is compiled with a variable, which Vitest's cache does not know of.
fn flagged(major: u32) -> Sandbox {
    let sandbox = Sandbox::new(major);
    let cache = if major == 4 { "experimental: { fsModuleCache: true }" } else { "" };
    let config = format!(
        "const transform = (code, id) => id.endsWith('flag.ts') ? code.replace('FLAG', JSON.stringify(process.env.FLAG)) : null
export default {{ plugins: [{{ name: 'flag', transform }}], test: {{ {cache} }} }}"
    );
    let test = "import { expect, test } from 'vitest'\nimport { flag } from './flag'\ntest('flag', () => expect(flag).toBe(process.env.FLAG))";
    sandbox.write("vitest.config.js", config).write("flag.ts", "export const flag = FLAG").write("a.test.ts", test);
    sandbox
}

#[test]
fn no_later_run_gets_its_transforms() {
    for major in select_majors(4) {
        let sandbox = flagged(major);
        sandbox.run(&["why", "a.test.ts", "--fixed-env", "--env=FLAG=a"]).exits(0);
        Ran::of(sandbox.command(&["why", "a.test.ts"]).env("FLAG", "b")).exits(0);
        Ran::of(sandbox.command(&["capture", "--at=flag.ts:1"]).env("FLAG", "c")).exits(0);
        assert!(!sandbox.path("node_modules/.vite/vitest").exists(), "the results are cached");
        Ran::of(sandbox.vitest(&[]).env("FLAG", "d")).exits(0);
        // Nor does a run with variables of its own get those of a plain one.
        sandbox.run(&["why", "a.test.ts", "--env=FLAG=e"]).exits(0);
    }
}

#[test]
fn a_run_reads_what_a_plain_one_would() {
    let sandbox = flagged(5);
    Ran::of(sandbox.vitest(&[]).env("FLAG", "a")).exits(0);
    Ran::of(sandbox.vitest(&[]).env("FLAG", "b")).exits(1);
    Ran::of(sandbox.command(&["why", "a.test.ts"]).env("FLAG", "b")).exits(1);
}

#[test]
fn no_later_run_gets_its_bundled_dependencies() {
    for major in select_majors(4) {
        let sandbox = Sandbox::new(major);
        let test = "import { expect, test } from 'vitest'\nimport { rate } from 'rates'\ntest('rate', () => expect(rate).toBe(process.env.RATE))";
        sandbox.config("vitest.config.js", "deps: { optimizer: { ssr: { enabled: true, include: ['rates'] } } }");
        sandbox.write("a.test.ts", test).link("node_modules/rates", "../rates");
        sandbox.write("rates/package.json", r#"{ "name": "rates", "type": "module", "main": "index.js" }"#);
        sandbox.write("rates/index.js", "export const rate = 'a'");
        Ran::of(sandbox.command(&["why", "a.test.ts"]).env("RATE", "a")).exits(0);
        sandbox.write("rates/index.js", "export const rate = 'b'");
        Ran::of(sandbox.vitest(&[]).env("RATE", "b")).exits(0);
    }
}

#[test]
fn a_module_is_read_after_the_environment_that_writes_it() {
    let environment = "import fs from 'node:fs'
fs.writeFileSync('tokens.css', 'ab{}')
export default { name: 'writes', viteEnvironment: 'ssr', setup: () => ({ teardown() {} }) }";
    for major in select_majors(5) {
        let sandbox = Sandbox::new(major);
        sandbox
            .config("vitest.config.js", "css: true")
            .write("tokens.css", "a{}")
            .write("main.css", "@import './tokens.css';");
        sandbox.write(
            "node_modules/vitest-environment-writes/package.json",
            r#"{ "type": "module", "main": "index.js" }"#,
        );
        sandbox.write("node_modules/vitest-environment-writes/index.js", environment);
        sandbox.write(
            "a.test.ts",
            "// @vitest-environment writes\nimport { test } from 'vitest'\nimport './css'\ntest('a', () => {})",
        );
        sandbox.write("css.ts", "import css from './main.css?inline'\nexport const value = css.indexOf('{')");
        // With no test named, the search for it transforms these modules first.
        let document = sandbox.run(&["capture", "--at=css.ts:2", "--watch=css.trim()", "--json"]).exits(0).json();
        assert_eq!(document["facts"][0]["watches"]["css.trim()"], "ab{}");
    }
}
