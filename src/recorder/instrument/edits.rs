//! Collects what is put into a script. Nothing is ever taken out, and no line is added.

use std::borrow::Cow;
use std::fmt;

use oxc_span::Span;

/// White space to JavaScript. The runtime finds what lies between these, and takes it out of a function's text.
const START_MARK: &str = "\x0b\x0c\x0b";
const END_MARK: &str = "\x0c\x0c\x0b";

pub fn marked(text: &str) -> String {
    [START_MARK, text, END_MARK].concat()
}

/// The index of a function within its script. It is displayed as a placeholder for the function's id, which depends
/// on the scripts that were loaded before. Line breaks delimit it, since an insertion has no others.
#[derive(Clone, Copy)]
pub struct FunctionIndex(pub usize);

impl fmt::Display for FunctionIndex {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "\n{}\n", self.0)
    }
}

/// Replaces each [`FunctionIndex`] in `insertion` with the function's id. The script's ids start at `first_id`.
pub fn relocate_functions(insertion: &str, first_id: usize) -> Cow<'_, str> {
    if !insertion.contains('\n') {
        return insertion.into();
    }
    let relocate = |(position, piece): (usize, _)| match str::parse::<usize>(piece) {
        Ok(index) if position % 2 == 1 => Cow::Owned((first_id + index).to_string()),
        _ => Cow::Borrowed(piece),
    };
    insertion.split('\n').enumerate().map(relocate).collect::<String>().into()
}

#[derive(Default)]
pub struct Edits {
    /// At one offset, what closes comes first, from the inside out, and then what opens, from the outside in.
    edits: Vec<(u32, i64, String)>,
}

impl Edits {
    /// Outer code must be edited before the code inside it.
    pub fn before(&mut self, offset: u32, text: impl Into<String>) {
        self.edits.push((offset, self.edits.len() as i64 + 1, text.into()));
    }

    pub fn after(&mut self, offset: u32, text: impl Into<String>) {
        self.edits.push((offset, -(self.edits.len() as i64) - 1, text.into()));
    }

    pub fn around(&mut self, span: Span, opening: impl Into<String>, closing: impl Into<String>) {
        if span.is_empty() {
            self.before(span.start, opening.into() + &closing.into());
        } else {
            self.before(span.start, opening);
            self.after(span.end, closing);
        }
    }

    /// One marked text for each byte offset, in order.
    pub fn finish(mut self) -> Vec<(u32, String)> {
        self.edits.sort_unstable_by_key(|&(offset, order, _)| (offset, order));
        let joined = |edits: &[(u32, i64, String)]| {
            let length = edits.iter().map(|(.., text)| text.len()).sum::<usize>();
            let mut joined = String::with_capacity(START_MARK.len() + length + END_MARK.len());
            joined
                .extend([START_MARK].into_iter().chain(edits.iter().map(|(.., text)| text.as_str())).chain([END_MARK]));
            (edits[0].0, joined)
        };
        self.edits.chunk_by(|a, b| a.0 == b.0).map(joined).collect()
    }
}
