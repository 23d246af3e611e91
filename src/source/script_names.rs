//! Tells by its URL or path whether a script may hold the workspace's own code.
//!
//! Workers decide that too, so the rules are JavaScript patterns. They expect forward slashes.

/// Where Vite's `deps.optimizer` puts its bundles, which may hold a package of the workspace.
pub const PREBUNDLED: &str = "/node_modules/.vite/";
/// The start of an absolute path or a file URL.
const ON_DISK: &str = "^(?=/|file:|[A-Za-z]:/)";

/// Matches, at its start, the name of a file that is in no dependency.
pub fn own_code() -> String {
    format!("{ON_DISK}(?!.*/node_modules/)")
}

/// Matches the name of a bundle of `deps.optimizer`, up to the end of [`PREBUNDLED`].
pub fn prebundled() -> String {
    format!("{ON_DISK}.*{}", literal(PREBUNDLED))
}

/// The dependency that a path or URL lies in, or its scope if it has one.
pub fn package(path: &str) -> Option<&str> {
    path.rsplit_once("/node_modules/")?.1.split('/').next()
}

/// A pattern for this text, as a path or a URL spells it.
/// Which characters are percent-encoded in a URL differs between versions of Node.
pub fn literal(text: &str) -> String {
    let one = |c: char| {
        if c.is_ascii_alphanumeric() || matches!(c, '/' | '_' | '-') {
            return c.to_string();
        }
        let plain: String = c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\u{unit:04x}")).collect();
        let encoded: String = c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect();
        if c == '.' { r"\.".into() } else { format!("(?:{plain}|{encoded})") }
    };
    text.chars().map(one).collect()
}
