//! `ng test`, whose builder compiles the tests and then starts Vitest itself.

use std::cmp::Reverse;
use std::path::Path;

use serde_json::Value;

use super::call::Tool;
use crate::process::quote_word;
use crate::workspace::Workspace;

const BUILDER: &str = "@angular/build:unit-test";
/// With one of these, the command would not end by itself.
const INTERACTIVE: [&str; 4] = ["--watch", "--no-watch", "--ui", "--debug"];

/// A command for each project that `ng test WORDS` would test with Vitest, the innermost first.
pub(super) fn test_tools(workspace: &Workspace, folder: &Path, words: &[String]) -> Vec<Tool> {
    let read = |root| Some((root, std::fs::read_to_string(Path::join(root, "angular.json")).ok()?));
    workspace.upwards(folder).find_map(read).map_or_else(Vec::new, |(root, text)| tools(root, &text, words))
}

fn tools(root: &Path, angular_json: &str, words: &[String]) -> Vec<Tool> {
    let is_interactive = |word: &str| INTERACTIVE.contains(&word.split('=').next().unwrap_or_default());
    let is_its_value = |at: usize| at > 0 && is_interactive(&words[at - 1]) && ["true", "false"].contains(&&*words[at]);
    let kept = || (0..words.len()).filter(|&at| !is_interactive(&words[at]) && !is_its_value(at)).map(|at| &*words[at]);
    let tool = |project: Option<&str>, scope| {
        let start = ["ng", "test"].into_iter().chain(project);
        let words: Vec<_> = start.map(String::from).chain(kept().map(String::from)).collect();
        let line = words.iter().map(|word| quote_word(word)).collect::<Vec<_>>().join(" ");
        Tool { line: line + " --watch=false", scope }
    };
    // Angular allows comments in this file. Then it is left to choose the project.
    let Ok(config) = serde_json::from_str::<Value>(angular_json.trim_start_matches('\u{feff}')) else {
        return Vec::from_iter(angular_json.contains(BUILDER).then(|| tool(None, root.to_owned())));
    };
    let projects = || config["projects"].as_object().into_iter().flatten();
    let is_named = |name: &str| kept().any(|word| word.strip_prefix("--project=").unwrap_or(word) == name);
    let names_one = projects().any(|(name, _)| is_named(name));
    let uses_vitest = |project: &Value| {
        let test = &project.get("targets").unwrap_or(&project["architect"])["test"];
        test["builder"] == BUILDER && test["options"]["runner"] != "karma"
    };
    let tested = projects().filter(|(name, project)| uses_vitest(project) && (!names_one || is_named(name)));
    let mut tools: Vec<_> = tested
        .map(|(name, project)| {
            tool((!names_one).then_some(name), root.join(project["root"].as_str().unwrap_or_default()))
        })
        .collect();
    tools.sort_by_key(|tool| Reverse(tool.scope.components().count()));
    tools
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROJECTS: &str = r#"{ "projects": {
        "shop": { "root": "", "architect": { "test": { "builder": "@angular/build:unit-test" } } },
        "till": { "root": "libs/till", "targets": { "test": { "builder": "@angular/build:unit-test" } } },
        "old": { "root": "old", "architect": { "test": { "builder": "@angular/build:unit-test", "options": { "runner": "karma" } } } }
    } }"#;

    fn lines(json: &str, words: &str) -> Vec<String> {
        tools(Path::new("/w"), json, &shlex::split(words).unwrap()).into_iter().map(|tool| tool.line).collect()
    }

    #[test]
    fn each_project_that_uses_vitest_has_a_command_that_ends() {
        assert_eq!(lines(PROJECTS, "--watch true --ui"), ["ng test till --watch=false", "ng test shop --watch=false"]);
        assert_eq!(lines(PROJECTS, "shop -c ci"), ["ng test shop -c ci --watch=false"]);
        assert_eq!(lines(PROJECTS, "old"), [""; 0]);
        assert_eq!(lines(&format!("// Ours\n{PROJECTS}"), ""), ["ng test --watch=false"]);
    }
}
