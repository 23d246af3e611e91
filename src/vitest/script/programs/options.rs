//! Splits the options at the start of a command line from its operands.

pub struct CommandOption<'a> {
    /// With its dashes.
    pub name: &'a str,
    pub value: Option<&'a str>,
}

impl CommandOption<'_> {
    /// `names` is separated by spaces.
    pub fn is_among(&self, names: &str) -> bool {
        names.split(' ').any(|name| name == self.name)
    }
}

/// Returns the options before the first operand or `--`, and the remaining `words`. The options in the space-separated
/// `value_options` take the next word, unless they have the form `NAME=value`.
pub fn split_options<'a>(mut words: &'a [String], value_options: &str) -> (Vec<CommandOption<'a>>, &'a [String]) {
    let mut options = Vec::new();
    while let [word, remaining @ ..] = words
        && word.starts_with('-')
        && word != "--"
    {
        let (name, value) = word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
        let mut option = CommandOption { name, value };
        words = remaining;
        if value.is_none() && option.is_among(value_options) {
            option.value = words.split_off_first().map(String::as_str);
        }
        options.push(option);
    }
    (options, words)
}

/// Returns `words` without a leading `--`.
pub fn skip_separator(words: &[String]) -> &[String] {
    if words.first().is_some_and(|word| word == "--") { &words[1..] } else { words }
}
