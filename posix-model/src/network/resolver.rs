//! Names of hosts and services. There is no name server: only this machine has a name.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use forebode_engine::Call;

use super::address::{AF_INET, AF_INET6, AF_UNSPEC, Address, Family, read_ip};
use super::notation::{ip_family, parse_loosely, spell};
use crate::call_ext::{CallExt, bytes_of_words, terminated};
use crate::heap;
use crate::posix::Posix;
use crate::storage::Storage;
use crate::table::{Function, Outcome, Result, copies, local, not_modelled, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("getaddrinfo", getaddrinfo),
    local("freeaddrinfo", freeaddrinfo),
    local("getnameinfo", getnameinfo),
    local("gai_strerror", gai_strerror).using(&MESSAGES),
    local("gethostbyname", gethostbyname).using(&HOST_ENTRY),
    local("__h_errno_location", |posix, call| returns(host_error(posix, call)?)),
    local("__res_init sethostent endhostent", |_, _| returns(0)),
];

const HOST_NAMES: [&str; 2] = ["localhost", "forebode"];
const SERVICES: [(&str, u16); 7] = [
    ("echo", 7),
    ("ftp", 21),
    ("ssh", 22),
    ("smtp", 25),
    ("domain", 53),
    ("http", 80),
    ("https", 443),
];

/// The `EAI_` codes, negated.
#[derive(Clone, Copy)]
enum Failure {
    BadFlags = 1,
    NoName = 2,
    Family = 6,
    SocketType = 7,
    Service = 8,
    AddressFamily = 9,
    Overflow = 12,
}

impl Failure {
    fn outcome(self) -> Outcome {
        returns((self as u64).wrapping_neg())
    }
}

/// By negated code. The first is for all other codes.
const TEXTS: [&str; 13] = [
    "Unknown error",
    "Bad value for ai_flags",
    "Name or service not known",
    "Temporary failure in name resolution",
    "Non-recoverable failure in name resolution",
    "No address associated with hostname",
    "ai_family not supported",
    "ai_socktype not supported",
    "Servname not supported for ai_socktype",
    "Address family for hostname not supported",
    "Memory allocation failure",
    "System error",
    "Result too large for supplied buffer",
];
const TEXT_SIZE: usize = 48;
const MESSAGES: Storage = Storage {
    name: "gai_strerror",
    size: TEXTS.len() * TEXT_SIZE,
    image: |_| TEXTS.map(|text| format!("{text:\0<TEXT_SIZE$}")).concat().into_bytes(),
};

/// A `struct hostent`, its list of addresses, the one address and the name.
const HOST_ENTRY: Storage = Storage::zeroed("gethostbyname", 56 + MAX_NAME + 1);
const MAX_NAME: usize = 63;

const AI_PASSIVE: i32 = 0x1;
const AI_CANONNAME: i32 = 0x2;
const AI_NUMERICHOST: i32 = 0x4;
const AI_V4MAPPED: i32 = 0x8;
const AI_NUMERICSERV: i32 = 0x400;
const AI_KNOWN: i32 = 0x7ff;

/// The size of a `struct addrinfo`, and where its link is.
const ENTRY_SIZE: u64 = 48;
const NEXT: u64 = 40;

#[derive(Default)]
struct Hints {
    flags: i32,
    family: i32,
    kind: i32,
    protocol: i32,
}

impl Hints {
    fn addresses(&self, host: Option<&str>) -> Result<Vec<IpAddr>, Failure> {
        let numeric = host.and_then(|host| {
            let v4 = parse_loosely(host.as_bytes()).filter(|_| !host.contains(char::is_whitespace));
            v4.map(IpAddr::from).or(host.parse::<Ipv6Addr>().ok().map(IpAddr::from))
        });
        let is_own = |host: &str| self.flags & AI_NUMERICHOST == 0 && is_own_name(host);
        let mut all: Vec<IpAddr> = match (numeric, host) {
            (Some(IpAddr::V4(ip)), _)
                if self.family == AF_INET6 && self.flags & AI_V4MAPPED != 0 =>
            {
                vec![ip.to_ipv6_mapped().into()]
            }
            (Some(ip), _) => vec![ip],
            (None, Some(host)) if !is_own(host) => return Err(Failure::NoName),
            (None, None) if self.flags & AI_PASSIVE != 0 => {
                vec![Ipv4Addr::UNSPECIFIED.into(), Ipv6Addr::UNSPECIFIED.into()]
            }
            (None, _) => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
        };
        all.retain(|ip| self.family == AF_UNSPEC || ip.is_ipv4() == (self.family == AF_INET));
        if all.is_empty() { Err(Failure::AddressFamily) } else { Ok(all) }
    }

    /// Socket types with their protocols: TCP, UDP and raw.
    fn kinds(&self) -> Vec<(i32, i32)> {
        let fits = |&(kind, protocol): &(i32, i32)| {
            [0, kind].contains(&self.kind) && [0, protocol].contains(&self.protocol)
        };
        [(1, 6), (2, 17), (3, 0)].into_iter().filter(fits).collect()
    }
}

fn is_own_name(host: &str) -> bool {
    HOST_NAMES.iter().any(|name| name.eq_ignore_ascii_case(host))
}

fn optional_text(call: &mut Call<'_>, index: usize) -> Result<Option<String>> {
    let text = (call.word(index) != 0).then(|| call.text(index)).transpose()?;
    Ok(text.map(|text| String::from_utf8_lossy(&text).into_owned()))
}

fn getaddrinfo(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (host, service) = (optional_text(call, 0)?, optional_text(call, 1)?);
    let hints = match call.word(2) {
        0 => Hints::default(),
        at => {
            let mut field =
                |offset| call.load_word(at.wrapping_add(offset), 4).map(|word| word as i32);
            Hints { flags: field(0)?, family: field(4)?, kind: field(8)?, protocol: field(12)? }
        }
    };
    let kinds = hints.kinds();
    let port = match service.as_deref() {
        None if host.is_none() => return Failure::NoName.outcome(),
        _ if hints.flags & !AI_KNOWN != 0 || hints.flags & AI_CANONNAME != 0 && host.is_none() => {
            return Failure::BadFlags.outcome();
        }
        _ if ![AF_UNSPEC, AF_INET, AF_INET6].contains(&hints.family) => {
            return Failure::Family.outcome();
        }
        _ if kinds.is_empty() => return Failure::SocketType.outcome(),
        None | Some("") => 0,
        Some(service) => {
            match (service.parse::<i64>(), SERVICES.iter().find(|known| known.0 == service)) {
                (Ok(..0), _) => return Failure::Service.outcome(),
                (Ok(port), _) => port as u16,
                _ if hints.flags & AI_NUMERICSERV != 0 => return Failure::NoName.outcome(),
                (_, Some(&(_, port))) => port,
                _ => return Err(not_modelled(format!("the service `{service}`"))),
            }
        }
    };
    let addresses = match hints.addresses(host.as_deref()) {
        Ok(addresses) => addresses,
        Err(failure) => {
            if let (Failure::NoName, 0, Some(host)) = (failure, hints.flags & AI_NUMERICHOST, host)
            {
                posix.network.refuse(host);
            }
            return failure.outcome();
        }
    };
    let mut name = host.filter(|_| hints.flags & AI_CANONNAME != 0);
    let mut link = call.word(3);
    for (ip, &(kind, protocol)) in
        addresses.iter().flat_map(|&ip| kinds.iter().map(move |kind| (ip, kind)))
    {
        let family = if ip.is_ipv4() { Family::Inet } else { Family::Inet6 };
        let address = Address::Ip((ip, port).into()).encode(family);
        let name = name.take().map(|name| terminated(name.into_bytes()).data).unwrap_or_default();
        let block = [&[0; ENTRY_SIZE as usize][..], &address, &name].concat();
        let (entry, size) = (heap::duplicate(call, &block.into())?, address.len() as u64);
        let pair = |low: i32, high: i32| low as u64 | (high as u64) << 32;
        let name = if name.is_empty() { 0 } else { entry + ENTRY_SIZE + size };
        let words = [
            pair(hints.flags, family.number()),
            pair(kind, protocol),
            size,
            entry + ENTRY_SIZE,
            name,
        ];
        call.store_words(entry, &words)?;
        call.store_words(std::mem::replace(&mut link, entry + NEXT), &[entry])?;
    }
    returns(0)
}

fn freeaddrinfo(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let mut entry = call.word(0);
    while entry != 0 {
        let block = call.block_to_free(entry)?;
        entry = call.load_word(entry + NEXT, 8)?;
        call.free(block);
    }
    returns(0)
}

fn getnameinfo(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const NUMERIC_HOST: i32 = 1;
    const NUMERIC_SERVICE: i32 = 2;
    const NAME_REQUIRED: i32 = 8;
    let (at, size, flags) = (call.word(0), call.int(1), call.int(6));
    let family = ip_family(call.load_word(at, 2)? as i32).ok();
    let Some(family) =
        family.filter(|&family| size >= if family == Family::Inet { 16 } else { 28 })
    else {
        return Failure::Family.outcome();
    };
    let address = read_ip(call, at, family)?;
    let is_own = address.ip() == super::routing::loopback_like(address.ip());
    let host = match is_own && flags & NUMERIC_HOST == 0 {
        true => HOST_NAMES[0].to_owned(),
        false if flags & NAME_REQUIRED != 0 => return Failure::NoName.outcome(),
        false => spell(address.ip()),
    };
    let known =
        SERVICES.iter().find(|known| known.1 == address.port() && flags & NUMERIC_SERVICE == 0);
    let service = known.map_or(address.port().to_string(), |known| known.0.to_owned());
    for (index, text) in [(2, host), (4, service)] {
        match (call.word(index), call.int(index + 1) as u32 as usize) {
            (0, _) | (_, 0) => {}
            (_, room) if room <= text.len() => return Failure::Overflow.outcome(),
            (buffer, _) => call.write(buffer, &terminated(text.into_bytes()))?,
        }
    }
    returns(0)
}

fn gai_strerror(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let index = Some(call.int(0).wrapping_neg() as usize).filter(|&index| index < TEXTS.len());
    returns(MESSAGES.address(posix) + (index.unwrap_or(0) * TEXT_SIZE) as u64)
}

/// The address of the caller's `h_errno`.
fn host_error(posix: &mut Posix, call: &mut Call<'_>) -> Result<u64> {
    let address = match posix.network.host_errors.get(&call.thread()) {
        Some(&address) => address,
        None => call.library_object(&vec![0; 4].into())?,
    };
    posix.network.host_errors.insert(call.thread(), address);
    Ok(address)
}

fn gethostbyname(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const HOST_NOT_FOUND: u64 = 1;
    let (name, entry) = (call.text(0)?, HOST_ENTRY.address(posix));
    let own = is_own_name(&String::from_utf8_lossy(&name)).then_some(Ipv4Addr::LOCALHOST);
    let Some(ip) = own.or(parse_loosely(&name)).filter(|_| name.len() <= MAX_NAME) else {
        posix.network.refuse(String::from_utf8_lossy(&name));
        if posix.world.edition.knows_the_machine() {
            let place = host_error(posix, call)?;
            call.store(place, 4, &HOST_NOT_FOUND.into())?;
        }
        return returns(0);
    };
    let (list, octets) = (entry + 32, u32::from_le_bytes(ip.octets()).into());
    // The null that ends the addresses is also the empty list of aliases.
    let mut bytes = bytes_of_words(&[
        list + 24,
        list + 8,
        AF_INET as u64 | 4 << 32,
        list,
        list + 16,
        0,
        octets,
    ]);
    bytes.append(&terminated(name));
    copies(entry, bytes, entry)
}
