//! Making pipes and sockets, and naming them.

use forebode_engine::Call;

use super::address::{self, AF_INET, AF_INET6, AF_UNIX, Address, Family};
use super::channel::{self, Channel};
use super::socket::{self, Kind, Socket};
use super::{clients, routing};
use crate::call_ext::CallExt;
use crate::errno::{
    EAFNOSUPPORT, EINVAL, ENOTCONN, ENOTSUP, EPERM, EPROTONOSUPPORT, ESOCKTNOSUPPORT,
};
use crate::files;
use crate::files::flags::{O_CLOEXEC, O_NONBLOCK, O_RDONLY, O_RDWR, O_WRONLY};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, not_modelled, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("pipe", |posix, call| pipe(posix, call, 0)),
    ordered("pipe2", |posix, call| {
        let flags = call.int(1);
        pipe(posix, call, flags)
    }),
    ordered("socket", socket),
    ordered("socketpair", socketpair),
    ordered("bind", bind),
    ordered("getsockname", |posix, call| tell_name(posix, call, |socket| Some(socket.name()))),
    ordered("getpeername", |posix, call| tell_name(posix, call, peer_name)),
];

fn pipe(posix: &mut Posix, call: &mut Call<'_>, flags: i32) -> Outcome {
    const O_DIRECT: i32 = 0o40000;
    if flags & O_DIRECT != 0 {
        return Err(not_modelled("a pipe of packets"));
    }
    let ends = [Family::PipeReader, Family::PipeWriter].map(|end| Socket::new(end, Kind::Stream));
    let result = call.word(0);
    open_pair(posix, call, ends, [O_RDONLY, O_WRONLY], flags, result)
}

fn open_pair(
    posix: &mut Posix,
    call: &mut Call<'_>,
    ends: [Socket; 2],
    access: [i32; 2],
    flags: i32,
    result: u64,
) -> Outcome {
    require(flags & !(O_NONBLOCK | O_CLOEXEC) == 0, EINVAL)?;
    files::first_free(posix, files::first_free(posix, 0)? + 1)?;
    for (index, id) in posix.network.add_pair(ends).into_iter().enumerate() {
        let number = channel::open(posix, access[index], flags, |_| Channel::Socket(id))?;
        call.store(result.wrapping_add(4 * index as u64), 4, &number.into())?;
    }
    returns(0)
}

/// The socket that the first three arguments ask for, and the flags of its descriptor.
fn requested(posix: &Posix, call: &mut Call<'_>) -> Result<(Socket, i32)> {
    const KIND: i32 = 0xf;
    const SOCK_RAW: i32 = 3;
    const IPPROTO_TCP: i32 = 6;
    const IPPROTO_UDP: i32 = 17;
    const AF_MAX: i32 = 46;
    /// ICMP, ICMPv6, SCTP, UDP-Lite and MPTCP.
    const OTHER_PROTOCOLS: [i32; 5] = [1, 58, 132, 136, 262];
    let edition = posix.world.edition;
    let family = match call.int(0) {
        AF_UNIX => Family::Unix,
        AF_INET => Family::Inet,
        AF_INET6 => Family::Inet6,
        other => {
            if (1..AF_MAX).contains(&other) {
                edition.refuse_to_guess(format_args!("the address family {other} of `socket`"))?;
            }
            return Err(EAFNOSUPPORT.into());
        }
    };
    if let protocol = call.int(2)
        && family.is_ip()
        && OTHER_PROTOCOLS.contains(&protocol)
        && call.int(1) & KIND != SOCK_RAW
    {
        edition.refuse_to_guess(format_args!("the protocol {protocol} of `socket`"))?;
    }
    let (kind, usual_protocol) = match call.int(1) & KIND {
        1 => (Kind::Stream, IPPROTO_TCP),
        2 => (Kind::Datagram, IPPROTO_UDP),
        5 if family == Family::Unix => (Kind::Packets, 0),
        SOCK_RAW if family.is_ip() => return Err(EPERM.into()),
        _ => return Err(ESOCKTNOSUPPORT.into()),
    };
    let protocol = call.int(2);
    require(protocol == 0 || family.is_ip() && protocol == usual_protocol, EPROTONOSUPPORT)?;
    Ok((Socket::new(family, kind), call.int(1) & !KIND))
}

fn socket(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (socket, flags) = requested(posix, call)?;
    returns(channel::open(posix, O_RDWR, flags, |network| {
        Channel::Socket(network.sockets.add(socket))
    })?)
}

fn socketpair(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let ((mut end, flags), result) = (requested(posix, call)?, call.word(3));
    require(end.family == Family::Unix, ENOTSUP)?;
    end.remote = Some(end.name());
    open_pair(posix, call, [end.clone(), end], [O_RDWR; 2], flags, result)
}

/// The address that the second and third arguments give.
pub(super) fn address_argument(call: &mut Call<'_>, family: Family) -> Result<Address> {
    let (at, size) = (call.word(1), call.int(2) as u64);
    Address::read(call, at, size, family)
}

fn bind(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (id, _) = socket::of_descriptor(posix, call.int(0))?;
    let address = address_argument(call, posix.network.sockets[id].family)?;
    let is_well_known = address.ip().is_some_and(|address| address.port() != 0);
    routing::bind(posix, id, address)?;
    if is_well_known && posix.network.sockets[id].kind == Kind::Datagram {
        clients::note_service(posix, call, id)?;
    }
    returns(0)
}

/// A TCP connection that was reset has no peer any more.
fn peer_name(socket: &Socket) -> Option<Address> {
    let is_over = socket.family.is_ip()
        && socket.kind == Kind::Stream
        && socket.is_output_shut
        && socket.peer().is_none();
    socket.remote.clone().filter(|_| !is_over)
}

fn tell_name(posix: &Posix, call: &mut Call<'_>, name: fn(&Socket) -> Option<Address>) -> Outcome {
    let socket = &posix.network.sockets[socket::of_descriptor(posix, call.int(0))?.0];
    let (encoded, [_, at, size_at]) =
        (name(socket).ok_or(ENOTCONN)?.encode(socket.family), call.words());
    address::deliver(call, &encoded, at, size_at).and(returns(0))
}
