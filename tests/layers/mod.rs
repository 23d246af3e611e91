//! Keeps the code map in `docs/architecture.md` true.

mod files;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

/// Each module with its row in the code map, and the modules that it may import.
fn code_map() -> Vec<(String, usize, BTreeSet<String>)> {
    let name = Regex::new(r"`(?:src/)?(\w+)`").unwrap();
    let names = |cell: &str| name.captures_iter(cell).map(|found| found[1].to_owned()).collect::<BTreeSet<_>>();
    let text = fs::read_to_string(Path::new(PROJECT).join("docs/architecture.md")).unwrap();
    let mut modules = Vec::new();
    for (row, line) in text.lines().filter(|line| line.starts_with("| `src/")).enumerate() {
        let cells: Vec<_> = line.trim_matches('|').split('|').collect();
        modules.extend(names(cells[0]).into_iter().map(|module| (module, row, names(cells[3]))));
    }
    modules
}

/// The other top-level modules that a module's `crate::` paths name.
fn imports(module: &str) -> BTreeSet<String> {
    let path = Regex::new(r"\bcrate::(\{[^;]*\}|\w+)").unwrap();
    let first_step = Regex::new(r"(?:^\{?|,)\s*(\w+)").unwrap();
    let mut imported = BTreeSet::new();
    for entry in ignore::Walk::new(Path::new(PROJECT).join("src").join(module)).map(Result::unwrap) {
        if entry.path().extension().is_some_and(|ending| ending == "rs") {
            for found in path.captures_iter(&fs::read_to_string(entry.path()).unwrap()) {
                imported.extend(first_step.captures_iter(&found[1]).map(|step| step[1].to_owned()));
            }
        }
    }
    imported.remove(module);
    imported
}

#[test]
fn the_map_has_every_module() {
    let entries = fs::read_dir(Path::new(PROJECT).join("src")).unwrap().map(Result::unwrap);
    let names = entries.map(|entry| entry.file_name().into_string().unwrap());
    let modules: BTreeSet<_> = names.filter(|name| name != "lib.rs" && name != "main.rs").collect();
    assert_eq!(modules, code_map().into_iter().map(|(module, ..)| module).collect());
}

#[test]
fn each_module_imports_what_the_map_says() {
    for (module, _, listed) in code_map() {
        assert_eq!(imports(&module), listed, "the imports of src/{module}");
    }
}

#[test]
fn imports_point_up_the_map() {
    let map = code_map();
    for (module, row, listed) in &map {
        for (other, its_row, _) in map.iter().filter(|(other, ..)| listed.contains(other)) {
            assert!(its_row < row, "src/{module} imports src/{other}, which is not above it");
        }
    }
}

#[test]
fn no_files_import_each_other() {
    let imports = files::imports(&Path::new(PROJECT).join("src"));
    let cycles: BTreeSet<_> = imports.keys().filter_map(|file| files::shortest_cycle(&imports, file)).collect();
    assert!(cycles.is_empty(), "{cycles:#?}");
}

#[test]
fn a_cycle_is_found_through_a_re_export() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("outer")).unwrap();
    for (file, text) in [
        ("lib.rs", "mod a; mod outer;"),
        ("a.rs", "use crate::outer; pub struct A(outer::Renamed);"),
        ("outer/mod.rs", "mod b; pub use b::{B as Renamed};"),
        ("outer/b.rs", "pub struct B(Box<super::super::a::A>);"),
    ] {
        fs::write(folder.path().join(file), text).unwrap();
    }
    assert_eq!(files::shortest_cycle(&files::imports(folder.path()), "a.rs").unwrap(), ["a.rs", "outer/b.rs"]);
}

#[test]
fn a_capture_names_its_engine_only_where_it_is_chosen() {
    for (file, imported) in files::imports(&Path::new(PROJECT).join("src")) {
        let may_choose = ["engines.rs", "engine_choice.rs", "recapture.rs", "why/", "second_run/"]
            .iter()
            .any(|prefix| file.starts_with(&format!("capture/{prefix}")));
        let engine = imported.iter().find(|other| other.starts_with("breakpoints/") || other.starts_with("recorder/"));
        assert!(!file.starts_with("capture/") || may_choose || engine.is_none(), "{file} imports {engine:?}");
    }
}
