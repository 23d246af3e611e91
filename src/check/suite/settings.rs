//! `Test.Suite`: which manifests make up a suite, and how many run at once.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;

use super::yaml::{Metadata, OneOrMany};

pub const KIND: &str = "Test.Suite";

/// Says which manifests `vitrace suite` runs.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "Suite", extend("required" = ["kind"]))]
pub struct Settings {
    #[serde(rename = "kind")]
    #[schemars(extend("const" = KIND))]
    _kind: String,
    #[serde(rename = "metadata")]
    _metadata: Metadata,
    /// Globs of the manifest files, relative to this file.
    pub include: OneOrMany<String>,
    /// Globs of the files and folders to leave out, relative to this file.
    pub exclude: OneOrMany<String>,
    /// Runs only the manifests whose path in the workspace contains this text.
    pub filter: Option<String>,
    /// How many manifests run at once.
    pub concurrency: NonZeroUsize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            _kind: KIND.into(),
            _metadata: Metadata::default(),
            include: OneOrMany::Many(vec!["**/tests/*.yaml".into()]),
            exclude: OneOrMany::Many(vec!["**/__fixtures__/**".into()]),
            filter: None,
            concurrency: NonZeroUsize::new(3).expect("3 is not 0"),
        }
    }
}

impl Settings {
    pub fn without_globs() -> Self {
        Self { include: OneOrMany::default(), exclude: OneOrMany::default(), ..Self::default() }
    }
}
