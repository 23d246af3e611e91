//! One connection to a debug adapter: any number of requests at once, and what the adapter sends unasked.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use futures::{Stream, StreamExt, TryStreamExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{mpsc, oneshot};
use tokio_util::codec::FramedRead;

use super::message::typed;
use super::{Codec, Command, Error, Event, FrameError, Message, Outbox, Request, Response};
use crate::transport::Peer;
use crate::transport::log::{Direction, Tap};

/// The connection closes when the last clone is dropped.
#[derive(Clone)]
pub struct Client {
    outbox: Outbox,
    state: SharedState,
}

#[derive(Debug)]
pub enum Incoming {
    Event(Event),
    /// A reverse request. Answer it through [`Client::outbox`].
    Request(Request),
}

/// It ends when the connection does. [`Client::closed`] then says why.
pub type Inbox = mpsc::UnboundedReceiver<Incoming>;

#[derive(Default)]
struct State {
    pending: HashMap<u64, oneshot::Sender<Response>>,
    ended: Option<String>,
}

#[derive(Clone, Default)]
struct SharedState(Arc<Mutex<State>>);

impl SharedState {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no holder panics")
    }

    fn closed(&self) -> Error {
        Error::Closed(self.lock().ended.clone().unwrap_or_default())
    }
}

impl Client {
    pub fn new(
        reader: impl AsyncRead + Send + Unpin + 'static,
        writer: impl AsyncWrite + Send + 'static,
    ) -> (Self, Inbox) {
        let (incoming, inbox) = mpsc::unbounded_channel();
        let tap = Tap::new(Peer::JsDebug);
        let client = Self { outbox: Outbox::new(writer, tap).0, state: SharedState::default() };
        let frames =
            FramedRead::new(reader, Codec).inspect_ok(move |message| tap.message(Direction::Received, message));
        tokio::spawn(read(frames, client.state.clone(), incoming));
        (client, inbox)
    }

    /// Sends at once, whether or not the answer is awaited. It sets no deadline.
    pub fn request<C: Command>(&self, arguments: &C) -> impl Future<Output = Result<C::Reply, Error>> + use<C> {
        let (sender, response) = oneshot::channel();
        // The lock is held while sending, so the response cannot come before its request is known.
        let mut state = self.state.lock();
        if state.ended.is_none() {
            state.pending.insert(self.outbox.request(arguments), sender);
        }
        let state = self.state.clone();
        async move {
            let response: Response = response.await.map_err(|_| state.closed())?;
            if !response.success {
                return Err(Error::Refused { command: C::NAME, message: response.failure() });
            }
            typed(&response.body).map_err(|error| Error::Malformed { name: C::NAME, problem: error.to_string() })
        }
    }

    pub fn outbox(&self) -> &Outbox {
        &self.outbox
    }

    /// Why the connection ended, once it has.
    pub fn closed(&self) -> Error {
        self.state.closed()
    }
}

async fn read(
    mut frames: impl Stream<Item = Result<Message, FrameError>> + Unpin,
    state: SharedState,
    incoming: mpsc::UnboundedSender<Incoming>,
) {
    let why = loop {
        match frames.next().await {
            Some(Ok(Message::Event(event))) => drop(incoming.send(Incoming::Event(event))),
            Some(Ok(Message::Request(request))) => drop(incoming.send(Incoming::Request(request))),
            Some(Ok(Message::Response(response))) => {
                if let Some(asker) = state.lock().pending.remove(&response.request_seq) {
                    let _ = asker.send(response);
                }
            }
            Some(Err(error)) => break error.to_string(),
            None => break "the adapter closed it".into(),
        }
    };
    *state.lock() = State { pending: HashMap::new(), ended: Some(why) };
}
