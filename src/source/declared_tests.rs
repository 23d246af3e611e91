//! The tests and suites that a file declares, as far as its syntax shows.

use std::collections::HashMap;
use std::path::Path;

use oxc_allocator::Allocator;
use oxc_ast::ast::{
    CallExpression, Expression, ForOfStatement, ForStatement, ImportDeclaration, ImportDeclarationSpecifier,
    VariableDeclarator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::Parser;
use oxc_span::{GetSpan, Span};
use schemars::JsonSchema;
use serde::Serialize;

use super::component::Markup;
use super::outline::with_parser_stack;
use super::{Lines, Source};

/// Their `test` and `describe` look like Vitest's.
const OTHER_RUNNERS: [&str; 7] = ["node:test", "bun:test", "@playwright/test", "@jest/globals", "mocha", "ava", "tape"];
/// As in `test.only(…)`.
const MODIFIERS: [&str; 7] = ["only", "skip", "todo", "fails", "concurrent", "sequential", "shuffle"];
/// As in `test.each(cases)(…)`: a call of one gives the function that declares.
const FACTORIES: [&str; 6] = ["each", "for", "skipIf", "runIf", "extend", "override"];

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct DeclaredTests {
    /// In the order of the text, so a suite comes before what it holds.
    pub tests: Vec<DeclaredTest>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeclaredTest {
    pub kind: DeclaredKind,
    /// The text of a string, else the code that gives the title.
    pub title: String,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    /// The line of the `(` before the title, which comes after a table of cases.
    #[serde(skip)]
    pub call_line: u32,
    /// How many times it is declared, as estimated from the loops and tables of cases around it.
    #[serde(skip)]
    pub estimated_count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum DeclaredKind {
    Test,
    Suite,
}

impl DeclaredTests {
    /// `path` only tells the language. The error says why the text does not parse.
    pub fn parse(path: &Path, text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{feff}');
        let lines = Lines::new(text);
        let find = || {
            let mut problem = String::new();
            for (code, language) in Source::scripts_of(path, text, Markup::Functions).1 {
                let allocator = Allocator::default();
                let parsed = Parser::new(&allocator, &code, language).parse();
                if !parsed.fatal_error {
                    let mut finder =
                        Finder { text, lines: &lines, names: HashMap::new(), tests: Vec::new(), repeat_count: 1 };
                    finder.visit_program(&parsed.program);
                    return Ok(Self { tests: finder.tests });
                }
                problem = parsed.diagnostics.first().map(ToString::to_string).unwrap_or_default();
            }
            Err(problem)
        };
        with_parser_stack(find)?
    }

    /// Returns the estimated number of tests and suites that the file declares when it runs.
    pub fn estimate_total_count(&self) -> usize {
        self.tests.iter().fold(0, |total, test| total.saturating_add(test.estimated_count))
    }

    /// The innermost test or suite that has this line.
    pub fn around(&self, line: u32) -> Option<&DeclaredTest> {
        self.tests.iter().rfind(|test| (test.line..=test.end_line).contains(&line))
    }
}

struct Finder<'t> {
    text: &'t str,
    lines: &'t Lines,
    /// What the file's own names declare. `None` is a name that is known to be something else.
    names: HashMap<String, Option<DeclaredKind>>,
    tests: Vec<DeclaredTest>,
    /// The estimated number of times that the visited code runs.
    repeat_count: usize,
}

impl Finder<'_> {
    /// What a call of this expression declares.
    fn kind_of(&self, callee: &Expression) -> Option<DeclaredKind> {
        let factory = |callee: &Expression| match callee.get_inner_expression() {
            Expression::StaticMemberExpression(member) if FACTORIES.contains(&member.property.name.as_str()) => {
                self.kind_of(&member.object)
            }
            _ => None,
        };
        match callee.get_inner_expression() {
            Expression::Identifier(name) => {
                self.names.get(name.name.as_str()).copied().unwrap_or_else(|| exported_kind(&name.name))
            }
            Expression::CallExpression(call) => factory(&call.callee),
            Expression::TaggedTemplateExpression(table) => factory(&table.tag),
            Expression::StaticMemberExpression(member) => match member.property.name.as_str() {
                name if MODIFIERS.contains(&name) => self.kind_of(&member.object),
                name if self.is_vitest(&member.object) || self.kind_of(&member.object).is_some() => exported_kind(name),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether it is the whole module, by its usual names.
    fn is_vitest(&self, object: &Expression) -> bool {
        matches!(object.get_inner_expression().span().source_text(self.text), "vitest" | "import.meta.vitest")
    }

    fn title(&self, title: &Expression) -> String {
        match title {
            Expression::StringLiteral(text) => text.value.display().to_string(),
            Expression::TemplateLiteral(text) => text.span.shrink(1).source_text(self.text).into(),
            other => other.span().source_text(self.text).into(),
        }
    }

    /// Estimates the iterations of a loop or table: the length of an array literal, else the largest integer in
    /// `range`, as in `i < 1000` or `Array.from({ length: 1000 })`, else 1.
    fn estimate_iterations(&self, range: &Expression) -> usize {
        if let Expression::ArrayExpression(array) = range.get_inner_expression() {
            return array.elements.len();
        }
        let words = range
            .span()
            .source_text(self.text)
            .split(|character: char| !character.is_alphanumeric() && character != '_');
        words.filter_map(|word| word.replace('_', "").parse().ok()).max().unwrap_or(1)
    }

    /// Calls `visit` for code that runs once for each iteration over `range`.
    fn visit_repeated(&mut self, range: Option<&Expression>, visit: impl FnOnce(&mut Self)) {
        let outer_count = self.repeat_count;
        self.repeat_count = outer_count.saturating_mul(range.map_or(1, |range| self.estimate_iterations(range)));
        visit(self);
        self.repeat_count = outer_count;
    }

    fn declared(&self, call: &CallExpression) -> Option<DeclaredTest> {
        // With a title alone there is nothing to run.
        let [title, _, ..] = &call.arguments[..] else { return None };
        let kind = self.kind_of(&call.callee)?;
        let Span { start, end, .. } = call.span;
        let start = self.lines.line_column(start);
        Some(DeclaredTest {
            kind,
            title: self.title(title.as_expression()?),
            line: start.line,
            column: start.column,
            end_line: self.lines.line_column(end).line,
            call_line: self.lines.line_column(call.callee.span().end).line,
            estimated_count: self.repeat_count,
        })
    }
}

impl<'a> Visit<'a> for Finder<'_> {
    fn visit_import_declaration(&mut self, import: &ImportDeclaration<'a>) {
        let from = import.source.value.as_str().unwrap_or_default();
        for specifier in import.specifiers.iter().flatten() {
            let name = match specifier {
                ImportDeclarationSpecifier::ImportSpecifier(named) => named.imported.name().to_string(),
                other => other.name().to_string(),
            };
            // Another file's `test.extend` is known only by its name, such as `dbTest`.
            let kind = exported_kind(&name).or(name.ends_with("Test").then_some(DeclaredKind::Test));
            self.names.insert(specifier.name().to_string(), kind.filter(|_| !OTHER_RUNNERS.contains(&from)));
        }
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        if let Some(name) = declarator.id.get_identifier_name()
            && let Some(kind) = declarator.init.as_ref().and_then(|value| self.kind_of(value))
        {
            self.names.insert(name.to_string(), Some(kind));
        }
        walk::walk_variable_declarator(self, declarator);
    }

    fn visit_for_statement(&mut self, statement: &ForStatement<'a>) {
        self.visit_repeated(statement.test.as_ref(), |finder| walk::walk_for_statement(finder, statement));
    }

    fn visit_for_of_statement(&mut self, statement: &ForOfStatement<'a>) {
        self.visit_repeated(Some(&statement.right), |finder| walk::walk_for_of_statement(finder, statement));
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        self.visit_repeated(get_iterated_expression(call), |finder| {
            let declared = finder.declared(call);
            let is_test = declared.as_ref().is_some_and(|declared| declared.kind == DeclaredKind::Test);
            finder.tests.extend(declared);
            // Tests do not nest, so a `test(…)` in one is some other function.
            if !is_test {
                walk::walk_call_expression(finder, call);
            }
        });
    }
}

/// Returns `cases` if `call` is `test.each(cases)(…)`, `test.for(cases)(…)` or `cases.forEach(…)`.
fn get_iterated_expression<'e, 'a>(call: &'e CallExpression<'a>) -> Option<&'e Expression<'a>> {
    match &call.callee {
        Expression::CallExpression(factory) if matches!(factory.callee_name(), Some("each" | "for")) => {
            factory.arguments.first()?.as_expression()
        }
        Expression::StaticMemberExpression(member) if member.property.name == "forEach" => Some(&member.object),
        _ => None,
    }
}

fn exported_kind(name: &str) -> Option<DeclaredKind> {
    match name {
        "test" | "it" => Some(DeclaredKind::Test),
        "describe" | "suite" => Some(DeclaredKind::Suite),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn titles(text: &str) -> Vec<String> {
        DeclaredTests::parse(Path::new("a.test.ts"), text).unwrap().tests.into_iter().map(|test| test.title).collect()
    }

    #[test]
    fn finds_every_way_to_declare() {
        let text = "import { test as check, suite } from 'vitest'
            import { dbTest } from './fixtures'
            const mine = check.extend<{ n: number }>({ n: 1 }).extend('m', 2)
            suite.concurrent('a', () => { check.only('b', { retry: 1 }, run) })
            it.skipIf(slow).each([1])(`c ${n}`, () => {})
            describe.for`n ${1}`(Cart.name, () => {})
            mine('e', () => {}); dbTest.fails('f', () => {})
            if (import.meta.vitest) { import.meta.vitest!.it('g', () => {}) }";
        assert_eq!(titles(text), ["a", "b", "c ${n}", "Cart.name", "e", "f", "g"]);
    }

    #[test]
    fn passes_over_look_alikes() {
        let text = "import { describe } from 'node:test'
            describe('another runner', () => {}); /a/.test('a', 1); test.todo('later'); test.extend('n', () => 1)
            test.beforeEach(() => {}, 5); it('real', () => { test('inner', 1) })";
        assert_eq!(titles(text), ["real"]);
    }

    #[test]
    fn loops_and_tables_multiply_the_estimated_count() {
        for (text, expected_count) in [
            ("test('a', () => { for (let i = 0; i < 900; i++) work() })", 1),
            ("for (let i = 0; i < 1_000; i++) test(`${i}`, run); test('last', run)", 1001),
            ("describe.each([700, 800])('%i', () => { test.for(Array.from({ length: 30 }))('a', run) })", 62),
            ("[1, 2, 3].forEach((n) => { for (const row of rows) test('a', run) })", 3),
        ] {
            let tests = DeclaredTests::parse(Path::new("a.test.ts"), text).unwrap();
            assert_eq!(tests.estimate_total_count(), expected_count, "{text}");
        }
    }
}
