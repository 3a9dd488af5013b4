//! The state of one socket. An end of a pipe is one too, of a family of its own.

use forebode_engine::Call;

use super::address::{Address, Family};
use super::channel::{Channel, SocketId, events};
use super::options::Options;
use super::queue::Queue;
use super::ticket::Ticket;
use super::waiting::notify;
use super::{Network, clients};
use crate::errno::{ECONNRESET, EINVAL, ENOTSOCK, Errno};
use crate::files::Target;
use crate::posix::Posix;
use crate::table::{Result, require};

/// A write to a pipe of up to this size is never split, and with this much room a socket is writable.
pub(super) const PIPE_BUF: usize = 4096;
const PIPE_CAPACITY: usize = 65536;
const MAX_DATAGRAMS: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Stream = 1,
    Datagram = 2,
    /// Connected as a stream is, but keeping the bounds of messages.
    Packets = 5,
}

#[derive(Clone, Hash)]
pub(super) enum Link {
    None,
    /// The connections that have not been accepted.
    Listening(im::Vector<(SocketId, Ticket)>),
    Peer(SocketId),
    /// The peer has closed.
    Broken,
}

#[derive(Clone, Hash)]
pub(super) struct Socket {
    pub family: Family,
    pub kind: Kind,
    pub local: Option<Address>,
    pub remote: Option<Address>,
    pub link: Link,
    pub inbox: Queue,
    /// The close or shutdown after which nothing more arrives.
    pub end_of_input: Option<Ticket>,
    pub is_output_shut: bool,
    /// For the next call to report.
    pub error: Option<Errno>,
    /// A `connect` gave `EINPROGRESS`, and none has told its result yet.
    pub is_connecting: bool,
    pub options: Options,
    /// The index of the scripted client whose end this is.
    pub client: Option<usize>,
}

impl Socket {
    pub fn new(family: Family, kind: Kind) -> Socket {
        Socket {
            family,
            kind,
            local: None,
            remote: None,
            link: Link::None,
            inbox: Queue::default(),
            end_of_input: None,
            is_output_shut: false,
            error: None,
            is_connecting: false,
            options: Options::default(),
            client: None,
        }
    }

    pub fn peer(&self) -> Option<SocketId> {
        if let Link::Peer(peer) = self.link { Some(peer) } else { None }
    }

    pub fn is_listening(&self) -> bool {
        matches!(self.link, Link::Listening(_))
    }

    pub fn is_connected(&self) -> bool {
        matches!(self.link, Link::Peer(_) | Link::Broken) || self.remote.is_some()
    }

    pub fn name(&self) -> Address {
        self.local.clone().unwrap_or_else(|| self.family.no_address())
    }

    /// How many more bytes it may leave with `receiver`. A scripted client reads all the time.
    pub fn room_in(&self, receiver: &Socket) -> usize {
        let capacity =
            if self.family.is_pipe() { PIPE_CAPACITY } else { self.options.send_buffer() };
        match receiver.client {
            Some(_) => usize::MAX,
            None if self.kind != Kind::Stream && receiver.inbox.count() >= MAX_DATAGRAMS => 0,
            None => capacity.saturating_sub(receiver.inbox.size()),
        }
    }

    /// A level needs only the oldest write to hold, and an edge comes from the newest.
    pub fn observe(&self, call: &mut Call<'_>, reported: u32, is_edge: bool) {
        if reported & events::IN != 0 {
            let mut messages = self.inbox.messages().map(|message| message.ticket);
            let oldest = match &self.link {
                Link::Listening(backlog) => backlog.front().map(|&(_, ticket)| ticket),
                _ => messages.next().or(self.end_of_input),
            };
            let newest = messages.next_back().filter(|_| is_edge);
            oldest.into_iter().chain(newest).for_each(|ticket| ticket.acquire(call));
        }
        if reported & (events::ALWAYS | events::READ_HANG_UP) != 0 {
            self.end_of_input.inspect(|ticket| ticket.acquire(call));
        }
    }

    pub fn unread_size(&self, call: &mut Call<'_>) -> Result<u64> {
        require(!self.is_listening(), EINVAL)?;
        let counted = if self.kind == Kind::Datagram { 1 } else { usize::MAX };
        self.inbox.messages().take(counted).for_each(|message| message.ticket.acquire(call));
        Ok(match self.inbox.messages().next() {
            Some(first) if self.kind == Kind::Datagram => first.bytes.len(),
            _ => self.inbox.size(),
        } as u64)
    }
}

impl Network {
    pub(super) fn is_writable(&self, id: SocketId) -> bool {
        let socket = &self.sockets[id];
        socket.peer().is_none_or(|peer| socket.room_in(&self.sockets[peer]) >= PIPE_BUF)
    }

    pub(super) fn socket_readiness(&self, id: SocketId) -> u32 {
        use events::*;
        let when = |holds: bool, events: u32| if holds { events } else { 0 };
        let socket = &self.sockets[id];
        let (has_ended, is_shut) = (socket.end_of_input.is_some(), socket.is_output_shut);
        let input = when(!socket.inbox.is_empty(), IN);
        let output = when(is_shut || self.is_writable(id), OUT);
        match (&socket.link, socket.family) {
            (_, Family::PipeReader) => input | when(has_ended, HANG_UP),
            (_, Family::PipeWriter) => output | when(is_shut, ERROR),
            (Link::Listening(backlog), _) => when(!backlog.is_empty(), IN),
            (link, _) => {
                let is_unconnected = matches!(link, Link::None) && socket.kind != Kind::Datagram;
                let hang_up = when(is_unconnected || has_ended && is_shut, HANG_UP);
                let end = when(has_ended, IN | READ_HANG_UP);
                input | output | hang_up | end | when(socket.error.is_some(), ERROR)
            }
        }
    }

    /// Connects two new sockets to each other.
    pub(super) fn add_pair(&mut self, [first, second]: [Socket; 2]) -> [SocketId; 2] {
        let first = self.sockets.add(first);
        let second = self.sockets.add(Socket { link: Link::Peer(first), ..second });
        self.sockets.edit(first, |socket| socket.link = Link::Peer(second));
        [first, second]
    }

    /// Gives the pending error to the caller, who thereby learns of the close behind it.
    pub(super) fn take_error(&mut self, call: &mut Call<'_>, id: SocketId) -> Option<Errno> {
        let error = self.sockets[id].error?;
        self.sockets[id].observe(call, events::ERROR, false);
        self.sockets.edit(id, |socket| socket.error = None);
        notify(self, call, Channel::Socket(id), 0);
        Some(error)
    }
}

/// The socket that a descriptor stands for, and the flags of its open file.
pub(super) fn of_descriptor(posix: &Posix, number: i32) -> Result<(SocketId, i32)> {
    let file = posix.descriptors.get(number)?;
    match file.target {
        Target::Channel(Channel::Socket(id)) if !posix.network.is_pipe(id) => Ok((id, file.flags)),
        _ => Err(ENOTSOCK.into()),
    }
}

/// Nothing more will arrive at this socket, because of what the caller does.
pub(super) fn end_input(network: &mut Network, call: &mut Call<'_>, id: SocketId) {
    if network.sockets[id].end_of_input.is_none() {
        let ticket = Ticket::issue(network, call);
        network.sockets.edit(id, |socket| socket.end_of_input = Some(ticket));
    }
    notify(network, call, Channel::Socket(id), events::ALL);
    network.sockets[id].client.inspect(|&client| clients::wake(network, call, client));
}

pub(super) fn shut_output(network: &mut Network, call: &mut Call<'_>, id: SocketId) {
    network.sockets.edit(id, |socket| socket.is_output_shut = true);
    notify(network, call, Channel::Socket(id), events::ALL);
    let socket = &network.sockets[id];
    if let Some(peer) = socket.peer().filter(|_| socket.kind != Kind::Datagram) {
        end_input(network, call, peer);
    }
}

/// Resets the connections that wait for a listener.
pub(super) fn stop_listening(network: &mut Network, call: &mut Call<'_>, id: SocketId) {
    network.outside.forget(id);
    let Link::Listening(backlog) = network.sockets[id].link.clone() else { return };
    network.sockets.edit(id, |socket| socket.link = Link::None);
    for (waiting, ticket) in backlog {
        ticket.discard(call);
        disconnect(network, call, waiting, true);
    }
}

pub(super) fn close(network: &mut Network, call: &mut Call<'_>, id: SocketId) {
    stop_listening(network, call, id);
    let socket = &network.sockets[id];
    let is_abrupt = !socket.inbox.is_empty() || socket.family.is_ip() && socket.options.resets();
    disconnect(network, call, id, is_abrupt && !socket.family.is_pipe());
}

fn disconnect(network: &mut Network, call: &mut Call<'_>, id: SocketId, is_abrupt: bool) {
    if network.sockets[id].kind == Kind::Datagram {
        for sender in network.sockets.ids_where(|other| other.peer() == Some(id)) {
            network.sockets.edit(sender, |sender| sender.link = Link::Broken);
            if sender != id {
                notify(network, call, Channel::Socket(sender), events::OUT);
            }
        }
    } else if let Some(peer) = network.sockets[id].peer() {
        network.sockets.edit(peer, |peer| {
            peer.link = Link::Broken;
            // Over TCP, only the answer to its next write tells a peer that nobody reads.
            peer.is_output_shut |= is_abrupt || !peer.family.is_ip();
            peer.error = is_abrupt.then_some(ECONNRESET).or(peer.error);
        });
        end_input(network, call, peer);
    }
    if let Some(socket) = network.sockets.remove(id) {
        network.loose.extend(socket.inbox.parcels(usize::MAX));
        let tickets = socket.inbox.messages().map(|message| message.ticket);
        tickets.chain(socket.end_of_input).for_each(|ticket| ticket.discard(call));
    }
}
