//! Searches a text with its escape sequences decoded, since each library escapes a different set of characters.

use std::ops::Range;

use html_escape::decode_html_entities;
use percent_encoding::percent_decode;

use super::classify::Matches;
use super::pattern::patterns;

patterns! {
    /// An escape of JavaScript, JSON or a regular expression. Each level of quoting adds backslashes.
    BACKSLASH = r"(?i)\\+(?:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|u\{[[:xdigit:]]{1,6}\}|[xu][[:xdigit:]]{0,3}$)?";
    /// A URL escape, complete or truncated.
    PERCENT = r"%[[:xdigit:]]{0,2}";
    /// An HTML character reference, escaped any number of times, or a truncated one.
    ENTITY = r"(?i)&(?:amp;)*#?[[:alnum:]]{1,24};|&#?[[:alnum:]]{0,6}$|&#?[[:alnum:]]{1,6}(?:…|\.\.\.)";
}

/// Unescaped bytes, each with the range of the input that it was decoded from.
#[derive(Default)]
struct Unescaped {
    input_ranges: Vec<Range<usize>>,
    bytes: Vec<u8>,
}

/// Returns what `search` finds in `bytes` and in each unescaped variant of them, as ranges of `bytes`.
pub fn search_unescaped<'a>(bytes: &[u8], search: impl Fn(&[u8]) -> Matches<'a>) -> Matches<'a> {
    let mut matches = search(bytes);
    for Unescaped { input_ranges, bytes } in create_variants(bytes) {
        let map_range = |range: Range<usize>| input_ranges[range.start].start..input_ranges[range.end - 1].end;
        matches.extend(search(&bytes).into_iter().map(|(range, secret)| (map_range(range), secret)));
    }
    matches
}

/// Returns the variants of `secret` that [`search_unescaped`] produces if parts of it look like escape sequences.
pub fn unescape_secret(secret: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    // The terminator keeps the end of `secret` from being taken for a truncated escape.
    let variants = create_variants(&[secret, b" "].concat());
    variants.into_iter().map(|variant| variant.bytes[..variant.bytes.len() - 1].to_vec())
}

/// Decodes each syntax that occurs in `bytes` by itself, and then all of them together.
fn create_variants(bytes: &[u8]) -> Vec<Unescaped> {
    let find_escapes = |(prefix, syntax): (u8, &std::sync::LazyLock<regex::bytes::Regex>)| {
        memchr::memchr(prefix, bytes)?;
        Some(Vec::from_iter(syntax.find_iter(bytes).map(|escape| escape.range()))).filter(|ranges| !ranges.is_empty())
    };
    let syntaxes = [(b'\\', &BACKSLASH), (b'%', &PERCENT), (b'&', &ENTITY)];
    let mut escape_sets: Vec<_> = syntaxes.into_iter().filter_map(find_escapes).collect();
    if escape_sets.len() > 1 {
        let mut combined = escape_sets.concat();
        combined.sort_by_key(|range| range.start);
        escape_sets.push(combined);
    }
    escape_sets.into_iter().map(|escapes| unescape(bytes, escapes)).collect()
}

/// `escapes` are sorted, disjoint ranges of `input`.
fn unescape(input: &[u8], escapes: Vec<Range<usize>>) -> Unescaped {
    let (mut output, mut copied_end) = (Unescaped::default(), 0);
    for escape in escapes.into_iter().chain(std::iter::once(input.len()..input.len())) {
        output.input_ranges.extend((copied_end..escape.start).map(|index| index..index + 1));
        output.bytes.extend(&input[copied_end..escape.start]);
        copied_end = escape.end;
        output.bytes.extend(decode_escape(&input[escape.clone()]));
        output.input_ranges.resize(output.bytes.len(), escape);
    }
    output
}

/// Returns the bytes that `escape` stands for. A bare backslash and a truncated escape stand for none.
fn decode_escape(escape: &[u8]) -> Vec<u8> {
    let text = str::from_utf8(escape).unwrap_or_default();
    match escape {
        [b'%', _, _] => percent_decode(escape).collect(),
        [b'&', .., b';'] => {
            // Code may have changed the case after escaping.
            let lowercase = text.to_ascii_lowercase();
            let name = lowercase[1..].trim_start_matches("amp;");
            let reference = format!("&{}", &text[text.len() - name.len()..]);
            let decoded = decode_html_entities(&reference);
            if decoded == reference {
                decode_html_entities(&format!("&{name}")).as_bytes().into()
            } else {
                decoded.as_bytes().into()
            }
        }
        [b'&', .., b'.' | 0xa6] => "…".into(),
        [b'\\', ..] => {
            let digits = match text.trim_start_matches('\\').as_bytes() {
                [b'x' | b'X', digits @ ..] if digits.len() == 2 => digits,
                [b'u' | b'U', b'{', digits @ .., b'}'] => digits,
                [b'u' | b'U', digits @ ..] if digits.len() == 4 => digits,
                _ => return Vec::new(),
            };
            let code_point = str::from_utf8(digits).ok().and_then(|digits| u32::from_str_radix(digits, 16).ok());
            code_point.and_then(char::from_u32).map(|character| character.to_string().into()).unwrap_or_default()
        }
        _ => Vec::new(),
    }
}
