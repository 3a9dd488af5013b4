//! Moving bytes into and out of pipes and sockets. Symbolic bytes stay symbolic.

use std::ops::Range;

use forebode_engine::Call;
use forebode_engine::symbolic::Bytes;

use super::address::{Address, Family};
use super::channel::{Channel, Mode, SocketId, events};
use super::socket::{Kind, Link, PIPE_BUF};
use super::ticket::Ticket;
use super::waiting::{self, notify, wait_for};
use super::{Network, clients, routing};
use crate::errno::{ECONNREFUSED, EDESTADDRREQ, EINVAL, EMSGSIZE, ENOTCONN, EPERM, EPIPE};
use crate::files::{Buffers, Target};
use crate::posix::Posix;
use crate::signals;
use crate::table::{Result, not_modelled, require};

const MAX_UDP_SIZE: u64 = 65507;
/// An event of our own: a socket's full inbox has room again.
const DRAINED: u32 = 1 << 24;

#[derive(Default)]
pub(super) struct Received {
    pub bytes: Bytes,
    /// Before a message was cut to fit.
    pub size: u64,
    pub sender: Option<Address>,
}

/// What has arrived, up to `size` bytes or one message. Nothing means that the input has ended.
pub(super) fn receive(
    posix: &mut Posix,
    call: &mut Call<'_>,
    id: SocketId,
    size: u64,
    mode: Mode,
) -> Result<Received> {
    let network = &mut posix.network;
    let socket = &network.sockets[id];
    let Some(first) = socket.inbox.messages().next() else {
        // That error is for the next write.
        if socket.error != Some(EPIPE)
            && let Some(error) = network.take_error(call, id)
        {
            return Err(error.into());
        }
        let socket = &network.sockets[id];
        if let Some(end) = socket.end_of_input {
            end.acquire(call);
            return Ok(Received::default());
        }
        let unconnected = if socket.family.is_ip() { ENOTCONN } else { EINVAL };
        require(socket.is_connected() || socket.kind == Kind::Datagram, unconnected)?;
        let timeout = mode.timeout(socket.options.receive_timeout());
        return wait_for(posix, call, Channel::Socket(id), events::IN, timeout);
    };
    let is_stream = socket.kind == Kind::Stream;
    let received = if is_stream {
        let bytes = socket.inbox.peek(call, size as usize);
        Received { size: bytes.len() as u64, bytes, sender: None }
    } else {
        first.ticket.acquire(call);
        let bytes = first.bytes.slice(0..first.bytes.len().min(size as usize));
        Received { bytes, size: first.bytes.len() as u64, sender: first.sender.clone() }
    };
    let taken = if is_stream { received.bytes.len() } else { first.bytes.len() };
    let parcels = socket.inbox.parcels(taken);
    if mode.only_peeks && !parcels.is_empty() {
        return Err(not_modelled("peeking at a message that carries descriptors"));
    }
    if !mode.only_peeks {
        network.loose.extend(parcels);
        let mut stalled = match socket.kind {
            Kind::Datagram => network.sockets.ids_where(|other| other.peer() == Some(id)),
            _ => socket.peer().into_iter().collect(),
        };
        stalled.retain(|&sender| !network.is_writable(sender));
        network.sockets.edit(id, |socket| match is_stream {
            true => socket.inbox.consume(call, received.bytes.len()),
            false => socket.inbox.pop(call),
        });
        notify(network, call, Channel::Socket(id), if is_stream { 0 } else { DRAINED });
        stalled.retain(|&sender| network.is_writable(sender));
        stalled
            .iter()
            .for_each(|&sender| notify(network, call, Channel::Socket(sender), events::OUT));
    }
    Ok(received)
}

/// Puts bytes into a socket's inbox, whether or not it has room.
pub(super) fn deliver(
    network: &mut Network,
    call: &mut Call<'_>,
    (from, to): (SocketId, SocketId),
    bytes: Bytes,
    sender: Option<Address>,
) {
    if network.sockets[to]
        .client
        .is_some_and(|client| !clients::hear(network, call, client, &bytes))
    {
        return;
    }
    let (ticket, parcels) = (Ticket::issue(network, call), std::mem::take(&mut network.loose));
    network.sockets.edit(to, |socket| socket.inbox.push(bytes, sender, ticket, parcels));
    notify(network, call, Channel::Socket(to), events::IN);
    if !network.is_writable(from) {
        notify(network, call, Channel::Socket(from), 0);
    }
}

/// Returns how many bytes were sent: all, unless the call may not wait or is cut short.
pub(super) fn send(
    posix: &mut Posix,
    call: &mut Call<'_>,
    id: SocketId,
    buffers: &Buffers,
    to: Option<Address>,
    mode: Mode,
) -> Result<u64> {
    let (size, socket) = (buffers.size(), &posix.network.sockets[id]);
    if socket.kind != Kind::Stream {
        return send_message(posix, call, id, buffers, to, mode).and(Ok(size));
    }
    let is_pipe = socket.family.is_pipe();
    if is_pipe && size == 0 {
        return Ok(0);
    }
    let least = if is_pipe && size <= PIPE_BUF as u64 { size } else { size.min(1) };
    let mut done = waiting::progress(call).min(size);
    loop {
        let room = match room(posix, call, id, least, mode) {
            Ok(room) => room,
            Err(stop) => return waiting::stop_after(call, done, stop),
        };
        let end = size.min(done.saturating_add(room));
        let bytes = gather(&posix.network, call, id, buffers, done..end)?;
        if !bytes.is_empty() {
            pass_on(&mut posix.network, call, id, bytes);
        }
        done = end;
        if done == size {
            return Ok(size);
        }
    }
}

/// Whether the descriptor is of a pipe or socket that leads to the program itself.
pub(crate) fn stays_inside(posix: &Posix, descriptor: i32) -> bool {
    let target = posix.descriptors.get(descriptor).map(|file| file.target);
    matches!(target, Ok(Target::Channel(Channel::Socket(id))) if !leads_to_client(&posix.network, id))
}

fn leads_to_client(network: &Network, id: SocketId) -> bool {
    network.sockets[id].peer().is_some_and(|peer| network.sockets[peer].client.is_some())
}

/// Reads what a connected socket sends. It is output only if a scripted client gets it.
fn gather(
    network: &Network,
    call: &mut Call<'_>,
    id: SocketId,
    buffers: &Buffers,
    range: Range<u64>,
) -> Result<Bytes> {
    match leads_to_client(network, id) {
        true => buffers.gather(call, range),
        false => buffers.gather_in_passing(call, range),
    }
}

/// Writes for a `FILE`, whose own buffer is taken to hold what the pipe or socket cannot.
pub(crate) fn write_whole(
    posix: &mut Posix,
    call: &mut Call<'_>,
    channel: Channel,
    flags: i32,
    bytes: Bytes,
) -> Result<()> {
    match channel {
        Channel::Socket(id) if posix.network.sockets[id].kind == Kind::Stream => {
            if !bytes.is_empty() {
                room(posix, call, id, 1, Mode::of_file(flags))?;
                pass_on(&mut posix.network, call, id, bytes);
            }
            Ok(())
        }
        _ => Err(not_modelled("writing a stream to a descriptor that takes messages")),
    }
}

/// How much a connected socket may send now, once that is `least`.
fn room(
    posix: &mut Posix,
    call: &mut Call<'_>,
    id: SocketId,
    least: u64,
    mode: Mode,
) -> Result<u64> {
    let network = &mut posix.network;
    if network.sockets[id].family.is_ip()
        && let Some(error) = network.take_error(call, id).filter(|&error| error != EPIPE)
    {
        return Err(error.into());
    }
    let socket = &network.sockets[id];
    require(socket.is_connected() || socket.family != Family::Unix, ENOTCONN)?;
    if socket.is_output_shut || !socket.is_connected() {
        if socket.peer().is_none() {
            socket.observe(call, events::HANG_UP, false);
        }
        if mode.raises_sigpipe && socket.kind == Kind::Stream {
            signals::raise_in_caller(posix, call, signals::SIGPIPE)?;
        }
        return Err(EPIPE.into());
    }
    let room =
        socket.peer().map_or(usize::MAX, |peer| socket.room_in(&network.sockets[peer])) as u64;
    if room >= least {
        return Ok(room);
    }
    let timeout = mode.timeout(socket.options.send_timeout());
    wait_for(posix, call, Channel::Socket(id), events::OUT, timeout)
}

fn pass_on(network: &mut Network, call: &mut Call<'_>, id: SocketId, bytes: Bytes) {
    match network.sockets[id].peer() {
        Some(peer) => deliver(network, call, (id, peer), bytes, None),
        // A TCP peer that has closed answers with a reset.
        None => {
            network
                .sockets
                .edit(id, |socket| (socket.is_output_shut, socket.error) = (true, Some(EPIPE)));
            notify(network, call, Channel::Socket(id), events::ALL);
        }
    }
}

fn send_message(
    posix: &mut Posix,
    call: &mut Call<'_>,
    id: SocketId,
    buffers: &Buffers,
    to: Option<Address>,
    mode: Mode,
) -> Result<()> {
    let (size, socket) = (buffers.size(), posix.network.sockets[id].clone());
    let most =
        if socket.family.is_ip() { MAX_UDP_SIZE } else { socket.options.send_buffer() as u64 };
    require(size <= most, EMSGSIZE)?;
    if socket.kind == Kind::Packets {
        room(posix, call, id, 1, mode)?;
        let bytes = gather(&posix.network, call, id, buffers, 0..size)?;
        pass_on(&mut posix.network, call, id, bytes);
        return Ok(());
    }
    if let Some(error) = posix.network.take_error(call, id) {
        return Err(error.into());
    }
    require(!socket.is_output_shut, EPIPE)?;
    let receiver = match (to, &socket.link) {
        (Some(Address::Unix(name)), _) => routing::find_local(posix, Kind::Datagram, &name)?,
        (None, Link::Peer(peer)) => *peer,
        (None, Link::Broken) => return Err(ECONNREFUSED.into()),
        (None, _) if !socket.family.is_ip() => return Err(ENOTCONN.into()),
        (to, _) => {
            let to = routing::destination(to.or(socket.remote).ok_or(EDESTADDRREQ)?);
            let bytes = buffers.gather(call, 0..size)?;
            return send_udp(&mut posix.network, call, id, &to, bytes);
        }
    };
    let target = &posix.network.sockets[receiver];
    require(target.peer().is_none_or(|only| only == id), EPERM)?;
    require(target.end_of_input.is_none(), EPIPE)?;
    if socket.room_in(target) == 0 {
        let timeout = mode.timeout(socket.options.send_timeout());
        return wait_for(posix, call, Channel::Socket(receiver), DRAINED, timeout);
    }
    let bytes = buffers.gather_in_passing(call, 0..size)?;
    deliver(&mut posix.network, call, (id, receiver), bytes, socket.local);
    Ok(())
}

/// A datagram that nobody takes, or has room for, is lost. Only a connected sender hears of it.
fn send_udp(
    network: &mut Network,
    call: &mut Call<'_>,
    id: SocketId,
    to: &Address,
    bytes: Bytes,
) -> Result<()> {
    network.bind_implicitly(id)?;
    let from = network.sockets[id].source_for(to);
    let receiver =
        from.ip().zip(to.ip()).and_then(|(from, to)| network.route(Kind::Datagram, from, to));
    if let (None, Some(to)) = (receiver, to.ip()) {
        network.refuse(to);
    }
    match receiver {
        Some(receiver) if network.sockets[id].room_in(&network.sockets[receiver]) > 0 => {
            network.outside.note_own_client(receiver);
            deliver(network, call, (id, receiver), bytes, Some(from));
        }
        None if network.sockets[id].is_connected() => {
            network.sockets.edit(id, |socket| socket.error = Some(ECONNREFUSED));
            notify(network, call, Channel::Socket(id), events::ERROR);
        }
        _ => {}
    }
    Ok(())
}
