//! A source file as its author sees it.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use oxc_span::{SourceType, Span};
use regex::Regex;

use super::component::{Code, Markup};
use super::outline::{Outline, StatementKind};
use super::{LineColumn, Lines, SourceOffset};

const MAX_SOURCE_BYTES: u64 = 8 << 20;

const SCRIPT_ENDINGS: [&str; 11] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "vue", "svelte", "astro"];

/// Whether a file's name says that it holds code.
pub fn is_script(file: &Path) -> bool {
    file.extension().is_some_and(|ending| SCRIPT_ENDINGS.iter().any(|known| ending == *known))
}

#[derive(Debug)]
pub struct Source {
    /// The canonical path.
    pub path: PathBuf,
    /// Without a byte order mark.
    pub text: String,
    pub lines: Lines,
    /// The text is parsed at the first use of this. It is empty if the text does not parse.
    pub outline: LazyLock<Outline, Box<dyn FnOnce() -> Outline + Send>>,
}

impl Source {
    pub fn read(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        if metadata.len() > MAX_SOURCE_BYTES {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than 8 MiB"));
        }
        Ok(Self::new(path, &String::from_utf8_lossy(&std::fs::read(path)?)))
    }

    pub fn new(path: &Path, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').to_owned();
        let lines = Lines::new(&text);
        let input = (path.to_owned(), text.clone());
        let outline = LazyLock::new(
            Box::new(move || Self::parse_outline(&input.0, &input.1)) as Box<dyn FnOnce() -> Outline + Send>
        );
        Self { path: path.to_owned(), text, lines, outline }
    }

    fn parse_outline(path: &Path, text: &str) -> Outline {
        let (script_spans, readings) = Self::scripts_of(path, text, Markup::Functions);
        let mut parsed = Err(Default::default());
        for (code, language) in readings {
            parsed = parsed.or_else(|_| Outline::parse(&code, language));
        }
        let describe = |(problem, offset): &(String, u32)| {
            format!("line {}: {problem}", Lines::new(text).line_column(*offset).line)
        };
        let syntax_error = parsed.as_ref().err().map(describe);
        let mut outline = parsed.or_else(|_| Outline::parse("", SourceType::ts())).unwrap_or_default();
        // An expression of the markup is parsed only for the functions in it.
        for statement in &mut outline.statements {
            if statement.function == 0 && is_outside(&script_spans, statement.span.start) {
                statement.kind = StatementKind::Declaration;
            }
        }
        (outline.syntax_error, outline.script_spans) = (syntax_error, script_spans);
        outline
    }

    /// The parts of a text that are code, and the ways to try to parse it. Markup is blanked out, so offsets hold.
    pub(super) fn scripts_of<'t>(
        path: &Path,
        text: &'t str,
        markup: Markup,
    ) -> (Vec<Span>, Vec<(Cow<'t, str>, SourceType)>) {
        if let Ok(language) = SourceType::from_path(path) {
            let language = if language.is_javascript() { language.with_jsx(true) } else { language };
            return (vec![Span::new(0, text.len() as u32)], vec![(text.into(), language)]);
        }
        let found = Code::of(path, text, markup);
        let mut readings = Vec::new();
        for with_expressions in [true, false] {
            let code = found.blanked(text, with_expressions);
            readings.extend([(code.clone().into(), SourceType::ts()), (code.into(), SourceType::tsx())]);
        }
        (found.scripts, readings)
    }

    pub fn line_column(&self, offset: SourceOffset) -> LineColumn {
        self.lines.line_column(offset.0)
    }

    /// Whether another copy is this text, but for a byte order mark and the kind of line break.
    pub fn has_text(&self, other: &str) -> bool {
        // Vite blanks out whatever looks like a map comment.
        let is_same = |ours: &str, theirs: &str| {
            ours == theirs || (ours.contains("sourceMappingURL=") && ours.starts_with(theirs.trim_end()))
        };
        let mut others = other.trim_start_matches('\u{feff}').lines();
        self.text.lines().all(|ours| is_same(ours, others.next().unwrap_or_default()))
            && others.all(|extra| extra.trim().is_empty())
    }

    /// The line of a source map comment within a statement, as in a template string, and that a copy lacks.
    pub(super) fn map_comment_missing_from(&self, copy: &str) -> Option<u32> {
        static COMMENT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^[ \t]*/[/*][#@][ \t]+sourceMappingURL=.*").expect("a valid pattern"));
        let is_lost = |found: &regex::Match| {
            self.outline.statement_at(found.start() as u32).is_some() && !copy.contains(found.as_str().trim())
        };
        COMMENT.find_iter(&self.text).find(is_lost).map(|found| self.lines.line_column(found.start() as u32).line)
    }

    /// Whether it has markup, as a Vue, Svelte or Astro file has.
    pub fn is_component(&self) -> bool {
        SourceType::from_path(&self.path).is_err()
    }

    pub fn is_markup_expression(&self, statement: usize) -> bool {
        let statement = &self.outline.statements[statement];
        statement.function == 0 && self.is_markup(statement.span.start)
    }

    pub fn is_markup(&self, offset: u32) -> bool {
        is_outside(&self.outline.script_spans, offset)
    }
}

fn is_outside(spans: &[Span], offset: u32) -> bool {
    !spans.iter().any(|span| span.contains_inclusive(Span::empty(offset)))
}
