//! What a tool call gives back.

use super::fault::Fault;

pub struct Answer {
    pub text: String,
    pub is_error: bool,
}

impl Answer {
    pub fn of(text: String) -> Self {
        Self { text, is_error: false }
    }
}

impl From<anyhow::Error> for Answer {
    fn from(error: anyhow::Error) -> Self {
        Self { text: Fault::of(&error).to_string(), is_error: true }
    }
}
