//! The tools. Each is a struct of arguments, whose doc comments are what the agent reads, and one library call.

mod cancel;
mod capture;
mod common;
mod diff;
mod eval;
mod plan;
mod record;
mod replays;
mod show;
mod spike;
mod status;
mod why;

use futures::future::LocalBoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::answer::Answer;
use super::arguments::{self, Object};
use super::call::Call;

trait Tool: JsonSchema + DeserializeOwned {
    const NAME: &str;
    const TITLE: &str;
    const EFFECT: Effect;

    async fn call(self, call: &Call) -> anyhow::Result<Answer>;
}

/// What a call can do, by which a client decides whether to ask its user first.
#[derive(Clone, Copy)]
pub enum Effect {
    ReadsOnly,
    EndsRun,
    /// The workspace's code can do anything.
    RunsCode,
}

pub struct Entry {
    pub name: &'static str,
    pub title: &'static str,
    pub description: String,
    pub schema: Object,
    pub effect: Effect,
    pub call: fn(Call) -> LocalBoxFuture<'static, anyhow::Result<Answer>>,
}

pub fn all() -> Vec<Entry> {
    vec![
        entry::<capture::Capture>(),
        entry::<why::Why>(),
        entry::<record::Record>(),
        entry::<show::Show>(),
        entry::<eval::Eval>(),
        entry::<diff::Diff>(),
        entry::<status::Status>(),
        entry::<plan::Plan>(),
        entry::<spike::Spike>(),
        entry::<cancel::Cancel>(),
    ]
}

fn entry<T: Tool>() -> Entry {
    let mut schema = arguments::schema::<T>();
    let description = schema.shift_remove("description").unwrap_or_default();
    Entry {
        name: T::NAME,
        title: T::TITLE,
        description: description.as_str().unwrap_or_default().into(),
        schema,
        effect: T::EFFECT,
        call: |call| Box::pin(async move { arguments::read::<T>(call.arguments.clone())?.call(&call).await }),
    }
}
