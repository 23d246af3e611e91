//! The result of instrumenting a script, as it is cached. It does not depend on the order in which scripts load.

use std::sync::Arc;

use indexmap::IndexSet;
use oxc_span::Span;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::diagnostics::Diagnostic;
use crate::facts::{FunctionPart, RecordedFunction, Site, Variable};
use crate::recorder::instrument::{InstrumentedFunction, relocate_functions};
use crate::source::Lines;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Instrumentation {
    /// The distinct texts that are inserted, with placeholders for the ids of `functions`.
    texts: Vec<String>,
    /// [`ReplyTables`] as JSON.
    tables_json: String,
    pub functions: Vec<Function>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    #[serde(serialize_with = "serialize_table", deserialize_with = "deserialize_table")]
    pub table: Arc<RecordedFunction>,
    /// If it runs as its class is defined: the source offset of the statement that defines that class.
    pub defining_statement: Option<u32>,
    /// The replay has it.
    #[serde(skip)]
    pub is_sent: bool,
}

/// `runtime/scripts.js` reads these. Offsets are in UTF-16 units.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReplyTables {
    /// Of each insertion, in order.
    offsets: Vec<u32>,
    /// For each insertion, an index into the reply's `texts`.
    text_indexes: Vec<usize>,
    /// The start and end of each function and class that contains an insertion, outermost first.
    definitions: Vec<[u32; 2]>,
    /// As JSON, which is parsed only for a function that runs.
    layouts: Vec<String>,
}

impl Instrumentation {
    /// `insertions` must be sorted. Their offsets and those of `definitions` are bytes of the text of `lines`.
    pub fn new(
        lines: &Lines,
        insertions: Vec<(u32, String)>,
        definitions: &[Span],
        functions: Vec<InstrumentedFunction>,
        diagnostics: Vec<Diagnostic>,
    ) -> Self {
        let mut texts = IndexSet::<_, FxBuildHasher>::default();
        let (offsets, text_indexes) = insertions
            .into_iter()
            .map(|(offset, text)| (lines.units_before(offset), texts.insert_full(text).0))
            .unzip();
        let convert_span = |span: &Span| [span.start, span.end].map(|offset| lines.units_before(offset));
        let (layouts, functions) = functions
            .into_iter()
            .map(|InstrumentedFunction { table, layout, defining_statement }| {
                (encode_json(&layout), Function { table: table.into(), defining_statement, is_sent: false })
            })
            .unzip();
        let definitions = definitions.iter().map(convert_span).collect();
        let tables_json = encode_json(&ReplyTables { offsets, text_indexes, definitions, layouts });
        Self { texts: texts.into_iter().collect(), tables_json, functions, diagnostics }
    }

    /// Returns the line that answers a worker, for the script `id` whose function ids start at `first_function`.
    pub fn format_reply(&self, id: usize, first_function: usize) -> String {
        let texts: Vec<_> = self.texts.iter().map(|text| relocate_functions(text, first_function)).collect();
        let (texts, tables) = (encode_json(&texts), &self.tables_json);
        format!("{{\"id\":{id},\"firstFunction\":{first_function},\"texts\":{texts},\"tables\":{tables}}}\n")
    }
}

fn encode_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the value has no map and no fallible field")
}

/// The JSON form of a [`Variable`] omits default fields, which postcard cannot read back. So a table is stored as tuples.
type VariableRow = (Arc<str>, Option<u32>, (u32, u32), bool, bool);
type PartRow = (String, Arc<str>, Vec<VariableRow>);

fn serialize_table<S: Serializer>(table: &RecordedFunction, serializer: S) -> Result<S::Ok, S::Error> {
    let encode_variable = |Variable { name, slot, scope, is_parameter, is_out_of_reach }| {
        (name, slot, scope, is_parameter, is_out_of_reach)
    };
    let encode_part =
        |FunctionPart { name, file, variables }| (name, file, variables.into_iter().map(encode_variable).collect());
    let parts: Vec<PartRow> = table.parts.iter().cloned().map(encode_part).collect();
    (parts, &table.sites).serialize(serializer)
}

fn deserialize_table<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<RecordedFunction>, D::Error> {
    let decode_variable = |(name, slot, scope, is_parameter, is_out_of_reach)| Variable {
        name,
        slot,
        scope,
        is_parameter,
        is_out_of_reach,
    };
    let decode_part = |(name, file, variables): PartRow| FunctionPart {
        name,
        file,
        variables: variables.into_iter().map(decode_variable).collect(),
    };
    let (parts, sites) = <(Vec<PartRow>, Vec<Site>)>::deserialize(deserializer)?;
    Ok(RecordedFunction { parts: parts.into_iter().map(decode_part).collect(), sites }.into())
}
