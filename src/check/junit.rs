//! JUnit reports, which CI systems read.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::replay::write_output;

#[derive(Clone, Debug, Default)]
pub struct Case {
    /// Cases with the same group, such as a file, form one `<testsuite>`.
    pub group: String,
    pub name: String,
    pub time: Duration,
    pub verdict: Verdict,
    pub output: String,
}

#[derive(Clone, Debug, Default)]
pub enum Verdict {
    #[default]
    Passed,
    /// What did not hold. The first line serves as the summary.
    Failed(String),
    /// Why the case did not run.
    Skipped(String),
}

/// The file that `--junit` names.
pub struct Output {
    path: PathBuf,
    name: String,
}

impl Output {
    /// Call this before the work starts. It refuses a file of another kind, and leaves a report with no cases,
    /// so that an earlier run's results cannot pass for those of one that broke off.
    pub fn create(path: &Path, name: &str) -> anyhow::Result<Self> {
        let output = Self { path: path.to_owned(), name: name.to_owned() };
        output.write([])?;
        Ok(output)
    }

    pub fn write(&self, cases: impl IntoIterator<Item = Case>) -> anyhow::Result<()> {
        let mut groups = IndexMap::new();
        let mut total = Duration::ZERO;
        for case in cases {
            let group = groups.entry(case.group.clone()).or_insert_with(|| TestSuite::new(&case.group));
            total += case.time;
            group.set_time(group.time.unwrap_or_default() + case.time).add_test_case(case.into());
        }
        let mut report = Report::new(&self.name);
        report.set_time(total).add_test_suites(groups.into_values());

        write_output(&self.path, "a JUnit report", is_junit, |file| Ok(report.serialize(file)?))
    }
}

fn is_junit(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start);
    let first_tag = start.split_inclusive('>').map(str::trim).find(|tag| !tag.starts_with("<?xml"));
    first_tag.is_some_and(|tag| tag.starts_with("<testsuite"))
}

impl From<Case> for TestCase {
    fn from(case: Case) -> Self {
        let mut status = match case.verdict {
            Verdict::Passed => TestCaseStatus::success(),
            Verdict::Failed(_) => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Verdict::Skipped(_) => TestCaseStatus::skipped(),
        };
        if let Verdict::Failed(text) | Verdict::Skipped(text) = &case.verdict {
            status.set_message(text.lines().next().unwrap_or_default()).set_description(text);
        }
        let mut test = Self::new(case.name, status);
        test.set_classname(case.group).set_time(case.time);
        test.system_out = (!case.output.is_empty()).then(|| case.output.into());
        test
    }
}
