//! `signalfd`. Whether one is readable depends on who asks, so each caller finds that out anew.

use forebode_engine::Call;
use forebode_engine::symbolic::Bytes;

use super::Network;
use super::channel::{self, Channel, Mode, events};
use super::waiting::{self, notify, wait_for};
use crate::call_ext::{CallExt, bytes_of_words};
use crate::errno::EINVAL;
use crate::files::Target;
use crate::files::flags::O_RDWR;
use crate::posix::Posix;
use crate::signals::{self, Info};
use crate::system::USER_ID;
use crate::table::{Function, Outcome, Result, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[ordered("signalfd", signalfd)];

const RECORD_WORDS: usize = 16;
const RECORD_SIZE: u64 = 8 * RECORD_WORDS as u64;

#[derive(Clone, Hash)]
pub(super) struct SignalReader {
    set: u64,
    is_readable: bool,
}

impl SignalReader {
    pub fn readiness(&self) -> u32 {
        if self.is_readable { events::IN } else { 0 }
    }
}

/// Brings all readers in step with the signals that are pending for the caller.
pub(super) fn refresh(posix: &mut Posix, call: &mut Call<'_>) {
    let is_stale =
        |reader: &SignalReader| reader.is_readable != signals::is_pending(posix, call, reader.set);
    for id in posix.network.signal_readers.ids_where(is_stale) {
        let readers = &mut posix.network.signal_readers;
        readers.edit(id, |reader| reader.is_readable = !reader.is_readable);
        let happened = readers[id].readiness();
        notify(&mut posix.network, call, Channel::Signals(id), happened);
    }
}

pub(super) fn is_among(network: &Network, watched: &[(Channel, u32)]) -> bool {
    network
        .signal_readers
        .iter()
        .any(|(id, _)| waiting::covers(network, watched, Channel::Signals(id)))
}

fn signalfd(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (number, at, flags) = (call.int(0), call.word(1), call.int(2));
    let set = call.load_word(at, 8)?;
    if number == -1 {
        let reader = SignalReader { set, is_readable: false };
        return returns(channel::open(posix, O_RDWR, flags, |network| {
            Channel::Signals(network.signal_readers.add(reader))
        })?);
    }
    let Target::Channel(Channel::Signals(id)) = posix.descriptors.get(number)?.target else {
        return Err(EINVAL.into());
    };
    posix.network.signal_readers.edit(id, |reader| reader.set = set);
    refresh(posix, call);
    returns(number as u64)
}

/// As a `struct signalfd_siginfo`.
fn record(info: Info) -> [u64; RECORD_WORDS] {
    let Info { signal, code, value, .. } = info;
    let (process, user) = if info.is_from_process() { (info.process.0, USER_ID) } else { (0, 0) };
    // A child's status has a field of its own.
    let (status, value) = if info.is_from_process() && code > 0 { (value, 0) } else { (0, value) };
    let mut words = [0; RECORD_WORDS];
    words[..7].copy_from_slice(&[
        signal.number(),
        u64::from(code as u32) | process << 32,
        user,
        0,
        0,
        status | value << 32,
        value,
    ]);
    words
}

pub(super) fn read(
    posix: &mut Posix,
    call: &mut Call<'_>,
    id: u32,
    size: u64,
    mode: Mode,
) -> Result<Bytes> {
    require(size >= RECORD_SIZE, EINVAL)?;
    let set = posix.network.signal_readers[id].set;
    let taken = (0..size / RECORD_SIZE).map_while(|_| signals::take(posix, call, set));
    let words: Vec<u64> = taken.flat_map(record).collect();
    refresh(posix, call);
    if words.is_empty() {
        return wait_for(posix, call, Channel::Signals(id), events::IN, mode.timeout(None));
    }
    Ok(bytes_of_words(&words))
}
