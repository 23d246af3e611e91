//! Which Rust files use which. A name counts for the file that defines it, not for one that re-exports it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree, Visibility};

pub type Imports = BTreeMap<String, BTreeSet<String>>;
type Segments = Vec<String>;

#[derive(Default)]
struct Module {
    file: String,
    /// The path that each `use` gives a name to.
    aliases: BTreeMap<String, Segments>,
    /// The paths in its code and in its private `use`s.
    paths: Vec<Segments>,
}

impl Module {
    fn add_use(&mut self, mut path: Segments, tree: &UseTree, is_private: bool) {
        let (last, name) = match tree {
            UseTree::Path(step) => {
                return self.add_use([path, vec![step.ident.to_string()]].concat(), &step.tree, is_private);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(path.clone(), tree, is_private));
            }
            UseTree::Name(name) => (name.ident.to_string(), None),
            UseTree::Rename(rename) => (rename.ident.to_string(), Some(rename.rename.to_string())),
            UseTree::Glob(_) => ("*".into(), None),
        };
        path.extend((last != "self").then_some(last));
        self.paths.extend(is_private.then(|| path.clone()));
        self.aliases.insert(name.unwrap_or_else(|| path[path.len() - 1].clone()), path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_use(Vec::new(), &item.tree, matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    /// The only inline modules are unit tests.
    fn visit_item_mod(&mut self, _: &ItemMod) {}
}

pub fn imports(src: &Path) -> Imports {
    let mut modules = BTreeMap::<Segments, Module>::new();
    for entry in ignore::Walk::new(src).map(Result::unwrap) {
        let file = entry.path().strip_prefix(src).unwrap().to_str().unwrap().to_owned();
        let Some(stem) = file.strip_suffix(".rs").filter(|&stem| stem != "main") else { continue };
        let name = stem.split('/').filter(|step| !["mod", "lib"].contains(step)).map(Into::into).collect();
        let mut module = Module { file, ..Module::default() };
        module.visit_file(&syn::parse_file(&std::fs::read_to_string(entry.path()).unwrap()).unwrap());
        modules.insert(name, module);
    }
    let imported = |(name, module): (&Segments, &Module)| {
        let files = module.paths.iter().filter_map(|path| definer(&modules, name, path));
        (module.file.clone(), files.filter(|&file| *file != module.file).cloned().collect())
    };
    modules.iter().map(imported).collect()
}

/// The file with the item that a path names, seen from a module. `None` if the path names a module.
/// An item of another crate counts for the last module on the way to it.
fn definer<'a>(modules: &'a BTreeMap<Segments, Module>, from: &[String], path: &[String]) -> Option<&'a String> {
    let (first, rest) = path.split_first()?;
    let (module, child) = (&modules[from], [from, &path[..1]].concat());
    match first.as_str() {
        "crate" => definer(modules, &[], rest),
        "self" => definer(modules, from, rest),
        "super" => definer(modules, &from[..from.len() - 1], rest),
        _ if modules.contains_key(&child) => definer(modules, &child, rest),
        _ => match module.aliases.get(first).filter(|target| first != "*" && target[0] != *first) {
            Some(target) => definer(modules, from, &[target, rest].concat()),
            None => Some(&module.file),
        },
    }
}

/// The shortest way from a file back to itself, turned to start at its least file.
pub fn shortest_cycle(imports: &Imports, start: &str) -> Option<Vec<String>> {
    let (mut ways, mut seen) = (VecDeque::from([vec![start.to_owned()]]), BTreeSet::new());
    while let Some(mut way) = ways.pop_front() {
        for next in &imports[way.last()?] {
            if next == start {
                let least = (0..way.len()).min_by_key(|&at| &way[at])?;
                way.rotate_left(least);
                return Some(way);
            }
            if seen.insert(next) {
                ways.push_back([&way[..], std::slice::from_ref(next)].concat());
            }
        }
    }
    None
}
