//! A folder's `package.json`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::Workspace;
use crate::facts::{Reason, Refusal};

/// npm passes over a field of the wrong type, so none is an error here.
pub struct Package {
    pub folder: PathBuf,
    pub fields: Arc<Value>,
}

impl Package {
    /// In the order of the file.
    pub fn scripts(&self) -> IndexMap<&str, &str> {
        self.members("scripts").filter_map(|(name, text)| Some((name, text.as_str()?))).collect()
    }

    /// The names of all that it depends on.
    pub fn dependencies(&self) -> impl Iterator<Item = &str> {
        let lists = ["dependencies", "devDependencies", "peerDependencies"];
        lists.into_iter().flat_map(|list| self.members(list)).map(|(name, _)| name)
    }

    pub fn members(&self, field: &str) -> impl Iterator<Item = (&str, &Value)> + use<'_> {
        self.fields[field].as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
    }
}

/// Parses `text`, unless it is what `file` held at the last call. Evaluating a package's scripts reads it many times.
fn parse_manifest(file: &Path, text: String) -> serde_json::Result<Arc<Value>> {
    thread_local! {
        static MANIFESTS: RefCell<HashMap<PathBuf, (String, Arc<Value>)>> = RefCell::default();
    }
    MANIFESTS.with_borrow_mut(|manifests| {
        if let Some((_, fields)) = manifests.get(file).filter(|(known_text, _)| *known_text == text) {
            return Ok(fields.clone());
        }
        let fields = Arc::<Value>::new(serde_json::from_str(text.trim_start_matches('\u{feff}'))?);
        manifests.insert(file.to_owned(), (text, fields.clone()));
        Ok(fields)
    })
}

impl Workspace {
    /// `None` if this very folder has no `package.json`.
    pub fn package_in(&self, folder: &Path) -> Result<Option<Package>, Refusal> {
        let file = folder.join("package.json");
        let unreadable = |error: &dyn std::fmt::Display| {
            let shown = self.relative(&file);
            Refusal::new(Reason::FileUnreadable, format!("Cannot read {shown}: {error}. Correct it."))
                .with("path", shown)
        };
        if !file.is_file() {
            return Ok(None);
        }
        let text = std::fs::read_to_string(&file).map_err(|error| unreadable(&error))?;
        let fields = parse_manifest(&file, text).map_err(|error| unreadable(&error))?;
        Ok(Some(Package { folder: folder.to_owned(), fields }))
    }

    /// The nearest package from this path up to the workspace.
    pub fn package_holding(&self, path: &Path) -> Result<Option<Package>, Refusal> {
        self.upwards(path).find_map(|folder| self.package_in(folder).transpose()).transpose()
    }
}
