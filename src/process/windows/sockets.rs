//! Loopback sockets.

use tokio::net::TcpStream;

/// Loopback as no one else spells it, and as [`std::net::Ipv4Addr`] does. Windows refuses leading zeros.
pub const ODD_LOOPBACK: (&str, &str) = ("127.86.73.84", "127.86.73.84");

/// Acknowledges without delay. Node's inspector has Nagle's algorithm on, so a delayed acknowledgement holds back
/// its next message.
pub fn acknowledge_now(socket: &TcpStream) {
    let _ = socket2::SockRef::from(socket).set_tcp_ack_frequency(1);
}
