//! `bundles/` is committed, so it can fall behind the JavaScript that it was made from.

use std::fs;

use sha2::{Digest, Sha256};

use crate::support::project_path;

#[test]
fn the_bundles_are_current() {
    let files = fs::read_dir(project_path("bundles")).unwrap().map(|entry| entry.unwrap().path());
    let bundles: Vec<_> = files.filter(|file| file.extension().is_some_and(|ending| ending == "js")).collect();
    assert!(!bundles.is_empty());
    for bundle in bundles {
        for line in fs::read_to_string(bundle.with_extension("sha256")).unwrap().lines() {
            let (digest, input) = line.split_once("  ").unwrap();
            let now = hex::encode(Sha256::digest(fs::read(project_path(input)).unwrap_or_default()));
            assert!(now == digest, "{input} has changed since it was bundled. Run scripts/bundle.");
        }
    }
}
