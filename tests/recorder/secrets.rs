//! A recording sees every value, and holds no secret.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::recorded::{Recorded, variable};
use crate::support::Sandbox;

const TOKEN: &str = "Zk3Mq9Vx2Wj7Lp5Rt8Nc";
const LINES: [&str; 2] = ["Qa7Ws2Ed9Rf4Tg6Yh1Uj", "Pl3Ok8Ij5Uh2Yg7Tf4Rd"];

const TEST: &str = "
import { test } from 'vitest'
const pass = (given) => given
test('t', async () => {
  const token = process.env.API_TOKEN
  const forms = [`Bearer ${token}`, { [token]: 1 }, new Map([[token, token]]), new Set([token]), Buffer.from(token)]
  const named = { [token]() {} }[token]
  const others = [Symbol(token), new RegExp(token), new Error(token), new String(token), { ...process.env }]
  const long = 'x'.repeat(4085) + token
  const lines = process.env.PRIVATE_KEY.split('\\n')
  for (const one of [...forms, named, ...others, long, ...lines, btoa(token), JSON.stringify(lines.join('\\n'))]) pass(one)
  try {
    throw token
  } catch {}
  await (async () => Promise.resolve(token))()
  return pass(token).length
})";

#[test]
fn no_chunk_holds_a_secret() {
    let sandbox = Sandbox::new(5);
    sandbox.write("a.test.js", TEST);
    let [token, key] = [format!("API_TOKEN={TOKEN}"), format!("PRIVATE_KEY={}", LINES.join("\n"))];
    let recorded = Recorded::of(&sandbox, &["--env", &token, "--env", &key], 0);
    assert_eq!(variable(&recorded.at("return pass").variables, "token"), "redacted()");
    let mut text = sandbox.read("recording.jsonl");
    for line in text.clone().lines().filter(|line| line.starts_with(r#"{"chunk""#)) {
        let record: serde_json::Value = serde_json::from_str(line).unwrap();
        let packed = BASE64_STANDARD.decode(record["chunk"]["log"].as_str().unwrap()).unwrap();
        text += &String::from_utf8_lossy(&miniz_oxide::inflate::decompress_to_vec_zlib(&packed).unwrap());
    }
    assert!(text.contains("Bearer [redacted]"));
    let bytes = TOKEN.bytes().take(8).map(|byte| byte.to_string()).collect::<Vec<_>>().join(",");
    for secret in [&TOKEN[..10], &TOKEN[10..], LINES[0], LINES[1], &bytes, &BASE64_STANDARD.encode(TOKEN)[..16]] {
        assert_eq!(text.lines().find(|line| line.contains(secret)), None, "{secret}");
    }
}
