//! The paths that a comparison passes over.

use regex::Regex;

use crate::facts::{Reason, Refusal};

pub struct Ignored(Option<Regex>);

impl Ignored {
    /// In a path, `*` as a whole step stands for any one name or index, and a leading `**` for any start.
    pub fn new(paths: &[String]) -> Result<Self, Refusal> {
        if paths.is_empty() {
            return Ok(Self(None));
        }
        let patterns: Vec<_> = paths.iter().map(|path| pattern(path.trim())).collect();
        let regex = Regex::new(&format!(r"^(?:{})(?:$|[.\[])", patterns.join("|")));
        let refuse = |_| Refusal::new(Reason::TooLarge, "The paths to ignore are too long. Give fewer, with `*`.");
        regex.map(|regex| Self(Some(regex))).map_err(refuse)
    }

    pub fn covers(&self, path: &str) -> bool {
        self.0.as_ref().is_some_and(|regex| regex.is_match(path))
    }
}

fn pattern(path: &str) -> String {
    const STEP_ENDS: [char; 3] = ['.', '[', ']'];
    let piece = |piece: &str| {
        let name = piece.trim_end_matches(STEP_ENDS);
        match name {
            "*" => format!(r"[^.\[\]]+{}", regex::escape(&piece[1..])),
            "**" if piece == "**." => r"(?:.*\.)?".into(),
            _ => regex::escape(piece),
        }
    };
    path.split_inclusive(STEP_ENDS).map(piece).collect()
}
