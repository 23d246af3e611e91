//! Test files, by package.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::style::{BOLD, DIM, WARN};
use super::text::count;
use crate::facts::{json_name, printable};
use crate::workspace::layout::{Inventory, TestFile, Verdict};

pub fn test_files(out: &mut dyn Write, inventory: &Inventory) -> io::Result<()> {
    let mut packages = BTreeMap::<_, Vec<_>>::new();
    for test in &inventory.tests {
        packages.entry(test.package.as_deref().unwrap_or("(no package)")).or_default().push(test);
    }
    for (package, tests) in packages {
        writeln!(out, "{BOLD}{}{BOLD:#}", printable(package))?;
        for test in tests {
            write!(out, "  {DIM}{:<4}{DIM:#}  {}", json_name(test.kind), printable(&test.file))?;
            marks(test, inventory.layout_applies).try_for_each(|mark| write!(out, "  {WARN}[{mark}]{WARN:#}"))?;
            writeln!(out)?;
        }
    }
    for line in inventory.problems.iter().flat_map(|problem| problem.lines()) {
        writeln!(out, "{WARN}{}{WARN:#}", printable(line))?;
    }
    if inventory.tests.is_empty() {
        return writeln!(out, "No test file was found: no *.test.* or *.spec.* script of those kinds that git keeps.");
    }
    writeln!(out, "{}", count(inventory.tests.len(), "test file"))
}

/// A project with a layout of its own is not told that it breaks this one.
fn marks(test: &TestFile, layout_applies: bool) -> impl Iterator<Item = &'static str> {
    let place = match test.layout.filter(|_| layout_applies) {
        Some(Verdict::Excluded) => Some("among support files"),
        Some(Verdict::Invalid) => Some("outside src/ and __test__/"),
        Some(Verdict::Valid) | None => None,
    };
    let selection = test.selection.as_ref().and_then(|selection| match selection.selected {
        Some(true) => None,
        Some(false) => Some("no config runs it"),
        None => Some("its Vitest could not be asked"),
    });
    place.into_iter().chain(selection)
}
