//! The life of one client: it connects, follows its script, and lingers for the last replies.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::Range;

use forebode_engine::{Call, Fault, Reply, Stream, Time, ViolationKind, Wait, WaitKey};

use super::patience::{BRIEF, LONG, Patience, SHORT};
use super::script::{Directive, Step};
use super::{Player, Stage, never_offered};
use crate::errno::EINVAL;
use crate::input::Part;
use crate::network::address::{Address, Family};
use crate::network::channel::SocketId;
use crate::network::socket::{self, Kind, Socket};
use crate::network::{Network, connections, routing, transfer};
use crate::posix::Posix;
use crate::table::{Outcome, Result};

pub(super) const AGENT: &str = "forebode.client";
/// Clients connect from the ports above those that the program is given.
const FIRST_PORT: u16 = 61000;

pub(super) fn play(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (index, world) = (call.word(1) as usize, posix.world.clone());
    let steps = world.clients.get(index).ok_or(EINVAL)?.steps();
    let mut has_acted = false;
    loop {
        let Player { stage, socket, .. } = *posix.network.clients.0.get(index).ok_or(EINVAL)?;
        let acts = match stage {
            Stage::Playing(at) => steps.get(at).is_some_and(|step| {
                matches!(step.directive, Directive::Send(_) | Directive::Close)
            }),
            _ => stage == Stage::Connecting,
        };
        // The program may run between any two things that it can see.
        if acts && std::mem::replace(&mut has_acted, true) {
            return Ok(Reply::Block(Wait { key: WaitKey::Sleep, deadline: Some(call.now()) }));
        }
        let next = match (stage, socket) {
            (Stage::Connecting, _) => connect(posix, call, index)?,
            (Stage::Playing(at), Some(id)) => match steps.get(at) {
                Some(step) if follow(posix, call, index, id, step)? => Stage::Playing(at + 1),
                Some(_) => Stage::Playing(steps.len()),
                None => linger(&mut posix.network, call, index, id).and(Ok(Stage::Done))?,
            },
            (Stage::Playing(_), None) => Stage::Done,
            (Stage::Done, _) => return retire(&mut posix.network, call, index),
        };
        // A server that is busy with one client may keep the others waiting.
        let players = posix.network.clients.all_mut();
        players
            .iter_mut()
            .filter(|other| !other.is_answered)
            .for_each(|other| other.patience.renew());
        (players[index].stage, players[index].patience) = (next, Patience::default());
    }
}

/// The socket that listens for a client, and the address by which it is reached.
pub(super) fn find_listener(posix: &mut Posix, index: usize) -> Option<(SocketId, Address)> {
    let client = &posix.world.clients[index];
    let Some(port) = client.port() else {
        let address = client.address();
        let name = address.strip_prefix('@').map_or(address.to_owned(), |name| format!("\0{name}"));
        let id = routing::find_local(posix, Kind::Stream, name.as_bytes()).ok()?;
        let listener = &posix.network.sockets[id];
        return listener.is_listening().then(|| (id, listener.name()));
    };
    let bound = posix.network.sockets.iter().filter_map(|(_, socket)| Some(socket.ip()?.ip()));
    let usual: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    usual.into_iter().chain(bound).find_map(|ip| {
        let to = SocketAddr::new(ip, port);
        Some((posix.network.route(Kind::Stream, source(index, to), to)?, Address::Ip(to)))
    })
}

fn source(index: usize, to: SocketAddr) -> SocketAddr {
    SocketAddr::new(routing::loopback_like(to.ip()), FIRST_PORT.wrapping_add(index as u16))
}

fn connect(posix: &mut Posix, call: &mut Call<'_>, index: usize) -> Result<Stage> {
    let Some((listener, to)) = find_listener(posix, index) else {
        let player = posix.network.clients.get_mut(index);
        player.patience.wait(call, LONG, Time::ZERO)?;
        return if player.has_been_offered || !posix.world.edition.guesses() {
            Ok(Stage::Done)
        } else {
            Err(Fault::unsupported(never_offered(posix, index)).into())
        };
    };
    let network = &mut posix.network;
    let family = to.ip().map_or(Family::Unix, |_| network.sockets[listener].family);
    let local = to.ip().map(|to| Address::Ip(source(index, to)));
    let id = network.sockets.add(Socket {
        local,
        client: Some(index),
        ..Socket::new(family, Kind::Stream)
    });
    connections::establish(network, call, id, listener, to);
    let player = network.clients.get_mut(index);
    (player.socket, player.has_been_offered) = (Some(id), true);
    Ok(Stage::Playing(0))
}

/// Returns whether the script goes on, which it does not once the server has hung up.
fn follow(
    posix: &mut Posix,
    call: &mut Call<'_>,
    index: usize,
    id: SocketId,
    step: &Step,
) -> Result<bool> {
    let network = &mut posix.network;
    match &step.directive {
        Directive::Send(range) => return Ok(send(posix, call, index, id, range.clone())),
        Directive::Expect(text) => return expect(posix, call, index, id, step, Some(text)),
        Directive::Wait => return expect(posix, call, index, id, step, None),
        &Directive::Pause(length) => network.clients.get_mut(index).patience.sleep(call, length)?,
        Directive::Close => {
            discard_replies(network, call, id);
            network.clients.get_mut(index).socket = None;
            socket::close(network, call, id);
        }
    }
    Ok(true)
}

/// It never blocks: what the server has no room for is taken to wait on the client's side.
fn send(
    posix: &mut Posix,
    call: &mut Call<'_>,
    index: usize,
    id: SocketId,
    range: Range<usize>,
) -> bool {
    let (socket, world) = (&posix.network.sockets[id], &posix.world);
    let Some(peer) = socket.peer().filter(|_| !socket.is_output_shut) else { return false };
    let bytes = world.read(
        call,
        Part::Client(index),
        range.start,
        &world.clients[index].sent[range.clone()],
    );
    if !range.is_empty() {
        posix.network.clients.get_mut(index).is_answered = false;
        transfer::deliver(&mut posix.network, call, (id, peer), bytes, None);
    }
    true
}

fn discard_replies(network: &mut Network, call: &mut Call<'_>, id: SocketId) {
    network.sockets.edit(id, |socket| socket.inbox.consume(call, usize::MAX));
}

/// Waits for `text` or, if there is none, for any reply.
fn expect(
    posix: &mut Posix,
    call: &mut Call<'_>,
    index: usize,
    id: SocketId,
    step: &Step,
    text: Option<&[u8]>,
) -> Result<bool> {
    let network = &mut posix.network;
    let (inbox, player) = (&network.sockets[id].inbox, network.clients.0[index]);
    let reply = inbox.present_bytes();
    let end = match text {
        Some(text) => memchr::memmem::find(&reply, text).map(|at| at + text.len()),
        None => (player.is_answered && !reply.is_empty()).then_some(reply.len()),
    };
    // The end of a reply that does not match may be the start of one that does.
    let passed = end.unwrap_or(reply.len().saturating_sub(text.map_or(0, |text| text.len() - 1)));
    if passed > 0 {
        inbox.peek(call, passed);
        network.sockets.edit(id, |socket| socket.inbox.consume(call, passed));
    }
    if end.is_some() || network.sockets[id].end_of_input.is_some() {
        return Ok(end.is_some());
    }
    // A server may rightly have no answer to bytes that the script does not have.
    let is_owed =
        !player.is_answered && !posix.world.clients.iter().any(|client| client.is_varied());
    let others_will_act = network.clients.0.iter().zip(&posix.world.clients).any(|(other, client)| {
        matches!(other.stage, Stage::Playing(at) if matches!(client.steps().get(at), Some(Step { directive: Directive::Pause(_), .. })))
    });
    let patience = &mut network.clients.get_mut(index).patience;
    if is_owed && others_will_act {
        patience.renew();
    }
    patience.wait(call, if is_owed { LONG } else { SHORT }, player.last_reply.0)?;
    if is_owed {
        let (stream, name) = (Stream::Client(index as u16), posix.world.clients[index].name());
        let wanted =
            text.map_or("a reply".to_owned(), |text| format!("\"{}\"", text.escape_ascii()));
        let detail = format!(
            "{stream} waits for {wanted} at {name}:{}, but the server has sent it nothing, and only waits or spins",
            step.line
        );
        return Err(ViolationKind::Deadlock.with(detail).into());
    }
    discard_replies(network, call, id);
    Ok(true)
}

/// Many servers drop a connection at its end of file, so that comes only once they are idle.
fn linger(network: &mut Network, call: &mut Call<'_>, index: usize, id: SocketId) -> Result<()> {
    discard_replies(network, call, id);
    if network.sockets[id].end_of_input.is_none() {
        let player = network.clients.get_mut(index);
        player.patience.wait(call, BRIEF, player.last_reply.0)?;
    }
    socket::shut_output(network, call, id);
    Ok(())
}

/// The last client stays to end the run.
fn retire(network: &mut Network, call: &mut Call<'_>, index: usize) -> Outcome {
    let players = &network.clients.0;
    if players.iter().any(|player| player.stage != Stage::Done) {
        return Ok(Reply::FinishThread);
    }
    let is_open = |id| network.sockets[id].end_of_input.is_none();
    let is_owed =
        players.iter().any(|player| !player.is_answered && player.socket.is_some_and(is_open));
    let news = players.iter().map(|player| player.last_reply.0).max().unwrap_or_default();
    network.clients.get_mut(index).patience.wait(call, if is_owed { LONG } else { BRIEF }, news)?;
    Ok(Reply::Idle)
}
