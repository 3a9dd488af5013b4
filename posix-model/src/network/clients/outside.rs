//! Ends the run of a server that has no scripted client, and so would wait for ever.

use std::sync::Arc;

use forebode_engine::{Call, Reply, Time};

use super::patience::{LONG, Patience};
use crate::agent;
use crate::digest_map::DigestMap;
use crate::network::address::Address;
use crate::network::channel::{Channel, SocketId};
use crate::network::socket::{Kind, Socket};
use crate::network::{Unhashed, waiting};
use crate::posix::Posix;
use crate::table::{Outcome, Result};

pub(super) const AGENT: &str = "forebode.outside";

/// Where a program waits for clients.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Service {
    /// A TCP port or a Unix socket, as `--client` takes it.
    Stream(String),
    /// A UDP port, which no scripted client can reach.
    Datagrams(String),
}

impl Service {
    fn of(socket: &Socket) -> Service {
        let name = match socket.name() {
            Address::Ip(address) => address.port().to_string(),
            Address::Unix(name) => String::from_utf8_lossy(&name).replacen('\0', "@", 1),
        };
        if socket.kind == Kind::Datagram { Service::Datagrams(name) } else { Service::Stream(name) }
    }
}

#[derive(Clone, Default, Hash)]
pub(in crate::network) struct Outside {
    /// The sockets that offer a service, and whether the program has waited on each.
    services: DigestMap<SocketId, bool>,
    /// Of the agent, if it lives.
    patience: Option<Patience>,
    pub first_awaited: Unhashed<Option<Arc<Service>>>,
    pub has_served_itself: Unhashed<bool>,
}

impl Outside {
    /// The program itself talks to this socket. A wait on such a one is not taken for a wait for
    /// the outside, so it can be a deadlock.
    pub fn note_own_client(&mut self, id: SocketId) {
        self.has_served_itself.0 |= self.services.remove(&id).is_some();
    }

    /// For a socket that closes.
    pub fn forget(&mut self, id: SocketId) {
        self.services.remove(&id);
    }

    pub(super) fn note(
        &mut self,
        call: &mut Call<'_>,
        id: SocketId,
        is_awaited: bool,
    ) -> Result<()> {
        self.services.insert(id, is_awaited);
        if self.patience.replace(Patience::default()).is_none() {
            agent::spawn(call, AGENT, 0)?;
        }
        Ok(())
    }
}

/// The program has found none of these events.
pub(in crate::network) fn note_wait(
    posix: &mut Posix,
    call: &mut Call<'_>,
    watched: &[(Channel, u32)],
) -> Result<()> {
    let network = &posix.network;
    let is_new = |&(&id, &is_awaited): &(&SocketId, &bool)| {
        !is_awaited && waiting::covers(network, watched, Channel::Socket(id))
    };
    let new: Vec<SocketId> =
        network.outside.services.iter().filter(is_new).map(|(&id, _)| id).collect();
    if let (None, Some(&id)) = (&network.outside.first_awaited.0, new.first()) {
        posix.network.outside.first_awaited.0 = Some(Service::of(&network.sockets[id]).into());
    }
    new.into_iter().try_for_each(|id| posix.network.outside.note(call, id, true))
}

pub(super) fn watch(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let outside = &mut posix.network.outside;
    if let Some(patience) = outside.patience.as_mut().filter(|_| !outside.services.is_empty()) {
        patience.wait(call, LONG, Time::ZERO)?;
    }
    outside.patience = None;
    Ok(if outside.services.values().any(|&is_awaited| is_awaited) {
        Reply::Idle
    } else {
        Reply::FinishThread
    })
}
