//! How particular each statement and branch is to the tests that fail.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::facts::{Site, TestState};
use crate::replay::Replay;
use crate::replay::recording::{Pass, Survey};

#[derive(Clone, Copy, Default)]
pub struct Coverage {
    pub failing: u32,
    pub passing: u32,
}

pub struct Spectrum<'s> {
    survey: &'s Survey,
    pub all: Coverage,
    by_pass: FxHashMap<Pass, Coverage>,
}

impl<'s> Spectrum<'s> {
    pub fn new(replay: &Replay, survey: &'s Survey) -> Self {
        let keys = |state| replay.tests_in(state).map(|test| test.key()).collect::<FxHashSet<_>>();
        let (failed, passed) = (keys(TestState::Failed), keys(TestState::Passed));
        let mut spectrum = Self { survey, all: Coverage::default(), by_pass: FxHashMap::default() };
        for (test, (_, passes)) in survey.tests.iter().filter(|(test, _)| test.attempt == Some(1)) {
            let has_failed = failed.contains(&test.key());
            let has_passed = !has_failed && passed.contains(&test.key());
            let count = |coverage: &mut Coverage| {
                coverage.failing += u32::from(has_failed);
                coverage.passing += u32::from(has_passed);
            };
            count(&mut spectrum.all);
            passes.iter().for_each(|&pass| count(spectrum.by_pass.entry(pass).or_default()));
        }
        spectrum
    }

    pub fn coverage(&self, file: &str, site: Site, outcome: Option<bool>) -> Coverage {
        let pass =
            self.survey.files.get_index_of(file).map(|file| Pass { file, span: (site.start, site.end), outcome });
        pass.and_then(|pass| self.by_pass.get(&pass)).copied().unwrap_or_default()
    }

    /// Ochiai's measure, from 0 to 1.
    pub fn suspicion(&self, Coverage { failing, passing }: Coverage) -> f64 {
        f64::from(failing) / (f64::from(self.all.failing.max(1)) * f64::from((failing + passing).max(1))).sqrt()
    }

    /// From 0, if every passing test ran it, to 1, if none did.
    pub fn rarity(&self, coverage: Coverage) -> f64 {
        1.0 - f64::from(coverage.passing + 1).ln() / f64::from(self.all.passing + 2).ln()
    }
}
