//! `epoll`. Each instance keeps its ready list exact, so waiting costs nothing for quiet descriptors.

use std::time::Duration;

use forebode_engine::Call;

use super::Network;
use super::channel::{self, Channel, events};
use super::poll::{milliseconds, pointed_timeout};
use super::ticket::Ticket;
use super::waiting::{self, notify};
use crate::call_ext::CallExt;
use crate::digest_map::DigestMap;
use crate::errno::{EEXIST, EINVAL, ELOOP, ENOENT, EPERM};
use crate::files::Target;
use crate::files::flags::{O_NONBLOCK, O_RDWR};
use crate::posix::Posix;
use crate::signals;
use crate::table::{Function, Outcome, Result, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("epoll_create", |posix, call| {
        require(call.int(0) > 0, EINVAL).and_then(|()| create(posix, 0))
    }),
    ordered("epoll_create1", |posix, call| create(posix, call.int(0))),
    ordered("epoll_ctl", control),
    ordered("epoll_wait", |posix, call| {
        let timeout = milliseconds(call, 3);
        wait(posix, call, timeout)
    }),
    ordered("epoll_pwait", |posix, call| {
        let timeout = milliseconds(call, 3);
        signals::wait_with_mask(posix, call, 4)?;
        wait(posix, call, timeout)
    }),
    ordered("epoll_pwait2", |posix, call| {
        let timeout = pointed_timeout(call, 3, 1)?;
        signals::wait_with_mask(posix, call, 4)?;
        wait(posix, call, timeout)
    }),
];

const ONE_SHOT: u32 = 1 << 30;
const EDGE: u32 = 1 << 31;
const EVENT_SIZE: u64 = 12;

/// What is watched, and the descriptor by which it was added.
type Key = (Target, i32);

#[derive(Clone, Copy, Hash)]
struct Interest {
    /// Zero once a one-shot has fired.
    events: u32,
    data: u64,
    ticket: Ticket,
}

#[derive(Clone, Default, Hash)]
pub(super) struct Epoll {
    interests: DigestMap<Key, Interest>,
    /// Those that the next wait reports, oldest first.
    ready: Vec<Key>,
}

impl Epoll {
    pub fn readiness(&self) -> u32 {
        if self.ready.is_empty() { 0 } else { events::IN }
    }

    fn keys_of(&self, target: Target) -> impl Iterator<Item = Key> {
        self.interests.range((target, 0)..=(target, i32::MAX)).map(|(&key, _)| key)
    }
}

/// The instances that watch a target, and under which keys.
fn watchers(network: &Network, target: Target) -> Vec<(u32, Key)> {
    let all = network.epolls.iter();
    all.flat_map(|(id, epoll)| epoll.keys_of(target).map(move |key| (id, key))).collect()
}

/// A channel, the instances that watch it, those that watch them, and so on.
pub(super) fn with_containers(network: &Network, channel: Channel) -> Vec<Channel> {
    let (mut found, mut next) = (vec![channel], 0);
    while let Some(&channel) = found.get(next) {
        for (id, _) in watchers(network, Target::Channel(channel)) {
            if !found.contains(&Channel::Epoll(id)) {
                found.push(Channel::Epoll(id));
            }
        }
        next += 1;
    }
    found
}

/// Brings the ready lists in step with a channel that has changed.
pub(super) fn update(network: &mut Network, call: &mut Call<'_>, channel: Channel, happened: u32) {
    for (id, key) in watchers(network, Target::Channel(channel)) {
        reconsider(network, call, id, key, happened);
    }
}

fn reconsider(network: &mut Network, call: &mut Call<'_>, id: u32, key: Key, happened: u32) {
    let epoll = &network.epolls[id];
    let wanted = epoll.interests.get(&key).map_or(0, |interest| interest.events);
    let (holding, is_listed) = (network.readiness(key.0) & wanted, epoll.ready.contains(&key));
    if holding == 0 && is_listed {
        network.epolls.edit(id, |epoll| epoll.ready.retain(|&other| other != key));
        notify(network, call, Channel::Epoll(id), 0);
    } else if holding != 0 && !is_listed && (wanted & EDGE == 0 || holding & happened != 0) {
        network.epolls.edit(id, |epoll| epoll.ready.push(key));
        notify(network, call, Channel::Epoll(id), events::IN);
    }
}

/// Drops all interest in a target that is being closed.
pub(super) fn forget(network: &mut Network, call: &mut Call<'_>, target: Target) {
    for (id, key) in watchers(network, target) {
        remove(network, call, id, key);
    }
}

fn remove(network: &mut Network, call: &mut Call<'_>, id: u32, key: Key) {
    network
        .epolls
        .edit(id, |epoll| _ = epoll.interests.remove(&key).inspect(|old| old.ticket.discard(call)));
    reconsider(network, call, id, key, 0);
}

fn create(posix: &mut Posix, flags: i32) -> Outcome {
    require(flags & O_NONBLOCK == 0, EINVAL)?;
    returns(channel::open(posix, O_RDWR, flags, |network| {
        Channel::Epoll(network.epolls.add(Epoll::default()))
    })?)
}

fn argument(posix: &Posix, call: &mut Call<'_>) -> Result<u32> {
    match posix.descriptors.get(call.int(0))?.target {
        Target::Channel(Channel::Epoll(id)) => Ok(id),
        _ => Err(EINVAL.into()),
    }
}

fn control(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const ADD: i32 = 1;
    const DELETE: i32 = 2;
    const MODIFY: i32 = 3;
    let (operation, number, event) = (call.int(1), call.int(2), call.word(3));
    let (target, id) = (posix.descriptors.get(number)?.target, argument(posix, call)?);
    require(target.is_unseekable(), EPERM)?;
    require(target != Target::Channel(Channel::Epoll(id)), EINVAL)?;
    let (network, key) = (&mut posix.network, (target, number));
    let ticket = match (operation, network.epolls[id].interests.get(&key).map(|old| old.ticket)) {
        (ADD, Some(_)) => return Err(EEXIST.into()),
        (DELETE | MODIFY, None) => return Err(ENOENT.into()),
        (DELETE, Some(_)) => {
            remove(network, call, id, key);
            return returns(0);
        }
        (ADD, None) => {
            if let Target::Channel(inner @ Channel::Epoll(_)) = target {
                require(!with_containers(network, Channel::Epoll(id)).contains(&inner), ELOOP)?;
            }
            Ticket::issue(network, call)
        }
        (MODIFY, Some(ticket)) => {
            ticket.extend(call);
            ticket
        }
        _ => return Err(EINVAL.into()),
    };
    let (events, data) = (call.load_word(event, 4)? as u32, call.read(event + 4, 8)?);
    // It is a union, of which most programs set a part.
    let data = call.pin(&data.to_value());
    let interest = Interest { events: events | events::ALWAYS, data, ticket };
    network.epolls.edit(id, |epoll| epoll.interests.insert(key, interest));
    reconsider(network, call, id, key, events::ALL);
    // Those who wait may now have a timer, a signal or a listener among what they wait for.
    let is_connection = matches!(target, Target::Channel(Channel::Socket(id)) if network.sockets[id].is_connected());
    if operation == ADD && !is_connection {
        waiting::rouse(network, call, Channel::Epoll(id));
    }
    returns(0)
}

fn wait(posix: &mut Posix, call: &mut Call<'_>, timeout: Option<Duration>) -> Outcome {
    let (id, result, room) = (argument(posix, call)?, call.word(1), call.int(2));
    require(room > 0, EINVAL)?;
    waiting::refresh(posix, call);
    let network = &mut posix.network;
    let epoll = &network.epolls[id];
    if epoll.ready.is_empty() {
        return waiting::wait(posix, call, &[(Channel::Epoll(id), events::IN)], timeout)
            .and(returns(0));
    }
    let count = epoll.ready.len().min(room as usize);
    let mut report = Vec::with_capacity(count * EVENT_SIZE as usize);
    for key in &epoll.ready[..count] {
        let Interest { events: wanted, data, ticket } = epoll.interests[key];
        let found = network.readiness(key.0) & wanted;
        ticket.acquire(call);
        network.observe(call, key.0, found, wanted & EDGE != 0);
        report.extend(found.to_le_bytes().into_iter().chain(data.to_le_bytes()));
    }
    call.write(result, &report.into())?;
    // Levels that still hold go to the back, so that a small buffer starves none.
    network.epolls.edit(id, |epoll| {
        for key in epoll.ready.drain(..count).collect::<Vec<_>>() {
            match epoll.interests[&key].events & (ONE_SHOT | EDGE) {
                0 => epoll.ready.push(key),
                EDGE => {}
                _ => _ = epoll.interests.update(&key, |interest| interest.events = 0),
            }
        }
    });
    notify(network, call, Channel::Epoll(id), 0);
    returns(count as u64)
}
