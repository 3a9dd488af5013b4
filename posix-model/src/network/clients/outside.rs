//! Ends the run of a server that has no scripted client, and so would wait for ever.

use forebode_engine::{Call, Reply, Time};

use super::patience::{LONG, Patience};
use crate::agent;
use crate::digest_map::DigestMap;
use crate::network::channel::Channel;
use crate::network::socket::SocketId;
use crate::network::waiting;
use crate::posix::Posix;
use crate::table::{Outcome, Result};

pub(super) const AGENT: &str = "forebode.outside";

#[derive(Clone, Default, Hash)]
pub(in crate::network) struct Outside {
    /// The sockets that offer a service, and whether the program has waited on each.
    services: DigestMap<SocketId, bool>,
    /// Of the agent, if it lives.
    patience: Option<Patience>,
}

impl Outside {
    /// For a socket that closes, or that the program itself talks to. A wait on such a one is not
    /// taken for a wait for the outside, so it can be a deadlock.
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
