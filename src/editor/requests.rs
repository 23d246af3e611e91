//! Answers the requests about an open replay.

use anyhow::{Context, bail};

use super::breakpoints::Breakpoints;
use super::console::ConsoleCommand;
use super::custom::{self, Goto, LineTexts, Ranges, Rows};
use super::player::{Motion, Player, STALE, THREAD};
use crate::capture::Control;
use crate::dap::{Command, Outbox, Request, wire};
use crate::facts::printable;
use crate::replay::timeline::{Direction, Move};

/// One request, and all that it may need.
pub struct Exchange<'a> {
    pub request: &'a Request,
    pub outbox: &'a Outbox,
    pub player: &'a mut Player,
    pub breakpoints: &'a mut Breakpoints,
    /// Of any second run that it takes.
    pub control: &'a Control,
}

pub fn arguments<C: Command>(request: &Request) -> anyhow::Result<C> {
    request.arguments().with_context(|| format!("The arguments of `{}` are wrong", C::NAME))
}

pub fn say(outbox: &Outbox, category: &str, text: &str) {
    let output = text.lines().map(|line| format!("{}\n", printable(line))).collect();
    outbox.event(wire::Output { output, category: Some(category.into()) });
}

/// Whether a request asks for a move.
pub fn is_move(request: &Request) -> bool {
    motion(request).is_some() || request.command == Goto::NAME
}

fn motion(request: &Request) -> Option<anyhow::Result<Motion>> {
    use Direction::{Back, Forward};
    // The finest step, an `instruction`, is one recorded moment.
    let step = |how: Move, granularity: Option<String>| match granularity.as_deref() {
        Some("instruction") => Motion::Step(Move::In(how.direction())),
        Some("line") => Motion::Line(how),
        _ => Motion::Step(how),
    };
    Some(match request.command.as_str() {
        wire::Continue::NAME => arguments(request).map(|_: wire::Continue| Motion::Run(Forward)),
        wire::ReverseContinue::NAME => arguments(request).map(|_: wire::ReverseContinue| Motion::Run(Back)),
        wire::Next::NAME => arguments(request).map(|next: wire::Next| step(Move::Over(Forward), next.granularity)),
        wire::StepBack::NAME => arguments(request).map(|back: wire::StepBack| step(Move::Over(Back), back.granularity)),
        wire::StepIn::NAME => arguments(request).map(|into: wire::StepIn| step(Move::In(Forward), into.granularity)),
        wire::StepOut::NAME => arguments(request).map(|_: wire::StepOut| Motion::Step(Move::Out(Forward))),
        _ => return None,
    })
}

impl Exchange<'_> {
    pub async fn answer(mut self) -> anyhow::Result<()> {
        let (request, control) = (self.request, self.control);
        if let Some(motion) = motion(request) {
            return self.go(motion?).await;
        }
        match request.command.as_str() {
            wire::StackTrace::NAME => self.reply(|player, asked: wire::StackTrace| Ok(player.stack(&asked))),
            wire::Scopes::NAME => self.reply(|player, asked: wire::Scopes| player.scopes(&asked)),
            wire::GetSource::NAME => self.reply(|player, asked: wire::GetSource| player.source(&asked)),
            wire::ExceptionInfo::NAME => self.reply(|player, _: wire::ExceptionInfo| player.exception()),
            wire::Variables::NAME => {
                let variables = self.player.variables(&arguments(request)?, control).await?;
                self.reply(|_, _: wire::Variables| Ok(variables))
            }
            wire::Evaluate::NAME => self.evaluate(arguments(request)?).await,
            wire::DataBreakpointInfo::NAME => {
                let offer = self.offer_data(arguments(request)?);
                self.reply(|_, _: wire::DataBreakpointInfo| Ok(offer))
            }
            wire::Pause::NAME => {
                self.outbox.reply(request, wire::Empty {});
                self.outbox.event(self.player.stopped("pause", self.breakpoints, Direction::Forward));
                Ok(())
            }
            Goto::NAME => self.jump(arguments(request)?, String::new()).await,
            custom::Calls::NAME => {
                self.reply(|player, asked: custom::Calls| Ok(Rows { rows: player.call_rows(&asked)? }))
            }
            custom::Failures::NAME => {
                self.reply(|player, _: custom::Failures| Ok(Rows { rows: player.failure_rows() }))
            }
            custom::Origin::NAME => {
                self.reply(|player, asked: custom::Origin| Ok(Rows { rows: player.link_rows(&player.origin(&asked)?) }))
            }
            custom::InlineValues::NAME => self
                .reply(|player, asked: custom::InlineValues| Ok(LineTexts { values: player.inline_values(&asked)? })),
            custom::NotRun::NAME => {
                self.reply(|player, asked: custom::NotRun| Ok(Ranges { ranges: player.not_run(&asked) }))
            }
            other => bail!("A replay does not support `{}`.", printable(other)),
        }
    }

    fn reply<C: Command>(self, answer: impl FnOnce(&mut Player, C) -> anyhow::Result<C::Reply>) -> anyhow::Result<()> {
        self.outbox.reply(self.request, answer(self.player, arguments(self.request)?)?);
        Ok(())
    }

    async fn evaluate(&mut self, asked: wire::Evaluate) -> anyhow::Result<()> {
        // A watch must not move: each stop evaluates it again.
        let is_typed = matches!(asked.context.as_deref(), None | Some("repl"));
        match ConsoleCommand::parse(&asked.expression).filter(|_| is_typed).transpose()? {
            Some(ConsoleCommand::Go(motion)) => self.go(motion).await,
            Some(ConsoleCommand::Step(step)) => self.jump(Goto::Step(step), String::new()).await,
            Some(ConsoleCommand::Origin(expression)) => {
                let links = self.player.origin(&custom::Origin {
                    expression,
                    frame_id: asked.frame_id,
                    ..Default::default()
                })?;
                let rows = self.player.link_rows(&links);
                let inputs = rows
                    .iter()
                    .flat_map(|row| &row.children)
                    .map(|input| format!("  from {} = {}", input.label, input.description));
                let lines =
                    rows.iter().map(|row| format!("{}  {}", row.label, row.tooltip.as_deref().unwrap_or_default()));
                self.jump(Goto::Step(links[links.len() - 1].step), lines.chain(inputs).collect::<Vec<_>>().join("\n"))
                    .await
            }
            None => {
                self.outbox.reply(self.request, self.player.evaluate(&asked, self.control).await?);
                Ok(())
            }
        }
    }

    async fn go(&mut self, motion: Motion) -> anyhow::Result<()> {
        let problems =
            self.breakpoints.prepare(&self.player.timeline, Some((&self.player.rerun_context, self.control))).await;
        anyhow::ensure!(!self.control.cancel.is_cancelled(), "The move was interrupted.");
        let arrival = self.player.go(motion, self.breakpoints)?;
        self.acknowledge(String::new());
        let lines = problems.iter().chain(&arrival.output).map(String::as_str).chain(arrival.edge);
        lines.for_each(|line| say(self.outbox, "console", line));
        let stopped = self.player.stopped("step", self.breakpoints, arrival.direction);
        self.outbox
            .event(wire::Stopped { description: arrival.edge.map(String::from).or(stopped.description), ..stopped });
        Ok(())
    }

    /// A request to step implies that the thread ran, and no other does.
    fn acknowledge(&self, result: String) {
        match self.request.command.as_str() {
            wire::Evaluate::NAME => self.outbox.reply(self.request, wire::Evaluated { result, ..Default::default() }),
            _ => self.outbox.reply(self.request, wire::Empty {}),
        }
        if motion(self.request).is_none() {
            self.outbox.event(wire::Resumed { thread_id: THREAD });
        }
    }

    async fn jump(&mut self, goal: Goto, result: String) -> anyhow::Result<()> {
        let timeline = &self.player.timeline;
        match goal {
            Goto::Step(step) if timeline.replay.recording().is_none() => {
                let found = timeline.moments.iter().position(|moment| moment.step == step && step > 0);
                self.player.jump(found.with_context(|| format!("The replay has no step {step}."))?)?;
            }
            Goto::Step(step) if !timeline.replay.recorded()?.is_kept(step)? => self.reopen(step).await?,
            Goto::Step(step) => self.player.jump(timeline.position_of_step(step)?)?,
            Goto::Call(call) => self.player.jump(timeline.position_of_call(call)?)?,
            Goto::Failure(requested) => {
                let found = timeline.find_failure(|index| index == requested);
                self.player.jump(found.context("The replay has no such failure.")?)?;
            }
        }
        self.acknowledge(result);
        self.outbox.event(self.player.stopped("goto", self.breakpoints, Direction::Forward));
        Ok(())
    }

    async fn reopen(&mut self, step: u64) -> anyhow::Result<()> {
        let reopened = self.player.rerun_context.rerun(self.control).reopen(&self.player.timeline.replay, step).await?;
        self.player.turn_to(reopened, step)?;
        say(
            self.outbox,
            "console",
            "That step was only counted, so its test file ran again. The session goes on in that run.",
        );
        let ended =
            self.breakpoints.data.clear().into_iter().map(|id| wire::Breakpoint { id: Some(id), ..Default::default() });
        let lines =
            self.breakpoints.bind_all(&self.player.timeline, &self.player.rerun_context.workspace, self.player.dialect);
        ended
            .chain(lines)
            .for_each(|breakpoint| self.outbox.event(wire::BreakpointChanged { reason: "changed".into(), breakpoint }));
        Ok(())
    }

    fn offer_data(&mut self, asked: wire::DataBreakpointInfo) -> wire::DataOffer {
        let mut offer = || {
            let (home, path) = match asked.variables_reference.filter(|&reference| reference > 0) {
                Some(container) => self
                    .player
                    .tree
                    .home(container)
                    .zip(self.player.tree.path(container, &asked.name))
                    .context(STALE)?,
                None => (self.player.frame(asked.frame_id)?, asked.name.trim().into()),
            };
            let viewpoint = self.player.timeline.viewpoint(home.at, home.frame)?;
            anyhow::Ok((self.breakpoints.data.offer(&self.player.timeline, &viewpoint, &path)?, path))
        };
        match offer() {
            Ok((id, path)) => wire::DataOffer {
                data_id: Some(id.to_string()),
                description: format!(
                    "{}{}",
                    printable(&path),
                    self.breakpoints.data.caveat(id).map(|text| format!(". {text}")).unwrap_or_default()
                ),
                access_types: Some(vec!["write".into()]),
            },
            Err(error) => wire::DataOffer { description: error.to_string(), ..Default::default() },
        }
    }
}
