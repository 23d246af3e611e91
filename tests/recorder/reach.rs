//! Which code a recording reaches, and that it leaves no trace outside itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::recorded::{Recorded, workspace};
use crate::support::{Ran, select_majors};

#[test]
fn all_of_the_workspaces_code_in_a_worker_is_recorded() {
    for major in select_majors(5) {
        let recorded = Recorded::of(&workspace(major, "reach"), &[], 0);
        assert_eq!(recorded.notices(), [""; 0]);
        for start in ["globalThis.inSetup", "globalThis.inHook", "globalThis.inSharedTeardown", "global.inEnvironment "]
        {
            assert_eq!(recorded.at(start).place.test, None, "{start}");
        }
        assert_eq!(recorded.all_at("global.inEnvironmentTeardown").len(), 1);
        assert_eq!(recorded.at("globalThis.inFixtureTeardown").place.test.as_deref(), Some("loads"));
        assert_eq!(recorded.calls("fromModule"), ["(anonymous) > fromModule(1) returned 2"]);
        assert_eq!(recorded.calls("exports.fromCommon"), [r#"(anonymous) > exports.fromCommon("loads") returned 5"#]);
        assert_eq!(recorded.calls("fromTypes"), ["(anonymous) > fromTypes(3) returned 4"]);
        assert_eq!(recorded.calls("fromCommonTypes"), ["(anonymous) > fromCommonTypes(4) returned 5"]);
    }
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    // Node's compile cache for vitrace's own runs lies there.
    let entries = entries.filter(|path| !path.ends_with("node_modules/.cache/vitrace"));
    entries
        .flat_map(
            |path| if path.is_dir() { files(&path) } else { [(path.clone(), std::fs::read(path).unwrap())].into() },
        )
        .collect()
}

#[test]
fn the_tree_and_its_caches_stay_as_they_were() {
    let (sandbox, elsewhere) = (workspace(5, "reach"), tempfile::tempdir().unwrap());
    let config = sandbox.read("vitest.config.js").replace("test: {", "test: { fsModuleCache: true,");
    sandbox.write("vitest.config.js", config);
    Ran::of(&mut sandbox.vitest(&[])).exits(0);
    let before = files(sandbox.root());
    sandbox.run(&["record", "-o", elsewhere.path().join("recording.jsonl").to_str().unwrap()]).exits(0);
    let after = files(sandbox.root());
    assert_eq!(Vec::from_iter(before.keys()), Vec::from_iter(after.keys()));
    assert!(before == after);
}
