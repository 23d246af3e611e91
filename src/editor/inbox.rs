//! The editor's requests, in order. They are read on while one is being answered, since a later one may end its second run.

use std::collections::VecDeque;

use futures::StreamExt;
use tokio::io::AsyncRead;
use tokio_util::codec::FramedRead;
use tokio_util::sync::CancellationToken;

use super::requests::is_move;
use crate::dap::{Codec, Command, FrameError, Message, Request, wire};
use crate::transport::log::{Direction, Tap};

/// `None` is the end of the input.
type Item = Option<Result<Request, FrameError>>;

pub struct Inbox<R> {
    frames: FramedRead<R, Codec>,
    waiting: VecDeque<Item>,
    tap: Tap,
}

impl<R: AsyncRead + Unpin> Inbox<R> {
    pub fn new(input: R, tap: Tap) -> Self {
        Self { frames: FramedRead::new(input, Codec), waiting: VecDeque::new(), tap }
    }

    /// It is safe to cancel.
    pub async fn next(&mut self) -> Item {
        if let Some(item) = self.waiting.pop_front() { item } else { self.read().await }
    }

    async fn read(&mut self) -> Item {
        loop {
            match self.frames.next().await?.inspect(|message| self.tap.message(Direction::Received, message)) {
                Ok(Message::Request(request)) => return Some(Ok(request)),
                Ok(_) => {}
                Err(error) => return Some(Err(error)),
            }
        }
    }

    /// Awaits `work`, and cancels the token once the editor no longer waits for it.
    pub async fn during<T>(
        &mut self,
        work: impl Future<Output = T>,
        request: Option<&Request>,
        cancel: &CancellationToken,
    ) -> T {
        let is_watch = request.is_some_and(|request| request.arguments["context"] == "watch");
        let ends_it = |item: &Item| match item {
            Some(Ok(later)) => {
                [wire::Disconnect::NAME, wire::Terminate::NAME, wire::Pause::NAME].contains(&later.command.as_str())
                    || is_watch && is_move(later)
            }
            _ => true,
        };
        let watch = async {
            while !self.waiting.iter().any(ends_it) {
                let item = self.read().await;
                self.waiting.push_back(item);
            }
            cancel.cancel();
            std::future::pending().await
        };
        tokio::select! {
            biased;
            done = work => done,
            never = watch => never,
        }
    }
}
