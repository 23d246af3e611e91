//! What a replay, a report and the inspector must not give away.

use crate::support::system;
use crate::support::{Ran, Sandbox, assert_includes, select_majors};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

/// No six characters in a row of any of these may show.
const SECRETS: [&str; 12] = [
    "zq1Xk7Wv9Jm3Rt5Yp8Hn2Gd4Fs6Lc0BaQw7Er9Ty1Ui3Op5As7Df9Gh",
    "Kx9'v\"Qz7\\Wj2/Pm+4",
    "Mz4Vb7Nq2Xc9Lk",
    "Jh5Gt8Fr3De6Sw",
    "Ab3xZYq9wK",
    "Pw7@Zk3Mq9Vx",
    "Old8Vz2Qk5Xj",
    "Cl1Wx4Zq7Kv0Jn",
    "Fq7!Wz3Kx8 Vb2~Nj6(Yt",
    "Qy4+Hz8Wk2Xv",
    "Uz6Tk1Xq8Wj3",
    "Jz9Sn2Qx7Vk4",
];
const STEP: &str = "export function step(token: unknown) {\n  return [token, import.meta.env]\n}\n";

fn workspace(major: u32, pool: &str) -> Sandbox {
    eprintln!("Vitest {major}, {pool}");
    let sandbox = Sandbox::new(major);
    sandbox
        .write("vitest.config.js", format!("export default {{ test: {{ pool: '{pool}' }} }}"))
        .write("step.ts", STEP);
    sandbox
}

fn create_sandboxes(always_major: u32) -> impl Iterator<Item = (Sandbox, &'static str)> {
    select_majors(always_major)
        .into_iter()
        .flat_map(|major| ["forks", "threads"].into_iter().map(move |pool| (workspace(major, pool), pool)))
}

fn write_test(sandbox: &Sandbox, text: &str) {
    sandbox.write(
        "a.test.ts",
        format!("import {{ expect, test }} from 'vitest'\nimport {{ step }} from './step'\n{text}"),
    );
}

/// As an editor on Windows saves it.
fn write_env(sandbox: &Sandbox) {
    let [long, quoted, first, second, _, _, overridden, _, spaced, in_query, as_user, in_json] = SECRETS;
    let text = format!(
        "\u{feff}VITE_KEY={overridden}\nexport VITE_KEY={long} # a comment\nQUOTED=`{quoted}`\nPEM=\"{first}\n{second}\"\n\
         LEFT=Ab3xZ\nJOINED=${{LEFT}}${{UNSET:-Yq9wK}}\nURL=db://me:Pw7%40Zk3Mq9Vx@db/app\nVITE_MODE=Sh0wn4Mq7Lx\nSHORT=seven77\n\
         SPACED={spaced}\nHOOK=https://{as_user}@hooks/?v=2&key={in_query}\nACCOUNT={{\"keys\":[\"{in_json}\"]}}\n"
    );
    sandbox.write(".env.local", text.replace('\n', "\r\n"));
}

#[track_caller]
fn assert_hidden(text: &str) {
    let dense = text.replace("\\n", "").replace([' ', '+', '-'], "");
    let mut leaks = Vec::new();
    for part in SECRETS.iter().flat_map(|secret| (6..=secret.len()).map(|end| &secret[end - 6..end])) {
        let hex: Vec<_> = part.bytes().map(|byte| format!("{byte:02x}")).collect();
        let decimal: Vec<_> = part.bytes().map(|byte| byte.to_string()).collect();
        let base64 = BASE64_STANDARD.encode(part);
        let encoded = [
            hex.join(" "),
            hex.concat(),
            hex.concat().to_uppercase(),
            base64.replace('+', "-").replace('/', "_"),
            base64,
        ];
        let in_text = encoded.iter().map(String::as_str).chain([part]).map(|spelling| (text, spelling));
        for (text, spelling) in in_text.chain([(dense.as_str(), decimal.join(",").as_str())]) {
            let around = |at: usize| format!("{:.160}", &text[text.floor_char_boundary(at.saturating_sub(80))..]);
            leaks.extend(text.find(spelling).map(|at| format!("{spelling} shows in: {}", around(at))));
        }
    }
    assert!(leaks.is_empty(), "{}", leaks.join("\n"));
}

const SPILLS: &str = r#"
import assert from 'node:assert'
import { readFileSync } from 'node:fs'
const inSource = 'zq1Xk7Wv9Jm3Rt5Yp8Hn2Gd4Fs6Lc0BaQw7Er9Ty1Ui3Op5As7Df9Gh'
const secrets = JSON.parse(readFileSync('secrets.json', 'utf8'))
test.each(secrets.map((secret) => ({ secret })))('is named $secret', ({ secret }) => void step(secret))
for (const secret of secrets) {
  test(`holds ${secret}`, () => {
    step({
      inside: `Bearer ${secret}!`, json: JSON.stringify({ secret }), url: `?key=${encodeURIComponent(secret)}`, [secret]: 1,
      map: new Map([[secret, secret]]), set: new Set([secret]), error: new Error(`bad ${secret}`), symbol: Symbol(secret),
      buffer: Buffer.from(secret), cutBuffer: Buffer.from('x'.repeat(93) + secret), bytes: Buffer.from(secret).toJSON(),
      cut: 'x'.repeat(4089) + secret, ['k'.repeat(4089) + secret]: 2, promise: Promise.resolve(secret), named: { [secret]() {} }[secret],
    })
    console.log(`${new URLSearchParams({ secret })}`, encodeURI(secret), new URL(`https://host/${secret}?${secret}`).href.split('?')[1])
    console.log(secret, { secret }, Buffer.from(secret), [`"'\`${secret}`])
    console.error('x'.repeat(9993) + secret, ['x'.repeat(9993) + secret])
    expect.soft(secret).toBe('other')
    expect.soft(`${'x'.repeat(30)}${secret}`).toBe('other')
    expect.soft({ secret }).toEqual({ secret: 'other' })
    expect.soft(Buffer.from(secret)).toEqual(Buffer.from('other'))
    expect.soft(() => JSON.parse(secret)).not.toThrow()
    expect.soft(() => assert.strictEqual(secret, 'other')).not.toThrow()
  })
  test('encodes', () => {
    const encoded = ['', 'u', 'u:'].flatMap((user) => ['base64', 'base64url', 'hex'].map((form) => Buffer.from(user + secret).toString(form)))
    encoded.push(`Basic ${btoa(`user:${secret}`)}`, encoded[2].toUpperCase(), encodeURIComponent(encoded[0]))
    step({ encoded, buffers: encoded.map((text) => Buffer.from(text)) })
    step(encoded.slice(0, 3).flatMap((text) => ['x'.repeat(4087) + text, 'x'.repeat(4083) + text]))
    console.log(encoded)
    for (const text of encoded) expect.soft(`${'x'.repeat(24)}${text}`).toBe('other')
  })
  test('logs a lot', () => console.log('x'.repeat(16_377) + secret))
}
test('copies the environment', () => void step({ key: process.env.VITE_KEY, given: process.env.GIVEN, inSource }))
test('rejects', () => void Promise.reject(new Error(inSource)))
"#;

#[test]
fn a_secret_is_hidden_wherever_it_appears() {
    for (sandbox, _) in create_sandboxes(5) {
        write_env(&sandbox);
        write_test(&sandbox, SPILLS);
        sandbox.write("secrets.json", json!(SECRETS).to_string());
        let given = SECRETS[7];
        let (env, watch, condition) =
            (format!("GIVEN={given}"), format!("token === '{given}'"), format!("'{given}'.no.such"));
        let flags = ["--env", &env, "--watch", &watch, "--if", &condition, "--", &format!("--mode={given}")];
        let capture = ["capture", "a.test.ts", "--at", "step.ts:2", "-o", "run.jsonl", "--json"];
        let ran = sandbox.run(&[&capture[..], &flags].concat()).exits(1);
        assert_eq!(ran.json()["facts"].as_array().unwrap().len(), 4 * SECRETS.len() + 1);
        assert_eq!(ran.json()["facts"][0]["variables"]["token"]["secrets"], json!(["VITE_KEY"]));
        [sandbox.read("run.jsonl"), ran.stdout, ran.stderr].iter().for_each(|text| assert_hidden(text));
    }
}

#[test]
fn the_traffic_log_has_each_peer_of_a_run_and_no_secret() {
    let sandbox = workspace(5, "forks");
    write_env(&sandbox);
    let in_url = "test('imports', () => import(/* @vite-ignore */ `./step.ts?key=${inSource}`))";
    write_test(&sandbox, &format!("{SPILLS}{in_url}"));
    sandbox.write("secrets.json", json!(SECRETS).to_string());
    let (env, watch) = (format!("GIVEN={}", SECRETS[7]), format!("token === '{}'", SECRETS[7]));
    let mut command =
        sandbox.command(&["capture", "a.test.ts", "--at=step.ts:2", "--via=dap", "--env", &env, "-w", &watch]);
    Ran::of(command.env("VITRACE_LOG", "log").env("VITRACE_JS_DEBUG", crate::support::js_debug())).exits(1);
    let log = sandbox.read("log");
    assert_hidden(&log);
    for (peer, direction, part) in [
        ("inspector", "sent", r#""method":"Debugger.setBreakpoint""#),
        ("inspector", "received", "[redacted]"),
        ("js-debug", "sent", r#""command":"setBreakpoints""#),
        ("js-debug", "received", r#""event":"stopped""#),
        ("reporter", "sent", "a.test.ts"),
        ("reporter", "received", r#""state":"failed""#),
    ] {
        let parts = [format!(r#""peer":"{peer}""#), format!(r#""direction":"{direction}""#), part.into()];
        assert!(log.lines().any(|line| parts.iter().all(|part| line.contains(part))), "{parts:?}");
    }
}

#[test]
fn throws_returns_and_manifests_hold_no_secret() {
    let sandbox = workspace(5, "threads");
    write_env(&sandbox);
    let body =
        "const key = step(process.env.VITE_KEY)[0]; expect.soft(key).toBe(''); throw new Error(key, { cause: key })";
    write_test(
        &sandbox,
        &format!("test('spills', () => {{ {body} }})\ntest('passes', () => void step(process.env.GIVEN))"),
    );
    let given = format!("GIVEN={}", SECRETS[7]);
    let runs = [
        (&["why"][..], 1),
        (&["capture", "--trace", "step.ts", "--returns", "--on-throw"], 1),
        (&["capture", "--at", "step.ts:2", "-t", "passes", "--save-manifest", "saved.yaml"], 0),
    ];
    for (command, code) in runs {
        let ran = sandbox.run(&[command, &["a.test.ts", "--env", &given, "-o", "run.jsonl"]].concat()).exits(code);
        assert!(sandbox.read("run.jsonl").contains("redacted"), "{command:?}");
        [sandbox.read("run.jsonl"), ran.stdout, ran.stderr].iter().for_each(|text| assert_hidden(text));
    }
    assert_hidden(&sandbox.read("saved.yaml"));

    let watch = format!("token === '{}'", SECRETS[0]);
    let ran =
        sandbox.run(&["capture", "-t", "passes", "--at", "step.ts:2", "-w", &watch, "--save-manifest", "no.yaml"]);
    assert!(ran.stderr.contains("a value from a .env file") && !sandbox.path("no.yaml").exists(), "{ran:?}");
}

#[test]
fn a_manifest_holds_no_secret_from_a_custom_env_folder() {
    for major in select_majors(4) {
        let sandbox = Sandbox::new(major);
        sandbox
            .write("vitest.config.js", "export default { envDir: 'settings' }")
            .write("settings/.env", format!("VITE_KEY={}", SECRETS[0]))
            .write("step.ts", STEP);
        write_test(&sandbox, "test('passes', () => void step(import.meta.env.VITE_KEY))");
        let capture = ["capture", "a.test.ts", "--at", "step.ts:2", "--save-manifest"];
        let watch = format!("token === '{}'", SECRETS[0]);
        let ran = sandbox.run(&[&capture[..], &["no.yaml", "-w", &watch]].concat()).exits(1);
        assert!(ran.stderr.contains("a value from a .env file") && !sandbox.path("no.yaml").exists(), "{ran:?}");
        sandbox.run(&[&capture[..], &["saved.yaml"]].concat()).exits(0);
        assert_hidden(&sandbox.read("saved.yaml"));
    }
}

#[test]
fn ordinary_values_show_and_the_environment_is_not_expanded() {
    for (sandbox, _) in create_sandboxes(5) {
        write_env(&sandbox);
        write_test(
            &sandbox,
            "test('lexes', () => void step(['identifier', 'seven77', process.env.VITE_MODE, process.env, import.meta.env]))",
        );
        let capture = ["capture", "a.test.ts", "--at", "step.ts:2", "--json", "--reveal", "VITE_MODE"];
        let document =
            sandbox.run(&[&capture[..], &["-w", "process.env", "-w", "import.meta.env"]].concat()).exits(0).json();
        let hidden = json!({ "type": "redacted" });
        let expected = json!({
            "variables": { "token": { "items": ["identifier", "seven77", "Sh0wn4Mq7Lx", hidden, hidden] } },
            "watches": { "process.env": hidden, "import.meta.env": hidden },
        });
        assert_includes(&document["facts"][0], &expected);
        let replay = sandbox.path(document["replay"].as_str().unwrap());
        assert!(system::is_private(&replay));
    }
}

#[test]
fn what_a_broken_config_or_a_dying_vitest_printed_is_redacted() {
    let sandbox = workspace(5, "threads");
    write_env(&sandbox);
    write_test(&sandbox, "test('passes', () => void step(1))");
    let secret = SECRETS[0];
    sandbox.write(
        "setup.js",
        format!("export default () => {{ console.error('key {secret}'); process.kill(process.pid, 9) }}"),
    );
    let configs = [
        (format!("throw new Error('key {secret}')"), 2),
        ("export default { test: { globalSetup: 'setup.js' } }".into(), 3),
    ];
    for (config, code) in configs {
        sandbox.write("vitest.config.js", config);
        let ran = sandbox.run(&["capture", "a.test.ts", "--at", "step.ts:2"]).exits(code);
        let said = ran.stdout + &ran.stderr;
        assert!(said.contains("key [redacted]"), "{said}");
        assert_hidden(&said);
    }
}

#[test]
fn the_inspector_stays_on_loopback_and_does_not_publish_its_path() {
    for (sandbox, pool) in create_sandboxes(4) {
        let flags = if pool == "forks" { "['--inspect=0.0.0.0:0', '--inspect-port', '0.0.0.0:0']" } else { "[]" };
        let options = format!(
            "pool: '{pool}', inspect: '0.0.0.0:0', inspector: {{ enabled: true, host: '0.0.0.0' }}, fileParallelism: false, execArgv: {flags}, \
             env: {{ NODE_OPTIONS: '--inspect=0.0.0.0:0 --inspect-publish-uid=http' }}"
        );
        sandbox.write("vitest.config.js", format!("export default {{ test: {{ {options} }} }}"));
        write_test(
            &sandbox,
            "import { url } from 'node:inspector'
            import { writeFileSync } from 'node:fs'
            test('asks its own inspector', async () => {
              const { hostname, port, pathname } = new URL(url())
              expect(hostname).toBe('127.0.0.1')
              writeFileSync('path', pathname.slice(1))
              for (const page of ['json', 'json/list']) step((await fetch(`http://127.0.0.1:${port}/${page}`)).status)
            }, 0)",
        );
        let document =
            sandbox.run(&["capture", "a.test.ts", "--at", "step.ts:2", "-o", "run.jsonl", "--json"]).exits(0).json();
        let unlisted = json!({ "variables": { "token": 404 } });
        assert_includes(&document["facts"], &json!([unlisted, unlisted]));
        assert!(!sandbox.read("run.jsonl").contains(&sandbox.read("path")));
    }
}

#[test]
fn control_characters_cannot_drive_the_terminal() {
    let sandbox = workspace(5, "threads");
    write_test(
        &sandbox,
        r"const odd = 'a\x07\x08\r\x1b]0;title\x07\x9b2J\x7f\u202e'
        test(odd, () => { step({ [odd]: new Map([[odd, Symbol(odd)]]), error: new Error(odd) }); console.log(odd); expect(odd).toBe('') })",
    );
    let capture = ["capture", "a.test.ts", "--at", "step.ts:2", "--json"];
    let document = sandbox.run(&capture).exits(1).json();
    assert_eq!(document["facts"][0]["test"], "a\x07\x08\r\x1b]0;title\x07\u{9b}2J\x7f\u{202e}");
    let style = regex::Regex::new("\x1b\\[[0-9;]*m").unwrap();
    for command in [&["show"][..], &["show", "--json"], &["show", "--value", "token"], &["show", "--history", "token"]]
    {
        // With colour forced, nothing is stripped on the way out.
        let shown = Ran::of(sandbox.command(command).env("CLICOLOR_FORCE", "1")).exits(0).stdout;
        let unstyled = style.replace_all(&shown, "");
        assert!(!unstyled.contains(|c: char| c != '\n' && c.is_control() || c == '\u{202e}'), "{command:?}: {shown:?}");
    }
}

#[test]
fn a_key_is_hidden_once_it_is_decoded() {
    let key: Vec<u8> = (0..32).map(|index| 255 - 3 * index).collect();
    for (form, encoded) in [("base64", BASE64_STANDARD.encode(&key)), ("hex", hex::encode_upper(&key))] {
        let sandbox = Sandbox::new(5);
        sandbox.write(".env", format!("VITE_KEY={encoded}")).write("step.ts", STEP);
        let test = format!(
            "import {{ expect, test }} from 'vitest'\nimport {{ step }} from './step'\ntest('decodes', () => {{
  const key = Buffer.from(import.meta.env.VITE_KEY, '{form}')
  step([key, [...key], key.toString('hex'), key.toString('base64'), Buffer.concat([Buffer.alloc(90), key]), Buffer.from([7, 8, 9])])
  console.log(key, new Uint8Array(key))
  expect(key).toEqual(Buffer.alloc(1))
}})"
        );
        sandbox.write("a.test.ts", test).run(&["capture", "a.test.ts", "--at=step.ts:2", "-o=run.jsonl"]).exits(1);
        let shown = sandbox.run(&["show", "run.jsonl", "--all", "--value", "token[0]"]).exits(0).stdout;
        assert_eq!(shown.matches("[redacted]").count(), key.len(), "{shown}");
        let replay = sandbox.read("run.jsonl").replace("\\n", "").replace([' ', '+', '-'], "");
        for part in key.windows(3) {
            let decimal = format!("{},{},{}", part[0], part[1], part[2]);
            assert!(!replay.contains(&decimal) && !replay.contains(&hex::encode(part)), "{part:?} in {replay}");
        }
        assert!(!replay.contains(&BASE64_STANDARD.encode(&key)[4..12]) && replay.contains("7,8,9"), "{replay}");
    }
}

/// Captures what `step` is given, and returns the document with all that was printed or saved.
fn capture_step(sandbox: &Sandbox, output: &str, env: &[(&str, &str)]) -> (serde_json::Value, String) {
    let mut command = sandbox.command(&["capture", "a.test.ts", "--at=step.ts:2", "--json", "-o", output]);
    let ran = Ran::of(command.envs(env.iter().copied()));
    assert!(ran.code <= 1, "{ran:?}");
    (ran.json(), ran.stdout + &ran.stderr + &sandbox.read(output))
}

#[test]
fn every_env_file_of_the_workspace_is_read_as_any_parser_reads_it() {
    let sandbox = workspace(5, "threads");
    let outside = Sandbox::empty();
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    outside.write("linked", "KEY=Lk4Nd8Wq2Zx6").write("folder/.env", "KEY=Fo7Ld3Rz9Qv1");
    sandbox
        .write(".gitignore", "private\n.env*")
        .write(".env", "SIGNING=B7kYs2Nf6UqZ4mTe,R3vGh8Cw1LxP5jDa\nAUTH=Bearer Sz4Ke9Ob2IyM7nVt\n# OLD=Cm3Nt7Xq1Wz5")
        .write("packages/db/prisma/.env", "DOCKER_PASSWORD=ab#sunshine\nSMTP_PASSWORD=${FROM_SHELL}light")
        .write("private/.env.test", utf16("KEY=Ut6Fs1Xz8Qk3\r\n"))
        .write(".envrc", "export A=1 SHELL_PASSWORD='moon'\"beam\"\\$5")
        .write(".env.d/db/main", "KEY=In5Fd9Zq3Xw7")
        .write(".env.d/API_TOKEN", "whole-file\n")
        .write(".env.example", "KEY=Ex2Am6Pq8Zw4")
        .write("deploy/prod.env", "KEY=Pr8Od2Wx5Zq9")
        .write(".env-cmdrc", r#"{ "test": { "DB_PASSWORD": "starlight" } }"#)
        .link("api/.env", outside.path("linked"))
        .link("api/shared", outside.path("folder"))
        .link("api/.env.gone", "nowhere")
        .link(".env.d/loop", ".");
    let secrets = [
        "B7kYs2Nf6UqZ4mTe",
        "R3vGh8Cw1LxP5jDa",
        "Sz4Ke9Ob2IyM7nVt",
        "Cm3Nt7Xq1Wz5",
        "ab#sunshine",
        "candlelight",
        "Ut6Fs1Xz8Qk3",
        "moonbeam$5",
        "In5Fd9Zq3Xw7",
        "whole-file",
        "Ex2Am6Pq8Zw4",
        "Pr8Od2Wx5Zq9",
        "starlight",
        "Lk4Nd8Wq2Zx6",
        "Fo7Ld3Rz9Qv1",
        "Sh3Ll7Zq1Xv5",
    ];
    sandbox.write("secrets.json", json!(secrets).to_string());
    write_test(&sandbox, "import all from './secrets.json'\ntest('holds', () => { step(all); console.log(all) })");
    let (document, said) = capture_step(&sandbox, "run.jsonl", &[("FROM_SHELL", "candle"), ("OWN", "Sh3Ll7Zq1Xv5")]);
    let items = &document["facts"][0]["variables"]["token"]["items"];
    assert_includes(items, &json!(secrets.map(|_| json!({ "type": "redacted" }))));
    assert_eq!(items[2]["secrets"], json!(["AUTH"]));
    assert_eq!(secrets.iter().find(|secret| said.contains(*secret)), None);
}

#[test]
fn a_pipe_gives_up_its_secrets_and_still_serves_the_test() {
    let secret = SECRETS[2];
    let write = format!("echo VITE_KEY={secret} >");
    let (by_vite, by_test) = ("import.meta.env.VITE_KEY", "(process.loadEnvFile('db/.env'), process.env.VITE_KEY)");
    for (path, writer, key) in [
        (".env", format!("while :; do {write} .env; sleep 0.1; done"), by_vite),
        ("db/.env", format!("while :; do {write} db/.env; sleep 0.1; done"), by_test),
        ("db/.env", format!("{write} db/.env"), by_test),
    ] {
        let sandbox = workspace(5, "forks");
        write_test(&sandbox, &format!("test('reads', () => {{ expect(step({key})[0]).toHaveLength(14) }})"));
        // Nothing ever writes to the second pipe.
        sandbox.write("db/empty", "").program("mkfifo").args([path, "db/.env.unused"]).status().unwrap();
        let mut writer = sandbox.program("sh").args(["-c", &writer]).spawn().unwrap();
        let ran = sandbox.run(&["capture", "a.test.ts", "--at=step.ts:2", "--json", "--timeout=30"]);
        writer.kill().and_then(|()| writer.wait()).unwrap();
        let ran = ran.exits(0);
        assert_eq!(ran.json()["facts"][0]["variables"]["token"]["secrets"], json!(["VITE_KEY"]));
        assert_hidden(&ran.stdout);
    }
}

#[test]
fn the_words_of_an_example_file_stay_readable() {
    let sandbox = workspace(5, "threads");
    let example = "NODE_ENV=development\nDB_NAME=database\nDB_PASSWORD=password\nAPI_KEY=your-key-here\n";
    sandbox.write(".env.example", example).write(".env.production", "NODE_ENV=production");
    let body = "step({ password: 'password', database: ['development', 'production', 'your-key-here'] })";
    write_test(&sandbox, &format!("test.each(['password', 'database'])('checks the %s', () => void {body})"));
    let (document, said) = capture_step(&sandbox, "run.jsonl", &[]);
    assert_includes(&document["tests"], &json!([{ "name": "checks the password" }, { "name": "checks the database" }]));
    assert_eq!(document["facts"][0]["variables"]["token"]["fields"]["password"], "password");
    assert!(!said.contains("[redacted]"), "{said}");
}

#[test]
fn diff_notices_a_changed_secret_and_shows_neither() {
    let sandbox = workspace(5, "threads");
    let tests = "const key = import.meta.env.VITE_KEY
        test('whole', () => void step(key))
        test('within', () => void step(`Bearer ${key}`))
        test('as a key', () => void step({ [key]: 1 }))
        test('as bytes', () => void step(Buffer.from(key)))
        test('thrown', () => { throw new Error(key) })
        test('gone', () => void step(key.startsWith('M') ? key : undefined))
        test('steady', () => void step(import.meta.env.VITE_PASSWORD))";
    write_test(&sandbox, tests);
    let homes = [Sandbox::empty(), Sandbox::empty()];
    for (output, key, home) in [("a", 2, 0), ("again", 2, 0), ("b", 3, 0), ("elsewhere", 2, 1)] {
        sandbox.write(".env", format!("VITE_KEY={}\nVITE_PASSWORD=sunshine", SECRETS[key]));
        capture_step(&sandbox, output, &[("XDG_STATE_HOME", homes[home].root().to_str().unwrap())]);
    }
    let changed = sandbox.run(&["diff", "a", "b", "--json"]).exits(1).json();
    let names = ["whole", "within", "as a key", "as bytes", "gone", "thrown"];
    assert_includes(&changed["differences"], &json!(names.map(|name| json!({ "test": name }))));
    let text = sandbox.run(&["diff", "a", "b", "--all"]).exits(1).stdout;
    assert!(
        text.contains(r#"token = "Bearer [redacted]" (VITE_KEY)"#) && text.contains("not the same in both"),
        "{text}"
    );
    assert_hidden(&text);
    assert_eq!(sandbox.run(&["diff", "a", "again", "--json"]).exits(0).json()["notCompared"], json!([]));
    let foreign = sandbox.run(&["diff", "a", "elsewhere", "--json"]).exits(0).json();
    assert_includes(
        &foreign["notCompared"],
        &json!([{ "reason": "redacted", "path": "token" }, { "reason": "redacted" }]),
    );
    let key = homes[0].path("vitrace/fingerprint-key");
    assert!(system::is_private(&key));
}

#[test]
fn tests_that_differ_only_in_a_secret_stay_apart() {
    let sandbox = workspace(5, "threads");
    sandbox.write(".env", format!("VITE_KEYS={},{}", SECRETS[2], SECRETS[3]));
    write_test(
        &sandbox,
        "for (const key of import.meta.env.VITE_KEYS.split(',')) test(`takes ${key}`, () => void step(1))",
    );
    let (document, said) = capture_step(&sandbox, "run.jsonl", &[]);
    let [first, second] = [0, 1].map(|index| document["tests"][index]["name"].as_str().unwrap());
    assert!(first != second && first.starts_with("takes [redacted] (VITE_KEYS #"), "{first}, {second}");
    assert_includes(&document["facts"], &json!([{ "test": first }, { "test": second }]));
    assert_hidden(&said);
}
