use serde_json::{Value, json};

use super::{assert_has, failures, shop};
use crate::support::{Sandbox, assert_includes, select_majors};

fn origin(sandbox: &Sandbox, path: &str, step: &Value) -> Value {
    sandbox.run(&["origin", "--value", path, "--step", &step.to_string(), "--json"]).exits(0).json()["origin"].take()
}

#[test]
fn an_origin_leads_from_the_part_that_differs_to_its_inputs() {
    for major in select_majors(4) {
        let sandbox = shop(major);
        let failure = &failures(&sandbox, &["cart.test.ts", "-t", "Sweden"])[0];
        assert_includes(
            &failure["assertion"],
            &json!({ "line": 9, "part": "printed.rows[1].tax", "actual": 104, "expected": 50 }),
        );
        let links = json!([
            { "line": 9, "expression": "tax: taxOn(net, country)", "value": 104 },
            { "line": 4, "function": "taxOn", "value": 104, "inputs": { "net": 200, "RATES[country]": 52 } },
        ]);
        assert_includes(&failure["origin"], &links);
        assert_includes(&origin(&sandbox, "printed.rows[1].tax", &failure["step"]), &links);
        let step = &failure["origin"][1]["step"];
        assert_includes(
            &origin(&sandbox, "RATES[country]", step),
            &json!([{ "file": "rates.ts", "expression": "SE: 52" }]),
        );
        let way =
            json!([{ "line": 9 }, { "line": 13 }, { "line": 13 }, { "file": "cart.test.ts", "line": 8, "value": 200 }]);
        let net = origin(&sandbox, "net", step);
        assert_includes(&net[0], &way[0]);
        assert_includes(net.as_array().unwrap().last().unwrap(), &way[3]);
        assert!(!net.to_string().contains("inferred"), "{net}");
        for (path, step, problem) in [
            ("nope", step, "Nothing at this step starts `nope`"),
            ("net.a", step, "`net` is 200"),
            ("net", &json!(9999), "no step 9999"),
        ] {
            assert_has(
                &sandbox.run(&["origin", "--value", path, "--step", &step.to_string()]).exits(2).stderr,
                problem,
            );
        }
    }
}

#[test]
fn a_secret_in_the_source_hides_no_origin_and_never_shows() {
    let sandbox = Sandbox::new(5);
    sandbox.write(
        "a.test.ts",
        "\u{feff}import { expect, test } from 'vitest'\r
         const key = 'hunter2hunter2hunter2'\r
         const size = (text: string) => text.length + 1\r
         test('a', () => {\r
           const größe = size(key)\r
           expect(größe).toBe(0)\r
         })",
    );
    let found = json!(failures(&sandbox, &["a.test.ts", "--env=API_KEY=hunter2hunter2hunter2"]));
    assert_includes(&found[0]["origin"], &json!([{ "line": 5 }, { "line": 3, "value": 22 }]));
    assert!(!found.to_string().contains("hunter2"));
}

#[test]
fn origin_prints_the_value_of_the_step_that_was_asked_about() {
    let sandbox = Sandbox::new(5);
    let body = "const cart = { items: [1] }\n  cart.items.push(2)\n  void cart";
    sandbox.write("a.test.ts", format!("import {{ test }} from 'vitest'\ntest('t', () => {{\n  {body}\n}})"));
    sandbox.run(&["record", "a.test.ts"]).exits(0);
    assert_has(&sandbox.run(&["origin", "--value=cart.items", "--step=4"]).exits(0).stdout, "cart.items = [1, 2]\n");
}
