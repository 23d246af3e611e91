//! Reads Vitest's printed comparison of two values, which has applied its matchers already.

/// The first line that differs.
#[derive(Debug, Default, PartialEq)]
pub struct Difference {
    /// The keys that lead to it. An item's is its index in the received value. A comparison that shows only the
    /// lines around a difference leaves some unknown.
    pub path: Vec<Option<String>>,
    /// How the received value is printed there, if it has that member.
    pub received: Option<String>,
}

pub fn first_difference(diff: &str) -> Difference {
    let is_title = |line: &&str| ["- Expected", "+ Received"].iter().any(|title| line.starts_with(title));
    let mut lines = diff.lines().filter(|line| line.len() > 2).skip_while(is_title).filter_map(|line| {
        let (mark, rest) = line.split_at_checked(2)?;
        Some((mark, (rest.len() - rest.trim_start().len()) / 2, rest.trim_start()))
    });
    // For each level that is open: its key, and how many members it has had.
    let mut open: Vec<(Option<String>, Option<usize>)> = Vec::new();
    while let Some((mark, level, text)) = lines.next() {
        if mark.starts_with('@') || (text.starts_with(['}', ']']) && mark == "  ") {
            continue;
        }
        open.resize(level, (None, None));
        let index = open.last_mut().and_then(|(_, count)| count.replace((*count)? + 1));
        let key = key_of(text);
        open.push((key.as_ref().map(|(key, _)| key.clone()).or(index.map(|index| index.to_string())), Some(0)));
        if mark != "  " {
            let block = std::iter::once((mark, level, text)).chain(lines).take_while(|(mark, ..)| *mark != "  ");
            let mut added = block
                .filter(|&(mark, own, _)| mark == "+ " && own == level)
                .map(|(.., text)| key_of(text).map_or((None, text), |(key, rest)| (Some(key), rest)));
            let received = added.find(|(own, _)| own.as_ref() == key.as_ref().map(|(key, _)| key));
            let path = open.into_iter().skip(1).map(|(key, _)| key).collect();
            return Difference { path, received: received.map(|(_, text)| text.trim_end_matches(',').into()) };
        }
    }
    Difference::default()
}

/// A member's key, and the rest of its line.
fn key_of(line: &str) -> Option<(String, &str)> {
    let mut strings = serde_json::Deserializer::from_str(line).into_iter::<serde_json::Value>();
    let key = strings.next()?.ok()?;
    let rest = &line[strings.byte_offset()..];
    match key {
        _ if let Some(rest) = rest.strip_prefix(" => ") => Some((key.to_string(), rest)),
        serde_json::Value::String(name) if let Some(rest) = rest.strip_prefix(": ") => Some((name, rest)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    fn first_difference(diff: &str) -> Vec<String> {
        super::first_difference(diff).path.into_iter().map(|key| key.unwrap_or("?".into())).collect()
    }

    #[test]
    fn a_hunk_leaves_unknown_what_it_does_not_show() {
        let diff = "@@ -7,5 +7,5 @@\n      },\n      {\n-       \"tax\": 50,\n+       \"tax\": 104,\n      },";
        assert_eq!(first_difference(diff), ["?", "?", "tax"]);
        assert_eq!(super::first_difference(diff).received.as_deref(), Some("104"));
    }

    #[test]
    fn a_path_leads_through_fields_items_and_entries() {
        let diff = "- Expected\n+ Received\n\n  {\n    \"a\": {\n      \"x\": 1,\n    },\n    \"rows\": [\n      {\n        \"n\": 1,\n      },\n      Map {\n-       \"k\" => 2,\n+       \"k\" => 3,\n      },\n    ],\n  }";
        assert_eq!(first_difference(diff), ["rows", "1", "\"k\""]);
        assert_eq!(first_difference("- Expected\n+ Received\n\n- 1\n+ 2"), [""; 0]);
        assert_eq!(first_difference("  [\n    \"a: b\",\n-   2,\n  ]"), ["1"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn any_key_is_read_back(key in "\\PC*", before in 0..5usize) {
            let others = "    \"other\": [\n      1,\n    ],\n".repeat(before);
            let diff = format!("  {{\n{others}+   {}: 1,\n  }}", serde_json::json!(key));
            prop_assert_eq!(first_difference(&diff), [key]);
        }
    }
}
