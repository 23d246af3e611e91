//! The timeline that the page and the adapter share, on replays that are no recordings.

use vitrace::replay::Replay;
use vitrace::replay::timeline::{Direction, Move, Timeline};

use crate::support::Sandbox;

const SOURCE: &str = "\
export const cost = ({ price, qty }: { price: number; qty: number }) => price * qty
export function shadows() {
  const name = 'outer'
  let count = 0
  {
    const name = 'inner'
    count += name.length
  }
  return name + count
}
";
const TEST: &str = "\
import { test } from 'vitest'
import { cost, shadows } from './a'
test.each([1, 2])('runs %i', (qty) => void [cost({ price: 3, qty }), shadows()])
";

fn timeline(stops: &[&str]) -> Timeline {
    let sandbox = Sandbox::new(5);
    sandbox.write("a.ts", SOURCE).write("a.test.ts", TEST);
    sandbox.run(&[&["capture", "a.test.ts", "-o", "run.jsonl"], stops].concat()).exits(0);
    Timeline::new(Replay::open(&sandbox.path("run.jsonl")).unwrap()).unwrap()
}

#[test]
fn only_real_changes_are_marked() {
    let timeline = timeline(&["--trace", "a.ts", "--returns", "-t", "runs 1"]);
    let frame = |at| timeline.own_frame(at).unwrap();
    let mut marked = Vec::new();
    for (at, before) in timeline.predecessors().into_iter().enumerate() {
        let changes = before.map(|before| timeline.changes((before, &frame(before)), (at, &frame(at))));
        let line = timeline.moments[at].place.line;
        let own = changes.into_iter().flatten().filter(|_| timeline.moments[at].place.test.is_some());
        marked.extend(own.map(|change| format!("{line}: {} = {}", change.path, change.right.unwrap().json())));
    }
    assert_eq!(marked, [r#"4: name = "outer""#, "6: count = 0", r#"7: name = "inner""#, "9: count = 5"]);
}

#[test]
fn step_over_at_a_stops_last_hit_in_a_test_goes_to_its_next_hit() {
    let timeline = timeline(&["--at", "a.ts:3", "--at", "a.ts:9"]);
    let next = timeline.go(0, Move::Over(Direction::Forward)).unwrap();
    let place = &timeline.moments[next].place;
    assert_eq!((next, place.line, place.test.as_deref()), (2, 3, Some("runs 2")));
    assert_eq!(timeline.go(0, Move::Out(Direction::Forward)), Some(1), "it stays in the test");
}
