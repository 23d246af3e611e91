//! A library's own time limits.

use crate::support::Sandbox;
use crate::support::packages::DOUBLE;

const TEST: &str = "// @vitest-environment jsdom
import { waitFor } from '@testing-library/dom'
import { expect, test } from 'vitest'
import { double } from './double'
test('waits', async () => {
  let twice
  setTimeout(() => void Promise.resolve(double(2)).then((value) => setTimeout(() => (twice = value), 10)))
  await waitFor(() => expect(twice).toBe(4), { timeout: 2000 })
})
";

#[test]
fn the_time_spent_recording_does_not_count_towards_testing_librarys_wait() {
    let sandbox = Sandbox::stack("react-compiler");
    sandbox.write("src/double.ts", DOUBLE).write("src/double.test.ts", TEST);
    let slow = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2500)";
    let ran = sandbox
        .run(&["capture", "src/double.test.ts", "--at", "src/double.ts:3", "--watch", slow, "--via=recorder"])
        .exits(0);
    assert!(ran.stdout.contains(r#""timed-out""#) && !ran.stdout.contains("while it is recorded"), "{ran:?}");
}
