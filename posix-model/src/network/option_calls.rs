//! `setsockopt` and `getsockopt`.

use forebode_engine::Call;

use super::address::Family;
use super::channel::{Channel, events};
use super::options::{
    BUFFER_SIZE, DOMAIN, ERROR, Form, IPV6, IS_LISTENING, MIN_BUFFER_SIZE, Name, PEER_CREDENTIALS,
    PROTOCOL, SEND_BUFFER, SOCKET, TCP, TYPE,
};
use super::socket::{self, Kind, Socket};
use super::waiting::notify;
use crate::call_ext::CallExt;
use crate::errno::{EDOM, EINVAL, ENOPROTOOPT, ENOTSUP};
use crate::posix::Posix;
use crate::system::{PROCESS_ID, USER_ID};
use crate::table::{Function, Outcome, Result, not_modelled, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] =
    &[ordered("setsockopt", setsockopt), ordered("getsockopt", getsockopt)];

fn form_for(socket: &Socket, name @ (level, number): Name) -> Result<Form> {
    require(level == SOCKET || socket.family.is_ip(), ENOTSUP)?;
    require(level != TCP || socket.kind == Kind::Stream, ENOPROTOOPT)?;
    require(level != IPV6 || socket.family == Family::Inet6, ENOPROTOOPT)?;
    Form::of(name)
        .ok_or_else(|| not_modelled(format!("the socket option {number} of level {level}")))
}

fn setsockopt(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (id, _) = socket::of_descriptor(posix, call.int(0))?;
    let (name, at) = ((call.int(1), call.int(2)), call.word(3));
    let form = form_for(&posix.network.sockets[id], name)?;
    require(call.int(4) >= form.size() as i32, EINVAL)?;
    let first = call.load_word(at, form.size().min(8) as u8)?;
    let value = match form {
        Form::Flag => [u64::from(first != 0), 0],
        Form::Number(_) => [first, 0],
        Form::BufferSize => [(2 * first.min(BUFFER_SIZE)).max(MIN_BUFFER_SIZE), 0],
        Form::Linger => [first >> 32 << 32 | u64::from(first as u32 != 0), 0],
        Form::Timeout => [first, call.load_word(at + 8, 8)?],
    };
    require(value[1] < 1_000_000, EDOM)?;
    let network = &mut posix.network;
    network.sockets.edit(id, |socket| socket.options.set(name, value));
    if name == SEND_BUFFER {
        notify(network, call, Channel::Socket(id), events::OUT);
    }
    returns(0)
}

fn getsockopt(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (id, _) = socket::of_descriptor(posix, call.int(0))?;
    let (name, at, size_at) = ((call.int(1), call.int(2)), call.word(3), call.word(4));
    let room = call.load_word(size_at, 4)? as i32;
    require(room >= 0, EINVAL)?;
    let (socket, int) = (&posix.network.sockets[id], |value: u64| ([value, 0], 4));
    let (words, size) = match name {
        TYPE => int(socket.kind as u64),
        DOMAIN => int(socket.family.number() as u64),
        PROTOCOL if socket.family.is_ip() => int(if socket.kind == Kind::Stream { 6 } else { 17 }),
        PROTOCOL => int(0),
        IS_LISTENING => int(socket.is_listening().into()),
        PEER_CREDENTIALS if !socket.family.is_ip() => ([PROCESS_ID | USER_ID << 32, USER_ID], 12),
        ERROR => int(posix.network.take_error(call, id).map_or(0, |error| error.code())),
        _ => (socket.options.get(name), form_for(socket, name)?.size()),
    };
    let bytes = crate::call_ext::bytes_of_words(&words).slice(0..size.min(room as usize));
    call.write(at, &bytes)?;
    call.store(size_at, 4, &(bytes.len() as u64).into())?;
    returns(0)
}
