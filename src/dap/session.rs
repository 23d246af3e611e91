//! js-debug's sessions. The root session only finds the program; a child session debugs it.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Map, Value, json};
use tokio::net::TcpStream;
use tokio_util::task::AbortOnDropHandle;

use super::{Client, Command, Error, Event, Failure, Inbox, Incoming, socket, wire};

const ATTACH_WAIT: Duration = Duration::from_secs(60);
const LINGER: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default)]
pub struct Attach {
    /// The inspector's `ws://` URL.
    pub websocket_address: String,
    /// It must be canonical: under a link, js-debug stops on wrong lines.
    pub cwd: PathBuf,
    /// One entry for each source file.
    pub breakpoints: Vec<wire::SetBreakpoints>,
    /// Further js-debug options, which win over ours.
    pub options: Map<String, Value>,
}

/// A child session. Dropping it detaches. Continue first: a worker thread that is paused then stays paused.
pub struct Session {
    pub client: Client,
    inbox: Inbox,
    address: SocketAddr,
    /// js-debug ends a child when its root's connection closes.
    _root: Option<Box<Session>>,
    /// Its end takes js-debug off the inspector at once.
    _relay: Option<AbortOnDropHandle<std::io::Result<()>>>,
}

pub enum Notice {
    Event(Event),
    /// The program started a thread or process, which waits until its session is opened.
    Child(Child),
}

pub struct Child {
    address: SocketAddr,
    configuration: Map<String, Value>,
}

impl wire::SetBreakpoints {
    pub fn in_file(path: &Path, breakpoints: Vec<wire::SourceBreakpoint>) -> Self {
        let source = wire::Source { path: Some(path.to_string_lossy().into()), ..Default::default() };
        Self { source, breakpoints: Some(breakpoints), lines: None }
    }
}

impl Session {
    pub(super) async fn attach(address: SocketAddr, attach: &Attach) -> Result<Self, Error> {
        let relay = socket::relay(&attach.websocket_address).await;
        let (relayed, mut relaying) =
            relay.map_err(|error| Error::Attach(format!("the inspector cannot be reached: {error}")))?;
        let defaults = [
            ("type", json!("pwa-node")),
            ("request", json!("attach")),
            ("websocketAddress", json!(relayed.as_str())),
            ("cwd", json!(attach.cwd.to_string_lossy())),
            ("sourceMaps", json!(true)),
        ];
        let defaults = defaults.into_iter().map(|(name, value)| (name.to_owned(), value));
        let configuration = defaults.chain(attach.options.clone()).collect();
        let (root, child) = within_deadline(async {
            let mut root = Self::configure(address, &[]).await?;
            // A success may be held back until the child is open, so only a failure is waited for.
            let attached = root.client.request(&wire::Attach { configuration });
            let child = tokio::select! {
                biased;
                Err(error) = attached => Err(error),
                child = root.first_child() => child,
                _ = &mut relaying => Err(Error::Attach("the inspector closed the connection".into())),
            };
            Ok((root, child?))
        })
        .await?;
        let mut session = child.open(&attach.breakpoints).await?;
        (session._root, session._relay) = (Some(Box::new(root)), Some(relaying));
        Ok(session)
    }

    /// The next event or child. The error means that the connection has ended. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Notice, Error> {
        loop {
            let request = match self.inbox.recv().await.ok_or_else(|| self.client.closed())? {
                Incoming::Event(event) => return Ok(Notice::Event(event)),
                Incoming::Request(request) => request,
            };
            match request.arguments::<wire::StartDebugging>() {
                Ok(wire::StartDebugging { configuration, .. }) if request.command == wire::StartDebugging::NAME => {
                    self.client.outbox().reply(&request, wire::Empty {});
                    return Ok(Notice::Child(Child { address: self.address, configuration }));
                }
                _ => self.client.outbox().refuse(&request, "vitrace does not support this request", Failure::Quiet),
            }
        }
    }

    /// All that comes before `attach`.
    async fn configure(address: SocketAddr, breakpoints: &[wire::SetBreakpoints]) -> Result<Self, Error> {
        let halves = TcpStream::connect(address).await.and_then(socket::split);
        let (reader, writer) = halves.map_err(|error| Error::Closed(error.to_string()))?;
        let (client, inbox) = Client::new(reader, writer);
        let mut session = Self { client, inbox, address, _root: None, _relay: None };
        let initialize = wire::Initialize {
            adapter_id: "pwa-node".into(),
            client_id: Some("vitrace".into()),
            lines_start_at1: Some(true),
            columns_start_at1: Some(true),
            path_format: Some("path".into()),
            supports_variable_type: Some(true),
            supports_variable_paging: Some(true),
            supports_start_debugging_request: Some(true),
        };
        session.client.request(&initialize).await?;
        while !matches!(session.next().await?, Notice::Event(event) if event.is::<wire::Initialized>()) {}
        for file in breakpoints {
            session.client.request(file).await?;
        }
        session.client.request(&wire::ConfigurationDone {}).await?;
        Ok(session)
    }

    async fn first_child(&mut self) -> Result<Child, Error> {
        loop {
            match self.next().await? {
                Notice::Child(child) => return Ok(child),
                Notice::Event(event) if event.is::<wire::Terminated>() => {
                    return Err(Error::Attach("the program ended, or its inspector could not be reached".into()));
                }
                Notice::Event(_) => {}
            }
        }
    }
}

/// The whole server crashes if it writes to a connection that we have just closed, and it goes on writing for a
/// moment after it has answered `disconnect`. So the connection outlives the session.
impl Drop for Session {
    fn drop(&mut self) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let client = self.client.clone();
        let disconnected = client.request(&wire::Disconnect { terminate_debuggee: Some(false) });
        runtime.spawn(async move {
            let _ = within_deadline(disconnected).await;
            tokio::time::sleep(LINGER).await;
            drop(client);
        });
    }
}

impl Child {
    /// Breakpoints belong to one session: those of its parent never fire here.
    pub async fn open(self, breakpoints: &[wire::SetBreakpoints]) -> Result<Session, Error> {
        within_deadline(async {
            let session = Session::configure(self.address, breakpoints).await?;
            session.client.request(&wire::Attach { configuration: self.configuration }).await?;
            Ok(session)
        })
        .await
    }
}

async fn within_deadline<T>(steps: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let outcome = tokio::time::timeout(ATTACH_WAIT, steps).await;
    outcome.unwrap_or_else(|_| Err(Error::Attach(format!("it gave no answer in {ATTACH_WAIT:?}"))))
}
