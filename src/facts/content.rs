//! All that was recorded of a value, as text to copy.

use super::{Detail, Kind, Piece, Value, printable};

/// HTML gives these no closing tag.
const VOID_ELEMENTS: [&str; 13] =
    ["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"];

impl Value {
    /// A string's own characters, a DOM node's markup, an error with its causes, and otherwise a preview of any length.
    pub fn text(&self) -> String {
        self.characters().unwrap_or_else(|| {
            let mut text = String::new();
            self.write_whole(&mut text);
            text
        })
    }

    /// What was recorded of a string, whole or cut.
    pub(crate) fn characters(&self) -> Option<String> {
        self.as_string().or_else(|| self.detail()?.characters())
    }

    fn write_whole(&self, text: &mut String) {
        let Some(detail) = self.detail() else { return text.push_str(&printable(self.json())) };
        let (pieces, is_raw) =
            detail.content_pieces().map_or_else(|| (detail.preview_pieces(), false), |it| (it, true));
        for piece in pieces {
            match piece {
                Piece::Text(_, own) if is_raw => text.push_str(&own),
                Piece::Text(_, own) => text.push_str(&printable(&own)),
                Piece::Member(member) => member.write_whole(text),
            }
        }
    }
}

impl Detail {
    pub(crate) fn characters(&self) -> Option<String> {
        (self.kind == Kind::String).then(|| self.own_text())
    }

    /// `None` where the preview has it all.
    pub(crate) fn content_pieces(&self) -> Option<Vec<Piece>> {
        match self.kind {
            Kind::DomNode => Some(self.markup()),
            Kind::Error => Some(self.error_with_cause()),
            _ => None,
        }
    }

    /// A lone surrogate stays spelled out, as no text can hold one.
    fn own_text(&self) -> String {
        let text = self.text.as_deref().unwrap_or_default();
        if self.escaped { text.replace(r"\\", r"\") } else { text.into() }
    }

    fn markup(&self) -> Vec<Piece> {
        let (text, class) = (self.own_text(), self.class.as_deref().unwrap_or_default());
        let children = self.items.as_deref().unwrap_or_default();
        let is_short = self.length.is_some_and(|length| length > children.len() as u64);
        let (open, close) = match text.strip_prefix('<').and_then(|rest| rest.split([' ', '>']).next()) {
            _ if class == "Comment" => (format!("<!--{text}-->"), String::new()),
            Some(tag) if class != "Text" && !VOID_ELEMENTS.contains(&tag) => (text.clone(), format!("</{tag}>")),
            // A document or fragment has only its name.
            None if !children.is_empty() => Default::default(),
            _ => (text, String::new()),
        };
        let children = children.iter().cloned().map(Piece::Member);
        let rest = is_short.then(|| Piece::plain("…"));
        std::iter::once(Piece::plain(open)).chain(children).chain(rest).chain([Piece::plain(close)]).collect()
    }

    fn error_with_cause(&self) -> Vec<Piece> {
        let mut fields = self.fields.clone().unwrap_or_default();
        let cause = fields.shift_remove("cause");
        let mut pieces = vec![Piece::plain(self.head().1)];
        if !fields.is_empty() || self.cut {
            Self { fields: Some(fields), cut: self.cut, ..Self::default() }.list_members(" {", "}", &mut pieces);
        }
        pieces.extend(cause.into_iter().flat_map(|cause| [Piece::plain("\nCaused by: "), Piece::Member(cause)]));
        pieces
    }
}
