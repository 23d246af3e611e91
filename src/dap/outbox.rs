//! The sending half of a connection, for either side: it numbers messages and writes them in order.

use std::sync::{Arc, Mutex};

use futures::StreamExt;
use futures::channel::mpsc;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::io::AsyncWrite;
use tokio::task::JoinHandle;
use tokio_util::codec::FramedWrite;

use super::{Codec, Command, Event, EventBody, FrameError, Message, Request, Response};
use crate::transport::log::{Direction, Tap};

/// Sending never waits and never fails. A lost connection shows on the reading side.
#[derive(Clone)]
pub struct Outbox {
    last_seq: Arc<Mutex<u64>>,
    queue: mpsc::UnboundedSender<Message>,
    tap: Tap,
}

/// What an editor is to make of a failed request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    Quiet,
    /// It is shown prominently.
    Shown,
    /// The request can be sent again at the next stop.
    NotStopped,
}

impl Outbox {
    /// The task ends, and closes the writer, once every clone is dropped and all is written.
    pub(crate) fn new(
        writer: impl AsyncWrite + Send + 'static,
        tap: Tap,
    ) -> (Self, JoinHandle<Result<(), FrameError>>) {
        let (queue, messages) = mpsc::unbounded();
        (
            Self { last_seq: Arc::default(), queue, tap },
            tokio::spawn(messages.map(Ok).forward(FramedWrite::new(writer, Codec))),
        )
    }

    /// Returns the request's number.
    pub(super) fn request<C: Command>(&self, arguments: &C) -> u64 {
        self.send(|seq| Message::Request(Request { seq, command: C::NAME.into(), arguments: json!(arguments) }))
    }

    pub fn event<E: EventBody>(&self, body: E) {
        self.send(|seq| Message::Event(Event { seq, event: E::NAME.into(), body: json!(body) }));
    }

    pub fn reply(&self, request: &Request, body: impl Serialize) {
        self.respond(request, None, json!(body));
    }

    pub fn refuse(&self, request: &Request, message: &str, failure: Failure) {
        let show_user = failure == Failure::Shown;
        // Braces in `format` would be read as placeholders. A leading `_` would mark the text as fit for telemetry.
        let error = if message.contains('{') {
            json!({ "id": 1, "format": "{text}", "variables": { "text": message }, "showUser": show_user })
        } else {
            json!({ "id": 1, "format": message, "showUser": show_user })
        };
        let short = if failure == Failure::NotStopped { "notStopped" } else { message };
        self.respond(request, Some(short.into()), json!({ "error": error }));
    }

    fn respond(&self, request: &Request, message: Option<String>, body: Value) {
        let (request_seq, command, success) = (request.seq, request.command.clone(), message.is_none());
        self.send(|seq| Message::Response(Response { seq, request_seq, success, command, message, body }));
    }

    fn send(&self, numbered: impl FnOnce(u64) -> Message) -> u64 {
        let mut seq = self.last_seq.lock().expect("no holder panics");
        *seq += 1;
        let message = numbered(*seq);
        self.tap.message(Direction::Sent, &message);
        let _ = self.queue.unbounded_send(message);
        *seq
    }
}
