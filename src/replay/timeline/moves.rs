//! Where each kind of step leads.

use super::Timeline;
use super::moments::{Caller, Direction, MomentKind, Sequence, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// To the neighbouring moment, whatever call it is in.
    In(Direction),
    /// To the neighbour in this call, and past its end to the caller. At a plain stop, to its neighbouring hit.
    Over(Direction),
    /// To the caller, after this call or before it. It never leaves the test.
    Out(Direction),
}

impl Move {
    pub fn direction(self) -> Direction {
        let (Self::In(direction) | Self::Over(direction) | Self::Out(direction)) = self;
        direction
    }
}

impl Timeline {
    /// `None` if there is nowhere to go.
    pub fn go(&self, at: usize, how: Move) -> Option<usize> {
        match how {
            Move::In(direction) => self.beyond(at, direction).next(),
            Move::Over(direction) => self.over(at, direction),
            Move::Out(Direction::Forward) => self.out(at),
            Move::Out(Direction::Back) => self.back_out(at),
        }
    }

    /// The moments beyond `at`, nearest first.
    pub fn beyond(&self, at: usize, direction: Direction) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let (forward, back) = if direction == Direction::Forward { (at + 1..self.len(), 0..0) } else { (0..0, 0..at) };
        forward.chain(back.rev())
    }

    /// The neighbour in the same call. Calls interleave at every `await`, so it need not be near.
    pub fn in_call(&self, at: usize, direction: Direction) -> Option<usize> {
        self.moments.find_neighbor(self.get_call_sequence(at)?, at, direction)
    }

    /// The latest moment of the call below this one on the stack.
    pub fn caller(&self, at: usize) -> Option<usize> {
        match self.moments[at].caller? {
            Caller::Call(call) => {
                self.moments.find_neighbor(Sequence::Call { test_file: 0, call }, at, Direction::Back)
            }
            Caller::Position(position) => Some(position),
        }
    }

    /// Whether this moment only adds an outcome to a line that its call was already on.
    pub fn repeats_its_line(&self, at: usize) -> bool {
        let line = |at: usize| self.moments[at].place.line;
        self.moments[at].kind != MomentKind::Step
            && self.in_call(at, Direction::Back).is_some_and(|before| line(before) == line(at))
    }

    /// Whether both are statements that one call ran on one line.
    pub fn on_one_line(&self, one: usize, other: usize) -> bool {
        let line = |at: usize| {
            let moment = &self.moments[at];
            (moment.kind == MomentKind::Step).then_some((moment.call?, moment.sequence, moment.place.line))
        };
        line(one).is_some() && line(one) == line(other)
    }

    /// Returns the sequence of the moment at `at` if that is a call.
    fn get_call_sequence(&self, at: usize) -> Option<Sequence> {
        self.moments[at].sequence.filter(|sequence| !matches!(sequence, Sequence::Stop(_)))
    }

    /// Returns the position of the first or last moment of the call at `at`.
    fn find_call_boundary(&self, at: usize, direction: Direction) -> Option<usize> {
        self.moments.find_boundary(self.get_call_sequence(at)?, at, direction)
    }

    /// Whether a library or built-in may have made the call at `at`, and may make another. A trace does not say.
    fn is_callback(&self, at: usize) -> bool {
        let moment = &self.moments[at];
        self.replay.recording().map_or(moment.sequence.is_some(), |recording| {
            moment.call.is_some_and(|call| recording.call(call).is_ok_and(|call| !call.is_direct))
        })
    }

    fn over(&self, at: usize, direction: Direction) -> Option<usize> {
        let Some(sequence) = self.moments[at].sequence else { return self.beyond(at, direction).next() };
        if let Some(own) = self.moments.find_neighbor(sequence, at, direction) {
            return Some(own);
        }
        let outer = match direction {
            _ if matches!(sequence, Sequence::Stop(_)) => None,
            Direction::Forward => self.continuation(at),
            Direction::Back => self.caller(at),
        };
        let neighbour = self.past_callees(at, direction);
        // V8 too goes from the end of a callback to its next call, as in `items.map(price)`.
        let is_next_call = |&other: &usize| {
            let moments = [at, other].map(|at| &self.moments[at]);
            let functions = moments.map(|moment| (&moment.place.file, &moment.function, moment.depth));
            functions[0] == functions[1]
                && self.caller(at) == self.caller(other)
                && self.is_callback(at)
                && self.is_callback(other)
        };
        neighbour.filter(is_next_call).or(outer).or(neighbour).or_else(|| self.beyond(at, direction).next_back())
    }

    /// The nearest moment that is no deeper, or is a failure.
    fn past_callees(&self, at: usize, direction: Direction) -> Option<usize> {
        let depth = self.moments[at].depth.unwrap_or(u32::MAX);
        self.beyond(at, direction).find(|&other| {
            self.moments[other].kind == MomentKind::Failure || self.moments[other].depth.is_none_or(|own| own <= depth)
        })
    }

    /// The first moment after `end`, which is the last of its call, of a call that led to that one.
    fn continuation(&self, end: usize) -> Option<usize> {
        // After an `await` the stack is empty, and the call that made this one may be waiting for it.
        let outer = |&at: &usize| {
            let latest = self.moments.find_neighbor(self.moments[at].sequence?, end + 1, Direction::Back)?;
            self.caller(latest).or_else(|| self.caller(self.find_call_boundary(at, Direction::Back)?))
        };
        let mut callers = std::iter::successors(outer(&end), outer).take(self.len());
        let next = callers
            .find_map(|caller| self.moments.find_neighbor(self.moments[caller].sequence?, end, Direction::Forward))?;
        Some(next).filter(|&next| self.test_of(next) == self.test_of(end))
    }

    fn out(&self, at: usize) -> Option<usize> {
        let in_test = |&other: &usize| self.is_same_test(at, other);
        let Some(end) = self.find_call_boundary(at, Direction::Forward) else {
            return self.shallower.get_or_init(|| self.find_shallower())[at].map(|other| other as usize);
        };
        let next = || self.past_callees(end, Direction::Forward).filter(in_test);
        self.continuation(end).or_else(next).or(Some(end).filter(|&end| end > at))
    }

    /// For each moment, the next of its test with a shorter stack, or else the last of that test.
    fn find_shallower(&self) -> Vec<Option<u32>> {
        let height = |at: usize| match self.moments[at].source {
            Source::Fact(index) => self.replay.stack_height(index),
            _ => 0,
        };
        let mut found = vec![None; self.len()];
        for at in (0..self.len().saturating_sub(1)).rev() {
            let mut next = Some(at as u32 + 1);
            while let Some(other) = next.map(|other| other as usize).filter(|&other| self.is_same_test(at, other)) {
                found[at] = next;
                next = found[other].filter(|_| height(other) >= height(at).max(1));
            }
        }
        found
    }

    fn back_out(&self, at: usize) -> Option<usize> {
        let first = self.find_call_boundary(at, Direction::Back)?;
        self.caller(at).or_else(|| self.caller(first)).or(Some(first).filter(|&first| first < at))
    }

    /// A failure that is not placed in a recording does not know its attempt.
    fn is_same_test(&self, one: usize, other: usize) -> bool {
        let [one, other] = [one, other].map(|at| self.test_of(at));
        one == other || (other.attempt.is_none() && super::TestRun { attempt: None, ..one } == other)
    }
}
