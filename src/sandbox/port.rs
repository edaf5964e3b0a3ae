//! A TCP port that no other step on this machine is given.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, UdpSocket};
use std::ops::Range;

use color_eyre::eyre::{Result, eyre};

/// Below the ports that systems hand to outgoing connections, and above those that browsers refuse.
pub const RANGE: Range<u16> = 20_000..32_000;
const ATTEMPTS: usize = 200;

#[derive(Debug)]
pub struct Port {
    pub number: u16,
    /// The UDP port of the same number: a lock that every run sees, and that dies with its holder.
    _lock: UdpSocket,
}

impl Port {
    pub fn reserve() -> Result<Self> {
        (0..ATTEMPTS)
            .find_map(|_| Self::try_reserve(fastrand::u16(RANGE)))
            .ok_or_else(|| eyre!("No port from {} to {} is free for the app.", RANGE.start, RANGE.end))
    }

    fn try_reserve(number: u16) -> Option<Self> {
        let lock = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, number)).ok()?;
        let taken = TcpListener::bind((Ipv4Addr::UNSPECIFIED, number)).is_err();
        (!taken).then_some(Self { number, _lock: lock })
    }
}

/// Both addresses that `localhost` can mean.
pub fn on_loopback(port: u16) -> [SocketAddr; 2] {
    [(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]
}
