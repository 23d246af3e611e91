//! Corrupts a replay. Most mutations keep the syntax and the checksums valid, so that they reach the readers.

use std::collections::HashMap;
use std::sync::LazyLock;

use fastrand::Rng;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};
use vitrace::facts::{EventCursor, TraceEvent, ValueRef, convert_text_log};

use crate::support::recordings::{compress_field, decompress_field};

const BOUNDARY_NUMBERS: [u64; 8] =
    [0, 255, 1 << 16, i32::MAX as u64, u32::MAX as u64 - 1, u32::MAX as u64, 1 << 52, u64::MAX];
const LOG_LINES: [&str; 10] =
    ["q", "c 1 2 1", "w 1 2", "x 2 [1]", "h 2 1", "g 3", "l 1", "z 1 1 2 [2]", "n 5 30", "n 4000000000000 30"];
const LOG_VALUES: [&str; 7] =
    ["[1]", "[2,0]", "[999]", "{", "é", r#"{"type":"proxy","fields":{"target":[1]}}"#, r#"{"type":"array"}"#];
static DIGITS: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9]+").unwrap());
/// Stands for a value that is too deep for `serde_json::Value`, until the text is serialized.
const DEEP_VALUE_MARKER: &str = "<deep value>";

/// Returns the mutated bytes of `replay`, and a description of the mutations.
pub fn mutate_replay(replay: &str, rng: &mut Rng) -> (Vec<u8>, String) {
    let mut records: Vec<Value> = replay.lines().map(|line| line.parse().unwrap()).collect();
    let is_text = records[0]["vitraceReplay"]["version"] == 2;
    let mut descriptions = Vec::new();
    for _ in 0..rng.usize(1..4) {
        let chunk_indexes = (0..records.len()).filter(|&index| records[index]["chunk"]["log"].is_string());
        let description = match (rng.choice(Vec::from_iter(chunk_indexes)), rng.u8(..12)) {
            (Some(index), 0..5) => mutate_log(&mut records, index, is_text, rng),
            (Some(index), 5 | 9) if !is_text => {
                mutate_bytes(&mut records[index]["chunk"], rng.choice(["index", "index", "log"]).unwrap(), rng)
            }
            (_, 6) => mutate_list(&mut records, rng),
            (Some(_), 7 | 8) => move_site(&mut records, rng),
            _ => {
                let index = rng.usize(..records.len());
                format!("record {index}: {}", mutate_json(&mut records[index], rng))
            }
        };
        descriptions.push(description);
    }
    let text: String = records.iter().map(|record| format!("{record}\n")).collect();
    let mut bytes = expand_deep_values(&text).into_bytes();
    let offset = rng.usize(..bytes.len());
    match rng.u8(..20) {
        0 => bytes.truncate(offset),
        1 => bytes[offset] = rng.u8(..),
        _ => return (bytes, descriptions.join("; ")),
    }
    (bytes, format!("{}; corrupted at byte {offset}", descriptions.join("; ")))
}

fn expand_deep_values(text: &str) -> String {
    let deep_value = r#"{"type":"array","items":["#.repeat(5000) + &"]}".repeat(5000);
    text.replace(&json!(DEEP_VALUE_MARKER).to_string(), &deep_value)
}

fn mutate_number(number: u64, rng: &mut Rng) -> u64 {
    match rng.u8(..6) {
        0 => number.wrapping_add(1),
        1 => number.saturating_sub(1),
        2 | 3 => rng.u64(..=number.saturating_mul(2).max(12)),
        4 => 0,
        _ => rng.choice(BOUNDARY_NUMBERS).unwrap(),
    }
}

/// Removes, duplicates or swaps elements of `list`.
fn mutate_list<T: Clone>(list: &mut Vec<T>, rng: &mut Rng) -> String {
    if list.is_empty() {
        return "empty list".into();
    }
    let [source, target] = [(); 2].map(|()| rng.usize(..list.len()));
    let operation = rng.choice(["remove", "duplicate", "swap"]).unwrap();
    match operation {
        "remove" => drop(list.remove(source)),
        "duplicate" => list.insert(target, list[source].clone()),
        _ => list.swap(source, target),
    }
    format!("{operation} {source} ({target})")
}

fn collect_pointers(value: &Value, pointer: String, pointers: &mut Vec<String>) {
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                collect_pointers(member, format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), pointers);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                collect_pointers(item, format!("{pointer}/{index}"), pointers);
            }
        }
        _ => {}
    }
    pointers.push(pointer);
}

/// Mutates one node of `root`, usually within its JSON type.
fn mutate_json(root: &mut Value, rng: &mut Rng) -> String {
    let mut pointers = Vec::new();
    collect_pointers(root, String::new(), &mut pointers);
    let [pointer, donor_pointer] = [(); 2].map(|()| rng.choice(&pointers).unwrap());
    let donor = root.pointer(donor_pointer).unwrap().clone();
    let node = root.pointer_mut(pointer).unwrap();
    match (&mut *node, rng.u8(..16)) {
        (_, 0) => *node = donor,
        (_, 1) => *node = rng.choice([Value::Null, json!(DEEP_VALUE_MARKER)]).unwrap(),
        (Value::Number(number), _) => *node = json!(mutate_number(number.as_u64().unwrap_or(1), rng)),
        (Value::Bool(flag), _) => *flag = !*flag,
        (Value::String(_), 2..6) => {
            let names = ["", "é", "entry", "step", "return", "read", "write", "branch", "trace", "map", "src/cart.js"];
            *node = json!(rng.choice(names));
        }
        (Value::String(text), 6..9) => *text = text.chars().take(rng.usize(..=text.len())).collect(),
        (Value::String(text), _) => {
            let offset = text.floor_char_boundary(rng.usize(..=text.len()));
            text.insert_str(offset, rng.choice(["\n", "€", "/*é*/", " ", "[redacted]"]).unwrap());
        }
        (Value::Array(items), 2..6) => items.clear(),
        (Value::Array(items), _) => drop(mutate_list(items, rng)),
        (Value::Object(members), _) => members.retain(|_, _| rng.u8(..4) > 0),
        (Value::Null, _) => *node = json!(1),
    }
    format!("{pointer} = {:.80}", node.to_string())
}

/// Gives a site of one function the location of a site of another, which may be in another file.
fn move_site(records: &mut [Value], rng: &mut Rng) -> String {
    let [Some((target, target_site)), Some((source, source_site))] = [(); 2].map(|()| {
        let functions = records.iter().map(|record| record["function"]["function"]["sites"].as_array()).enumerate();
        let sites = functions.flat_map(|(index, sites)| (0..sites.map_or(0, Vec::len)).map(move |site| (index, site)));
        rng.choice(Vec::from_iter(sites))
    }) else {
        return "no site".into();
    };
    let donor = records[source]["function"]["function"].clone();
    let function = &mut records[target]["function"]["function"];
    let (mut site, mut part) = (donor["sites"][source_site].clone(), function["parts"][0].clone());
    if let (Some(parts), Some(file), Some(part_index)) =
        (function.get_mut("parts").and_then(Value::as_array_mut), part.get_mut("file"), site.get_mut(1))
    {
        (*file, *part_index) = (donor["parts"][0]["file"].clone(), json!(parts.len()));
        parts.push(part);
    }
    function["sites"][target_site] = site;
    format!("site {target_site} of record {target} = site {source_site} of record {source}")
}

fn decompress(field: &Value) -> Vec<u8> {
    decompress_field(field.as_str().unwrap_or_default())
}

/// Replaces one byte of the decompressed `field` of `chunk`. Most bytes are varints.
fn mutate_bytes(chunk: &mut Value, field: &str, rng: &mut Rng) -> String {
    let mut bytes = decompress(&chunk[field]);
    let offset = rng.usize(..=bytes.len());
    let replacement = if rng.u8(..5) == 0 { vec![0xff, 0xff, 0xff, 0xff, 0x0f] } else { vec![rng.u8(..24)] };
    let description = format!("{field} byte {offset} = {replacement:?}");
    bytes.splice(offset..bytes.len().min(offset + 1), replacement);
    chunk[field] = compress_field(&bytes).into();
    description
}

/// Mutates the lines of a format 2 `log`.
fn mutate_text_log(log: &[u8], rng: &mut Rng) -> (Vec<u8>, String) {
    let mut lines: Vec<_> = String::from_utf8_lossy(log).lines().map(String::from).collect();
    if lines.is_empty() {
        return (Vec::new(), "empty log".into());
    }
    let index = rng.usize(..lines.len());
    let mut description = format!("line {index} `{:.80}`: ", lines[index]);
    let number = rng.choice(Vec::from_iter(DIGITS.find_iter(&lines[index]).map(|found| found.range())));
    let (prefix, value) = lines[index].split_at(lines[index].find(['{', '[']).unwrap_or(0));
    match (rng.u8(..11), number, value.parse::<Value>()) {
        (0 | 1, ..) => description += &mutate_list(&mut lines, rng),
        (2, ..) => lines.insert(index, rng.choice(LOG_LINES).unwrap().into()),
        (3, _, Ok(_)) => lines[index] = format!("{prefix}{}", rng.choice(LOG_VALUES).unwrap()),
        (4, _, Ok(mut value)) => {
            mutate_json(&mut value, rng);
            lines[index] = expand_deep_values(&format!("{prefix}{value}"));
        }
        (5, ..) => lines.truncate(index.max(1)),
        (_, Some(range), _) => {
            let number = mutate_number(lines[index][range.clone()].parse().unwrap_or(0), rng);
            lines[index].replace_range(range, &number.to_string());
        }
        _ => drop(lines.remove(index)),
    }
    description += &format!(" now `{:.80}`", lines.get(index).map_or("", String::as_str));
    ((lines.join("\n") + "\n").into_bytes(), description)
}

/// Mutates the events of a format 3 `log`, through their JSON. An event that no longer has its type is removed.
fn mutate_event_log(log: &[u8], rng: &mut Rng) -> (Vec<u8>, String) {
    let list_events = |log: &[u8]| Vec::from_iter(EventCursor(log).flatten().map(|event| json!(event)));
    let mut events = list_events(log);
    if events.is_empty() {
        return (Vec::new(), "empty log".into());
    }
    let index = rng.usize(..events.len());
    let mut description = format!("event {index} `{:.120}`: ", events[index].to_string());
    let fields = events[index].as_object_mut().and_then(|event| event.values_mut().next()?.as_object_mut());
    let field = fields.and_then(|fields| rng.choice(Vec::from_iter(fields.iter_mut())));
    match (rng.u8(..11), field) {
        (0 | 1, _) => description += &mutate_list(&mut events, rng),
        (2, _) => {
            events.insert(index, list_events(&convert_text_log(rng.choice(LOG_LINES).unwrap()).unwrap()).remove(0))
        }
        (3, _) => events.truncate(index.max(1)),
        (4 | 5, Some((name, value))) if name == "value" => {
            let json = rng.choice(LOG_VALUES).unwrap();
            *value = json!(if rng.bool() { ValueRef::from_json(json) } else { ValueRef::Json(json) });
        }
        (4..8, Some((_, Value::String(json)))) => {
            let mut value = json.parse().unwrap_or_default();
            mutate_json(&mut value, rng);
            *json = expand_deep_values(&value.to_string());
        }
        (_, Some((_, value))) => drop(mutate_json(value, rng)),
        _ => drop(events.remove(index)),
    }
    description += &format!(" now `{:.120}`", events.get(index).unwrap_or_default().to_string());
    let mut encoded = Vec::new();
    events.iter().flat_map(TraceEvent::deserialize).for_each(|event| event.encode(&mut encoded));
    (encoded, description)
}

fn mutate_log(records: &mut [Value], record_index: usize, is_text: bool, rng: &mut Rng) -> String {
    let chunk = &mut records[record_index]["chunk"];
    let mutate = if is_text { mutate_text_log } else { mutate_event_log };
    let (log, description) = mutate(&decompress(&chunk["log"]), rng);
    chunk["log"] = compress_field(&log).into();
    if rng.u8(..4) > 0 {
        chunk.as_object_mut().unwrap().shift_remove("index");
        update_step_counts(records, is_text);
    }
    format!("log {record_index}, {description}")
}

/// Makes the step counts in each chunk header agree with the logs.
fn update_step_counts(records: &mut [Value], is_text: bool) {
    let mut worker_steps = HashMap::<_, u64>::new();
    for chunk in
        records.iter_mut().filter_map(|record| record.get_mut("chunk")).filter(|chunk| chunk["header"].is_object())
    {
        let log = decompress(&chunk["log"]);
        let log = if is_text { convert_text_log(&String::from_utf8_lossy(&log)).unwrap_or_default() } else { log };
        let kept_count =
            EventCursor(&log).filter(|event| matches!(event, Some(TraceEvent::Step { .. }))).count() as u64;
        let counted = EventCursor(&log).filter_map(|event| match event? {
            TraceEvent::Counted { steps, .. } => Some(steps),
            _ => None,
        });
        let header = &mut chunk["header"];
        let steps = worker_steps.entry(header["worker"].as_u64()).or_default();
        header["stepsBefore"] = json!(*steps);
        *steps = counted.chain([kept_count]).fold(*steps, u64::saturating_add);
        (header["steps"], header["kept"]) = (json!(*steps), json!(kept_count));
    }
}
