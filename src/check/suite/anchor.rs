//! Names a stop by its code and not by its line number, so that a saved manifest survives edits above it.

use crate::capture::stops;
use crate::engine::CheckedStop;
use crate::facts::{StopKind, Target, source_lines};
use crate::workspace::Workspace;

/// A longer line is minified, or holds data.
const MAX_TEXT_BYTES: usize = 200;
/// A first line such as `return {` is seldom unique, and any line of a statement stands for it.
const LINES_TRIED: usize = 6;

/// What follows the file in a stop: `:12`, `#name` or `:/text/`.
pub fn location(stop: &CheckedStop) -> &str {
    stop.stop.at.strip_prefix(&stop.stop.file).unwrap_or_default()
}

/// The line in a location such as `:12` or `:12:5`.
pub fn line_number(location: &str) -> Option<u32> {
    location.strip_prefix(':')?.split(':').next()?.parse().ok()
}

/// For a stop that was given by number, each `#name` and `:/text/` that means the very same place, best first.
pub fn anchors(workspace: &Workspace, stop: &CheckedStop) -> impl Iterator<Item = String> {
    candidates(stop).into_iter().filter(|anchor| is_same_place(workspace, stop, anchor))
}

fn candidates(stop: &CheckedStop) -> Vec<String> {
    let (Some((source, resolved)), Some(given_line)) = (&stop.place, line_number(location(stop))) else {
        return Vec::new();
    };
    let function = &source.outline.functions[source.outline.function_at(source.offset_of(resolved))];
    let from_line = |line: u32| source_lines(&source.text).skip(line as usize - 1).map(str::trim);
    let lines = from_line(given_line).take(1).chain(from_line(stop.stop.line).take(LINES_TRIED));
    let code = lines.filter(|line| line.len() <= MAX_TEXT_BYTES && !line.starts_with(['/', '*']));
    let texts = code.flat_map(|line| [line.split(" //").next().unwrap_or(line).trim_end(), line]);
    function.name.iter().map(|name| format!("#{name}")).chain(texts.map(|text| format!(":/{text}/"))).collect()
}

fn is_same_place(workspace: &Workspace, stop: &CheckedStop, anchor: &str) -> bool {
    let (mut request, text) = (stop.request.clone(), format!("{}{anchor}", stop.stop.file));
    request.target = if stop.stop.kind == StopKind::Trace {
        Target::Trace { scope: text, returns: false }
    } else {
        Target::At(text)
    };
    let place =
        |stop: &CheckedStop| stop.place.as_ref().map(|(source, resolved)| (source.path.clone(), resolved.clone()));
    stops::check(workspace, workspace.root(), &[request])
        .is_ok_and(|checked| checked.first().and_then(place) == place(stop))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::StopRequest;

    const CODE: &str = "export function price(net) {
  if (!net)
    return 0
  const path = '/a:/b/' // a comment
  if (net < 0) return 0
  return [net].map((one) => one * 2)
}
price(
  // a comment
  1 + 2,
)
";

    #[test]
    fn an_anchor_means_the_same_place_or_is_not_given() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.js"), CODE).unwrap();
        let workspace = Workspace::at(folder.path()).unwrap();
        let best = |target| {
            let stop = stops::check(&workspace, folder.path(), &[StopRequest::new(target)]).unwrap().remove(0);
            anchors(&workspace, &stop).next()
        };
        for (given, expected) in [
            ("a.js:1", Some("#price")),
            ("a.js:2", Some(":/if (!net)/")),
            // Line 5 has this text too.
            ("a.js:3", None),
            ("a.js:4", Some(":/const path = '/a:/b/'/")),
            ("a.js:6:3", Some(":/return [net].map((one) => one * 2)/")),
            // The line's text would mean the `return`, and not the callback.
            ("a.js:6:29", None),
            ("a.js:8", Some(":/1 + 2,/")),
            ("a.js#price", None),
        ] {
            assert_eq!(best(Target::At(given.into())).as_deref(), expected, "{given}");
        }
        assert_eq!(best(Target::Trace { scope: "a.js:3".into(), returns: true }).as_deref(), Some("#price"));
    }
}
