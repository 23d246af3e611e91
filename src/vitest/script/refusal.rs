//! The refusal of a script that has an unsupported construct.

use super::call::{ScriptCall, Unsupported};
use crate::facts::{Reason, Refusal};
use crate::process::{RealPath, quote_word};
use crate::workspace::Workspace;

/// Returns the refusal to run tests with `call`, or `None` if the call is fully modelled.
pub fn create_refusal(workspace: &Workspace, call: &ScriptCall) -> Option<Refusal> {
    let Unsupported { construct, variables, command, directory, has_earlier_vitest } = call.unsupported.as_ref()?;
    // `--command` runs in the current directory.
    let current_directory = std::env::current_dir().and_then(|directory| directory.real_path()).ok();
    let current_directory = current_directory.as_deref().filter(|directory| workspace.contains(directory));
    let command = match pathdiff::diff_paths(directory, current_directory.unwrap_or(workspace.root())) {
        Some(path) if path.as_os_str().is_empty() => command.clone(),
        path => format!("cd {} && {command}", quote_word(&path.as_ref().unwrap_or(directory).to_string_lossy())),
    };
    let file = workspace.relative(&call.package.join("package.json"));
    let mut message = format!(
        "The script `{}` of {file} starts Vitest in a way that depends on {construct}, which vitrace does not evaluate. \
         To run the real script, add --command {}.",
        call.name(),
        quote_word(&command)
    );
    if *has_earlier_vitest {
        message += " That uses the first Vitest that the script starts. If that is another one, \
                    give --command only the part of the script that runs this test.";
    }
    if !variables.is_empty() {
        let flags = Vec::from_iter(variables.iter().map(|name| format!("--env {name}=VALUE")));
        message += &format!(" Or add {}.", flags.join(" "));
    }
    let refusal = Refusal::new(Reason::UnsupportedScript, message).with("script", call.name()).with("scriptFile", file);
    Some(refusal.with("construct", construct).with("command", command))
}
