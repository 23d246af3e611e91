//! Distinguishes generated tokens from words and identifiers.

use super::pattern::patterns;

patterns! {
    RUN = r"[[:alnum:]]+";
    /// A segment of a run: it ends where the character class changes.
    SEGMENT = r"[A-Z]?[a-z]+|[A-Z]+|\d+";
    /// Letters up to the next capital after a lowercase letter. `count_letters` splits `XLarge` into `X` and `Large`.
    LETTERS = r"[A-Z]+[a-z]*|[a-z]+";
    CONSONANT_CLUSTER = r"[a-z&&[^aeiouy]]{6}|[A-Z&&[^AEIOUY]]{6}";
    WORD = r"[A-Za-z][a-z]{3,}";
    WORD_SHAPE = r"^([A-Z]?[a-z]{1,15}|[A-Z]{1,15})$";
    /// Syllables that follow English spelling, each an optional onset, a nucleus and an optional coda.
    PRONOUNCEABLE = r"(?ix) ^(
        ([bcfgps]l | [bcdfgpt]r | [cpstw]h | s[cptk]r? | s[mnw] | spl | thr | chr | sch | tw | q[uw] | ll | [b-df-hj-npr-tv-z])?
        (a[iuy]? | e[aeuy]? | i[aeo]? | o[aiou]? | u[aei]? | y)
        (ck | ct | ft | ght | l[dlt] | mp | n[cdgkt] | pt | r[cdkmnst] | s[hkst] | t?ch | th | xt | [bcdfgk-nprstwx])?
    )+ s?$";
    IDENTIFIER_CHARACTERS = r"^[\w./:@ -]+$";
}

/// Whether `text` looks generated: it has a long run that is no word, or keeps alternating between cases and digits.
pub fn looks_random(text: &[u8]) -> bool {
    if text.len() < 8 {
        return false;
    }
    let runs: Vec<_> = RUN.find_iter(text).map(|run| run.as_bytes()).collect();
    let (characters, transition_count) = (runs.concat(), SEGMENT.find_iter(text).count() - runs.len());
    let has_class = |class: fn(&u8) -> bool| characters.iter().any(class);
    let word_length: usize = WORD.find_iter(text).map(|word| word.len()).sum();
    let is_mixed = 2 * word_length <= characters.len()
        && has_class(u8::is_ascii_digit)
        && has_class(u8::is_ascii_lowercase)
        && has_class(u8::is_ascii_uppercase)
        && transition_count >= 3
        && 5 * transition_count >= characters.len();
    let is_irregular = |run: &&[u8]| match (run.len(), SEGMENT.find_iter(run).count()) {
        (16.., 3..) if run.iter().any(u8::is_ascii_digit) => true,
        (length, segment_count) => length >= 12 && (3 * segment_count > length || CONSONANT_CLUSTER.is_match(run)),
    };
    let is_hex = characters.len() >= 16 && transition_count >= 2 && characters.iter().all(u8::is_ascii_hexdigit);
    is_hex || (is_mixed || runs.iter().any(is_irregular)) && !is_identifier(text)
}

/// Returns, for each byte of the random `token`, whether it is a random character. Separators, words such as the
/// prefix `sk_live_`, and progressions such as `1234` or `0000` are not.
pub fn mark_random_bytes(token: &[u8]) -> Vec<bool> {
    let mut is_random: Vec<_> =
        token.iter().map(|byte| !byte.is_ascii_whitespace() && !b"-_.=:/".contains(byte)).collect();
    for run in RUN.find_iter(token) {
        let counts = count_letters(run.as_bytes());
        let is_abbreviation = run.len() <= 3 && run.as_bytes().iter().all(u8::is_ascii_alphabetic);
        // `PRONOUNCEABLE` rejects many real words, and hiding one would blank it in all ordinary text.
        let vowel_count = run.as_bytes().iter().filter(|byte| b"aeiouy".contains(&byte.to_ascii_lowercase())).count();
        let is_word = run.len() < token.len() && WORD_SHAPE.is_match(run.as_bytes()) && 5 * vowel_count >= run.len();
        if is_abbreviation || is_word || counts.word_length > 0 && counts.irregular_count == 0 {
            is_random[run.range()].fill(false);
        }
    }
    for (index, bytes) in token.windows(3).enumerate() {
        let steps = [bytes[1].wrapping_sub(bytes[0]), bytes[2].wrapping_sub(bytes[1])];
        is_random[index + 2] &= steps[0] != steps[1] || !matches!(steps[0], 0 | 1 | u8::MAX);
    }
    is_random
}

/// Returns the groups between the separators of `token` that mix letters and digits, such as those of a UUID.
pub fn find_random_groups(token: &[u8]) -> impl Iterator<Item = &[u8]> {
    let runs = RUN.find_iter(token).map(|run| run.as_bytes());
    runs.filter(|run| run.iter().any(u8::is_ascii_digit) && run.iter().any(u8::is_ascii_alphabetic))
        .filter(|run| count_letters(run).word_length == 0)
}

#[derive(Default)]
struct LetterCounts {
    /// Number of letters in pronounceable words.
    word_length: usize,
    /// The part of `word_length` in words of four or more letters, which seldom arise by chance.
    long_word_length: usize,
    /// Number of other letter segments, and of the letters in them.
    irregular_count: usize,
    irregular_length: usize,
    /// Whether an irregular segment has three or more letters of one case, as `gpt` and `RTX` do.
    has_acronym: bool,
}

fn count_letters(text: &[u8]) -> LetterCounts {
    let mut counts = LetterCounts::default();
    let is_mixed_case = text.iter().any(u8::is_ascii_uppercase) && text.iter().any(u8::is_ascii_lowercase);
    for letters in LETTERS.find_iter(text) {
        let bytes = letters.as_bytes();
        let word_start = bytes.iter().position(u8::is_ascii_lowercase).unwrap_or(0).saturating_sub(1);
        // In camel case, a word after a digit starts with a capital.
        let follows_digit = text[..letters.start()].last().is_some_and(u8::is_ascii_digit);
        let can_be_word = !(is_mixed_case && follows_digit && bytes[0].is_ascii_lowercase() && bytes.len() < 5);
        for segment in [&bytes[..word_start], &bytes[word_start..]].into_iter().filter(|segment| !segment.is_empty()) {
            if can_be_word && segment.len() >= 3 && PRONOUNCEABLE.is_match(segment) {
                counts.word_length += segment.len();
                counts.long_word_length += if segment.len() > 3 { segment.len() } else { 0 };
            } else {
                counts.irregular_count += 1;
                counts.irregular_length += segment.len();
                counts.has_acronym |=
                    segment.len() >= 3 && segment[0].is_ascii_uppercase() == segment[1].is_ascii_uppercase();
            }
        }
    }
    counts
}

/// Whether `text` consists of words, numbers and a few abbreviations, as model, product and region names do.
fn is_identifier(text: &[u8]) -> bool {
    let is_regular_run = |run: regex::bytes::Match| {
        let counts = count_letters(run.as_bytes());
        let is_single_case =
            [u8::is_ascii_uppercase, u8::is_ascii_lowercase].into_iter().any(|class| !run.as_bytes().iter().any(class));
        let max_irregular_length = match run.len() {
            20.. if is_single_case => counts.word_length / 3,
            13.. => counts.word_length,
            _ => 6 + counts.long_word_length / 4,
        };
        counts.irregular_count <= 2 + counts.long_word_length / 4 && counts.irregular_length <= max_irregular_length
    };
    let counts = count_letters(text);
    IDENTIFIER_CHARACTERS.is_match(text)
        && (counts.word_length > 0 || counts.has_acronym)
        && counts.irregular_count <= 3 + counts.long_word_length / 4
        && counts.irregular_length <= 6 + counts.long_word_length / 2
        && RUN.find_iter(text).all(is_regular_run)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_beside_a_random_group_are_not_random() {
        let token = b"3f8a1c9e7b2d:a_teardown_Subscript_WORKFLOW_q7Rw2Kd9";
        let flags = token.iter().zip(mark_random_bytes(token));
        let random_bytes: Vec<_> = flags.filter_map(|(&byte, is_random)| is_random.then_some(byte)).collect();
        assert_eq!(random_bytes, b"3f8a1c9e7b2dq7Rw2Kd9");
    }
}
