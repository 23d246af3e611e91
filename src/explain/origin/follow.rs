//! Takes one hop back from a query, and formats the links of a chain.

use super::chain::{ChainStore, Link};
use super::query::{Hop, Key, Note, Passage, Query, Subject};
use crate::explain::run::Run;
use crate::facts::ValueRef;
use crate::facts::{Bindings, OriginLink, Value};
use crate::source::flow::{Cursor, Syntax};

const MAX_HOPS: usize = 20_000;
const HOP_WORK: u64 = 10;
const MAX_PATH: usize = 32;
const MAX_EXPRESSION: usize = 600;

impl<'a> Run<'a> {
    /// One hop back. `None` if the recording does not tell where to.
    pub fn back(&self, query: &Query<'a>) -> Option<Hop<'a>> {
        self.spend(HOP_WORK);
        let mut query = query.clone();
        if let Subject::Expression(node) = query.subject {
            query.at = self.moment_of(node, query.at);
            let own = self.sure_token(node, query.at);
            if !query.agrees(own) {
                return None;
            }
            query.value = query.value.or(own);
            if matches!(query.key(), Some(Key::Name(_) | Key::Entry(_) | Key::Any)) {
                query.value = query.value.or_else(|| self.token_of(node, query.at));
            }
            let is_promise = matches!(node.syntax(), Syntax::Call { .. } | Syntax::Name { .. } | Syntax::Member { .. })
                || matches!(
                    node.syntax(),
                    Syntax::Conditional { .. } | Syntax::Logical { .. } | Syntax::Assignment { .. }
                );
            while query.key() == Some(&Key::Settled) && query.value.is_none() && !is_promise {
                query = query.part();
            }
        }
        let query = self.settled(query);
        let unsearched =
            query.path.last().filter(|selector| selector.key != Key::Settled).and_then(|selector| selector.read_at);
        match (query.subject, query.value.and_then(ValueRef::object).zip(unsearched)) {
            _ if query.path.len() > MAX_PATH => None,
            (_, Some((object, until))) => self.back_from_member(object, until, &query),
            (Subject::Expression(node), _) => self.back_from_expression(node, &query),
            (Subject::Variable(name), _) => self.back_from_variable(name, &query),
            (Subject::Target(target), _) => self.back_from_target(target, &query),
            (Subject::Result(call), _) => self.back_from_result(call, &query),
            (Subject::Argument(call, index), _) => self.back_from_argument(call, index, &query),
            (Subject::Object, _) => self.back_from_identity(&query),
        }
    }

    /// From the newest link to the oldest.
    pub fn follow(&self, query: Query<'a>) -> Vec<Link<'a>> {
        let mut chains = ChainStore::new(MAX_HOPS);
        let newest = chains.follow_query(self, query);
        chains.list_links(newest)
    }

    pub fn worded(&self, links: &[Link<'a>], value: Option<ValueRef<'a>>) -> Vec<OriginLink> {
        let word = |link: &Link<'a>| {
            let Passage { node, at, note, .. } = link.passage;
            let place = self.log.place(at.head);
            let inputs = |computed: Cursor<'a>| match note {
                Some(Note::Lost) => Bindings::new(),
                _ => self.bindings(self.operands(computed, at), at),
            };
            OriginLink {
                step: self.log.step_number(at.head),
                call: self.log.call(at.head).number,
                function: place.part.name.clone(),
                file: place.part.file.to_string(),
                line: node.line(),
                expression: heading(node).into(),
                value: value.map_or_else(|| Value::unavailable("not recorded"), |token| self.value_by(token, at)),
                inferred: link.is_inferred,
                note: format_note(link),
                inputs: link.computed.map(inputs),
            }
        };
        links.iter().map(word).collect()
    }
}

/// A node's text, without the body of a function, class or statement.
pub fn heading(node: Cursor<'_>) -> &str {
    let has_body = node.is_loop()
        || matches!(
            node.syntax(),
            Syntax::If { .. } | Syntax::Switch(_) | Syntax::Function { result: None, .. } | Syntax::Class
        );
    let is_body = |child: &Cursor| {
        (child.is_statement() && !matches!(child.syntax(), Syntax::Declaration))
            || matches!(child.syntax(), Syntax::Case)
            || child.text().starts_with('{') && child.span().end == node.span().end
    };
    let body = node.children().find(is_body).filter(|body| has_body && body.span().start > node.span().start + 3);
    let text = body.map_or(node.text(), |body| &node.text()[..(body.span().start - node.span().start) as usize]);
    let text = text.trim_end().trim_end_matches(';');
    if text.len() > MAX_EXPRESSION {
        text[..text.floor_char_boundary(MAX_EXPRESSION)].lines().next().unwrap_or_default()
    } else {
        text
    }
}

pub fn format_note(link: &Link) -> Option<String> {
    let note = link.passage.note?;
    let member = match &link.member {
        Some(Key::Name(name)) if name.parse::<usize>().is_ok() => format!("an item {name}"),
        Some(Key::Name(name)) => format!("`{name}`"),
        Some(Key::Entry(ValueRef::Json(key))) if !key.starts_with('{') => format!("the key {key}"),
        _ => "that member".into(),
    };
    Some(match note {
        Note::LastChanged => "The object was last changed here.".into(),
        Note::MadeWithout => format!("The object was made here, without {member}."),
        Note::FromOutside => "It came from code outside the workspace.".into(),
        Note::ChangedOutside => format!("Code outside the workspace set {member}, after or during this statement."),
        Note::NeverAssigned => "Nothing was assigned to it.".into(),
        Note::NotPassed => "The call does not pass that argument.".into(),
        Note::NoReturn => "The function ended with no `return`.".into(),
        Note::Lost => "The recording does not show where it came from before this.".into(),
    })
}
