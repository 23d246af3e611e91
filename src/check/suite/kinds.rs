//! The kinds of manifest: reading a document as one of them, and their schema.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;

use super::capture::Capture;
use super::manifest::Manifest;
use super::settings;
use super::source_maps::SourceMaps;
use super::spike::Spike;
use super::yaml::Document;

/// A new kind is a file like `capture.rs`, and an entry here.
const KINDS: &[Kind] =
    &[Kind::of::<Capture>(Capture::KIND), Kind::of::<Spike>(Spike::KIND), Kind::of::<SourceMaps>(SourceMaps::KIND)];

struct Kind {
    name: &'static str,
    read: fn(&Document) -> Result<Box<dyn Manifest>, String>,
    schema: fn(&mut SchemaGenerator) -> Schema,
}

impl Kind {
    const fn of<T: Manifest + DeserializeOwned + JsonSchema + 'static>(name: &'static str) -> Self {
        Self { name, read: |document| Ok(Box::new(document.read::<T>()?)), schema: SchemaGenerator::subschema_for::<T> }
    }
}

pub fn read(kind: &str, document: &Document) -> Result<Box<dyn Manifest>, String> {
    let known = KINDS.iter().find(|known| known.name == kind).ok_or_else(|| {
        let names: Vec<_> = KINDS.iter().map(|known| known.name).chain([settings::KIND]).collect();
        document.fault_in_kind(&format!("unknown kind `{kind}`, expected one of {}", names.join(", ")))
    })?;
    (known.read)(document)
}

/// The JSON Schema of any one document of a manifest or suite file, which gives editors completion.
pub fn manifest_schema() -> Schema {
    let mut generator = SchemaGenerator::default();
    let mut kinds = vec![generator.subschema_for::<settings::Settings>()];
    kinds.extend(KINDS.iter().map(|kind| (kind.schema)(&mut generator)));
    json_schema!({
        "$schema": generator.settings().meta_schema,
        "title": "vitrace manifest",
        "anyOf": kinds,
        "$defs": generator.definitions(),
    })
}
