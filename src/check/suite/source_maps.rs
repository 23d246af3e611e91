//! `Test.SourceMaps`: a source-map check, which must find no problem.

use std::path::PathBuf;

use futures::future::LocalBoxFuture;

use super::Findings;
use super::manifest::{Manifest, ManifestContext, manifest_kind};
use super::yaml::OneOrMany;
use crate::check::maps::{self, Module, Request};

manifest_kind! {
    /// Verifies the source maps of the modules that tests load. Paths are relative to this file.
    struct SourceMaps = "Test.SourceMaps" {
        /// Test files or folders.
        test: OneOrMany<PathBuf>,
        /// The files and folders to judge, which must be loaded. With none, all that the tests load.
        #[serde(default)]
        modules: OneOrMany<PathBuf>,
        /// Also judges the tests' fixtures and helpers.
        #[serde(default)]
        support_files: bool,
        /// A file from `check-maps --save-baseline`, whose forms the modules must have.
        baseline: Option<PathBuf>,
    }
}

impl Manifest for SourceMaps {
    fn run<'a>(&'a self, context: &'a ManifestContext) -> LocalBoxFuture<'a, anyhow::Result<Findings>> {
        Box::pin(async move {
            let request = Request {
                base: context.folder.to_owned(),
                tests: self.test.as_slice().to_vec(),
                modules: self.modules.as_slice().to_vec(),
                support_files: self.support_files,
                baseline: self.baseline.clone(),
                save_baseline: None,
                run: self.run_options(context)?,
            };
            let check = maps::run(context.workspace, &request, &context.control).await?;
            let modules =
                check.modules.iter().map(|module| format!("{}: {}, {}", module.file, module.form, module.statements));
            Ok(Findings {
                problems: check.modules.iter().flat_map(Module::described_problems).chain(check.problems).collect(),
                output: modules.chain(check.notices).map(|line| line + "\n").collect(),
                replay: None,
            })
        })
    }
}
