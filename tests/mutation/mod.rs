//! Passes seeded mutations of saved replays to every reader, in process. A reader may succeed or refuse.
//!
//! The recordings in `tests/fixtures/mutation` have format 2. `record.jsonl` and `why.jsonl` were written with chunks
//! of about 1,024 characters, so that their calls and objects span several chunks.

mod mutate;
mod readers;
mod servers;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::support::Sandbox;
use crate::support::recordings::{read_fixture, upgrade_recording};

const RECORDINGS: [&str; 3] = ["mutation/record", "mutation/why", "mutation/constructs"];
/// Guards against a hang. One seed takes well under a second.
const SEED_TIMEOUT: Duration = Duration::from_secs(120);
/// The stack size of a main thread.
const STACK_BYTES: usize = 8 << 20;

fn read_variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap())
}

/// Runs `default_seed_count` seeds, or `VITRACE_SEEDS`. Each mutates one of `fixtures`, in rotation.
fn check_mutations(fixtures: &[&str], load_fixture: fn(&str) -> String, default_seed_count: u64) {
    let first_seed = read_variable("VITRACE_FIRST_SEED").unwrap_or(0);
    let seed_count = read_variable("VITRACE_SEEDS").unwrap_or(default_seed_count);
    let originals = Vec::from_iter(fixtures.iter().copied().map(load_fixture));
    let sandbox = Sandbox::empty();
    let (mut failed_seeds, mut opened_count) = (Vec::new(), 0);
    for seed in first_seed..first_seed + seed_count {
        let index = seed as usize % fixtures.len();
        let (fixture, original) = (fixtures[index], &originals[index]);
        let (mutant, description) = mutate::mutate_replay(original, &mut fastrand::Rng::with_seed(seed));
        sandbox.write(readers::ORIGINAL, original).write(readers::MUTANT, mutant);
        let (directory, (sender, receiver)) = (sandbox.root().to_owned(), mpsc::channel());
        let run_readers = move || sender.send(readers::run_all(&directory, &mut fastrand::Rng::with_seed(seed)));
        std::thread::Builder::new().name(format!("seed {seed}")).stack_size(STACK_BYTES).spawn(run_readers).unwrap();
        match receiver.recv_timeout(SEED_TIMEOUT) {
            Ok(was_opened) => opened_count += u64::from(was_opened),
            Err(RecvTimeoutError::Timeout) => panic!("Seed {seed} timed out on {fixture}: {description}"),
            Err(RecvTimeoutError::Disconnected) => {
                eprintln!("Seed {seed} failed on {fixture}: {description}");
                failed_seeds.push(seed);
            }
        }
    }
    assert!(failed_seeds.is_empty(), "Rerun with VITRACE_SEEDS=1 and VITRACE_FIRST_SEED in {failed_seeds:?}");
    assert!(opened_count >= seed_count / 5, "Only {opened_count} of {seed_count} mutants got past `Replay::open`");
}

#[test]
fn no_reader_panics_on_a_corrupt_capture() {
    check_mutations(
        &["released/at", "released/trace", "released/why", "released/throw", "released/redacted"],
        read_fixture,
        100,
    );
}

#[test]
fn no_reader_panics_on_a_corrupt_recording() {
    check_mutations(&RECORDINGS, |name| upgrade_recording(&read_fixture(name), false), 75);
}

#[test]
fn no_reader_panics_on_a_corrupt_recording_of_format_2() {
    check_mutations(&RECORDINGS, read_fixture, 15);
}
