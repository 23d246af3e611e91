//! The console's own commands, for editors that have no button for them.

use super::player::Motion;
use crate::replay::timeline::{Direction, Move};

const HELP: &str = "The commands are .back, .back-in, .back-out, .reverse, .step N and .origin PATH.";

pub enum ConsoleCommand {
    Go(Motion),
    Step(u64),
    Origin(String),
}

impl ConsoleCommand {
    /// `None` for an expression, which may start with a dot too, as `.5` does.
    pub fn parse(text: &str) -> Option<anyhow::Result<Self>> {
        let command = text.trim().strip_prefix('.').filter(|rest| rest.starts_with(char::is_alphabetic))?;
        let (name, rest) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        Some(Ok(match (name, rest.trim()) {
            ("back", "") => Self::Go(Motion::Step(Move::Over(Direction::Back))),
            ("back-in", "") => Self::Go(Motion::Step(Move::In(Direction::Back))),
            ("back-out", "") => Self::Go(Motion::Step(Move::Out(Direction::Back))),
            ("reverse", "") => Self::Go(Motion::Run(Direction::Back)),
            ("step", number) if let Ok(step) = number.parse() => Self::Step(step),
            ("origin", path) if !path.is_empty() => Self::Origin(path.into()),
            _ => return Some(Err(anyhow::anyhow!(HELP))),
        }))
    }
}
