//! Lazily compiled regular expressions.

/// Declares byte-oriented regular expressions. Unicode classes would take milliseconds to compile.
macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $pattern:expr;)*) => {$(
        $(#[$doc])*
        static $name: std::sync::LazyLock<regex::bytes::Regex> =
            std::sync::LazyLock::new(|| concat!("(?-u)", $pattern).parse().expect("a valid pattern"));
    )*};
}
pub(super) use patterns;
