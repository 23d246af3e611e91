//! Finds substrings of secrets, in a text or in a list of pieces, through an index of their 4-grams.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::classify::{Matches, Scope, Secret};
use super::randomness::{looks_random, mark_random_bytes};

const GRAM_LENGTH: usize = 4;
/// Random characters that a fragment needs if it consists of whole words or pieces.
const MIN_ALIGNED_LENGTH: u32 = 6;
/// Random characters that a fragment needs anywhere else.
const MIN_UNALIGNED_LENGTH: u32 = 8;
const FILTER_BITS: u32 = 16;

/// A secret as common string operations leave it, in ASCII lowercase.
#[derive(Debug)]
struct Variant {
    bytes: Vec<u8>,
    /// `random_counts[n]` is the number of random characters in `bytes[..n]`.
    random_counts: Vec<u32>,
    secret: Arc<Secret>,
}

/// A maximal common substring of the input and a variant.
struct Fragment<'a> {
    /// Range in the input.
    range: Range<usize>,
    variant: &'a Variant,
    /// Offset of `range.start` in the variant.
    offset: usize,
}

impl Fragment<'_> {
    /// `range` is a subrange of `self.range`.
    fn count_random(&self, range: Range<usize>) -> u32 {
        let count_before = |index: usize| self.variant.random_counts[self.offset + index - self.range.start];
        count_before(range.end) - count_before(range.start)
    }

    /// Removes the leading and trailing characters that are not random.
    fn trim_range(&self) -> Option<Range<usize>> {
        let is_random = |&index: &usize| self.count_random(index..index + 1) > 0;
        Some(self.range.clone().find(is_random)?..self.range.clone().rfind(is_random)? + 1)
    }
}

/// Consecutive characters, bytes or chunks that may concatenate to a secret.
#[derive(Default)]
pub struct Pieces {
    bytes: Vec<u8>,
    /// End offset of each piece in `bytes`.
    ends: Vec<usize>,
}

impl Pieces {
    pub fn push(&mut self, piece: &[u8]) {
        self.bytes.extend_from_slice(piece);
        self.ends.push(self.bytes.len());
    }

    /// Appends a byte or character code. Any other number interrupts a match.
    pub fn push_code(&mut self, code: f64) {
        match code as i32 {
            integer if f64::from(integer) != code => self.push_interruption(),
            byte @ -128..256 => self.push(&[byte as u8]),
            integer => match char::from_u32(integer.cast_unsigned()) {
                Some(character) => self.push(character.encode_utf8(&mut [0; 4]).as_bytes()),
                None => self.push_interruption(),
            },
        }
    }

    pub fn push_interruption(&mut self) {
        self.push(b"\xff\xfe\xff\xfe");
    }

    /// Returns the concatenation of the pieces in the index range `range`.
    pub fn concatenate(&self, range: Range<usize>) -> &[u8] {
        &self.bytes[self.get_offset(range.start)..self.get_offset(range.end)]
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    fn get_offset(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |previous| self.ends[previous])
    }

    /// Returns `None` if no piece has a separator.
    fn strip_separators(&self) -> Option<Self> {
        self.bytes.iter().find(|byte| is_separator(**byte))?;
        let mut stripped = Self::default();
        for index in 0..self.count() {
            stripped.bytes.extend(self.concatenate(index..index + 1).iter().filter(|byte| !is_separator(**byte)));
            stripped.ends.push(stripped.bytes.len());
        }
        Some(stripped)
    }
}

#[derive(Debug, Default)]
pub struct FragmentIndex {
    variants: Vec<Variant>,
    /// Maps a 4-gram to each `(variant index, offset)` at which it occurs.
    occurrences: FxHashMap<u32, Vec<(u32, u32)>>,
    /// Indexed by `get_filter_slot`. Rejects most 4-grams without a map lookup.
    filter: Vec<bool>,
}

impl FragmentIndex {
    pub fn new(secrets: &[Arc<Secret>]) -> Self {
        let mut index = Self { filter: vec![false; 1 << FILTER_BITS], ..Self::default() };
        let secrets = secrets.iter().filter(|secret| secret.scope != Scope::Stock);
        index.variants = secrets.flat_map(create_variants).collect();
        for (variant_index, variant) in index.variants.iter().enumerate() {
            for (offset, &bytes) in variant.bytes.array_windows().enumerate() {
                let gram = u32::from_be_bytes(bytes);
                index.occurrences.entry(gram).or_default().push((variant_index as u32, offset as u32));
                index.filter[get_filter_slot(gram)] = true;
            }
        }
        index
    }

    /// Whether `bytes` have a 4-gram of a secret, with or without their separators.
    pub fn has_gram(&self, bytes: &[u8]) -> bool {
        let (mut gram, mut stripped_gram) = (0_u32, 0_u32);
        bytes.iter().any(|&byte| {
            let lowercase = u32::from(byte.to_ascii_lowercase());
            gram = gram << 8 | lowercase;
            if !is_separator(byte) {
                stripped_gram = stripped_gram << 8 | lowercase;
            }
            self.get_occurrences(gram).is_some() || self.get_occurrences(stripped_gram).is_some()
        })
    }

    /// Whether `bytes` are a substring of any secret, however short.
    pub fn contains(&self, bytes: &[u8]) -> bool {
        let lowercase = bytes.to_ascii_lowercase();
        let finder = memchr::memmem::Finder::new(&lowercase);
        self.variants.iter().any(|variant| finder.find(&variant.bytes).is_some())
    }

    /// Returns the byte ranges of `text` that are fragments of a secret, even with separators inserted or removed.
    pub fn search_text(&self, text: &[u8]) -> Matches<'_> {
        let is_boundary = |index: usize| text.get(index).is_none_or(|&byte| is_separator(byte));
        let is_aligned = |range: &Range<usize>| is_boundary(range.start.wrapping_sub(1)) && is_boundary(range.end);
        let get_min_length = |range| if is_aligned(&range) { MIN_ALIGNED_LENGTH } else { MIN_UNALIGNED_LENGTH };
        let mut matches = Matches::new();
        if !self.has_gram(text) {
            return matches;
        }
        for fragment in self.find_fragments(text) {
            let range = fragment
                .trim_range()
                .filter(|range| fragment.count_random(range.clone()) >= get_min_length(range.clone()));
            // A secret that is not random is only recognizable as a whole, such as reversed or without its separators.
            // Several words without their separators can be an ordinary identifier, as `jwtSecret` is.
            let secret_bytes = &fragment.variant.secret.bytes;
            let is_whole = fragment.range.len() == fragment.variant.bytes.len()
                && fragment.range.len() >= MIN_UNALIGNED_LENGTH as usize
                && is_aligned(&fragment.range)
                && (secret_bytes.iter().any(u8::is_ascii_digit) || !secret_bytes.iter().copied().any(is_separator));
            let range = range.or(is_whole.then(|| fragment.range.clone()));
            matches.extend(range.map(|range| (range, &*fragment.variant.secret)));
        }
        let offsets: Vec<_> = (0..text.len()).filter(|&offset| !is_separator(text[offset])).collect();
        let stripped: Vec<_> = offsets.iter().map(|&offset| text[offset]).collect();
        for fragment in self.find_fragments(&stripped) {
            let is_isolated = |&offset: &usize| is_aligned(&(offset..offset + 1));
            let is_spaced_out = fragment.range.len() == fragment.variant.bytes.len()
                && offsets[fragment.range.clone()].iter().all(is_isolated);
            let range = fragment.trim_range().filter(|range| {
                fragment.count_random(range.clone()) >= get_min_length(offsets[range.start]..offsets[range.end - 1] + 1)
            });
            let Some(range) = is_spaced_out.then(|| fragment.range.clone()).or(range) else { continue };
            let words = offsets[range].chunk_by(|left, right| left + 1 == *right);
            matches.extend(words.map(|word| (word[0]..word[0] + word.len(), &*fragment.variant.secret)));
        }
        matches
    }

    /// Returns the sorted, disjoint index ranges of `pieces` that concatenate to a secret or to a fragment of one.
    ///
    /// With `is_truncated`, further pieces were omitted, so a prefix of any secret at the end is a match too.
    pub fn search_pieces(&self, pieces: &Pieces, is_truncated: bool) -> Matches<'_> {
        let mut matches = Matches::new();
        if !self.has_gram(&pieces.bytes) {
            return matches;
        }
        for pieces in [Some(pieces), pieces.strip_separators().as_ref()].into_iter().flatten() {
            let fragments = self.find_fragments(&pieces.bytes);
            matches.extend(fragments.iter().filter_map(|fragment| {
                Some((align_fragment(fragment, pieces, is_truncated)?, &*fragment.variant.secret))
            }));
        }
        matches.sort_by_key(|(range, _)| range.start);
        matches.dedup_by(|(next, _), (previous, _)| {
            let overlaps = next.start < previous.end;
            if overlaps {
                previous.end = previous.end.max(next.end);
            }
            overlaps
        });
        matches
    }

    fn get_occurrences(&self, gram: u32) -> Option<&Vec<(u32, u32)>> {
        if *self.filter.get(get_filter_slot(gram))? { self.occurrences.get(&gram) } else { None }
    }

    fn find_fragments(&self, input: &[u8]) -> Vec<Fragment<'_>> {
        let (mut fragments, mut gram) = (Vec::new(), 0_u32);
        for (last, byte) in input.iter().enumerate() {
            gram = gram << 8 | u32::from(byte.to_ascii_lowercase());
            let Some((start, occurrences)) = last.checked_sub(GRAM_LENGTH - 1).zip(self.get_occurrences(gram)) else {
                continue;
            };
            for &(variant_index, offset) in occurrences {
                let (variant, offset) = (&self.variants[variant_index as usize], offset as usize);
                let is_continuation =
                    start > 0 && offset > 0 && input[start - 1].to_ascii_lowercase() == variant.bytes[offset - 1];
                if !is_continuation {
                    let pairs = input[start..].iter().zip(&variant.bytes[offset..]);
                    let length =
                        pairs.take_while(|(actual, expected)| actual.to_ascii_lowercase() == **expected).count();
                    fragments.push(Fragment { range: start..start + length, variant, offset });
                }
            }
        }
        fragments
    }
}

/// Returns the index range of the `pieces` that lie within `fragment`, or `None` if they could be a coincidence.
fn align_fragment(fragment: &Fragment, pieces: &Pieces, is_truncated: bool) -> Option<Range<usize>> {
    let Range { start, end } = fragment.range;
    let get_byte_range = |index: usize| pieces.get_offset(index)..pieces.ends[index];
    let first = pieces.ends.partition_point(|&piece_end| piece_end <= start);
    let first = first + usize::from(pieces.get_offset(first) < start);
    let candidates = first..pieces.ends.partition_point(|&piece_end| piece_end <= end);
    let last = candidates.clone().rfind(|&index| !get_byte_range(index).is_empty())?;
    let bytes = pieces.get_offset(first)..pieces.ends[last];
    if fragment.count_random(bytes.clone()) >= MIN_ALIGNED_LENGTH {
        // A word at either end, such as the `live` of `sk_live_…`, stays readable.
        let is_secret =
            |&index: &usize| get_byte_range(index).len() == 1 || fragment.count_random(get_byte_range(index)) > 0;
        return Some(candidates.clone().find(is_secret)?..candidates.clone().rfind(is_secret)? + 1);
    }
    let is_prefix = fragment.offset == 0 && bytes.start == start && bytes.len() >= GRAM_LENGTH;
    let is_complete = bytes.len() == fragment.variant.bytes.len() || is_truncated && bytes.end == pieces.bytes.len();
    let is_secret = last > first || pieces.bytes[bytes].eq_ignore_ascii_case(&fragment.variant.secret.bytes);
    let neighbors = [pieces.bytes[..start].last(), pieces.bytes.get(end)];
    let is_in_word =
        fragment.variant.secret.scope == Scope::Word && neighbors.into_iter().flatten().any(u8::is_ascii_alphanumeric);
    (is_prefix && is_complete && is_secret && !is_in_word).then_some(first..last + 1)
}

fn create_variants(secret: &Arc<Secret>) -> Vec<Variant> {
    let text = secret.decode_text();
    let is_binary = text.as_bytes() != secret.bytes;
    let is_random = is_binary || looks_random(&secret.bytes);
    let mut sources = vec![secret.bytes.clone()];
    if !is_binary && !text.is_ascii() {
        sources
            .extend(secret.encode_latin1().into_iter().chain([text.to_uppercase().into(), text.to_lowercase().into()]));
    }
    let mut variants = IndexSet::new();
    for source in sources {
        let flags = if is_random { mark_random_bytes(&source) } else { vec![false; source.len()] };
        let original: Vec<_> = source.iter().map(u8::to_ascii_lowercase).zip(flags).collect();
        let filter_bytes = |predicate: &mut dyn FnMut(u8) -> bool| {
            Vec::from_iter(original.iter().zip(&source).filter(|(_, byte)| predicate(**byte)).map(|(entry, _)| *entry))
        };
        // A recording logs a variable only when it changes.
        let mut deduplicated = original.clone();
        deduplicated.dedup_by_key(|(byte, _)| *byte);
        let mut derived = vec![deduplicated, filter_bytes(&mut |byte| !is_separator(byte))];
        if is_random || source.len() >= MIN_UNALIGNED_LENGTH as usize {
            // The characters as the items of a set, and as an object's keys, among which digits are moved to the front.
            for has_digits in [true, false] {
                let mut is_seen = [false; 256];
                let mut is_first = |byte: u8| !std::mem::replace(&mut is_seen[usize::from(byte)], true);
                derived.push(filter_bytes(&mut |byte| (has_digits || !byte.is_ascii_digit()) && is_first(byte)));
            }
        }
        // The bytes as hex, for a list of their digit pairs. Each pair counts as one random character.
        let pair_flags = original.iter().flat_map(|(_, is_random)| [false, *is_random]);
        derived.extend((secret.scope <= Scope::Data).then(|| hex::encode(&source).bytes().zip(pair_flags).collect()));
        let reversed = [&original, &derived[0]].map(|entries| Vec::from_iter(entries.iter().rev().copied()));
        // A variant that is much shorter than the secret would match ordinary text.
        let min_length = source.len().min(MIN_ALIGNED_LENGTH as usize);
        variants.extend(
            [original].into_iter().chain(derived).chain(reversed).filter(|entries| entries.len() >= min_length),
        );
    }
    let create_variant = |entries: Vec<(u8, bool)>| {
        let counts = entries.iter().scan(0, |count, (_, is_random)| {
            *count += u32::from(*is_random);
            Some(*count)
        });
        let random_counts = [0].into_iter().chain(counts).collect();
        Variant { bytes: entries.iter().map(|(byte, _)| *byte).collect(), random_counts, secret: secret.clone() }
    };
    variants.into_iter().map(create_variant).collect()
}

fn is_separator(byte: u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric()
}

fn get_filter_slot(gram: u32) -> usize {
    (gram.wrapping_mul(0x9e37_79b1) >> (u32::BITS - FILTER_BITS)) as usize
}
