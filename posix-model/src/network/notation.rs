//! Byte order, and IP addresses as text.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use forebode_engine::Call;
use forebode_engine::symbolic::Bytes;

use super::address::{AF_INET, AF_INET6, Family, read_octets};
use crate::call_ext::{CallExt, terminated};
use crate::errno::{EAFNOSUPPORT, ENOSPC};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, copies, local, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("htons ntohs", |_, call| swap(call, 2)),
    local("htonl ntohl", |_, call| swap(call, 4)),
    local("inet_pton", pton),
    local("inet_ntop", ntop).or_null(),
    local("inet_aton", aton),
    local("inet_addr", |_, call| {
        let ip = parse_loosely(&call.text(0)?).unwrap_or(Ipv4Addr::BROADCAST);
        returns(u64::from(u32::from_le_bytes(ip.octets())))
    }),
    local("inet_ntoa", ntoa),
];

fn swap(call: &mut Call<'_>, size: u8) -> Outcome {
    returns(Bytes::of_value(&call.value(0), size).values().rev().collect::<Bytes>().to_value())
}

pub(super) fn ip_family(number: i32) -> Result<Family> {
    match number {
        AF_INET => Ok(Family::Inet),
        AF_INET6 => Ok(Family::Inet6),
        _ => Err(EAFNOSUPPORT.into()),
    }
}

pub(super) fn octets(ip: IpAddr) -> Vec<u8> {
    match ip {
        IpAddr::V4(ip) => ip.octets().into(),
        IpAddr::V6(ip) => ip.octets().into(),
    }
}

/// One to four numbers in C's bases, of which the last fills the bytes that are left.
pub(super) fn parse_loosely(text: &[u8]) -> Option<Ipv4Addr> {
    let number = |part: &str| {
        let (digits, radix) = match part.strip_prefix("0x").or(part.strip_prefix("0X")) {
            Some(digits) => (digits, 16),
            None => (part, if part.starts_with('0') { 8 } else { 10 }),
        };
        u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))
    };
    let word =
        str::from_utf8(text).ok()?.split(|letter: char| letter.is_ascii_whitespace()).next()?;
    let parts: Vec<u32> = word.split('.').map(number).collect::<Option<_>>()?;
    let (&last, bytes) = parts.split_last().filter(|(_, bytes)| bytes.len() < 4)?;
    let fits = bytes.iter().all(|&byte| byte < 256) && last <= u32::MAX >> (8 * bytes.len());
    fits.then(|| {
        bytes.iter().zip([24, 16, 8]).fold(last, |ip, (byte, shift)| ip | byte << shift).into()
    })
}

/// Unlike Rust, C spells the last bytes in decimal whenever all before them are zero.
pub(super) fn spell(ip: IpAddr) -> String {
    match ip {
        IpAddr::V6(ip) if (1 << 16..1 << 32).contains(&ip.to_bits()) => {
            format!("::{}", Ipv4Addr::from(ip.to_bits() as u32))
        }
        ip => ip.to_string(),
    }
}

fn pton(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (family, text) = (ip_family(call.int(0))?, call.text(1)?);
    let ip = str::from_utf8(&text).ok().and_then(|text| match family {
        Family::Inet => text.parse::<Ipv4Addr>().ok().map(IpAddr::from),
        _ => text.parse::<Ipv6Addr>().ok().map(IpAddr::from),
    });
    ip.map_or(returns(0), |ip| copies(call.word(2), octets(ip).into(), 1))
}

fn ntop(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (family, [_, at, buffer]) = (ip_family(call.int(0))?, call.words());
    let text = terminated(spell(read_octets(call, at, family)?).into_bytes());
    require(text.len() <= call.int(3) as u32 as usize, ENOSPC)?;
    copies(buffer, text, buffer)
}

fn aton(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (Some(ip), result) = (parse_loosely(&call.text(0)?), call.word(1)) else {
        return returns(0);
    };
    call.store_if_wanted(result, 4, u32::from_le_bytes(ip.octets()).into())?;
    returns(1)
}

/// In glibc each thread has a buffer of its own, so calls must not race.
fn ntoa(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let text = Ipv4Addr::from((call.int(0) as u32).to_le_bytes()).to_string();
    let buffer = match posix.network.text_buffers.get(&call.thread()) {
        Some(&buffer) => buffer,
        None => call.library_object(&vec![0; 16].into())?,
    };
    posix.network.text_buffers.insert(call.thread(), buffer);
    copies(buffer, terminated(text.into_bytes()), buffer)
}
