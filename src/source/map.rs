//! A script's source map, with its sources resolved to files.

use std::path::{Path, PathBuf};

use base64::Engine;
use serde::Deserialize;
use sourcemap::{DecodedMap, SourceMap};
use url::Url;

use super::Position;
use super::script_names::PREBUNDLED;
use crate::process::{RealPath, posix};

const MAX_MAP_BYTES: u64 = 256 << 20;

pub struct ScriptMap {
    pub(super) map: SourceMap,
    /// The real path of each source, where it is a file that exists.
    files: Vec<Option<PathBuf>>,
}

/// A map whose sources are resolved, and whose mappings are not decoded yet.
pub struct EncodedMap {
    pub json: Vec<u8>,
    /// The real path of each source, where it is a file that exists.
    pub files: Vec<Option<PathBuf>>,
}

impl EncodedMap {
    /// For the map that the script at `script` names by `map_url`.
    pub fn load(script: &Path, map_url: &str) -> Result<Self, String> {
        ScriptMap::fetch(script, map_url).map(|(json, base)| Self::new(json, &base))
    }

    /// For a map that came with its script, and is not named in it.
    pub fn beside(script: &Path, json: &[u8]) -> Result<Self, String> {
        let base = Url::from_file_path(script).map_err(|()| "the script's path is not absolute")?;
        Ok(Self::new(json.to_vec(), &base))
    }

    fn new(json: Vec<u8>, base: &Url) -> Self {
        let mut names: SourceNames = serde_json::from_slice(&json).unwrap_or_default();
        let list_names = |map: SourceMap| map.sources().map(|name| Some(name.to_owned())).collect();
        names.sources = names.sources.or_else(|| decode_mappings(&json).ok().map(list_names));
        Self { files: names.resolve(base).unwrap_or_default(), json }
    }

    pub fn decode(&self) -> Result<ScriptMap, String> {
        Ok(ScriptMap { map: decode_mappings(&self.json)?, files: self.files.clone() })
    }
}

fn decode_mappings(json: &[u8]) -> Result<SourceMap, String> {
    let invalid = |error: sourcemap::Error| format!("its source map is invalid: {error}");
    Ok(match sourcemap::decode_slice(json).map_err(invalid)? {
        DecodedMap::Regular(map) => map,
        DecodedMap::Index(index) => index.flatten().map_err(invalid)?,
        DecodedMap::Hermes(hermes) => (*hermes).clone(),
    })
}

/// The `sourcemap` crate glues `sourceRoot` onto `file:` sources too, so these are read apart.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SourceNames {
    source_root: Option<String>,
    sources: Option<Vec<Option<String>>>,
}

impl SourceNames {
    /// `None` for an index map, whose sources are in its sections.
    fn resolve(self, base: &Url) -> Option<Vec<Option<PathBuf>>> {
        let root = self.source_root.unwrap_or_default();
        Some(self.sources?.iter().map(|name| resolve_source(name.as_deref()?, &root, base)).collect())
    }
}

impl ScriptMap {
    /// The file that a script's URL names. Vite leaves a module's query in the path.
    /// A builder may keep its bundles in memory, so only the folder need exist.
    pub fn script_path(script_url: &str) -> Option<PathBuf> {
        let path = if Path::new(script_url).is_absolute() {
            script_url.into()
        } else {
            Url::parse(script_url).ok()?.to_file_path().ok()?
        };
        let without_query =
            path.to_str().and_then(|text| text.split_once('?')).map(|(before, _)| PathBuf::from(before));
        let plain = without_query.as_ref().unwrap_or(&path);
        let in_memory = || Some(plain.parent()?.real_path().ok()?.join(plain.file_name()?));
        path.real_path().or_else(|_| plain.real_path()).ok().or_else(in_memory)
    }

    /// Whether a path or URL is of what `deps.optimizer` made, which may hold a package of the workspace.
    pub fn is_prebundled(script: &str) -> bool {
        posix(script).contains(PREBUNDLED)
    }

    /// The URL of the map that Vite 8 writes beside such a bundle, and does not name in it.
    pub fn unnamed_url(script: &Path) -> Option<String> {
        let map = script.with_added_extension("map");
        let is_there = Self::is_prebundled(script.to_str()?) && map.is_file();
        Some(Url::from_file_path(map).ok().filter(|_| is_there)?.into())
    }

    /// The JSON of the map that a script names, inline or in a file, and the URL that its sources are relative to.
    pub fn fetch(script: &Path, map_url: &str) -> Result<(Vec<u8>, Url), String> {
        let script_url = Url::from_file_path(script).map_err(|()| "the script's path is not absolute")?;
        if let Some(data) = map_url.strip_prefix("data:") {
            let (_, encoded) = data.split_once(";base64,").ok_or("its inline source map is not base64")?;
            let json = base64::prelude::BASE64_STANDARD.decode(encoded);
            return Ok((json.map_err(|error| format!("its inline source map is damaged: {error}"))?, script_url));
        }
        let url = script_url.join(map_url).map_err(|error| format!("its source map's URL is bad: {error}"))?;
        let path = url.to_file_path().map_err(|()| "its source map is not a local file")?;
        if path.metadata().is_ok_and(|file| !file.is_file() || file.len() > MAX_MAP_BYTES) {
            return Err("its source map is not a file of at most 256 MiB".into());
        }
        Ok((std::fs::read(path).map_err(|error| format!("its source map {map_url} cannot be read: {error}"))?, url))
    }

    /// The files that a script's map names, without decoding its mappings. `None` if that cannot be told.
    pub fn source_files(script: &Path, map_url: &str) -> Option<Vec<PathBuf>> {
        let (json, base) = Self::fetch(script, map_url).ok()?;
        Some(serde_json::from_slice::<SourceNames>(&json).ok()?.resolve(&base)?.into_iter().flatten().collect())
    }

    pub fn load(script: &Path, map_url: &str) -> Result<Self, String> {
        EncodedMap::load(script, map_url)?.decode()
    }

    /// For a map that came with its script, and is not named in it.
    pub fn beside(script: &Path, json: &[u8]) -> Result<Self, String> {
        EncodedMap::beside(script, json)?.decode()
    }

    pub fn decode(json: &[u8], base: &Url) -> Result<Self, String> {
        EncodedMap::new(json.to_vec(), base).decode()
    }

    /// The files that the map's `sources` resolve to.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().flatten().map(PathBuf::as_path)
    }

    /// Whether the script was made from several files.
    pub fn is_bundle(&self) -> bool {
        self.files().any(|file| Some(file) != self.files().next())
    }

    pub fn is_from(&self, source: u32, file: &Path) -> bool {
        self.files.get(source as usize).is_some_and(|known| known.as_deref() == Some(file))
    }

    /// The map's own copy of a file.
    pub fn content(&self, file: &Path) -> Option<&str> {
        let sources = 0..self.files.len() as u32;
        sources.filter(|&source| self.is_from(source, file)).find_map(|source| self.map.get_source_contents(source))
    }

    /// The file of the last mapping at or before a position of the script.
    pub fn file_before(&self, position: Position) -> Option<&Path> {
        let token = self.map.lookup_token(position.line, position.column.try_into().ok()?)?;
        self.files.get(token.get_src_id() as usize)?.as_deref()
    }

    /// Where a position in the script came from.
    pub fn original(&self, position: Position) -> Option<(&Path, Position)> {
        let (source, original) = self.lookup(position)?;
        Some((self.files.get(source)?.as_deref()?, original))
    }

    /// Like [`Self::original`], with an index into the map's sources, which need not exist.
    /// An answer from an earlier line would be a guess, so none is given.
    pub fn lookup(&self, position: Position) -> Option<(usize, Position)> {
        let token = self.map.lookup_token(position.line, position.column.try_into().ok()?)?;
        let original = Position { line: token.get_src_line(), column: token.get_src_col() as i32 };
        (token.has_source() && token.get_dst_line() == position.line).then_some((token.get_src_id() as usize, original))
    }
}

/// Tools write sources both as URLs and as plain paths, which differ where a name holds `%`, `#` or `?`.
fn resolve_source(name: &str, root: &str, base: &Url) -> Option<PathBuf> {
    let is_rooted = root.is_empty() || name.starts_with('/') || Url::parse(name).is_ok();
    let name = if is_rooted { name.to_owned() } else { format!("{}/{name}", root.trim_end_matches('/')) };
    let as_path = || base.to_file_path().ok()?.with_file_name(&name).real_path().ok();
    as_path().or_else(|| base.join(&name).ok()?.to_file_path().ok()?.real_path().ok())
}
