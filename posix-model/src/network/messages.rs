//! `send`, `recv` and their kin.

use forebode_engine::Call;

use super::address::{self, Address, Family};
use super::channel::{Mode, SocketId};
use super::socket::{self, Kind};
use super::transfer::{self, Received};
use super::{rights, waiting};
use crate::call_ext::CallExt;
use crate::files::Buffers;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, not_modelled, ordered, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("send", |posix, call| sendto(posix, call, 0, 0)),
    ordered("sendto", |posix, call| {
        let (to, size) = (call.word(4), call.int(5) as u64);
        sendto(posix, call, to, size)
    }),
    ordered("sendmsg", sendmsg),
    ordered("recv", |posix, call| recvfrom(posix, call, 0, 0)),
    ordered("recvfrom", |posix, call| {
        let (from, size_at) = (call.word(4), call.word(5));
        recvfrom(posix, call, from, size_at)
    }),
    ordered("recvmsg", recvmsg),
];

const MSG_PEEK: i32 = 0x2;
const MSG_CTRUNC: i32 = 0x8;
const MSG_TRUNC: i32 = 0x20;
const MSG_DONTWAIT: i32 = 0x40;
const MSG_WAITALL: i32 = 0x100;
const MSG_NOSIGNAL: i32 = 0x4000;
const MSG_CMSG_CLOEXEC: i32 = 0x4000_0000;
/// `MSG_DONTROUTE`, `MSG_EOR` and `MSG_CONFIRM`.
const HINTS: i32 = 0x4 | 0x80 | 0x800;
const MSG_MORE: i32 = 0x8000;

/// Offsets in a `struct msghdr`.
const NAME_SIZE: u64 = 8;
const VECTOR: u64 = 16;
const VECTOR_SIZE: u64 = 24;
const CONTROL: u64 = 32;
const CONTROL_SIZE: u64 = 40;
const FLAGS: u64 = 48;

/// The socket in the first argument, and how these flags have it used.
fn prepare(posix: &Posix, call: &mut Call<'_>, flags: i32) -> Result<(SocketId, Mode)> {
    let (id, file_flags) = socket::of_descriptor(posix, call.int(0))?;
    let by_kind = match posix.network.sockets[id].kind {
        Kind::Stream if flags & MSG_WAITALL != 0 => MSG_MORE,
        Kind::Stream => MSG_MORE | MSG_PEEK,
        _ => MSG_TRUNC | MSG_PEEK,
    };
    let unknown =
        flags & !(MSG_DONTWAIT | MSG_WAITALL | MSG_NOSIGNAL | MSG_CMSG_CLOEXEC | HINTS | by_kind);
    if unknown != 0 {
        return Err(not_modelled(format!("this transfer with the flags {unknown:#x}")));
    }
    let mode = Mode {
        may_wait: Mode::of_file(file_flags).may_wait && flags & MSG_DONTWAIT == 0,
        only_peeks: flags & MSG_PEEK != 0,
        raises_sigpipe: flags & MSG_NOSIGNAL == 0,
    };
    Ok((id, mode))
}

fn send(
    posix: &mut Posix,
    call: &mut Call<'_>,
    buffers: &Buffers,
    flags: i32,
    (at, size): (u64, u64),
) -> Outcome {
    let (id, mode) = prepare(posix, call, flags)?;
    let socket = &posix.network.sockets[id];
    let is_addressed = at != 0 && size != 0 && socket.kind == Kind::Datagram;
    let to = is_addressed.then(|| Address::read(call, at, size, socket.family)).transpose()?;
    returns(transfer::send(posix, call, id, buffers, to, mode)?)
}

fn sendto(posix: &mut Posix, call: &mut Call<'_>, to: u64, size: u64) -> Outcome {
    let (buffers, flags) = (Buffers::argument(call, 1), call.int(3));
    send(posix, call, &buffers, flags, (to, size))
}

/// The name and the buffers of a `struct msghdr`.
fn read_header(call: &mut Call<'_>, header: u64) -> Result<(u64, Buffers)> {
    let name = call.load_word(header, 8)?;
    let (vector, count) =
        (call.load_word(header + VECTOR, 8)?, call.load_word(header + VECTOR_SIZE, 8)?);
    Ok((name, Buffers::vector(call, vector, count)?))
}

fn sendmsg(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (header, flags) = (call.word(1), call.int(2));
    let (name, buffers) = read_header(call, header)?;
    let control_size = call.load_word(header + CONTROL_SIZE, 8)?;
    if control_size != 0 && waiting::progress(call) == 0 {
        let (id, _) = socket::of_descriptor(posix, call.int(0))?;
        if posix.network.sockets[id].family != Family::Unix || buffers.size() == 0 {
            return Err(not_modelled("sending control messages over IP, or with no data,"));
        }
        let control = call.load_word(header + CONTROL, 8)?;
        rights::enclose(posix, call, control, control_size)?;
    }
    let size = call.load_word(header + NAME_SIZE, 4)?;
    send(posix, call, &buffers, flags, (name, size))
}

/// Returns the call's result, and whether a message was cut.
fn receive(
    posix: &mut Posix,
    call: &mut Call<'_>,
    buffers: &Buffers,
    flags: i32,
    (at, size_at): (u64, u64),
) -> Result<(u64, bool)> {
    let (id, mode) = prepare(posix, call, flags)?;
    let (size, socket) = (buffers.size(), &posix.network.sockets[id]);
    let (family, wants_all) =
        (socket.family, flags & MSG_WAITALL != 0 && socket.kind == Kind::Stream);
    let mut done = waiting::progress(call).min(size);
    let last = loop {
        let received = match transfer::receive(posix, call, id, size - done, mode) {
            Ok(received) => received,
            Err(stop) => {
                break waiting::stop_after(call, done, stop).and(Ok(Received::default()))?;
            }
        };
        buffers.scatter(call, done, &received.bytes)?;
        done += received.bytes.len() as u64;
        if !wants_all
            || done == size
            || !posix.network.loose.is_empty()
            || received.bytes.is_empty()
        {
            break received;
        }
    };
    if at != 0 {
        let sender = last.sender.map_or(Vec::new(), |sender| sender.encode(family));
        address::deliver(call, &sender, at, size_at)?;
    }
    Ok((if flags & MSG_TRUNC == 0 { done } else { last.size }, last.size > size))
}

fn recvfrom(posix: &mut Posix, call: &mut Call<'_>, from: u64, size_at: u64) -> Outcome {
    let (buffers, flags) = (Buffers::argument(call, 1), call.int(3));
    returns(receive(posix, call, &buffers, flags, (from, size_at))?.0)
}

fn recvmsg(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (header, flags) = (call.word(1), call.int(2));
    let (name, buffers) = read_header(call, header)?;
    let (count, is_cut) = receive(posix, call, &buffers, flags, (name, header + NAME_SIZE))?;
    let mut used = 0;
    if !posix.network.loose.is_empty() {
        let control =
            (call.load_word(header + CONTROL, 8)?, call.load_word(header + CONTROL_SIZE, 8)?);
        used = rights::unpack(posix, call, control, flags & MSG_CMSG_CLOEXEC != 0)?;
    }
    call.store_words(header + CONTROL_SIZE, &[used])?;
    let cuts = [(is_cut, MSG_TRUNC), (!posix.network.loose.is_empty(), MSG_CTRUNC)];
    let cuts = cuts.iter().filter(|cut| cut.0).map(|cut| cut.1 as u64);
    call.store(header + FLAGS, 4, &cuts.sum::<u64>().into())?;
    returns(count)
}
