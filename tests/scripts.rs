//! A run has the variables and the flags that `npm test` would have.

#[cfg(unix)]
mod constructs;
#[cfg(unix)]
mod differential;
#[cfg(unix)]
mod generator;
#[cfg(unix)]
mod stub;

use crate::support::{Ran, Sandbox, assert_includes, select_majors, tool};
use serde_json::{Value, json};

/// Both it and the config write down what they see.
const TEST: &str = "import { writeFileSync } from 'node:fs'
import { test } from 'vitest'
test('looks', ({ task }) => {
  const seen = { env: process.env, cwd: process.cwd(), mode: import.meta.env.MODE, retry: task.retry ?? 0, globals: 'it' in globalThis }
  writeFileSync(process.env.SEEN, JSON.stringify(seen))
})";
const CONFIG: &str = "import { writeFileSync } from 'node:fs'
writeFileSync(`${process.env.SEEN}.config`, JSON.stringify({ env: process.env, flags: process.execArgv, trailing: process.argv.join(' ').split(' -- ')[1] }))
export default {}";

fn workspace(major: u32, scripts: Value) -> Sandbox {
    let sandbox = Sandbox::new(major);
    let package =
        json!({ "name": "shop", "version": "1.2.3", "type": "module", "config": { "port": 81 }, "scripts": scripts });
    sandbox.write("package.json", package.to_string()).write("src/a.test.js", TEST).write("vitest.config.js", CONFIG);
    sandbox.link("node_modules/.bin/vitest", "../vitest/vitest.mjs");
    for program in ["cross-env", "cross-env-shell", "dotenv", "env-cmd"] {
        sandbox.link(&format!("node_modules/.bin/{program}"), tool("dev/node_modules/.bin").join(program));
    }
    sandbox.write("one.vars", "V_A=one\nV_B=${V_A}-${V_C}\nV_OWN=file\n").write("two.vars", "V_A=two\nV_C=three\n");
    sandbox.write(".env.unit.local", "V_A=local").write(".env.unit", "V_A=unit\nV_B=unit");
    sandbox
}

/// What the test and the config saw, without the variables that only npm's own settings give.
fn seen_by(sandbox: &Sandbox, command: &mut std::process::Command) -> [Value; 2] {
    command.env("SEEN", sandbox.path("seen")).env("V_OWN", "mine").env("npm_config_update_notifier", "false");
    let ran = Ran::of(command).exits(0);
    assert!(sandbox.path("seen").exists(), "{command:?} ran no test: {ran:?}");
    ["seen", "seen.config"].map(|file| {
        let mut seen: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
        let compared =
            ["V_", "npm_package_", "npm_lifecycle_event", "CI", "NODE_ENV", "NODE_OPTIONS", "TZ", "TMPDIR", "HOME"];
        seen["env"].as_object_mut().unwrap().retain(|name, _| compared.iter().any(|start| name.starts_with(start)));
        sandbox.remove(file);
        seen
    })
}

fn assert_like_npm(major: u32, scripts: Value) {
    let sandbox = workspace(major, scripts.clone());
    let by_npm = seen_by(&sandbox, sandbox.program("npm").arg("test"));
    assert_eq!(seen_by(&sandbox, &mut sandbox.command(&["why", "src/a.test.js"])), by_npm, "{scripts}");
}

#[test]
fn the_shell_gives_variables_and_flags() {
    for test in [
        "vitest run",
        r#"TZ=Asia/Tokyo V_A="$V_OWN two" V_B=${V_NONE:-x}$npm_package_config_port vitest --run --mode staging --retry 2 --globals src"#,
        "V_LOCAL=1; export V_A=$V_LOCAL && unset V_OWN && (export V_B=lost) && V_C=$(pwd) vitest run > /dev/null 2>&1",
        "cd src && env -u V_OWN V_A=1 vitest run --config ../vitest.config.js -- --region north",
    ] {
        assert_like_npm(5, json!({ "test": test }));
    }
}

#[test]
fn only_what_the_shell_would_run_counts() {
    for test in [
        r#"[ "$CI" = true ] && export V_A=ci; test -f one.vars && export V_B=1; ! false || export V_C=1; vitest run"#,
        r#"[ -n "$CI" ] && V_A=ci vitest run || V_A=local vitest run --retry 1"#,
        r#"if [ -d none ]; then export V_A=1; elif [ ! -z "$V_OWN" ]; then export V_B=2; else exit 1; fi && vitest run"#,
        "false && { export V_A=1; vitest run --retry 2; }; set -a && . ./two.vars && set +a && V_D=local && vitest run",
    ] {
        assert_like_npm(5, json!({ "test": test }));
    }
}

#[test]
fn a_shell_file_and_npmrc_give_variables() {
    let sandbox = workspace(5, json!({ "test": "V_A=1 sh -e run.sh --retry 2" }));
    sandbox.write("run.sh", "#!/bin/sh\n# Tests\nexport V_B=$V_A$NODE_OPTIONS\nexec vitest run --globals \"$@\"\n");
    sandbox.write(".npmrc", "fund=false\nnode-options=--expose-gc --no-warnings\n");
    let by_npm = seen_by(&sandbox, sandbox.program("npm").arg("test"));
    assert_eq!(by_npm[0]["env"]["V_B"], "1--expose-gc --no-warnings");
    assert_eq!(seen_by(&sandbox, &mut sandbox.command(&["why", "src/a.test.js"])), by_npm);
}

#[test]
fn a_root_script_hands_its_variables_down() {
    for test in ["V_A=1 npm test --workspaces", "V_A=1 npm test -w other; dotenv -e two.vars -- npm test -w libs/cart"]
    {
        let sandbox = workspace(5, json!({}));
        sandbox.write("package.json", json!({ "workspaces": ["libs/*"], "scripts": { "test": test } }).to_string());
        sandbox
            .write("libs/cart/package.json", r#"{ "type": "module", "scripts": { "test": "V_B=$V_A vitest run" } }"#);
        sandbox.write("libs/other/package.json", r#"{ "name": "other", "scripts": { "test": "true" } }"#);
        sandbox
            .remove("vitest.config.js")
            .write("libs/cart/vitest.config.js", CONFIG)
            .write("libs/cart/a.test.js", TEST);
        let by_npm = seen_by(&sandbox, sandbox.program("npm").arg("test"));
        assert!(by_npm[0]["env"]["V_B"].as_str().is_some_and(|value| !value.is_empty()));
        assert_eq!(seen_by(&sandbox, &mut sandbox.command(&["why", "libs/cart"])), by_npm, "{test}");
    }
}

#[test]
fn what_is_not_repeated_of_the_test_script_is_said() {
    for (scripts, words) in [
        (json!({ "test": "npm run a && npm run b", "a": "TZ=UTC vitest run", "b": "TZ=CET vitest run" }), "--script b"),
        (json!({ "test": "V_A=1 node vitest.config.js", "watch": "vitest" }), "because it runs `node`"),
        (json!({ "test": "[ -n \"$V_NONE\" ] || exit 1; vitest run" }), "fails before it starts Vitest"),
    ] {
        let sandbox = workspace(5, scripts);
        let ran = Ran::of(sandbox.command(&["why", "src"]).env("SEEN", sandbox.path("seen"))).exits(0);
        assert!(ran.stdout.contains(words), "{}", ran.stdout);
    }
}

#[test]
fn loaders_give_variables() {
    for test in [
        "cross-env V_A=1 NODE_ENV=staging vitest run --retry=1",
        "cross-env-shell V_A=1 \"true && vitest run\"",
        "dotenv -e one.vars -e two.vars -v V_D=4 -- vitest run --globals",
        "dotenv -o -e one.vars -e two.vars vitest run --retry 3",
        "dotenv -c unit -- cross-env V_B=last vitest run",
        "env-cmd -f one.vars -- vitest run",
        "node --env-file=one.vars --env-file two.vars --no-warnings node_modules/vitest/vitest.mjs run",
    ] {
        assert_like_npm(4, json!({ "test": test }));
    }
}

#[test]
fn scripts_that_call_scripts_are_followed() {
    let unit = "V_B=$V_A vitest run";
    assert_like_npm(5, json!({ "test": "V_A=1 npm run -s unit -- --retry 2", "unit": unit }));
    assert_like_npm(5, json!({ "test": "npm run with -- vitest run --mode x", "with": "dotenv -e two.vars --" }));
}

fn plan(sandbox: &Sandbox, args: &[&str]) -> Value {
    sandbox.run(&[&["plan", "--json"], args].concat()).exits(0).json()
}

#[test]
fn nothing_else_in_a_script_is_run() {
    let test = "touch ran && unused=$(touch ran) && npx vitest --watch --coverage --reporter=junit --outputFile=ran --ui; npm test";
    let sandbox = workspace(5, json!({ "pretest": "touch ran", "test": test }));
    let printed = Ran::of(sandbox.command(&["why", "src"]).env("SEEN", "seen")).exits(0).stdout;
    assert!(printed.contains("ran src/a.test.js, as the script `test` does"), "{printed}");
    assert!(!sandbox.path("ran").exists() && !sandbox.path("coverage").exists());
}

#[test]
fn the_command_in_a_refusal_runs_the_real_script() {
    let unknown = "V_A=$(echo real | cat) vitest run --retry 2";
    for (scripts, directory, command) in [
        (json!({ "test": format!("NODE_OPTIONS=--no-warnings {unknown}") }), "", "npm run test"),
        (
            json!({ "test": "vitest run other --passWithNoTests && npm run unit", "unit": unknown }),
            "src",
            "cd .. && npm run unit",
        ),
    ] {
        let sandbox = workspace(5, scripts);
        let expected =
            seen_by(&sandbox, sandbox.program("sh").args(["-c", command]).current_dir(sandbox.path(directory)));
        let create_command = |flags: &[&str]| {
            let mut command = sandbox.command(&[&["why", "."], flags].concat());
            command.current_dir(sandbox.path(directory)).env("SEEN", sandbox.path("seen"));
            command
        };
        let refusal = Ran::of(&mut create_command(&[])).exits(2).assert_contains("the output of `cat`");
        refusal.assert_contains(&format!("--command '{command}'. Or add --env V_A=VALUE."));
        assert!(!sandbox.path("seen").exists());
        assert_eq!(seen_by(&sandbox, &mut create_command(&["--command", command])), expected);
    }
}

#[test]
fn a_script_is_refused_only_for_tests_that_need_it() {
    let sandbox = workspace(5, json!({ "test": "V_A=$(date) vitest --dir e2e && vitest --dir src" }));
    sandbox.write("vitest.config.js", "export default {}").write("e2e/a.test.js", TEST);
    assert_eq!(plan(&sandbox, &["src/a.test.js"])["script"], "test");
    let refusal = sandbox.run(&["plan", "e2e/a.test.js", "--json"]).exits(2);
    refusal.assert_contains("unsupported-script").assert_contains("the output of `date`");
    assert_eq!(plan(&sandbox, &["e2e/a.test.js", "--env=V_A=given"])["script"], "test");
}

#[test]
fn another_script_with_an_unsupported_construct_does_not_refuse_a_directory() {
    let scripts = json!({ "pretest": "vitest src", "test": "V_A=1 vitest src", "test:e2e": "node e2e.js" });
    let sandbox = workspace(5, scripts);
    sandbox.write("e2e.js", "spawn('vitest', ['e2e'])").write("e2e/a.test.js", TEST);
    let ran = Ran::of(sandbox.command(&["why", "."]).env("SEEN", sandbox.path("seen"))).exits(0);
    ran.assert_contains("e2e/a.test.js was left out").assert_contains("depends on the code in e2e.js");
    assert!(sandbox.read("seen").contains(r#""V_A":"1""#));
}

#[test]
fn the_first_script_that_selects_the_file_is_used() {
    let scripts = json!({
        "bench": "vitest bench",
        "test:update": "V_A=0 vitest -u --dir int",
        "test": "V_A=1 vitest run src",
        "test:int": "V_A=2 vitest run -c config/int.config.js",
        "lint": "echo vitest",
    });
    for major in select_majors(5) {
        let sandbox = workspace(major, scripts.clone());
        sandbox.write("vitest.config.js", "export default {}").package("int", 2).package("loose", 3).package("src", 4);
        sandbox
            .remove("src/a.test.js")
            .write("config/int.config.js", "export default { test: { include: ['int/*.test.ts'] } }");
        let int = json!({ "script": "test:int", "scriptFile": "package.json", "scriptEnv": ["V_A"], "vitestRoot": ".",
            "vitestRootReason": "package-script", "vitestConfigFiles": ["config/int.config.js"] });
        assert_includes(&plan(&sandbox, &["int/double.test.ts"]), &int);
        assert_eq!(plan(&sandbox, &["int/double.test.ts", "--script=test:update"])["script"], "test:update");
        assert_eq!(plan(&sandbox, &["int/double.test.ts", "--config=config/int.config.js"])["script"], "test:int");
        assert_eq!(plan(&sandbox, &["loose/double.test.ts"])["script"], Value::Null);
        let fixed = plan(&sandbox, &["int/double.test.ts", "--config=config/int.config.js", "--fixed-env"]);
        assert_includes(&fixed, &json!({ "script": null, "environment": "fixed", "vitestRoot": "." }));

        let all =
            sandbox.run(&["capture", ".", "--at=int/double.ts:3", "--watch=process.env.V_A", "--json"]).exits(0).json();
        let facts = json!([{ "watches": { "process.env.V_A": "2" } }]);
        assert_includes(&all, &json!({ "plans": [{ "script": "test:int" }, { "script": "test" }], "facts": facts }));
        assert!(all["events"].to_string().contains("loose/double.test.ts was left out, since no script"), "{all}");

        for (script, problem) in
            [("lint", "does not start Vitest's tests"), ("nope", "has a script `nope`"), ("test", "does not select")]
        {
            let refused = sandbox.run(&["plan", "int/double.test.ts", "--script", script]).exits(2);
            assert!(refused.stderr.contains(problem), "{refused:?}");
        }
    }
}

#[test]
fn the_command_line_beats_the_script() {
    let sandbox = workspace(5, json!({ "test": "V_A=script vitest run --retry 1 --mode a -t nothing" }));
    let given = ["why", "src", "-t", "looks", "--env=V_A=given", "--", "--retry=4"];
    let [seen, _] = seen_by(&sandbox, &mut sandbox.command(&given));
    assert_includes(&seen, &json!({ "env": { "V_A": "given" }, "retry": 4, "mode": "a" }));
}

#[test]
fn a_package_s_script_beats_the_root_claim_only_if_it_says_something() {
    let sandbox = workspace(5, json!({ "test": "V_A=root vitest" }));
    sandbox.write("vitest.config.js", "export default { test: { projects: ['packages/plain'] } }");
    for (name, test) in [("plain", "vitest run --coverage"), ("own", "TZ=UTC vitest run")] {
        let package = json!({ "name": name, "type": "module", "scripts": { "test": test } });
        sandbox.package(&format!("packages/{name}"), 2).config(&format!("packages/{name}/vitest.config.js"), "");
        sandbox.write(&format!("packages/{name}/package.json"), format!("{package:#}"));
    }
    let as_saved_on_windows = format!("\u{feff}{}", sandbox.read("packages/own/package.json").replace('\n', "\r\n"));
    sandbox.write("packages/own/package.json", as_saved_on_windows);
    let claimed = json!({ "vitestRootReason": "root-claim", "scriptFile": "package.json", "scriptEnv": ["V_A"] });
    assert_includes(&plan(&sandbox, &["packages/plain/double.test.ts"]), &claimed);
    let own = json!({ "vitestRoot": "packages/own", "scriptFile": "packages/own/package.json", "scriptEnv": ["TZ"] });
    assert_includes(&plan(&sandbox, &["packages/own/double.test.ts"]), &own);
}

#[test]
fn the_plan_s_command_repeats_the_run_and_shows_no_secret() {
    let secret = "tok_9fJ2kQ7xLm4Zp8Rv";
    let test = format!("V_TOKEN={secret} TZ=Asia/Tokyo dotenv -e two.vars -- vitest --retry 2");
    let sandbox = workspace(5, json!({ "test": test }));
    let ours = seen_by(&sandbox, &mut sandbox.command(&["why", "src"]));
    let plan = Ran::of(sandbox.command(&["plan", "src/a.test.js", "--json"]).env("SEEN", "seen")).exits(0);
    assert!(!plan.stdout.contains(secret), "{plan:?}");
    let line = plan.json()["command"].as_str().unwrap().to_owned();
    let by_hand = seen_by(&sandbox, sandbox.program("sh").args(["-c", &line]).env("V_TOKEN", secret));
    assert_includes(&ours[0], &by_hand[0]);
    assert_includes(&by_hand[0], &json!({ "env": { "TZ": "Asia/Tokyo", "V_C": "three" }, "retry": 2 }));
}

#[test]
fn a_script_s_secrets_are_redacted() {
    let secrets = ["tok_9fJ2kQ7xLm4Zp8Rv", "Hq3Zr8Wm1Ks6Yd4Nc9Bt", "Lp5Xv2Gj7Tn0Fa3Ue6Ri"];
    let test =
        format!("V_TOKEN={} dotenv -e one.vars -- node --env-file=two.vars node_modules/vitest/vitest.mjs", secrets[0]);
    let sandbox = workspace(5, json!({ "test": test }));
    sandbox.write("one.vars", format!("V_ONE={}", secrets[1])).write("two.vars", format!("V_TWO={}", secrets[2]));
    let watch = "--watch=Object.entries(process.env).filter(([name]) => /^V_|script/.test(name)).join()";
    let args = ["capture", "src", "--at=src/a.test.js:4", watch, "--json"];
    let ran = Ran::of(sandbox.command(&args).env("SEEN", "seen")).exits(0);
    assert!(["V_TOKEN,", "V_ONE,", "V_TWO,"].iter().all(|name| ran.stdout.contains(name)), "{ran:?}");
    assert!(secrets.iter().all(|secret| !ran.stdout.contains(secret)), "{ran:?}");
}

#[test]
fn installed_programs_are_on_the_path_and_ci_is_not_forced() {
    let test = "import { execSync } from 'node:child_process'
import colours from 'picocolors'
import { expect, test } from 'vitest'
test('runs a local tool', () => expect(String(execSync('vitest --version'))).toContain('vitest/'))
test('has no colours', () => expect(colours.red('error')).toBe('error'))";
    let sandbox = workspace(5, json!({}));
    sandbox.write("vitest.config.js", "export default {}").write("src/a.test.js", test);
    sandbox.run(&["why", "src"]).exits(0);
    let fixed = sandbox.run(&["why", "src", "--fixed-env", "--json"]).exits(1).json();
    assert_includes(&fixed["tests"], &json!([{ "state": "failed" }, { "state": "failed" }]));
}

#[test]
fn a_suite_has_the_fixed_environment_unless_it_is_told_otherwise() {
    let sandbox = workspace(5, json!({ "test": "V_A=script vitest" }));
    sandbox.write("vitest.config.js", "export default {}").package("src", 2);
    let suite = |keys: &str, flags: &[&str], seen: &str| {
        let manifest = format!(
            "kind: Test.Capture\ntest: src/double.test.ts\n{keys}\nstops:\n- at: src/double.ts:3\n  \
             if: \"[process.env.V_A, process.env.V_OWN, process.env.CI].join() === '{seen}'\"\n"
        );
        sandbox.write("one.yaml", manifest);
        Ran::of(sandbox.command(&["suite", "--manifest=one.yaml"]).args(flags).env("V_OWN", "mine")).exits(0);
    };
    suite("", &[], ",,true");
    suite("inheritEnv: true", &[], "script,mine,");
    suite("script: test", &["--fixed-env"], ",,true");
    suite("", &["--script=test"], "script,mine,");
}
