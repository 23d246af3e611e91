//! Decodes the binary records that a worker writes to its log pipe. `runtime/buffer.js` describes their layout.

use std::fmt::Write;
use std::ops::Range;

use crate::facts::{TraceEvent, ValueRef};

const CELL_BYTES: usize = 8;
/// The size of the part of an `OBJECT_MEMBERS` record that precedes its members.
const OBJECT_HEADER_BYTES: usize = 24;
/// The flags of an object's record, in the depth bits of its header.
const IS_SUMMARY: u32 = 1;
const IS_TRUNCATED: u32 = 2;
/// The `type` of each kind of `runtime/snapshots.js`, and the key of its items.
const KINDS: [(&str, &str); 7] = [
    ("object", ""),
    ("function", ""),
    ("proxy", ""),
    ("promise", ""),
    ("array", "items"),
    ("set", "items"),
    ("map", "entries"),
];
const KEYWORDS: [&str; 5] = [r#"{"type":"undefined"}"#, "null", "false", "true", NOT_USED];
const NOT_USED: &str = r#"{"type":"unavailable","reason":"not recorded, since this statement does not use it"}"#;

/// The opcodes of `runtime/buffer.js`.
mod opcode {
    pub const MESSAGE: u32 = 0;
    pub const DEFINE_STRING: u32 = 1;
    pub const DEFINE_TEXT: u32 = 2;
    pub const DEFINE_NUMBER: u32 = 3;
    pub const CLEAR_CONSTANTS: u32 = 4;
    pub const START_CHUNK: u32 = 5;
    pub const TEST: u32 = 6;
    pub const FRAME: u32 = 7;
    pub const WAITER: u32 = 8;
    pub const SELECT_FRAME: u32 = 9;
    pub const VARIABLE: u32 = 10;
    pub const OBJECT_MEMBERS: u32 = 11;
    pub const OBJECT_JSON: u32 = 12;
    pub const CALL: u32 = 13;
    pub const STEP: u32 = 14;
    pub const OPERATION: u32 = 15;
    pub const THROW: u32 = 16;
    pub const CAUGHT: u32 = 17;
    pub const RETURNED: u32 = 18;
    pub const THREW: u32 = 19;
    pub const CLOSED: u32 = 20;
    pub const SETTLED: u32 = 21;
    pub const ERROR_COUNT: u32 = 22;
    pub const TIMEOUT: u32 = 23;
    pub const INPUT: u32 = 24;
    pub const COUNTED_STEPS: u32 = 25;
}

/// An offset in a script, in UTF-16 units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScriptOffset {
    pub script: usize,
    pub offset: u32,
}

/// A decoded record. Nothing in it is redacted yet.
#[derive(Debug, PartialEq)]
pub enum WireRecord<'a> {
    /// The JSON of a [`super::messages::Message`].
    Message(&'a str),
    /// It only changed the table of constants.
    Definition,
    StartChunk,
    /// The JSON of a `TestId` and its attempt.
    Test(&'a str),
    /// As [`TraceEvent::Frame`], with `call_site` still in the caller's script.
    Frame {
        call: u64,
        function: usize,
        step: u64,
        site: usize,
        caller: u64,
        call_site: ScriptOffset,
    },
    /// A call that waits at `location` for the current frame. `step` is that in which it began to, or 0.
    Waiter {
        location: ScriptOffset,
        step: u64,
    },
    Event(TraceEvent<'a>),
}

/// Holds one worker's table of constants.
#[derive(Default)]
pub struct Decoder {
    constants: Constants,
    /// The JSON of the latest record's value, unless that is a constant.
    scratch: String,
}

/// Each constant is JSON, or a fragment of it.
#[derive(Default)]
struct Constants {
    text: String,
    ranges: Vec<Range<usize>>,
}

/// Returns the size of the first record of `input`, or `None` if `input` ends before that record does.
pub fn get_record_size(input: &[u8]) -> Option<usize> {
    let argument = read_u32(input, 4)? as usize;
    let size = match read_u32(input, 0)? & 31 {
        opcode::MESSAGE | opcode::DEFINE_STRING | opcode::DEFINE_TEXT => CELL_BYTES + argument,
        opcode::OBJECT_MEMBERS => OBJECT_HEADER_BYTES + 4 * argument,
        opcode::DEFINE_NUMBER | opcode::SELECT_FRAME | opcode::OBJECT_JSON | opcode::CALL | opcode::SETTLED => {
            2 * CELL_BYTES
        }
        opcode::WAITER | opcode::COUNTED_STEPS => 3 * CELL_BYTES,
        opcode::INPUT => 4 * CELL_BYTES,
        opcode::FRAME => 5 * CELL_BYTES,
        _ => CELL_BYTES,
    };
    Some(size.next_multiple_of(CELL_BYTES)).filter(|&size| size <= input.len())
}

fn read_u32(input: &[u8], offset: usize) -> Option<u32> {
    input.get(offset..)?.first_chunk().copied().map(u32::from_le_bytes)
}

impl Decoder {
    /// `record` has the size that [`get_record_size`] returned. Returns `None` if it is malformed.
    pub fn decode_record<'a>(&'a mut self, record: &'a [u8]) -> Option<WireRecord<'a>> {
        let (header, argument) = (read_u32(record, 0)?, read_u32(record, 4)?);
        let (code, depth, operand) = (header & 31, (header >> 5) & 15, header >> 9);
        let read_float = |index: usize| record[CELL_BYTES * index..].first_chunk().copied().map(f64::from_le_bytes);
        let read_number = |index: usize| read_float(index).map(|number| number as u64);
        let read_text = || str::from_utf8(&record[CELL_BYTES..][..argument as usize]).ok();
        let Self { constants, scratch } = self;
        if (opcode::DEFINE_STRING..=opcode::CLEAR_CONSTANTS).contains(&code) {
            match code {
                opcode::DEFINE_STRING => constants.add_constant(&serde_json::to_string(read_text()?).ok()?),
                opcode::DEFINE_TEXT => constants.add_constant(read_text()?),
                opcode::DEFINE_NUMBER => constants.add_constant(ryu_js::Buffer::new().format(read_float(1)?)),
                _ => *constants = Constants::default(),
            }
            return Some(WireRecord::Definition);
        }
        let (constants, site) = (&*constants, operand as usize);
        scratch.clear();
        Some(WireRecord::Event(match code {
            opcode::MESSAGE => return read_text().map(WireRecord::Message),
            opcode::START_CHUNK => return Some(WireRecord::StartChunk),
            opcode::TEST => return constants.get(argument).map(WireRecord::Test),
            opcode::FRAME => {
                let (call, step, caller, packed) = (read_number(1)?, read_number(2)?, read_number(3)?, read_number(4)?);
                let call_site = ScriptOffset { script: (packed >> 32) as usize, offset: packed as u32 };
                return Some(WireRecord::Frame { call, function: argument as usize, step, site, caller, call_site });
            }
            opcode::WAITER => {
                let location = ScriptOffset { script: argument as usize, offset: read_number(1)? as u32 };
                return Some(WireRecord::Waiter { location, step: read_number(2)? });
            }
            opcode::SELECT_FRAME => TraceEvent::SelectFrame { call: read_number(1)? },
            opcode::VARIABLE => {
                TraceEvent::Variable { slot: operand, value: constants.resolve_code(argument, scratch)? }
            }
            opcode::OBJECT_MEMBERS => {
                constants.write_object(record, scratch)?;
                create_version_event(read_u32(record, 8)?.into(), scratch, depth)
            }
            opcode::OBJECT_JSON => create_version_event(read_number(1)?, constants.get(argument)?, depth),
            opcode::CALL => TraceEvent::Call { parent: read_number(1)?, depth, is_direct: argument == 1 },
            opcode::STEP => TraceEvent::Step { site, depth, has_callers: argument == 1 },
            opcode::OPERATION => {
                TraceEvent::Operation { site, depth, value: constants.resolve_code(argument, scratch)? }
            }
            opcode::THROW => TraceEvent::Throw { site, depth },
            opcode::CAUGHT => TraceEvent::Caught { depth, value: constants.resolve_code(argument, scratch)? },
            opcode::RETURNED => TraceEvent::Returned { site, depth, value: constants.resolve_code(argument, scratch)? },
            opcode::THREW => TraceEvent::Threw { depth, value: constants.resolve_code(argument, scratch)? },
            opcode::CLOSED => TraceEvent::Closed,
            opcode::SETTLED => {
                let value = constants.resolve_code(argument, scratch)?;
                TraceEvent::Settled { call: read_number(1)?, is_fulfilled: operand == 1, depth, value }
            }
            opcode::ERROR_COUNT => TraceEvent::ErrorCount { count: argument as usize },
            opcode::TIMEOUT => TraceEvent::Timeout { is_adjusted: true },
            opcode::INPUT => {
                let (track, text) = (constants.get(read_number(1)? as u32)?, constants.get(argument)?);
                TraceEvent::Input { track, step: read_number(2)?, count: read_number(3)?, text }
            }
            opcode::COUNTED_STEPS => TraceEvent::Counted { steps: read_number(1)?, calls: read_number(2)? },
            _ => return None,
        }))
    }
}

fn create_version_event(id: u64, json: &str, flags: u32) -> TraceEvent<'_> {
    if flags & IS_SUMMARY == 0 { TraceEvent::Object { id, json } } else { TraceEvent::Summary { id, json } }
}

impl Constants {
    fn add_constant(&mut self, json: &str) {
        self.ranges.push(self.text.len()..self.text.len() + json.len());
        self.text.push_str(json);
    }

    /// Returns the constant or keyword that `code` denotes. `runtime/constants.js` defines the codes.
    fn get(&self, code: u32) -> Option<&str> {
        match code & 3 {
            2 => self.ranges.get(code as usize >> 2).map(|range| &self.text[range.clone()]),
            3 => KEYWORDS.get(code as usize >> 2).copied(),
            _ => None,
        }
    }

    /// An integer is formatted in the empty `scratch`.
    fn resolve_code<'a>(&'a self, code: u32, scratch: &'a mut String) -> Option<ValueRef<'a>> {
        match code & 3 {
            0 => self.write_value(code, scratch).map(|()| ValueRef::Json(scratch)),
            1 => Some(ValueRef::Object((code >> 2).into())),
            _ => self.get(code).map(ValueRef::Json),
        }
    }

    fn write_value(&self, code: u32, output: &mut String) -> Option<()> {
        match code & 3 {
            0 => write!(output, "{}", code.cast_signed() >> 2).ok(),
            1 => write!(output, "[{}]", code >> 2).ok(),
            _ => self.get(code).map(|json| output.push_str(json)),
        }
    }

    /// Writes the JSON that `probe/values.js` would write for the object in an `OBJECT_MEMBERS` record.
    fn write_object(&self, record: &[u8], output: &mut String) -> Option<()> {
        let (header, member_count) = (read_u32(record, 0)?, read_u32(record, 4)? as usize);
        let (label, length, item_start) = (read_u32(record, 12)?, read_u32(record, 16)?, read_u32(record, 20)?);
        let members = &record[OBJECT_HEADER_BYTES..].as_chunks::<4>().0[..member_count];
        let (fields, items) = members.split_at_checked(item_start as usize)?;
        let (&(kind, items_key), is_truncated) = (KINDS.get(header as usize >> 9)?, (header >> 5) & IS_TRUNCATED != 0);
        // Writes groups of `size` members, each joined by `separator` and enclosed in `brackets`.
        let write_members = |members: &[[u8; 4]], size, separator, brackets: [&str; 2], output: &mut String| {
            for (index, member) in members.iter().enumerate() {
                match (index, index % size) {
                    (0, _) => output.push_str(brackets[0]),
                    (_, 0) => output.extend([brackets[1], ",", brackets[0]]),
                    _ => output.push(separator),
                }
                self.write_value(u32::from_le_bytes(*member), output)?;
            }
            output.push_str(if members.is_empty() { "" } else { brackets[1] });
            Some(())
        };
        output.extend([r#"{"type":""#, kind, "\"", self.get(label)?]);
        if length != u32::MAX {
            write!(output, r#","length":{length}"#).ok()?;
        }
        if !items_key.is_empty() {
            output.extend([",\"", items_key, "\":["]);
            let (size, brackets) = if kind == "map" { (2, ["[", "]"]) } else { (1, ["", ""]) };
            write_members(items, size, ',', brackets, output)?;
            output.push(']');
        }
        if !fields.is_empty() || (kind == "object" && !is_truncated) {
            output.push_str(r#","fields":{"#);
            write_members(fields, 2, ':', ["", ""], output)?;
            output.push('}');
        }
        output.push_str(if is_truncated { r#","cut":true}"# } else { "}" });
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn encode_integers(integers: &[u32]) -> Vec<u8> {
        let mut bytes = Vec::from_iter(integers.iter().flat_map(|integer| integer.to_le_bytes()));
        bytes.resize(bytes.len().next_multiple_of(CELL_BYTES), 0);
        bytes
    }

    fn encode_text(code: u32, text: &str) -> Vec<u8> {
        let mut bytes = [&encode_integers(&[code, text.len() as u32]), text.as_bytes()].concat();
        bytes.resize(bytes.len().next_multiple_of(CELL_BYTES), 0);
        bytes
    }

    /// Returns the JSON of an object of `kind` whose label is constant 0, and in which constant 1 is the string `a"`.
    fn decode_object(kind: u32, flags: u32, length: u32, fields: &[u32], items: &[u32]) -> String {
        let mut decoder = Decoder::default();
        for record in [encode_text(opcode::DEFINE_TEXT, ""), encode_text(opcode::DEFINE_STRING, "a\"")] {
            assert_eq!(decoder.decode_record(&record), Some(WireRecord::Definition));
        }
        let (header, field_count) = (opcode::OBJECT_MEMBERS | flags << 5 | kind << 9, fields.len() as u32);
        let prefix = [header, field_count + items.len() as u32, 9, 2, length, field_count];
        match decoder.decode_record(&encode_integers(&[&prefix, fields, items].concat())) {
            Some(WireRecord::Event(TraceEvent::Object { id: 9, json })) => json.into(),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn members_are_serialized_by_kind() {
        let (key, object, negative, null) = (1 << 2 | 2, 7 << 2 | 1, (-3_i32 << 2).cast_unsigned(), 1 << 2 | 3);
        assert_eq!(decode_object(0, 0, u32::MAX, &[], &[]), r#"{"type":"object","fields":{}}"#);
        assert_eq!(decode_object(0, IS_TRUNCATED, 4, &[], &[]), r#"{"type":"object","length":4,"cut":true}"#);
        assert_eq!(
            decode_object(4, 0, 2, &[key, null], &[object, negative]),
            r#"{"type":"array","length":2,"items":[[7],-3],"fields":{"a\"":null}}"#
        );
        assert_eq!(
            decode_object(6, 0, 2, &[], &[key, object, null, 0]),
            r#"{"type":"map","length":2,"entries":[["a\"",[7]],[null,0]]}"#
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_record_is_complete_only_with_its_last_byte(text in ".{0,40}") {
            let record = encode_text(opcode::MESSAGE, &text);
            prop_assert!((0..record.len()).all(|length| get_record_size(&record[..length]).is_none()));
            prop_assert_eq!(get_record_size(&[&record[..], &record].concat()), Some(record.len()));
            let mut decoder = Decoder::default();
            prop_assert_eq!(decoder.decode_record(&record), Some(WireRecord::Message(&text)));
        }

        #[test]
        fn an_undefined_constant_or_opcode_is_refused(code in 26..32_u32, index in 0..1000_u32) {
            for integers in [[code, 0], [opcode::VARIABLE, index << 2 | 2], [opcode::TEST, index << 2]] {
                prop_assert!(Decoder::default().decode_record(&encode_integers(&integers)).is_none());
            }
        }
    }
}
