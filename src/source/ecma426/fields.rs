//! The JSON fields of a map, and the sections of an index map.

use serde_json::Value;
use url::Url;

use super::mappings::{self, Frame};
use super::{Decoded, Position, Source};

/// A field that may be missing, with its path for messages.
struct Field<'a> {
    path: String,
    value: Option<&'a Value>,
}

impl<'a> Field<'a> {
    fn get(&self, name: &str) -> Self {
        let path = if self.path.is_empty() { name.into() } else { format!("{}.{name}", self.path) };
        Self { path, value: self.value.and_then(|value| value.get(name)) }
    }
}

/// JSON does not tell `3.0` from `3`.
fn whole_number(value: &Value) -> Option<u32> {
    value.as_f64().filter(|number| number.fract() == 0.0 && (0.0..=i32::MAX.into()).contains(number)).map(|n| n as u32)
}

fn string_or_null(value: &Value) -> Option<Option<&str>> {
    if value.is_null() { Some(None) } else { value.as_str().map(Some) }
}

impl Decoded {
    pub(super) fn read(&mut self, json: &Value, url: &Url) {
        let map = Field { path: String::new(), value: Some(json) };
        if !json.is_object() {
            self.report("the map is not a JSON object".into());
        } else if json.get("sections").is_some() {
            self.index_map(&map, url);
        } else {
            self.regular_map(&map, url, Position::default());
        }
    }

    fn shared_fields(&mut self, map: &Field) {
        self.required(&map.get("version"), "the number 3", |value| whole_number(value).filter(|&version| version == 3));
        self.optional(&map.get("file"), "a string", Value::as_str);
    }

    fn index_map(&mut self, map: &Field, url: &Url) {
        self.shared_fields(map);
        if map.get("mappings").value.is_some() {
            self.report("the map has both `sections` and `mappings`".into());
        }
        let (mut previous_offset, mut previous_end) = (None, None);
        for section in self.list(&map.get("sections")) {
            if self.required(&section, "an object", Value::as_object).is_none() {
                continue;
            }
            let offset = self.offset(&section.get("offset"));
            if offset.is_some() && offset < previous_offset {
                self.report(format!("`{}` starts before the section that precedes it", section.path));
            } else if offset.is_some() && offset <= previous_end {
                self.report(format!("`{}` overlaps the mappings of an earlier section", section.path));
            }
            let (inner, first) = (section.get("map"), self.tokens.len());
            if self.required(&inner, "an object", Value::as_object).is_some() {
                self.regular_map(&inner, url, offset.unwrap_or_default());
            }
            let places =
                self.tokens[first..].iter().map(|token| Position { line: token.dst_line, column: token.dst_col });
            (previous_offset, previous_end) = (offset, places.max().or(previous_end));
        }
    }

    fn offset(&mut self, offset: &Field) -> Option<Position> {
        self.required(offset, "an object", Value::as_object)?;
        let [line, column] =
            ["line", "column"].map(|name| self.required(&offset.get(name), "a whole number from 0", whole_number));
        Some(Position { line: line?, column: column? })
    }

    fn regular_map(&mut self, map: &Field, url: &Url, offset: Position) {
        self.shared_fields(map);
        let (first_source, first_name) = (self.sources.len(), self.names.len());
        self.read_sources(map, url);
        for name in self.list(&map.get("names")) {
            let name = self.required(&name, "a string", Value::as_str);
            self.names.push(name.unwrap_or_default().into());
        }
        let field = map.get("mappings");
        let Some(text) = self.required(&field, "a string", Value::as_str) else { return };
        let frame = Frame { offset, sources: first_source..self.sources.len(), names: first_name..self.names.len() };
        if let Err(problem) = mappings::decode(text, &frame, &mut self.tokens) {
            self.report(format!("`{}`, {problem}", field.path));
        }
    }

    fn read_sources(&mut self, map: &Field, base: &Url) {
        let root = self.optional(&map.get("sourceRoot"), "a string", Value::as_str).unwrap_or_default();
        let separator = if root.is_empty() || root.ends_with('/') { "" } else { "/" };
        let (field, first) = (map.get("sources"), self.sources.len());
        self.required(&field, "a list", Some);
        for entry in self.list(&field) {
            let url = self.required(&entry, "a string or null", string_or_null).flatten().and_then(|name| {
                let url = base.join(&format!("{root}{separator}{name}"));
                url.map_err(|error| self.report(format!("`{}` is not a URL: {error}", entry.path))).ok()
            });
            self.sources.push(Source { url, content: None, ignored: false });
        }
        for (index, entry) in self.list(&map.get("sourcesContent")).iter().enumerate() {
            let content = self.required(entry, "a string or null", string_or_null).flatten();
            if let Some(source) = self.sources.get_mut(first + index) {
                source.content = content.map(String::from);
            }
        }
        let end = self.sources.len();
        for entry in self.list(&map.get("ignoreList")) {
            let source = |value| Some(first + whole_number(value)? as usize).filter(|&index| index < end);
            if let Some(index) = self.required(&entry, "the index of a source", source) {
                self.sources[index].ignored = true;
            }
        }
    }

    /// The items of an optional list.
    fn list<'a>(&mut self, field: &Field<'a>) -> Vec<Field<'a>> {
        let items = self.optional(field, "a list", Value::as_array).into_iter().flatten().enumerate();
        items.map(|(index, item)| Field { path: format!("{}[{index}]", field.path), value: Some(item) }).collect()
    }

    fn required<'a, T>(&mut self, field: &Field<'a>, what: &str, read: impl Fn(&'a Value) -> Option<T>) -> Option<T> {
        if field.value.is_none() {
            self.report(format!("`{}` is missing, and must be {what}", field.path));
        }
        self.optional(field, what, read)
    }

    fn optional<'a, T>(&mut self, field: &Field<'a>, what: &str, read: impl Fn(&'a Value) -> Option<T>) -> Option<T> {
        let value = field.value?;
        read(value).or_else(|| {
            let found = match value {
                Value::String(_) => "a string".into(),
                Value::Array(_) => "a list".into(),
                Value::Object(_) => "an object".into(),
                scalar => scalar.to_string(),
            };
            self.report(format!("`{}` is {found}, and must be {what}", field.path));
            None
        })
    }
}
