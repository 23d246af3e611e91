//! The manual: the guide's commands run as they are written, and every link leads somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Sandbox, assert_current, copy_tree, project_path};
use regex::{Captures, Regex};

const GUIDE: &str = "docs/guide.md";

fn read(path: &str) -> String {
    fs::read_to_string(project_path(path)).unwrap()
}

/// Runs what follows `vitrace` on a line of the guide, and returns what it prints.
fn follow(sandbox: &Sandbox, command: &str) -> String {
    // The guide asks the reader for this edit.
    let mends_the_bug = command.ends_with("-o after.jsonl");
    if mends_the_bug {
        let file = "packages/order/src/order.ts";
        sandbox.write(file, sandbox.read(file).replace("    sum -= discount\n  }", "  }\n  sum -= discount"));
    }
    let fails = command.starts_with("diff ") || (command.contains("order.test.ts") && !mends_the_bug);
    let words = shlex::split(command).unwrap();
    sandbox.run(&Vec::from_iter(words.iter().map(String::as_str))).exits(i32::from(fails)).stdout
}

/// A `console` block holds one command and what it prints, and an `sh` block holds only commands.
#[test]
fn the_guide_is_true() {
    let sandbox = Sandbox::new(5);
    copy_tree(&project_path("spike/packages"), &sandbox.path("packages"), false);
    for file in ["vitest.config.ts", "source-maps.json"] {
        sandbox.write(file, read(&format!("spike/{file}")));
    }
    let block = Regex::new(r"(?s)```console\n\$ vitrace ([^\n]*)\n.*?```|```sh\n(.*?)```").unwrap();
    let replay_name = Regex::new(r"\d{8}-\d{6}-\w{4}").unwrap();
    let guide = read(GUIDE);
    let current = block.replace_all(&guide, |found: &Captures| {
        let Some(command) = found.get(1).map(|command| command.as_str()) else {
            let commands = found[2].lines().filter_map(|line| line.strip_prefix("vitrace "));
            // The suite is slow, and `suite::the_manifests_in_spike_pass` runs it.
            for command in commands.filter(|command| !command.starts_with("suite ")) {
                follow(&sandbox, command);
            }
            return found[0].to_owned();
        };
        let printed = follow(&sandbox, command);
        format!("```console\n$ vitrace {command}\n{}```", replay_name.replace_all(&printed, "20270102-131500-3fa9"))
    });
    assert_current(GUIDE, &current);
}

#[test]
fn the_demo_runs_the_guides_first_example() {
    let guide = read(GUIDE);
    let command = guide.lines().find_map(|line| line.strip_prefix("$ vitrace ")).unwrap();
    assert!(read("scripts/demo").contains(&format!("--root . {command} ")), "scripts/demo should run `{command}`");
}

/// The README explains a bug of another repository, which no test fetches. So only its wording is checked.
#[test]
fn the_readmes_example_is_worded_as_the_guides() {
    let (readme, guide) = (read("README.md"), read(GUIDE));
    for words in ["$ vitrace why ", "\n  Origin of ", ", newest first:\n", "\n  Suspects:\n    1. ", "was made here."] {
        assert!(readme.contains(words) && guide.contains(words), "the README and the guide should hold {words:?}");
    }
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let headings = text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    let is_dropped = |letter: char| !letter.is_alphanumeric() && !"-_".contains(letter);
    headings.map(|heading| heading.to_lowercase().replace(' ', "-").replace(is_dropped, "")).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let mut pages: Vec<PathBuf> = vec![project_path("README.md"), project_path("CHANGELOG.md")];
    for folder in ["docs", "docs/reference"] {
        let files = fs::read_dir(project_path(folder)).unwrap().map(|entry| entry.unwrap().path());
        pages.extend(files.filter(|file| file.extension().is_some_and(|extension| extension == "md")));
    }
    // An address of another site has a colon.
    let link = Regex::new(r"\]\(([^:#)]*)(?:#([^)]*))?\)").unwrap();
    let mut broken = Vec::new();
    for page in &pages {
        let text = fs::read_to_string(page).unwrap();
        for found in link.captures_iter(&text) {
            let target = if found[1].is_empty() { page.clone() } else { page.parent().unwrap().join(&found[1]) };
            let has_anchor = |anchor: regex::Match| anchors(&target).iter().any(|known| known == anchor.as_str());
            if !target.exists() || !found.get(2).is_none_or(has_anchor) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
