//! Tells a variable that changed from one that came back into view when an inner one of its name ended.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use oxc_span::Span;

use super::Replay;
use crate::facts::Place;
use crate::source::{LineColumn, Lines, Source};

#[derive(Default)]
pub struct Shadowing {
    files: Mutex<HashMap<Arc<str>, Scopes>>,
}

struct Scopes {
    lines: Lines,
    by_name: HashMap<String, Vec<Span>>,
}

impl Shadowing {
    /// Whether the variable that `path` starts with means an outer one at `after` than at `before`.
    pub fn uncovers(&self, replay: &Replay, path: &str, before: &Place, after: &Place) -> bool {
        let [inner, outer] = self.scopes(replay, path, before, after);
        inner.zip(outer).is_some_and(|(inner, outer)| inner != outer && outer.contains_inclusive(inner))
    }

    /// Whether it means one at `after` whose block `before` is not in.
    pub fn enters(&self, replay: &Replay, path: &str, before: &Place, after: &Place) -> bool {
        let [old, new] = self.scopes(replay, path, before, after);
        new.is_some_and(|new| old.is_none_or(|old| !new.contains_inclusive(old)))
    }

    fn scopes(&self, replay: &Replay, path: &str, before: &Place, after: &Place) -> [Option<Span>; 2] {
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        let scopes = files.entry(after.file.clone()).or_insert_with(|| Scopes::of(replay, &after.file));
        let name = path.split(['.', '[']).next().unwrap_or(path);
        [before, after].map(|place| scopes.at(name, place).filter(|_| before.file == after.file))
    }
}

impl Scopes {
    fn of(replay: &Replay, file: &str) -> Self {
        let source = Source::new(Path::new(file), replay.sources.get(file).map_or("", String::as_str));
        let mut by_name = HashMap::<_, Vec<_>>::new();
        source
            .outline
            .bindings
            .iter()
            .for_each(|binding| by_name.entry(binding.name.clone()).or_default().push(binding.scope));
        Self { lines: source.lines, by_name }
    }

    fn at(&self, name: &str, place: &Place) -> Option<Span> {
        let here = Span::empty(self.lines.offset_of(LineColumn { line: place.line, column: place.column })?);
        self.by_name
            .get(name)?
            .iter()
            .copied()
            .filter(|scope| scope.contains_inclusive(here))
            .min_by_key(|scope| scope.size())
    }
}
