//! Finds the code in a file that also has markup.

use std::path::Path;
use std::sync::LazyLock;

use oxc_span::{SourceType, Span};
use regex::Regex;

use super::outline::{Outline, holds};

/// How much of a component's markup is read as code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Markup {
    /// The expressions in which Svelte or Astro has a function, whose statements can be stopped at.
    Functions,
    Expressions,
}

/// The parts of a component that are JavaScript or TypeScript.
pub(super) struct Code {
    pub scripts: Vec<Span>,
    /// In order. Each has a character of markup on either side.
    pub expressions: Vec<Span>,
}

impl Code {
    pub fn of(path: &Path, text: &str, markup: Markup) -> Self {
        let ending = path.extension().and_then(|ending| ending.to_str()).unwrap_or_default();
        // Astro's `<script>` elements are for the browser.
        let scripts = if ending == "astro" { Vec::from_iter(frontmatter(text)) } else { script_elements(text) };
        let language = if ending == "astro" { SourceType::tsx() } else { SourceType::ts() };
        let is_wanted = |code: &str| {
            (markup == Markup::Expressions || code.contains("=>"))
                && Outline::parse(&format!("{{{code}}}"), language).is_ok()
        };
        let expressions = match ending {
            "astro" | "svelte" => expressions(text, &scripts, &BRACE, is_wanted),
            "vue" if markup == Markup::Expressions => expressions(text, &scripts, &VUE_BINDING, is_wanted),
            _ => Vec::new(),
        };
        Self { scripts, expressions }
    }

    /// The text with all else blanked out and each expression as a block, so that offsets are those of the whole file.
    pub fn blanked(&self, text: &str, with_expressions: bool) -> String {
        let mut code = vec![b'\n'; text.len()];
        let expressions = self.expressions.iter().filter(|_| with_expressions);
        for span in expressions.clone() {
            (code[span.start as usize - 1], code[span.end as usize]) = (b'{', b'}');
        }
        for span in expressions.chain(&self.scripts) {
            code[span.start as usize..span.end as usize].copy_from_slice(span.source_text(text).as_bytes());
        }
        String::from_utf8(code).expect("whole characters were copied")
    }
}

fn span_of(found: regex::Match) -> Span {
    Span::new(found.start() as u32, found.end() as u32)
}

fn script_elements(text: &str) -> Vec<Span> {
    static COMMENT_OR_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)<!--.*?-->|<script(?:\s(?:"[^"]*"|'[^']*'|[^>"'])*)?>(.*?)</script>"#)
            .expect("a valid pattern")
    });
    COMMENT_OR_SCRIPT.captures_iter(text).filter_map(|found| found.get(1)).map(span_of).collect()
}

fn frontmatter(text: &str) -> Option<Span> {
    static FENCED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)\A(?:\s|<!--.*?-->)*---(.*?)\n---").expect("a valid pattern"));
    FENCED.captures(text)?.get(1).map(span_of)
}

/// What holds no expression, or else in a group of its own what opens one.
fn opening(pattern: &str) -> Regex {
    Regex::new(&format!(r"(?s)<!--.*?-->|<script[\s>].*?</script>|<style[\s>].*?</style>|({pattern})"))
        .expect("a valid pattern")
}

static BRACE: LazyLock<Regex> = LazyLock::new(|| opening(r"\{(?:(?:#if|:else if|#each|#key|@html|@render) )?"));
static VUE_BINDING: LazyLock<Regex> = LazyLock::new(|| opening(r#"\{\{|\s(?:v-|[:@])[^\s=<>]*=""#));

fn expressions(text: &str, scripts: &[Span], opening: &Regex, is_wanted: impl Fn(&str) -> bool) -> Vec<Span> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(next) = opening.captures_at(text, from) {
        from = next.get_match().end();
        let Some(opened) = next.get(1) else { continue };
        if let Some(script) = scripts.iter().find(|script| holds(**script, opened.start() as u32)) {
            from = script.end as usize;
        } else if let Some(code) = expression_after(opened.as_str(), &text[from..]).filter(|code| is_wanted(code)) {
            found.push(Span::sized(from as u32, code.len() as u32));
            from += code.len() + 1;
        }
    }
    found
}

fn expression_after<'t>(opened: &str, rest: &'t str) -> Option<&'t str> {
    if opened.ends_with('"') {
        return Some(rest.split_once('"')?.0);
    }
    let mut depth = 1;
    let (end, _) = rest.match_indices(['{', '}']).find(|&(_, brace)| {
        depth += if brace == "{" { 1 } else { -1 };
        depth == 0
    })?;
    let code = &rest[..end];
    if opened.contains("#each") { code.split(" as ").next() } else { Some(code) }
}
