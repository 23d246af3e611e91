//! Ties a source file to one script that was made from it.

mod agreement;
mod amendments;
mod compilers;
mod frame_index;
mod frame_table;
mod frames;
mod markup;
mod names;
mod removed;
mod score;
mod shift;
mod statements;
mod tokens;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use oxc_span::Span;
use rustc_hash::FxHashSet;

use self::amendments::Amendments;
pub use self::amendments::{Holding, View, Write};
use self::frame_index::FrameIndex;
pub use self::frame_table::FrameTable;
pub use self::score::Shift;
use self::tokens::{Mapping, mapped_tokens, verbatim_tokens};
use super::outline::{Anchor, Operation, Outline};
use super::{Compilation, GeneratedOffset, GeneratedScript, Lines, Position, ScriptMap, Source, SourceOffset};

pub struct Link {
    pub source: Arc<Source>,
    pub text: Arc<String>,
    /// The script's lines, in V8's coordinates.
    pub lines: Arc<Lines>,
    /// The script's outline.
    pub outline: Arc<Outline>,
    has_map: bool,
    /// The script also holds other files, whose top-level names a bundler keeps apart by renaming.
    pub(super) is_bundle: bool,
    /// In the script's order.
    tokens: Vec<Mapping>,
    /// For each statement of the source, the first statement of the script that came from it.
    pub(super) counterparts: HashMap<usize, usize>,
    /// The names that the source declares.
    names: FxHashSet<String>,
    /// Where the script uses or declares one of those names, in order, and which of its bindings that is.
    name_offsets: Vec<(u32, usize)>,
    /// For each of the script's bindings, a place in the source of the one word that all its mappings lead to.
    source_words: Vec<Option<u32>>,
    shift: OnceCell<Option<Shift>>,
    /// The source's bindings of which the script shows some trace.
    survivors: OnceCell<HashSet<usize>>,
    frame_index: OnceCell<FrameIndex>,
    pub(super) amendments: Amendments,
    /// For each source binding that the script reads from another, as Vite does imports: that one, and the member.
    pub(super) members: HashMap<usize, (usize, Option<String>)>,
    /// For each source binding, the script's bindings that were declared from it.
    pub(super) renamed: HashMap<usize, Vec<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error(
        "it was compiled from other text than the file holds: the file changed, its build is stale, or a plugin rewrote it without a source map"
    )]
    OtherText,
    #[error(
        "Vite took the `sourceMappingURL` comment on line {0} for the file's own, and lost the real source map. Split that text, as in `${{'//#'}} sourceMappingURL=`"
    )]
    MapComment(u32),
    #[error("it was rewritten and has no source map")]
    NoMap,
    #[error("its script does not parse: {0}")]
    Unparsable(String),
}

impl Link {
    /// Like [`Self::new`], with whatever map the script names. The error completes "The file was loaded, but".
    pub fn to_script(
        source: Arc<Source>,
        text: &str,
        compiled: Compilation,
        named: Option<&Result<ScriptMap, String>>,
    ) -> Result<Self, String> {
        let script = GeneratedScript::parse(text.to_owned().into(), compiled);
        Self::to_parsed_script(source, &script.map_err(|problem| LinkError::Unparsable(problem).to_string())?, named)
    }

    /// Like [`Self::to_script`], and shares the outline of `script`.
    pub fn to_parsed_script(
        source: Arc<Source>,
        script: &GeneratedScript,
        named: Option<&Result<ScriptMap, String>>,
    ) -> Result<Self, String> {
        // A stop in a built file means that file's own text, whatever its map says.
        let map = named.and_then(|map| map.as_ref().ok()).filter(|map| map.files().any(|file| file == source.path));
        Self::build_checked(source, script, map).map_err(|error| match named {
            _ if matches!(error, LinkError::MapComment(_)) => error.to_string(),
            Some(Err(problem)) => problem.clone(),
            Some(Ok(other)) if map.is_none() => match other.files().next() {
                Some(original) => format!("its source map leads to {}. Put the stop there", original.display()),
                None => "its source map names no file that exists".into(),
            },
            _ => error.to_string(),
        })
    }

    /// A script with no map must hold the file's text.
    pub fn new(
        source: Arc<Source>,
        text: String,
        compiled: Compilation,
        map: Option<&ScriptMap>,
    ) -> Result<Self, LinkError> {
        Self::build_checked(source, &GeneratedScript::parse(text.into(), compiled).map_err(LinkError::Unparsable)?, map)
    }

    fn build_checked(
        source: Arc<Source>,
        script: &GeneratedScript,
        map: Option<&ScriptMap>,
    ) -> Result<Self, LinkError> {
        let copy = map.and_then(|map| map.content(&source.path)).unwrap_or(&script.text);
        let Some(line) = source.map_comment_missing_from(copy) else {
            return Self::build(source, script.clone(), map);
        };
        // The map then leads into the compiler's output, which will do only if that is the file word for word.
        let link = Self::build(source, script.clone(), map).ok();
        link.filter(|link| link.agreement(Span::sized(0, link.text.len() as u32)).wrong == 0)
            .ok_or(LinkError::MapComment(line))
    }

    fn build(
        source: Arc<Source>,
        GeneratedScript { text, lines, outline }: GeneratedScript,
        map: Option<&ScriptMap>,
    ) -> Result<Self, LinkError> {
        let tokens = match map {
            Some(map) => mapped_tokens(&source, &text, &lines, map).ok_or(LinkError::OtherText)?,
            None => verbatim_tokens(&source, &text, &outline).ok_or(LinkError::NoMap)?,
        };
        let names: FxHashSet<_> = source.outline.bindings.iter().map(|binding| binding.name.clone()).collect();
        let mut name_offsets = Vec::new();
        for (index, binding) in outline.bindings.iter().enumerate().filter(|(_, binding)| names.contains(&binding.name))
        {
            name_offsets.extend(binding.offsets().map(|at| (at, index)));
        }
        name_offsets.sort_unstable();
        let (counterparts, members, renamed, source_words, shift, survivors, frame_index, amendments) =
            Default::default();
        let mut link = Self {
            source,
            text,
            lines,
            outline,
            has_map: map.is_some(),
            is_bundle: map.is_some_and(ScriptMap::is_bundle),
            tokens,
            counterparts,
            names,
            name_offsets,
            members,
            renamed,
            source_words,
            shift,
            survivors,
            frame_index,
            amendments,
        };
        link.pair_shifted_line();
        link.pass_over_decorators();
        link.refine_for_compilers();
        link.members = link.find_members();
        link.source_words = link.outline.bindings.iter().map(|binding| link.source_word(binding)).collect();
        for generated in 0..link.outline.bindings.len() {
            if let Some(original) = link.declared_from(generated) {
                link.renamed.entry(original).or_default().push(generated);
            }
        }
        link.pair_statements();
        link.pair_imports();
        link.amend_for_compilers();
        Ok(link)
    }

    /// `None` if V8's position is outside the script.
    pub fn generated_offset(&self, position: Position) -> Option<GeneratedOffset> {
        self.lines.offset(position).map(GeneratedOffset)
    }

    /// As V8 names a place in the script.
    pub fn position(&self, generated: GeneratedOffset) -> Position {
        self.lines.position(generated.0)
    }

    /// Where in the source a place in the script came from.
    pub fn original(&self, generated: GeneratedOffset) -> Option<SourceOffset> {
        self.map_back(generated.0).map(SourceOffset)
    }

    /// [`Self::original`] for this module, which works in Oxc's spans and so in their bare offsets.
    fn map_back(&self, generated: u32) -> Option<u32> {
        let token = self.tokens[..self.tokens.partition_point(|token| token.generated <= generated)].last()?;
        let original = token.original?;
        let passed = self.text.get(token.generated as usize..generated as usize)?;
        if self.source.text.get(original as usize..)?.starts_with(passed) {
            return Some(original + passed.len() as u32);
        }
        (!passed.contains('\n')).then_some(original)
    }

    /// The source's expression that one of the script's stands for.
    pub fn original_operation(&self, Anchor { operation, offset }: Anchor) -> Option<Span> {
        // esbuild does not map the `if` of an `else if`.
        let by_statement = (operation == Operation::Test).then(|| self.original_start(offset)).flatten();
        let offset = by_statement.or_else(|| Some(self.original_of_callee(GeneratedOffset(offset))?.0));
        let offset = offset.filter(|at| !self.amendments.macros.contains(at))?;
        self.source.outline.operations.get(&Anchor { operation, offset }).copied()
    }

    /// Like [`Self::original`]. Vite calls an import as `(0,module.name)(…)`, and maps only the name.
    pub fn original_of_callee(&self, GeneratedOffset(offset): GeneratedOffset) -> Option<SourceOffset> {
        self.original(GeneratedOffset(offset + if self.text[offset as usize..].starts_with("(0,") { 3 } else { 0 }))
    }

    /// Like [`Self::map_back`], but only where a mapping starts at this very offset.
    fn original_exactly(&self, generated: u32) -> Option<u32> {
        self.token_at(generated)?.original
    }

    /// Like [`Self::original_exactly`], but not for a mapping that only repeats the one before it.
    fn original_of_own(&self, generated: u32) -> Option<u32> {
        let index = self.tokens.binary_search_by_key(&generated, |token| token.generated).ok()?;
        self.tokens[index].original.filter(|_| !self.is_repeat(index))
    }

    /// Code that a compiler adds has no mapping, so the next tool in line maps it like the code before it.
    fn is_repeat(&self, token: usize) -> bool {
        token > 0 && self.tokens[token - 1].original == self.tokens[token].original
    }

    /// The mappings within a span that are no repeats, and lead to the start of some code: both of their offsets.
    fn own_mappings(&self, span: Span) -> impl Iterator<Item = (u32, u32)> {
        let first = self.tokens.partition_point(|token| token.generated < span.start);
        let within = (first..self.tokens.len()).take_while(move |&index| self.tokens[index].generated < span.end);
        let own = within.filter(|&index| !self.is_repeat(index)).map(|index| self.tokens[index]);
        own.filter_map(|token| {
            Some((token.generated, token.original.filter(|&at| starts_code(&self.source.text, at))?))
        })
    }

    /// Where the first of those leads that is not in a statement inside the span.
    fn first_own_original(&self, span: Span) -> Option<u32> {
        let mut above = self.outline.statement_and_above(self.outline.statement_at(span.end.saturating_sub(1)));
        let around = above.find(|&index| self.outline.statements[index].span.contains_inclusive(span));
        self.own_mappings(span).find(|&(at, _)| self.outline.statement_at(at) == around).map(|(_, original)| original)
    }

    /// The source's statement that one of the script's stands for.
    fn original_of_statement(&self, generated: usize) -> Option<usize> {
        self.counterparts.iter().find(|(_, one)| **one == generated).map(|(&original, _)| original)
    }

    /// The assignment that one of the script's calls stands for.
    pub fn write_by(&self, call: Span) -> Option<Write> {
        self.amendments.writes.get(&call).copied()
    }

    /// The span of the script's statement that starts what this one ends, where a compiler took a statement apart.
    pub fn start_of(&self, generated: Span) -> Option<Span> {
        let is_ended =
            |(original, _): &(&usize, _)| self.outline.statements[self.counterparts[*original]].span == generated;
        self.amendments.starts.iter().find(is_ended).map(|(_, &start)| self.outline.statements[start].span)
    }

    fn token_at(&self, generated: u32) -> Option<&Mapping> {
        self.tokens.binary_search_by_key(&generated, |token| token.generated).ok().map(|index| &self.tokens[index])
    }
}

pub(super) fn word_at(text: &str, offset: u32) -> &str {
    text.get(offset as usize..).unwrap_or_default().split(ends_word).next().unwrap_or_default()
}

/// A map also marks where a node ends, which is where no expression starts.
fn starts_code(text: &str, offset: u32) -> bool {
    text.get(offset as usize..).is_some_and(|rest| rest.starts_with(|c: char| !ends_word(c) || "<([{`#@!".contains(c)))
}

pub(super) fn ends_word(c: char) -> bool {
    !c.is_alphanumeric() && c != '_' && c != '$'
}
