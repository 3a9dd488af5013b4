//! `eventfd`.

use forebode_engine::Call;
use forebode_engine::symbolic::{Bytes, Value};

use super::channel::{self, Channel, Mode, events};
use super::ticket::Ticket;
use super::waiting::{notify, wait_for};
use crate::call_ext::{CallExt, bytes_of_words};
use crate::errno::EINVAL;
use crate::files::flags::O_RDWR;
use crate::files::{Buffers, Target};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, copies, not_modelled, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("eventfd", eventfd),
    ordered("eventfd_read", |posix, call| {
        let (id, mode) = argument(posix, call)?;
        let count = read(posix, call, id, 8, mode)?;
        copies(call.word(1), count, 0)
    }),
    ordered("eventfd_write", |posix, call| {
        let ((id, mode), amount) = (argument(posix, call)?, call.value(1));
        add(posix, call, id, &amount, mode).and(returns(0))
    }),
];

const MAX_COUNT: u64 = u64::MAX - 1;

#[derive(Clone, Hash)]
pub(super) struct Counter {
    count: u64,
    is_semaphore: bool,
    /// For the writes since the count was last zero.
    ticket: Option<Ticket>,
}

impl Counter {
    pub fn readiness(&self) -> u32 {
        (if self.count > 0 { events::IN } else { 0 })
            | if self.count < MAX_COUNT { events::OUT } else { 0 }
    }

    pub fn observe(&self, call: &mut Call<'_>) {
        self.ticket.inspect(|ticket| ticket.acquire(call));
    }
}

fn eventfd(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const EFD_SEMAPHORE: i32 = 1;
    let (count, flags) = (u64::from(call.int(0) as u32), call.int(1));
    let counter = Counter { count, is_semaphore: flags & EFD_SEMAPHORE != 0, ticket: None };
    returns(channel::open(posix, O_RDWR, flags & !EFD_SEMAPHORE, |network| {
        Channel::Counter(network.counters.add(counter))
    })?)
}

fn argument(posix: &Posix, call: &mut Call<'_>) -> Result<(u32, Mode)> {
    let file = posix.descriptors.get(call.int(0))?;
    match file.target {
        Target::Channel(Channel::Counter(id)) => Ok((id, Mode::of_file(file.flags))),
        _ => Err(not_modelled("using another descriptor as an eventfd")),
    }
}

pub(super) fn read(
    posix: &mut Posix,
    call: &mut Call<'_>,
    id: u32,
    size: u64,
    mode: Mode,
) -> Result<Bytes> {
    require(size >= 8, EINVAL)?;
    let counter = &posix.network.counters[id];
    if counter.count == 0 {
        return wait_for(posix, call, Channel::Counter(id), events::IN, mode.timeout(None));
    }
    counter.observe(call);
    let taken = if counter.is_semaphore { 1 } else { counter.count };
    posix.network.counters.edit(id, |counter| {
        counter.count -= taken;
        counter.ticket.take_if(|_| counter.count == 0).inspect(|ticket| ticket.discard(call));
    });
    notify(&mut posix.network, call, Channel::Counter(id), events::OUT);
    Ok(bytes_of_words(&[taken]))
}

pub(super) fn write(
    posix: &mut Posix,
    call: &mut Call<'_>,
    id: u32,
    buffers: &Buffers,
    mode: Mode,
) -> Result<u64> {
    require(buffers.size() >= 8, EINVAL)?;
    let amount = buffers.gather(call, 0..8)?.to_value();
    add(posix, call, id, &amount, mode).and(Ok(8))
}

fn add(posix: &mut Posix, call: &mut Call<'_>, id: u32, amount: &Value, mode: Mode) -> Result<()> {
    let (amount, network) = (call.pin(amount), &mut posix.network);
    require(amount <= MAX_COUNT, EINVAL)?;
    if amount > MAX_COUNT - network.counters[id].count {
        return wait_for(posix, call, Channel::Counter(id), events::OUT, mode.timeout(None));
    }
    if amount > 0 {
        let earlier = network.counters[id].ticket.inspect(|ticket| ticket.extend(call));
        let ticket = earlier.or_else(|| Some(Ticket::issue(network, call)));
        network
            .counters
            .edit(id, |counter| (counter.count, counter.ticket) = (counter.count + amount, ticket));
        notify(network, call, Channel::Counter(id), events::IN);
    }
    Ok(())
}
