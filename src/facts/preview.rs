//! A value on one line, much as Node prints it.

use std::borrow::Cow;

use serde::Serialize;

use super::redact::REDACTED;
use super::value::is_plain_name;
use super::{Detail, Kind, Value, printable};

/// What a stretch of a preview is, for a front end that has colours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    #[serde(rename = "")]
    Plain,
    Keyword,
    Number,
    String,
    Type,
    Call,
    Field,
    Absent,
    Error,
}

/// One level of a value's wording: its own text, and the places where its members go.
pub enum Piece {
    Text(Style, Cow<'static, str>),
    Member(Value),
}

impl Piece {
    pub(super) fn plain(text: impl Into<Cow<'static, str>>) -> Self {
        Self::Text(Style::Plain, text.into())
    }
}

impl Value {
    /// One line of at most `width` characters, safe for a terminal. `…` marks what is left out.
    pub fn preview(&self, width: usize) -> String {
        let mut line = Line { text: String::new(), room: width };
        if line.value(self).is_none() {
            // At width 0 there is no room even for the mark.
            let mark = line.text.pop().map(|_| '…');
            line.text.extend(mark);
        }
        line.text
    }

    /// Returns the style of the preview of a value that has no [`Detail`].
    pub(crate) fn get_scalar_style(&self) -> Style {
        match self.json().as_bytes().first() {
            Some(b'"') => Style::String,
            Some(b'n' | b't' | b'f') => Style::Keyword,
            _ => Style::Number,
        }
    }
}

impl Kind {
    /// Whether a preview is the value's text, with any fields after it, and not its members in brackets.
    pub(crate) fn is_shown_as_text(self) -> bool {
        matches!(self, Self::Error | Self::Thrown | Self::Function | Self::Date | Self::Regexp | Self::DomNode)
    }
}

/// Its methods return `None` once the line is full, which ends the walk.
struct Line {
    text: String,
    room: usize,
}

impl Line {
    fn push(&mut self, text: &str) -> Option<()> {
        for c in printable(text).chars() {
            self.room = self.room.checked_sub(1)?;
            self.text.push(c);
        }
        Some(())
    }

    fn value(&mut self, value: &Value) -> Option<()> {
        let Some(detail) = value.detail() else { return self.push(value.json()) };
        detail.preview_pieces().iter().try_for_each(|piece| match piece {
            Piece::Text(_, text) => self.push(text),
            Piece::Member(member) => self.value(member),
        })
    }
}

impl Detail {
    /// The first piece is [`Self::head`]. Their texts are not yet [`printable`].
    pub(crate) fn preview_pieces(&self) -> Vec<Piece> {
        let (style, head) = self.head();
        let mut pieces = vec![Piece::Text(style, head.into())];
        let has_fields = self.fields.as_ref().is_some_and(|fields| !fields.is_empty());
        match self.kind {
            Kind::Array | Kind::TypedArray => self.list_members("[", "]", &mut pieces),
            Kind::Map | Kind::Set | Kind::Promise | Kind::Proxy | Kind::Object => {
                self.list_members("{", "}", &mut pieces);
            }
            kind if kind.is_shown_as_text() && self.calls.is_none() && (has_fields || self.cut) => {
                // The many methods of `expect` would crowd out what matters.
                let is_function = |field: &Value| field.detail().is_some_and(|field| field.kind == Kind::Function);
                let is_brief =
                    kind == Kind::Function && self.fields.iter().flatten().any(|(_, field)| is_function(field));
                let fields = self.fields.clone().filter(|_| !is_brief);
                Self { fields, cut: self.cut || is_brief, ..Self::default() }.list_members(" {", "}", &mut pieces);
            }
            _ => {}
        }
        if !self.secrets.is_empty() {
            pieces.push(Piece::Text(Style::Absent, format!(" ({})", self.secrets.join(", ")).into()));
        }
        pieces
    }

    /// What it reads as, before any members.
    pub(crate) fn head(&self) -> (Style, String) {
        let text = self.text.as_deref().unwrap_or_default();
        let class = self.class.as_deref();
        let length = self.length.unwrap_or_default();
        let sized = |plain| (Style::Type, format!("{}({length}) ", class.unwrap_or(plain)));
        match self.kind {
            Kind::Undefined => (Style::Keyword, "undefined".into()),
            Kind::Number => (Style::Number, text.into()),
            Kind::Symbol | Kind::Regexp => (Style::String, text.into()),
            Kind::DomNode => (Style::Type, text.into()),
            Kind::Bigint => (Style::Number, format!("{text}n")),
            Kind::Date => (Style::Type, format!("Date({text})")),
            Kind::String => {
                let quoted = if self.escaped { format!("\"{text}\"") } else { Value::string(text).json().into() };
                (Style::String, if self.cut { format!("{quoted}… ({length} characters)") } else { quoted })
            }
            Kind::Function if let (Some(number), Some(calls)) = (self.mock, self.calls) => {
                let name = self.name.as_ref().filter(|name| *name != "Mock");
                let name = name.map(|name| format!(" {name}")).unwrap_or_default();
                (Style::Call, format!("[mock #{number}{name}, {calls} call{}]", if calls == 1 { "" } else { "s" }))
            }
            Kind::Function => {
                let name = self.name.as_deref().filter(|name| !name.is_empty()).unwrap_or("(anonymous)");
                (Style::Call, format!("[function {name}]"))
            }
            Kind::Getter => (Style::Absent, "[getter]".into()),
            Kind::Empty => (Style::Absent, "<empty>".into()),
            Kind::Cycle => (Style::Absent, "[cycle]".into()),
            Kind::Redacted => (Style::Absent, REDACTED.into()),
            Kind::Unavailable => (Style::Absent, format!("<{}>", self.reason.as_deref().unwrap_or("unavailable"))),
            // The message is among the fields.
            Kind::Error if self.text.is_none() => (Style::Error, class.unwrap_or("Error").into()),
            Kind::Thrown if self.text.is_none() => (Style::Error, format!("<threw {}>", class.unwrap_or("Error"))),
            Kind::Error => (Style::Error, format!("{}: {text}", class.unwrap_or("Error"))),
            Kind::Thrown => {
                (Style::Error, format!("<threw {}{text}>", class.map(|c| format!("{c}: ")).unwrap_or_default()))
            }
            Kind::Array if class.is_none() && !self.cut => (Style::Type, String::new()),
            Kind::Array | Kind::TypedArray => sized("Array"),
            Kind::Map => sized("Map"),
            Kind::Set => sized("Set"),
            Kind::Promise => (Style::Type, format!("Promise({text}) ")),
            Kind::Proxy => (Style::Type, "Proxy ".into()),
            Kind::Object => {
                (Style::Type, class.filter(|class| *class != "Object").map(|c| format!("{c} ")).unwrap_or_default())
            }
        }
    }

    pub(super) fn list_members(&self, open: &'static str, close: &'static str, pieces: &mut Vec<Piece>) {
        pieces.push(Piece::plain(open));
        let mut is_first = true;
        let mut separator = || Piece::plain(if std::mem::take(&mut is_first) { "" } else { ", " });
        let member = |value: &Value| Piece::Member(value.clone());
        for item in self.items.iter().flatten() {
            pieces.extend([separator(), member(item)]);
        }
        for (key, value) in self.entries.iter().flatten() {
            pieces.extend([separator(), member(key), Piece::plain(" => "), member(value)]);
        }
        for (name, value) in self.fields.iter().flatten() {
            let label =
                if is_plain_name(name) { format!("{name}: ") } else { format!("{}: ", Value::string(name).json()) };
            pieces.extend([separator(), Piece::Text(Style::Field, label.into()), member(value)]);
        }
        if self.cut {
            pieces.extend([separator(), Piece::Text(Style::Absent, "…".into())]);
        }
        pieces.push(Piece::plain(close));
    }
}
