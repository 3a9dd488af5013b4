//! inotify. Only the program changes its files, so it hears only of its own calls.

use std::collections::{BTreeMap, VecDeque};

use forebode_engine::Call;
use forebode_engine::symbolic::Bytes;

use super::channel::{self, Channel, Mode, events};
use super::ticket::Ticket;
use super::waiting::{notify, wait_for};
use crate::call_ext::CallExt;
use crate::errno::{EEXIST, EINVAL};
use crate::files::flags::O_RDONLY;
use crate::files::{self, FileEvent, InodeId, Target, happened};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("inotify_init", |posix, _| create(posix, 0)),
    ordered("inotify_init1", |posix, call| create(posix, call.int(0))),
    ordered("inotify_add_watch", add_watch),
    ordered("inotify_rm_watch", remove_watch),
];

const ALL_EVENTS: u32 = 0xfff;
const OVERFLOW: u32 = 0x4000;
const IGNORED: u32 = 0x8000;
const ONLY_DIRECTORY: u32 = 1 << 24;
const DONT_FOLLOW: u32 = 1 << 25;
const MUST_CREATE: u32 = 1 << 28;
const ADD_TO_MASK: u32 = 1 << 29;
const ONE_SHOT: u32 = 1 << 31;

const MAX_QUEUED: usize = 16384;
/// Of a `struct inotify_event` without its name, which is padded to a multiple of this.
const HEADER_SIZE: usize = 16;

#[derive(Clone, Default, Hash)]
pub(super) struct Watcher {
    watches: BTreeMap<InodeId, Watch>,
    numbers_given: i32,
    records: VecDeque<Vec<u8>>,
    /// For the changes since there was last nothing to read.
    ticket: Option<Ticket>,
}

#[derive(Clone, Copy, Hash)]
struct Watch {
    number: i32,
    mask: u32,
}

impl Watcher {
    pub fn readiness(&self) -> u32 {
        if self.records.is_empty() { 0 } else { events::IN }
    }

    pub fn observe(&self, call: &mut Call<'_>) {
        self.ticket.inspect(|ticket| ticket.acquire(call));
    }

    pub fn unread_size(&self, call: &mut Call<'_>) -> u64 {
        self.observe(call);
        self.records.iter().map(|record| record.len() as u64).sum()
    }
}

fn create(posix: &mut Posix, flags: i32) -> Outcome {
    posix.file_system.keep_events();
    returns(channel::open(posix, O_RDONLY, flags, |network| {
        Channel::Watcher(network.watchers.add(Watcher::default()))
    })?)
}

fn argument(posix: &Posix, call: &mut Call<'_>) -> Result<u32> {
    match posix.descriptors.get(call.int(0))?.target {
        Target::Channel(Channel::Watcher(id)) => Ok(id),
        _ => Err(EINVAL.into()),
    }
}

fn add_watch(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (id, path, mut mask) = (argument(posix, call)?, call.text(1)?, call.int(2) as u32);
    let has = |flags| mask & flags == flags;
    require(mask != 0 && !has(MUST_CREATE | ADD_TO_MASK), EINVAL)?;
    let inode = files::inode_to_watch(posix, &path, !has(DONT_FOLLOW), has(ONLY_DIRECTORY))?;
    let watcher = &posix.network.watchers[id];
    let old = watcher.watches.get(&inode);
    require(old.is_none() || !has(MUST_CREATE), EEXIST)?;
    mask |= old.filter(|_| has(ADD_TO_MASK)).map_or(0, |old| old.mask);
    let number = old.map_or(watcher.numbers_given + 1, |old| old.number);
    posix.network.watchers.edit(id, |watcher| {
        watcher.numbers_given = watcher.numbers_given.max(number);
        watcher.watches.insert(inode, Watch { number, mask });
    });
    returns(number as u64)
}

fn remove_watch(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (id, number) = (argument(posix, call)?, call.int(1));
    let mut watches = posix.network.watchers[id].watches.iter();
    let (&inode, _) = watches.find(|(_, watch)| watch.number == number).ok_or(EINVAL)?;
    end_watch(posix, call, id, inode, number);
    returns(0)
}

fn end_watch(posix: &mut Posix, call: &mut Call<'_>, id: u32, inode: InodeId, number: i32) {
    posix.network.watchers.edit(id, |watcher| _ = watcher.watches.remove(&inode));
    enqueue(posix, call, id, record(number, IGNORED, 0, ""));
}

/// Passes on what the present call has done to files.
#[cold]
pub(crate) fn report_file_events(posix: &mut Posix, call: &mut Call<'_>) {
    for FileEvent { inode, mask, cookie, name } in posix.file_system.take_events() {
        for id in posix.network.watchers.ids_where(|watcher| watcher.watches.contains_key(&inode)) {
            let watch = posix.network.watchers[id].watches[&inode];
            let is_wanted = watch.mask & mask & ALL_EVENTS != 0;
            if is_wanted {
                enqueue(posix, call, id, record(watch.number, mask, cookie, &name));
            }
            if mask == happened::DELETE_SELF || (is_wanted && watch.mask & ONE_SHOT != 0) {
                end_watch(posix, call, id, inode, watch.number);
            }
        }
    }
}

fn record(watch: i32, mask: u32, cookie: u32, name: &str) -> Vec<u8> {
    let room = if name.is_empty() { 0 } else { (name.len() + 1).next_multiple_of(HEADER_SIZE) };
    let mut bytes = [watch as u32, mask, cookie, room as u32].map(u32::to_le_bytes).concat();
    bytes.extend(name.bytes());
    bytes.resize(HEADER_SIZE + room, 0);
    bytes
}

/// A record that equals the last is merged with it.
fn enqueue(posix: &mut Posix, call: &mut Call<'_>, id: u32, new: Vec<u8>) {
    let network = &mut posix.network;
    let earlier = network.watchers[id].ticket.inspect(|ticket| ticket.extend(call));
    let ticket = earlier.or_else(|| Some(Ticket::issue(network, call)));
    network.watchers.edit(id, |watcher| {
        let new =
            if watcher.records.len() < MAX_QUEUED { new } else { record(-1, OVERFLOW, 0, "") };
        if watcher.records.back() != Some(&new) {
            watcher.records.push_back(new);
        }
        watcher.ticket = ticket;
    });
    notify(network, call, Channel::Watcher(id), events::IN);
}

pub(super) fn read(
    posix: &mut Posix,
    call: &mut Call<'_>,
    id: u32,
    size: u64,
    mode: Mode,
) -> Result<Bytes> {
    let watcher = &posix.network.watchers[id];
    let Some(first) = watcher.records.front() else {
        return wait_for(posix, call, Channel::Watcher(id), events::IN, mode.timeout(None));
    };
    require(first.len() as u64 <= size, EINVAL)?;
    watcher.observe(call);
    let mut bytes = Vec::new();
    posix.network.watchers.edit(id, |watcher| {
        while watcher.records.front().is_some_and(|next| (bytes.len() + next.len()) as u64 <= size)
        {
            bytes.extend(watcher.records.pop_front().unwrap_or_default());
        }
        watcher
            .ticket
            .take_if(|_| watcher.records.is_empty())
            .inspect(|ticket| ticket.discard(call));
    });
    notify(&mut posix.network, call, Channel::Watcher(id), 0);
    Ok(bytes.into())
}
