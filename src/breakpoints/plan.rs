//! A break location with all that is wanted of it.

use std::sync::Arc;

use serde_json::json;

use super::probe::{EVALUATION, wire};
use crate::engine::Settings;
use crate::facts::{Frame, Value};
use crate::probe::PROBE;
use crate::process::posix;
use crate::source::{Expression, Link, Placement, Position, Read};

const LEAST_ALLOWANCE_MS: f64 = 1.0;

/// V8 allows one breakpoint at a location, so stops that share one share a plan.
pub struct BreakpointPlan {
    pub position: Position,
    pub uses: Vec<Use>,
    /// Its uses are in the order of `uses`.
    pub for_probe: wire::Plan,
}

/// What one stop records at a break location.
pub struct Use {
    pub stop: usize,
    pub frame: Frame,
    /// The value is there for a variable that cannot be read.
    pub variables: Vec<(Arc<str>, Option<Value>)>,
    pub watch_names: Vec<Arc<str>>,
}

impl BreakpointPlan {
    pub fn new(link: &Link, placement: &Placement) -> Self {
        // V8 parses the whole function again for each pass.
        let allowance_ms =
            LEAST_ALLOWANCE_MS + f64::from(link.outline.functions[placement.function].span.size()) / 2000.0;
        Self {
            position: link.position(placement.generated),
            uses: Vec::new(),
            for_probe: wire::Plan { allowance_ms, ..wire::Plan::default() },
        }
    }

    pub fn stops(&self) -> impl Iterator<Item = usize> {
        self.uses.iter().map(|used| used.stop)
    }

    pub fn add_use(&mut self, settings: &Settings, stop: usize, link: &Link, placement: &Placement) {
        let scope = link.scope(placement);
        let (mut variables, mut reads) = (Vec::new(), Vec::new());
        for (name, read) in scope.variables() {
            let (holder, member, view) = match read {
                Read::Name(holder) => (holder, None, None),
                Read::Member(holder, member) => (holder, Some(member), None),
                Read::Viewed(view, holder, member) => (holder, member, Some(view)),
                Read::Unavailable(reason) => {
                    variables.push((name.into(), Some(Value::unavailable(reason))));
                    continue;
                }
            };
            variables.push((name.into(), None));
            reads.push((self.for_probe.names.insert_full(holder).0, member, view));
        }
        let checked = &settings.stops[stop];
        let path = posix(&link.source.path);
        let mut add = |expression: &Expression| {
            let code = expression.rewrite(&scope, PROBE, &path);
            // V8 takes a condition with a syntax error for false, and says nothing.
            self.for_probe.expressions.push(if expression.may_not_compile {
                format!("eval({})", json!(code + EVALUATION))
            } else {
                code
            });
            self.for_probe.expressions.len() - 1
        };
        let place = link.source.line_column(placement.original);
        let (function, file) = (scope.function_name().to_owned(), settings.workspace.relative(&link.source.path));
        let (condition, watches) =
            (checked.condition.as_ref().map(&mut add), checked.watches.iter().map(add).collect());
        self.uses.push(Use {
            stop,
            frame: Frame { function, file, line: place.line, column: place.column, is_async: false },
            variables,
            watch_names: checked.watches.iter().map(|watch| settings.redactor.name(&watch.text).into()).collect(),
        });
        self.for_probe.uses.push(wire::Use { stop, reads, condition, watches });
    }
}
