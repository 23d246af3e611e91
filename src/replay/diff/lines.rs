//! Follows lines from one version of a file to another.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::facts::{Place, source_lines};
use crate::replay::Replay;

/// Past this, the lines that are left of two unlike files count as one edit.
const PATIENCE: Duration = Duration::from_secs(2);

/// The files whose text differs between two replays, in more than its line endings.
pub struct Versions(HashMap<String, [Vec<Line>; 2]>);

#[derive(Clone, Copy)]
struct Line {
    origin: Origin,
    indent: u32,
}

/// Lines of the two versions that have the same origin correspond.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// The left version's line with this index, perhaps moved or indented anew.
    Kept(usize),
    /// A line in the numbered stretch of edits. It has a rank there if the stretch has kept its length.
    Edited(usize, Option<usize>),
}

impl Versions {
    pub fn of(left: &Replay, right: &Replay) -> Self {
        let pairs = left.sources.iter().filter_map(|(file, text)| Some((file, text, right.sources.get(file)?)));
        Self(
            pairs
                .filter(|(_, a, b)| !source_lines(a).eq(source_lines(b)))
                .map(|(file, a, b)| (file.clone(), align(a, b)))
                .collect(),
        )
    }

    pub fn has_edits(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn changed_files(&self) -> Vec<String> {
        let mut files: Vec<_> = self.0.keys().cloned().collect();
        files.sort();
        files
    }

    pub fn same_line(&self, file: &str, left: u32, right: u32) -> bool {
        self.lines(file, left, right).map_or(left == right, |(left, right)| left.origin == right.origin)
    }

    pub fn same_statement(&self, left: &Place, right: &Place) -> bool {
        left.file == right.file
            && match self.lines(&left.file, left.line, right.line) {
                None => (left.line, left.column) == (right.line, right.column),
                Some((a, b)) => {
                    let same_column = left.column.wrapping_sub(a.indent) == right.column.wrapping_sub(b.indent);
                    a.origin == b.origin
                        && (same_column || left.column == right.column || matches!(a.origin, Origin::Edited(..)))
                }
            }
    }

    /// Whether a line is in an edit that leaves it no counterpart in the other version.
    pub fn is_unmatched(&self, side: usize, place: &Place) -> bool {
        let line = self.0.get(&*place.file).and_then(|lines| lines[side].get(place.line.checked_sub(1)? as usize));
        line.is_some_and(|line| matches!(line.origin, Origin::Edited(_, None)))
    }

    fn lines(&self, file: &str, left: u32, right: u32) -> Option<(Line, Line)> {
        let [a, b] = self.0.get(file)?;
        Some((*a.get(left.checked_sub(1)? as usize)?, *b.get(right.checked_sub(1)? as usize)?))
    }
}

fn align(left: &str, right: &str) -> [Vec<Line>; 2] {
    let whole = [left, right].map(|text| source_lines(text).collect::<Vec<_>>());
    let [old, new] = whole.each_ref().map(|lines| lines.iter().map(|line| line.trim()).collect::<Vec<_>>());
    let edits = capture_diff_slices_deadline(Algorithm::Patience, &old, &new, Some(Instant::now() + PATIENCE));
    let mut origins = [vec![None; old.len()], vec![None; new.len()]];
    let mut removed = HashMap::<_, VecDeque<_>>::new();
    for (tag, from, to) in edits.iter().map(|edit| edit.as_tag_tuple()) {
        if tag == DiffTag::Equal {
            for (a, b) in from.zip(to) {
                (origins[0][a], origins[1][b]) = (Some(Origin::Kept(a)), Some(Origin::Kept(a)));
            }
        } else {
            from.for_each(|a| removed.entry(old[a]).or_default().push_back(a));
        }
    }
    for (b, text) in new.iter().enumerate() {
        if origins[1][b].is_none()
            && let Some(a) = removed.get_mut(text).and_then(VecDeque::pop_front)
        {
            (origins[0][a], origins[1][b]) = (Some(Origin::Kept(a)), Some(Origin::Kept(a)));
        }
    }
    for (stretch, edit) in edits.iter().enumerate() {
        let [from, to] = [(0, edit.old_range()), (1, edit.new_range())]
            .map(|(side, range)| range.filter(|&line| origins[side][line].is_none()).collect::<Vec<_>>());
        let kept_length = from.len() == to.len();
        for (side, lines) in [from, to].into_iter().enumerate() {
            for (rank, line) in lines.into_iter().enumerate() {
                origins[side][line] = Some(Origin::Edited(stretch, kept_length.then_some(rank)));
            }
        }
    }
    [0, 1].map(|side| {
        let indent = |text: &str| text.chars().take_while(|c| c.is_whitespace()).count() as u32;
        let lines = origins[side].iter().flatten().zip(&whole[side]);
        lines.map(|(&origin, text)| Line { origin, indent: indent(text) }).collect()
    })
}
