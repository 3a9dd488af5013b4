//! Socket options. Those that only tune a real network are kept, and have no effect.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

/// A level and a name.
pub(super) type Name = (i32, i32);

pub(super) const SOCKET: i32 = 1;
const IP: i32 = 0;
pub(super) const TCP: i32 = 6;
pub(super) const IPV6: i32 = 41;

const REUSE_ADDRESS: Name = (SOCKET, 2);
pub(super) const TYPE: Name = (SOCKET, 3);
pub(super) const ERROR: Name = (SOCKET, 4);
pub(super) const SEND_BUFFER: Name = (SOCKET, 7);
const RECEIVE_BUFFER: Name = (SOCKET, 8);
const LINGER: Name = (SOCKET, 13);
const REUSE_PORT: Name = (SOCKET, 15);
pub(super) const PEER_CREDENTIALS: Name = (SOCKET, 17);
const RECEIVE_TIMEOUT: Name = (SOCKET, 20);
const SEND_TIMEOUT: Name = (SOCKET, 21);
pub(super) const IS_LISTENING: Name = (SOCKET, 30);
pub(super) const PROTOCOL: Name = (SOCKET, 38);
pub(super) const DOMAIN: Name = (SOCKET, 39);
const V6_ONLY: Name = (IPV6, 26);

/// Linux's default, and also the most that an ordinary user may ask for.
pub(super) const BUFFER_SIZE: u64 = 212_992;
pub(super) const MIN_BUFFER_SIZE: u64 = 4608;

#[derive(Clone, Copy)]
pub(super) enum Form {
    Flag,
    /// With its default.
    Number(u64),
    BufferSize,
    Linger,
    Timeout,
}

impl Form {
    pub fn of(name: Name) -> Option<Form> {
        Some(match name {
            REUSE_ADDRESS | REUSE_PORT | V6_ONLY => Form::Flag,
            SEND_BUFFER | RECEIVE_BUFFER => Form::BufferSize,
            LINGER => Form::Linger,
            RECEIVE_TIMEOUT | SEND_TIMEOUT => Form::Timeout,
            // `SO_DONTROUTE`, `SO_BROADCAST`, `SO_KEEPALIVE` and `SO_OOBINLINE`; `TCP_NODELAY`,
            // `TCP_CORK` and `TCP_QUICKACK`; `IP_FREEBIND`.
            (SOCKET, 5 | 6 | 9 | 10) | (TCP, 1 | 3 | 12) | (IP, 15) => Form::Flag,
            // `SO_PRIORITY`; `TCP_DEFER_ACCEPT`, `TCP_USER_TIMEOUT`, `TCP_FASTOPEN` and
            // `TCP_NOTSENT_LOWAT`; `IP_TOS`; `IPV6_TCLASS`.
            (SOCKET, 12) | (TCP, 9 | 18 | 23 | 25) | (IP, 1) | (IPV6, 67) => Form::Number(0),
            // `IP_TTL` and `IPV6_UNICAST_HOPS`.
            (IP, 2) | (IPV6, 16) => Form::Number(64),
            // The hops and the loop of multicast, in IPv4 and in IPv6. Nothing can join a group.
            (IP, 33 | 34) | (IPV6, 18 | 19) => Form::Number(1),
            // And its interface.
            (IP, 32) | (IPV6, 17) => Form::Number(0),
            // `TCP_KEEPIDLE`, `TCP_KEEPINTVL` and `TCP_KEEPCNT`.
            (TCP, 4) => Form::Number(7200),
            (TCP, 5) => Form::Number(75),
            (TCP, 6) => Form::Number(9),
            _ => return None,
        })
    }

    pub fn size(self) -> usize {
        match self {
            Form::Linger => 8,
            Form::Timeout => 16,
            _ => 4,
        }
    }
}

/// The values that were set, as the words that `getsockopt` gives.
#[derive(Clone, Default, Hash)]
pub(super) struct Options(Arc<BTreeMap<Name, [u64; 2]>>);

impl Options {
    pub fn set(&mut self, name: Name, value: [u64; 2]) {
        Arc::make_mut(&mut self.0).insert(name, value);
    }

    pub fn get(&self, name: Name) -> [u64; 2] {
        self.0.get(&name).copied().unwrap_or_else(|| match Form::of(name) {
            Some(Form::Number(default)) => [default, 0],
            Some(Form::BufferSize) => [BUFFER_SIZE, 0],
            _ => [0; 2],
        })
    }

    fn timeout(&self, name: Name) -> Option<Duration> {
        let [seconds, microseconds] = self.get(name);
        Some(Duration::new(seconds, 1000 * microseconds as u32)).filter(|time| !time.is_zero())
    }

    pub fn receive_timeout(&self) -> Option<Duration> {
        self.timeout(RECEIVE_TIMEOUT)
    }

    pub fn send_timeout(&self) -> Option<Duration> {
        self.timeout(SEND_TIMEOUT)
    }

    pub fn send_buffer(&self) -> usize {
        self.get(SEND_BUFFER)[0] as usize
    }

    pub fn reuses_address(&self) -> bool {
        self.get(REUSE_ADDRESS)[0] != 0
    }

    pub fn reuses_port(&self) -> bool {
        self.get(REUSE_PORT)[0] != 0
    }

    pub fn is_v6_only(&self) -> bool {
        self.get(V6_ONLY)[0] != 0
    }

    /// Whether it lingers for no time, so that closing it resets the connection.
    pub fn resets(&self) -> bool {
        self.get(LINGER)[0] == 1
    }
}
