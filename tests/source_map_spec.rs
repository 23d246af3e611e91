//! Source maps by ECMA-426: the standard's own test set, and maps that another encoder wrote.

use std::sync::Arc;

use proptest::prelude::*;
use serde_json::{Value, json};
use url::Url;
use vitrace::source::ecma426::{self, ValidMap, judge};
use vitrace::source::{Compilation, Link, Position, ScriptMap, Source};

use crate::support::Sandbox;

fn judge_json(map: &Value) -> Result<ValidMap, Vec<String>> {
    judge(map.to_string().as_bytes(), &Url::parse("file:///project/out.js").unwrap())
}

fn position(action: &Value, side: &str) -> Option<Position> {
    let number = |part| action[format!("{side}{part}")].as_u64().map(|number| number as u32);
    Some(Position { line: number("Line")?, column: number("Column")? as i32 })
}

/// Where a capture finds that a position came from: by the map alone, and by a [`Link`].
///
/// The test set has only maps, so this makes up the texts. `None` if the source cannot be written beside the map.
fn as_captured(json: &[u8], source: &ecma426::Source, generated: Position) -> Option<[Position; 2]> {
    let name = source.url.as_ref()?.path().split_once("/resources/")?.1;
    let sandbox = Sandbox::empty();
    let filler = |code: &str| format!("{}\n", code.repeat(100)).repeat(20);
    sandbox.write(name, source.content.clone().unwrap_or_else(|| filler("0;")));
    let map = ScriptMap::beside(&sandbox.path("script.js"), json).unwrap();
    let (file, by_map) = map.original(generated).unwrap();
    assert!(file.ends_with(name), "{file:?}");
    let compiled = Compilation { origin: Position::default(), is_module: false };
    let link = Link::new(Arc::new(Source::read(file).unwrap()), filler(";;"), compiled, Some(&map)).unwrap();
    let original = link.original(link.generated_offset(generated).unwrap()).unwrap();
    // A link starts at the code, so it passes over the blanks that a mapping points at.
    let mapped = &link.source.text[link.source.lines.offset(by_map).unwrap() as usize..];
    let blanks = mapped.len() - mapped.trim_start_matches(' ').len();
    Some([by_map, link.source.lines.position(original.0 - blanks as u32)])
}

#[test]
fn every_case_of_the_standard_gets_its_verdict_and_mappings() {
    let Some(folder) = crate::support::shared_data("source-map-tests") else { return };
    let cases: Value =
        serde_json::from_slice(&std::fs::read(folder.join("source-map-spec-tests.json")).unwrap()).unwrap();
    let resources = Url::from_directory_path(folder.join("resources")).unwrap();
    let url = |name: &Value| name.as_str().map(|name| resources.join(name).unwrap());
    let open = |name: &Value| {
        let url = url(name).unwrap();
        judge(&std::fs::read(url.to_file_path().unwrap()).unwrap(), &url)
    };
    let path = |name: &Value| url(name).unwrap().to_file_path().unwrap();
    let read = |name: &Value| ScriptMap::decode(&std::fs::read(path(name)).unwrap(), &url(name).unwrap()).unwrap();
    let mut linked_lookups = 0;
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();

    assert_eq!(list(&cases["tests"]).len(), 99);
    for case in list(&cases["tests"]) {
        let (name, verdict) = (&case["name"], open(&case["sourceMapFile"]));
        assert_eq!(verdict.is_ok(), case["sourceMapIsValid"], "{name}: {verdict:?}");
        for action in list(&case["testActions"]) {
            let map = open(&case["sourceMapFile"]).unwrap();
            if action["actionType"] == "checkIgnoreList" {
                let ignored = map.sources.into_iter().filter(|source| source.ignored).map(|source| source.url);
                assert!(ignored.eq(list(&action["present"]).iter().map(url)), "{name}");
                continue;
            }
            let (mut place, mut file) = (position(&action, "generated").unwrap(), case["sourceMapFile"].clone());
            for next in list(&action["intermediateMaps"]) {
                (place, file) = (read(&file).lookup(place).unwrap().1, next);
            }
            let (judged, map) = (open(&file).unwrap(), read(&file));
            let (found, expected) = (map.lookup(place), position(&action, "original"));
            assert_eq!(found.map(|(_, place)| place), expected, "{name}: {action}");
            let source = found.and_then(|(source, _)| judged.sources[source].url.clone());
            assert_eq!(source, url(&action["originalSource"]), "{name}: {action}");
            // Captures do not read a mapping's name, so only the judge has it.
            let at = ecma426::Position { line: place.line, column: place.column as u32 };
            let mapping = judged.mappings().take_while(|mapping| mapping.generated <= at).last().unwrap();
            assert_eq!(mapping.name, action["mappedName"].as_str(), "{name}: {action}");

            let json = std::fs::read(path(&file)).unwrap();
            if let Some(captured) = found.and_then(|(source, _)| as_captured(&json, &judged.sources[source], place)) {
                assert_eq!(captured.map(Some), [expected; 2], "{name}: {action}");
                linked_lookups += 1;
            }
        }
    }
    assert_eq!(linked_lookups, 88);
}

#[test]
fn problems_name_their_field() {
    let inner = json!({ "version": "3", "sources": ["a.js", 7], "mappings": "AAAA;AAAA,CAFA" });
    let map = json!({ "version": 3, "sections": [{ "offset": { "line": 0 }, "map": inner }] });
    assert_eq!(
        judge_json(&map).unwrap_err(),
        [
            "`sections[0].offset.column` is missing, and must be a whole number from 0",
            "`sections[0].map.version` is a string, and must be the number 3",
            "`sections[0].map.sources[1]` is 7, and must be a string or null",
            "`sections[0].map.mappings`, generated line 2, segment 2: its original line comes to -2, which is negative",
        ]
    );
    let many = judge_json(&json!({ "version": 3, "sources": vec![0; 1000], "mappings": "" })).unwrap_err();
    assert_eq!((many.len(), many[20].as_str()), (21, "and 980 more"));
}

#[test]
fn a_section_shifts_only_its_first_line_and_lookups_keep_to_their_line() {
    let inner = json!({ "version": 3, "sourceRoot": "../src", "sources": ["a.ts"], "mappings": "AAAA;EACA" });
    let map = json!({ "version": 3, "sections": [{ "offset": { "line": 2, "column": 10 }, "map": inner }] });
    let read = ScriptMap::decode(map.to_string().as_bytes(), &Url::parse("file:///project/out.js").unwrap()).unwrap();
    let line_at = |line, column| read.lookup(Position { line, column }).map(|(_, original)| original.line);
    let map = judge_json(&map).unwrap();
    assert_eq!([line_at(2, 9), line_at(2, 11), line_at(3, 1), line_at(3, 2)], [None, Some(0), None, Some(1)]);
    assert_eq!(map.sources[0].url.as_ref().unwrap().as_str(), "file:///src/a.ts");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(426), ..Default::default() })]

    #[test]
    fn what_another_encoder_wrote_is_read_back(
        pairs in prop::collection::btree_map((0..20u32, 0..1u32 << 31), (0..1u32 << 31, 0..500u32), 0..40),
    ) {
        let mut builder = sourcemap::SourceMapBuilder::new(None);
        for (generated, original) in &pairs {
            builder.add(generated.0, generated.1, original.0, original.1, Some("a.ts"), None, false);
        }
        let mut json = "\u{feff}".as_bytes().to_vec();
        builder.into_sourcemap().to_writer(&mut json).unwrap();
        let map = judge(&json, &Url::parse("file:///a.js").unwrap()).unwrap();
        let pair = |place: ecma426::Position| (place.line, place.column);
        prop_assert!(map.mappings().map(|found| (pair(found.generated), pair(found.original.unwrap().1))).eq(pairs));
    }

    #[test]
    fn any_mappings_text_is_refused_or_stays_within_the_sources(text in "[ACDEg/+,;=é]{0,24}") {
        match judge_json(&json!({ "version": 3, "sources": ["a", "b"], "mappings": text })) {
            Ok(map) => prop_assert!(map.mappings().filter_map(|found| found.original).all(|(source, _)| source < 2)),
            Err(problems) => prop_assert!(problems[0].starts_with("`mappings`, generated line")),
        }
    }
}
