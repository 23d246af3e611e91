//! A compiler's saved output, linked to its source in `tests/fixtures/stacks`. `tests/fixtures/compiled/renew` writes these.

use std::fs;
use std::sync::Arc;

use serde::Deserialize;
use vitrace::source::{
    Compilation, GeneratedOffset, Link, LocationSpec, Miss, Placement, Position, Read, Scope, ScriptMap, Source,
    SourceOffset,
};

use crate::support::project_path;
use vitrace::process::RealPath;

#[derive(Clone, Deserialize)]
pub struct Fixture {
    pub source: String,
    column: i32,
    pub lines: Vec<String>,
    map: serde_json::Value,
}

impl Fixture {
    pub fn named(name: &str) -> Self {
        serde_json::from_slice(&fs::read(project_path(&format!("tests/fixtures/compiled/{name}.json"))).unwrap())
            .unwrap()
    }

    pub fn all() -> Vec<Self> {
        let names =
            fs::read_dir(project_path("tests/fixtures/compiled")).unwrap().map(|entry| entry.unwrap().file_name());
        names.filter_map(|name| Some(Self::named(name.to_str()?.strip_suffix(".json")?))).collect()
    }

    pub fn link(&self) -> Link {
        let path = project_path("tests/fixtures/stacks").join(&self.source).real_path().unwrap();
        let map = ScriptMap::beside(&path, self.map.to_string().as_bytes()).unwrap();
        let compiled = Compilation { origin: Position { line: 0, column: self.column }, is_module: false };
        Link::new(Arc::new(Source::read(&path).unwrap()), self.lines.join("\n"), compiled, Some(&map)).unwrap()
    }
}

pub fn link(name: &str) -> Link {
    Fixture::named(name).link()
}

/// The script's statement that a stop on a line binds to.
fn statement(link: &Link, line: u32) -> Result<(usize, usize), Miss> {
    let location = link.source.resolve(&LocationSpec::Line(line)).unwrap();
    let original = *link.source.statements_for(&location).first().ok_or(Miss::NoCode)?;
    Ok((original, link.counterpart(original)?))
}

/// The first line of that statement.
pub fn bound(link: &Link, line: u32) -> Result<&str, Miss> {
    let span = link.outline.statements[statement(link, line)?.1].span;
    Ok(span.source_text(&link.text).lines().next().unwrap())
}

#[track_caller]
pub fn scope(link: &Link, line: u32) -> Scope<'_> {
    let (original, generated) = statement(link, line).unwrap();
    let generated = &link.outline.statements[generated];
    link.scope(&Placement::at(
        GeneratedOffset(generated.span.start),
        generated.function,
        SourceOffset(link.source.outline.statements[original].span.start),
    ))
}

/// The offset of some code in the script.
#[track_caller]
pub fn offset(link: &Link, code: &str) -> u32 {
    link.text.find(code).unwrap_or_else(|| panic!("the script has no {code}")) as u32
}

/// The scope at some code of the script that came from markup.
#[track_caller]
pub fn scope_at<'a>(link: &'a Link, code: &str) -> Scope<'a> {
    let at = GeneratedOffset(offset(link, code));
    link.scope(&Placement::at(at, link.outline.function_at(at.0), link.original(at).unwrap()))
}

/// How a name is read, in short: `holder`, `holder.member`, `View(…)` or `<reason>`. Any imported module is `import`.
pub fn read(scope: &Scope, name: &str) -> String {
    let path = |holder: String, member: Option<String>| {
        let holder = if holder.starts_with("__vite_ssr_import_") { "import".into() } else { holder };
        member.map_or(holder.clone(), |member| format!("{holder}.{member}"))
    };
    match scope.read(name) {
        None => "global".into(),
        Some(Read::Name(holder)) => path(holder, None),
        Some(Read::Member(holder, member)) => path(holder, Some(member)),
        Some(Read::Viewed(view, holder, member)) => format!("{view:?}({})", path(holder, member)),
        Some(Read::Unavailable(reason)) => format!("<{reason}>"),
    }
}
