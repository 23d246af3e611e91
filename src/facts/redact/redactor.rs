//! Hides secrets in one text or value, and names the variables that they came from.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use sha2::{Digest, Sha256};

use super::classify::{Matches, Scope, Secret, extract_secrets, get_scope, is_secret_name};
use super::encoding::{Encoding, MIN_PART_BYTES};
use super::escapes::search_unescaped;
use super::fragments::{FragmentIndex, Pieces};
use super::lists::{List, extract_lists, parse_number};
use super::pattern::patterns;
use super::randomness::looks_random;
use crate::facts::{Bindings, Detail, Kind, Value};

patterns! {
    /// An ellipsis, with the quote that may separate it from the truncated text.
    ELLIPSIS = r#"(?:\\*['"])?(?:…|\.\.\.)(?:\\*['"])?| \.\.\."#;
    /// Indicates that a value's JSON may hold a secret that is escaped, truncated or listed as bytes.
    INDIRECTION = r#"[\\%&]|…|\.\.\.|"type":"(string|typed-array)"|"text":"[^"]*","cut"|\d,\d+,\d+,\d|","[^"]","[^"]",""#;
}
/// The replacement of a secret.
pub const REDACTED: &str = "[redacted]";

#[derive(Clone, Debug, Default)]
pub struct Redactor {
    secrets: Vec<Arc<Secret>>,
    encodings: Vec<Encoding>,
    /// Matches `encodings`. `None` if there are no secrets.
    matcher: Option<AhoCorasick>,
    fragments: Arc<FragmentIndex>,
    /// Key of the fingerprints.
    key: [u8; 32],
}

/// What was hidden in one value or text.
#[derive(Default)]
struct Hidden {
    variables: BTreeSet<String>,
    /// Input of the fingerprint: each hidden range, prefixed with its length.
    bytes: Vec<u8>,
}

impl Hidden {
    /// `matches` are sorted ranges of `bytes`.
    fn add(&mut self, bytes: &[u8], matches: &Matches) {
        self.variables.extend(matches.iter().map(|(_, secret)| secret.variable.to_string()));
        if let (Some((first, _)), Some(end)) = (matches.first(), matches.iter().map(|(range, _)| range.end).max()) {
            self.bytes.extend((end - first.start).to_le_bytes().iter().chain(&bytes[first.start..end]));
        }
    }
}

impl Redactor {
    /// Takes `(name, value, is_example)` for each variable. An example holds no secret unless it looks random.
    pub fn new<'a>(
        variables: impl IntoIterator<Item = (&'a str, &'a str, bool)>,
        key: impl FnOnce() -> [u8; 32],
    ) -> Self {
        let mut secrets = Vec::new();
        for (name, value, is_example) in variables {
            for bytes in extract_secrets(name, value).into_iter().filter(|bytes| !is_example || looks_random(bytes)) {
                secrets.extend(get_scope(&bytes).map(|scope| Arc::new(Secret { variable: name.into(), bytes, scope })));
            }
        }
        if secrets.is_empty() { Self::default() } else { Self::from_secrets(secrets, key()) }
    }

    /// Adds the secrets of `other`.
    pub(crate) fn extend(&mut self, other: &Self) {
        if other.secrets.iter().any(|secret| self.secrets.binary_search(secret).is_err()) {
            *self = Self::from_secrets([&self.secrets[..], &other.secrets].concat(), other.key);
        }
    }

    fn from_secrets(mut secrets: Vec<Arc<Secret>>, key: [u8; 32]) -> Self {
        secrets.sort();
        secrets.dedup();
        let mut encodings: Vec<_> = secrets.iter().flat_map(Encoding::generate_all).collect();
        encodings.sort();
        encodings.dedup();
        // The default for a few patterns is a DFA, which takes megabytes for one long key.
        let matcher = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .ascii_case_insensitive(true)
            .build(encodings.iter().map(|encoding| &encoding.bytes));
        let fragments = Arc::new(FragmentIndex::new(&secrets));
        Self { matcher: Some(matcher.expect("secrets fit in memory")), secrets, encodings, fragments, key }
    }

    /// Returns `None` if there are no secrets.
    pub(super) fn get_fragment_index(&self) -> Option<&Arc<FragmentIndex>> {
        self.matcher.as_ref().map(|_| &self.fragments)
    }

    /// For output and messages.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.hide(text, Scope::Word, &mut Hidden::default())
    }

    /// For the start of a longer text. The cut is moved back to before any secret that it may have split.
    pub fn cut_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.text(&text[..text.floor_char_boundary(self.find_safe_length(text.as_bytes()))])
    }

    /// For code, where words and numbers stay. Line breaks are kept, so that lines keep their numbers.
    pub fn source<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.hide(text, Scope::Everywhere, &mut Hidden::default())
    }

    /// For the name of a test or a watch. Names that differ still do.
    pub fn name(&self, name: &str) -> String {
        self.source(name).into_owned() + &self.format_tag(name, Scope::Everywhere)
    }

    /// For an error's message. Its first line, which `diff` compares, says what was hidden in it.
    pub fn message(&self, text: &str, is_cut: bool) -> String {
        let mut shown = if is_cut { self.cut_text(text) } else { self.text(text) }.into_owned();
        let tag = self.format_tag(text.lines().next().unwrap_or_default(), Scope::Word);
        shown.insert_str(shown.find('\n').unwrap_or(shown.len()), &tag);
        shown
    }

    pub fn in_place(&self, text: &mut String) {
        *text = self.text(text).into_owned();
    }

    pub fn bindings(&self, bindings: &mut Bindings) {
        bindings.iter_mut().for_each(|(name, value)| self.member(name, value));
    }

    pub fn value(&self, value: &mut Value) {
        self.member("", value);
    }

    /// A cheap prefilter: false only if the value `json` has nothing to redact.
    pub fn may_be_in(&self, json: &str) -> bool {
        self.matcher.as_ref().is_some_and(|matcher| {
            matcher.is_match(json) || INDIRECTION.is_match(json.as_bytes()) || self.fragments.has_gram(json.as_bytes())
        })
    }

    /// Redacts the `value` of the variable, watch or field `name`.
    pub fn member(&self, name: &str, value: &mut Value) {
        if !self.may_be_in(value.json()) {
            return;
        }
        let (scope, mut hidden) = (if is_secret_name(name) { Scope::Stock } else { Scope::Word }, Hidden::default());
        // A short number is a count more often than a secret.
        let (scalar, scope) = value.as_string().map_or((value.json().into(), Scope::Data), |text| (text, scope));
        let mut matches = self.find_whole(scalar.as_bytes(), scope);
        matches.retain(|(range, _)| range.len() == scalar.len());
        hidden.add(scalar.as_bytes(), &matches);
        let replacement = (!matches.is_empty()).then(|| Detail { kind: Kind::Redacted, ..Detail::default() });
        let Some(mut detail) = replacement.or_else(|| value.opened()) else { return };
        let original = detail.clone();
        self.redact_detail(&mut detail, &mut hidden);
        if !hidden.variables.is_empty() {
            detail.redacted = detail.kind != Kind::Redacted;
            detail.fingerprint = Some(self.compute_fingerprint(&hidden));
            detail.secrets = hidden.variables.into_iter().collect();
        }
        if detail != original {
            *value = detail.into();
        }
    }

    fn redact_detail(&self, detail: &mut Detail, hidden: &mut Hidden) {
        let is_text_truncated = detail.is_text_cut();
        if let Some(text) = &mut detail.text {
            let end = if is_text_truncated { self.find_safe_length(text.as_bytes()) } else { text.len() };
            *text = self.hide(&text[..text.floor_char_boundary(end)], Scope::Word, hidden).into();
        }
        for name in [&mut detail.name, &mut detail.class, &mut detail.reason].into_iter().flatten() {
            *name = self.hide(name, Scope::Everywhere, hidden).into();
        }
        for (name, mut value) in detail.fields.as_mut().map(std::mem::take).into_iter().flatten() {
            self.member(&name, &mut value);
            insert_field(detail, self.hide(&name, Scope::Word, hidden).into_owned(), value);
        }
        for (key, value) in detail.entries.iter_mut().flatten() {
            self.member(&key.as_string().unwrap_or_default(), value);
            self.value(key);
        }
        if let Some(items) = &mut detail.items {
            let is_truncated = detail.length > Some(items.len() as u64);
            self.redact_items(items, is_truncated, hidden);
        }
    }

    fn redact_items(&self, items: &mut Vec<Value>, is_truncated: bool, hidden: &mut Hidden) {
        let parse_byte =
            |item: &Value| item.json().parse().or_else(|_| item.json().parse().map(i8::cast_unsigned)).ok();
        let matches = if let Some(mut bytes) = items.iter().map(parse_byte).collect::<Option<Vec<u8>>>() {
            if is_truncated {
                bytes.truncate(self.find_safe_length(&bytes));
                items.truncate(bytes.len());
            }
            let matches = self.find_in_bytes(&bytes);
            hidden.add(&bytes, &matches);
            matches
        } else {
            let mut pieces = Pieces::default();
            for item in items.iter_mut() {
                match (item.as_string(), item.json().parse()) {
                    (Some(text), _) => pieces.push(text.as_bytes()),
                    (None, Ok(code)) => pieces.push_code(code),
                    (None, Err(_)) => pieces.push_interruption(),
                }
                self.value(item);
            }
            let mut matches = self.fragments.search_pieces(&pieces, is_truncated);
            // An item that is a match by itself has been redacted, with a fingerprint of its own.
            matches.retain(|(range, _)| range.len() > 1);
            for (range, secret) in &matches {
                let bytes = pieces.concatenate(range.clone());
                hidden.add(bytes, &vec![(0..bytes.len(), *secret)]);
            }
            matches
        };
        for (range, _) in matches {
            let fingerprint = Some(self.compute_fingerprint(hidden));
            items[range].fill(Detail { kind: Kind::Redacted, fingerprint, ..Detail::default() }.into());
        }
    }

    /// The first part identifies the key, and so tells whether two fingerprints are comparable.
    fn compute_fingerprint(&self, hidden: &Hidden) -> String {
        let digest = |bytes: &[u8]| hex::encode(Sha256::new().chain_update(self.key).chain_update(bytes).finalize());
        format!("{:.6}-{:.10}", digest(b""), digest(&hidden.bytes))
    }

    /// Returns ` (VARIABLE #fingerprint)`, or an empty string if `text` has no secret.
    fn format_tag(&self, text: &str, scope: Scope) -> String {
        let mut hidden = Hidden::default();
        self.hide(text, scope, &mut hidden);
        let variables = Vec::from_iter(hidden.variables.clone()).join(", ");
        if variables.is_empty() { variables } else { format!(" ({variables} #{})", self.compute_fingerprint(&hidden)) }
    }

    /// Replaces the secrets whose scope is at least as wide as `scope`, and adds them to `hidden`.
    fn hide<'a>(&self, text: &'a str, scope: Scope, hidden: &mut Hidden) -> Cow<'a, str> {
        if self.matcher.is_none() {
            return Cow::Borrowed(text);
        }
        let is_data = scope > Scope::Everywhere;
        let mut matches = search_unescaped(text.as_bytes(), |bytes| {
            let fragments = if is_data { self.fragments.search_text(bytes) } else { Vec::new() };
            [self.find_whole(bytes, scope), self.find_truncated(bytes, scope), fragments].concat()
        });
        matches.extend(extract_lists(text.as_bytes()).iter().flat_map(|list| self.find_in_list(list, scope)));
        matches.sort_by_key(|(range, _)| range.start);
        hidden.add(text.as_bytes(), &matches);
        let (mut output, mut copied_end) = (String::new(), 0);
        for (range, _) in matches {
            let (start, end) = (text.floor_char_boundary(range.start), text.ceil_char_boundary(range.end));
            if start >= copied_end {
                output.extend([&text[copied_end..start], REDACTED]);
            }
            output.extend(text[start.max(copied_end)..end.max(copied_end)].matches('\n'));
            copied_end = copied_end.max(end);
        }
        if copied_end == 0 { Cow::Borrowed(text) } else { Cow::Owned(output + &text[copied_end..]) }
    }

    /// Finds the complete encodings that are in `scope`, and those of any scope that are a URL's password.
    fn find_whole(&self, bytes: &[u8], scope: Scope) -> Matches<'_> {
        let candidates = self.matcher.iter().flat_map(|matcher| matcher.find_overlapping_iter(bytes));
        let matches = candidates.filter_map(|candidate| {
            let encoding = &self.encodings[candidate.pattern()];
            let (range, secret) = encoding.extend_match(bytes, candidate.range());
            let neighbors = [bytes[..range.start].last(), bytes.get(range.end)];
            let is_in_word =
                encoding.scope >= Scope::Word && neighbors.into_iter().flatten().any(u8::is_ascii_alphanumeric);
            let is_password = neighbors == [Some(&b':'), Some(&b'@')];
            (encoding.scope <= scope && !is_in_word || is_password).then_some((range, secret))
        });
        matches.collect()
    }

    /// Returns the encodings in `scope` that are long enough for a prefix or suffix to be distinctive.
    fn get_long_encodings(&self, scope: Scope) -> impl Iterator<Item = &Encoding> {
        self.encodings.iter().filter(move |encoding| {
            encoding.scope <= scope.min(Scope::Data) && encoding.min_part < encoding.bytes.len()
        })
    }

    /// Finds a prefix of a secret before an ellipsis, or a suffix after one. In source code, `...` is a spread.
    fn find_truncated(&self, bytes: &[u8], scope: Scope) -> Matches<'_> {
        let mut matches = Vec::new();
        for dots in ELLIPSIS.find_iter(bytes).filter(|dots| scope > Scope::Everywhere || dots.as_bytes() != b"...") {
            for encoding in self.get_long_encodings(scope) {
                let parts =
                    [encoding.find_trailing_prefix(&bytes[..dots.start()]), encoding.find_suffix_at(bytes, dots.end())];
                let parts = parts.into_iter().flatten().filter(|part| part.len() >= encoding.min_part);
                matches.extend(parts.map(|part| encoding.extend_match(bytes, part)));
            }
        }
        matches
    }

    /// Finds the secrets and fragments in a buffer, and the prefix of a secret at its end.
    fn find_in_bytes(&self, bytes: &[u8]) -> Matches<'_> {
        let mut pieces = Pieces::default();
        bytes.chunks(1).for_each(|byte| pieces.push(byte));
        let mut matches = search_unescaped(bytes, |bytes| self.find_whole(bytes, Scope::Word));
        matches
            .extend(self.find_trailing_prefixes(bytes).into_iter().filter(|(range, _)| range.len() >= MIN_PART_BYTES));
        matches.extend(self.fragments.search_pieces(&pieces, false));
        matches.sort_by_key(|(range, _)| range.start);
        matches
    }

    /// Finds the literals of `list` that are the bytes, characters or chunks of a secret.
    fn find_in_list(&self, List { literals, has_numbers }: &List, scope: Scope) -> Matches<'_> {
        if !has_numbers && scope == Scope::Everywhere {
            return Vec::new();
        }
        let mut pieces = Pieces::default();
        for literal in literals {
            match parse_number(literal.content).filter(|_| *has_numbers) {
                Some(number) => pieces.push(&[u8::try_from(number).unwrap_or(0)]),
                None => pieces.push(literal.content),
            }
        }
        let (count, omitted_count) = (literals.len(), literals.last().and_then(|literal| literal.omitted_count));
        let mut matches = if *has_numbers && count >= MIN_PART_BYTES {
            self.find_in_bytes(pieces.concatenate(0..count))
        } else {
            self.fragments.search_pieces(&pieces, omitted_count.is_some())
        };
        // Even a very short prefix is no coincidence if the list has the length of the secret.
        matches.extend(self.secrets.iter().filter_map(|secret| {
            let prefix = &secret.bytes[..secret.bytes.len().checked_sub(omitted_count?)?];
            let indices = count.checked_sub(prefix.len())?..count;
            pieces.concatenate(indices.clone()).eq_ignore_ascii_case(prefix).then_some((indices, &**secret))
        }));
        matches.retain(|(_, secret)| secret.scope <= scope);
        let ranges = matches
            .into_iter()
            .flat_map(|(indices, secret)| literals[indices].iter().map(move |literal| (literal.range.clone(), secret)));
        ranges.collect()
    }

    fn find_trailing_prefixes(&self, bytes: &[u8]) -> Matches<'_> {
        self.get_long_encodings(Scope::Data)
            .filter_map(|encoding| Some(encoding.extend_match(bytes, encoding.find_trailing_prefix(bytes)?)))
            .collect()
    }

    /// Returns the greatest length at which `bytes` do not end inside what may be a secret.
    fn find_safe_length(&self, bytes: &[u8]) -> usize {
        let prefixes = search_unescaped(bytes, |bytes| self.find_trailing_prefixes(bytes));
        let end = prefixes.iter().map(|(range, _)| range.start).min().unwrap_or(bytes.len());
        let whole = search_unescaped(bytes, |bytes| self.find_whole(bytes, Scope::Data));
        whole.iter().filter(|(range, _)| range.start < end).map(|(range, _)| range.end).fold(end, usize::max)
    }
}

/// Appends a field to `detail`. Redaction can make names equal, so `name` gets a suffix of primes until it is unique.
pub(super) fn insert_field(detail: &mut Detail, mut name: String, value: Value) {
    let fields = detail.fields.get_or_insert_default();
    while fields.contains_key(&name) {
        name.push('\'');
    }
    fields.insert(name, value);
}
