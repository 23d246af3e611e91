//! Gathers the variables that may hold a secret.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::{Listing, RunOptions};
use crate::facts::Redactor;
use crate::process::is_same_variable;
use crate::workspace::{EnvFiles, Workspace, dotenv, fingerprint_key};

pub(super) struct Secrets {
    workspace: Workspace,
    files: EnvFiles,
    variables: Vec<(String, String)>,
}

impl Secrets {
    /// Knows our own environment, and starts the search for the workspace's `.env*` files.
    pub fn of(workspace: &Workspace) -> Self {
        let inherited =
            std::env::vars_os().map(|(name, value)| (name.display().to_string(), value.display().to_string()));
        let mut files = EnvFiles::search(workspace.root());
        // A tool that looks upwards from a nested worktree finds the files of its repository.
        let above = Vec::from_iter(workspace.root().ancestors());
        let repository = above.iter().position(|folder| folder.join(".git").is_dir()).unwrap_or(0);
        above[..=repository]
            .iter()
            .skip(1)
            .flat_map(|folder| EnvFiles::in_folder(folder))
            .for_each(|file| files.add(&file));
        Self { workspace: workspace.clone(), files, variables: inherited.collect() }
    }

    pub fn add_variables(&mut self, variables: impl IntoIterator<Item = (String, String)>) {
        self.variables.extend(variables);
    }

    /// Takes a file of any name in dotenv form.
    pub fn add_file(&mut self, path: &Path) {
        self.files.add(path);
    }

    /// A project's `envDir` may lie outside the workspace, and Vite may have been the only reader of a pipe.
    pub fn add_listing(&mut self, listing: &Listing) {
        listing.env_folders.iter().flat_map(|folder| EnvFiles::in_folder(folder)).for_each(|file| self.add_file(&file));
        self.add_variables(listing.env.iter().cloned());
    }

    pub fn redactor(&self, options: &RunOptions) -> Redactor {
        let (given, files) = ([&self.variables[..], &options.env].concat(), self.files.read());
        let all: HashMap<_, _> = files.iter().flat_map(|file| &file.variables).chain(&given).cloned().collect();
        let mut variables: BTreeSet<_> = given.iter().map(|(name, value)| (name, value.clone(), false)).collect();
        for file in &files {
            // Loaders differ in whether the file's own variables come first.
            let own: HashMap<_, _> = file.variables.iter().cloned().collect();
            for (name, value) in &file.variables {
                let expand =
                    |first: &HashMap<_, _>| dotenv::expand(value, |name| first.get(name).or(all.get(name)).cloned());
                variables
                    .extend([value.clone(), expand(&own), expand(&all)].map(|value| (name, value, file.is_example)));
            }
        }
        let hidden = variables
            .iter()
            .filter(|(name, ..)| !options.reveal.iter().any(|revealed| is_same_variable(revealed, name)));
        let hidden = hidden.map(|(name, value, is_example)| (name.as_str(), value.as_str(), *is_example));
        Redactor::new(hidden, || fingerprint_key(self.workspace.root()))
    }
}
