//! Listening, connecting, accepting and shutting down. A connection is made at once or refused.

use forebode_engine::Call;

use super::address::{self, AF_UNSPEC, Address, Family};
use super::channel::{self, Channel, Mode, SocketId, events};
use super::socket::{self, Kind, Link, Socket};
use super::sockets::address_argument;
use super::ticket::Ticket;
use super::waiting::{self, notify};
use super::{Network, clients, routing};
use crate::call_ext::CallExt;
use crate::errno::{
    EADDRINUSE, ECONNABORTED, ECONNREFUSED, EINPROGRESS, EINVAL, EISCONN, ENETUNREACH, ENOTCONN,
    ENOTSUP,
};
use crate::files::flags::{O_CLOEXEC, O_NONBLOCK, O_RDWR};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("listen", listen),
    ordered("connect", connect),
    ordered("accept", |posix, call| accept(posix, call, 0)),
    ordered("accept4", |posix, call| {
        let flags = call.int(3);
        accept(posix, call, flags)
    }),
    ordered("shutdown", shutdown),
];

fn listen(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (id, _) = socket::of_descriptor(posix, call.int(0))?;
    let network = &mut posix.network;
    require(network.sockets[id].kind != Kind::Datagram, ENOTSUP)?;
    if network.sockets[id].is_listening() {
        return returns(0);
    }
    network.bind_implicitly(id)?;
    let socket = &network.sockets[id];
    require(socket.local.is_some() && !socket.is_connected(), EINVAL)?;
    require(!socket.ip().is_some_and(|address| network.is_taken(id, address)), EADDRINUSE)?;
    network.sockets.edit(id, |socket| socket.link = Link::Listening(im::Vector::new()));
    notify(network, call, Channel::Socket(id), 0);
    clients::note_service(posix, call, id).and(returns(0))
}

/// Connects a socket to a listener, which it reaches as `to`.
pub(super) fn establish(
    network: &mut Network,
    call: &mut Call<'_>,
    id: SocketId,
    listener: SocketId,
    to: Address,
) {
    let (from, server) = (network.sockets[id].source_for(&to), &network.sockets[listener]);
    let to = if server.family.is_ip() { to } else { server.name() };
    let accepted = network.sockets.add(Socket {
        local: Some(to.clone()),
        remote: Some(from.clone()),
        link: Link::Peer(id),
        options: server.options.clone(),
        ..Socket::new(server.family, server.kind)
    });
    network.sockets.edit(id, |socket| {
        socket.local = socket.local.as_ref().and(Some(from));
        (socket.remote, socket.link) = (Some(to), Link::Peer(accepted));
    });
    let ticket = Ticket::issue(network, call);
    network.sockets.edit(listener, |listener| {
        if let Link::Listening(backlog) = &mut listener.link {
            backlog.push_back((accepted, ticket));
        }
    });
    notify(network, call, Channel::Socket(listener), events::IN);
    notify(network, call, Channel::Socket(id), events::OUT);
}

fn connect(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (id, flags) = socket::of_descriptor(posix, call.int(0))?;
    let Socket { family, kind, is_connecting, .. } = posix.network.sockets[id];
    if kind == Kind::Datagram {
        return aim(posix, call, id).and(returns(0));
    }
    let to = routing::destination(address_argument(call, family)?);
    if is_connecting {
        return conclude(&mut posix.network, call, id).and(returns(0));
    }
    require(matches!(posix.network.sockets[id].link, Link::None), EISCONN)?;
    posix.network.bind_implicitly(id)?;
    let listener = match (&to, posix.network.sockets[id].source_for(&to)) {
        (Address::Ip(to), Address::Ip(from)) => posix.network.route(kind, from, *to),
        (Address::Unix(name), _) => Some(routing::find_local(posix, kind, name)?),
        _ => None,
    };
    let network = &mut posix.network;
    let listener = listener.filter(|&listener| network.sockets[listener].is_listening());
    if let Some(listener) = listener {
        network.outside.note_own_client(listener);
        establish(network, call, id, listener, to);
    } else if let Address::Ip(to) = to {
        network.refuse(to);
        require(to.ip().is_loopback() || !posix.world.edition.knows_the_machine(), ENETUNREACH)?;
    }
    if !family.is_ip() || flags & O_NONBLOCK == 0 {
        return require(listener.is_some(), ECONNREFUSED).and(returns(0));
    }
    network.sockets.edit(id, |socket| {
        socket.is_connecting = true;
        socket.error = listener.is_none().then_some(ECONNREFUSED);
        socket.is_output_shut = listener.is_none();
    });
    if listener.is_none() {
        socket::end_input(network, call, id);
    }
    Err(EINPROGRESS.into())
}

/// A second `connect` tells what came of one that did not wait.
fn conclude(network: &mut Network, call: &mut Call<'_>, id: SocketId) -> Result<()> {
    network.sockets.edit(id, |socket| socket.is_connecting = false);
    if network.sockets[id].is_connected() {
        return Ok(());
    }
    network.sockets.edit(id, |socket| (socket.end_of_input, socket.is_output_shut) = (None, false));
    Err(network.take_error(call, id).unwrap_or(ECONNABORTED).into())
}

/// Sets, or clears, the one address that a datagram socket talks to.
fn aim(posix: &mut Posix, call: &mut Call<'_>, id: SocketId) -> Result<()> {
    let (at, family) = (call.word(1), posix.network.sockets[id].family);
    if call.load_word(at, 2)? as i32 == AF_UNSPEC {
        posix.network.sockets.edit(id, |socket| (socket.remote, socket.link) = (None, Link::None));
    } else {
        let to = routing::destination(address_argument(call, family)?);
        let link = match &to {
            Address::Unix(name) => Link::Peer(routing::find_local(posix, Kind::Datagram, name)?),
            Address::Ip(to) if to.ip().is_loopback() => Link::None,
            Address::Ip(to) => {
                posix.network.refuse(to);
                return Err(ECONNREFUSED.into());
            }
        };
        posix.network.bind_implicitly(id)?;
        posix.network.sockets.edit(id, |socket| {
            socket.local = socket.local.as_ref().and(Some(socket.source_for(&to)));
            (socket.remote, socket.link) = (Some(to), link);
        });
    }
    notify(&mut posix.network, call, Channel::Socket(id), events::OUT);
    Ok(())
}

fn accept(posix: &mut Posix, call: &mut Call<'_>, flags: i32) -> Outcome {
    let (id, file_flags) = socket::of_descriptor(posix, call.int(0))?;
    let listener = &posix.network.sockets[id];
    require(flags & !(O_NONBLOCK | O_CLOEXEC) == 0, EINVAL)?;
    require(listener.kind != Kind::Datagram, ENOTSUP)?;
    let Link::Listening(backlog) = &listener.link else { return Err(EINVAL.into()) };
    let Some(&(accepted, ticket)) = backlog.front() else {
        let timeout = Mode::of_file(file_flags).timeout(listener.options.receive_timeout());
        return waiting::wait_for(posix, call, Channel::Socket(id), events::IN, timeout);
    };
    ticket.acquire(call);
    let [_, at, size_at] = call.words();
    if let Some(remote) = posix.network.sockets[accepted].remote.as_ref().filter(|_| at != 0) {
        address::deliver(call, &remote.encode(listener.family), at, size_at)?;
    }
    let number = channel::open(posix, O_RDWR, flags, |_| Channel::Socket(accepted))?;
    ticket.discard(call);
    posix.network.sockets.edit(id, |listener| {
        if let Link::Listening(backlog) = &mut listener.link {
            backlog.pop_front();
        }
    });
    notify(&mut posix.network, call, Channel::Socket(id), 0);
    returns(number)
}

fn shutdown(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const SHUT_RD: i32 = 0;
    const SHUT_WR: i32 = 1;
    const SHUT_RDWR: i32 = 2;
    let ((id, _), how) = (socket::of_descriptor(posix, call.int(0))?, call.int(1));
    require((SHUT_RD..=SHUT_RDWR).contains(&how), EINVAL)?;
    let network = &mut posix.network;
    let socket = network.sockets[id].clone();
    if socket.is_listening() {
        if how != SHUT_WR {
            socket::stop_listening(network, call, id);
            notify(network, call, Channel::Socket(id), events::ALL);
        }
        return returns(0);
    }
    // Linux refuses an unconnected UDP socket too, but still wakes its readers.
    require(
        socket.is_connected() || socket.kind == Kind::Datagram || !socket.family.is_ip(),
        ENOTCONN,
    )?;
    if how != SHUT_WR {
        socket::end_input(network, call, id);
        let is_local_stream = socket.family == Family::Unix && socket.kind != Kind::Datagram;
        if let Some(peer) = socket.peer().filter(|_| is_local_stream) {
            socket::shut_output(network, call, peer);
        }
    }
    if how != SHUT_RD {
        socket::shut_output(network, call, id);
    }
    require(socket.is_connected() || !socket.family.is_ip(), ENOTCONN).and(returns(0))
}
