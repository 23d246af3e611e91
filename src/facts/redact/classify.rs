//! Which parts of a variable are secret, by its name and by how its value looks. See `docs/reference/safety.md`.

use std::ops::Range;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::percent_decode_str;
use regex::bytes::Regex;
use serde_json::Value;

use super::pattern::patterns;
use super::randomness::looks_random;

patterns! {
    SECRET_NAME = r"(?ix) (pass(word|wd|phrase) | secret | token | credential | mnemonic | seed_?phrase
        | (api|private|access)_?key) s? (\W|_|\d|$)
        | (key | auth(orization)? | (\b|_|db)(pass|pw|pin) | .pwd | salt | pepper | cookie | creds) s? _? \d* $";
    /// Such a variable is about a secret, or its key is no secret's. In code, `key` is a property's.
    SETTING_NAME = r"(?ix) ^(oldpwd|(?-i:keys?))$ | (\b|_)(max|min|use|enable|disable|skip|public|publishable)_
        | (sort|cache|i18n|translation|token|partition|primary|foreign|storage|hot)_?key
        | (_id|url|uri|file|path|dir|name|user|type|mode|ttl|length|header|field|prefix|domain|region|provider|issuer
           |audience|algorithm|expiry|expiration|expires(_in)?|seconds|_ms|limit|rounds|enabled)$";
    /// Variables whose values can look random and are public.
    PUBLIC_NAME = r"(?x) (^|_)(SHA|COMMIT|REVISION|REF|REF_NAME|BRANCH|TAG|VERSION|HOST|HOSTNAME|(RUN|BUILD|JOB)_ID)$
        | (^|_)(MODEL|REGION|ZONE)(_NAME|_ID)?$
        | ^(USER|LOGNAME|LS_?COLORS|I?TERM_SESSION_ID|XDG_\w+|npm_package_(name|version))$";
    PATH = r"^((~|\.\.?|[A-Z]:)[/\\]|/[A-Za-z_.][a-z_.-]*\d?([/:]|$))|^[\w.@-]+/[\w./@-]+\.[a-z]{1,5}$";
    HOST = r"^([\w.+-]+@)?([a-z\d-]+\.)+[a-z]{2,}(:\d+)?$|^\[?([[:xdigit:]]{0,4}:){2,7}[[:xdigit:]]{1,4}\]?(:\d+)?$";
    /// No URL parser will do, since drivers take lists of hosts, no host, and no scheme.
    PASSWORD = r#"(?ix) (?:^|://)[^/:@\s]*:([^/\s]+)@ | ://[^/:@\s]*:(\d*[^\d/@\s][^@\s]*)@ | oracle:\w+:\w+/([^@\s]+)@
        | ^\w+/([^@/\s]+)@(?://)?[\w.-]+:\d+/
        | (?:password|pwd)=[{"']([^}"']+) | (?:^|;)\s*(?:password|pwd|\w*(?:account|access)key)=([^;]+)(?:;|$)"#;
    SETTING = r#"(?i)(?:password|pwd|(?:api|account|access)_?key|secret|token|signature)=([^&#;\s"'{]+)"#;
    /// Where a URL has a token: as its user, in its query, or as a long part of its path.
    IN_URL = r"://([^/:@\s]+)@|[?&#][^?&=\s]+=([^&#\s]+)|[/:]([\w-]{20,})";
    SCHEME = r"(?i)^(bearer |basic |token |bot |base64:)";
    WORDS = r"^[\s_./-]*((\d+|[A-Z]{1,20}|[A-Za-z\x80-\xff][a-z\x80-\xff]{0,20}([A-Z][a-z]{2,20})*)([\s_.,:/-]+|$))+$";
    /// A switch, a reference to another variable, or the line around a key.
    NO_SECRET = r"^((?i:true|false|null|none|undefined|(en|dis)abled|required)|\$(\{.*\}|\(.*\)|[A-Z_]+)|-----.*-----)$";
    STOCK = r"(?ix) ^(pass(word)? | secret | token | test(ing)? | example | change_?me | default | dummy | admin | root
        | user | guest | local(host)? | development | production | postgres | mysql | redis | mongo)$";
}

/// The contexts in which a secret is hidden. The more it resembles ordinary text, the narrower the scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// A token: in source and names too.
    Everywhere,
    /// Words or a number: in values, keys, output and messages.
    Data,
    /// A few characters: there too, but not within a longer word.
    Word,
    /// A word such as `password`: only where code holds it under a secret's name.
    Stock,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Secret {
    /// Name of the environment variable that holds the secret.
    pub variable: Arc<str>,
    pub bytes: Vec<u8>,
    pub scope: Scope,
}

/// A range of the searched input, and the secret that it discloses.
pub type Match<'a> = (Range<usize>, &'a Secret);
pub type Matches<'a> = Vec<Match<'a>>;

impl Secret {
    /// Decodes `bytes` as UTF-8, or as Latin-1 if they are a binary key.
    pub fn decode_text(&self) -> String {
        String::from_utf8(self.bytes.clone()).unwrap_or_else(|_| self.bytes.iter().copied().map(char::from).collect())
    }

    /// Returns `None` if a character is above U+00FF.
    pub fn encode_latin1(&self) -> Option<Vec<u8>> {
        self.decode_text().chars().map(|character| u8::try_from(character).ok()).collect()
    }
}

pub fn is_secret_name(name: &str) -> bool {
    SECRET_NAME.is_match(name.as_bytes()) && !SETTING_NAME.is_match(name.as_bytes())
}

/// `None` for what cannot be told from ordinary text anywhere.
pub fn get_scope(secret: &[u8]) -> Option<Scope> {
    Some(match secret.len() {
        length if length < 4 || NO_SECRET.is_match(secret) || secret.iter().all(|byte| *byte == secret[0]) => None?,
        _ if STOCK.is_match(secret) => Scope::Stock,
        4..6 => Scope::Word,
        length if length < 8 || WORDS.is_match(secret) && !looks_random(secret) => Scope::Data,
        _ => Scope::Everywhere,
    })
}

/// The secrets in a variable's value, with the parts that code holds once it has taken it apart or decoded it.
pub fn extract_secrets(name: &str, value: &str) -> Vec<Vec<u8>> {
    let within = |name: &str, json: &Value| extract_secrets(name, &json.as_str().map_or(json.to_string(), Into::into));
    match serde_json::from_str(value) {
        Ok(Value::Object(all)) => all.iter().flat_map(|(key, json)| within(&format!("{name}_{key}"), json)).collect(),
        Ok(Value::Array(all)) => all.iter().flat_map(|json| within(name, json)).collect(),
        Ok(Value::String(text)) => extract_secrets(name, &text),
        _ => extract_parts(name, value.trim())
            .into_iter()
            .flat_map(|part| [decode_token(name, &part), vec![part]].concat())
            .collect(),
    }
}

fn extract_parts(name: &str, value: &str) -> Vec<Vec<u8>> {
    let is_location = |text: &str| text.contains("://") || PATH.is_match(text.as_bytes());
    let mut parts: Vec<_> = find_captures(&PASSWORD, value).chain(find_captures(&SETTING, value)).collect();
    parts.extend(find_captures(&IN_URL, value).filter(|part| value.contains("://") && looks_random(part)));
    let is_named = is_secret_name(name) || value.starts_with("Bearer ");
    if PATH.is_match(value.as_bytes()) || !is_named && PUBLIC_NAME.is_match(name.as_bytes()) {
        return parts;
    }
    let value = &value[SCHEME.find(value.as_bytes()).map_or(0, |scheme| scheme.end())..];
    let is_plain = |text: &&str| is_location(text) || HOST.is_match(text.as_bytes());
    let items = || value.split(|c: char| c.is_whitespace() || ",;|'\"()[]{}".contains(c));
    let tokens = items().filter(|item| !is_plain(item)).flat_map(|item| item.split([':', '=']).chain([item]));
    let tokens = tokens.chain(items().all(|item| !is_plain(&item)).then_some(value));
    parts.extend(tokens.filter(|text| looks_random(text.as_bytes()) && !is_plain(text)).map(Vec::from));
    // `SESSION_KEY=session` names a slot.
    if is_named && !name.to_lowercase().contains(value) {
        // Docker takes a comment for part of the value, but its words are no list.
        let listed = value.split([',', ';', '|', '\n']).map(str::trim).filter(|_| !value.contains(" #"));
        for item in listed.chain([value]).filter(|item| !is_location(item)) {
            parts.extend(item.split_once(':').map(|(_, password)| password).into_iter().chain([item]).map(Vec::from));
        }
    }
    parts.sort();
    parts.dedup();
    parts
}

/// What a pattern captures, as it is and decoded. A `+` is a space in a form, and itself in a base64 key.
fn find_captures(pattern: &Regex, text: &str) -> impl Iterator<Item = Vec<u8>> {
    let found = pattern.captures_iter(text.as_bytes()).filter_map(|found| found.iter().skip(1).flatten().next());
    let written = found.map(|found| &text[found.range()]);
    let unescaped = |text: &str| percent_decode_str(text).collect();
    written.flat_map(move |written| [unescaped(written), unescaped(&written.replace('+', " ")), written.into()])
}

/// What a token holds as hex or base64: text, which is judged in its turn, or a binary key.
fn decode_token(name: &str, token: &[u8]) -> Vec<Vec<u8>> {
    let digits = String::from_utf8_lossy(token).trim_end_matches('=').replace('-', "+").replace('_', "/");
    let readings = [hex::decode(token).ok(), BASE64_STANDARD_NO_PAD.decode(digits).ok()];
    let secrets = |bytes: Vec<u8>| match str::from_utf8(&bytes) {
        Ok(text) if !text.contains(|c: char| c.is_control() && !c.is_whitespace()) => extract_secrets(name, text),
        // No replay or log shows more of a buffer than its start.
        _ => Vec::from_iter((bytes.len() >= 16).then(|| bytes[..bytes.len().min(128)].to_vec())),
    };
    readings.into_iter().flatten().filter(|_| get_scope(token) == Some(Scope::Everywhere)).flat_map(secrets).collect()
}
