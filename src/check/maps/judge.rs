//! Judges one script as a module: the form of its URL and map, then whether the map tells the truth.

use std::path::Path;
use std::sync::Arc;

use url::Url;

use super::ProblemKind::*;
use super::{Form, Module, Problem, Scheme, Statements};
use crate::breakpoints::scripts::Script;
use crate::engine::Settings;
use crate::facts::Redactor;
use crate::source::ecma426::{self, ValidMap};
use crate::source::{Lines, Link, LinkError, Position, ScriptMap, Shift, Source};
use crate::workspace::Workspace;

/// Each link parses the script again, so a bundle's further sources are only compared with their copies.
const MAX_LINKS: usize = 16;
/// A component may have this many statements that are all compiled away, such as `defineProps()`.
const MAX_MACROS: usize = 3;
const FIND_THE_PLUGIN: &str = "Look for a plugin whose `transform` changes the code and returns no `map`.";

struct Judge<'a> {
    workspace: &'a Workspace,
    redactor: &'a Redactor,
    script: &'a Script,
    text: &'a str,
    module: Module,
}

/// `loaded` is the real path that the script was loaded from: `file`, or a bundle that holds it. `text` is the script's.
pub fn judge(settings: &Settings, file: &Path, loaded: &Path, script: &Script, text: &str) -> Module {
    let &Settings { workspace, redactor, .. } = settings;
    let scheme = match &script.parsed.url {
        url if url.starts_with("file:") => Scheme::File,
        url if Path::new(url).is_absolute() => Scheme::Path,
        _ => Scheme::Other,
    };
    let form = Form { scheme, has_map: script.map_url().is_some(), resolves: false };
    let module =
        Module { file: workspace.relative(file), form, statements: Statements::default(), problems: Vec::new() };
    let mut judge = Judge { workspace, redactor, script, text, module };
    if script.path() != Some(loaded) {
        let message = format!(
            "Its script has the URL `{:.200}`, which is not the file's. Remove the `sourceURL` comment that renames it.",
            script.parsed.url
        );
        judge.module.problems.push(Problem::new(ForeignUrl, message));
    }
    let outcome = judge.read(file).and_then(|source| match form.has_map {
        true => judge.mapped(&source),
        false => judge.unmapped(&source),
    });
    judge.module.problems.extend(outcome.err());
    judge.module.problems.iter_mut().for_each(|problem| redactor.in_place(&mut problem.message));
    judge.module
}

pub fn invalid(problem: &str) -> Problem {
    Problem::new(InvalidMap, format!("The map is not valid under ECMA-426: {problem}."))
}

impl Judge<'_> {
    fn read(&self, file: &Path) -> Result<Arc<Source>, Problem> {
        let unreadable =
            |error| Problem::new(Unreadable, format!("Cannot read {}: {error}.", self.workspace.relative(file)));
        Source::read(file).map(Arc::new).map_err(unreadable)
    }

    /// A script needs no map if it is the file's own text, or if the file has nothing to run.
    fn unmapped(&mut self, source: &Arc<Source>) -> Result<(), Problem> {
        if has_nothing_to_run(source) { Ok(()) } else { self.link(source, None) }
    }

    fn mapped(&mut self, source: &Arc<Source>) -> Result<(), Problem> {
        let url = self.script.map_url().unwrap_or_default();
        let unreadable = |problem: String| Problem::new(InvalidMap, format!("It names a map, but {problem}."));
        let (json, mut base) =
            ScriptMap::fetch(self.script.path().unwrap_or(&source.path), &url).map_err(unreadable)?;
        if self.module.form.scheme == Scheme::Other {
            base = Url::parse("other:///").expect("a valid URL");
        }
        let map = ScriptMap::decode(&json, &base);
        self.module.form.resolves = map.as_ref().is_ok_and(|map| map.files().any(|file| file == source.path));
        let valid = ecma426::judge(&json, &base).map_err(|problems| invalid(&problems.join("; ")))?;
        let map = map.map_err(unreadable)?;

        let is_built = source.text.contains("sourceMappingURL=") && map.files().next().is_some();
        let originals = match (self.module.form.resolves, is_built) {
            (_, true) => map.files().map(|file| self.read(file)).collect::<Result<_, _>>()?,
            (true, _) => vec![source.clone()],
            _ if has_nothing_to_run(source) => return Ok(()),
            _ if valid.sources.is_empty() => {
                return Err(Problem::new(NoMap, format!("Its map is empty. {FIND_THE_PLUGIN}")));
            }
            _ => return Err(self.unresolved(&json)),
        };
        originals.iter().try_for_each(|original| self.same_text(original, &map, is_built))?;
        let in_range = self.in_range(&valid, &map, &originals);
        originals.iter().take(MAX_LINKS).try_for_each(|original| self.link(original, Some(&map))).and(in_range)
    }

    fn unresolved(&self, json: &[u8]) -> Problem {
        let map: serde_json::Value = serde_json::from_slice(json).unwrap_or_default();
        let root = map.get("sourceRoot").map(|root| format!(" under the root {root}")).unwrap_or_default();
        let message = format!(
            "No entry of the map's `sources` is this file: it has {:.300}{root}. \
             Make the plugin that wrote the map name the file by its real path.",
            map["sources"].to_string()
        );
        Problem::new(Unresolved, message)
    }

    fn same_text(&self, source: &Source, map: &ScriptMap, is_built: bool) -> Result<(), Problem> {
        let Some(content) = map.content(&source.path).filter(|content| !source.has_text(content)) else {
            return Ok(());
        };
        let copied = content.trim_start_matches('\u{feff}').lines();
        let line = source.text.lines().zip(copied).take_while(|(ours, theirs)| ours == theirs).count() as u32 + 1;
        let message = format!(
            "The map's `sourcesContent` differs from {} from line {line} on. {}",
            self.workspace.relative(&source.path),
            if is_built { "Build it again." } else { FIND_THE_PLUGIN }
        );
        Err(Problem::new(OtherText, message).at((!is_built).then_some(line)))
    }

    fn in_range(&self, valid: &ValidMap, map: &ScriptMap, originals: &[Arc<Source>]) -> Result<(), Problem> {
        let script = Lines::starting_at(self.text, self.script.origin());
        let of_entry = |entry| originals.iter().find(|original| map.is_from(entry as u32, &original.path));
        let sources: Vec<_> = (0..valid.sources.len()).map(of_entry).collect();
        let holds = |lines: &Lines, ecma426::Position { line, column }| {
            lines.offset(Position { line, column: column as i32 }).is_some()
        };
        let mut strays = valid.mappings().filter_map(|mapping| {
            let original = mapping.original.and_then(|(entry, position)| Some((sources[entry]?, position)));
            match original {
                _ if !holds(&script, mapping.generated) => Some(("the script", mapping.generated)),
                Some((source, position)) if !holds(&source.lines, position) => Some(("the file", position)),
                _ => None,
            }
        });
        let Some((text, first)) = strays.next() else { return Ok(()) };
        let message = format!(
            "{} of {} mappings lie outside their text, the first at line {}, column {} of {text}. {FIND_THE_PLUGIN}",
            strays.count() + 1,
            valid.mappings().count(),
            first.line + 1,
            first.column + 1
        );
        Err(Problem::new(OutOfRange, message))
    }

    fn link(&mut self, source: &Arc<Source>, map: Option<&ScriptMap>) -> Result<(), Problem> {
        let link = Link::new(source.clone(), self.text.to_owned(), self.script.compilation(), map).map_err(
            |error| match error {
                LinkError::NoMap => {
                    Problem::new(NoMap, format!("It was rewritten and has no source map. {FIND_THE_PLUGIN}"))
                }
                other => Problem::new(Unreadable, format!("It was loaded, but {other}.")),
            },
        )?;
        let (bindable, total) = link.bindable_statements();
        self.module.statements.bindable += bindable;
        self.module.statements.total += total;
        if map.is_none() {
            return Ok(());
        }
        if let Some(Shift { astray, checked, code, mapped_line }) = link.shift() {
            let file = self.workspace.relative(&source.path);
            let message = format!(
                "The map leads {astray} of {checked} lines to other code: it puts `{:.60}` at line {mapped_line} of \
                 {file}. {FIND_THE_PLUGIN}",
                self.redactor.source(code)
            );
            return Err(Problem::new(Shifted, message).at((file == self.module.file).then_some(*mapped_line)));
        }
        if bindable == 0 && total > if source.is_component() { MAX_MACROS } else { 0 } {
            return Err(Problem::new(Shifted, format!("The map leads to none of its statements. {FIND_THE_PLUGIN}")));
        }
        Ok(())
    }
}

fn has_nothing_to_run(source: &Source) -> bool {
    source.outline.syntax_error.is_none() && source.nearest_code_lines(0).is_empty()
}
