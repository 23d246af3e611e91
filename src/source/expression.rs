//! A watch or condition, and its rewriting into the names of a script.

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::Statement;
use oxc_parser::Parser;
use oxc_semantic::{AstNode, Semantic, SemanticBuilder};
use oxc_span::{GetSpan, SourceType, Span};
use serde_json::json;

use super::{Read, Scope};

/// Short enough that no nesting within it can overflow the parser's stack.
const MAX_EXPRESSION_BYTES: usize = 2000;

#[derive(Clone, Debug)]
pub struct Expression {
    /// As the user typed it.
    pub text: String,
    /// In parentheses, and with a line break to end any comment.
    code: String,
    /// In order.
    uses: Vec<(Span, Use)>,
    /// It may be a syntax error in some places or versions of V8, as `this.#name` is outside its class.
    pub may_not_compile: bool,
}

#[derive(Clone, Copy, Debug)]
enum Use {
    Name,
    /// A name that is also its property's key: `{ vat }`.
    Shorthand,
    /// A name that is called, and must not get a module as its `this`.
    Callee,
    This,
    ImportMeta,
}

impl Expression {
    /// The error says why the text is not one JavaScript expression.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_EXPRESSION_BYTES {
            return Err(format!("it is longer than {MAX_EXPRESSION_BYTES} bytes"));
        }
        let code = format!("({text}\n)");
        let allocator = Allocator::default();
        let parsed = Parser::new(&allocator, &code, SourceType::mjs()).parse();
        if let Some(error) = parsed.diagnostics.first() {
            return Err(error.to_string().trim_end_matches('.').into());
        }
        let is_one = matches!(parsed.program.body.as_slice(), [Statement::ExpressionStatement(only)]
            if matches!(only.expression, oxc_ast::ast::Expression::ParenthesizedExpression(_)));
        if !is_one {
            return Err("its parentheses do not match".into());
        }
        let checked =
            SemanticBuilder::new().with_build_nodes(true).with_check_syntax_error(true).build(&parsed.program);
        let semantic = checked.semantic;
        let has_pattern = semantic.nodes().iter().any(|node| matches!(node.kind(), AstKind::RegExpLiteral(_)));
        let may_not_compile = !checked.diagnostics.is_empty() || has_pattern || text.contains("arguments");
        let mut uses = Vec::new();
        for node in semantic.nodes().iter() {
            uses.extend(use_of(node, &semantic)?.map(|kind| (node.span(), kind)));
        }
        uses.sort_by_key(|(span, _)| span.start);
        Ok(Self { text: text.to_owned(), code, uses, may_not_compile })
    }

    /// Returns the variables that the expression reads, with `this` among them.
    pub fn get_free_names(&self) -> impl Iterator<Item = &str> {
        self.uses.iter().map(|(span, _)| span.source_text(&self.code))
    }

    /// The code that evaluates this expression in a scope. `probe` names an object with these methods:
    /// `unavailable(name, reason)`, which throws, `importMeta(file, kept)`, and those of `probe/views.js`.
    pub fn rewrite(&self, scope: &Scope, probe: &str, file: &str) -> String {
        let mut code = String::new();
        let mut copied = 0;
        for &(span, kind) in &self.uses {
            let name = span.source_text(&self.code);
            let read = match kind {
                Use::This => Some(scope.read_this()),
                Use::ImportMeta => {
                    scope.read_generated("__vite_ssr_import_meta__").filter(|read| matches!(read, Read::Name(_)))
                }
                _ => scope
                    .read(name)
                    .or_else(|| scope.read_generated(name).filter(|read| matches!(read, Read::Unavailable(_)))),
            };
            let replacement = match (read, kind) {
                (None, Use::ImportMeta) => format!("{probe}.importMeta({})", json!(file)),
                (Some(Read::Name(kept)), Use::ImportMeta) => format!("{probe}.importMeta({},{kept})", json!(file)),
                (None, _) => continue,
                (Some(Read::Name(name)), _) => name,
                (Some(Read::Member(holder, member)), Use::Callee) => format!("(0,{holder}[{}])", json!(member)),
                (Some(Read::Member(holder, member)), _) => format!("{holder}[{}]", json!(member)),
                (Some(Read::Viewed(view, holder, member)), _) => {
                    let read =
                        format!("({probe}.viewed({},{holder},{},{})).value", json!(view), json!(member), json!(name));
                    if matches!(kind, Use::Callee) { format!("(0,{read})") } else { read }
                }
                // The member access keeps this valid wherever a name is: after `new`, or before `=`.
                (Some(Read::Unavailable(reason)), _) => {
                    format!("({probe}.unavailable({},{})).value", json!(name), json!(reason))
                }
            };
            code += &self.code[copied..span.start as usize];
            if matches!(kind, Use::Shorthand) {
                code += &format!("{name}:");
            }
            code += &replacement;
            copied = span.end as usize;
        }
        code += &self.code[copied..];
        match scope.framework() {
            Some((framework, module)) => format!("{probe}.untracked({framework},{module},()=>{code})"),
            None => code,
        }
    }

    /// Like [`Self::rewrite`], for code that goes into a script: it adds no line, and cannot break the script's syntax.
    pub fn rewrite_on_one_line(&self, scope: &Scope, probe: &str, file: &str) -> String {
        let code = self.rewrite(scope, probe, file);
        let is_plain =
            self.text.is_ascii() && !["\n", "\r", "//", "<!--", "-->"].iter().any(|one| self.text.contains(one));
        if is_plain && !self.may_not_compile {
            code.replace('\n', "")
        } else {
            format!("eval({})", json!(code).to_string().replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029"))
        }
    }
}

fn use_of(node: &AstNode, semantic: &Semantic) -> Result<Option<Use>, String> {
    let nodes = semantic.nodes();
    let is_inside = |is_holder: fn(AstKind) -> bool| nodes.ancestor_kinds(node.id()).any(is_holder);
    Ok(match node.kind() {
        AstKind::IdentifierReference(name)
            if semantic.scoping().get_reference(name.reference_id()).symbol_id().is_none() =>
        {
            Some(match nodes.parent_kind(node.id()) {
                AstKind::ObjectProperty(property) if property.shorthand => Use::Shorthand,
                AstKind::CallExpression(call) if call.callee.span() == name.span => Use::Callee,
                _ => Use::Name,
            })
        }
        AstKind::ThisExpression(_) if !is_inside(|kind| matches!(kind, AstKind::Function(_) | AstKind::Class(_))) => {
            Some(Use::This)
        }
        AstKind::ImportMeta(_) => Some(Use::ImportMeta),
        AstKind::AwaitExpression(_) if !is_inside(|kind| kind.is_function_like()) => {
            return Err("it cannot `await`, since the test does not wait for it".into());
        }
        _ => None,
    })
}
