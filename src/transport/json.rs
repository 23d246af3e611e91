//! Reads JSON that JavaScript wrote. Its strings may hold half of a surrogate pair, and Rust's may not.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde::de::DeserializeOwned;

/// What such a half becomes.
#[derive(Clone, Copy)]
pub enum LoneSurrogate {
    /// U+FFFD, which is as long in UTF-16, so columns stay right.
    Replace,
    /// Text such as `\ud83d`, so nothing is lost.
    SpellOut,
}

pub fn parse<T: DeserializeOwned>(json: &[u8], lone_surrogate: LoneSurrogate) -> serde_json::Result<T> {
    /// An escaped backslash, a whole pair, or (captured) half of one.
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
            .expect("a valid pattern")
    });
    let mend = |escape: &Captures| match (escape.get(1), lone_surrogate) {
        (None, _) => escape[0].to_vec(),
        (Some(_), LoneSurrogate::Replace) => br"\ufffd".to_vec(),
        (Some(_), LoneSurrogate::SpellOut) => [br"\", &escape[0]].concat(),
    };
    serde_json::from_slice(json).or_else(|_| serde_json::from_slice(&ESCAPE.replace_all(json, mend)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_utf16_string_is_read(units in prop::collection::vec(prop::sample::select(vec![0x5c, 0x75, 0xd83d, 0xde42]), 0..12)) {
            let escaped: String = units.iter().map(|&unit| if unit == 0x5c { r"\\".into() } else { format!(r"\u{unit:04x}") }).collect();
            let read: String = super::parse(format!("\"{escaped}\"").as_bytes(), super::LoneSurrogate::Replace).unwrap();
            prop_assert_eq!(read, String::from_utf16_lossy(&units));
        }
    }
}
