//! The byte strings that can represent a whole secret: plain, escaped or encoded.

use std::ops::Range;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};

use super::classify::{Match, Scope, Secret};
use super::escapes::unescape_secret;
use super::randomness::{find_random_groups, looks_random};
use crate::facts::Value;

/// Vitest, Node and V8 truncate values in their messages. This many bytes of a secret beside an ellipsis are hidden.
pub const MIN_PART_BYTES: usize = 4;

/// `bytes` are matched without regard to ASCII case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Encoding {
    pub bytes: Vec<u8>,
    pub secret: Arc<Secret>,
    pub scope: Scope,
    /// Number of `bytes` that encode [`MIN_PART_BYTES`] of the secret. Fewer would match ordinary words and numbers.
    pub min_part: usize,
    /// Whether the base64 digit before `bytes`, and the one after them, also hold bits of the secret.
    shares_digit: [bool; 2],
}

impl Encoding {
    pub fn generate_all(secret: &Arc<Secret>) -> Vec<Self> {
        let (scope, mut encodings) = (secret.scope, Vec::new());
        let mut add = |bytes: Vec<u8>, bits_per_byte: usize, shares_digit| {
            let min_part = (8 * MIN_PART_BYTES).div_ceil(bits_per_byte);
            encodings.push(Self { bytes, secret: secret.clone(), scope, min_part, shares_digit });
        };
        let text = secret.decode_text();
        // The matcher folds only ASCII case.
        let other_cases = [text.to_lowercase(), text.to_uppercase()].into_iter().filter(|_| !text.is_ascii());
        for text in other_cases.chain([text.clone()]) {
            escape_text(&text).into_iter().for_each(|bytes| add(bytes, 8, [false; 2]));
        }
        if scope <= Scope::Data {
            // UTF-16 that is read as UTF-8 has a NUL between any two letters.
            let interleaved = text.chars().map(String::from).collect::<Vec<_>>().join("\0");
            for nul in [r"\u0000", r"\\u0000", r"\x00", r"\\x00"] {
                add(interleaved.replace('\0', nul).into(), 2, [false; 2]);
            }
            add(interleaved.into(), 4, [false; 2]);
        }
        // `Buffer` encodes UTF-8, and `btoa` Latin-1.
        for bytes in [secret.bytes.clone()].into_iter().chain(secret.encode_latin1()).filter(|_| scope <= Scope::Data) {
            let inspected = bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ");
            for hex in [hex::encode(&bytes), inspected] {
                add(hex.into(), 4, [false; 2]);
            }
            // The digits that depend on `bytes` alone, when they start `offset` bytes into a group of three.
            for offset in 0..3 {
                let bits = [8 * offset, 8 * (offset + bytes.len())];
                let digits = BASE64_STANDARD_NO_PAD.encode([&[0, 0][..offset], &bytes].concat());
                let digits = &digits[bits[0].div_ceil(6)..bits[1] / 6];
                add(digits.into(), 6, bits.map(|bit| bit % 6 != 0));
                add(digits.replace('+', "-").replace('/', "_").into(), 6, bits.map(|bit| bit % 6 != 0));
            }
            add(bytes, 8, [false; 2]);
        }
        // Longer groups are in the fragment index. Base64 has no separators, only digits that look like them.
        if scope == Scope::Everywhere && !text.contains(['+', '/']) && looks_random(text.as_bytes()) {
            encodings.extend(find_random_groups(text.as_bytes()).filter(|group| group.len() < 8).map(|group| Self {
                bytes: group.into(),
                secret: secret.clone(),
                scope: Scope::Word,
                min_part: MIN_PART_BYTES,
                shares_digit: [false; 2],
            }));
        }
        encodings.retain(|encoding| encoding.bytes.len() >= encoding.min_part);
        encodings
    }

    /// Returns the range of the longest proper prefix of this encoding that `bytes` ends with.
    pub fn find_trailing_prefix(&self, bytes: &[u8]) -> Option<Range<usize>> {
        let (prefix, byte) = (&self.bytes[..bytes.len().min(self.bytes.len() - 1)], bytes.last()?);
        let is_match = |&last: &usize| bytes[bytes.len() - last - 1..].eq_ignore_ascii_case(&prefix[..=last]);
        let last =
            memchr::memrchr2_iter(byte.to_ascii_lowercase(), byte.to_ascii_uppercase(), prefix).find(is_match)?;
        Some(bytes.len() - last - 1..bytes.len())
    }

    /// Returns the range of the longest proper suffix of this encoding that `bytes` has at offset `start`.
    pub fn find_suffix_at(&self, bytes: &[u8], start: usize) -> Option<Range<usize>> {
        let (rest, byte) = (&bytes[start..], bytes.get(start)?);
        let suffix = &self.bytes[self.bytes.len().saturating_sub(rest.len()).max(1)..];
        let is_match = |&first: &usize| rest[..suffix.len() - first].eq_ignore_ascii_case(&suffix[first..]);
        let first =
            memchr::memchr2_iter(byte.to_ascii_lowercase(), byte.to_ascii_uppercase(), suffix).find(is_match)?;
        Some(start..start + suffix.len() - first)
    }

    /// Extends a match in `bytes` by the base64 digits that the secret shares with the adjacent text.
    pub fn extend_match(&self, bytes: &[u8], Range { start, end }: Range<usize>) -> Match<'_> {
        let count_shared = |side: usize, digit: Option<&u8>| {
            let is_digit = digit.is_some_and(|digit| digit.is_ascii_alphanumeric() || b"+/-_".contains(digit));
            usize::from(self.shares_digit[side] && is_digit)
        };
        (start - count_shared(0, bytes[..start].last())..end + count_shared(1, bytes.get(end)), &self.secret)
    }
}

/// Returns `secret` verbatim, and as JSON, a quoted message, a form and an unescaped text represent it.
fn escape_text(secret: &str) -> Vec<Vec<u8>> {
    let escape_json = |text: &str| Value::string(text).json()[1..].strip_suffix('"').unwrap_or_default().to_owned();
    // JSON within a string is escaped twice in a replay.
    let texts = [
        escape_json(&escape_json(secret)),
        escape_json(secret),
        secret.replace('\\', r"\\").replace('\'', r"\'").replace('\n', r"\n"),
        secret.replace('\'', r"\'"),
        secret.replace('\\', ""),
        secret.replace(' ', "+"),
        secret.into(),
    ];
    texts.into_iter().map(Vec::from).chain(unescape_secret(secret.as_bytes())).collect()
}
