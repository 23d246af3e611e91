//! Sets `VITRACE_BUILD_ID` to a hash of the crate's Rust sources and lock file. It is part of every cache key.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    // A package that is built as a dependency may have no lock file.
    for path in ["src", "Cargo.toml", "Cargo.lock"].map(Path::new).into_iter().filter(|path| path.exists()) {
        println!("cargo::rerun-if-changed={}", path.display());
        hash_path(path, &mut hasher)?;
    }
    println!("cargo::rustc-env=VITRACE_BUILD_ID={:016x}", hasher.finish());
    Ok(())
}

fn hash_path(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_dir() {
        let mut children = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        children.sort();
        return children.iter().try_for_each(|child| hash_path(child, hasher));
    }
    if path.is_file()
        && path.extension().is_some_and(|extension| ["rs", "toml", "lock"].iter().any(|name| extension == *name))
    {
        (path, fs::read(path)?).hash(hasher);
    }
    Ok(())
}
