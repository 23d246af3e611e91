//! Every script that a worker has parsed, and the way from a place in one back to the source.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use url::Url;

use crate::cdp::protocol::{Location, ScriptParsed};
use crate::engine::{RunState, Settings};
use crate::facts::Frame;
use crate::process::posix;
use crate::source::script_names::package;
use crate::source::{Compilation, Link, Position, Query, ScriptMap, Source, SourceOffset};

pub struct Script {
    pub parsed: ScriptParsed,
    path: OnceCell<Option<PathBuf>>,
    map: OnceCell<Result<ScriptMap, String>>,
    /// Once a stack has a frame in it. `None` if the worker did not give it.
    pub text: OnceCell<Option<String>>,
    /// For each source that a frame has been in.
    links: RefCell<HashMap<PathBuf, Option<Link>>>,
    /// V8 paused before running it, so no breakpoint came too late.
    pub paused_on_load: Cell<bool>,
}

#[derive(Default)]
pub struct Scripts {
    by_id: HashMap<String, Rc<Script>>,
    /// The latest script of each name, as a stack names it.
    by_name: HashMap<String, Rc<Script>>,
}

/// Why a frame is not shown.
pub enum Hidden {
    /// It is not of the user's code.
    Foreign,
    /// It is, but its place cannot be known for sure.
    Unmapped,
}

impl Scripts {
    pub fn add(&mut self, parsed: ScriptParsed) -> Rc<Script> {
        let (path, map, text, links, paused_on_load) = Default::default();
        let script = Rc::new(Script { parsed, path, map, text, links, paused_on_load });
        self.by_id.insert(script.parsed.script_id.clone(), script.clone());
        self.by_name.insert(script_name(&script.parsed.url), script.clone());
        script
    }

    pub fn get(&self, id: &str) -> Option<&Rc<Script>> {
        self.by_id.get(id)
    }

    pub fn named(&self, url_or_path: &str) -> Option<&Rc<Script>> {
        self.by_name.get(&script_name(url_or_path))
    }
}

/// The inspector turns a script's path into a URL, and a stack does not.
pub fn script_name(url_or_path: &str) -> String {
    let path = url_or_path.starts_with("file:").then(|| Url::parse(url_or_path).ok()?.to_file_path().ok()).flatten();
    posix(path.as_deref().unwrap_or(url_or_path.as_ref())).into()
}

impl Script {
    /// The real path of the file that it was loaded from.
    pub fn path(&self) -> Option<&Path> {
        self.path.get_or_init(|| ScriptMap::script_path(&self.parsed.url)).as_deref()
    }

    pub fn query(&self) -> Query {
        Query::of(&script_name(&self.parsed.url))
    }

    /// `None` if it names no map.
    pub fn map(&self) -> Option<&Result<ScriptMap, String>> {
        let (url, path) = (self.map_url()?, self.path()?);
        Some(self.map.get_or_init(|| ScriptMap::load(path, &url)))
    }

    pub fn map_url(&self) -> Option<Cow<'_, str>> {
        match self.parsed.source_map_url.as_str() {
            "" => ScriptMap::unnamed_url(self.path()?).map(Cow::Owned),
            named => Some(named.into()),
        }
    }

    /// A quick test that is true of every file that its map can lead to.
    pub fn map_mentions(&self) -> impl Fn(&Path) -> bool {
        let files = self.path().zip(self.map_url()).and_then(|(path, url)| ScriptMap::source_files(path, &url));
        move |file| files.as_ref().is_none_or(|files| files.iter().any(|known| known == file))
    }

    /// Whether it has no URL, and its map holds this source's text. A custom environment's modules are such scripts.
    pub fn is_unnamed_copy_of(&self, source: &Source) -> bool {
        let map = self
            .map_url()
            .filter(|_| self.parsed.url.is_empty())
            .and_then(|url| ScriptMap::load(&source.path, &url).ok());
        map.is_some_and(|map| map.content(&source.path).is_some_and(|content| source.has_text(content)))
    }

    pub fn compilation(&self) -> Compilation {
        Compilation { origin: self.origin(), is_module: self.parsed.is_module }
    }

    pub fn origin(&self) -> Position {
        Position { line: self.parsed.start_line, column: self.parsed.start_column }
    }

    pub fn location(&self, position: Position) -> Location {
        Location {
            script_id: self.parsed.script_id.clone(),
            line_number: position.line,
            column_number: position.column,
        }
    }

    /// Whether this script may hold the workspace's code or lies in the same dependency as a stop, judged without reading anything.
    pub fn may_matter(&self, settings: &Settings) -> bool {
        let url = &self.parsed.url;
        let is_beside = |dependency: &str| {
            let mut places = settings.stops.iter().filter_map(|stop| stop.place.as_ref());
            places.any(|(source, _)| package(&posix(&source.path)) == Some(dependency))
        };
        url.starts_with("file:") && (package(url).is_none_or(is_beside) || ScriptMap::is_prebundled(url))
    }

    fn linked_place(&self, source: &Arc<Source>, text: &str, position: Position) -> Result<SourceOffset, Hidden> {
        let mut links = self.links.borrow_mut();
        let make = || Link::to_script(source.clone(), text, self.compilation(), self.map()).ok();
        let link = links.entry(source.path.clone()).or_insert_with(make).as_ref();
        let link = link.filter(|link| link.shift().is_none()).ok_or(Hidden::Unmapped)?;
        link.frame_place(link.generated_offset(position).ok_or(Hidden::Unmapped)?).ok_or(Hidden::Foreign)
    }

    /// The frame at a position of this script.
    pub fn frame(&self, position: Position, state: &RunState) -> Result<Frame, Hidden> {
        self.frame_by(self.text.get().and_then(Option::as_deref), position, state)
    }

    /// The frame that any reader of the map gives.
    pub fn mapped_frame(&self, position: Position, state: &RunState) -> Result<Frame, Hidden> {
        self.frame_by(None, position, state)
    }

    fn frame_by(&self, text: Option<&str>, position: Position, state: &RunState) -> Result<Frame, Hidden> {
        let path = self.path().filter(|_| self.may_matter(state.settings)).ok_or(Hidden::Foreign)?;
        let map = self.map().and_then(|map| map.as_ref().ok());
        let text = text.filter(|_| map.is_some());
        let (file, original) = match map {
            Some(map) if text.is_some() => (map.file_before(position).ok_or(Hidden::Foreign)?, position),
            // Code that maps nowhere is the compiler's own.
            Some(map) => map.original(position).ok_or(Hidden::Foreign)?,
            None if !path.is_file() => return Err(Hidden::Foreign),
            None if self.parsed.start_column < 0 => return Err(Hidden::Unmapped),
            None => (path, position),
        };
        let is_stop_file = || {
            state.settings.stops.iter().any(|stop| stop.place.as_ref().is_some_and(|(source, _)| source.path == file))
        };
        if !state.settings.workspace.owns(file) && !is_stop_file() {
            return Err(Hidden::Foreign);
        }
        let source = state.sources.get(file).ok_or(Hidden::Unmapped)?;
        if map.and_then(|map| map.content(file)).is_some_and(|content| !source.has_text(content)) {
            return Err(Hidden::Unmapped);
        }
        let offset = match text {
            Some(text) => self.linked_place(&source, text, position)?,
            None => SourceOffset(source.lines.offset(original).ok_or(Hidden::Unmapped)?),
        };
        let place = source.line_column(offset);
        Ok(Frame {
            function: source.outline.function_name(source.outline.function_at(offset.0)).to_owned(),
            file: state.settings.workspace.relative(file),
            line: place.line,
            column: place.column,
            is_async: false,
        })
    }
}
