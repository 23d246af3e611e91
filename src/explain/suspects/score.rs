//! Weighs the evidence against each candidate.

use rustc_hash::FxHashMap;

use super::candidates::{Candidate, Occurrence, unit_of};
use super::spectrum::Spectrum;
use super::words::{UnitWords, Words, overlaps, words};
use crate::facts::TestKey;
use crate::source::flow::{Cursor, Id};

/// Each is from 0 to about 1.
#[derive(Clone, Copy)]
enum Signal {
    /// Of its most suspicious statement or branch.
    Suspicion,
    /// Of its rarest statement or branch, and of its commonest.
    Rarity,
    EntryRarity,
    /// How near it is in the slice, by values alone and by branches too.
    ValueSlice,
    Slice,
    /// The origin ends in it.
    MadeIt,
    /// The origin leads through it, and it has no branch.
    OnlyPassedOn,
    KeptFromRunning,
    OnStack,
    /// It ran since the last assertion that passed, and some of it only since then.
    Recent,
    New,
    /// Words of the test's name, its code or its error's message, in the function's name, code, comments or path.
    TitleInName,
    TitleInCode,
    TitleAround,
    TitleInPath,
    TestInCode,
    MessageInCode,
    SameFileName,
    Size,
    Depth,
    Nested,
    /// See `signs.rs`.
    WrongPiece,
    Disturbed,
    Changed,
    ChangedLine,
    ChangedInSlice,
    Diverged,
}

/// `docs/reference/replays.md` says how these were fitted.
/// The last five are set and not fitted, and those of changes outweigh the rest.
const WEIGHTS: [(Signal, f64); 27] = [
    (Signal::Suspicion, 1.6),
    (Signal::Rarity, 1.7),
    (Signal::EntryRarity, 1.1),
    (Signal::ValueSlice, 0.9),
    (Signal::Slice, 1.0),
    (Signal::MadeIt, 0.4),
    (Signal::KeptFromRunning, 1.1),
    (Signal::OnStack, 1.1),
    (Signal::Recent, 0.4),
    (Signal::New, 0.7),
    (Signal::TitleInName, 0.5),
    (Signal::TitleInCode, 1.3),
    (Signal::TestInCode, 0.5),
    (Signal::SameFileName, 1.3),
    (Signal::TitleInPath, 1.1),
    (Signal::Size, 0.5),
    (Signal::Depth, 0.1),
    (Signal::WrongPiece, 3.1),
    (Signal::Disturbed, 3.1),
    (Signal::MessageInCode, 1.1),
    (Signal::TitleAround, 1.3),
    (Signal::Nested, 0.7),
    (Signal::OnlyPassedOn, -1.0),
    (Signal::ChangedInSlice, 6.0),
    (Signal::Changed, 12.0),
    (Signal::ChangedLine, 1.0),
    (Signal::Diverged, 5.5),
];

/// What a failure says apart from its steps.
pub struct Clues<'c, 'a> {
    pub spectrum: &'c Spectrum<'c>,
    /// The test that failed, or `None` for a failure outside any test.
    pub test: Option<TestKey<'c>>,
    pub title: &'c str,
    pub is_origin_inferred: bool,
    pub message: &'c str,
    pub test_file: &'c str,
    pub test_code: &'c str,
    /// The nodes of the origin's links, newest first.
    pub origin: Vec<Cursor<'a>>,
    /// The statements on the stack at the throw, innermost first.
    pub stack: Vec<Cursor<'a>>,
    /// What the innermost of those did.
    pub on_top: &'static str,
    /// The function whose call behaved otherwise than in another revision.
    pub diverged: Option<Cursor<'a>>,
}

pub fn nearness(distance: Option<u32>) -> f64 {
    distance.map_or(0.0, |distance| 1.0 / (1.0 + f64::from(distance) / 12.0))
}

/// By file, node and name. The failures of a run share these.
pub type KnownWords<'a> = FxHashMap<(&'a str, Id, &'a str), UnitWords>;

/// Each candidate's score, in their order.
pub fn scores<'a>(candidates: &[Candidate<'a>], clues: &Clues<'_, 'a>, known: &mut KnownWords<'a>) -> Vec<f64> {
    let stem =
        |file: &str| file.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default().to_lowercase();
    let key = |one: &Candidate<'a>| (one.file, one.unit.id, one.name);
    for one in candidates {
        known.entry(key(one)).or_insert_with(|| UnitWords::of(one.unit, one.name, one.file));
    }
    let units: Vec<_> = candidates.iter().map(|one| &known[&key(one)]).collect();
    let overlaps = |query: &str, part: fn(&UnitWords) -> &Words| {
        overlaps(&words(query), &Vec::from_iter(units.iter().map(|unit| part(unit))))
    };
    let title_in_name = overlaps(clues.title, |unit| &unit.name);
    let title_around = overlaps(clues.title, |unit| &unit.surroundings);
    let title_in_path = overlaps(&format!("{} {}", clues.title, clues.test_file), |unit| &unit.path);
    let [title_in_code, test_in_code, message_in_code] =
        [clues.title, clues.test_code, clues.message].map(|query| overlaps(query, |unit| &unit.code));
    let spectrum = clues.spectrum;
    let signal = |signal: Signal, index: usize| {
        let candidate = &candidates[index];
        let most = |of: &dyn Fn(&Occurrence) -> f64| candidate.occurrences.iter().map(of).fold(0.0, f64::max);
        let is_own = |node: &Cursor| unit_of(*node) == candidate.unit;
        let scaled = |count: usize, most: f64| (1.0 + count as f64).ln() / most.ln();
        match signal {
            Signal::Suspicion => most(&|one| spectrum.suspicion(one.coverage)),
            Signal::Rarity => most(&|one| spectrum.rarity(one.coverage)),
            Signal::EntryRarity => 1.0 - most(&|one| 1.0 - spectrum.rarity(one.coverage)),
            Signal::ValueSlice => most(&|one| nearness(one.by_values)),
            Signal::Slice => most(&|one| nearness(one.by_any)),
            Signal::MadeIt => clues.origin.last().is_some_and(is_own).into(),
            Signal::KeptFromRunning => most(&|one| nearness(one.kept_from.map(|(distance, _)| distance))),
            Signal::OnStack => {
                clues.stack.iter().position(is_own).map_or(0.0, |depth| 1.0 / (1.0 + depth as f64).sqrt())
            }
            Signal::Recent => most(&|one| one.is_recent.into()),
            Signal::New => most(&|one| one.is_new.into()),
            Signal::TitleInName => title_in_name[index],
            Signal::TitleInCode => title_in_code[index],
            Signal::TestInCode => test_in_code[index],
            Signal::SameFileName => (stem(candidate.file) == stem(clues.test_file)).into(),
            Signal::TitleInPath => title_in_path[index],
            Signal::Size => scaled(units[index].size, 1000.0),
            Signal::Depth => scaled(candidate.depth as usize, 30.0),
            Signal::WrongPiece => most(&|one| one.piece.unwrap_or_default()),
            Signal::Disturbed => most(&|one| one.is_disturbed.into()),
            Signal::MessageInCode => message_in_code[index],
            Signal::TitleAround => title_around[index],
            Signal::Nested => (candidate.unit.function().id != 0).into(),
            Signal::OnlyPassedOn => {
                let is_on_the_way = clues.origin.iter().any(is_own) && !clues.origin.last().is_some_and(is_own);
                (is_on_the_way && candidate.occurrences.iter().all(|one| one.node.statement() == one.node)).into()
            }
            Signal::ChangedInSlice => most(&|one| (one.from_change.is_some() && one.by_any.is_some()).into()),
            Signal::Changed => most(&|one| one.from_change.is_some().into()),
            Signal::ChangedLine => most(&|one| (one.from_change == Some(0)).into()),
            Signal::Diverged => (clues.diverged == Some(candidate.unit)).into(),
        }
    };
    (0..candidates.len())
        .map(|index| WEIGHTS.iter().map(|&(name, weight)| weight * signal(name, index)).sum())
        .collect()
}
