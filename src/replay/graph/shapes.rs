//! Formats the nodes of a graph for a front end that has no formatting rules of its own.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use super::search::{Terms, name_in_query};
use super::{NodeId, Template, ValueGraph};
use crate::facts::{Kind, Piece, Style, Value, printable};

const PRIMITIVES: [Kind; 5] = [Kind::Undefined, Kind::Number, Kind::Bigint, Kind::String, Kind::Symbol];

/// The shapes and bodies of the nodes that have been formatted so far.
#[derive(Default)]
pub struct Shapes {
    /// Keyed by template and body index.
    shapes: IndexMap<(Template, usize), Shape, FxBuildHasher>,
    bodies: IndexMap<BodyKey, Body, FxBuildHasher>,
}

/// The text of a value that does not depend on its members.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shape {
    /// The start of the preview.
    #[serde(skip_serializing_if = "Option::is_none")]
    head: Option<Part>,
    /// An index into the bodies.
    body: usize,
    /// The text to copy is `terms.words`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_string: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_object: bool,
    /// Describes the members that were not recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    omission: Option<String>,
    /// The value is not shown inline in the source.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_dull: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    terms: Option<Terms>,
}

/// The text around a value's members. A collection keeps its body when only its length or its members change.
#[derive(Default, Serialize)]
pub struct Body {
    /// The preview after the head.
    preview: Vec<Part>,
    /// Replaces the whole preview in [`Value::text`].
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<Vec<Part>>,
    /// The label, the path step and the query name of each of the first children.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    members: Vec<[String; 3]>,
    /// For each child, its index among the members of the node.
    #[serde(skip)]
    member_indexes: Vec<usize>,
}

/// All that a [`Body`] depends on. The default is the key of a JSON scalar.
#[derive(Default, PartialEq, Eq, Hash)]
struct BodyKey {
    /// The kind, whether members were omitted, and the layout index.
    container: Option<(u8, bool, u32)>,
    /// The head index, if the body can show more of the head than that.
    head: Option<u32>,
    has_function_member: bool,
    /// The keys of a map that are not scalars.
    object_keys: Vec<NodeId>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Part {
    Text(Style, String),
    /// An index into a node's children.
    Child(usize),
}

impl Shapes {
    /// Returns the index of the shape of `node`, followed by its children.
    pub fn format_node(&mut self, graph: &ValueGraph, node: NodeId) -> Vec<u32> {
        let (template, members) = (graph.get_template(node), graph.get_members(node));
        let body_entry = self.bodies.entry(BodyKey::new(graph, node));
        let body_index = body_entry.index();
        let body = body_entry.or_insert_with(|| Body::new(graph, node));
        let shape_entry = self.shapes.entry((template, body_index));
        let shape_index = shape_entry.index() as u32;
        shape_entry.or_insert_with(|| Shape { body: body_index, ..Shape::new(graph, template) });
        std::iter::once(shape_index).chain(body.member_indexes.iter().map(|&index| members[index])).collect()
    }

    pub fn list_shapes(&self) -> impl Iterator<Item = &Shape> {
        self.shapes.values()
    }

    pub fn list_bodies(&self) -> impl Iterator<Item = &Body> {
        self.bodies.values()
    }
}

impl Shape {
    fn new(graph: &ValueGraph, template: Template) -> Self {
        let Some(head) = graph.get_head(template) else {
            let value = graph.get_head_value(template);
            let (style, terms) = (value.get_scalar_style(), Some(Terms::of_scalar(&value)));
            let head = format_text(style, value.json(), true);
            return Self { head, is_string: style == Style::String, terms, ..Self::default() };
        };
        let layout = graph.get_layout(template);
        let recorded_count = layout.item_count.or(layout.entry_keys.as_ref().map(Vec::len));
        let truncation = head.describe_truncation(recorded_count.unwrap_or(layout.get_field_names().len()));
        let redaction = (head.redacted && head.kind != Kind::String).then(|| "some of this is redacted".into());
        let (style, text) = head.head();
        Self {
            head: format_text(style, &text, true),
            body: 0,
            is_string: head.kind == Kind::String,
            is_object: !PRIMITIVES.contains(&head.kind),
            omission: truncation.or(redaction).map(|note| format!("… {note}")),
            is_dull: matches!(head.kind, Kind::Function | Kind::Unavailable),
            terms: Terms::of(head),
        }
    }
}

impl BodyKey {
    fn new(graph: &ValueGraph, node: NodeId) -> Self {
        let (template, members) = (graph.get_template(node), graph.get_members(node));
        let Some(head) = graph.get_head(template) else { return Self::default() };
        let is_function = |&member: &NodeId| {
            graph.get_head(graph.get_template(member)).is_some_and(|head| head.kind == Kind::Function)
        };
        Self {
            container: Some((head.kind as u8, head.cut, template.layout)),
            head: (head.kind.is_shown_as_text() || !head.secrets.is_empty()).then_some(template.head),
            has_function_member: head.kind == Kind::Function && members.iter().any(is_function),
            object_keys: graph.get_layout(template).list_object_keys().map(|(index, _)| members[index]).collect(),
        }
    }
}

impl Body {
    fn new(graph: &ValueGraph, node: NodeId) -> Self {
        let (template, members) = (graph.get_template(node), graph.get_members(node));
        let Some(head) = graph.get_head(template) else { return Self::default() };
        // Formatting reads the whole of a map's key, and only the kind of any other member.
        let layout = graph.get_layout(template);
        let mut values: Vec<_> =
            members.iter().map(|&member| graph.get_head_value(graph.get_template(member))).collect();
        for (index, _) in layout.list_object_keys() {
            values[index] = graph.build_value(members[index]);
        }
        // Each value has its own allocation, so its address identifies the member.
        let indexes: FxHashMap<_, _> = values.iter().map(|value| value.json().as_ptr()).zip(0..).collect();
        let mut children = indexmap::IndexSet::<usize, FxBuildHasher>::default();
        let mut add_child = |value: &Value| children.insert_full(indexes[&value.json().as_ptr()]).0;
        let detail = layout.join_detail(head.clone(), values);
        let members = detail.clone().into_members_and_keys().into_iter().map(|member| {
            add_child(&member.value);
            [printable(&member.name).into(), member.step.clone(), name_in_query(&member)]
        });
        let members = members.collect();
        let mut format_pieces = |pieces: &[Piece], is_preview: bool| {
            let parts = pieces.iter().filter_map(|piece| match piece {
                Piece::Text(style, text) => format_text(*style, text, is_preview),
                Piece::Member(value) => Some(Part::Child(add_child(value))),
            });
            parts.collect::<Vec<_>>()
        };
        let preview = format_pieces(&detail.preview_pieces()[1..], true);
        let content = detail.content_pieces().map(|pieces| format_pieces(&pieces, false));
        Self { preview, content, members, member_indexes: children.into_iter().collect() }
    }
}

/// Returns `None` if `text` is empty. In a preview, control characters are escaped.
fn format_text(style: Style, text: &str, is_preview: bool) -> Option<Part> {
    (!text.is_empty()).then(|| Part::Text(style, if is_preview { printable(text).into() } else { text.into() }))
}
