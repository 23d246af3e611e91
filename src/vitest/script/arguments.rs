//! Vitest's command line in a script, and which of its flags a run takes over.

use std::path::Path;

use crate::process::posix;

/// These take no value but `true` or `false`, so a word after one is a filter. The last part of a dotted name counts.
const SWITCHES: &str = "allowExec allowOnly allowWrite cache clean cleanOnRerun clearCache clearScreen concurrent \
    coverage dangerouslyIgnoreUnhandledErrors detectAsyncLeaks disableConsoleIntercept dom enabled expandSnapshotDiff \
    files fileParallelism fsModuleCache globals headless help hideSkippedTests includeTaskLocation injectCjsGlobals \
    isolate lastFailed logHeapUsage nodeLoader only open passWithNoTests preParse printConsoleTrace reportOnFailure \
    requireAssertions run sharedViteServer shuffle sinceLastRun skipFull standalone strictPort strictTags tests \
    typecheck ui version viteModuleRunner watch";
/// How results are shown and which part of the suite runs this time, which is for vitrace's command line to say.
const LEFT_OUT: &str = "api cache changed clearScreen coverage fsModuleCachePath inspect inspectBrk lastFailed open \
    outputFile reporter reporters run shard sinceLastRun standalone typecheck ui watch";
/// With one of these, Vitest runs no test.
const OTHER_JOBS: &str = "clearCache help listTags mergeReports typecheck.only version";
const SELECTING: [&str; 5] = ["config", "dir", "exclude", "project", "root"];
const SHORT: [(&str, &str); 8] = [
    ("c", "config"),
    ("h", "help"),
    ("p", "project"),
    ("r", "root"),
    ("t", "testNamePattern"),
    ("u", "update"),
    ("v", "version"),
    ("w", "watch"),
];

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Arguments {
    /// All that the script gives Vitest.
    pub words: Vec<String>,
    /// Those that a run takes over.
    pub flags: Vec<Flag>,
    /// Parts of the names of the test files to run.
    pub filters: Vec<String>,
    /// The words from `--` on. Vitest ignores them, but a config can read them from `process.argv`.
    pub trailing: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flag {
    /// Long, in camel case and without `no-`.
    name: String,
    value: Option<String>,
    /// As one word, so that it cannot take the next for its value.
    word: String,
}

impl Arguments {
    /// `None` if Vitest would run no test.
    pub fn parse(words: &[String]) -> Option<Self> {
        let (flags, mut filters) = split(words);
        match filters.first().map(String::as_str) {
            Some("bench" | "list" | "init" | "doctor" | "complete" | "related") => return None,
            Some("run" | "watch" | "dev") => drop(filters.remove(0)),
            _ => {}
        }
        if flags.iter().any(|flag| is_among(OTHER_JOBS, &flag.name)) {
            return None;
        }
        let flags =
            flags.into_iter().filter(|flag| !is_among(LEFT_OUT, flag.name.split('.').next().unwrap_or_default()));
        let trailing = words.iter().skip_while(|word| *word != "--").cloned().collect();
        Some(Self { words: words.to_vec(), flags: flags.collect(), filters, trailing })
    }

    /// Returns the words that a run takes over.
    pub fn get_effective_words(&self) -> impl Iterator<Item = &String> {
        self.flags.iter().map(|flag| &flag.word).chain(&self.filters).chain(&self.trailing)
    }

    /// Returns `false` if the filters rule out the test `file`, whatever the config says.
    pub fn may_select(&self, file: &Path) -> bool {
        let path = posix(file).to_lowercase();
        let is_match = |filter: &String| path.contains(filter.to_lowercase().trim_start_matches(['.', '/']));
        self.filters.is_empty() || self.filters.iter().any(is_match)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.flags.iter().rfind(|flag| flag.name == name)?.value.as_deref()
    }

    pub fn updates_snapshots(&self) -> bool {
        self.flags.iter().any(|flag| flag.name == "update")
    }

    /// The flags that these others do not give as well. Vitest refuses most flags when they stand twice.
    pub fn beneath(&self, others: &[String]) -> Vec<String> {
        let others = split(others).0;
        let kept = self.flags.iter().filter(|flag| others.iter().all(|other| other.name != flag.name));
        kept.map(|flag| flag.word.clone()).collect()
    }

    /// Without what chooses a config, and tests within it.
    pub fn for_another_config(&self) -> Self {
        let flags = self.flags.iter().filter(|flag| !SELECTING.contains(&flag.name.as_str())).cloned().collect();
        Self { flags, filters: Vec::new(), ..self.clone() }
    }

    /// Whether its `--project` flags let this project run.
    pub fn admits_project(&self, project: &str) -> bool {
        let patterns = self.flags.iter().filter(|flag| flag.name == "project").filter_map(|flag| flag.value.as_deref());
        let (barred, wanted): (Vec<_>, Vec<_>) = patterns.partition(|pattern| pattern.starts_with('!'));
        let is_match =
            |pattern: &&str| matches_wildcard(&pattern.trim_start_matches('!').to_lowercase(), &project.to_lowercase());
        !barred.iter().any(is_match) && (wanted.is_empty() || wanted.iter().any(is_match))
    }
}

/// `*` stands for any text.
pub fn matches_wildcard(pattern: &str, text: &str) -> bool {
    let pattern = format!("^{}$", regex::escape(pattern).replace(r"\*", ".*"));
    regex::Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(text))
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

/// The flags and the other words, as Vitest's parser tells them apart.
fn split(words: &[String]) -> (Vec<Flag>, Vec<String>) {
    let (mut flags, mut others) = (Vec::new(), Vec::new());
    let mut words = words.iter().take_while(|word| *word != "--").peekable();
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            others.push(word.clone());
            continue;
        }
        let (spelled, joined) = word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
        let given = spelled.trim_start_matches('-');
        let negated = given.strip_prefix("no-");
        let name = camel_case(
            SHORT.iter().find(|(short, _)| *short == given).map_or(negated.unwrap_or(given), |(_, long)| long),
        );
        let is_switch = is_among(SWITCHES, name.rsplit('.').next().unwrap_or_default());
        let is_value = |next: &&String| match is_switch {
            true => *next == "true" || *next == "false",
            false => !next.starts_with('-'),
        };
        let value = joined.or_else(|| words.next_if(|next| negated.is_none() && is_value(next)).map(String::as_str));
        let word = value.map_or_else(|| word.clone(), |value| format!("{spelled}={value}"));
        flags.push(Flag { name, value: value.map(String::from), word });
    }
    (flags, others)
}

fn camel_case(name: &str) -> String {
    let mut parts = name.split('-');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |name, part| {
        let mut letters = part.chars();
        name + &letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect::<String>()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<Arguments> {
        Arguments::parse(&shlex::split(line).unwrap())
    }

    #[test]
    fn flags_keep_their_values_and_filters_stay_apart() {
        let line = "run --coverage src/unit -c a.ts --reporter dot --coverage.reporter text --no-isolate lib \
                    --test-timeout 5 --globals false --watch --outputFile.junit=x --inspect-brk --shard 1/2";
        let arguments = parse(line).unwrap();
        assert_eq!(arguments.beneath(&[]), ["-c=a.ts", "--no-isolate", "--test-timeout=5", "--globals=false"]);
        assert_eq!(arguments.filters, ["src/unit", "lib"]);
        assert_eq!(arguments.value("config"), Some("a.ts"));
        assert_eq!(arguments.beneath(&["--testTimeout=9".into(), "--isolate".into()]), ["-c=a.ts", "--globals=false"]);
    }

    #[test]
    fn other_jobs_are_no_test_run() {
        for line in ["bench", "--run list", "--typecheck.only", "--merge-reports", "-v"] {
            assert_eq!(parse(line), None, "{line}");
        }
    }

    #[test]
    fn projects_are_matched_as_vitest_does() {
        let arguments = parse("--project unit* --project=!unit-old").unwrap();
        assert_eq!(["Unit-dom", "unit-old", "e2e"].map(|name| arguments.admits_project(name)), [true, false, false]);
    }
}
