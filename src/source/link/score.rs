//! The measure of a source map's soundness.

/// How many of a script's names and keywords map to the same word in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Agreement {
    pub checked: usize,
    pub wrong: usize,
}

impl Agreement {
    /// Code that a compiler adds makes a few words disagree in a sound map. A shifted one has many.
    pub fn is_sound(self) -> bool {
        self.wrong < 3 || self.wrong * 4 < self.checked
    }
}

/// A map that leads line after line to other code.
#[derive(Debug)]
pub struct Shift {
    /// How many of the script's lines lead astray, of those that could be checked.
    pub astray: usize,
    pub checked: usize,
    /// The code that starts the worst stretch, and the line of the file that the map gives for it.
    pub code: String,
    pub mapped_line: u32,
}
