//! Each reason to run nothing: its code and message, and that the run works once the cause is repaired.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;

use crate::support::{Ran, Sandbox, assert_includes, binary, project_path, select_majors};
use serde_json::{Value, json};

const TEST: &str = "cart/double.test.ts";
const CAPTURE: [&str; 5] = ["capture", "--json", TEST, "--at", "cart/double.ts:3"];
const CONFIG: &str = "cart/vitest.config.ts";
const MISSING: &str = "PREREQUISITE_MISSING";
const CONFIGURATION: &str = "INVALID_CONFIGURATION";
const INPUT: &str = "INVALID_INPUT";

struct Shop(Sandbox);

impl Shop {
    fn new(major: u32) -> Self {
        let sandbox = Sandbox::new(major);
        sandbox.package("cart", 2).config(CONFIG, "");
        Self(sandbox)
    }

    fn capture(&self, more: &[&str]) -> Command {
        self.0.command(&[&CAPTURE, more].concat())
    }

    /// Requires a refusal that ran no test and left no replay.
    #[track_caller]
    fn refusal(&self, mut command: Command, code: &str, reason: &str) -> Value {
        let error = Ran::of(&mut command).exits(2).json()["error"].take();
        assert_includes(&error, &json!({ "code": code, "reason": reason }));
        assert!(self.0.marks("ran").is_empty() && !self.0.has_replay());
        let documented = fs::read_to_string(project_path("docs/troubleshooting.md")).unwrap();
        assert!(documented.contains(&format!("| `{reason}` |")), "docs/troubleshooting.md lacks {reason}");
        error
    }

    /// Returns the refusal's cause.
    #[track_caller]
    fn refuses(&self, more: &[&str], (code, reason): (&str, &str), message: &str) -> Value {
        let mut error = self.refusal(self.capture(more), code, reason);
        assert_eq!(error["message"], message);
        error["cause"].take()
    }

    #[track_caller]
    fn works(&self, more: &[&str]) {
        let replay = Ran::of(&mut self.capture(more)).exits(0).json();
        assert_eq!(replay["facts"][0]["variables"]["twice"], 4);
        self.0.remove(".vitrace").remove("ran.log");
    }

    fn script(&self, path: &str, body: &str) {
        self.0.write(path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.0.path(path), Permissions::from_mode(0o755)).unwrap();
    }
}

#[test]
fn node_must_be_there_and_new_enough() {
    let shop = Shop::new(5);
    let mut without_node = shop.capture(&[]);
    without_node.env("PATH", shop.0.path("bin"));
    let error = shop.refusal(without_node, MISSING, "node-missing");
    assert_eq!(error["message"], "node was not found. Install Node, or name it with --node.");

    let given = ["--node", "bin/node"];
    shop.script("bin/node", "exit 1");
    let message = "bin/node did not give a Node version. Install Node, or name it with --node.";
    shop.refuses(&given, (MISSING, "node-missing"), message);

    for version in ["20.12.2", "25.9.0"] {
        shop.script("bin/node", &format!("echo v{version}"));
        let message = format!(
            "{} is Node {version}, and vitrace needs >=26. Install a newer Node, or name one with --node.",
            shop.0.path("bin/node").display()
        );
        shop.refuses(&given, (MISSING, "node-too-old"), &message);
    }

    shop.0.remove("bin/node").link("bin/node", crate::support::node());
    shop.works(&given);
}

#[test]
fn vitest_must_be_installed_in_node_modules() {
    let shop = Shop::new(5);
    fs::rename(shop.0.path("node_modules"), shop.0.path("aside")).unwrap();
    let message = "There is no node_modules/vitest from cart up to the workspace. \
                   Install the dependencies, or add Vitest with `npm install -D vitest`.";
    shop.refuses(&[], (MISSING, "vitest-missing"), message);
    assert_eq!(shop.0.run(&["plan", TEST]).exits(2).stderr, format!("vitrace: {message}\n"));

    shop.0.write(".pnp.cjs", "");
    let message = ".pnp.cjs shows that Yarn Plug'n'Play is in use, which vitrace cannot run. \
                   Set `nodeLinker: node-modules` in .yarnrc.yml and install again.";
    shop.refuses(&[], (CONFIGURATION, "unsupported-runner"), message);

    fs::rename(shop.0.path("aside"), shop.0.path("node_modules")).unwrap();
    shop.works(&[]);
}

#[test]
fn a_bad_vitest_is_refused_though_a_good_one_lies_above_it() {
    let (shop, elsewhere) = (Shop::new(5), Sandbox::empty());
    let (vitest, manifest) = ("cart/node_modules/vitest", "cart/node_modules/vitest/package.json");
    let refuses = |reason, problem: &str| shop.refuses(&[], (MISSING, reason), &format!("{vitest} {problem}"));
    let unreadable = |why| format!("has no readable package.json: {why}. Reinstall the dependencies.");
    let outside = "leads outside the workspace. Install Vitest inside it, or widen it with --root.";

    shop.0.write(manifest, r#"{ "version": "2.1.9" }"#);
    refuses("vitest-too-old", "is Vitest 2.1.9, and vitrace needs 3 or later. Upgrade Vitest.");
    shop.0.write(manifest, "{");
    refuses("vitest-unreadable", &unreadable("EOF while parsing an object at line 1 column 1"));
    shop.0.write(manifest, "\u{feff}{ \"version\": \"4.0.0\" }\r\n");
    refuses("vitest-program-missing", "has no vitest.mjs. Reinstall the dependencies.");
    shop.0.link("cart/node_modules/vitest/vitest.mjs", elsewhere.write("vitest.mjs", "").path("vitest.mjs"));
    refuses("vitest-outside", outside);
    shop.0.remove(vitest).link(vitest, elsewhere.root());
    refuses("vitest-outside", outside);
    shop.0.remove(vitest).link(vitest, "gone");
    refuses("vitest-unreadable", &unreadable("No such file or directory (os error 2)"));

    shop.0.remove(vitest);
    shop.works(&[]);
}

#[test]
fn the_root_may_hold_nothing_else_that_is_named_like_a_config() {
    let (shop, elsewhere) = (Shop::new(5), Sandbox::empty());
    let impostor = "cart/vite.config.js";
    let message = "cart/vite.config.js is named like a config, but is a folder or a link to outside the workspace. \
                   Remove it, or make it a file.";
    shop.0.write("cart/vite.config.js/file", "");
    shop.refuses(&[], (MISSING, "config-not-a-file"), message);
    shop.refuses(&["--config", impostor], (MISSING, "config-not-a-file"), message);
    shop.0.remove(impostor).link(impostor, elsewhere.write("config.js", "").path("config.js"));
    shop.refuses(&[], (MISSING, "config-not-a-file"), message);

    shop.0.remove(impostor);
    shop.works(&[]);
}

#[test]
fn a_folder_on_the_walk_must_be_readable() {
    let shop = Shop::new(5);
    let mut command = shop.capture(&[]);
    if shop.0.root().metadata().unwrap().uid() == 0 {
        // The superuser reads every folder unless it gives up that power.
        command = shop.0.program("setpriv");
        command.args(["--bounding-set=-dac_override,-dac_read_search", binary().to_str().unwrap()]).args(CAPTURE);
    }
    fs::set_permissions(shop.0.path("cart"), Permissions::from_mode(0o300)).unwrap();
    assert_eq!(
        shop.refusal(command, MISSING, "folder-unreadable")["message"],
        "Cannot look for a Vitest config in cart: Permission denied (os error 13). Make that folder readable."
    );

    fs::set_permissions(shop.0.path("cart"), Permissions::from_mode(0o700)).unwrap();
    shop.works(&[]);
}

#[test]
fn going_through_dap_needs_js_debug() {
    let shop = Shop::new(5);
    let message = "gone.js (from --adapter) does not exist. Unpack js-debug-dap-*.tar.gz from \
                   https://github.com/microsoft/vscode-js-debug/releases, and name the folder or its \
                   dapDebugServer.js with --adapter or VITRACE_JS_DEBUG.";
    shop.refuses(&["--via", "dap", "--adapter", "gone.js"], (MISSING, "adapter-missing"), message);
    shop.works(&["--via", "dap", "--adapter", crate::support::js_debug().to_str().unwrap()]);
}

#[test]
fn vitest_must_select_the_test() {
    let shop = Shop::new(4);
    let not_selected = (CONFIGURATION, "test-not-selected");
    shop.0.config("vitest.config.ts", "include: ['other/*']").config(CONFIG, "include: ['other/*']");
    let message = "Vitest in cart does not select cart/double.test.ts. \
                   Check `include` and `exclude` in its config, or name another config with --config.";
    assert_includes(
        &shop.refuses(&[], not_selected, message),
        &json!({ "test": TEST, "vitestRoot": "cart", "rootClaim": "not-selected", "filter": "double.test.ts" }),
    );

    shop.0.remove("vitest.config.ts").config(CONFIG, "name: 'cart'");
    let message = "Vitest in cart does not select cart/double.test.ts within the project `kart`. Check the project's \
                   name, and `include` and `exclude` in its config, or name another config with --config.";
    shop.refuses(&["--project", "kart"], not_selected, message);
    shop.works(&["--project", "cart"]);
}

#[test]
fn one_refused_file_refuses_all_before_any_test_runs() {
    let shop = Shop::new(5);
    shop.0.config(CONFIG, "globalSetup: './setup.js'");
    shop.0.write("cart/setup.js", format!("export default () => {{ {} }}", shop.0.mark("ran")));
    shop.0.package("tax", 3).config("tax/vitest.config.ts", "exclude: ['double.test.ts']");
    let error = shop.refusal(shop.capture(&["tax/double.test.ts"]), CONFIGURATION, "test-not-selected");
    assert_eq!(error["cause"]["test"], "tax/double.test.ts");

    shop.0.config("tax/vitest.config.ts", "");
    shop.works(&["tax/double.test.ts"]);
}

#[test]
fn some_test_must_match_the_name() {
    for major in select_majors(5) {
        let shop = Shop::new(major);
        // Vitest must load the file to learn its tests' names.
        shop.0.write(TEST, shop.0.read(TEST).replace(&shop.0.mark("ran"), ""));
        let message =
            "No test in cart/double.test.ts has `doubles .` in its name. Give part of a name such as:\n  doubles 2";
        shop.refuses(&["-t", "doubles ."], (CONFIGURATION, "no-matching-test"), message);
        shop.0.package("cart", 2);
        shop.works(&["-t", "bles 2"]);
    }
}

#[test]
fn some_test_must_import_the_stop_or_lie_in_the_folder() {
    let shop = Shop::new(5);
    shop.0.write("cart/lib/half.ts", "export const half = 0.5\n");
    let search = || shop.0.command(&["capture", "--json", "--at", "cart/lib/half.ts:1"]);
    assert_eq!(
        shop.refusal(search(), CONFIGURATION, "no-matching-test")["message"],
        "No test imports cart/lib/half.ts. Name a test file that loads it."
    );
    let message = "The folder cart/lib holds no matching *.test.* or *.spec.* file. Name a test file.";
    shop.refuses(&["cart/lib"], (CONFIGURATION, "no-matching-test"), message);

    shop.0.write(TEST, shop.0.read(TEST) + "import './lib/half'\n");
    assert_eq!(Ran::of(&mut search()).exits(0).json()["stops"][0]["hits"], 1);
}

#[test]
fn the_config_must_load() {
    for major in select_majors(4) {
        let shop = Shop::new(major);
        shop.0.write(CONFIG, "throw new Error(`no database at ${process.env.DATABASE}`)");
        let command = shop.capture(&["--env", "DATABASE=postgres://me:secret@db"]);
        let error = shop.refusal(command, CONFIGURATION, "config-failed");
        let (ours, vitests) = error["message"].as_str().unwrap().split_once('\n').unwrap();
        let advice = "Fix the error below, or name another config with --config.";
        assert_eq!(ours, format!("cart/vitest.config.ts does not load. {advice} Vitest said:"));
        assert!(
            vitests.contains("Error: no database at postgres://me:[redacted]@db") && !vitests.contains("secret"),
            "{vitests}"
        );

        shop.0.config(CONFIG, "");
        shop.works(&[]);
    }
}

#[test]
fn a_package_that_fails_alone_says_that_the_workspace_did_not_claim_its_test() {
    let shop = Shop::new(4);
    shop.0.config("vitest.config.ts", "name: 'all'").write(CONFIG, "throw new Error('not alone')");
    let error = shop.refusal(shop.capture(&["--project", "al"]), CONFIGURATION, "config-failed");
    let start = "The workspace's config does not select cart/double.test.ts within the project `al`, \
                 and cart/vitest.config.ts does not load.";
    assert!(error["message"].as_str().unwrap().starts_with(start), "{error}");
    shop.works(&["--project", "all"]);
}

#[test]
fn vitest_must_accept_its_arguments() {
    let shop = Shop::new(5);
    let message = "Vitest rejects its arguments: Unknown option `--bogus`. Check those after `--`.";
    shop.refuses(&["--", "--bogus"], (INPUT, "usage"), message);

    let error = shop.refusal(shop.capture(&["--", "--shard=2/2"]), CONFIGURATION, "config-failed");
    let (ours, vitests) = error["message"].as_str().unwrap().split_once('\n').unwrap();
    assert_eq!(ours, "Vitest in cart ended before it ran a test. Fix the error below. Vitest said:");
    assert!(vitests.contains("--shard") && !vitests.contains("close timed out"), "{vitests}");

    for shop in [shop, Shop::new(4)] {
        shop.0.test("cart/more.test.ts", "./double", 3);
        let message = "Vitest in cart would not run exactly cart/double.test.ts, cart/more.test.ts. \
                   Remove the Vitest argument or option that narrows the run, such as --shard.";
        shop.refuses(&["cart", "--", "--shard=1/2"], (CONFIGURATION, "test-not-selected"), message);
        shop.works(&["--", "--shard=1/1"]);
    }
}

#[test]
fn a_plan_that_changes_before_the_launch_is_refused() {
    let message =
        "The config files or the Vitest of cart changed while the run was being prepared. Run the command again.";
    let changes = [
        "fs.writeFileSync('vite.config.js', '')",
        "fs.writeFileSync('deep/vite.config.js', '')",
        "fs.existsSync('../vitest') || fs.cpSync('../node_modules/vitest', '../vitest', { recursive: true }); \
         fs.mkdirSync('node_modules', { recursive: true }); fs.rmSync('node_modules/vitest', { force: true }); \
         fs.symlinkSync('../../vitest', 'node_modules/vitest')",
    ];
    for change in changes {
        let shop = Shop::new(5);
        shop.0.test("cart/deep/a.test.ts", "../double", 2);
        shop.0.write(CONFIG, format!("import fs from 'node:fs'\n{change}\nexport default {{}}"));
        shop.refuses(&["cart/deep/a.test.ts"], (CONFIGURATION, "plan-changed"), message);
        shop.works(&[]);
    }
}

#[test]
fn the_test_must_run_in_a_known_runtime() {
    for major in select_majors(4) {
        let shop = Shop::new(major);
        // With no provider installed, only Vitest 4 gets as far as listing its tests.
        if major == 4 {
            shop.0.config(CONFIG, "browser: { enabled: true, instances: [{ browser: 'webkit' }] }");
            let error = shop.refusal(shop.capture(&[]), CONFIGURATION, "unsupported-runner");
            assert!(error["message"].as_str().unwrap().starts_with("cart/double.test.ts runs in `webkit`"), "{error}");
        }

        let edge = "{ test: { name: 'edge', pool: { name: 'workerd', createPoolWorker() {} } } }";
        shop.0.config(CONFIG, &format!("projects: [{edge}, {{ test: {{ name: 'node' }} }}]"));
        let message = "cart/double.test.ts runs in `workerd`, and vitrace runs tests only in Node's four pools, in Chromium, \
                       in Firefox and in Cloudflare's pool. Choose another project with --project, or another config with --config.";
        shop.refuses(&[], (CONFIGURATION, "unsupported-runner"), message);
        shop.works(&["--project", "node"]);
    }
}

#[test]
fn bad_input_is_refused_before_vitest_starts() {
    let (shop, elsewhere) = (Shop::new(5), Sandbox::empty());
    let message = "cart/Double.test.js does not exist. Check the path and its letter case.";
    shop.refuses(&["cart/Double.test.js"], (INPUT, "file-missing"), message);
    shop.0.link("cart/far.test.ts", elsewhere.write("far.test.ts", "").path("far.test.ts"));
    let message = format!(
        "cart/far.test.ts is outside the workspace {}. Name a path inside it, or choose another workspace with --root.",
        shop.0.root().display()
    );
    shop.refuses(&["cart/far.test.ts"], (INPUT, "outside-workspace"), &message);
    let message = "The stop `cart/double.ts:99` is not in the file, which has lines 1 to 4.";
    shop.refuses(&["--at", "cart/double.ts:99"], (INPUT, "bad-stop"), message);
    let error = shop.refusal(shop.capture(&["--watch", "n +"]), INPUT, "bad-expression");
    assert!(error["message"].as_str().unwrap().contains("`n +`"), "{error}");
    let message = "--env NOT_SET: that variable is not set. Set it, or give --env NOT_SET=VALUE.";
    shop.refuses(&["--env", "NOT_SET"], (INPUT, "usage"), message);
    let message = "--watch after `--` would keep Vitest from ending. Leave it out.";
    shop.refuses(&["--", "--watch"], (INPUT, "usage"), message);
    let message = "--root after `--` would change the Vitest root. \
                   Give --config FILE before the `--`, and its folder is the root.";
    shop.refuses(&["--", "--root=.."], (INPUT, "usage"), message);
    let error = shop.refusal(shop.0.command(&["plan", "--json", "cart"]), INPUT, "usage");
    assert_eq!(error["message"], "cart is a folder, and a plan is for one test. Name a test file.");
    assert!(shop.0.marks("loaded").is_empty());
}
