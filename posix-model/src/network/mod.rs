//! Pipes, sockets and the other descriptors that can make a call wait. None reaches the host.

mod address;
mod channel;
mod clients;
mod connections;
mod counter;
mod epoll;
mod inotify;
mod kinds;
mod messages;
mod notation;
mod option_calls;
mod options;
mod poll;
mod queue;
mod resolver;
mod rights;
mod routing;
mod signal_reader;
mod socket;
mod sockets;
mod ticket;
mod timer;
mod transfer;
mod waiting;

use std::hash::{Hash, Hasher};

use forebode_engine::ThreadId;

pub(crate) use channel::{Channel, SocketId};
pub(crate) use clients::unserved_client;
pub use clients::{Client, ClientError, Service};
pub(crate) use inotify::report_file_events;
pub(crate) use kinds::{close, read, unread_size, write};
pub(crate) use poll::leaving_time;
pub(crate) use rights::drop_loose_files;
pub(crate) use transfer::{stays_inside, write_whole};

use crate::digest_map::DigestMap;
use crate::files::Parcel;
use crate::refusals::{Refusal, Refusals};
use crate::table::Function;

pub(crate) const FUNCTIONS: &[&[Function]] = &[
    clients::FUNCTIONS,
    connections::FUNCTIONS,
    counter::FUNCTIONS,
    epoll::FUNCTIONS,
    inotify::FUNCTIONS,
    messages::FUNCTIONS,
    notation::FUNCTIONS,
    option_calls::FUNCTIONS,
    poll::FUNCTIONS,
    resolver::FUNCTIONS,
    signal_reader::FUNCTIONS,
    sockets::FUNCTIONS,
    timer::FUNCTIONS,
];

#[derive(Clone, Default, Hash)]
pub(crate) struct Network {
    sockets: channel::Table<socket::Socket>,
    counters: channel::Table<counter::Counter>,
    timers: channel::Table<timer::Timer>,
    signal_readers: channel::Table<signal_reader::SignalReader>,
    epolls: channel::Table<epoll::Epoll>,
    watchers: channel::Table<inotify::Watcher>,
    clients: clients::Clients,
    outside: clients::Outside,
    /// The files that the present call is about to send, or has taken out of a socket.
    pub loose: Vec<Parcel>,
    /// Where `inet_ntoa` writes.
    text_buffers: DigestMap<ThreadId, u64>,
    /// Where each thread has its `h_errno`.
    host_errors: DigestMap<ThreadId, u64>,
    waiters: Unhashed<waiting::Waiters>,
    tickets_issued: Unhashed<u64>,
    refusals: Unhashed<Refusals>,
}

impl Network {
    pub fn refusals(&self) -> &Refusals {
        &self.refusals.0
    }

    /// The program cannot reach or take this address, which it might natively.
    fn refuse(&mut self, address: impl ToString) {
        self.refusals.0.note(Refusal::Address(address.to_string()));
    }

    pub fn awaited_service(&self) -> Option<&Service> {
        self.outside.first_awaited.0.as_deref()
    }

    pub fn has_served_itself(&self) -> bool {
        self.outside.has_served_itself.0
    }
}

/// What fingerprints leave out: times, who is blocked, and what only the detector needs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Unhashed<T>(T);

impl<T> Hash for Unhashed<T> {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
