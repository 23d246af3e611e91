//! Checks the stops of a request against their files, before anything is launched.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files;
use crate::engine::CheckedStop;
use crate::facts::{Limits, Reason, Refusal, Stop, StopKind, StopRequest, Target};
use crate::process::posix;
use crate::source::{Expression, LineColumn, LocationSpec, ResolvedLocation, Source};
use crate::workspace::Workspace;

const MAX_DEPTH: u32 = 20;

pub fn check(workspace: &Workspace, base: &Path, requests: &[StopRequest]) -> Result<Vec<CheckedStop>, Refusal> {
    let mut sources = HashMap::new();
    let check = |request| check_one(workspace, base, request, &mut sources);
    let stops = requests.iter().map(check).collect::<Result<Vec<_>, _>>()?;
    Ok(without_overlaps(stops))
}

/// A trace within another would record each of its steps twice. Of two that cover the same, the first stays.
fn without_overlaps(mut stops: Vec<CheckedStop>) -> Vec<CheckedStop> {
    let span = |stop: &CheckedStop| match stop
        .place
        .as_ref()
        .map_or(&ResolvedLocation::WHOLE_FILE, |(_, location)| location)
    {
        ResolvedLocation::Trace(span) if stop.stop.kind == StopKind::Trace => Some(*span),
        _ => None,
    };
    for index in (0..stops.len()).rev() {
        let Some(own) = span(&stops[index]) else { continue };
        let mut files = std::mem::take(&mut stops[index].files);
        let covers = |other: &&CheckedStop| span(other).is_some_and(|span| span.contains_inclusive(own));
        files.retain(|file| stops.iter().filter(covers).all(|other| !other.files.contains(file)));
        stops[index].files = files;
    }
    stops.retain(|stop| stop.stop.kind == StopKind::Throw || !stop.files.is_empty());
    stops
}

fn check_one(
    workspace: &Workspace,
    base: &Path,
    request: &StopRequest,
    sources: &mut HashMap<PathBuf, Arc<Source>>,
) -> Result<CheckedStop, Refusal> {
    check_depth(request.depth)?;
    let (kind, text) = match &request.target {
        Target::At(text) => (StopKind::At, Some(text)),
        Target::Trace { scope, .. } => (StopKind::Trace, Some(scope)),
        Target::Throws => (StopKind::Throw, None),
    };
    let Limits { max_facts, last, .. } = Limits::of(request);
    let condition = request.condition.clone();
    let mut stop = Stop { at: "every throw".into(), kind, max_facts, last, condition, ..Stop::default() };
    let is_in_a_file = |text: &&String| readings(text).iter().any(|(file, _)| base.join(file).is_file());
    let wide = text.filter(|text| kind == StopKind::Trace && !is_in_a_file(text));
    let (place, files) = match (text, wide.and_then(|text| files::split(base, text))) {
        (Some(text), Some((folder, glob))) => (None, list_files(workspace, text, &folder, glob, &mut stop)?),
        (Some(text), None) => {
            let (source, location) = locate(workspace, base, text, &mut stop, sources)?;
            (Some((source.clone(), location)), BTreeSet::from([source.path.clone()]))
        }
        (None, _) => Default::default(),
    };
    let mut watches: Vec<Expression> = Vec::new();
    for watch in &request.watches {
        if watches.iter().all(|earlier| earlier.text != *watch) {
            watches.push(expression("watch", watch)?);
        }
    }
    let mut relative = request.clone();
    if let Target::At(text) | Target::Trace { scope: text, .. } = &mut relative.target {
        text.clone_from(&stop.at);
    }
    Ok(CheckedStop {
        request: relative,
        stop,
        place,
        files,
        watches,
        condition: request.condition.as_ref().map(|text| expression("condition", text)).transpose()?,
    })
}

pub fn check_depth(depth: u32) -> Result<(), Refusal> {
    let too_deep =
        || Refusal::new(Reason::TooLarge, format!("A depth of {depth} is too deep. Give at most {MAX_DEPTH}."));
    if depth > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
}

pub fn expression(role: &str, text: &str) -> Result<Expression, Refusal> {
    Expression::parse(text).map_err(|problem| {
        let message = format!(
            "The {role} `{text:.200}` is not a JavaScript expression: {problem}. Correct it, without type syntax."
        );
        Refusal::new(Reason::BadExpression, message).with("expression", text)
    })
}

fn bad_stop(text: &str, problem: &str) -> Refusal {
    Refusal::new(Reason::BadStop, format!("The stop `{text}` {problem}.")).with("stop", text)
}

fn list_files(
    workspace: &Workspace,
    text: &str,
    folder: &Path,
    glob: &str,
    stop: &mut Stop,
) -> Result<BTreeSet<PathBuf>, Refusal> {
    let folder = workspace.resolve(folder)?;
    stop.file = workspace.relative(&folder);
    stop.at = if glob.is_empty() { stop.file.clone() } else { format!("{}/{}", stop.file, posix(glob)) };
    (stop.line, stop.column) = (1, 1);
    let files =
        files::matching(&folder, glob).map_err(|error| bad_stop(text, &format!("is no glob: {}", error.kind())))?;
    if files.is_empty() {
        return Err(bad_stop(text, "matches no JavaScript, TypeScript, Vue or Svelte file. Check the path"));
    }
    Ok(files)
}

fn locate(
    workspace: &Workspace,
    base: &Path,
    text: &str,
    stop: &mut Stop,
    sources: &mut HashMap<PathBuf, Arc<Source>>,
) -> Result<(Arc<Source>, ResolvedLocation), Refusal> {
    let bad = |problem: &str| bad_stop(text, problem);
    // A file's own name can hold `:` or `#`, so the reading whose file exists wins.
    let readings = readings(text);
    let (file, spec) = readings.iter().find(|(file, _)| base.join(file).is_file()).unwrap_or(&readings[0]);
    if *spec == LocationSpec::File && !base.join(file).exists() && file.contains([':', '#']) {
        return Err(bad("is not understood. Write FILE:LINE, FILE:LINE:COLUMN, FILE#name or FILE:/text/"));
    }
    let path = workspace.resolve(&base.join(file))?;
    stop.file = workspace.relative(&path);
    stop.at = format!("{}{}", stop.file, &text[file.len()..]);
    if !sources.contains_key(&path) {
        let source = Source::read(&path).map_err(|error| {
            let reason = if error.kind() == std::io::ErrorKind::FileTooLarge {
                Reason::TooLarge
            } else {
                Reason::FileUnreadable
            };
            Refusal::new(reason, format!("Cannot read {}: {error}. Name a source file.", stop.file))
        })?;
        sources.insert(path.clone(), Arc::new(source));
    }
    let source = sources[&path].clone();
    if let Some(error) = &source.outline.syntax_error {
        return Err(bad(&format!(
            "is in a file that does not parse ({error}). Correct the file, and save it as UTF-8"
        )));
    }
    let location = if stop.kind == StopKind::Trace { source.resolve_trace(spec) } else { source.resolve(spec) }
        .map_err(|problem| bad(&problem))?;
    LineColumn { line: stop.line, column: stop.column } = source.lines.line_column(source.offset_of(&location));
    Ok((source, location))
}

/// Every way to split a stop into a file and a location, the likeliest first.
fn readings(text: &str) -> Vec<(&str, LocationSpec)> {
    fn before_number(text: &str) -> Option<(&str, u32)> {
        let (before, digits) = text.rsplit_once(':')?;
        Some((before, digits.parse().ok()?))
    }
    let mut readings = Vec::new();
    if let Some(body) = text.strip_suffix('/') {
        let texts = body.match_indices(":/").map(|(at, _)| (&body[..at], &body[at + 2..]));
        readings.extend(
            texts.filter(|(_, text)| !text.is_empty()).map(|(file, text)| (file, LocationSpec::Text(text.into()))),
        );
    }
    if let Some((rest, last)) = before_number(text) {
        readings.extend(
            before_number(rest).map(|(file, line)| (file, LocationSpec::Column(LineColumn { line, column: last }))),
        );
        readings.push((rest, LocationSpec::Line(last)));
    }
    readings
        .extend(text.match_indices('#').map(|(at, _)| (&text[..at], LocationSpec::Function(text[at + 1..].into()))));
    readings.push((text, LocationSpec::File));
    readings
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_form_is_among_the_readings(file in "[a#:/1 ö]{1,8}", text in "[a#:/1 ]{1,6}", line: u32, column: u32) {
            for (stop, spec) in [
                (format!("{file}:{line}"), LocationSpec::Line(line)),
                (format!("{file}:{line}:{column}"), LocationSpec::Column(LineColumn { line, column })),
                (format!("{file}#{text}"), LocationSpec::Function(text.clone())),
                (format!("{file}:/{text}/"), LocationSpec::Text(text.clone())),
            ] {
                prop_assert!(readings(&stop).contains(&(&file, spec)), "{stop}");
            }
        }
    }
}
