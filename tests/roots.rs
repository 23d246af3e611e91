//! Which Vitest runs which tests, and from where.

use std::fs;
use std::process::Stdio;

use crate::support::packages::DOUBLE;
use crate::support::system;
use crate::support::{Ran, Sandbox, assert_includes, assert_schema_current, project_path, select_majors, tool};
use serde_json::{Value, json};

const TEST: &str = "cart/double.test.ts";
const STOP: &str = "cart/double.ts:3";
const TWO_PROJECTS: &str = "projects: [{ test: { name: 'one' } }, { test: { name: 'two' } }]";

/// A workspace whose package `cart` has a config of its own.
fn shop(major: u32) -> Sandbox {
    let sandbox = Sandbox::new(major);
    sandbox.package("cart", 2).config("cart/vitest.config.ts", "");
    sandbox
}

#[track_caller]
fn capture(sandbox: &Sandbox, args: &[&str]) -> Value {
    sandbox.run(&[&["capture", "--json"], args].concat()).exits(0).json()
}

#[track_caller]
fn plan(sandbox: &Sandbox, args: &[&str]) -> Value {
    let plan = sandbox.run(&[&["plan", "--json"], args].concat()).exits(0).json();
    let schema = fs::read_to_string(project_path("protocol/plan.schema.json")).unwrap();
    jsonschema::validate(&serde_json::from_str(&schema).unwrap(), &plan).unwrap();
    plan
}

fn routed(root: &str, reason: &str, claim: &str) -> Value {
    json!({ "vitestRoot": root, "vitestRootReason": reason, "rootClaim": claim })
}

/// What a JSON pointer finds in each item of a list.
fn column(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().clone()).collect()
}

fn arguments_seen(replay: &Value) -> Value {
    column(&replay["facts"], "/variables/n")
}

#[test]
fn the_schema_is_current() {
    assert_schema_current::<vitrace::facts::Plan>("plan");
}

#[test]
fn the_workspace_is_the_root_with_its_own_config_or_none() {
    let sandbox = Sandbox::new(5);
    let bare = plan(sandbox.package("cart", 2), &[TEST]);
    assert_includes(&bare, &routed(".", "no-config", "not-applicable"));
    assert_eq!(bare["vitestConfigFiles"], json!([]));

    let configured =
        plan(sandbox.config("vite.config.js", "name: 'b'").config("vitest.config.mts", "name: 'a'"), &[TEST]);
    assert_includes(&configured, &routed(".", "root-config", "not-applicable"));
    assert_includes(
        &configured,
        &json!({ "vitestConfigFiles": ["vitest.config.mts", "vite.config.js"], "projects": ["a"] }),
    );
    assert!(sandbox.marks("ran").is_empty());
}

#[test]
fn the_nearest_config_runs_a_test_that_the_workspace_does_not_claim() {
    let sandbox = shop(5);
    assert_includes(&plan(&sandbox, &[TEST]), &routed("cart", "nearest-config", "not-applicable"));
    sandbox.write("vitest.config.ts", "throw new Error('broken')");
    assert_includes(&plan(&sandbox, &[TEST]), &routed("cart", "nearest-config", "listing-failed"));
    sandbox.config("vitest.config.ts", TWO_PROJECTS);
    assert_includes(&plan(&sandbox, &[TEST]), &routed("cart", "nearest-config", "several-projects"));
}

#[test]
fn a_typecheck_entry_is_no_claim() {
    for major in select_majors(4) {
        let sandbox = shop(major);
        let typecheck = "include: ['other/*'], typecheck: { enabled: true, include: ['**/*.test.ts'] }";
        sandbox.config("vitest.config.ts", &format!("projects: [{{ test: {{ name: 'types', {typecheck} }} }}]"));
        let replay = capture(&sandbox, &[TEST, "--at", STOP]);
        assert_includes(&replay["plans"][0], &routed("cart", "nearest-config", "not-selected"));
        assert_eq!(sandbox.marked_folders("ran"), ["cart"]);
    }
}

#[test]
fn a_claim_that_the_workspace_wins_costs_no_second_process() {
    for major in select_majors(4) {
        let sandbox = shop(major);
        let replay = capture(sandbox.config("vitest.config.ts", "projects: ['cart']"), &[TEST, "--at", STOP]);
        assert_includes(&replay["plans"][0], &routed(".", "root-claim", "selected-once"));
        assert_eq!(arguments_seen(&replay), json!([2]));
        assert_eq!(sandbox.marked_folders("loaded"), [""]);
    }
}

#[test]
fn the_workspace_is_the_fallback_when_the_package_fails_to_load_or_select() {
    let sandbox = shop(4);
    sandbox.config("vitest.config.ts", TWO_PROJECTS).write("cart/vitest.config.ts", "throw new Error('not alone')");
    let replay = capture(&sandbox, &[TEST, "--at", STOP]);
    assert_includes(&replay["plans"][0], &routed(".", "root-fallback", "several-projects"));
    assert_eq!(column(&replay["facts"], "/project"), json!(["one", "two"]));
    assert_eq!(column(&replay["tests"], "/project"), json!(["one", "two"]));

    sandbox.config("cart/vitest.config.ts", "include: ['other/*']");
    assert_includes(&plan(&sandbox, &[TEST]), &routed(".", "root-fallback", "several-projects"));
}

#[test]
fn the_claim_is_asked_within_the_given_project() {
    for major in select_majors(4) {
        let sandbox = shop(major);
        sandbox.config("vitest.config.ts", TWO_PROJECTS).config("cart/vitest.config.ts", "name: 'own'");
        let replay = capture(&sandbox, &[TEST, "--at", STOP, "--project", "two"]);
        assert_includes(&replay["plans"][0], &routed(".", "root-claim", "selected-once"));
        assert_eq!(column(&replay["facts"], "/project"), json!(["two"]));
        assert_includes(
            &plan(&sandbox, &[TEST, "--project", "own"]),
            &routed("cart", "nearest-config", "not-selected"),
        );
    }
}

#[test]
fn a_given_config_makes_its_folder_the_root() {
    let sandbox = shop(5);
    sandbox.config("vitest.config.ts", "").config("cart/-slow.ts", "name: 'slow'");
    let replay = capture(&sandbox, &[TEST, "--at", STOP, "--config", "cart/-slow.ts"]);
    assert_includes(&replay["plans"][0], &routed("cart", "given-config", "not-applicable"));
    assert_includes(
        &replay,
        &json!({ "plans": [{ "vitestConfigFiles": ["-slow.ts"] }], "facts": [{ "project": "slow" }] }),
    );
    assert_eq!(sandbox.marked_folders("loaded"), ["cart"]);
}

#[test]
fn what_is_only_named_like_a_config_is_passed_over() {
    let (sandbox, elsewhere) = (Sandbox::new(5), Sandbox::empty());
    elsewhere.write("config.ts", "throw new Error('outside')");
    sandbox.package("cart/src", 2).config("shared.ts", "name: 'linked'").link("cart/vite.config.ts", "../shared.ts");
    sandbox.write("cart/src/vitest.config.ts/file", "").link("cart/src/vite.config.ts", elsewhere.path("config.ts"));
    sandbox.link("cart/vitest.config.js", "gone.js");
    let skipped = ["cart/src/vitest.config.ts", "cart/src/vite.config.ts", "cart/vitest.config.js"];
    assert_includes(
        &plan(&sandbox, &["cart/src/double.test.ts"]),
        &json!({ "vitestRoot": "cart", "vitestConfigFiles": ["vite.config.ts"], "skippedConfigFiles": skipped, "projects": ["linked"] }),
    );
}

#[test]
fn a_config_above_the_workspace_is_ignored() {
    for major in select_majors(4) {
        let sandbox = Sandbox::new(major);
        sandbox.package("inner", 2).write("vitest.config.ts", "throw new Error('above')");
        fs::rename(sandbox.path("node_modules"), sandbox.path("inner/node_modules")).unwrap();
        let replay = capture(&sandbox, &["--root", "inner", "inner/double.test.ts", "--at", "inner/double.ts:3"]);
        assert_includes(&replay["plans"][0], &routed(".", "no-config", "not-applicable"));
        assert_includes(&replay["facts"], &json!([{ "file": "double.ts", "variables": { "n": 2 } }]));
    }
}

#[test]
fn a_listing_that_times_out_or_is_interrupted_never_falls_back() {
    let sandbox = shop(5);
    let hang = "await new Promise((resolve) => setTimeout(resolve, 100_000))";
    sandbox.write("vitest.config.ts", format!("{}\n{hang}\nexport default {{}}", sandbox.mark("waiting")));
    let mut command = sandbox.command(&["capture", TEST, "--at", STOP, "--json"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    crate::support::wait_until(|| !sandbox.marks("waiting").is_empty() || child.try_wait().unwrap().is_some());
    system::interrupt(&child);
    let interrupted = Ran::from(child.wait_with_output().unwrap()).exits(130).json();
    assert_eq!(interrupted["error"]["message"], "Interrupted before any test ran.");
    assert!(!system::is_alive(sandbox.marks("waiting")[0].0), "Vitest lives on");

    assert_eq!(
        sandbox.run(&["capture", TEST, "--at", STOP, "--timeout", "0.5"]).exits(3).stderr,
        "vitrace: Vitest in the workspace did not list its tests within 0.5 s, so no test ran. \
         Look for what its config waits on, or raise --timeout.\n"
    );
    assert!(sandbox.marks("loaded").is_empty() && sandbox.marks("ran").is_empty() && !sandbox.has_replay());
}

#[test]
fn the_plan_shows_names_and_its_command_repeats_the_run() {
    for major in select_majors(5) {
        let sandbox = Sandbox::new(major);
        let expected = "['hunter2', 'hunter3', undefined, 'true', 'test']";
        let test = format!(
            "import {{ expect, test }} from 'vitest'\n{}\nconst {{ env }} = process\n\
             test('it\\'s (1)', () => expect([env.TOKEN, env['A-B'], env.OTHER, env.CI, env.NODE_ENV]).toEqual({expected}))\n\
             test('is left out', () => expect(1).toBe(2))\n",
            sandbox.mark("ran")
        );
        sandbox.config("my cart/vitest.config.ts", "").write("my cart/a.test.ts", &test);
        sandbox.write("my cart/[id]/Data.test.ts", &test).write("my cart/a.test.tsx", &test);
        let args =
            ["plan", "my cart/a.test.ts", "-t=it's (1)", "--fixed-env", "--env=TOKEN=hunter2", "--env=A-B=hunter3"];
        let (text, json) = (sandbox.run(&args).exits(0).stdout, plan(&sandbox, &args[1..]));
        let (command, version) = (json["command"].as_str().unwrap(), json["vitestVersion"].as_str().unwrap());
        let names: Vec<_> = json["env"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
        assert_eq!(
            text,
            format!(
                "Test         my cart/a.test.ts
Vitest root  my cart (nearest-config: this folder holds the config nearest to the test)
Root claim   not-applicable: the workspace's Vitest was not asked
Config       vitest.config.ts
Passed over  none
Vitest       {version} at node_modules/vitest
Projects     none
Script       none
Environment  {}

To run it by hand from the workspace:
  {command}\n",
                names.join(" ")
            )
        );
        assert!(["CI", "NODE_ENV", "PATH", "TOKEN"].iter().all(|name| names.contains(name)), "{names:?}");
        assert!(!json.to_string().contains("hunter") && !text.contains(&std::env::var("PATH").unwrap()));

        let shell = [("TOKEN", "hunter2"), ("A-B", "hunter3"), ("OTHER", "mine"), ("CI", "false")];
        Ran::of(sandbox.program("bash").args(["-c", command]).envs(shell)).exits(0);
        assert_eq!(sandbox.marked_folders("ran"), ["my cart"]);
    }
}

#[test]
fn the_fixed_environment_has_only_the_listed_variables() {
    let sandbox = shop(5);
    sandbox.write("cart/.env", "VITE_FROM_FILE=yes\n");
    let names = ["CI", "NODE_ENV", "TZ", "PASSED", "GIVEN", "VITE_FROM_FILE", "NPM_TOKEN", "NODE_OPTIONS"];
    let watch = format!("{names:?}.map((name) => process.env[name] ?? null)");
    let mut command = sandbox.command(&["capture", TEST, "--at", STOP, "--json", "--watch", &watch]);
    command.args(["--fixed-env", "--env", "PASSED", "--env", "GIVEN=a=b"]).env("NODE_OPTIONS", "--require=./gone.js");
    command.envs([("CI", "0"), ("NODE_ENV", "production"), ("TZ", "Asia/Tokyo"), ("PASSED", "on"), ("NPM_TOKEN", "x")]);
    let seen = &Ran::of(&mut command).exits(0).json()["facts"][0]["watches"][&watch];
    assert_eq!(seen["items"], json!(["true", "test", "Asia/Tokyo", "on", "a=b", "yes", null, null]));
}

#[test]
fn files_and_folders_across_packages_make_one_replay() {
    let sandbox = shop(5);
    sandbox.config("vitest.config.ts", "include: ['{tax,loose}/*.test.ts']");
    sandbox.config("cart/vitest.config.ts", "exclude: ['old/*']").test("cart/old/old.test.ts", "../double", 9);
    sandbox.test("cart/more.test.ts", "./double", 3).test("loose/a.test.ts", "../cart/double", 4);
    sandbox.config("tax/vitest.config.ts", "").test("tax/a.test.ts", "../cart/double", 5);
    sandbox.test("tax/unnamed.test.ts", "../cart/double", 9);
    let replay = capture(&sandbox, &["tax/a.test.ts", "cart", "loose/a.test.ts", TEST, "--at", STOP]);
    assert_includes(
        &replay["plans"],
        &json!([
            { "files": [TEST, "cart/more.test.ts"], "vitestRoot": "cart", "vitestRootReason": "nearest-config" },
            { "files": ["loose/a.test.ts"], "vitestRoot": ".", "vitestRootReason": "root-config" },
            { "files": ["tax/a.test.ts"], "vitestRoot": ".", "vitestRootReason": "root-claim" },
        ]),
    );
    assert_eq!(arguments_seen(&replay), json!([2, 3, 4, 5]));
    assert_eq!(sandbox.marked_folders("loaded"), ["", "cart"]);
    let shown = sandbox.run(&["show"]).stdout;
    assert!(shown.contains("cart/old/old.test.ts was left out, since Vitest does not select it."), "{shown}");
}

#[test]
fn roots_run_side_by_side_and_their_facts_keep_their_order() {
    let sandbox = shop(5);
    sandbox.config("tax/vitest.config.ts", "").test("tax/a.test.ts", "../cart/double", 3);
    // The first root's test ends only after the second's has hit the stop.
    let (waits, signals) = (sandbox.read(TEST), sandbox.read("tax/a.test.ts"));
    let wait = "while (!process.getBuiltinModule('fs').existsSync('../done.log')) await new Promise((go) => setTimeout(go, 20))";
    sandbox.write(TEST, format!("{waits}\n{wait}"));
    sandbox.write("tax/a.test.ts", format!("{signals}\ntest('signals', () => {{ {} }})", sandbox.mark("done")));
    let replay = capture(&sandbox, &["tax", "cart", "--at", STOP, "--jobs", "2"]);
    assert_eq!(arguments_seen(&replay), json!([2, 3]));
    assert_eq!(column(&replay["facts"], "/hit"), json!([1, 2]));
    assert_eq!(column(&replay["tests"], "/name"), json!(["doubles 2", "doubles 3", "signals"]));
}

#[test]
fn roots_beyond_those_kept_waiting_start_again_in_their_turn() {
    let sandbox = Sandbox::new(5);
    sandbox.write("double.ts", DOUBLE);
    let folders: Vec<_> = (1..=7).map(|n| format!("p{n}")).collect();
    for (folder, n) in folders.iter().zip(1..) {
        sandbox.config(&format!("{folder}/vitest.config.ts"), "").test(&format!("{folder}/a.test.ts"), "../double", n);
    }
    let replay = capture(&sandbox, &[".", "--at", "double.ts:3", "--jobs", "1"]);
    assert_eq!(arguments_seen(&replay), json!([1, 2, 3, 4, 5, 6, 7]));
    assert_eq!(sandbox.marked_folders("ran"), folders);
    assert_eq!(sandbox.marked_folders("loaded"), [&folders[..], &folders[6..]].concat());
}

#[test]
fn with_no_test_named_those_that_import_the_stop_run() {
    for major in select_majors(4) {
        let sandbox = shop(major);
        sandbox.write("cart/index.ts", "export * from './double'").test("cart/index.test.ts", "./index", 3);
        sandbox.package("cart/unrelated", 9);
        let replay = capture(&sandbox, &["--at", STOP]);
        assert_includes(&replay["plans"], &json!([{ "files": [TEST, "cart/index.test.ts"], "vitestRoot": "cart" }]));
        assert_eq!(arguments_seen(&replay), json!([2, 3]));
        // One Vitest searches, and another runs.
        assert_eq!(sandbox.marked_folders("loaded"), ["cart", "cart"]);
    }
}

#[test]
fn the_workspace_finds_the_tests_of_a_package_that_has_none() {
    let sandbox = shop(5);
    sandbox.remove(TEST).config("vitest.config.ts", "").test("tests/a.test.ts", "../cart/double", 3);
    let printed = sandbox.run(&["capture", "--at", STOP]).exits(0).stdout;
    assert!(printed.contains("ran tests/a.test.ts") && printed.contains("1 hit"), "{printed}");
}

#[test]
fn a_test_file_may_be_named_like_a_flag() {
    for (major, test) in [(4, "./-t.test.ts"), (5, "-t.test.ts")] {
        let sandbox = Sandbox::new(major);
        sandbox.package(".", 9).test(test, "./double", 2);
        let replay = capture(&sandbox, &[test, "--at", "double.ts:3"]);
        assert_includes(
            &replay,
            &json!({ "tests": [{ "file": "-t.test.ts" }], "facts": [{ "variables": { "n": 2 } }] }),
        );
        assert_eq!(replay["plans"][0]["argv"][3], "./-t.test.ts");
    }
}

#[test]
fn a_workspace_may_be_reached_through_a_link() {
    let (sandbox, elsewhere) = (shop(4), Sandbox::empty());
    elsewhere.link("shop", sandbox.root());
    let from_outside = ["--root", "shop", "shop/cart/double.test.ts", "--at", "shop/cart/double.ts:3"];
    let mut from_inside = elsewhere.command(&["capture", "--json", "double.test.ts", "--at", "double.ts:3"]);
    from_inside.current_dir(elsewhere.path("shop/cart")).env("PWD", elsewhere.path("shop/cart"));
    for replay in [capture(&elsewhere, &from_outside), Ran::of(&mut from_inside).exits(0).json()] {
        assert_includes(&replay["plans"], &json!([{ "files": [TEST], "vitestRoot": "cart" }]));
        assert_includes(
            &replay["facts"],
            &json!([{ "file": "cart/double.ts", "line": 3, "variables": { "twice": 4 } }]),
        );
    }
}

/// Has a real package manager lay out two packages, offline, and stops in the one that the test's package imports.
#[track_caller]
fn stops_in_a_sibling_after(install: &str, major: u32) -> String {
    let sandbox = Sandbox::new(major);
    // Vitest's own dependencies are found above the sandbox, so none need be fetched.
    let mut manifest: Value = serde_json::from_str(&sandbox.read("node_modules/vitest/package.json")).unwrap();
    manifest.as_object_mut().unwrap().retain(|name, _| !name.to_lowercase().contains("dependencies"));
    sandbox.write("node_modules/vitest/package.json", manifest.to_string());
    // These are hard links, and `tar` fails if another test links one of them meanwhile.
    crate::support::copy_tree(&sandbox.path("node_modules"), &sandbox.path("copy"), false);
    Ran::of(sandbox.program("tar").args(["-czf", "vitest.tgz", "-C", "copy", "vitest"])).exits(0);
    sandbox.remove("node_modules").remove("copy");

    let dependencies = json!({ "rates": "1.0.0", "vitest": "file:../../vitest.tgz" });
    let cart = json!({ "name": "cart", "version": "1.0.0", "type": "module", "dependencies": dependencies });
    let rates = json!({ "name": "rates", "version": "1.0.0", "type": "module", "exports": "./double.ts" });
    sandbox.write("package.json", r#"{ "private": true, "workspaces": ["packages/*"] }"#);
    sandbox.write("pnpm-workspace.yaml", "packages: [packages/*]\nlinkWorkspacePackages: true\n");
    sandbox.write("packages/cart/package.json", cart.to_string()).config("packages/cart/vitest.config.ts", "");
    sandbox.write("packages/rates/package.json", rates.to_string()).write("packages/rates/double.ts", DOUBLE);
    sandbox.test("packages/cart/a.test.ts", "rates", 2);
    let line = format!("PATH=$0:$PATH {install} --offline --ignore-scripts");
    Ran::of(sandbox.program("sh").args(["-c", &line]).arg(tool("dev/node_modules/.bin"))).exits(0);

    let replay = capture(&sandbox, &["packages/cart/a.test.ts", "--at", "packages/rates/double.ts:3"]);
    assert_eq!(replay["plans"][0]["vitestRoot"], "packages/cart");
    let fact =
        json!({ "file": "packages/rates/double.ts", "line": 3, "test": "doubles 2", "variables": { "twice": 4 } });
    assert_includes(&replay["facts"], &json!([fact]));
    replay["plans"][0]["vitestPath"].as_str().unwrap().to_owned()
}

#[test]
fn npm_workspaces_work() {
    let install = "npm install --no-audit --no-update-notifier --cache=.cache";
    assert_eq!(stops_in_a_sibling_after(install, 5), "node_modules/vitest");
}

#[test]
fn pnpm_workspaces_work() {
    let vitest = stops_in_a_sibling_after("pnpm install --no-frozen-lockfile --store-dir=.store", 4);
    assert!(vitest.starts_with("node_modules/.pnpm/vitest@"), "{vitest}");
}

#[test]
fn yarn_workspaces_work() {
    let install = "yarn install --ignore-engines --cache-folder=.cache";
    assert_eq!(stops_in_a_sibling_after(install, 5), "node_modules/vitest");
}
