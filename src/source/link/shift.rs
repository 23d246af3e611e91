//! Notices a map that is valid but leads to the wrong lines, as it does once a plugin has moved code without a map.
//!
//! Each line of the script is checked against the place that the map gives for it. Sound maps miss here and there.
//! A shift makes them miss on line after line. Lines that a compiler wrote itself are no evidence either way.

use oxc_span::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Link;
use super::names::{MODIFIERS, without_suffix};
use super::score::{Agreement, Shift};

/// By how many the lines that are astray must outnumber the others in some stretch of the script.
const STRETCH: usize = 5;
/// The same for a stretch that lasts to the end, as that of a shift does.
const LAST_STRETCH: usize = 2;
/// This many are enough wherever they lie, if they are a quarter of all. JSX hides a shift on the lines between.
const SCATTERED: usize = 3;

const EXPANDED_DECLARATIONS: [&str; 2] = ["enum", "namespace"];

struct Line {
    span: Span,
    original: u32,
    is_astray: bool,
    agreement: Agreement,
}

impl Link {
    /// The one verdict on the map as a whole. With a shift, no stop binds and no frame has a line.
    pub fn shift(&self) -> Option<&Shift> {
        self.shift.get_or_init(|| self.has_map.then(|| find(self)).flatten()).as_ref()
    }
}

fn find(link: &Link) -> Option<Shift> {
    let script = link.text.as_str();
    let mut mapped = link.tokens.iter().filter(|token| token.original.is_some()).map(|token| token.generated);
    let first = mapped.next()?;
    let last = mapped.next_back().unwrap_or(first);
    let spans: Vec<_> = code_lines(script).filter(|span| span.end > first && span.start <= last).collect();
    let checker = Checker::new(link, &spans);
    let lines: Vec<_> = spans.iter().filter_map(|&span| checker.check(span)).collect();
    let words = lines.iter().map(|line| line.agreement).fold(Agreement::default(), |all, one| Agreement {
        checked: all.checked + one.checked,
        wrong: all.wrong + one.wrong,
    });
    let (mut lead, mut start, mut worst) = (0, 0, (0, 0));
    for (index, line) in lines.iter().enumerate() {
        start = if lead == 0 { index } else { start };
        lead = if line.is_astray { lead + 1 } else { usize::saturating_sub(lead, 1) };
        worst = if lead > worst.0 { (lead, start) } else { worst };
    }
    let astray = lines.iter().filter(|line| line.is_astray).count();
    let is_scattered = astray >= SCATTERED && astray * 4 >= lines.len();
    let is_shifted = worst.0 >= STRETCH || lead >= LAST_STRETCH || astray * 2 > lines.len() || is_scattered;
    let first = lines.get(worst.1).filter(|_| is_shifted || !words.is_sound())?;
    Some(Shift {
        astray,
        checked: lines.len(),
        code: first.span.source_text(script).trim().into(),
        mapped_line: link.source.lines.line_column(first.original).line,
    })
}

struct Checker<'a> {
    link: &'a Link,
    script: &'a str,
    /// The source offsets of each word in order, and how often the script has it.
    words: FxHashMap<&'a str, (Vec<u32>, usize)>,
    /// The source has one of [`MODIFIERS`] or [`EXPANDED_DECLARATIONS`].
    has_expanded_syntax: bool,
    /// Where the script names a variable that a compiler made up, in order.
    temporaries: Vec<u32>,
}

impl<'a> Checker<'a> {
    fn new(link: &'a Link, spans: &[Span]) -> Self {
        let script = link.text.as_str();
        let source = &link.source.text;
        let mut known_words: FxHashMap<_, (Vec<_>, usize)> = FxHashMap::default();
        for (offset, word) in code_lines(source).flat_map(|span| words(source, span)) {
            known_words.entry(word).or_default().0.push(offset);
        }
        for (_, word) in spans.iter().flat_map(|&span| words(script, span)) {
            known_words.get_mut(word).into_iter().for_each(|(_, count)| *count += 1);
        }
        let temporaries = temporaries(link, |word| known_words.contains_key(word));
        let has_expanded_syntax = MODIFIERS.iter().chain(&EXPANDED_DECLARATIONS).any(|word| source.contains(word));
        Self { link, script, words: known_words, has_expanded_syntax, temporaries }
    }

    /// `None` if the line has nothing to tell by.
    fn check(&self, span: Span) -> Option<Line> {
        // For a browser, Vite turns each import's path into a URL after it has made the map.
        if ["from \"/", "import \"/", "import(\"/"].iter().any(|url| span.source_text(self.script).contains(url)) {
            return None;
        }
        let create_astray_line =
            |original| Line { span, original, is_astray: true, agreement: self.link.agreement(span) };
        if let Some(original) = self.splits_word(span) {
            return Some(create_astray_line(original));
        }
        if self
            .temporaries
            .get(self.temporaries.partition_point(|&at| at < span.start))
            .is_some_and(|&at| at < span.end)
        {
            return self.shares_no_word(span).map(create_astray_line);
        }
        let original = words(self.script, span).find_map(|(offset, _)| self.link.map_back(offset))?;
        let source = &self.link.source;
        let statement = source.outline.statement_at(original).map(|index| source.outline.statements[index].span.start);
        // A component's markup is mapped only roughly.
        if source.is_component() && (statement.is_none() || source.is_markup(original)) {
            return None;
        }
        let originals = words(self.script, span).filter_map(|(offset, _)| self.link.map_back(offset));
        let is_expanded = |offset: u32| source.text.get(offset as usize..).is_some_and(starts_expanded_syntax);
        if self.has_expanded_syntax && originals.chain(statement).any(is_expanded) {
            return None;
        }
        let agreement = self.link.agreement(span);
        let is_astray = match agreement {
            Agreement { checked: 0, .. } => self.other_words_stray(span)?,
            names => names.wrong > 0,
        };
        Some(Line { span, original, is_astray, agreement })
    }

    /// For a line without the file's variables, as many in a test are. Other words are mapped less exactly, so the
    /// right line will do. Imports, exports and the insides of statements are often not mapped even that well.
    fn other_words_stray(&self, span: Span) -> Option<bool> {
        let statements = &self.link.outline.statements;
        let next = statements.get(statements.partition_point(|statement| statement.span.start < span.start))?;
        let code = span.source_text(self.script);
        if next.span.start >= span.end || ["_import__(", "_ssr_export"].iter().any(|mark| code.contains(mark)) {
            return None;
        }
        // The keyword of a statement that goes on past this line, as one with JSX does.
        let start = next.span.start;
        if let Some((keyword, original)) = ["return ", "if "]
            .into_iter()
            .find(|keyword| self.script[start as usize..].starts_with(keyword))
            .zip(self.link.map_back(start))
        {
            let is_astray = !self.link.source.text.get(original as usize..)?.starts_with(keyword.trim_end());
            return (!is_astray || !self.link.repeats_earlier_line(start)).then_some(is_astray);
        }
        let mut agreement = Agreement::default();
        for (offset, word) in words(self.script, span) {
            // A word that a compiler has added to the script is no evidence.
            let known = self.words.get(word).filter(|(offsets, count)| (1..=offsets.len()).contains(count));
            if let Some(((offsets, _), original)) = known.zip(known.and_then(|_| self.link.map_back(offset))) {
                let get_line = |offset| self.link.source.lines.line_column(offset).line;
                let is_wrong = offsets.binary_search_by_key(&get_line(original), |&offset| get_line(offset)).is_err();
                agreement.checked += usize::from(!is_wrong || !self.link.repeats_earlier_line(offset));
                agreement.wrong += usize::from(is_wrong && !self.link.repeats_earlier_line(offset));
            }
        }
        (agreement.checked > 0).then_some(agreement.wrong * 2 > agreement.checked)
    }

    /// For a compiler's own line with several mappings to lines that have none of its words: where the first leads.
    fn shares_no_word(&self, span: Span) -> Option<u32> {
        let source = &self.link.source;
        let places: Vec<_> = self.link.own_mappings(span).map(|(_, original)| original).collect();
        let is_related = |&at: &u32| {
            let line = source.lines.range(source.lines.line_column(at).line).unwrap_or_default();
            let mut theirs = words(&source.text, Span::new(line.start, line.end));
            // Compilers write this as a declaration of their own.
            let is_default_export = source.text[line.start as usize..].trim_start().starts_with("export default");
            is_default_export
                || source.is_markup(at)
                || theirs.any(|(_, word)| words(self.script, span).any(|(_, ours)| ours == word))
        };
        (places.len() >= 2 && !places.iter().any(is_related)).then(|| places[0])
    }

    /// Where a mapping leads that starts within a word of the script, and was made for other text.
    fn splits_word(&self, span: Span) -> Option<u32> {
        let (tokens, script, source) = (&self.link.tokens, self.script.as_bytes(), self.link.source.text.as_bytes());
        let is_letter = |at: u32| script.get(at as usize).is_some_and(u8::is_ascii_alphanumeric);
        // Vitest pads the first line with mappings of its own.
        let first = tokens.partition_point(|token| token.generated <= span.start);
        let within = (first..tokens.len()).take_while(|&index| span.start > 0 && tokens[index].generated < span.end);
        within.filter(|&index| !self.link.is_repeat(index)).find_map(|index| {
            let (at, original) = (tokens[index].generated, tokens[index].original?);
            (is_letter(at - 1) && is_letter(at) && source.get(original as usize) != script.get(at as usize))
                .then_some(original)
        })
    }
}

/// Where the script names a variable of its own. A minifier renames them all, and then none counts.
fn temporaries(link: &Link, is_source_word: impl Fn(&str) -> bool) -> Vec<u32> {
    let kept: FxHashSet<_> = link.outline.bindings.iter().map(|binding| binding.name.as_str()).collect();
    let declared = link.source.outline.bindings.iter().filter(|binding| !binding.is_import());
    if declared.clone().filter(|binding| kept.contains(binding.name.as_str())).count() * 2 < declared.count() {
        return Vec::new();
    }
    let is_sources =
        |name: &str| is_source_word(name) || is_source_word(without_suffix(name)) || link.names.contains(name);
    let own = link.outline.bindings.iter().filter(|binding| {
        !is_sources(&binding.name) && !binding.is_import() && !binding.name.starts_with("__vite_ssr_")
    });
    let mut offsets: Vec<_> = own.flat_map(|binding| binding.offsets()).collect();
    offsets.sort_unstable();
    offsets
}

/// TypeScript writes code of its own for an enum, a namespace and a parameter with a modifier. That code repeats their
/// names, and maps each repeat to some other word.
fn starts_expanded_syntax(code: &str) -> bool {
    fn strip_keyword<'a>(code: &'a str, keyword: &str) -> Option<&'a str> {
        Some(code.strip_prefix(keyword)?.strip_prefix(|c: char| c.is_ascii_whitespace())?.trim_ascii_start())
    }
    let declaration =
        ["export", "const"].iter().fold(code, |code, keyword| strip_keyword(code, keyword).unwrap_or(code));
    MODIFIERS.iter().any(|keyword| strip_keyword(code, keyword).is_some())
        || EXPANDED_DECLARATIONS.iter().any(|keyword| strip_keyword(declaration, keyword).is_some())
}

/// Comments are left out, since they are seldom mapped.
fn code_lines(text: &str) -> impl Iterator<Item = Span> {
    let span = |end: &mut u32, line: &str| Some(Span::new(std::mem::replace(end, *end + line.len() as u32), *end));
    let is_comment =
        |span: &Span| ["//", "/*", "*"].iter().any(|mark| span.source_text(text).trim_start().starts_with(mark));
    text.split_inclusive('\n').scan(0, span).filter(move |span| !is_comment(span))
}

fn words(text: &str, span: Span) -> impl Iterator<Item = (u32, &str)> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
    let (bytes, mut end) = (&text.as_bytes()[..span.end as usize], span.start as usize);
    std::iter::from_fn(move || {
        let start = end + bytes[end..].iter().position(is_in_word)?;
        end = start + bytes[start..].iter().take_while(|byte| is_in_word(byte)).count();
        Some((start as u32, &text[start..end]))
    })
}
