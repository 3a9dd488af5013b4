//! Socket addresses, and their `struct sockaddr` forms.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use forebode_engine::Call;

use crate::call_ext::CallExt;
use crate::errno::{EAFNOSUPPORT, EINVAL};
use crate::table::{Result, require};

pub(super) const AF_UNSPEC: i32 = 0;
pub(super) const AF_UNIX: i32 = 1;
pub(super) const AF_INET: i32 = 2;
pub(super) const AF_INET6: i32 = 10;

const MAX_SIZE: u64 = 128;
pub(super) const MAX_PATH: usize = 108;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Family {
    PipeReader,
    PipeWriter,
    Unix,
    Inet,
    Inet6,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Address {
    /// An IPv4 address is never kept in its IPv6 form.
    Ip(SocketAddr),
    /// A path, an abstract name with its leading zero, or nothing.
    Unix(Arc<[u8]>),
}

impl Family {
    pub fn is_pipe(self) -> bool {
        matches!(self, Family::PipeReader | Family::PipeWriter)
    }

    pub fn is_ip(self) -> bool {
        matches!(self, Family::Inet | Family::Inet6)
    }

    pub fn number(self) -> i32 {
        match self {
            Family::Inet => AF_INET,
            Family::Inet6 => AF_INET6,
            _ => AF_UNIX,
        }
    }

    /// The name of a socket that is not bound.
    pub fn no_address(self) -> Address {
        match self {
            Family::Inet => Address::Ip((Ipv4Addr::UNSPECIFIED, 0).into()),
            Family::Inet6 => Address::Ip((Ipv6Addr::UNSPECIFIED, 0).into()),
            _ => Address::Unix(Arc::default()),
        }
    }
}

impl Address {
    pub fn ip(&self) -> Option<SocketAddr> {
        match self {
            Address::Ip(address) => Some(*address),
            Address::Unix(_) => None,
        }
    }

    /// Reads an address for a socket of this family. Padding is not read.
    pub fn read(call: &mut Call<'_>, at: u64, size: u64, family: Family) -> Result<Address> {
        require((2..=MAX_SIZE).contains(&size), EINVAL)?;
        let is_right = call.load_word(at, 2)? as i32 == family.number();
        if family.is_ip() {
            require(size >= if family == Family::Inet { 16 } else { 24 }, EINVAL)?;
            require(is_right, EAFNOSUPPORT)?;
            let address = read_ip(call, at, family)?;
            return Ok(Address::Ip((address.ip().to_canonical(), address.port()).into()));
        }
        require(is_right && size - 2 <= MAX_PATH as u64, EINVAL)?;
        let is_abstract = size > 2 && call.load_word(at + 2, 1)? == 0;
        let name = if is_abstract {
            call.read(at + 2, size - 2)
        } else {
            call.read_string(at + 2, size - 2)
        }?;
        Ok(Address::Unix(call.pin_bytes(name).into()))
    }

    /// As a socket of this family shows it.
    pub fn encode(&self, family: Family) -> Vec<u8> {
        let tag = (family.number() as u16).to_le_bytes();
        match self {
            Address::Unix(name) if name.first().is_none_or(|&byte| byte == 0) => {
                [&tag, &name[..]].concat()
            }
            Address::Unix(path) => [&tag, &path[..], &[0]].concat(),
            Address::Ip(address) => {
                let port = address.port().to_be_bytes();
                let ip = match address.ip() {
                    IpAddr::V4(ip) if family == Family::Inet => {
                        return [&tag[..], &port, &ip.octets(), &[0; 8]].concat();
                    }
                    IpAddr::V4(ip) => ip.to_ipv6_mapped(),
                    IpAddr::V6(ip) => ip,
                };
                [&tag[..], &port, &[0; 4], &ip.octets(), &[0; 4]].concat()
            }
        }
    }
}

/// The port and the address of a `sockaddr_in` or `sockaddr_in6`.
pub(super) fn read_ip(call: &mut Call<'_>, at: u64, family: Family) -> Result<SocketAddr> {
    let port = (call.load_word(at + 2, 2)? as u16).swap_bytes();
    let offset = if family == Family::Inet { 4 } else { 8 };
    Ok((read_octets(call, at + offset, family)?, port).into())
}

/// An `in_addr` or `in6_addr`.
pub(super) fn read_octets(call: &mut Call<'_>, at: u64, family: Family) -> Result<IpAddr> {
    if family == Family::Inet {
        return Ok((call.load_word(at, 4)? as u32).to_le_bytes().into());
    }
    let (low, high) = (call.load_word(at, 8)?, call.load_word(at + 8, 8)?);
    Ok((u128::from(high) << 64 | u128::from(low)).to_le_bytes().into())
}

/// Writes as much of `value` as the `socklen_t` at `size_at` allows, and then its true size there.
pub(super) fn deliver(call: &mut Call<'_>, value: &[u8], at: u64, size_at: u64) -> Result<()> {
    let room = call.load_word(size_at, 4)? as i32;
    require(room >= 0, EINVAL)?;
    call.write(at, &value[..value.len().min(room as usize)].into())?;
    Ok(call.store(size_at, 4, &(value.len() as u64).into())?)
}
