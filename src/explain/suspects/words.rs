//! How much the words of a test have in common with those of a function.

use rustc_hash::FxHashSet;

use crate::source::flow::Cursor;

const MANY_DOCUMENTS: f64 = 20.0;
const SURROUNDING_BYTES: usize = 400;

pub type Words = FxHashSet<String>;

/// The parts of the names and words in a text, in lower case and without their endings.
pub fn words(text: &str) -> Words {
    let mut words = Words::default();
    for run in text.split(|c: char| !c.is_alphabetic()) {
        let bytes = run.as_bytes();
        let starts = (1..run.len()).filter(|&at| {
            bytes[at].is_ascii_uppercase()
                && (bytes[at - 1].is_ascii_lowercase() || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase))
        });
        let mut from = 0;
        for end in starts.chain([run.len()]) {
            let word = run[std::mem::replace(&mut from, end)..end].to_lowercase();
            let stem = ["ing", "ed", "es", "s", "e"]
                .iter()
                .find_map(|ending| word.strip_suffix(ending))
                .filter(|stem| stem.len() > 2);
            words.extend((word.len() > 1).then(|| stem.unwrap_or(&word).to_owned()));
        }
    }
    words
}

/// The words of a function or top-level statement.
pub struct UnitWords {
    pub code: Words,
    pub name: Words,
    pub path: Words,
    pub surroundings: Words,
    /// How many nodes its own code has.
    pub size: usize,
}

impl UnitWords {
    pub fn of(unit: Cursor, name: &str, file: &str) -> Self {
        let own_code = || unit.descendants_outside(Cursor::is_function);
        let leaves = own_code().filter(|node| node.children().next().is_none() && node.span().size() < 200);
        Self {
            code: words(&leaves.map(Cursor::text).chain([name]).collect::<Vec<_>>().join(" ")),
            name: words(name),
            path: words(file),
            surroundings: words(surrounding_text(unit)),
            size: own_code().count(),
        }
    }
}

/// A function with its comments, and the lines just before it, which may be its documentation or the code that uses it.
fn surrounding_text(unit: Cursor<'_>) -> &str {
    let (text, span) = (&unit.tree.text, unit.span());
    let from = text.floor_char_boundary((span.start as usize).saturating_sub(SURROUNDING_BYTES));
    let from = text[from..span.start as usize].rfind("\n\n").map_or(from, |blank| from + blank);
    &text[from..text.floor_char_boundary((span.end as usize).min(from + 20 * SURROUNDING_BYTES))]
}

/// For each document, the share of a query's weight that it has, of the words that any has.
/// A word weighs more, the fewer of the documents have it.
pub fn overlaps(query: &Words, documents: &[&Words]) -> Vec<f64> {
    let (mut sums, mut total, count) = (vec![0.0; documents.len()], 0.0, documents.len() as f64);
    let mut query = Vec::from_iter(query);
    query.sort();
    for word in query {
        let holders: Vec<_> = (0..documents.len()).filter(|&index| documents[index].contains(word)).collect();
        if !holders.is_empty() {
            let weight = (1.0 + count / holders.len() as f64).ln().powi(2);
            holders.iter().for_each(|&index| sums[index] += weight);
            total += weight;
        }
    }
    // Among a few functions, the test's words mostly name the one that it calls.
    let trust = (count.ln() / MANY_DOCUMENTS.ln()).min(1.0);
    sums.into_iter().map(|sum| trust * sum / f64::max(total, f64::MIN_POSITIVE)).collect()
}
