//! Passes an operation on a channel to the module for its kind.

use forebode_engine::Call;
use forebode_engine::symbolic::Bytes;

use super::channel::{Channel, Mode, SocketId, events};
use super::{Network, counter, epoll, inotify, signal_reader, socket, timer, transfer, waiting};
use crate::errno::{EINVAL, ENOTTY};
use crate::files::{Buffers, Target};
use crate::posix::Posix;
use crate::table::Result;

impl Network {
    /// The events that hold now. Files and the standard streams never make a call wait.
    pub(super) fn readiness(&self, target: Target) -> u32 {
        match target {
            Target::Channel(Channel::Socket(id)) => self.socket_readiness(id),
            Target::Channel(Channel::Counter(id)) => self.counters[id].readiness(),
            Target::Channel(Channel::Timer(id)) => self.timers[id].readiness(),
            Target::Channel(Channel::Signals(id)) => self.signal_readers[id].readiness(),
            Target::Channel(Channel::Epoll(id)) => self.epolls[id].readiness(),
            Target::Channel(Channel::Watcher(id)) => self.watchers[id].readiness(),
            Target::Stdin => events::IN,
            Target::Output(_) => events::OUT,
            _ => events::IN | events::OUT,
        }
    }

    /// Orders the causes of `reported` events before the caller.
    pub(super) fn observe(
        &self,
        call: &mut Call<'_>,
        target: Target,
        reported: u32,
        is_edge: bool,
    ) {
        match target {
            Target::Channel(Channel::Socket(id)) => {
                self.sockets[id].observe(call, reported, is_edge)
            }
            _ if reported & events::IN == 0 => {}
            Target::Channel(Channel::Counter(id)) => self.counters[id].observe(call),
            Target::Channel(Channel::Timer(id)) => self.timers[id].observe(call),
            Target::Channel(Channel::Watcher(id)) => self.watchers[id].observe(call),
            _ => {}
        }
    }

    pub fn is_pipe(&self, id: SocketId) -> bool {
        self.sockets[id].family.is_pipe()
    }
}

/// Nothing refers to an open file any more.
pub(crate) fn close(posix: &mut Posix, call: &mut Call<'_>, target: Target) {
    let network = &mut posix.network;
    epoll::forget(network, call, target);
    let Target::Channel(channel) = target else { return };
    // In the first edition a poll or a stream holds nothing, so it goes on as if this had come before its call.
    waiting::wake(network, call, channel, events::ALL);
    match channel {
        Channel::Socket(id) => {
            socket::close(network, call, id);
            posix.file_system.forget_socket(id);
        }
        Channel::Counter(id) => _ = network.counters.remove(id),
        Channel::Timer(id) => _ = network.timers.remove(id),
        Channel::Signals(id) => _ = network.signal_readers.remove(id),
        Channel::Epoll(id) => _ = network.epolls.remove(id),
        Channel::Watcher(id) => _ = network.watchers.remove(id),
    }
}

/// At most `size` bytes, and none at the end of the input. `flags` are the open file's.
pub(crate) fn read(
    posix: &mut Posix,
    call: &mut Call<'_>,
    channel: Channel,
    flags: i32,
    size: u64,
) -> Result<Bytes> {
    let mode = Mode::of_file(flags);
    match channel {
        Channel::Socket(_) if size == 0 => Ok(Bytes::default()),
        Channel::Socket(id) => Ok(transfer::receive(posix, call, id, size, mode)?.bytes),
        Channel::Counter(id) => counter::read(posix, call, id, size, mode),
        Channel::Timer(id) => timer::read(posix, call, id, size, mode),
        Channel::Signals(id) => signal_reader::read(posix, call, id, size, mode),
        Channel::Watcher(id) => inotify::read(posix, call, id, size, mode),
        Channel::Epoll(_) => Err(EINVAL.into()),
    }
}

/// Returns how many bytes were written.
pub(crate) fn write(
    posix: &mut Posix,
    call: &mut Call<'_>,
    channel: Channel,
    flags: i32,
    buffers: &Buffers,
) -> Result<u64> {
    let mode = Mode::of_file(flags);
    match channel {
        Channel::Socket(id) => transfer::send(posix, call, id, buffers, None, mode),
        Channel::Counter(id) => counter::write(posix, call, id, buffers, mode),
        Channel::Timer(_) | Channel::Signals(_) | Channel::Epoll(_) | Channel::Watcher(_) => {
            Err(EINVAL.into())
        }
    }
}

/// What `FIONREAD` gives.
pub(crate) fn unread_size(posix: &Posix, call: &mut Call<'_>, channel: Channel) -> Result<u64> {
    match channel {
        Channel::Socket(id) => posix.network.sockets[id].unread_size(call),
        Channel::Watcher(id) => Ok(posix.network.watchers[id].unread_size(call)),
        _ => Err(ENOTTY.into()),
    }
}
