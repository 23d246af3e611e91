//! Each workspace has a test that passes only with the variables and flags that its package manager gives it.

use super::{create_workspace, run_shell};

#[track_caller]
fn assert_passes(name: &str, script: &str) {
    run_shell(&create_workspace(5, name), script)
        .exits(0)
        .assert_contains("1 passed")
        .assert_contains("the script `test`");
}

#[test]
fn variables_of_a_build_command_do_not_reach_the_tests() {
    assert_passes("script-build-variables", "vitrace why lib/a.test.js");
}

#[test]
fn a_glob_selects_the_test() {
    assert_passes("script-glob", "vitrace why test/a.test.js");
}

#[test]
fn node_options_come_from_the_pnpm_workspace() {
    assert_passes("script-pnpm-node-options", "vitrace why a.test.js");
}

#[test]
fn pnpm_forwards_a_double_dash() {
    assert_passes("script-pnpm-double-dash", "vitrace why a.test.js");
}

#[test]
fn an_npm_flag_may_precede_the_subcommand() {
    assert_passes("script-npm-flag", "vitrace why a.test.js");
}

#[test]
fn a_shell_file_gets_positional_parameters() {
    assert_passes("script-positional", "vitrace why a.test.js");
}

#[test]
fn a_suffix_is_removed_from_a_parameter() {
    assert_passes("script-parameter-expansion", "vitrace why a.test.js");
}

#[test]
fn a_default_without_a_colon_keeps_an_empty_value() {
    assert_passes("script-dash-default", "vitrace why a.test.js");
}

#[test]
fn a_shell_file_needs_no_extension() {
    assert_passes("script-no-extension", "chmod +x bin/test && vitrace why a.test.js");
}

#[test]
fn a_for_loop_assigns_its_variable() {
    assert_passes("script-for-loop", "vitrace why a.test.js");
}
