//! The connection to the reporter. A tool that starts Vitest hands down no descriptor, so the reporter dials in.

use std::io;
use std::net::Ipv4Addr;

use futures::StreamExt;
use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use serde::Serialize;
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::codec::{Framed, LinesCodec};

const MAX_REPORT_BYTES: usize = 64 << 20;

pub(super) type Connection = Framed<TcpStream, LinesCodec>;

#[derive(Serialize)]
pub(super) struct Address {
    /// On loopback.
    port: u16,
    /// Any local program can connect, but only this user can read the file that holds this.
    token: String,
}

/// The future gives the first connection that starts with the token. The port is closed with it.
pub(super) fn listen() -> io::Result<(Address, LocalBoxFuture<'static, io::Result<Connection>>)> {
    let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let mut secret = [0; 16];
    getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
    let token = format!("{:032x}", u128::from_le_bytes(secret));
    let address = Address { port: listener.local_addr()?.port(), token: token.clone() };
    Ok((address, Box::pin(accept(TcpListener::from_std(listener)?, token))))
}

async fn accept(listener: TcpListener, token: String) -> io::Result<Connection> {
    let greet = async |mut stream: TcpStream| {
        let mut greeting = vec![0; token.len()];
        (stream.read_exact(&mut greeting).await.is_ok() && greeting == token.as_bytes()).then_some(stream)
    };
    let mut greetings = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => greetings.push(greet(accepted?.0)),
            Some(greeted) = greetings.next() => if let Some(stream) = greeted {
                stream.set_nodelay(true)?;
                return Ok(Framed::new(stream, LinesCodec::new_with_max_length(MAX_REPORT_BYTES)));
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn only_the_holder_of_the_token_gets_through() {
        let (Address { port, token }, connection) = listen().unwrap();
        let mut streams = Vec::new();
        for text in [String::new(), format!("{:32}stranger\n", ""), format!("{token}reporter\n")] {
            streams.push(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.unwrap());
            streams.last_mut().unwrap().write_all(text.as_bytes()).await.unwrap();
        }
        assert_eq!(connection.await.unwrap().next().await.unwrap().unwrap(), "reporter");
    }
}
