//! Scripted clients. Each is an agent with a socket of its own, and what that gets is output.

mod outside;
mod patience;
mod player;
mod saved;
mod script;

use std::sync::Arc;

use forebode_engine::symbolic::Bytes;
use forebode_engine::{Call, Stream, ThreadId, Time};
pub use outside::Service;
pub(super) use outside::{Outside, note_wait};
use patience::Patience;
pub use script::{Client, ClientError};

use super::channel::SocketId;
use super::{Network, Unhashed};
use crate::agent;
use crate::posix::Posix;
use crate::table::{Function, Result, ordered};

pub(super) const FUNCTIONS: &[Function] =
    &[ordered(player::AGENT, player::play), ordered(outside::AGENT, outside::watch)];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Stage {
    Connecting,
    /// At this step of its script, or past the last.
    Playing(usize),
    Done,
}

#[derive(Clone, Copy, Hash)]
struct Player {
    agent: ThreadId,
    stage: Stage,
    socket: Option<SocketId>,
    has_been_offered: bool,
    /// Whether anything has come since it last sent.
    is_answered: bool,
    last_reply: Unhashed<Time>,
    patience: Patience,
}

/// As in [`crate::World::clients`], once the program offers a service.
#[derive(Clone, Default, Hash)]
pub(super) struct Clients(Arc<Vec<Player>>);

impl Clients {
    fn all_mut(&mut self) -> &mut [Player] {
        Arc::make_mut(&mut self.0).as_mut_slice()
    }

    fn get_mut(&mut self, index: usize) -> &mut Player {
        &mut self.all_mut()[index]
    }
}

/// A socket has begun to listen, or to take datagrams on a port of its choice.
pub(super) fn note_service(posix: &mut Posix, call: &mut Call<'_>, id: SocketId) -> Result<()> {
    let count = posix.world.clients.len();
    if count == 0 {
        return posix.network.outside.note(call, id, false);
    }
    for index in posix.network.clients.0.len()..count {
        let player = Player {
            agent: agent::spawn(call, player::AGENT, index as u64)?,
            stage: Stage::Connecting,
            socket: None,
            has_been_offered: false,
            is_answered: false,
            last_reply: Unhashed::default(),
            patience: Patience::default(),
        };
        Arc::make_mut(&mut posix.network.clients.0).push(player);
    }
    for index in 0..count {
        if posix.network.clients.0[index].stage == Stage::Connecting
            && player::find_listener(posix, index).is_some()
        {
            posix.network.clients.get_mut(index).has_been_offered = true;
            wake(&posix.network, call, index);
        }
    }
    Ok(())
}

pub(super) fn wake(network: &Network, call: &mut Call<'_>, index: usize) {
    call.wake_thread(network.clients.0[index].agent);
}

/// The program sends to a client. Returns whether its script may still look at the bytes.
pub(super) fn hear(
    network: &mut Network,
    call: &mut Call<'_>,
    index: usize,
    bytes: &Bytes,
) -> bool {
    call.print(Stream::Client(index as u16), bytes);
    let player = network.clients.get_mut(index);
    (player.is_answered, player.last_reply) = (true, Unhashed(call.now()));
    let is_playing = player.stage != Stage::Done;
    if is_playing {
        call.wake_thread(player.agent);
    }
    is_playing
}

/// A run that ends with a client that had nothing to connect to says nothing about the server.
pub(crate) fn unserved_client(posix: &Posix) -> Option<String> {
    let is_served = |index| {
        posix.network.clients.0.get(index).is_some_and(|player: &Player| player.has_been_offered)
    };
    let unserved = (0..posix.world.clients.len()).find(|&index| !is_served(index));
    unserved.map(|index| never_offered(posix, index))
}

fn never_offered(posix: &Posix, index: usize) -> String {
    let client = &posix.world.clients[index];
    let place =
        client.port().map_or(format!("`{}`", client.address()), |port| format!("TCP port {port}"));
    let (stream, name) = (Stream::Client(index as u16), client.name());
    format!("{stream} ({name}) cannot connect: the program never listens on {place}")
}
