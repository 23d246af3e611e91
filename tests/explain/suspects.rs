use serde_json::json;

use super::{assert_has, failures, shop};
use crate::support::{Sandbox, assert_includes, select_majors};

#[test]
fn a_mock_that_was_not_called_leads_to_the_branch_that_kept_it_from_that() {
    for major in select_majors(4) {
        let sandbox = shop(major);
        sandbox.write(
            "vitest.config.ts",
            "export default { test: { projects: ['a', 'b'].map((name) => ({ test: { name } })) } }",
        );
        let found = failures(&sandbox, &["cart.test.ts", "-t", "sale"]);
        let expected = json!([{
            "test": "large sale", "repeats": 5, "otherProjects": ["b"],
            "assertion": { "part": "heard", "actual": { "calls": 0 } },
        }]);
        assert_includes(&json!(found), &expected);
        assert_includes(&found[0]["suspects"][0], &json!({ "function": "Till.ring", "line": 38, "outcome": true }));
        let printed = sandbox.run(&["why", "cart.test.ts", "-t", "sale"]).exits(1).stdout;
        assert_eq!(printed.matches("FAIL").count(), 1, "{printed}");
        assert_has(&printed, "!this.isOpen || cents > 100  → true");
        assert_has(&printed, "It kept `this.announce(cents)` on line 43 from running.");
        assert_has(&printed, ", 0 calls]");
        assert!(!printed.contains("vi =") && !printed.contains("Note"), "{printed}");
    }
}

#[test]
fn an_explanation_is_short_keeps_what_differs_and_its_commands_work() {
    let sandbox = shop(5);
    let failure = &failures(&sandbox, &["cart.test.ts"])[0];
    let suspects = failure["suspects"].as_array().unwrap();
    assert!(suspects.len() == 5 && suspects.iter().all(|suspect| suspect["file"] != "cart.test.ts"), "{suspects:?}");
    assert!(suspects.iter().any(|suspect| suspect["file"] == "rates.ts"), "{suspects:?}");
    let printed = sandbox.run(&["why", "cart.test.ts", "-t", "Sweden"]).exits(1).stdout;
    assert!(printed.len() < 6000, "{printed}");
    assert_has(&printed, "→ {tax: 104, …}");
    let commands: Vec<_> =
        printed.lines().filter_map(|line| line.strip_prefix("  vitrace ")?.split("  # ").next()).collect();
    assert_eq!(commands.len(), 4, "{printed}");
    for command in commands {
        sandbox.run(&Vec::from_iter(shlex::split(command).unwrap().iter().map(String::as_str))).exits(0);
    }
}

#[test]
fn a_story_has_whole_conditions_and_removals() {
    let sandbox = shop(5);
    sandbox.run(&["record", "cart.test.ts", "-t", "small sale"]).exits(0);
    let story = sandbox.run(&["show"]).exits(0).stdout;
    assert_has(&story, "if (!this.isOpen || cents > 100)  → false");
    assert_has(&story, "names.splice(index, 1)  → names[1] removed");
}

#[test]
fn a_failure_that_needs_an_earlier_test_is_explained_from_its_own_run() {
    let sandbox = Sandbox::new(5);
    sandbox.write(
        "mode.ts",
        "let mode = 'light'\nexport const darken = () => {\n  mode = 'dark'\n}\nexport const current = () => mode",
    );
    sandbox.write(
        "a.test.ts",
        "import { appendFileSync } from 'node:fs'
         import { expect, test } from 'vitest'
         import { current, darken } from './mode'
         test('first', () => { appendFileSync('runs', 'x'); darken() })
         test('second', () => { expect(current()).toBe('light') })",
    );
    let failure = &failures(&sandbox, &["a.test.ts"])[0];
    assert_includes(&failure["origin"], &json!([{ "line": 5 }, { "file": "mode.ts", "line": 3, "value": "dark" }]));
    assert!(failure["suspects"].to_string().contains("darken"));
    assert_eq!(sandbox.read("runs"), "x");
}

#[test]
fn a_parameter_that_throws_is_the_first_suspect() {
    let code = "export function size(unit: string,
  { width }: any) { return width + unit }
export const area = (box: any,
  side = box.shape.side) => side * side";
    let tests = "import { expect, test } from 'vitest'
import { area, size } from './code'
const settings: any = { own: null }
test('missing', () => { expect(size('px')).toBe('1px') })
test('passed', () => { expect(size('px', settings.own)).toBe('1px') })
test('by a library', () => { expect(['px'].flatMap((unit) => Reflect.apply(size, null, [unit]))).toEqual([]) })
test('default', () => { expect(area({})).toBe(4) })";
    for major in select_majors(5) {
        let sandbox = Sandbox::new(major);
        sandbox.write("code.ts", code).write("a.test.ts", tests);
        let found = failures(&sandbox, &["a.test.ts"]);
        let first: Vec<_> = found.iter().map(|failure| &failure["suspects"][0]).collect();
        let (threw, caller) = ("It threw here, as this parameter was bound.", "The step and call are its caller's.");
        let reason = &format!("{threw} {caller}");
        let in_size = |reason: &str| json!({ "file": "code.ts", "line": 2, "function": "size", "reason": reason });
        let missing = format!("{threw} The call does not pass that argument. {caller}");
        assert_includes(
            &json!(first),
            &json!([in_size(&missing), in_size(reason), in_size(reason), { "line": 4, "reason": missing }]),
        );
        assert_includes(found[1]["origin"].as_array().unwrap().last().unwrap(), &json!({ "line": 3, "value": null }));
        assert!(!json!(found).to_string().contains("outside the workspace"), "{found:?}");
    }
}
