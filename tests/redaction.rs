//! What counts as a secret, where it is hidden, and in which spellings.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use vitrace::facts::{Bindings, Redactor, Value};
use vitrace::workspace::dotenv;

const TOKEN: &str = "Zk3Mq9Vx2Wj7Pt4Hb8Nc5R";

fn of(name: &str, value: &str) -> Redactor {
    Redactor::new([(name, value, false)], || [7; 32])
}

fn hiding(secret: &str) -> Redactor {
    of("API_KEY", secret)
}

fn recorded(redactor: &Redactor, name: &str, value: serde_json::Value) -> String {
    let mut bindings = Bindings::from([(name.into(), Value::from_json(&value.to_string()).unwrap())]);
    redactor.bindings(&mut bindings);
    bindings[0].preview(200)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_part_of_a_secret_survives_any_cut(secret in "AB[A-Cö\"]{6,18}", around in "[x-z ]{0,9}", cut in 0..80usize) {
        let redactor = hiding(&secret);
        let text: String = format!("{around}{secret}{around}{secret}{secret}").chars().take(cut).collect();
        let shown = redactor.cut_text(&text);
        prop_assert!(!shown.contains(['A', 'B', 'C', 'ö', '"']), "{shown}");
        prop_assert!(shown.starts_with(&around[..around.len().min(cut)]));
    }

    #[test]
    fn no_choice_of_url_escapes_hides_a_secret(
        secret in "G[G-Kö !~/+]{7,20}K",
        choices in prop::collection::vec(0..3u8, 22),
        space in "\\+|%20",
        cut in 0..90usize,
    ) {
        let redactor = hiding(&secret);
        let escape = |(character, choice): (char, u8)| {
            let escaped: String = character.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect();
            match choice {
                _ if character == ' ' => space.clone(),
                0 => escaped,
                1 => escaped.to_uppercase(),
                _ => character.into(),
            }
        };
        let text = format!("x={}&y", secret.chars().zip(choices).map(escape).collect::<String>());
        prop_assert_eq!(redactor.text(&text), "x=[redacted]&y");
        let shown = redactor.cut_text(&text[..text.floor_char_boundary(cut)]).replace("[redacted]", "");
        // Half an escape tells no character.
        prop_assert!(["x=&y", "x=%4"].iter().any(|left| left.starts_with(&shown)), "{shown}");
    }

    /// Zero bytes encode as `A` and `0`, so any other digit holds bits of the secret.
    #[test]
    fn no_digit_of_an_encoded_secret_survives(secret in "q![!-9<-~ö]{6,18}", before in 0..7usize, after in 0..7usize, cut in 0..70usize) {
        let redactor = hiding(&secret);
        let bytes = [&vec![0; before], secret.as_bytes(), &vec![0; after]].concat();
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        for text in [BASE64_STANDARD.encode(&bytes), BASE64_URL_SAFE_NO_PAD.encode(&bytes), hex.to_uppercase(), hex] {
            let left = |shown: Cow<str>| shown.replace("[redacted]", "").replace(['A', '0', '='], "");
            prop_assert_eq!(left(redactor.text(&text)), "");
            // Nothing tells the one digit that a secret shares with the text before it, if the cut follows it.
            let may_stay = usize::from(before % 3 != 0 && cut == (8 * before).div_ceil(6));
            prop_assert!(left(redactor.cut_text(&text[..cut.min(text.len())])).len() <= may_stay, "{text}");
        }
    }
}

#[test]
fn a_few_digits_of_an_encoding_are_ordinary_text() {
    let redactor = hiding("2024-key-1");
    for text in ["order 323032...", "...792d31 rows", "MjAyN…", "323032342d6b and MjAyNC1r"] {
        assert_eq!(redactor.text(text), text);
    }
    assert_eq!(redactor.text("'32303234…' or 'MjAyNC…'"), "'[redacted]…' or '[redacted]…'");
}

#[test]
fn a_placeholder_of_zeros_hides_no_buffer() {
    let redactor = hiding(&"0".repeat(32));
    let list = format!("{:?}", [0; 40]);
    assert_eq!(redactor.text(&list), list);
}

#[test]
fn a_secret_of_several_lines_keeps_the_line_numbers() {
    let redactor = hiding("first line\nsecond line");
    assert_eq!(redactor.text("a first line\nsecond line short"), "a [redacted]\n short");
}

#[test]
fn a_token_is_found_in_whatever_holds_it() {
    for form in [
        "*",
        "Bearer *",
        "first,*",
        "one *; two",
        "['*', 'b']",
        "--auth=* --quiet",
        "mongodb://adm:*@h1:27017,h2:27017/db",
        "postgres://u:*@/app?host=/run/pg",
        "amqp://u:first@h1,amqp://u:*@h2",
        "redis://:*@host",
        "https://*@host/",
        "user:*@tcp(host:3306)/db",
        "jdbc:postgresql://host/db?user=me&password=*&ssl=true",
        "Server=host;User Id=me;Password=*;Encrypt=true",
        "AccountName=me;AccountKey=*",
        "host=db password=* dbname=app",
        "https://hooks.test/services/T0/B0/*",
        "https://api.test/bot123456:*/send",
        "Server=host;Pwd={*};Uid=me",
        "jdbc:oracle:thin:scott/*@host:1521:xe",
        "user:*",
        r#"{"urls":["db://u:*@host"]}"#,
    ] {
        let value = form.replace('*', TOKEN);
        for value in [BASE64_STANDARD.encode(&value), hex::encode(&value), value] {
            assert_eq!(of("SETTING", &value).source(TOKEN), "[redacted]", "{form}");
        }
    }
    for password in ["Zk3@Mq9Vx", "Zk3/Mq9+Vx", "sunshine"] {
        for form in ["db://me:*@host/app", "Server=db;Password=*;Uid=me", r#"{"user":"me","password":"*"}"#] {
            assert_eq!(of("DB", &form.replace('*', password)).text(password), "[redacted]", "{form}");
        }
    }
}

#[test]
fn a_key_within_a_value_is_decoded() {
    let key: Vec<u8> = (0..32).map(|index| 255 - 3 * index).collect();
    for form in ["base64:*", "AccountName=me;AccountKey=*;Suffix=test"] {
        assert_eq!(of("APP", &form.replace('*', &BASE64_STANDARD.encode(&key))).text(&hex::encode(&key)), "[redacted]");
    }
}

#[test]
fn nearly_every_random_token_is_known_by_its_looks_and_all_are_by_their_name() {
    let mut random = fastrand::Rng::with_seed(1);
    let lower = "abcdefghijklmnopqrstuvwxyz0123456789";
    let mixed = format!("{lower}ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    for alphabet in ["0123456789abcdef", lower, &lower.to_uppercase(), &mixed, &format!("{mixed}+/")] {
        let mut missed = Vec::new();
        for _ in 0..200 {
            let token: String =
                (0..24).map(|_| random.choice(alphabet.as_bytes()).map(|&b| b as char).unwrap()).collect();
            assert_eq!(hiding(&token).text(&token), "[redacted]");
            missed.extend((of("SETTING", &token).source(&token) == token).then_some(token.clone()));
        }
        assert!(missed.len() <= 2, "{missed:?}");
    }
}

#[test]
fn an_ordinary_shell_and_ordinary_settings_hold_no_secret() {
    for line in [
        "PATH=/nix/store/9x4kq2vz7hm1c8wj5rb3nd6tf0yg2psl-node/bin:/usr/bin",
        "PWD=/tmp/wsAb3xZq9",
        "OLDPWD=projects",
        "TMPDIR=/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T/",
        "HOME=C:\\Users\\Ab3xZq9k",
        "USER=jdoe42",
        "LANG=en_US.UTF-8",
        "TERM=xterm-256color",
        "LS_COLORS=rs=0:di=01;34:*.7z=01;31:*.m4v=01;35:*.Z=01",
        "SSH_AUTH_SOCK=/tmp/ssh-Xk3Jq9Vz2W/agent.41",
        "SSH_CONNECTION=2001:db8:85a3::8a2e:370:7334 50022 10.0.0.2 22",
        "XDG_SESSION_TYPE=wayland",
        "HOSTNAME=3f2a9c1b7d4e",
        "TERM_SESSION_ID=w0t0p0:5B1F3C9E-7A2D-4E8B-9C6F-1D3A5E7B9C2F",
        "GITHUB_SHA=b198ec7f3a9d41c2e5b86f07a1d3c9e4b2f6a8d0",
        "GITHUB_REF=refs/pull/1234/merge",
        "GITHUB_ACTION_REPOSITORY=actions/checkout@v4",
        "GIT_AUTHOR_NAME=Ada Example",
        "npm_config_user_agent=npm/10.9.2 node/v24.16.0 linux x64 workspaces/false",
        "npm_lifecycle_event=test:unit",
        "npm_package_version=1.2.3-rc1",
        "MACHTYPE=x86_64-pc-linux-gnu",
        "TOKENIZERS_PARALLELISM=false",
        "NODE_ENV=development",
        "TIMEOUT=10000000",
        "STARTED=2024-01-01T00:00:00.000Z",
        "API_URL=http://localhost:3000/@app/graphql?mode=production",
        "REMOTE=ssh://git@github.com/some-organisation/a-long-repository-name",
        "CACHE=db1.c9akciq32x7f.eu-west-1.rds.amazonaws.com:5432",
        "MAIL_FROM=no-reply@example.com",
        "CONNECTION=Server=localhost;Database=products",
        "CLUSTER=k8s-e2e-test",
        "HANDLER=getUserById",
        "TOKEN_URL=https://auth.example.com/token",
        "TOKEN_TTL=604800",
        "MAX_TOKENS=128000",
        "PASSWORD_FIELD=passphrase",
        "SORT_KEY=createdAt",
        "USE_AUTH=always",
        "REQUIRE_AUTH=true",
        "GOOGLE_APPLICATION_CREDENTIALS=/home/me/key.json",
        "DB_PASSWORD=${OTHER}",
    ] {
        let (name, value) = line.split_once('=').unwrap();
        assert_eq!(of(name, value).text(value), value, "{name}");
    }
}

#[test]
fn a_weak_password_is_hidden_in_data_and_keys_and_stays_in_source_and_names() {
    for name in
        ["KEY", "DB_PASSWORD", "PGPASSWORD", "MYSQL_PWD", "SMTP_PASS", "npm_config__authToken", "SECRET_KEY_BASE"]
    {
        for weak in ["sunshine", "hunter2", "my-dev-secret", "correct horse", "12345678", "4711", "frog"] {
            let (redactor, code) = (of(name, weak), format!("login('{weak}')"));
            assert_eq!(recorded(&redactor, "x", json!(weak)), format!("[redacted] ({name})"));
            assert_eq!(redactor.text(&code), "login('[redacted]')");
            assert_eq!([redactor.source(&code).into(), redactor.name(&code)], [code.clone(), code]);
            let keyed = json!({ "type": "object", "fields": { weak: 1 }, "entries": [[weak, 2]] });
            assert_eq!(recorded(&redactor, "x", keyed).matches(weak).count(), 0);
        }
    }
    assert_eq!(of("PIN", "4711").text("port 47110"), "port 47110");
    assert_eq!(recorded(&of("PIN", "4711"), "count", json!(4711)), "4711");
    assert_eq!(recorded(&of("PIN", "47110815"), "pin", json!(47110815)), "[redacted] (PIN)");
    assert_eq!(of("PASSWORDS", "sunshine, moonlight").text("moonlight"), "[redacted]");
}

#[test]
fn a_stock_password_is_hidden_only_where_it_is_held_as_one() {
    let redactor = of("DB_PASSWORD", "postgres");
    assert_eq!(recorded(&redactor, "dialect", json!("postgres")), r#""postgres""#);
    assert_eq!(recorded(&redactor, "password", json!("postgres")), "[redacted] (DB_PASSWORD)");
    let url = json!("postgres://postgres:postgres@db");
    assert_eq!(recorded(&redactor, "url", url), r#""postgres://postgres:[redacted]@db" (DB_PASSWORD)"#);
}

#[test]
fn a_spread_is_no_ellipsis_and_a_cut_among_members_leaves_the_text() {
    let redactor = hiding("Z9k3Mq9Vx2-rest");
    assert_eq!(redactor.source("f(...rest)"), "f(...rest)");
    let date = json!({ "type": "date", "text": "1970-01-01T00:00:00.000Z", "cut": true });
    assert_eq!(recorded(&redactor, "x", date), "Date(1970-01-01T00:00:00.000Z) {…}");
}

#[test]
fn references_are_expanded_as_dotenv_expand_does() {
    let known = [("A", "a"), ("EMPTY", ""), ("B", "${A}b"), ("LOOP", "$LOOP"), ("TWICE", "$TWICE$TWICE")];
    let expand = |value| dotenv::expand(value, |name| Some(known.iter().find(|one| one.0 == name)?.1.into()));
    for (value, expanded) in [
        ("$A${A}/$B", "aa/ab"),
        ("${NONE}x$1", "x$1"),
        ("${EMPTY:-d}${NONE-e-f}${A:-g}", "de-fa"),
        ("${A:+set}${NONE:+set}", "set"),
        ("${NONE:-${NONE:-$A}}", "a"),
        (r"\$A $A", "$A a"),
        ("$LOOP", ""),
    ] {
        assert_eq!(expand(value), expanded, "{value}");
    }
    assert!(expand("x$TWICE").len() < 1 << 20);
}

#[test]
fn a_token_that_is_sliced_or_changed_stays_hidden() {
    let redactor = hiding(&format!("sk_live_{TOKEN}"));
    for text in [TOKEN.into(), format!("sk_live_{}x", &TOKEN[..21]), TOKEN.to_uppercase(), TOKEN[3..].to_lowercase()] {
        let shown = redactor.text(&text);
        assert!(shown.replace("sk_live_", "").replace("[redacted]", "").len() <= 7, "{shown}");
    }
    assert_eq!(redactor.text("starts with sk_live_"), "starts with sk_live_");
}

#[test]
fn phrases_and_logins_are_secrets_and_names_are_not() {
    for (name, value, shown) in [
        ("WALLET_MNEMONIC", "legal winner thank year", "[redacted]"),
        ("ORACLE", "scott/tiger99@db.example.test:1521/orcl", "scott/[redacted]@db.example.test:1521/orcl"),
    ] {
        assert_eq!(of(name, value).text(value), shown);
    }
    for (name, value) in [
        ("FEATURES", "oauth2Login,i18nV2,useS3Upload"),
        ("STORE", "S3StorageV2"),
        ("SESSION_KEY", "session"),
        ("TOKEN_KEY", "accessToken"),
        ("I18N_KEY", "checkout.title"),
    ] {
        assert_eq!(of(name, value).text(value), value);
    }
}

/// Passwords and tokens, with the punctuation that each kind of escaping changes.
const SECRET_PATTERN: &str = "[A-Z][a-z][0-9][&<>\"'.*+?^$()%#!=/\\\\-][A-Za-z0-9&<>\"'.*+?^$()%#!=/-]{4,16}[A-Z][0-9]";

fn escape_each(text: &str, escape: impl Fn(usize, char) -> Option<String>) -> String {
    text.chars().enumerate().map(|(index, character)| escape(index, character).unwrap_or(character.into())).collect()
}

fn escape_html(text: &str) -> String {
    let names = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;"), ('/', "&#x2F;")];
    escape_each(text, |_, character| Some(names.iter().find(|name| name.0 == character)?.1.into()))
}

/// Follows `RegExp.escape` for printable ASCII.
fn escape_regexp(text: &str) -> String {
    escape_each(text, |index, character| match character {
        _ if "^$\\.*+?()[]{}|/".contains(character) => Some(format!("\\{character}")),
        _ if index == 0 || ",-=<>#&!%:;@~'`\" ".contains(character) => Some(format!("\\x{:02x}", character as u32)),
        _ => None,
    })
}

fn create_array(items: impl IntoIterator<Item = serde_json::Value>) -> serde_json::Value {
    let items = Vec::from_iter(items);
    json!({ "type": "array", "length": items.len(), "items": items })
}

fn generate_token(random: &mut fastrand::Rng, length: usize) -> String {
    std::iter::repeat_with(|| random.alphanumeric()).take(length).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn a_secret_is_hidden_in_any_case_and_escaping(secret in SECRET_PATTERN, case_bits: u32) {
        let redactor = hiding(&secret);
        let change_case = |text: &str| escape_each(text, |index, character| {
            let is_upper = case_bits >> (index % 32) & 1 == 1;
            Some(if is_upper { character.to_ascii_uppercase() } else { character.to_ascii_lowercase() }.into())
        });
        let escapes: [fn(&str) -> String; 7] = [
            |text| text.into(),
            escape_html,
            |text| escape_html(&escape_html(text)),
            |text| escape_each(text, |_, character| Some(format!("&#{};", character as u32))),
            escape_regexp,
            regex::escape,
            |text| escape_each(text, |_, character| "<>&".contains(character).then(|| format!("\\u{:04x}", character as u32))),
        ];
        for escape in escapes {
            for escaped in [escape(&secret), escape(&change_case(&secret)), escape(&secret).to_uppercase()] {
                prop_assert_eq!(redactor.text(&format!("[ {escaped} ]")).into_owned(), "[ [redacted] ]", "{}", escaped);
                prop_assert_eq!(redactor.text(&json!(escaped).to_string()).replace('\\', ""), "\"[redacted]\"", "{}", escaped);
                let keyed = json!({ "type": "object", "fields": { &escaped: 1 } });
                prop_assert_eq!(recorded(&redactor, "x", keyed), r#"{"[redacted]": 1} (API_KEY)"#);
            }
        }
    }

    #[test]
    fn a_split_secret_is_hidden_in_values_and_messages(secret in SECRET_PATTERN, chunk_length in 1..5usize) {
        let redactor = hiding(&secret);
        let chunks: Vec<_> = secret.as_bytes().chunks(chunk_length).map(|chunk| json!(str::from_utf8(chunk).unwrap())).collect();
        for items in [chunks, secret.bytes().map(|code| json!(code)).collect()] {
            let mut value = Value::from_json(&create_array(items.clone()).to_string()).unwrap();
            redactor.value(&mut value);
            // A chunk at either end may be a word, which stays readable.
            let readable = value.members().into_iter().filter(|member| member.value.detail().is_none());
            prop_assert!(readable.count() <= usize::from(chunk_length > 1), "{}", value.preview(999));
            let lines = items.iter().enumerate().map(|(index, item)| format!("-   \"{index}\",\n+   {item},\n"));
            let diff = redactor.text(&lines.collect::<String>()).into_owned();
            let readable = diff.lines().filter(|line| line.starts_with('+') && !line.contains("[redacted]"));
            prop_assert!(readable.count() <= usize::from(chunk_length > 1), "{}", diff);
        }
    }

    #[test]
    fn unrelated_strings_and_lists_stay_readable(secret in SECRET_PATTERN, text in "[ -~]{0,60}") {
        let redactor = hiding(&secret);
        prop_assert_eq!(redactor.text(&text), text.as_str());
        for items in [create_array(text.chars().map(|character| json!(character))), create_array(text.bytes().map(|code| json!(code)))] {
            prop_assert_eq!(recorded(&redactor, "x", items.clone()), recorded(&Redactor::default(), "x", items));
        }
    }
}

#[test]
fn the_groups_of_a_secret_are_hidden_and_its_public_prefix_is_not() {
    for (secret, text, expected) in [
        (
            "3f8a1c9e-7b2d-4e6f-a5c4-9d0b8e7f6a21",
            "expected '7B2D' to be '3f8a1c9e'",
            "expected '[redacted]' to be '[redacted]'",
        ),
        ("sk_test_Zk3Mq9Vx2Wj7", "[ 'sk', 'test', 'Zk3Mq9Vx2Wj7' ]", "[ 'sk', 'test', '[redacted]' ]"),
        ("Zk3Mq9Vx2Wj7", "Zk3M q9Vx 2Wj7", "[redacted] [redacted] [redacted]"),
        ("Zk3Mq9Vx2Wj7", "7jW2xV9qM3kZ", "[redacted]"),
        ("correct-horse", "[ 'correct', 'horse' ] is correct", "[ '[redacted]', '[redacted]' ] is correct"),
        (
            "sunshine",
            "[ 's', 'u', 'n', 's', …(4) ]",
            "[ '[redacted]', '[redacted]', '[redacted]', '[redacted]', …(4) ]",
        ),
        (
            "sunshine",
            "Buffer[ 115, 117, 110, 115, …(-9) ]",
            "Buffer[ [redacted], [redacted], [redacted], [redacted], …(-9) ]",
        ),
        (
            "sunshine",
            "[ 's', 'u', …(6) ] [ 's', 'u', …(7) ]",
            "[ '[redacted]', '[redacted]', …(6) ] [ 's', 'u', …(7) ]",
        ),
        ("Größe-Öl9", "GRÖSSE-ÖL9", "[redacted]"),
        ("jwt-secret", "jwtSecret is a jwt secret", "jwtSecret is a jwt secret"),
        ("sk-1234567890abcdef", "123456789 abcdef", "123456789 abcdef"),
    ] {
        assert_eq!(hiding(secret).text(text), expected);
    }
}

#[test]
fn model_product_and_region_names_are_not_secrets() {
    let names = "gpt4oMini gpt35Turbo16k gpt41Nano o3MiniHigh claude3Opus claude35Sonnet20241022 claude-3-5-Sonnet-v2 \
        gemini15Flash8B llama3Instruct70B Llama-3.1-8B-Instruct Qwen2.5-72B-Instruct Mixtral-8x7B-Instruct-v0.1 \
        Qwen3-30B-A3B deepseekR1v2 phi3Mini4k usEast1a euWest2b apSouthEast2a eastUs2Zone1 m5dXlarge Standard_D2s_v3 \
        iPhone15ProMax pixel8aPro RTX4090Ti Win10x64 ubuntu2204x64 x86_64Linux v2Beta1 1.2.3-rc1Build7 ES2022Next \
        oauth2V3Api base64UrlV2 sha256WithRsa2048 utf8mb4Bin h264Main10 s3BucketV2 e2eTest1 i18nV2Beta";
    let hidden = names.split_whitespace().filter(|name| of("SETTING", name).text(name) != *name);
    assert_eq!(Vec::from_iter(hidden), [""; 0]);
}

#[test]
fn few_short_random_tokens_pass_for_names() {
    let mut random = fastrand::Rng::with_seed(1);
    let tokens = std::iter::repeat_with(|| generate_token(&mut random, 16)).take(300);
    let readable = Vec::from_iter(tokens.filter(|token| of("SETTING", token).source(token) == *token));
    assert!(readable.len() <= 6, "{readable:?}");
}
