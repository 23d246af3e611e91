//! Decodes the `mappings` field. The `sourcemap` crate cannot judge it: it reads characters outside base 64 as
//! digits, wraps negative and oversized values, skips empty segments, and refuses valid zero padding.

use std::ops::Range;

use sourcemap::RawToken;

use super::Position;

/// How the `sourcemap` crate says that a token has no source or name.
const NONE: u32 = u32::MAX;

/// Where one map lies within the whole: its generated offset, and its share of the sources and names.
pub(super) struct Frame {
    pub offset: Position,
    pub sources: Range<usize>,
    pub names: Range<usize>,
}

/// Each value in a segment is a difference from the last value of its field.
#[derive(Default)]
struct Running {
    generated_column: u32,
    source: u32,
    line: u32,
    column: u32,
    name: u32,
}

/// Stops at the first problem, since every later value depends on it.
pub(super) fn decode(text: &str, frame: &Frame, tokens: &mut Vec<RawToken>) -> Result<(), String> {
    let mut running = Running::default();
    let mut values = Vec::new();
    for (line, segments) in (0..).zip(text.split(';')).filter(|(_, segments)| !segments.is_empty()) {
        running.generated_column = 0;
        for (number, segment) in (1..).zip(segments.split(',')) {
            let token = read_values(segment, &mut values).and_then(|()| running.token(line, &values, frame));
            tokens.push(token.map_err(|problem| format!("generated line {}, segment {number}: {problem}", line + 1))?);
        }
    }
    Ok(())
}

impl Running {
    fn token(&mut self, line: u32, values: &[i64], frame: &Frame) -> Result<RawToken, String> {
        if !matches!(values.len(), 1 | 4 | 5) {
            return Err(format!("it has {} fields, and must have 1, 4 or 5", values.len()));
        }
        let column = advance(&mut self.generated_column, values[0], "generated column")?;
        let mut token = RawToken {
            dst_line: frame.offset.line.saturating_add(line),
            dst_col: if line == 0 { frame.offset.column + column } else { column },
            src_id: NONE,
            src_line: NONE,
            src_col: NONE,
            name_id: NONE,
            is_range: false,
        };
        if let [_, source, line, column, ..] = *values {
            token.src_id = advance_index(&mut self.source, source, &frame.sources, "source index")?;
            token.src_line = advance(&mut self.line, line, "original line")?;
            token.src_col = advance(&mut self.column, column, "original column")?;
        }
        if let Some(&name) = values.get(4) {
            token.name_id = advance_index(&mut self.name, name, &frame.names, "name index")?;
        }
        Ok(token)
    }
}

fn advance(running: &mut u32, difference: i64, field: &str) -> Result<u32, String> {
    let value = i64::from(*running) + difference;
    if !(0..=i32::MAX.into()).contains(&value) {
        return Err(format!(
            "its {field} comes to {value}, which is {}",
            if value < 0 { "negative" } else { "too large" }
        ));
    }
    *running = value as u32;
    Ok(*running)
}

fn advance_index(running: &mut u32, difference: i64, share: &Range<usize>, field: &str) -> Result<u32, String> {
    let index = advance(running, difference, field)?;
    let within_whole = share.clone().nth(index as usize).map(|index| index as u32);
    within_whole.ok_or_else(|| format!("its {field} is {index}, in a list of {}", share.len()))
}

/// Base 64 VLQ: five bits to a digit, lowest first, with the sign in the lowest bit of all.
fn read_values(segment: &str, values: &mut Vec<i64>) -> Result<(), String> {
    const CONTINUES: i64 = 0b10_0000;
    let digits = base64::alphabet::STANDARD.as_str();
    values.clear();
    let (mut bits, mut shift) = (0, 0);
    for character in segment.chars() {
        let digit = digits.find(character).ok_or_else(|| format!("{character:?} is not a base 64 digit"))? as i64;
        bits |= (digit & !CONTINUES) << shift;
        if bits > u32::MAX.into() {
            return Err("a value does not fit in 32 bits".into());
        }
        // Any number of zero digits may follow, so the shift stops growing once all else is an overflow.
        shift = (shift + 5).min(32);
        if digit & CONTINUES == 0 {
            values.push(match bits {
                1 => i32::MIN.into(),
                _ if bits & 1 == 1 => -(bits >> 1),
                _ => bits >> 1,
            });
            (bits, shift) = (0, 0);
        }
    }
    if shift == 0 { Ok(()) } else { Err("its last value is cut short".into()) }
}
