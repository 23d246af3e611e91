//! One case for each modelled program and each refused construct, checked with the stub `vitest`.

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::json;

use super::stub::{Project, Runner};

const UNIT: &str = "V_B=$V_A vitest run";

#[track_caller]
fn assert_all_predicted(project: &Project, tests: &[&str]) {
    for test in tests {
        project.write_scripts(
            "",
            json!({ "test": test, "unit": UNIT, "unit:dom": "vitest --dom", "unit:dom:old": "vitest old" }),
        );
        project.assert_predicted("");
    }
}

#[test]
fn constructs_that_cannot_affect_vitest_are_not_refused() {
    let project = Project::new(Runner::Sh);
    project.sandbox.write("build.js", "// Runs before vitest").write(".env", "V_A=1").write(".env.example", "V_A=1");
    let tests = [
        "succeed && succeed $(succeed) && V_A=1 vitest run",
        "started=$(date); V_A=$(succeed) succeed; vitest run; echo $started",
        "fail || true; fail || succeed; vitest run || echo failed",
        "if ! command -v succeed; then exit 1; fi; vitest run",
        "count=0; until succeed; do count=$((count + 1)); sleep 1; done; vitest run",
        "for file in $(succeed); do echo $file; done; vitest run",
        "(export V_A=$(succeed); ulimit -n 100; cd \"$(succeed)\"); vitest run 2>&1 | cat",
        "trap 'succeed' EXIT; succeed & vitest run; wait",
        "vitest run; status=$?; succeed; exit $status",
        "node build.js && rm -rf vitest && echo vitest && cp .env.example .env && vitest run",
        "case $(uname) in Darwin) echo mac;; *) echo other;; esac; vitest run",
    ];
    assert_all_predicted(&project, &tests);
    project.write_scripts("", json!({ "test": "vitest run --outputFile=\"$(date).json\" --shard=$(succeed)" }));
    assert!(project.predict_invocations("").is_ok_and(|invocations| invocations.len() == 1));
}

#[test]
fn shell_files_are_evaluated() {
    let project = Project::new(Runner::Sh);
    let bash = r#"#!/usr/bin/env bash
set -euo pipefail
IFS=$'\n\t'
root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
arguments=(run)
while [[ $# -gt 0 ]]; do
  case "$1" in
    --mode=*) export V_MODE="${1#*=}" ;;
    *) arguments+=("$1") ;;
  esac
  shift
done
set -a; source "$root/two.vars"; set +a
cat <<EOF
vitest is next
EOF
succeed
pushd src >/dev/null
exec vitest "${arguments[@]}"
"#;
    project.write_executable("bin/test", bash);
    project.write_executable("bin/plain", "V_A=$0 vitest \"$@\"");
    project.sandbox.write("crlf.vars", "V_A=1\r\nV_B=2\r\n").write("bom.vars", "\u{feff}V_A=1\nV_B=2\n");
    let tests = [
        "bin/test --mode=unit 'a b'",
        "./bin/plain run",
        "set -a; . ./crlf.vars; vitest",
        "set -a; . ./bom.vars; vitest",
        "export $(cat two.vars) && vitest",
    ];
    assert_all_predicted(&project, &tests);
}

#[test]
fn wrappers_and_loaders_are_evaluated() {
    let project = Project::new(Runner::Sh);
    project.sandbox.write("raw.vars", "V_A=a\\nb # comment\nV_B='$V_A'\n");
    let tests = [
        r#"cross-env V_A=\'q\' 'V_B=$V_OWN-$V_A' vitest "it's" ''"#,
        "V_D='$V_A' dotenv -e one.vars -e two.vars vitest run --retry 3 src",
        "dotenv -e two.vars -o -e one.vars -v V_C=last -- nice -n 1 vitest --globals",
        r#"dotenv -e two.vars -- sh -c '[ -n "$V_C" ] && vitest'"#,
        "env-cmd -f raw.vars -- env -C src vitest",
    ];
    assert_all_predicted(&project, &tests);
}

#[test]
fn npm_and_its_task_runners_are_evaluated() {
    let project = Project::new(Runner::Npm);
    project.sandbox.write(".npmrc", "node-options=\"--title=${V_EMPTY}npmrc\"\nv-setting = 1 ; comment\n");
    let tests = [
        "NODE_OPTIONS=--no-warnings npm run unit src --v_mode=x --no-v_flag --mode staging -- --bail 1",
        "V_A=1 npx --no-install vitest run -- x",
        "cd src && $npm_execpath run unit --node-options=--expose-gc",
        "V_A=1 run-s -l 'unit:*' 'unit -- {1}' -- --globals",
        "V_A=1 concurrently -k -n a 'npm:unit -- --globals'",
    ];
    assert_all_predicted(&project, &tests);
}

#[test]
fn pnpm_settings_depend_on_its_version() {
    for (runner, expected) in [(Runner::Pnpm, None), (Runner::Pnpm10, Some("--title=npmrc"))] {
        let project = Project::new(runner);
        project.sandbox.write(".npmrc", "node-options=--title=npmrc\n");
        assert_all_predicted(&project, &["pnpm run unit -- --mode staging"]);
        assert_eq!(
            project.predict_invocations("").unwrap()[0].variables.get("NODE_OPTIONS").map(String::as_str),
            expected
        );
        project.write_pnpm_workspace("nodeOptions: --expose-gc\nscriptShell: /bin/bash");
        assert_all_predicted(&project, &["[[ -d src ]] && vitest {a,b}"]);
    }
}

#[test]
fn yarn_is_evaluated() {
    assert_all_predicted(
        &Project::new(Runner::YarnClassic),
        &["V_A=1 yarn -s unit a -- b -- c", "cd src && yarn vitest --globals"],
    );
    let project = Project::new(Runner::YarnBerry);
    project.sandbox.write(".env.yarn", "V_C=injected\n");
    assert_all_predicted(&project, &["V_A=1; yarn unit -- src/**/*.js"]);
}

#[test]
fn a_package_inherits_only_from_the_command_that_runs_its_script() {
    for (runner, test) in [
        (Runner::Npm, "V_A=build npm run build -ws && V_A=test npm test -w packages/a -- --retry 2"),
        (Runner::Pnpm, "V_A=b pnpm --filter '!a' test && V_A=a pnpm -F './packages/*' test --globals"),
        (Runner::Pnpm, "V_A=1 pnpm -r test"),
        (Runner::Pnpm, "cd packages/a && V_A=1 pnpm test"),
        (Runner::Pnpm, "V_A=1 pnpm -C packages/a test"),
        (Runner::YarnClassic, "V_A=1 yarn workspace a test --globals"),
    ] {
        let project = Project::new(runner);
        project.write_scripts("", json!({ "test": test }));
        project.write_scripts("packages/a", json!({ "build": "true", "test": UNIT }));
        project.write_scripts("packages/b", json!({ "build": "true", "test": "true" }));
        project.assert_predicted("packages/a");
    }
    let project = Project::new(Runner::Pnpm);
    project.write_scripts("", json!({ "test": "V_A=1 pnpm --filter a exec vitest run" }));
    project.assert_predicted("packages/a");
}

#[test]
fn turbo_passes_only_declared_variables() {
    let project = Project::new(Runner::Npm);
    project.sandbox.write("turbo.json", r#"{ "tasks": { "test": { "env": ["V_D*"] } } }"#);
    project.write_scripts("packages/a", json!({ "test": "vitest" }));
    for (flag, expected) in [("", [false, true, true]), ("--env-mode=loose", [true; 3])] {
        project.write_scripts("", json!({ "test": format!("V_A=1 V_DECLARED=1 TZ=UTC turbo run test {flag}") }));
        let invocations = project.predict_invocations("packages/a").unwrap();
        assert_eq!(["V_A", "V_DECLARED", "TZ"].map(|name| invocations[0].variables.contains_key(name)), expected);
    }
}

#[test]
fn unsupported_constructs_are_refused_by_name() {
    let project = Project::new(Runner::Npm);
    project.sandbox.write("run.js", "spawn('vitest')").write("Makefile", "test:\n\tnpx vitest run\n");
    project.sandbox.write("crlf.sh", "export V_A=1\r\nvitest run\r\n").write("vars.json", "{}");
    for (test, expected) in [
        ("V_A=$(git rev-parse HEAD) vitest", "the output of `git`"),
        ("vitest $(find src -name '*.js')", "the output of `find`"),
        ("export $(cat one.vars | xargs) && vitest", "the output of `xargs`"),
        ("env $(grep V_ one.vars) vitest", "the output of `grep`"),
        ("eval \"$(direnv export bash)\"; vitest", "the output of `direnv`"),
        ("cd $(git rev-parse --show-toplevel) && vitest", "the output of `git`"),
        ("$(which vitest) run", "the output of `which`"),
        ("for V_A in $(ls); do V_B=$V_A vitest; done", "the output of `ls`"),
        ("read V_A; export V_A; vitest", "the input of `read`"),
        ("if is-ci; then export V_A=1; fi; vitest", "the exit status of `is-ci`"),
        ("is-ci && vitest --retry 2 || vitest", "the exit status of `is-ci`"),
        ("first || second || export V_A=1; vitest", "the exit status of `second`"),
        ("doppler run -- npm run unit", "the program `doppler`"),
        ("firebase emulators:exec 'vitest run'", "the program `firebase`"),
        ("start-server-and-test dev 3000 unit", "the program `start-server-and-test`"),
        ("timeout 5 xvfb-run vitest", "the program `xvfb-run`"),
        ("find src -name '*.js' | xargs vitest run", "the program `xargs`"),
        ("V_A=1 node run.js", "the code in run.js"),
        ("make test", "the code in Makefile"),
        ("ulimit -n 4096 && vitest", "`ulimit`"),
        ("env -i vitest", "`env -i`"),
        ("bunx --bun vitest", "`bun --bun`"),
        ("env-cmd -f vars.json vitest", "the module vars.json"),
        (". /etc/profile; vitest", "sourcing /etc/profile"),
        ("cp one.vars .env && vitest", "what `cp` writes to .env"),
        ("succeed > new.vars && dotenv -e new.vars -- vitest", "what a redirection writes to new.vars"),
        ("V_A=${V_MISSING:?} vitest", "the required parameter"),
        ("V_A=${V_OWN:1:2} vitest", "`${NAME:offset}`"),
        ("sh crlf.sh", "the CRLF line endings of crlf.sh"),
        ("vitest 'unclosed", "shell code that does not parse"),
        ("loop() { loop; }; loop; vitest", "levels of nested commands"),
        ("while :; do :; done; vitest", "commands"),
    ] {
        project.write_scripts("", json!({ "test": test, "unit": UNIT }));
        let prediction = project.predict_invocations("");
        assert!(prediction.as_ref().is_err_and(|construct| construct.contains(expected)), "{test}: {prediction:?}");
    }
}

#[test]
fn malformed_scripts_give_no_call_with_a_placeholder() {
    let project = Project::new(Runner::Sh);
    let token = r#"(vitest|export|sh -c|npm run|env|dotenv|run-s|for a in|do|done|if|then|fi|case|\$\(|\$\{|<<|[a=$ "'`\\(){}<>&|;#~/*%:\[\]\n2é-]| )"#;
    let scripts = prop::string::string_regex(&format!("{token}{{0,14}}; vitest")).unwrap();
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 500,
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let check = |script: String| {
        project.write_scripts("", json!({ "test": script }));
        let calls = format!("{:?}", project.find_calls(""));
        prop_assert!(!calls.contains(r"\u{fdd0}"), "{calls}");
        Ok(())
    };
    TestRunner::new(config).run(&scripts, check).unwrap();
}
