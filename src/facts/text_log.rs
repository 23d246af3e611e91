//! Converts the text log of replay format 2 to trace events.

use super::trace::{TraceEvent, ValueRef};

/// Returns the encoded events of the lines in `text`, or `None` if a line is malformed.
pub fn convert_text_log(text: &str) -> Option<Vec<u8>> {
    let mut encoded = Vec::with_capacity(text.len());
    for line in text.split_terminator('\n') {
        parse_line(line)?.encode(&mut encoded);
    }
    Some(encoded)
}

/// The space-separated fields of a line that have not been read.
struct Fields<'a>(&'a str);

impl<'a> Fields<'a> {
    fn read_word(&mut self) -> &'a str {
        let (word, rest) = self.0.split_at(self.0.bytes().position(|byte| byte == b' ').unwrap_or(self.0.len()));
        self.0 = rest.get(1..).unwrap_or(rest);
        word
    }

    fn read_number<T: std::str::FromStr>(&mut self) -> Option<T> {
        self.read_word().parse().ok()
    }

    fn read_flag(&mut self) -> bool {
        self.read_word() == "1"
    }

    /// A value takes the rest of the line.
    fn read_value(&self) -> ValueRef<'a> {
        ValueRef::from_json(self.0)
    }
}

/// Relies on Rust's evaluation of a struct's fields in the order in which they are written.
fn parse_line(line: &str) -> Option<TraceEvent<'_>> {
    let line = &mut Fields(line);
    Some(match line.read_word() {
        "t" => TraceEvent::Test { json: line.0 },
        "f" => TraceEvent::Frame {
            call: line.read_number()?,
            function: line.read_number()?,
            step: line.read_number()?,
            site: line.read_number()?,
            caller: line.read_number()?,
            call_site: [line.read_number()?, line.read_number()?, line.read_number()?],
        },
        "a" => TraceEvent::Waiters { json: line.0 },
        "@" => TraceEvent::SelectFrame { call: line.read_number()? },
        "v" => TraceEvent::Variable { slot: line.read_number()?, value: line.read_value() },
        "o" => TraceEvent::Object { id: line.read_number()?, json: line.0 },
        "b" => TraceEvent::Summary { id: line.read_number()?, json: line.0 },
        "c" => {
            TraceEvent::Call { parent: line.read_number()?, depth: line.read_number()?, is_direct: line.read_flag() }
        }
        "s" => {
            TraceEvent::Step { site: line.read_number()?, depth: line.read_number()?, has_callers: line.read_flag() }
        }
        "e" => {
            TraceEvent::Operation { site: line.read_number()?, depth: line.read_number()?, value: line.read_value() }
        }
        "w" => TraceEvent::Throw { site: line.read_number()?, depth: line.read_number()? },
        "h" => TraceEvent::Caught { depth: line.read_number()?, value: line.read_value() },
        "r" => TraceEvent::Returned { site: line.read_number()?, depth: line.read_number()?, value: line.read_value() },
        "x" => TraceEvent::Threw { depth: line.read_number()?, value: line.read_value() },
        "q" => TraceEvent::Closed,
        "z" => TraceEvent::Settled {
            call: line.read_number()?,
            is_fulfilled: line.read_flag(),
            depth: line.read_number()?,
            value: line.read_value(),
        },
        "g" => TraceEvent::ErrorCount { count: line.read_number()? },
        "l" => TraceEvent::Timeout { is_adjusted: line.read_flag() },
        "y" => TraceEvent::Input {
            track: line.read_word(),
            step: line.read_number()?,
            count: line.read_number()?,
            text: line.0,
        },
        "n" => TraceEvent::Counted { steps: line.read_number()?, calls: line.read_number()? },
        _ => return None,
    })
}
