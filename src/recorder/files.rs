//! The recorder's JavaScript, as the files that Vitest and its workers load.

use std::path::{Path, PathBuf};
use std::{fs, io};

const NODE_RUNTIME: &str = include_str!("../../bundles/recorder-node.js");
/// For a browser and for workerd.
const WEB_RUNTIME: &str = include_str!("../../bundles/recorder-web.js");

const BRIDGE: [(&str, &str); 11] = [
    ("package.json", r#"{ "type": "module" }"#),
    ("bridge/browser.js", include_str!("bridge/browser.js")),
    ("bridge/index.js", include_str!("bridge/index.js")),
    ("bridge/isolate.js", include_str!("bridge/isolate.js")),
    ("bridge/page.js", include_str!("bridge/page.js")),
    ("bridge/served.js", include_str!("bridge/served.js")),
    ("bridge/session.js", include_str!("bridge/session.js")),
    ("bridge/workerd.js", include_str!("bridge/workerd.js")),
    ("runtime/handle.js", include_str!("runtime/handle.js")),
    ("runtime/insertions.js", include_str!("runtime/insertions.js")),
    ("runtime/pipes.js", include_str!("runtime/pipes.js")),
];

/// Returns the file for each of Node's workers to `--require`.
pub fn write_preload(folder: &Path) -> io::Result<PathBuf> {
    let preload = folder.join("preload.cjs");
    fs::write(&preload, include_str!("runtime/preload.cjs"))?;
    fs::write(folder.join("runtime.js"), NODE_RUNTIME)?;
    Ok(preload)
}

/// Returns the module for Vitest's main process to import.
pub fn write_bridge(folder: &Path) -> io::Result<PathBuf> {
    ["bridge", "runtime"].into_iter().try_for_each(|name| fs::create_dir(folder.join(name)))?;
    BRIDGE.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    // workerd has only the tests' own global object, which must not gain a `host`.
    let start = format!("(host=>(function(globalThis){{{WEB_RUNTIME}}})({{__proto__:globalThis,host}}))");
    fs::write(folder.join("bridge/web.js"), start)?;
    Ok(folder.join("bridge/index.js"))
}
