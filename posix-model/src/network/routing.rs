//! Which socket has which address. The machine has only its loopback interface.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::RangeInclusive;

use super::Network;
use super::address::Address;
use super::channel::SocketId;
use super::socket::{Kind, Socket};
use crate::errno::{EADDRINUSE, EADDRNOTAVAIL, ECONNREFUSED, EINVAL, EPROTOTYPE};
use crate::files;
use crate::posix::Posix;
use crate::table::{Result, require};

const EPHEMERAL_PORTS: RangeInclusive<u16> = 32768..=60999;

pub(super) fn loopback_like(ip: IpAddr) -> IpAddr {
    if ip.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() }
}

/// What is sent to no host in particular goes to this one.
pub(super) fn destination(address: Address) -> Address {
    match address {
        Address::Ip(to) if to.ip().is_unspecified() => {
            Address::Ip((loopback_like(to.ip()), to.port()).into())
        }
        address => address,
    }
}

impl Socket {
    pub fn ip(&self) -> Option<SocketAddr> {
        self.local.as_ref()?.ip()
    }

    /// Whether, if bound to `own`, it gets what is sent to `ip`.
    fn covers(&self, own: IpAddr, ip: IpAddr) -> bool {
        let takes_family =
            own.is_ipv4() == ip.is_ipv4() || own.is_ipv6() && !self.options.is_v6_only();
        own == ip || own.is_unspecified() && takes_family
    }

    /// The address that its packets to `to` come from.
    pub fn source_for(&self, to: &Address) -> Address {
        match (self.ip(), to.ip()) {
            (Some(own), Some(to)) if own.ip().is_unspecified() => {
                Address::Ip((loopback_like(to.ip()), own.port()).into())
            }
            _ => self.name(),
        }
    }
}

impl Network {
    /// Whether another socket keeps this one from having the address.
    pub(super) fn is_taken(&self, id: SocketId, wanted: SocketAddr) -> bool {
        let own = &self.sockets[id];
        let conflicts = |other: &Socket, held: SocketAddr| {
            let overlaps =
                own.covers(wanted.ip(), held.ip()) || other.covers(held.ip(), wanted.ip());
            let may_share = own.options.reuses_port() && other.options.reuses_port()
                || own.options.reuses_address()
                    && other.options.reuses_address()
                    && !other.is_listening();
            other.kind == own.kind && held.port() == wanted.port() && overlaps && !may_share
        };
        let mut others =
            self.sockets.iter().filter(|&(other, socket)| other != id && socket.client.is_none());
        others.any(|(_, other)| other.ip().is_some_and(|held| conflicts(other, held)))
    }

    fn free_port(&self) -> Result<u16> {
        let used: std::collections::BTreeSet<u16> =
            self.sockets.iter().filter_map(|(_, socket)| Some(socket.ip()?.port())).collect();
        Ok({ EPHEMERAL_PORTS }.find(|port| !used.contains(port)).ok_or(EADDRINUSE)?)
    }

    /// Gives an IP socket a port if it has none.
    pub(super) fn bind_implicitly(&mut self, id: SocketId) -> Result<()> {
        if let (None, Address::Ip(any)) = (&self.sockets[id].local, self.sockets[id].name()) {
            let address = Address::Ip((any.ip(), self.free_port()?).into());
            self.sockets.edit(id, |socket| socket.local = Some(address));
        }
        Ok(())
    }

    /// The listener or datagram socket that gets what `from` sends to `to`. The closest match wins,
    /// and equal ones share the senders by their ports.
    pub(super) fn route(&self, kind: Kind, from: SocketAddr, to: SocketAddr) -> Option<SocketId> {
        let closeness = |socket: &Socket| {
            let own = socket.ip().filter(|own| own.port() == to.port() && socket.kind == kind)?;
            let is_open = match kind {
                Kind::Datagram => socket.remote.as_ref().is_none_or(|only| only.ip() == Some(from)),
                _ => socket.is_listening(),
            };
            (is_open && to.ip().is_loopback() && socket.covers(own.ip(), to.ip()))
                .then(|| (socket.remote.is_some(), own.ip() == to.ip(), own.is_ipv4()))
        };
        let best = self.sockets.iter().filter_map(|(_, socket)| closeness(socket)).max()?;
        let equals = self.sockets.ids_where(|socket| closeness(socket) == Some(best));
        Some(equals[usize::from(from.port()) % equals.len()])
    }

    fn with_abstract_name(&self, kind: Kind, name: &Address) -> Option<SocketId> {
        let has_it = |socket: &Socket| {
            let is_accepted = kind != Kind::Datagram && socket.is_connected();
            socket.kind == kind && socket.local.as_ref() == Some(name) && !is_accepted
        };
        self.sockets.ids_where(has_it).first().copied()
    }
}

pub(super) fn bind(posix: &mut Posix, id: SocketId, mut address: Address) -> Result<()> {
    let network = &posix.network;
    let kind = network.sockets[id].kind;
    require(network.sockets[id].local.is_none(), EINVAL)?;
    match &mut address {
        Address::Ip(wanted) => {
            if !wanted.ip().is_loopback() && !wanted.ip().is_unspecified() {
                posix.network.refuse(*wanted);
                return Err(EADDRNOTAVAIL.into());
            }
            if wanted.port() == 0 {
                wanted.set_port(network.free_port()?);
            }
            require(!network.is_taken(id, *wanted), EADDRINUSE)?;
        }
        Address::Unix(name) if name.is_empty() => *name = format!("\0{id:05x}").as_bytes().into(),
        Address::Unix(name) if name[0] == 0 => {
            require(network.with_abstract_name(kind, &address).is_none(), EADDRINUSE)?;
        }
        Address::Unix(path) => files::name_socket(posix, path, id)?,
    }
    posix.network.sockets.edit(id, |socket| socket.local = Some(address));
    Ok(())
}

/// The Unix socket of this name.
pub(super) fn find_local(posix: &mut Posix, kind: Kind, name: &[u8]) -> Result<SocketId> {
    require(!name.is_empty(), EINVAL)?;
    let id = match name[0] {
        0 => posix.network.with_abstract_name(kind, &Address::Unix(name.into())),
        _ => files::socket_named(posix, name)?,
    };
    let id = id.ok_or(ECONNREFUSED)?;
    require(posix.network.sockets[id].kind == kind, EPROTOTYPE)?;
    Ok(id)
}
