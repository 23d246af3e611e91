//! One script: which sources it is made from, its instrumentation, and the source location of each of its offsets.
//!
//! [`Script::resolve`] reads every input and hashes it. The rest depends on those inputs alone, so it can be cached.

use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};
use std::thread;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::context::Context;
use super::diagnostics::{describe_failure, describe_result};
use super::instrumentation::Instrumentation;
use super::request::ScriptRequest;
use crate::engine::{CheckedStop, Mode};
use crate::probe::runner_hooks::Hook;
use crate::recorder::instrument::{
    Instrumented, LinkedSource, Points, find_points, instrument, marked, may_have_handlers, prepare_error_messages,
};
use crate::source::outline::has_parser_failed;
use crate::source::{
    EncodedMap, FrameTable, GeneratedOffset, GeneratedScript, Lines, Link, LinkError, Query, ScriptMap, Source,
    SourceOffset, SyntaxTree, only_forwards,
};
use crate::workspace::CacheKey;

/// A bundle is linked once for each of its sources. This bounds the product of their number and its size.
const MAX_LINKED_BYTES: usize = 256 << 20;

pub struct Script {
    context: Arc<Context>,
    request: Arc<ScriptRequest>,
    path: PathBuf,
    map: Option<Result<EncodedMap, String>>,
    /// `path` is a file, and the script is not just a block of it.
    is_file: bool,
    /// Each relevant file that may be one of its sources, with its text if that can be read.
    candidates: Vec<(PathBuf, Option<Arc<Source>>)>,
    key: CacheKey,
    lines: Lines,
    locations: OnceLock<Locations>,
}

/// The way from a script to its sources.
#[derive(Default, Serialize, Deserialize)]
struct Locations {
    /// For each source with a sound link: its index among the script's candidates, and its table.
    tables: Vec<(usize, FrameTable)>,
    /// Some other source has no such link.
    has_unmapped_source: bool,
}

/// An index into a script's candidates, and the link to that source. The error completes "It was loaded, but".
type LinkResult = (usize, Result<Link, String>);

impl Script {
    /// Returns `None` for a script that holds none of its file's code.
    pub fn resolve(request: Arc<ScriptRequest>, context: Arc<Context>) -> Option<Self> {
        let query = Query::of(&request.name);
        let path = ScriptMap::script_path(&request.name).filter(|_| !query.is_data())?;
        if context.has_tool && only_forwards(&request.text) {
            return None;
        }
        let hooks: Vec<_> = list_hooks(&context, &path).map(|hook| (hook.line, &hook.code)).collect();
        let given = request.map.as_ref().map(|json| EncodedMap::beside(&path, json.as_bytes()));
        let map = given.or_else(|| match request.find_map_url() {
            _ if !hooks.is_empty() => None,
            Some(url) => Some(EncodedMap::load(&path, url)),
            None => Some(EncodedMap::load(&path, &ScriptMap::unnamed_url(&path)?)),
        });
        let is_file = path.is_file() && !query.is_block();
        let mapped_files = map.iter().flatten().flat_map(|map| map.files.iter().flatten());
        let files: IndexSet<_> = mapped_files.chain(is_file.then_some(&path)).collect();
        let relevant_files = files.into_iter().filter(|file| context.is_relevant(file));
        let candidates: Vec<_> = relevant_files.map(|file| (file.clone(), context.sources.get(file))).collect();

        let map_inputs = map.as_ref().map(|map| {
            let list_files = |map: &EncodedMap| {
                Vec::from_iter(map.files.iter().map(|file| file.clone().map(PathBuf::into_os_string)))
            };
            map.as_ref().map(|map| (&map.json, list_files(map)))
        });
        let source_inputs = Vec::from_iter(candidates.iter().map(|(file, source)| {
            let options = format!("{:?}", (context.list_stops(file), context.list_queries(file)));
            (file.as_os_str(), source.as_ref().map(|source| &source.text), options)
        }));
        let paths = [context.workspace.root(), &path].map(Path::as_os_str);
        let run_inputs = (&context.cache_secret, context.mode, hooks);
        let key = CacheKey::new((run_inputs, paths, &request, is_file, map_inputs, source_inputs));
        let (lines, locations) = (Lines::new(&request.text), OnceLock::new());
        Some(Self { context, request, path, map, is_file, candidates, key, lines, locations })
    }

    /// Calls `publish` with the instrumentation as soon as that exists. After a cache miss, it then fills the cache.
    pub fn load_instrumentation(&self, publish: impl FnOnce(Arc<Instrumentation>)) {
        if let Some(instrumentation) = self.context.cache.read::<Instrumentation>(self.key) {
            return publish(instrumentation.into());
        }
        let (instrumentation, all_links) = self.instrument_text();
        let instrumentation = Arc::new(instrumentation);
        let publish_and_store = || {
            publish(instrumentation.clone());
            self.store_entry(self.key, &instrumentation);
        };
        match all_links {
            // A caller of `locate_offset` then waits for this, and does not link the script again.
            Some(links) => {
                self.locations.get_or_init(|| {
                    publish_and_store();
                    self.store_locations(&links)
                });
            }
            None => publish_and_store(),
        }
    }

    /// Returns the source, byte offset and function name that an offset in UTF-16 `units` came from.
    /// The error says whether it is of the workspace's code all the same.
    pub fn locate_offset(&self, units: u32) -> Result<(&Source, SourceOffset, &str), bool> {
        let locations = self.locations.get_or_init(|| {
            self.context.cache.read(self.get_locations_key()).unwrap_or_else(|| self.store_locations(&self.link_all()))
        });
        let found = locations.tables.iter().find_map(|(candidate, table)| {
            let offset = table.find_source_offset(GeneratedOffset(self.lines.offset_after(units)?))?;
            Some((self.candidates.get(*candidate)?.1.as_deref()?, offset, table.get_function_name(offset)))
        });
        found.ok_or(locations.has_unmapped_source)
    }

    fn get_locations_key(&self) -> CacheKey {
        CacheKey::new(("locations", self.key))
    }

    /// A result is not stored if it may come from a lack of resources, which a later run would not have.
    fn store_entry(&self, key: CacheKey, value: &impl Serialize) {
        if !has_parser_failed() {
            self.context.cache.write(key, value);
        }
    }

    fn store_locations(&self, links: &[LinkResult]) -> Locations {
        let mut locations = Locations::default();
        for (candidate, link) in links {
            match link {
                Ok(link) if link.shift().is_none() => locations.tables.push((*candidate, FrameTable::new(link))),
                _ => locations.has_unmapped_source = true,
            }
        }
        self.store_entry(self.get_locations_key(), &locations);
        locations
    }

    /// Returns the decoded map, and the indexes of the candidates that are the script's sources.
    fn decode_map(&self) -> (Option<Result<ScriptMap, String>>, Vec<usize>) {
        let map = self.map.as_ref().map(|map| map.as_ref().map_err(String::clone)?.decode());
        let mut files: IndexSet<&Path> = map.iter().flatten().flat_map(ScriptMap::files).collect();
        // A stop in a built file means that file's own text, whatever its map says.
        let means_own_text = |stop: &CheckedStop| {
            stop.files.contains(&self.path) && files.iter().all(|&file| !stop.files.contains(file))
        };
        if self.is_file && (files.is_empty() || self.context.stops.iter().any(means_own_text)) {
            files.insert(&self.path);
        }
        let sources = (0..self.candidates.len()).filter(|&index| files.contains(&*self.candidates[index].0)).collect();
        (map, sources)
    }

    fn link_all(&self) -> Vec<LinkResult> {
        let (map, sources) = self.decode_map();
        if sources.is_empty() {
            return Vec::new();
        }
        match GeneratedScript::parse(self.request.text.clone(), self.request.get_compilation()) {
            Ok(script) => self.link_sources(&script, map.as_ref(), &sources, sources.len()),
            Err(problem) => fail_links(&sources, problem),
        }
    }

    /// Links the candidates at `indexes`, of the `source_count` sources that the script has.
    fn link_sources(
        &self,
        script: &GeneratedScript,
        map: Option<&Result<ScriptMap, String>>,
        indexes: &[usize],
        source_count: usize,
    ) -> Vec<LinkResult> {
        let is_too_large = script.text.len().saturating_mul(source_count) > MAX_LINKED_BYTES;
        let link = |(file, source): &(PathBuf, Option<Arc<Source>>)| {
            if is_too_large && self.context.list_stops(file).iter().flatten().all(|stop| stop.is_wide) {
                return Err("it is part of too large a bundle".into());
            }
            let source = source.clone().ok_or("it cannot be read, or is larger than 8 MiB")?;
            // Every user of a link needs this check, whose result it keeps.
            Link::to_parsed_script(source, script, map).inspect(|link| _ = link.shift())
        };
        indexes.iter().map(|&index| (index, link(&self.candidates[index]))).collect()
    }

    fn needs_steps(&self, candidate: usize) -> bool {
        self.request.is_web
            || self.context.list_stops(&self.candidates[candidate].0).is_none_or(|stops| !stops.is_empty())
    }

    /// Parses the script at most once. Also returns the links to its sources, if all of them were needed.
    fn instrument_text(&self) -> (Instrumentation, Option<Vec<LinkResult>>) {
        let Self { context, request, .. } = self;
        // The source is parsed concurrently with the map and the script.
        if let [(_, Some(source))] = &self.candidates[..]
            && self.needs_steps(0)
        {
            let source = source.clone();
            rayon::spawn(move || _ = LazyLock::force(&source.outline));
        }
        let (map, sources) = self.decode_map();
        let selected: Vec<_> = sources.iter().copied().filter(|&index| self.needs_steps(index)).collect();
        // A recording instruments every handler already.
        let instruments_handlers =
            context.mode == Mode::Stops && !sources.is_empty() && !request.is_web && may_have_handlers(&request.text);
        let build = |script: GeneratedScript, tree: &SyntaxTree| {
            // The syntax tree cannot leave its thread, so another one links.
            let (points, links) = thread::scope(|threads| {
                let linker = threads.spawn(|| self.link_sources(&script, map.as_ref(), &selected, sources.len()));
                let points = (!selected.is_empty()).then(|| find_points(&script, tree));
                (points, linker.join().unwrap_or_else(|panic| resume_unwind(panic)))
            });
            (self.build_instrumentation(&links, points, Some(tree), instruments_handlers), links)
        };
        let build_unparsed = |links: Vec<_>| (self.build_instrumentation(&links, None, None, false), links);
        let (instrumentation, links) = if selected.is_empty() && !instruments_handlers {
            build_unparsed(Vec::new())
        } else {
            GeneratedScript::parse_with(request.text.clone(), request.get_compilation(), build)
                .unwrap_or_else(|problem| build_unparsed(fail_links(&selected, problem)))
        };
        (instrumentation, (!sources.is_empty() && selected == sources).then_some(links))
    }

    /// `points` and `tree` are `None` if the script was not parsed, and then none of `links` has succeeded.
    fn build_instrumentation(
        &self,
        links: &[LinkResult],
        points: Option<Result<Points, String>>,
        tree: Option<&SyntaxTree>,
        instruments_handlers: bool,
    ) -> Instrumentation {
        let context = &*self.context;
        let (mut linked, mut diagnostics) = (Vec::new(), Vec::new());
        for (candidate, link) in links {
            let path = &self.candidates[*candidate].0;
            let (file, stops) = (context.workspace.relative(path).into(), context.list_stops(path));
            match link {
                Ok(link) => linked.push(LinkedSource { link, file, stops, queries: context.list_queries(path) }),
                Err(problem) => diagnostics.extend(describe_failure(path, problem, context)),
            }
        }
        let mut instrumented = Instrumented::default();
        match points {
            Some(Ok(points)) => instrumented = instrument(&linked, &points, self.request.is_web),
            Some(Err(problem)) => diagnostics
                .extend(linked.iter().flat_map(|linked| describe_failure(&linked.link.source.path, &problem, context))),
            None => {}
        }
        diagnostics.extend(describe_result(&instrumented, &linked));
        let Instrumented { mut insertions, functions, .. } = instrumented;
        let definitions = tree.map(|tree| prepare_error_messages(tree, &mut insertions, instruments_handlers));
        // Vitest's own runner gets its hooks as statements at the starts of lines.
        let hooks = list_hooks(context, &self.path).filter(|_| !self.request.is_web);
        insertions.extend(
            hooks.filter_map(|hook| Some((self.lines.range(hook.line + 1)?.start, marked(&format!("{};", hook.code))))),
        );
        insertions.sort_by_key(|(offset, _)| *offset);
        Instrumentation::new(&self.lines, insertions, &definitions.unwrap_or_default(), functions, diagnostics)
    }
}

fn list_hooks<'a>(context: &'a Context, path: &Path) -> impl Iterator<Item = &'a Hook> {
    context.runner_hooks.iter().filter(move |hook| hook.file == path)
}

/// Returns a failed link for each of `candidates`. `problem` is why their script does not parse.
fn fail_links(candidates: &[usize], problem: String) -> Vec<LinkResult> {
    let message = LinkError::Unparsable(problem).to_string();
    candidates.iter().map(|&index| (index, Err(message.clone()))).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::fs;

    use super::*;
    use crate::engine::Sources;
    use crate::source::{Expression, LineColumn};
    use crate::workspace::{DiskCache, Workspace};

    const CODE: &str = "// Größe\nfunction add(a, b) {\n  return Math.abs(a) + b\n}\nwith ({}) add(1, 2)\n";

    struct Fixture {
        root: tempfile::TempDir,
    }

    impl Fixture {
        fn new() -> Self {
            let root = tempfile::tempdir().unwrap();
            fs::write(root.path().join("add.js"), CODE).unwrap();
            Self { root }
        }

        /// Resolves a script for `add.js` as a new run would, after `edit` has changed the defaults.
        fn resolve(&self, edit: impl FnOnce(&mut ScriptRequest, &mut Context)) -> Script {
            let workspace = Workspace::at(self.root.path()).unwrap();
            let name = workspace.root().join("add.js").display().to_string();
            let mut request = ScriptRequest { name, text: CODE.to_owned().into(), column: 0, map: None, is_web: false };
            let mut context = Context {
                workspace,
                mode: Mode::Recording,
                stops: Vec::new(),
                sources: Sources::new(&[], &BTreeMap::new()),
                runner_hooks: Vec::new(),
                has_tool: false,
                queried_functions: Vec::new(),
                queried_expressions: Vec::new(),
                cache: DiskCache::new(Some(self.root.path().join("cache"))),
                cache_secret: String::new(),
            };
            edit(&mut request, &mut context);
            Script::resolve(request.into(), context.into()).unwrap()
        }
    }

    fn load(script: &Script) -> Arc<Instrumentation> {
        let mut result = None;
        script.load_instrumentation(|instrumentation| result = Some(instrumentation));
        result.unwrap()
    }

    #[test]
    fn a_hit_gives_the_same_result_and_locations_without_a_parse() {
        let fixture = Fixture::new();
        let units = CODE[..CODE.find("abs").unwrap()].encode_utf16().count() as u32;
        let [(miss, is_miss_parsed), (hit, is_hit_parsed)] = [(); 2].map(|()| {
            let script = fixture.resolve(|_, _| {});
            let instrumentation = load(&script);
            let (source, offset, function) = script.locate_offset(units).unwrap();
            assert_eq!((source.line_column(offset), function), (LineColumn { line: 3, column: 15 }, "add"));
            (instrumentation, LazyLock::get(&source.outline).is_some())
        });
        assert_eq!((is_miss_parsed, is_hit_parsed), (true, false));
        assert_eq!(miss, hit);
        assert_eq!(hit.functions.len(), 1);
        assert!(format!("{:?}", hit.diagnostics).contains("has no step for a statement"), "{:?}", hit.diagnostics);
    }

    #[test]
    fn a_reply_has_the_function_ids_of_its_own_run() {
        let instrumentation = load(&Fixture::new().resolve(|_, _| {}));
        for first_function in [0, 1234] {
            let reply = instrumentation.format_reply(7, first_function);
            assert!(reply.contains(&format!(".enter({first_function},")), "{reply}");
            assert_eq!(reply.find('\n'), Some(reply.len() - 1));
            assert_eq!(serde_json::from_str::<serde_json::Value>(&reply).unwrap()["id"], 7);
        }
    }

    #[test]
    fn each_input_changes_the_key() {
        let fixture = Fixture::new();
        let write = |name: &str, text: &str| fs::write(fixture.root.path().join(name), text).unwrap();
        let mut keys = std::collections::HashSet::new();
        let mut assert_new_key = |edit: &dyn Fn(&mut ScriptRequest, &mut Context)| {
            assert_eq!(fixture.resolve(edit).key, fixture.resolve(edit).key);
            assert!(keys.insert(fixture.resolve(edit).key), "the key at index {} is a duplicate", keys.len());
        };
        assert_new_key(&|_, _| {});
        assert_new_key(&|_, context| context.cache_secret.push('x'));
        assert_new_key(&|request, _| request.column = -1);
        assert_new_key(&|request, _| request.is_web = true);
        assert_new_key(&|request, _| request.map = Some("{}".into()));
        assert_new_key(&|request, context| {
            context.runner_hooks.push(Hook { file: request.name.clone().into(), line: 0, code: "0".into() })
        });
        for text in ["a", "b"] {
            assert_new_key(&|_, context| {
                context.queried_functions.push(("add.js".into(), LineColumn { line: 2, column: 1 }));
                context.queried_expressions.push(Expression::parse(text).unwrap());
            });
        }
        let name_map = |request: &mut ScriptRequest, _: &mut Context| {
            request.text = format!("{CODE}//# sourceMappingURL=add.map").into()
        };
        assert_new_key(&name_map);
        for (name, text) in [
            ("add.map", r#"{"version":3,"sources":["add.ts"],"mappings":"AAAA"}"#),
            ("add.map", r#"{"version":3,"sources":["add.ts"],"mappings":"AACA"}"#),
            ("add.ts", "1"),
            ("add.ts", "2"),
            ("add.js", "3"),
        ] {
            write(name, text);
            assert_new_key(&name_map);
        }
    }
}
