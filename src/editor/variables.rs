//! Recorded values as the editor's tree of variables.

use std::collections::HashMap;

use super::dialect::Dialect;
use crate::dap::wire;
use crate::facts::{Bindings, Detail, Kind, Member, RETURNED, THROWN, Value, json_name, printable};
use crate::replay::evaluate::is_outline;

const PREVIEW_WIDTH: usize = 200;

#[derive(Clone)]
pub enum Row {
    /// `path` names the value. With no anchor, a second run cannot get it.
    Value { name: String, path: String, anchor: Option<Anchor>, value: Value },
    /// Says what was not recorded.
    Note(String),
}

/// How a second run gets a value: it evaluates `expression`, and `rest` leads from there, so many levels down.
/// Not every step of a path is JavaScript: that to a map's entry or a private field is not.
#[derive(Clone)]
pub struct Anchor {
    pub expression: String,
    pub rest: String,
    pub levels: u32,
}

/// The moment and the frame that a value is of.
#[derive(Clone, Copy)]
pub struct Home {
    pub at: usize,
    pub frame: usize,
}

/// A value whose members only a second run can give.
#[derive(Clone)]
pub struct Unopened {
    name: String,
    path: String,
    pub anchor: Anchor,
}

impl Row {
    pub fn all(bindings: &Bindings) -> impl Iterator<Item = Self> {
        bindings.iter().map(|(name, value)| Self::of_expression(name, value.clone()))
    }

    pub fn of_expression(text: &str, value: Value) -> Self {
        let expression = if [RETURNED, THROWN].contains(&text) { text.into() } else { format!("({text}\n)") };
        let anchor = Some(Anchor { expression, rest: String::new(), levels: 0 });
        Self::Value { name: text.into(), path: text.into(), anchor, value }
    }

    /// One that no second run opens.
    pub fn fixed(self) -> Self {
        if let Self::Value { name, path, value, .. } = self {
            Self::Value { name, path, anchor: None, value }
        } else {
            self
        }
    }
}

impl Anchor {
    fn of_member(&self, kind: Kind, Member { name, step, .. }: &Member) -> Self {
        let is_property = matches!(kind, Kind::Object | Kind::Array | Kind::Error) && !name.starts_with(['#', '[']);
        if is_property && self.levels == 0 && self.expression.starts_with('(') {
            Self { expression: format!("{}{step}", self.expression), ..self.clone() }
        } else {
            Self { expression: self.expression.clone(), rest: format!("{}{step}", self.rest), levels: self.levels + 1 }
        }
    }
}

pub enum Children {
    /// The first `indexed` are a collection's items.
    Rows {
        rows: Vec<Row>,
        indexed: usize,
    },
    Unopened(Unopened),
    /// The launch's watches, which are evaluated once they are asked for.
    Watches,
}

impl Children {
    fn of(path: &str, anchor: Option<&Anchor>, detail: Detail) -> Self {
        let (kind, indexed) = (detail.kind, detail.items.as_ref().map_or(0, Vec::len));
        let from =
            if detail.secrets.is_empty() { String::new() } else { format!(" from {}", detail.secrets.join(", ")) };
        let hidden =
            detail.redacted.then(|| format!("part of this value is a secret{}, and is hidden", printable(&from)));
        let notes = [detail.cut_note(), hidden];
        let members = detail.into_members().into_iter().map(|member| Row::Value {
            anchor: anchor.map(|anchor| anchor.of_member(kind, &member)),
            name: member.name,
            path: format!("{path}{}", member.step),
            value: member.value,
        });
        Self::Rows { rows: members.chain(notes.into_iter().flatten().map(Row::Note)).collect(), indexed }
    }
}

/// How long a reference can be asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    Halt,
    /// What the console printed stays on the screen, and can be opened after further steps.
    Session,
}

struct Node {
    children: Children,
    lifetime: Lifetime,
    home: Option<Home>,
}

/// No reference is used twice, so a stale one can never give another moment's value.
pub struct Tree {
    nodes: HashMap<i64, Node>,
    last_reference: i64,
    dialect: Dialect,
    can_run_again: bool,
}

impl Tree {
    pub fn new(dialect: Dialect, can_run_again: bool) -> Self {
        Self { nodes: HashMap::new(), last_reference: 0, dialect, can_run_again }
    }

    pub fn leave_halt(&mut self) {
        self.nodes.retain(|_, node| node.lifetime == Lifetime::Session);
    }

    /// For when the moments are numbered anew.
    pub fn forget_homes(&mut self) {
        self.nodes.values_mut().for_each(|node| node.home = None);
    }

    fn add(&mut self, children: Children, lifetime: Lifetime, home: Option<Home>) -> i64 {
        self.last_reference += 1;
        self.nodes.insert(self.last_reference, Node { children, lifetime, home });
        self.last_reference
    }

    pub fn scope(&mut self, name: &str, hint: Option<&str>, rows: Vec<Row>, home: Home) -> wire::Scope {
        wire::Scope {
            name: name.into(),
            presentation_hint: hint.map(String::from),
            named_variables: Some(rows.len()),
            variables_reference: self.add(Children::Rows { rows, indexed: 0 }, Lifetime::Halt, Some(home)),
            expensive: false,
        }
    }

    pub fn watch_scope(&mut self, home: Home) -> wire::Scope {
        let variables_reference = self.add(Children::Watches, Lifetime::Halt, Some(home));
        wire::Scope { name: "Watches".into(), variables_reference, ..Default::default() }
    }

    /// `None` if the reference's lifetime is over.
    pub fn children(&self, reference: i64) -> Option<(&Children, Option<Home>)> {
        self.nodes.get(&reference).map(|node| (&node.children, node.home))
    }

    pub fn home(&self, reference: i64) -> Option<Home> {
        self.nodes.get(&reference)?.home
    }

    /// The path of the child that is shown under a name.
    pub fn path(&self, reference: i64, shown: &str) -> Option<String> {
        let Children::Rows { rows, .. } = &self.nodes.get(&reference)?.children else { return None };
        rows.iter().find_map(|row| match row {
            Row::Value { name, path, .. } if printable(name) == shown => Some(path.clone()),
            _ => None,
        })
    }

    pub fn list(&mut self, reference: i64, rows: Vec<Row>) {
        self.nodes.entry(reference).and_modify(|node| node.children = Children::Rows { rows, indexed: 0 });
    }

    /// Gives a value the members that a second run found. One that was offered as lazy has itself as its only child.
    pub fn fill(&mut self, reference: i64, Unopened { name, path, anchor }: Unopened, value: Value) {
        let detail = value.detail().unwrap_or_default();
        if self.dialect.reopens_values {
            let anchor = (!is_outline(&detail)).then_some(anchor);
            return self.list(reference, vec![Row::Value { name, path, anchor, value }]);
        }
        self.nodes.entry(reference).and_modify(|node| node.children = Children::of(&path, Some(&anchor), detail));
    }

    /// `None` if the reference's lifetime is over.
    pub fn page(&mut self, request: &wire::Variables) -> Option<Vec<wire::Variable>> {
        let &Node { children: Children::Rows { ref rows, indexed }, lifetime, home } =
            self.nodes.get(&request.variables_reference)?
        else {
            return None;
        };
        let rows = match request.filter.as_deref() {
            Some("indexed") => &rows[..indexed],
            Some("named") => &rows[indexed..],
            _ => rows,
        };
        let page: Vec<_> = page(rows, request.start, request.count).cloned().collect();
        Some(page.into_iter().map(|row| self.variable(row, lifetime, home)).collect())
    }

    pub fn variable(&mut self, row: Row, lifetime: Lifetime, home: Option<Home>) -> wire::Variable {
        let hint = |kind: Option<&str>, lazy: bool| {
            let attributes = Some(vec!["readOnly".into()]);
            Some(wire::VariablePresentationHint {
                kind: kind.map(String::from),
                attributes,
                lazy: lazy.then_some(true),
            })
        };
        let (name, path, anchor, value) = match row {
            Row::Value { name, path, anchor, value } => {
                (name, path, anchor.filter(|_| self.can_run_again && home.is_some()), value)
            }
            Row::Note(value) => {
                let presentation_hint = hint(Some("virtual"), false);
                return wire::Variable { name: "…".into(), value, presentation_hint, ..Default::default() };
            }
        };
        let detail = value.detail();
        let mut variable = wire::Variable {
            name: printable(&name).into(),
            value: value.preview(PREVIEW_WIDTH),
            r#type: self.dialect.shows_types.then(|| type_name(&value, detail.as_ref())),
            presentation_hint: hint(None, false),
            evaluate_name: Some(path.clone()),
            ..Default::default()
        };
        match (detail, anchor) {
            (Some(detail), Some(anchor)) if is_outline(&detail) => {
                variable.presentation_hint = hint(None, self.dialect.reopens_values);
                variable.variables_reference =
                    self.add(Children::Unopened(Unopened { name, path, anchor }), lifetime, home);
            }
            (Some(detail), anchor) => {
                let children = Children::of(&path, anchor.as_ref(), detail);
                if let Children::Rows { ref rows, indexed } = children
                    && !rows.is_empty()
                {
                    variable.indexed_variables = Some(indexed).filter(|&count| count > 0);
                    variable.named_variables = Some(rows.len() - indexed);
                    variable.variables_reference = self.add(children, lifetime, home);
                }
            }
            (None, _) => {}
        }
        variable
    }
}

/// In the protocol, a count of 0 means all.
pub fn page<T>(
    all: impl IntoIterator<Item = T>,
    start: Option<usize>,
    count: Option<usize>,
) -> impl Iterator<Item = T> {
    all.into_iter().skip(start.unwrap_or(0)).take(count.filter(|&count| count > 0).unwrap_or(usize::MAX))
}

pub fn type_name(value: &Value, detail: Option<&Detail>) -> String {
    match (detail, value.json().bytes().next()) {
        (Some(Detail { class: Some(class), .. }), _) => printable(class).into(),
        (Some(detail), _) => json_name(detail.kind),
        (None, Some(b'"')) => "string".into(),
        (None, Some(b't' | b'f')) => "boolean".into(),
        (None, Some(b'n')) => "null".into(),
        (None, _) => "number".into(),
    }
}
