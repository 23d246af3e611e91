//! Turns the hits of a worker's stops into facts.

use std::collections::HashMap;
use std::sync::Arc;

use super::messages::{Caller, Hit};
use super::scripts::Scripts;
use crate::engine::RunState;
use crate::facts::{Fact, Frame, Place, Site, Stack, TestContext, Value};
use crate::vitest::TestId;

/// For whom some code ran, free of secrets. The attempt is `None` outside a test.
pub fn context_of((test, attempt): &(TestId, Option<u32>), state: &RunState) -> TestContext {
    TestContext {
        test: attempt.map(|_| state.settings.redactor.name(&test.name).into()),
        test_id: attempt.map(|_| test.id.as_str().into()),
        test_file: state.settings.workspace.relative(&test.file).into(),
        project: test.project.as_str().into(),
        attempt: *attempt,
    }
}

#[derive(Default)]
pub struct HitReader {
    /// Those of the latest hit that named them.
    context: TestContext,
    callers: Stack,
    /// The error says whether the frame is of the workspace's code all the same.
    frames: HashMap<Caller, Result<Arc<Frame>, bool>>,
    /// By function, site and stop.
    shapes: HashMap<(usize, usize, usize), Shape>,
}

/// What all the facts of one stop at one site share.
struct Shape {
    file: Arc<str>,
    frame: Arc<Frame>,
    /// Each with why no hit has its value, if so.
    variables: Vec<(Arc<str>, Option<&'static str>)>,
    watches: Vec<Arc<str>>,
}

impl Shape {
    fn of(hit: &Hit, scripts: &Scripts, state: &RunState) -> Option<Self> {
        let function = &scripts.functions.get(hit.function)?.table;
        let &Site { part, line, column, start, .. } = function.sites.get(hit.site)?;
        let part = &function.parts[part as usize];
        let frame = Frame { function: part.name.clone(), file: part.file.to_string(), line, column, is_async: false };
        let watches = state.settings.stops.get(hit.stop)?.watches.iter();
        Some(Self {
            file: part.file.clone(),
            frame: Arc::new(frame),
            variables: part.visible(start).map(|one| (one.name.clone(), one.absence())).collect(),
            watches: watches.map(|watch| state.settings.redactor.name(&watch.text).into()).collect(),
        })
    }
}

impl HitReader {
    /// `None` if the hit names what was never sent to the worker.
    pub fn fact(&mut self, hit: Hit, scripts: &Scripts, state: &RunState) -> Option<Fact> {
        if let Some(test) = &hit.test {
            self.context = context_of(test, state);
        }
        if let Some((callers, is_cut)) = &hit.callers {
            self.callers = self.stack(callers, *is_cut, scripts, state);
        }
        let key = (hit.function, hit.site, hit.stop);
        let shape = match self.shapes.get(&key) {
            Some(shape) => shape,
            None => self.shapes.entry(key).or_insert(Shape::of(&hit, scripts, state)?),
        };
        let mut values = hit.values.into_iter();
        let variable = |(name, absence): &(Arc<str>, Option<&str>)| {
            Some((name.clone(), absence.map(Value::unavailable).or_else(|| values.next())?))
        };
        let variables = shape.variables.iter().map(variable).collect::<Option<_>>()?;
        let TestContext { test, test_id, test_file, project, attempt } = self.context.clone();
        let (file, line, column) = (shape.file.clone(), shape.frame.line, shape.frame.column);
        let frames = [&shape.frame].into_iter().chain(&self.callers.frames).cloned().collect();
        Some(Fact {
            place: Arc::new(Place { stop: hit.stop, file, line, column, test, test_id, test_file, project, attempt }),
            stack: Stack { frames, is_cut: self.callers.is_cut },
            variables,
            watches: shape.watches.iter().cloned().zip(values).collect(),
            call: hit.call,
            condition_error: hit.condition_error,
            returned: hit.returned.map(|[value]| value),
            thrown: hit.thrown.map(|[value]| value),
            ..Fact::default()
        })
    }

    fn stack(&mut self, callers: &[Caller], is_cut: bool, scripts: &Scripts, state: &RunState) -> Stack {
        let mut stack = Stack { frames: Vec::new(), is_cut };
        for &caller @ (script, offset, is_async) in callers {
            match self
                .frames
                .entry(caller)
                .or_insert_with(|| scripts.get_frame(script, offset, is_async, state).map(Arc::new))
            {
                Ok(frame) => stack.frames.push(frame.clone()),
                Err(is_workspaces) => stack.is_cut |= *is_workspaces,
            }
        }
        stack
    }
}
