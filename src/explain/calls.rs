//! Relates the calls of a log to the expressions that made them.

use std::rc::Rc;

use super::indexes::{CallFilter, CallIndex, CallList};
use super::run::{At, Run};
use crate::facts::ValueRef;
use crate::replay::recording::log::{Activation, EntryKind, EventIndex};
use crate::source::flow::{Cursor, Syntax};

/// A statement that made more calls than this gets an index.
const MAX_SCANNED_CALLS: usize = 16;

impl<'a> Run<'a> {
    /// Where a call's parent was as it started, if that was on the stack.
    pub fn find_caller(&self, call: &Activation) -> Option<At> {
        call.called_at?;
        self.find_scheduler(call)
    }

    /// The latest statement of a call's parent as it started.
    pub fn find_scheduler(&self, call: &Activation) -> Option<At> {
        let (start, earlier) = (call.start?, &self.log.calls[call.parent?].entries);
        let latest = *earlier[..earlier.partition_point(|&time| time < start)].last()?;
        Some(At { until: start, ..self.before(latest) })
    }

    /// The call, member or assignment of its parent that made a call.
    pub fn call_site(&self, call: usize) -> Option<Cursor<'a>> {
        *self.call_sites[call].get_or_init(|| {
            let own = &self.log.calls[call];
            let inner = self.node_at(self.file(self.find_caller(own)?.head), own.called_at?)?;
            let mut around = inner.and_ancestors().take_while(|node| !node.is_statement());
            let node = around.find(|&node| match node.syntax() {
                Syntax::Call { .. } | Syntax::Assignment { .. } | Syntax::Spread(_) | Syntax::Await(_) => true,
                Syntax::Member { .. } => node.parent().callee() != Some(node),
                _ => false,
            })?;
            // A source map has no place for the second call of `f(x)(y)`, so it seems to be within the first.
            let is_called = |one: &Cursor| one.callee().is_some() && one.parent().callee() == Some(*one);
            let outer = || {
                node.and_ancestors().take(5).find(is_called).filter(|_| own.is_direct)?;
                let previous = self
                    .list_stack_children(self.find_caller(own)?)
                    .next_back()
                    .filter(|&call| self.log.calls[call].is_direct && !node.statement().is_loop())?;
                Some(self.call_site(previous).filter(|site| is_called(site) && site.contains(node))?.parent())
            };
            Some(outer().unwrap_or(node))
        })
    }

    /// Returns the calls that a statement made or scheduled, up to `at`.
    fn get_children(&self, at: At) -> &[usize] {
        let children = &self.log.call(at.head).children;
        let count_before =
            |time: EventIndex| children.partition_point(|&child| self.log.calls[child].start < Some(time));
        &children[count_before(at.head)..count_before(at.until.max(at.head))]
    }

    /// The calls that a statement made, up to `at`.
    pub fn list_stack_children(&self, at: At) -> impl DoubleEndedIterator<Item = usize> {
        self.get_children(at).iter().copied().filter(|&child| self.log.calls[child].called_at.is_some())
    }

    /// Returns the calls that `node` made up to `at`, through a library or not, and that `filter` selects.
    pub fn find_calls(&self, node: Cursor<'a>, at: At, filter: CallFilter<'a>) -> CallList<'a> {
        let children = self.get_children(at);
        if children.len() <= MAX_SCANNED_CALLS {
            let is_selected =
                |&call: &usize| self.call_site(call) == Some(node) && self.list_filters(call).any(|own| own == filter);
            return CallList::Owned(children.iter().copied().filter(is_selected).collect());
        }
        let index = self.statement_calls.get_or_compute(at.head, || {
            let entries = &self.log.call(at.head).entries;
            let last_event = self.log.get_step_events(at.head).last().copied().unwrap_or(at.head);
            let next_step = entries.get(entries.partition_point(|&time| time <= last_event));
            let calls = self.list_stack_children(At { until: next_step.copied().unwrap_or(EventIndex::MAX), ..at });
            let calls = calls.filter_map(|call| Some((self.call_site(call)?.id, call)));
            Rc::new(CallIndex::new(
                calls.flat_map(|(site, call)| self.list_filters(call).map(move |filter| ((site, filter), call))),
            ))
        });
        CallList::Indexed { index, key: (node.id, filter), range: 0..children[children.len() - 1] + 1 }
    }

    /// Returns the filters that select `call`.
    fn list_filters(&self, call: usize) -> impl Iterator<Item = CallFilter<'a>> {
        let Activation { is_direct, function, .. } = self.log.calls[call];
        let filters = is_direct
            .then_some(CallFilter::Direct)
            .into_iter()
            .chain([CallFilter::All, CallFilter::Function(function)]);
        filters.chain(std::iter::once_with(move || CallFilter::Returned(self.get_return_value(call))))
    }

    /// The calls that one node of a statement made, through a library or not.
    pub fn children_at(&self, node: Cursor<'a>, at: At) -> CallList<'a> {
        self.find_calls(node, at, CallFilter::All)
    }

    /// The workspace's function that a call expression itself called.
    pub fn find_callee(&self, node: Cursor<'a>, at: At) -> Option<usize> {
        self.find_calls(node, at, CallFilter::Direct).last().copied()
    }

    pub fn get_return_value(&self, call: usize) -> Option<ValueRef<'a>> {
        self.log.token(self.log.calls[call].end.filter(|&end| self.kind(end) == EntryKind::Return)?)
    }
}
