//! The source files of a capture. Each is read once, so that all of a replay refers to one text.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::CheckedStop;
use crate::source::Source;

/// A handle that any thread can clone. A file that cannot be read has the entry `None`.
#[derive(Clone)]
pub struct Sources(Arc<Mutex<HashMap<PathBuf, Option<Arc<Source>>>>>);

impl Sources {
    /// Starts with the texts that `stops` were checked against, and those of `overlay`, which replace files.
    pub fn new(stops: &[CheckedStop], overlay: &BTreeMap<PathBuf, String>) -> Self {
        let checked = stops.iter().filter_map(|stop| Some(stop.place.as_ref()?.0.clone()));
        let known = checked.chain(overlay.iter().map(|(path, text)| Arc::new(Source::new(path, text))));
        Self(Arc::new(Mutex::new(known.map(|source| (source.path.clone(), Some(source))).collect())))
    }

    /// Returns `None` if the file at `path` cannot be read. It does not parse the file.
    pub fn get(&self, path: &Path) -> Option<Arc<Source>> {
        let mut sources = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        sources.entry(path.to_owned()).or_insert_with(|| Source::read(path).ok().map(Arc::new)).clone()
    }
}
