//! The limit on a value's nesting, which keeps the code that recurses into a value from overflowing the stack.

/// In JSON levels. 20 levels of maps, each behind a proxy, take 100. Only a long chain of proxies takes more.
const MAX_NESTING: usize = 320;

/// Whether the brackets in `json` nest deeper than [`MAX_NESTING`].
///
/// `serde_json` applies no limit of its own to a value that is kept as text.
pub fn is_nested_too_deeply(json: &[u8]) -> bool {
    if json.len() <= MAX_NESTING || memchr::memchr2_iter(b'{', b'[', json).nth(MAX_NESTING).is_none() {
        return false;
    }
    let (mut depth, mut is_in_string, mut bytes) = (0_usize, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            b'{' | b'[' if !is_in_string && depth == MAX_NESTING => return true,
            b'{' | b'[' if !is_in_string => depth += 1,
            b'}' | b']' if !is_in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unclosed_brackets_outside_strings_count() {
        let [at_limit, over_limit] = [MAX_NESTING, MAX_NESTING + 1].map(|depth| "[".repeat(depth));
        assert!(is_nested_too_deeply(over_limit.as_bytes()));
        assert!(is_nested_too_deeply(format!(r#""\\"{over_limit}"#).as_bytes()));
        assert!(!is_nested_too_deeply(format!("[]{at_limit}").as_bytes()));
        assert!(!is_nested_too_deeply(format!(r#""\"{over_limit}""#).as_bytes()));
    }
}
