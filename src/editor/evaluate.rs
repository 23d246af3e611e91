//! Values that the editor asks for: from the recording where that is enough, and else from a second run.

use anyhow::{Context, anyhow, bail};
use indexmap::IndexMap;

use super::player::{Player, STALE};
use super::variables::{Children, Home, Lifetime, Row, Unopened};
use crate::capture::{Control, Question, parse_expression};
use crate::dap::wire;
use crate::facts::{Kind, RETURNED, StopRequest, THROWN, Value, printable};
use crate::replay::evaluate::from_recorded;
use crate::replay::query::{self, Miss};
use crate::replay::timeline::FrameView;

const FULL_WIDTH: usize = 100_000;
const NEEDS_RECORDING: &str = "Only a recording can be run again, and a replay of stops runs no code";
const NEEDS_CONSOLE: &str = "Ask in the console, which runs the test again";

impl Player {
    pub async fn evaluate(&mut self, request: &wire::Evaluate, control: &Control) -> anyhow::Result<wire::Evaluated> {
        let (home, text) = (self.frame(request.frame_id)?, request.expression.trim());
        let context = request.context.as_deref().unwrap_or("repl");
        // An editor evaluates its watches as soon as a replay opens, and a hover by chance.
        let may_run = context == "repl" || context == "watch" && self.rerun_context.is_own_run;
        let value = self.value_of(text, home, may_run, control).await?;
        if value.detail().is_some_and(|detail| detail.kind == Kind::Thrown) {
            bail!("{}", value.preview(1000));
        }
        let in_full = match context {
            "clipboard" => Some(value.text()),
            _ => value.detail().is_none().then(|| value.preview(FULL_WIDTH)),
        };
        let lifetime = if context == "repl" { Lifetime::Session } else { Lifetime::Halt };
        let variable = self.tree.variable(Row::of_expression(text, value), lifetime, Some(home));
        let is_fresh = self.answers.contains_key(&(home.frame, text.into()));
        let as_of = self.state.frames[home.frame].as_of.filter(|_| !is_fresh && context != "clipboard");
        Ok(wire::Evaluated {
            result: in_full.unwrap_or(variable.value)
                + &as_of.map(|step| format!(" (as at step {step})")).unwrap_or_default(),
            variables_reference: variable.variables_reference,
            r#type: variable.r#type,
            named_variables: variable.named_variables,
            indexed_variables: variable.indexed_variables,
        })
    }

    async fn value_of(&mut self, text: &str, home: Home, may_run: bool, control: &Control) -> anyhow::Result<Value> {
        let (frame, is_recording) = (&self.state.frames[home.frame], self.timeline.replay.recording().is_some());
        let is_stale = may_run && is_recording && frame.as_of.is_some();
        let miss = match look_up(frame, text) {
            _ if let Some(known) = self.answers.get(&(home.frame, text.into())) => return Ok(known.clone()),
            Ok(value) if !is_stale && !(may_run && is_recording && is_unread(&value)) => return Ok(value),
            found => found.err(),
        };
        let expression = parse_expression("expression", text);
        let variables = frame.variables.as_ref().filter(|_| !is_stale);
        let recorded =
            expression.as_ref().ok().and_then(|parsed| from_recorded(parsed, variables.unwrap_or(&Default::default())));
        if let Some(value) = recorded {
            return Ok(value);
        }
        if !(may_run && is_recording) {
            bail!("{}. {}.", miss.unwrap_or_default(), if is_recording { NEEDS_CONSOLE } else { NEEDS_RECORDING });
        }
        let viewpoint = self.timeline.viewpoint(home.at, home.frame)?;
        let question = Question { viewpoint, expression: Some(&expression?), depth: StopRequest::DEFAULT_DEPTH };
        let value = self.rerun_context.rerun(control).answer(&self.timeline.replay, &[question]).await?.remove(0);
        self.answers.insert((home.frame, text.into()), value.clone());
        Ok(value)
    }

    pub async fn variables(
        &mut self,
        request: &wire::Variables,
        control: &Control,
    ) -> anyhow::Result<wire::VariableList> {
        let reference = request.variables_reference;
        match self.tree.children(reference).context(STALE)? {
            (Children::Unopened(unopened), Some(home)) => {
                let unopened = unopened.clone();
                let value = self.open(&unopened, home, control).await?;
                self.tree.fill(reference, unopened, value);
            }
            (Children::Watches, Some(home)) => {
                let mut rows = Vec::new();
                for watch in self.rerun_context.watches.clone() {
                    rows.push(match self.value_of(&watch, home, self.rerun_context.is_own_run, control).await {
                        Ok(value) => Row::of_expression(&watch, value),
                        Err(error) => Row::of_expression(&watch, Value::unavailable(&error.to_string())),
                    });
                }
                self.tree.list(reference, rows);
            }
            _ => {}
        }
        Ok(wire::VariableList { variables: self.tree.page(request).context(STALE)? })
    }

    /// Runs the test again, for the members of a value that was recorded without any.
    async fn open(&self, Unopened { anchor, .. }: &Unopened, home: Home, control: &Control) -> anyhow::Result<Value> {
        let root = &anchor.expression;
        let is_outcome = [RETURNED, THROWN].contains(&root.as_str());
        let expression = (!is_outcome).then(|| parse_expression("expression", root)).transpose()?;
        // What is opened must be what is shown, which for an outer frame may be of an earlier step.
        let viewpoint = self.timeline.replay.recorded()?.as_shown(&self.timeline.viewpoint(home.at, home.frame)?)?;
        let question =
            Question { viewpoint, expression: expression.as_ref(), depth: anchor.levels + StopRequest::DEFAULT_DEPTH };
        let whole = self.rerun_context.rerun(control).answer(&self.timeline.replay, &[question]).await?.remove(0);
        let found = query::value_at(&IndexMap::from([("", &whole)]), &anchor.rest);
        found.map_err(|_| {
            anyhow!("`{}` is too large to open that far. Ask for a part of it in the console.", printable(root))
        })
    }
}

/// Running the test again may give what the recording does not have.
fn is_unread(value: &Value) -> bool {
    value.detail().is_some_and(|detail| {
        detail.kind == Kind::Getter || detail.kind == Kind::Unavailable && !value.is_in_dead_zone()
    })
}

/// The shown value that a name, a path such as `cart.items[0]`, or a watch's text stands for. The error is a sentence.
fn look_up(frame: &FrameView, text: &str) -> Result<Value, String> {
    let values: IndexMap<_, _> = frame.values().collect();
    let reason = match query::value_at(&values, text) {
        Ok(value) => return Ok(value),
        Err(_) if frame.variables.is_none() => frame.note.clone().unwrap_or_default(),
        Err(Miss::NoName) if text.contains(|c: char| !c.is_alphanumeric() && !"_$.".contains(c)) => {
            "it takes more than the frame's values".into()
        }
        Err(Miss::NoName) => format!("the frame has {}", query::some_of(values.keys().map(ToString::to_string))),
        Err(Miss::NoMember { parent, value }) => format!("`{parent}` is {}", value.preview(100)),
        Err(Miss::NotRecorded { parent, .. }) => format!("only part of `{parent}` was"),
    };
    Err(printable(&format!("`{text:.200}` was not recorded: {reason}")).into())
}
