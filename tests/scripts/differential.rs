//! Random scripts run through the real `sh`, Bash, npm and pnpm. vitrace predicts what Vitest receives, or refuses.

use serde_json::json;

use super::generator::Generator;
use super::stub::{Project, Runner};

/// Tries `default_count` seeds. `VITRACE_SEEDS` and `VITRACE_FIRST_SEED` choose others.
fn compare_random_scripts(runner: Runner, is_bash: bool, default_count: u64) {
    let read_variable = |name| std::env::var(name).ok().map(|number| number.parse::<u64>().unwrap());
    let first_seed = read_variable("VITRACE_FIRST_SEED").unwrap_or(0);
    let seed_count = read_variable("VITRACE_SEEDS").unwrap_or(default_count);
    let project = Project::new(runner);
    let (mut matched_count, mut refused_count, mut mismatches) = (0, 0, Vec::new());
    for seed in first_seed..first_seed + seed_count {
        let mut generator = Generator::new(seed, runner, is_bash);
        let (unit, file, test) = generator.generate_scripts();
        project.write_executable("bin/run", &format!("#!/bin/sh\n{file}\n"));
        project.sandbox.write("bin/test.bash", &test);
        let test_command = if is_bash { "bash bin/test.bash first 'second one'" } else { &test };
        project.write_scripts("", json!({ "test": test_command, "unit": unit }));
        let received = project.run_test_script();
        let Ok(predicted) = project.predict_invocations("") else {
            refused_count += 1;
            continue;
        };
        // A program whose status vitrace cannot know may keep a predicted Vitest from running.
        let is_match = match generator.has_unknown_status {
            true => received.iter().all(|invocation| predicted.contains(invocation)),
            false => received == predicted,
        };
        matched_count += u64::from(is_match && !received.is_empty());
        if !is_match {
            mismatches.push(format!("seed {seed}\ntest: {test}\nunit: {unit}\nbin/run: {file}\nreceived: {received:?}\npredicted: {predicted:?}"));
        }
    }
    eprintln!("{runner:?}: {seed_count} scripts, {matched_count} started Vitest as predicted, {refused_count} refused");
    mismatches.sort_by_key(String::len);
    assert!(
        mismatches.is_empty(),
        "{} mismatches, of which the shortest are:\n{}",
        mismatches.len(),
        mismatches[..mismatches.len().min(4)].join("\n\n")
    );
    assert!(
        seed_count < default_count || matched_count * 10 >= seed_count * 6,
        "only {matched_count} of {seed_count} scripts matched"
    );
}

#[test]
fn random_scripts_match_sh() {
    compare_random_scripts(Runner::Sh, false, 200);
}

#[test]
fn random_scripts_match_bash() {
    compare_random_scripts(Runner::Sh, true, 100);
}

#[test]
fn random_scripts_match_npm() {
    compare_random_scripts(Runner::Npm, false, 15);
}

#[test]
fn random_scripts_match_pnpm() {
    compare_random_scripts(Runner::Pnpm, false, 50);
}
