//! The CDP commands that vitrace sends, against the protocol's own schema.

use serde_json::{Value, json};
use vitrace::cdp::protocol::COMMANDS;

fn camel_case(name: &str) -> String {
    name.split('_')
        .enumerate()
        .map(|(index, word)| if index == 0 { word.into() } else { word[..1].to_uppercase() + &word[1..] })
        .collect()
}

#[test]
fn every_command_and_parameter_is_in_the_protocol() {
    let schema =
        std::fs::read(crate::support::tool("dev/node_modules/devtools-protocol/json/js_protocol.json")).unwrap();
    let schema: Value = serde_json::from_slice(&schema).unwrap();
    let named =
        |list: &Value, key: &str, name: &str| list.as_array().unwrap().iter().find(|one| one[key] == name).cloned();
    let mut subset = serde_json::Map::new();
    for (method, fields) in COMMANDS {
        let sent: Vec<_> = fields.iter().map(|field| camel_case(field)).collect();
        subset.insert((*method).into(), json!(sent));
        let (domain, name) = method.split_once('.').unwrap();
        // Node's own domain is not in V8's schema.
        if domain == "NodeRuntime" {
            continue;
        }
        let command =
            named(&named(&schema["domains"], "domain", domain).unwrap()["commands"], "name", name).expect(method);
        let parameters = command["parameters"].as_array().cloned().unwrap_or_default();
        assert!(sent.iter().all(|name| parameters.iter().any(|known| known["name"] == **name)), "{method}");
        assert!(
            parameters.iter().all(|known| known["optional"] == true || sent.iter().any(|name| known["name"] == **name)),
            "{method}"
        );
    }
    crate::support::assert_current("protocol/cdp-subset.json", &format!("{:#}\n", Value::from(subset)));
}
