//! Turns a capture into a manifest that passes.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use regex::RegexSet;
use serde_json::{Map, Value as Json, json};

use super::capture::Capture;
use super::expect::{Part, Values, facts_of};
use super::manifest::ManifestContext;
use super::{Overrides, anchor, pattern, yaml};
use crate::capture::{self, Control, Request, StopRequest, Target, Via, stops};
use crate::engine::CheckedStop;
use crate::facts::{EnvironmentKind, Fact, Redactor, Refusal, Stop, StopStatus, TestState, first_of};
use crate::process::{TemporaryDirectory, path_pattern, posix};
use crate::replay::query::named_values;
use crate::replay::{Replay, check_output, write_output};
use crate::vitest::{Resolver, Run, RunOptions, Tests, ToolCommand};
use crate::workspace::{Workspace, real_place};

const HEADER: &str = "# Saved by `vitrace capture --save-manifest`.";
const KIND: &str = "a manifest that vitrace saved";
/// A longer variable would bury the ones that matter. A watch was asked for, so it has no limit.
const MAX_VARIABLE_BYTES: usize = 400;
/// A shorter secret turns up in other text by chance.
const MIN_SECRET_BYTES: usize = 6;

fn is_saved_manifest(start: &[u8]) -> bool {
    start.starts_with(HEADER.as_bytes())
}

/// Refuses a path that [`save_manifest`] would not write to. Call it before the capture.
pub fn check_manifest_output(workspace: &Workspace, path: &Path) -> Result<(), Refusal> {
    check_output(path, KIND, is_saved_manifest)?;
    real_folder(workspace, path).map(drop)
}

/// Writes a manifest for `request` that expects what `replay` shows.
///
/// It runs the manifest once and keeps only what both runs agree on, so times and random ids are left out.
/// Returns a sentence for each way in which the manifest checks less than its user may think.
pub async fn save_manifest(
    workspace: &Workspace,
    request: &Request,
    replay: &Replay,
    path: &Path,
    control: &Control,
) -> anyhow::Result<Vec<String>> {
    ensure!(replay.complete, "The run did not finish.");
    let folder = real_folder(workspace, path)?;
    let (withheld, secrets): (BTreeSet<_>, Vec<_>) =
        request.run.env.iter().filter(|(name, _)| !request.run.reveal.contains(name)).cloned().unzip();
    let secrets = secrets.into_iter().filter(|secret| secret.len() >= MIN_SECRET_BYTES);
    let secrets: Vec<_> = secrets.map(|secret| regex::escape(&secret)).collect();
    let stops = stops::check(workspace, &request.base, &request.stops)?;
    let mut locations: Vec<_> = stops.iter().map(|stop| anchor::location(stop).to_owned()).collect();
    let describe = |locations: &[String]| {
        let stops = stops.iter().zip(locations).map(|(stop, location)| stop_keys(workspace, stop, location, &folder));
        run_keys(workspace, request, replay, &folder, path, stops.collect())
    };
    let document = describe(&locations)?;
    ensure!(
        !mentions(&document, &RegexSet::new(&secrets)?),
        "The command holds a value that was given with --env. If that is no secret, name its variable with --reveal."
    );
    // A value that holds this path would differ in every other checkout.
    let unwanted = RegexSet::new(secrets.into_iter().chain([path_pattern(workspace.root())]))?;

    let overrides = Overrides {
        env: request.run.env.clone(),
        node: request.run.node.clone(),
        adapter: if let Via::Dap { adapter } = &request.via { adapter.clone() } else { None },
        ..Overrides::default()
    };
    let context = ManifestContext { workspace, folder: &folder, overrides: &overrides, control: control.clone() };
    let config = request.run.config.as_ref().map(|config| request.base.join(config));
    let options = RunOptions { config, ..to_yaml(&document)?.1.request(&context)?.run };
    let redactor = redactor(workspace, replay, &options, control).await?;
    let is_public = |text: &str| redactor.text(text) == text;
    ensure!(
        is_public(&document.to_string()),
        "The command holds a value from a .env file or the environment. If that is no secret, name its variable with --reveal."
    );
    for (stop, location) in stops.iter().zip(&mut locations) {
        let is_fit = |anchor: &String| is_public(anchor) && !mentions(&json!(anchor), &unwanted);
        if let Some(anchor) = anchor::anchors(workspace, stop).find(is_fit) {
            *location = anchor;
        }
    }
    let mut document = describe(&locations)?;

    // The manifest's paths start from its folder, which has to exist for that.
    std::fs::create_dir_all(&folder)?;
    let scratch = TemporaryDirectory::new()?;
    let again =
        Request { output: Some(scratch.path().join("again.jsonl")), ..to_yaml(&document)?.1.request(&context)? };
    let again = capture::run(workspace, &again, control).await?;
    ensure!(again.complete, "A second run, to tell steady values from others, did not finish.");

    let withheld = Vec::from_iter(withheld);
    let mut notices =
        Vec::from_iter((!withheld.is_empty()).then(|| format!("It leaves out the values of {}.", withheld.join(", "))));
    for (index, (stop, location)) in stops.iter().zip(&locations).enumerate() {
        let expected = expectation([replay, &again], index, &unwanted)?;
        notices.extend(weaknesses(stop, location, &expected, replay.stops[index].hits > 0));
        if let Stop { partial: true, message: Some(message), .. } = &replay.stops[index] {
            notices.push(format!("The check of {location} will fail, since hits may be missing. {message}"));
        }
        document["stops"][index]["expect"] = expected;
    }
    let (body, manifest) = to_yaml(&pruned(document))?;
    let problems = [manifest.check(replay)?, manifest.check(&again)?].concat();
    ensure!(problems.is_empty(), "No manifest of this capture would pass. {}", problems.join("\n"));

    let note =
        format!("# It ran with {}. Set them in a .env.local beside this file, or with --env.\n", json!(withheld));
    let text = format!("{HEADER}\n{}{body}", if withheld.is_empty() { "" } else { &note });
    write_output(path, KIND, is_saved_manifest, |file| Ok(file.write_all(text.as_bytes())?))?;
    Ok(notices)
}

/// Says so if a stop is still tied to its line number, or if values that it showed are not expected.
fn weaknesses(stop: &CheckedStop, location: &str, expected: &Json, was_hit: bool) -> Vec<String> {
    const WHY: &str = "Left out is what differs between two runs, a secret, a function, a long variable, and Node's own \
        state. Watch a plain value, such as `url.href` or `items.length`.";
    let (at, kept) = (&stop.stop.at, [&expected["first"], &expected["last"]]);
    let mut notices = Vec::from_iter(anchor::line_number(location).map(|_| {
        format!("{at} keeps its line number, since no text names just that place. A line added above it will move it.")
    }));
    let watches = stop.watches.iter().map(|watch| &watch.text);
    let lost: Vec<_> = watches.filter(|watch| kept.iter().all(|values| values.get(watch).is_none())).collect();
    if was_hit && kept.iter().all(|values| values.is_null()) {
        notices.push(format!("It expects no values at {at}. {WHY}"));
    } else if was_hit && !lost.is_empty() {
        let lost = first_of(lost.iter().map(|watch| format!("`{watch}`")), 6);
        notices.push(format!("It expects nothing of {lost} at {at}. {WHY}"));
    }
    notices
}

/// Knows the secrets of a replay's tests. Only Vitest can say where a config's `envDir` is, so it is asked again.
async fn redactor(
    workspace: &Workspace,
    replay: &Replay,
    options: &RunOptions,
    control: &Control,
) -> anyhow::Result<Redactor> {
    let tests: Vec<_> =
        replay.plans.iter().flat_map(|plan| &plan.files).map(|file| workspace.root().join(file)).collect();
    let mut resolver = Resolver::new(workspace, options, &control.cancel)?;
    for launch in resolver.resolve(Tests::Named(&tests)).await?.iter_mut().filter_map(Run::take_launch) {
        launch.end().await?;
    }
    Ok(resolver.redactor())
}

/// The text of a manifest, and what a suite would read from it.
fn to_yaml(document: &Json) -> anyhow::Result<(String, Capture)> {
    let text = serde_saphyr::to_string(document)?;
    let manifest = yaml::split("the new manifest", &text)[0].read().map_err(anyhow::Error::msg)?;
    Ok((text, manifest))
}

/// The real folder of a file in the workspace. Neither need exist yet.
fn real_folder(workspace: &Workspace, file: &Path) -> Result<PathBuf, Refusal> {
    let file = real_place(file);
    let folder = file.parent().unwrap_or(&file);
    workspace.resolve(folder.ancestors().find(|above| above.exists()).unwrap_or(folder))?;
    Ok(folder.to_owned())
}

/// The way from one real path to another.
fn relative(from: &Path, to: &Path) -> String {
    let way = pathdiff::diff_paths(to, from).unwrap_or_else(|| to.to_owned());
    if way.as_os_str().is_empty() { ".".into() } else { posix(&way).into() }
}

/// A stop without its expectation. `location` is what follows its file.
fn stop_keys(workspace: &Workspace, stop: &CheckedStop, location: &str, folder: &Path) -> Json {
    let (asked, place) = (&stop.request, relative(folder, &workspace.root().join(&stop.stop.file)) + location);
    pruned(json!({
        "at": matches!(asked.target, Target::At(_)).then_some(&place),
        "trace": matches!(asked.target, Target::Trace { .. }).then_some(&place),
        "returns": matches!(asked.target, Target::Trace { returns: true, .. }),
        "onThrow": asked.target == Target::Throws,
        "watch": asked.watches,
        "if": asked.condition,
        "depth": (asked.depth != StopRequest::DEFAULT_DEPTH).then_some(asked.depth),
        "maxFacts": asked.max_facts,
        "last": asked.last,
        "countAll": asked.count_all,
    }))
}

/// The manifest around its stops. The paths of Node and js-debug belong to one machine, so they are left out.
fn run_keys(
    workspace: &Workspace,
    request: &Request,
    replay: &Replay,
    folder: &Path,
    path: &Path,
    stops: Vec<Json>,
) -> Result<Json, Refusal> {
    let from_here = |path: &PathBuf| Ok(relative(folder, &workspace.resolve(&request.base.join(path))?));
    let command = |ToolCommand { line, folder }: &ToolCommand| {
        Ok::<_, Refusal>(match from_here(folder)?.as_str() {
            "" | "." => line.clone(),
            way => format!("cd {} && {line}", shlex::try_quote(way).unwrap_or_default()),
        })
    };
    let run = &request.run;
    let revealed = run.env.iter().filter(|(name, _)| run.reveal.contains(name));
    let failed = replay.tests_in(TestState::Failed);
    Ok(pruned(json!({
        "kind": Capture::KIND,
        "metadata": { "name": path.file_stem().unwrap_or_default().to_string_lossy() },
        "test": request.tests.iter().map(from_here).collect::<Result<Vec<_>, Refusal>>()?,
        "testName": run.test_name,
        "testKinds": run.kinds,
        "project": run.project,
        "config": run.config.as_ref().map(from_here).transpose()?,
        "inheritEnv": run.environment != EnvironmentKind::Fixed,
        "script": run.script,
        "command": run.command.as_ref().map(command).transpose()?,
        "env": revealed.map(|(name, value)| (name.clone(), json!(value))).collect::<Map<_, _>>(),
        "reveal": run.reveal,
        "timeout": run.timeout.map(|timeout| timeout.as_secs_f64()),
        "vitestArgs": run.vitest_args,
        "via": match request.via {
            Via::Auto => None,
            Via::Cdp => Some("cdp"),
            Via::Dap { .. } => Some("dap"),
            Via::Recorder => Some("recorder"),
        },
        "failingTests": failed.map(|test| &test.name).collect::<BTreeSet<_>>(),
        "stops": stops,
    })))
}

/// Drops the keys that say nothing.
fn pruned(mut mapping: Json) -> Json {
    if let Some(keys) = mapping.as_object_mut() {
        keys.retain(|_, value| ![json!(null), json!(false), json!([]), json!({})].contains(value));
    }
    mapping
}

fn expectation(runs: [&Replay; 2], index: usize, unwanted: &RegexSet) -> Result<Json, Refusal> {
    let [stop, again] = runs.map(|run| &run.stops[index]);
    let values = |part: Part| {
        let fact = |run: &Replay| {
            let facts = facts_of(run, index);
            part.select(run, &run.stops[index], &facts).ok().map(|facts| run.fact(facts[0])).transpose()
        };
        Ok::<_, Refusal>(fact(runs[0])?.zip(fact(runs[1])?).map(|(a, b)| steady_values(&a, &b, unwanted)))
    };
    Ok(pruned(json!({
        "hits": (stop.hits == again.hits && !stop.hits_capped).then_some(stop.hits),
        "status": (stop.status < StopStatus::NotReached).then_some(stop.status),
        "first": values(Part::First)?,
        "last": if stop.hits > 1 { values(Part::Last)? } else { None },
    })))
}

fn steady_values(fact: &Fact, again: &Fact, unwanted: &RegexSet) -> Values {
    let again = named_values(again);
    let steady = |(name, value): (&str, _)| {
        let values = [value, *again.get(name)?];
        let expected = agreed(pattern::describe(values[0])?, &pattern::describe(values[1])?)?;
        let is_wanted = (fact.watches.contains_key(name) || expected.to_string().len() <= MAX_VARIABLE_BYTES)
            && !mentions(&expected, unwanted)
            && values.iter().all(|value| pattern::compare(name, &expected, value).is_ok());
        is_wanted.then(|| (name.to_owned(), expected))
    };
    named_values(fact).into_iter().filter_map(steady).collect()
}

/// What two expectations both say.
fn agreed(one: Json, other: &Json) -> Option<Json> {
    match (one, other) {
        (one, other) if one == *other => Some(one),
        (Json::Object(one), Json::Object(other)) => {
            let both = |(name, value): (String, Json)| Some((name.clone(), agreed(value, other.get(&name)?)?));
            Some(one.into_iter().filter_map(both).collect::<Map<_, _>>())
                .filter(|both| !both.is_empty())
                .map(Json::Object)
        }
        (Json::Array(one), Json::Array(other)) if one.len() == other.len() => {
            one.into_iter().zip(other).map(|(one, other)| agreed(one, other)).collect()
        }
        _ => None,
    }
}

fn mentions(json: &Json, patterns: &RegexSet) -> bool {
    match json {
        Json::String(text) => patterns.is_match(text),
        Json::Array(items) => items.iter().any(|item| mentions(item, patterns)),
        Json::Object(members) => {
            members.iter().any(|(name, value)| patterns.is_match(name) || mentions(value, patterns))
        }
        scalar => patterns.is_match(&scalar.to_string()),
    }
}
