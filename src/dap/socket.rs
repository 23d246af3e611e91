//! Loopback sockets without Nagle's delays. Node leaves that algorithm on, in the inspector and in js-debug.

use std::io;
use std::net::Ipv4Addr;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use crate::process;

pub struct Acknowledging(OwnedReadHalf);

impl AsyncRead for Acknowledging {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.0).poll_read(context, buffer);
        process::acknowledge_now(self.0.as_ref());
        read
    }
}

pub fn split(socket: TcpStream) -> io::Result<(Acknowledging, OwnedWriteHalf)> {
    socket.set_nodelay(true)?;
    let (reader, writer) = socket.into_split();
    Ok((Acknowledging(reader), writer))
}

/// Stands between js-debug and an inspector, only to acknowledge for both at once, which saves several delays of
/// 40 ms at every pause. Returns the URL to use instead, and a task that ends with the one connection that it serves.
pub async fn relay(websocket_address: &str) -> io::Result<(Url, AbortOnDropHandle<io::Result<()>>)> {
    let join = |(reader, writer)| tokio::io::join(reader, writer);
    let mut url = Url::parse(websocket_address).map_err(io::Error::other)?;
    let mut inspector = join(split(TcpStream::connect(&*url.socket_addrs(|| None)?).await?)?);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let ours = listener.local_addr()?;
    url.set_ip_host(ours.ip()).and(url.set_port(Some(ours.port()))).map_err(|()| io::Error::other("it has no host"))?;
    let relaying = tokio::spawn(async move {
        let mut adapter = join(split(listener.accept().await?.0)?);
        drop(listener);
        tokio::io::copy_bidirectional(&mut adapter, &mut inspector).await.map(drop)
    });
    Ok((url, AbortOnDropHandle::new(relaying)))
}
