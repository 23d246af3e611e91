//! The line-delimited transport under rmcp. It guarantees one response to each request that is not cancelled.

use std::collections::HashSet;
use std::future::{pending, ready};
use std::io;

use rmcp::model::{ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Split};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::DropGuard;

use super::message::{Incoming, decode_line, encode_error};
use crate::transport::Peer;
use crate::transport::log::{Direction, Tap};

pub struct Connection<R> {
    lines: Split<BufReader<R>>,
    /// `None` once the input has ended.
    input_guard: Option<DropGuard>,
    outgoing: mpsc::UnboundedSender<String>,
    /// Requests that rmcp has received and not answered, and that the client has not cancelled.
    pending_ids: HashSet<RequestId>,
    tap: Tap,
}

impl<R: AsyncRead + Unpin> Connection<R> {
    /// Returns the connection, and a task that ends once the connection is dropped and all of its output is written.
    ///
    /// `input_guard` is dropped as soon as `input` ends.
    pub fn open(
        input: R,
        mut output: impl AsyncWrite + Send + Unpin + 'static,
        input_guard: DropGuard,
    ) -> (Self, JoinHandle<io::Result<()>>) {
        let (outgoing, mut queue) = mpsc::unbounded_channel::<String>();
        let tap = Tap::new(Peer::Agent);
        let writer = tokio::spawn(async move {
            while let Some(line) = queue.recv().await {
                tap.text(Direction::Sent, line.as_bytes());
                output.write_all((line + "\n").as_bytes()).await?;
                output.flush().await?;
            }
            Ok(())
        });
        let lines = BufReader::new(input).split(b'\n');
        (Self { lines, input_guard: Some(input_guard), outgoing, pending_ids: HashSet::new(), tap }, writer)
    }
}

impl<R> Connection<R> {
    /// Returns the message in `line` if rmcp is to handle it. Otherwise sends the error response, if one is due.
    fn accept_line(&mut self, line: &[u8]) -> Option<ClientJsonRpcMessage> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        self.tap.text(Direction::Received, line);
        let message = match decode_line(line) {
            Incoming::Message(message) => *message,
            Incoming::Invalid(response) => {
                self.send_line(response);
                return None;
            }
            Incoming::Ignored => return None,
        };
        // rmcp would answer only one of two requests with the same id.
        if let JsonRpcMessage::Request(request) = &message
            && !self.pending_ids.insert(request.id.clone())
        {
            let error = ErrorData::invalid_request("Invalid request: a request with this `id` is still pending", None);
            self.send_error(&request.id, &error);
            return None;
        }
        if let JsonRpcMessage::Notification(notification) = &message
            && let ClientNotification::CancelledNotification(cancelled) = &notification.notification
            && let Some(id) = &cancelled.params.request_id
        {
            self.pending_ids.remove(id);
        }
        Some(message)
    }

    fn send_error(&self, id: &RequestId, error: &ErrorData) {
        self.send_line(encode_error(&json!(id).to_string(), error));
    }

    /// Discards `line` if the client has closed its end of the output.
    fn send_line(&self, line: String) {
        let _ = self.outgoing.send(line);
    }
}

impl<R: AsyncRead + Send + Unpin> Transport<RoleServer> for Connection<R> {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let answered_id = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        if let Some(id) = answered_id {
            self.pending_ids.remove(id);
        }
        ready(serde_json::to_string(&message).map(|line| self.send_line(line)).map_err(io::Error::from))
    }

    /// Reports the end of input only when no request is pending, since rmcp abandons requests 5 s after that.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while self.input_guard.is_some() {
            match self.lines.next_segment().await {
                Ok(Some(line)) => {
                    if let Some(message) = self.accept_line(&line) {
                        return Some(message);
                    }
                }
                Ok(None) | Err(_) => self.input_guard = None,
            }
        }
        // `send` borrows `self` too, so rmcp drops this future before each response and then calls `receive` again.
        if self.pending_ids.is_empty() { None } else { pending().await }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<R> Drop for Connection<R> {
    /// Answers the requests that rmcp abandoned after an interrupt.
    fn drop(&mut self) {
        let error = ErrorData::internal_error("The server shut down before the request finished", None);
        self.pending_ids.iter().for_each(|id| self.send_error(id, &error));
    }
}

#[cfg(test)]
mod tests {
    use rmcp::model::{CustomRequest, CustomResult};
    use rmcp::service::RequestContext;
    use rmcp::{ServerHandler, ServiceExt};
    use serde_json::Value;
    use tokio::io::{AsyncReadExt, duplex};
    use tokio_util::sync::CancellationToken;

    use super::*;

    const PING: &[u8] = br#"{"jsonrpc":"2.0","id":7,"method":"ping"}"#;

    struct PanickingHandler;

    impl ServerHandler for PanickingHandler {
        async fn on_custom_request(
            &self,
            _: CustomRequest,
            _: RequestContext<RoleServer>,
        ) -> Result<CustomResult, ErrorData> {
            panic!("deliberate panic")
        }
    }

    /// Passes a connection that reads `input` to `serve`, and returns the messages that it wrote.
    async fn collect_output<'a>(input: &'a [u8], serve: impl AsyncFnOnce(Connection<&'a [u8]>)) -> Vec<Value> {
        let (output, mut client) = duplex(1 << 16);
        serve(Connection::open(input, output, CancellationToken::new().drop_guard()).0).await;
        let mut text = String::new();
        client.read_to_string(&mut text).await.unwrap();
        text.lines().map(|line| line.parse().unwrap()).collect()
    }

    #[tokio::test]
    async fn end_of_input_is_reported_only_after_the_last_response() {
        let output = collect_output(PING, async |mut connection| {
            assert!(connection.receive().await.is_some());
            assert!(futures::FutureExt::now_or_never(connection.receive()).is_none());
            let response = JsonRpcMessage::error(ErrorData::invalid_params("", None), Some(RequestId::Number(7)));
            connection.send(response).await.unwrap();
            assert!(connection.receive().await.is_none());
        });
        assert_eq!(output.await.len(), 1);
    }

    #[tokio::test]
    async fn an_abandoned_request_gets_an_internal_error() {
        let output = collect_output(PING, async |mut connection| drop(connection.receive().await)).await;
        assert_eq!(json!([output[0]["id"], output[0]["error"]["code"]]), json!([7, -32603]));
    }

    #[tokio::test]
    async fn a_panicking_handler_gets_an_internal_error() {
        const INPUT: &str = concat!(
            r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","#,
            r#""capabilities":{},"clientInfo":{"name":"test","version":"1"}}}"#,
            "\n",
            r#"{"jsonrpc":"2.0","id":1,"method":"panic"}"#,
        );
        let output = collect_output(INPUT.as_bytes(), async |connection| {
            PanickingHandler.serve(connection).await.unwrap().waiting().await.unwrap();
        });
        let output = output.await;
        assert_eq!(json!([output.len(), output[1]["id"], output[1]["error"]["code"]]), json!([2, 1, -32603]));
    }
}
