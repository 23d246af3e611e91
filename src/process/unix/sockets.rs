//! Loopback sockets.

use tokio::net::TcpStream;

/// Loopback as no one else spells it, and as [`std::net::Ipv4Addr`] does. macOS has no other address in `127/8`.
pub const ODD_LOOPBACK: (&str, &str) = ("127.0.0.001", "127.0.0.1");

/// Acknowledges what was just read without delay. Node's inspector has Nagle's algorithm on, so a delayed
/// acknowledgement holds back its next message for 40 ms. Linux forgets the setting, so call it after every read.
pub fn acknowledge_now(socket: &TcpStream) {
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(socket).set_tcp_quickack(true);
    #[cfg(not(target_os = "linux"))]
    let _ = socket;
}
