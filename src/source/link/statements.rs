//! Which of a script's statements stand for which of the source's.

use std::collections::HashMap;

use oxc_span::Span;

use super::tokens::Mapping;
use super::{Link, word_at};
use crate::source::outline::{StatementKind, VITE_IMPORT, holds};

impl Link {
    /// How many of the source's statements a stop binds to, and how many could have code. V8 has none for a class.
    pub fn bindable_statements(&self) -> (usize, usize) {
        let statements = self.source.outline.statements.iter().enumerate();
        let runnable =
            statements.filter(|(_, statement)| statement.is_step() && statement.kind != StatementKind::Class);
        (runnable.clone().filter(|(index, _)| self.counterpart(*index).is_ok()).count(), runnable.count())
    }

    /// The script offsets whose mappings lead into these bytes of the source.
    pub(in crate::source) fn generated_from(&self, span: Span) -> impl Iterator<Item = u32> {
        let spanning = self.source.outline.statement_at(span.start).and_then(|index| self.counterparts.get(&index));
        let tokens = self.tokens.iter().filter(move |token| token.original.is_some_and(|at| holds(span, at)));
        // One character in, since a function's first character belongs to the code around it.
        let spanning = spanning.map(|&index| self.outline.statements[index].span.start + 1);
        tokens.map(|token| token.generated).chain(spanning)
    }

    pub(super) fn pair_statements(&mut self) {
        let (mut nearest, mut mapped) = (HashMap::new(), HashMap::<usize, usize>::new());
        for index in 0..self.outline.statements.len() {
            // Code that a compiler adds can map into a statement too, but seldom to its very start.
            let Some((original, offset)) = self.original_statement(index) else { continue };
            // Vite's `const Base = module.Base` has no mapping, and seems to be the statement after it.
            let is_truer = || self.is_mistaken(mapped[&original], original) && !self.is_mistaken(index, original);
            if nearest.get(&original).is_none_or(|&known| offset < known || (offset == known && is_truer())) {
                nearest.insert(original, offset);
                mapped.insert(original, index);
            }
        }
        mapped.extend(self.counterparts.drain());
        self.counterparts = mapped;
    }

    /// Vite puts `import.meta.env = {…};` before a module's first line of code and leaves the map as it was.
    /// That line's mappings are dropped, and its statements are paired in order instead.
    pub(super) fn pair_shifted_line(&mut self) {
        let is_added = |span: Span| self.text[span.start as usize..].starts_with("__vite_ssr_import_meta__.env = {");
        let Some(added) = self.outline.statements.iter().map(|statement| statement.span).find(|&span| is_added(span))
        else {
            return;
        };
        let line = Span::new(added.start, added.end + self.text[added.end as usize..].find('\n').unwrap_or(0) as u32);
        let Some(first) =
            self.map_back(added.start).filter(|&at| !self.source.text[at as usize..].starts_with("import.meta"))
        else {
            return;
        };
        self.tokens.iter_mut().filter(|token| holds(line, token.generated)).for_each(|token| token.original = None);
        let originals = self.source.outline.statements.iter().enumerate();
        let originals = originals.filter(|(_, one)| one.span.end > first && one.is_step());
        let generateds = self.outline.statements.iter().enumerate();
        let generateds =
            generateds.filter(|(_, one)| holds(Span::new(added.end, line.end), one.span.start) && one.runs());
        let pairs =
            originals.zip(generateds).take_while(|((_, original), (_, generated))| original.kind == generated.kind);
        self.counterparts.extend(pairs.map(|((original, _), (generated, _))| (original, generated)));
    }

    /// Where the source's statement starts that is paired with the script's statement at an offset.
    pub(super) fn original_start(&self, generated: u32) -> Option<u32> {
        let index = self.outline.statement_at(generated)?;
        let (original, _) = self.original_statement(index)?;
        (self.counterparts.get(&original) == Some(&index)).then(|| self.source.outline.statements[original].span.start)
    }

    /// The source statement that a script statement's first mapping leads to, and the offset in it.
    fn original_statement(&self, index: usize) -> Option<(usize, u32)> {
        let statement = Some(&self.outline.statements[index]).filter(|statement| statement.runs())?;
        let first = self.tokens.get(self.tokens.partition_point(|token| token.generated < statement.span.start));
        if let Some(found) = first.and_then(|token| self.curried_original(index, token)) {
            return Some(found);
        }
        let own_first = first.filter(|token| self.outline.statement_at(token.generated) == Some(index));
        // A map with one mapping a line has none at a statement that starts in mid-line.
        let original = own_first.map_or_else(|| self.verbatim_original(statement.span), |token| token.original)?;
        let found = self.source.outline.statement_at(original)?;
        let source = &self.source.outline.statements[found];
        // The import that a compiler adds for JSX maps to the first element.
        let is_import = statement.kind == StatementKind::Import
            || self.text[statement.span.start as usize..]
                .strip_prefix("const ")
                .is_some_and(|rest| rest.starts_with(VITE_IMPORT));
        let is_top_level = statement.function == 0
            || self.lines.position(self.outline.functions[statement.function].span.start).column < 0;
        let is_misplaced =
            (is_import && source.kind != StatementKind::Import) || (is_top_level && source.function != 0);
        // A compiler takes a class apart, and the piece that comes first starts it.
        let offset = if source.kind == StatementKind::Class { source.span.start } else { original };
        (source.runs() && !is_misplaced).then_some((found, offset))
    }

    /// In `(x) => () => x` a map may have nothing for the inner arrow but its body, which then stands for it.
    fn curried_original(&self, index: usize, first: &Mapping) -> Option<(usize, u32)> {
        let (script, source) = (&self.outline, &self.source.outline);
        let pairs = script
            .statement_and_above(script.statement_at(first.generated))
            .zip(source.statement_and_above(source.statement_at(first.original?)));
        let mut bodies = pairs.take_while(|&(generated, original)| {
            [&script.statements[generated], &source.statements[original]]
                .iter()
                .all(|one| one.kind == StatementKind::ExpressionBody)
        });
        let (_, found) =
            bodies.find(|&(generated, _)| generated == index).filter(|_| script.statements[index].defines.is_some())?;
        source.statements[found].defines.map(|_| (found, source.statements[found].span.start))
    }

    fn verbatim_original(&self, span: Span) -> Option<u32> {
        let word = word_at(&self.text, span.start);
        self.map_back(span.start).filter(|&original| !word.is_empty() && word == word_at(&self.source.text, original))
    }
}
