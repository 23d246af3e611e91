//! Finds and reads every `.env*` file of a workspace.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use super::dotenv;
use crate::process::{RealPath, borrow_fifo, is_fifo};

/// The whole environment of a process has to fit in about as much.
const MAX_BYTES: u64 = 2 << 20;
/// A file with such a part in its name shows what to fill in.
const EXAMPLE: [&str; 9] = ["example", "sample", "template", "tmpl", "tpl", "dist", "schema", "md", "ts"];
/// These mark a build's cache, and a Python environment, which is often named `.env`.
const GENERATED: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"];

pub(crate) struct EnvFile {
    /// Every value that some parser gives a name. Of a name's values, the last is the one that `dotenv` gives.
    pub variables: Vec<(String, String)>,
    pub is_example: bool,
}

pub(crate) struct EnvFiles {
    search: Mutex<Option<JoinHandle<Vec<PathBuf>>>>,
    /// Each file is read once. A pipe's bytes are offered to its next reader for as long as they are held here.
    files: Mutex<BTreeMap<PathBuf, Option<Arc<[u8]>>>>,
}

impl EnvFiles {
    /// Searches on a thread of its own, while Vitest starts.
    pub fn search(root: &Path) -> Self {
        let root = root.to_owned();
        Self { search: Mutex::new(Some(thread::spawn(|| search(root)))), files: Mutex::default() }
    }

    pub fn in_folder(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries.filter(|entry| is_env_name(&entry.file_name())).map(|entry| entry.path())
    }

    /// The variables of one file or pipe, as `dotenv` reads them. A missing file has none.
    pub fn load(path: &Path) -> Vec<(String, String)> {
        dotenv::parse(&Self::read_text(path))
    }

    /// Returns the text of the file or FIFO `path`, or an empty string if it is missing.
    pub fn read_text(path: &Path) -> String {
        let is_pipe = path.metadata().is_ok_and(|metadata| is_fifo(metadata.file_type()));
        let bytes =
            if is_pipe { borrow_fifo(path.to_owned(), MAX_BYTES) } else { read_start(path).unwrap_or_default().into() };
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn add(&mut self, path: &Path) {
        self.files.get_mut().expect("no reader panicked").entry(path.to_owned()).or_default();
    }

    /// Call it when Vitest has loaded its config and runs no test yet, so that nothing else is reading a pipe.
    pub fn read(&self) -> Vec<EnvFile> {
        let mut files = self.files.lock().expect("no reader panicked");
        let search = self.search.lock().expect("no reader panicked").take();
        for path in search.into_iter().flat_map(|search| search.join().expect("the search does not panic")) {
            files.entry(path).or_default();
        }
        // Links may lead to one pipe, which must have one reader.
        let mut pipes = BTreeMap::<_, Vec<_>>::new();
        for (path, bytes) in files.iter_mut().filter(|(_, bytes)| bytes.is_none()) {
            match path.metadata().map(|metadata| metadata.file_type()) {
                Ok(kind) if is_fifo(kind) => pipes.entry(path.real_path().unwrap_or_default()).or_default().push(bytes),
                Ok(kind) if kind.is_file() => *bytes = read_start(path).ok().map(Arc::from),
                _ => {}
            }
        }
        thread::scope(|scope| {
            for (path, holders) in pipes {
                scope.spawn(move || {
                    let bytes = borrow_fifo(path, MAX_BYTES);
                    holders.into_iter().for_each(|holder| *holder = Some(bytes.clone()));
                });
            }
        });
        files.iter().filter_map(|(path, bytes)| Some(parse(path, bytes.as_ref()?))).flatten().collect()
    }
}

fn read_start(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A file's variables, and those in its comments, which are judged as examples are.
fn parse(path: &Path, bytes: &[u8]) -> [EnvFile; 2] {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_example = name.to_lowercase().split(['.', '-', '_']).any(|part| EXAMPLE.contains(&part));
    // Windows PowerShell saves UTF-16, with a byte order mark.
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let mut variables = dotenv::readings(&text);
    // In the folders of `envdir` a file is a variable, and `env-cmd` reads JSON.
    if !name.contains(|c: char| c.is_lowercase() || c == '.') || text.trim_start().starts_with('{') {
        variables.push((name.into(), text.trim().into()));
    }
    let comments = text.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
    let in_comments = comments.flat_map(dotenv::parse).collect();
    [EnvFile { variables: in_comments, is_example: true }, EnvFile { variables, is_example }]
}

fn is_env_name(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    // Cloudflare's tools keep a worker's secrets in `.dev.vars`.
    name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(b".env"))
        || name.ends_with(b".env")
        || name.starts_with(b".dev.vars")
}

/// Ignored files count, so this is a plain walk. A linked folder may lead anywhere, so only its top is looked at.
fn search(root: PathBuf) -> Vec<PathBuf> {
    let (mut found, mut folders) = (Vec::new(), vec![(root, false)]);
    while let Some((folder, is_env_folder)) = folders.pop() {
        let entries: Vec<_> =
            fs::read_dir(folder).into_iter().flatten().flatten().map(|e| (e.file_name(), e)).collect();
        let is_generated = entries.iter().any(|(name, _)| GENERATED.iter().any(|mark| name == mark));
        for (name, entry) in entries.iter().filter(|(name, _)| name != "node_modules" && name != ".git") {
            let (Ok(kind), is_env) = (entry.file_type(), is_env_name(name)) else { continue };
            let is_env = is_env || is_env_folder && !is_generated;
            if kind.is_dir() || is_env && !is_env_folder && entry.path().is_dir() {
                folders.extend((!is_generated).then(|| (entry.path(), is_env)));
            } else if is_env {
                found.push(entry.path());
            } else if kind.is_symlink() {
                found.extend(EnvFiles::in_folder(&entry.path()));
            }
        }
    }
    found
}
