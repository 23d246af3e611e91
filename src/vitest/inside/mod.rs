//! The JavaScript that runs in Vitest's main process.

use std::path::PathBuf;
use std::{fs, io};

use crate::process::Group;

const FILES: [(&str, &str); 17] = [
    ("package.json", r#"{ "type": "module" }"#),
    ("bundles.js", include_str!("bundles.js")),
    ("caches.js", include_str!("caches.js")),
    ("channel.js", include_str!("channel.js")),
    ("errors.js", include_str!("errors.js")),
    ("hide-flags.cjs", include_str!("hide-flags.cjs")),
    ("inspector.js", include_str!("inspector.js")),
    ("overlay.js", include_str!("overlay.js")),
    ("reporter.js", include_str!("reporter.js")),
    ("runtimes.js", include_str!("runtimes.js")),
    ("schedule.js", include_str!("schedule.js")),
    ("shutdown.js", include_str!("shutdown.js")),
    ("start.js", include_str!("start.js")),
    ("tool.cjs", include_str!("tool.cjs")),
    ("transforms.js", include_str!("transforms.js")),
    ("vitest3.js", include_str!("vitest3.js")),
    ("warnings.js", include_str!("warnings.js")),
];

pub struct Inside {
    pub start: PathBuf,
    pub reporter: PathBuf,
    /// For each Node of a tool that starts Vitest itself to `--require`.
    pub tool: PathBuf,
    /// Not written yet.
    pub settings: PathBuf,
}

pub fn write(group: &Group) -> io::Result<Inside> {
    // Under `node_modules`, Vitest imports the reporter without transforming it.
    let folder = group.scratch().join("node_modules/vitrace");
    fs::create_dir_all(&folder)?;
    FILES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    let [start, reporter, tool, settings] =
        ["start.js", "reporter.js", "tool.cjs", "settings.json"].map(|name| folder.join(name));
    Ok(Inside { start, reporter, tool, settings })
}
