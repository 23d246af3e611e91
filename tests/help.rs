//! `--help`, `--version` and shell completions.

use crate::support::{Ran, Sandbox};

/// Every command that `vitrace --help` lists.
fn commands(sandbox: &Sandbox) -> Vec<String> {
    let help = sandbox.run(&["--help"]).exits(0).stdout;
    let list = help.lines().skip_while(|line| *line != "Commands:").take_while(|line| !line.is_empty());
    let names = list.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<_> = names.filter(|name| !["", "help"].contains(name)).map(String::from).collect();
    assert!(names.contains(&"capture".into()), "{help}");
    names
}

#[test]
fn every_help_has_an_example_of_its_command() {
    let sandbox = Sandbox::empty();
    let shows = |arguments: &[&str], name: &str| {
        let help = sandbox.run(arguments).exits(0).stdout;
        help.split_once("\nExample").is_some_and(|(_, examples)| examples.contains(&format!("vitrace {name}")))
    };
    assert!(shows(&["--help"], "capture"));
    let mut lacking = commands(&sandbox);
    lacking.retain(|name| !shows(&[name, "--help"], name) || !shows(&[name, "-h"], name));
    assert!(lacking.is_empty(), "no example in the help of {lacking:?}");
}

#[test]
fn version_is_the_crates() {
    let version = Sandbox::empty().run(&["--version"]).exits(0).stdout;
    assert_eq!(version, format!("vitrace {}\n", env!("CARGO_PKG_VERSION")));
}

#[test]
fn each_shells_script_knows_every_command() {
    let sandbox = Sandbox::empty();
    let commands = commands(&sandbox);
    for shell in ["bash", "Zsh", "fish", "elvish", "powershell"] {
        let script = sandbox.run(&["completions", shell]).exits(0).stdout;
        assert!(commands.iter().all(|name| script.contains(name)) && script.contains("max-facts"), "{shell}");
        assert_eq!(sandbox.run(&["completions", shell, "--json"]).exits(0).json()["script"], script);
    }
    assert!(sandbox.run(&["completions", "csh"]).exits(2).stderr.contains("bash"));
}

#[test]
fn bash_completes_a_flag() {
    let sandbox = Sandbox::empty();
    sandbox.write("completions", sandbox.run(&["completions", "bash"]).exits(0).stdout);
    let typing = "source ./completions; COMP_WORDS=(vitrace capture --wat); COMP_CWORD=2
        _vitrace vitrace --wat capture; echo ${COMPREPLY[*]}";
    assert_eq!(Ran::of(sandbox.program("bash").args(["-c", typing])).exits(0).stdout, "--watch\n");
}
