//! A connection to one inspector. It has one owner and no task of its own, so a slow reader holds the sender back.

use std::collections::{HashMap, VecDeque};
use std::marker::PhantomData;

use futures::{SinkExt, StreamExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::net::TcpStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::tungstenite::{self, Message};
use url::Url;

use super::protocol::{BindingCalled, Command, EnableNodeRuntime, Event};
use crate::process;
use crate::transport::Peer;
use crate::transport::json::{self, LoneSurrogate};
use crate::transport::log::{Direction, Tap};

const MAX_MESSAGE_BYTES: usize = 256 << 20;
/// Node corrupts its heap if one of its reads ends within a few bytes of a frame's edge. This much is read whole.
const MAX_UNANSWERED_BYTES: usize = 16 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the inspector's connection closed")]
    Closed,
    #[error("cannot connect to the inspector: {0}")]
    Connect(String),
    #[error("the inspector sent a message of over 256 MiB")]
    TooLarge,
    #[error("the inspector refused {method}: {message}")]
    Refused { method: &'static str, message: String },
    #[error("cannot read a message from the inspector: {0}")]
    Unreadable(#[from] serde_json::Error),
}

pub struct Connection {
    socket: WebSocketStream<TcpStream>,
    sent: u64,
    /// The latest command that has been answered.
    answered: u64,
    unanswered_bytes: usize,
    /// A reply's slot is made when its command is sent.
    replies: HashMap<u64, Option<Result<Box<RawValue>, String>>>,
    events: VecDeque<Event>,
    has_waited: bool,
    tap: Tap,
}

/// A command that was sent, for [`Connection::reply`].
#[must_use]
pub struct Pending<C>(u64, PhantomData<C>);

#[derive(Deserialize)]
struct Envelope<'a> {
    id: Option<u64>,
    method: Option<&'a str>,
    #[serde(borrow, alias = "result")]
    params: Option<&'a RawValue>,
    error: Option<Refused>,
}

#[derive(Deserialize)]
struct Refused {
    message: String,
}

impl Connection {
    /// Connects to a process that waits for a debugger, and returns once it does. Node gives out its address a
    /// moment earlier, and a `runIfWaitingForDebugger` that comes in that moment is lost.
    pub async fn open(address: &str) -> Result<Self, Error> {
        let open = async {
            let socket = TcpStream::connect(&*Url::parse(address)?.socket_addrs(|| None)?).await?;
            socket.set_nodelay(true)?;
            let limit = Some(MAX_MESSAGE_BYTES);
            let config =
                WebSocketConfig::default().max_frame_size(limit).max_message_size(limit).read_buffer_size(32 << 10);
            anyhow::Ok(tokio_tungstenite::client_async_with_config(address, socket, Some(config)).await?.0)
        };
        let socket = open.await.map_err(|error| Error::Connect(error.to_string()))?;
        let mut connection = Self {
            socket,
            sent: 0,
            answered: 0,
            unanswered_bytes: 0,
            replies: HashMap::new(),
            events: VecDeque::new(),
            has_waited: false,
            tap: Tap::new(Peer::Inspector),
        };
        connection.call(EnableNodeRuntime {}).await?;
        while !connection.has_waited {
            connection.read().await?;
        }
        Ok(connection)
    }

    /// Queues a command. It goes out, with any others, when something is next awaited.
    pub async fn send<C: Command>(&mut self, command: C) -> Result<Pending<C>, Error> {
        self.post(command).await?;
        self.replies.insert(self.sent, None);
        Ok(Pending(self.sent, PhantomData))
    }

    /// Queues a command whose reply, or failure, does not matter.
    pub async fn post<C: Command>(&mut self, command: C) -> Result<(), Error> {
        let mut message = json!({ "id": self.sent + 1, "method": C::METHOD, "params": command }).to_string();
        if self.unanswered_bytes + message.len() > MAX_UNANSWERED_BYTES {
            while self.answered < self.sent {
                self.read().await?;
            }
            self.unanswered_bytes = 0;
        }
        // A longer message is split near multiples of 32 KiB, so it must not end there.
        if message.len() > MAX_UNANSWERED_BYTES && (message.len() + 512) % (32 << 10) < 640 {
            message += &" ".repeat(640);
        }
        self.tap.text(Direction::Sent, &message);
        self.sent += 1;
        self.unanswered_bytes += message.len();
        self.socket.feed(Message::text(message)).await.map_err(|_| Error::Closed)
    }

    /// Events that come before the reply are kept for [`Self::next_event`].
    pub async fn reply<C: Command>(&mut self, Pending(id, _): Pending<C>) -> Result<C::Reply, Error> {
        loop {
            if let Some(reply) = self.replies.get_mut(&id).and_then(Option::take) {
                self.replies.remove(&id);
                return Ok(parse(reply.map_err(|message| Error::Refused { method: C::METHOD, message })?.get())?);
            }
            self.read().await?;
        }
    }

    pub async fn call<C: Command>(&mut self, command: C) -> Result<C::Reply, Error> {
        let pending = self.send(command).await?;
        self.reply(pending).await
    }

    /// It is safe to cancel.
    pub async fn next_event(&mut self) -> Result<Event, Error> {
        loop {
            if let Some(event) = self.queued_event() {
                return Ok(event);
            }
            self.read().await?;
        }
    }

    /// An event that came while a reply was awaited.
    pub fn queued_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    async fn read(&mut self) -> Result<(), Error> {
        // A peer that has gone may have left messages that are still worth reading.
        let _ = self.socket.flush().await;
        let message = self.socket.next().await;
        process::acknowledge_now(self.socket.get_ref());
        match message {
            Some(Ok(Message::Text(text))) => self.take(&text),
            Some(Err(tungstenite::Error::Capacity(_))) => Err(Error::TooLarge),
            Some(Ok(Message::Close(_)) | Err(_)) | None => Err(Error::Closed),
            Some(Ok(_)) => Ok(()),
        }
    }

    fn take(&mut self, text: &str) -> Result<(), Error> {
        if announces_evaluation(text) {
            return Ok(());
        }
        self.tap.text(Direction::Received, text);
        let envelope: Envelope = serde_json::from_str(text)?;
        self.answered = self.answered.max(envelope.id.unwrap_or(0));
        let body = envelope.params.map_or("{}", RawValue::get);
        if let Some(slot) = envelope.id.and_then(|id| self.replies.get_mut(&id)) {
            *slot = Some(
                envelope
                    .error
                    .map_or_else(|| Ok(envelope.params.unwrap_or(RawValue::NULL).to_owned()), |e| Err(e.message)),
            );
        }
        self.has_waited |= envelope.method == Some("NodeRuntime.waitingForDebugger");
        self.events.extend(match envelope.method {
            Some("Runtime.bindingCalled") => Some(Event::BindingCalled(parse::<BindingCalled>(body)?.payload)),
            Some("Debugger.scriptParsed") => Some(Event::ScriptParsed(parse(body)?)),
            Some("Debugger.paused") => Some(Event::Paused(parse(body)?)),
            Some("NodeRuntime.waitingForDisconnect") => Some(Event::WaitingForDisconnect),
            _ => None,
        });
        Ok(())
    }
}

fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    json::parse(text.as_bytes(), LoneSurrogate::Replace)
}

/// Each evaluation of a condition is announced as a script with no URL, and there is one for every hit.
fn announces_evaluation(text: &str) -> bool {
    let parameters = text.strip_prefix(r#"{"method":"Debugger.scriptParsed","#);
    let url = parameters.and_then(|rest| rest.split_once(r#""url":""#)).map(|(_, url)| url);
    // A custom environment's modules have no URL either, but they have source maps.
    let is_unnamed = |url: &str| url.starts_with('"') && !url.contains(r#""sourceMapURL":"data:"#);
    url.is_some_and(|url| is_unnamed(url) || url.starts_with("evaluation:"))
}
