//! The command that repeats a run without vitrace.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Invocation;
use super::environment::{FIXED, from_user, program_folders};
use super::script::{LoaderArgument, Wrapper};
use super::starter::{Starter, Waiting};
use crate::facts::{EnvironmentKind, Redactor};
use crate::process::{SHELL, is_same_variable, posix};

/// The words of the command, to be run in the Vitest root.
pub(super) fn argv(starter: &Starter, Waiting { invocation, listing, .. }: &Waiting, files: &[PathBuf]) -> Vec<String> {
    if let Some(tool) = invocation.tool() {
        return SHELL.iter().map(|&word| word.into()).chain([tool.line.clone()]).collect();
    }
    let Starter { options, node, .. } = starter;
    let mut argv = vec![if options.node.is_some() { posix(&node.path).into() } else { "node".into() }];
    let mut arguments = invocation.arguments(options).into_iter();
    argv.extend(invocation.node_flags().iter().cloned());
    argv.push(invocation.path_from_root(&invocation.vitest.program()));
    argv.extend(arguments.next());
    let line = options.test_line.map(|line| format!(":{line}")).unwrap_or_default();
    argv.extend(files.iter().map(|file| invocation.path_from_root(file) + &line));

    let others = listing.selected.chunk_by(|a, b| a.file == b.file).map(|same| &same[0].file);
    let others = others.filter(|other| files.binary_search(other).is_err());
    argv.extend(
        look_alikes(&invocation.root, files, others).map(|other| format!("--exclude={}", literal_glob(&other))),
    );
    argv.extend(arguments.chain(invocation.get_trailing_arguments()));
    argv
}

/// A line for a POSIX shell in the workspace. It takes the user's variables and all secrets from that shell.
pub(super) fn shell_line(starter: &Starter, invocation: &Invocation, argv: &[String], redactor: &Redactor) -> String {
    let Starter { workspace, options, .. } = starter;
    let is_given = |name: &str| options.env.iter().any(|(given, _)| is_same_variable(given, name));
    let is_fixed = options.environment == EnvironmentKind::Fixed;
    let mut words = vec!["env".to_owned()];
    if options.environment != EnvironmentKind::Inherited {
        let names = from_user(options.environment).map(|(name, _)| name.display().to_string());
        let names =
            BTreeSet::from_iter(names.filter(|name| !is_given(name) && (is_fixed || !is_same_variable(name, "PATH"))));
        words.push("-i".into());
        words.extend(names.iter().map(|name| format!("{name}=\"${name}\"")));
    }
    if is_fixed {
        words.extend(FIXED.iter().filter(|(name, _)| !is_given(name)).map(|(name, value)| format!("{name}={value}")));
    } else {
        let folders = program_folders(invocation)
            .map(|folder| format!("\"$PWD\"/{}:", quote(invocation.path_from_root(&folder).trim_start_matches("./"))));
        words.push(format!("PATH={}\"$PATH\"", folders.collect::<String>()));
    }
    for wrapper in invocation.setup.call.iter().flat_map(|call| &call.wrappers) {
        match wrapper {
            Wrapper::Set(name, _) if is_given(name) => {}
            Wrapper::Set(name, Some(value)) if redactor.text(value) != *value => words.push(from_shell(name)),
            Wrapper::Set(name, Some(value)) => words.push(format!("{}={}", quote(name), quote(value))),
            Wrapper::Set(name, None) => words.extend(["env".into(), "-u".into(), quote(name)]),
            Wrapper::Loader(loader) => {
                let format = |argument: &LoaderArgument| match argument {
                    LoaderArgument::Text(text) => quote(&redactor.text(text)),
                    LoaderArgument::File(path) => quote(&invocation.path_from_root(path)),
                };
                words.extend(loader.iter().map(format).chain(["env".into()]));
            }
        }
    }
    words.extend(options.env.iter().map(|(name, _)| from_shell(name)));
    words.pop_if(|word| word == "env");
    words.extend(argv.iter().map(|word| quote(word)));
    match (words.join(" "), workspace.relative(&invocation.root)) {
        (command, root) if root == "." => command,
        (command, root) => format!("(cd {} && {command})", quote(&format!("./{root}"))),
    }
}

/// Vitest takes a file on its command line for a case-blind substring, so it would run these too.
fn look_alikes<'a>(
    root: &'a Path,
    files: &[PathBuf],
    others: impl Iterator<Item = &'a PathBuf>,
) -> impl Iterator<Item = String> {
    let inside = move |file: &Path| Some(posix(file.strip_prefix(root).ok()?).into_owned());
    let filters = aho_corasick::AhoCorasick::new(files.iter().filter_map(|file| Some(inside(file)?.to_lowercase())));
    let filters = filters.expect("file names fit in memory");
    others.filter_map(move |other| inside(other)).filter(move |other| filters.is_match(&other.to_lowercase()))
}

fn literal_glob(path: &str) -> String {
    super::invocation::escape(path, r"\*?()[]{}!+@|")
}

/// The shell stops with the variable's name if it is not set.
fn from_shell(name: &str) -> String {
    let is_shell_name =
        name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !name.starts_with(char::is_numeric);
    if is_shell_name { format!("{name}=\"${{{name}?}}\"") } else { format!("{0}=\"$(printenv {0})\"", quote(name)) }
}

fn quote(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-=./_@+".contains(c));
    if is_plain { word.into() } else { shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into() }
}
