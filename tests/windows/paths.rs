//! The many ways to write a path.

use serde_json::{Value, json};
use vitrace::process::posix;

use super::{ENGINES, shop};
use crate::support::editor::Editor;
use crate::support::packages::DOUBLE;
use crate::support::{Ran, Sandbox, assert_includes, js_debug, tool};

#[track_caller]
fn assert_hit(document: &Value, file: &str, test: &str) {
    let fact = json!({ "file": file, "line": 3, "testFile": test, "variables": { "twice": 42 }, "stack": [{ "file": file }, { "file": test }] });
    assert_includes(document, &json!({ "complete": true, "stops": [{ "at": format!("{file}:3") }], "facts": [fact] }));
    assert!(!document.to_string().contains(r"\\"), "{document:#}");
}

fn with_small_drive(path: &str) -> String {
    path[..1].to_lowercase() + &path[1..]
}

#[test]
fn every_spelling_names_the_same_file() {
    let sandbox = shop();
    let root = sandbox.root().display().to_string();
    let folders = [
        format!(r"{root}\src\"),
        format!("{}/src/", posix(&with_small_drive(&root))),
        format!(r"\\?\{root}\src\"),
        format!(r"{}\SRC\", &root[2..]),
        r".\src\..\src\".into(),
        "src/".into(),
    ];
    for (folder, via) in folders.iter().zip(ENGINES.iter().cycle()) {
        let mut command = sandbox.command(&["capture", &format!("{folder}double.test.ts"), "--json", via]);
        command.args(["--at", &format!("{folder}Double.ts:3")]).current_dir(with_small_drive(&root));
        assert_hit(&Ran::of(&mut command).exits(0).json(), "src/double.ts", "src/double.test.ts");
    }
    assert!(sandbox.run(&["show", "--stop", r"SRC\Double.ts:3"]).exits(0).stdout.contains("twice = 42"));
    let traced = sandbox.run(&["capture", "src", "--trace", r"src\**\double.ts", "--json"]).exits(0).json();
    assert_includes(&traced["stops"], &json!([{ "at": "src/**/double.ts", "status": "hit" }]));
}

#[test]
fn with_no_test_named_those_that_import_the_file_run() {
    let ran = shop().run(&["capture", "--at", r"src\double.ts:3", "--json"]);
    assert_hit(&ran.exits(0).json(), "src/double.ts", "src/double.test.ts");
}

#[test]
fn habits_from_a_posix_shell_are_refused_with_their_cause() {
    let sandbox = shop();
    let refusal =
        |more: &[&str]| sandbox.run(&[&["capture", "--at", "src/double.ts:3"], more].concat()).exits(2).stderr;
    for quoted in [&["--watch", "'n'"][..], &["--watch='n", "+", "1'"]] {
        assert!(refusal(quoted).contains("Use double quotes"), "{quoted:?}");
    }
    assert!(refusal(&[r"src\*.test.ts", "--if", "'a' in { a: 'b' }"]).contains("wildcard"));
}

#[test]
fn spaces_and_signs_in_a_path_bind() {
    check_below_odd_folders(1);
}

#[test]
fn a_path_of_over_260_characters_binds_natively() {
    check_below_odd_folders(6);
}

fn check_below_odd_folders(count: usize) {
    let sandbox = Sandbox::new(5);
    let deep = vec!["a folder with a long name, größer & 100% of it"; count].join("/");
    let (file, test) = (format!("my shop/{deep}/double.ts"), "my shop/double.test.ts");
    sandbox.write(&file, DOUBLE).test(test, &format!("./{deep}/double"), 21).config("my shop/vitest.config.ts", "");
    let (at, replay) = (format!("{}:3", sandbox.path(&file).display()), format!("{deep}/run.jsonl"));
    for via in ENGINES {
        assert_hit(
            &sandbox.run(&["capture", test, "--at", &at, "-o", &replay, "--json", via]).exits(0).json(),
            &file,
            test,
        );
    }
    assert!(sandbox.run(&["show", &replay]).exits(0).stdout.contains("twice = 42"));
}

#[test]
fn a_file_that_node_loads_itself_binds() {
    let sandbox = Sandbox::new(5);
    let code = DOUBLE.replace(": number", "");
    sandbox.config("vitest.config.ts", "server: { deps: { external: [/lib/] } }");
    sandbox.write("lib/double.mjs", &code).write("lib/double.cjs", code.replace("export ", "exports.double = "));
    for file in ["lib/double.mjs", "lib/double.cjs"] {
        sandbox.test("a.test.ts", &format!("./{file}"), 21);
        for via in ENGINES {
            let ran = sandbox.run(&["capture", "a.test.ts", "--at", &format!("{file}:3"), "--json", via]);
            assert_hit(&ran.exits(0).json(), file, "a.test.ts");
        }
    }
}

#[test]
fn junctions_lead_to_vitest_and_to_a_sibling_package_natively() {
    let sandbox = Sandbox::new(5);
    let store = sandbox.path("node_modules/.pnpm/vitest@5/node_modules/vitest");
    std::fs::create_dir_all(store.parent().unwrap()).unwrap();
    std::fs::rename(sandbox.path("node_modules/vitest"), &store).unwrap();
    sandbox.write("lib/double.ts", DOUBLE).write("lib/package.json", r#"{ "type": "module", "main": "double.ts" }"#);
    sandbox.test("app/a.test.ts", "lib", 21).config("app/vitest.config.ts", "").write("app/node_modules/.keep", "");
    junction::create(&store, sandbox.path("app/node_modules/vitest")).unwrap();
    junction::create(sandbox.path("lib"), sandbox.path("app/node_modules/lib")).unwrap();
    for via in ENGINES {
        let ran = sandbox.run(&["capture", "app", "--at", r"app\node_modules\lib\double.ts:3", "--json", via]);
        assert_hit(&ran.exits(0).json(), "lib/double.ts", "app/a.test.ts");
    }
}

#[test]
fn an_editor_may_send_urls_and_small_drive_letters() {
    let sandbox = shop();
    let path = with_small_drive(&sandbox.path("src/double.ts").display().to_string());
    let url = format!("file:///{}", posix(&path).replacen(':', "%3A", 1));
    for (format, source) in [("path", path), ("uri", url)] {
        let mut editor = Editor::start(&sandbox, json!({ "pathFormat": format }));
        editor.ask("setBreakpoints", json!({ "source": { "path": source }, "breakpoints": [{ "line": 3 }] }));
        editor.launch(json!({ "test": r"src\double.test.ts" }));
        assert_eq!(editor.event("stopped")["reason"], "breakpoint");
        let file = sandbox.path("src/double.ts");
        let expected = if format == "uri" { format!("file:///{}", posix(&file)) } else { file.display().to_string() };
        assert_includes(&editor.frames()[0], &json!({ "line": 3, "source": { "path": expected } }));
    }
}

#[test]
fn js_debug_and_the_checks_bind() {
    let sandbox = shop();
    let adapter = format!("--adapter={}", js_debug().display());
    let stop = [r"src\double.test.ts", "--at", r"src\double.ts:3", "--json", &adapter];
    let captured = sandbox.run(&[&["capture", "--via=dap"], &stop[..]].concat()).exits(0).json();
    assert_includes(&captured["facts"], &json!([{ "file": "src/double.ts", "variables": { "twice": 42 } }]));
    let spike = sandbox.run(&[&["spike"], &stop[..]].concat()).exits(0).stdout;
    assert!(!spike.to_lowercase().contains(&posix(&tool("vitest5")).to_lowercase()), "{spike}");
    let maps = sandbox.run(&["check-maps", "src", "--json"]).exits(0).stdout;
    assert!(maps.contains(r#""src/double.ts""#), "{maps}");
}
