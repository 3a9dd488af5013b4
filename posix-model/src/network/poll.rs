//! `poll` and `select`.

use std::time::Duration;

use forebode_engine::{Call, Reply};

use super::channel::{Channel, events};
use super::timer::read_duration;
use super::waiting;
use crate::call_ext::CallExt;
use crate::errno::EINVAL;
use crate::files::{self, Target};
use crate::posix::Posix;
use crate::signals;
use crate::table::{Function, Outcome, Result, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("poll", |posix, call| {
        let timeout = milliseconds(call, 2);
        poll(posix, call, timeout)
    }),
    ordered("ppoll", |posix, call| {
        let timeout = pointed_timeout(call, 2, 1)?;
        signals::wait_with_mask(posix, call, 3)?;
        poll(posix, call, timeout)
    }),
    ordered("select", select),
    ordered("pselect", |posix, call| {
        let timeout = pointed_timeout(call, 4, 1)?;
        signals::wait_with_mask(posix, call, 5)?;
        returns(select_sets(posix, call, timeout)?)
    }),
];

/// A negative timeout is none.
pub(super) fn milliseconds(call: &mut Call<'_>, index: usize) -> Option<Duration> {
    u64::try_from(call.int(index)).ok().map(Duration::from_millis)
}

pub(super) fn pointed_timeout(
    call: &mut Call<'_>,
    index: usize,
    unit: u64,
) -> Result<Option<Duration>> {
    let at = call.word(index);
    (at != 0).then(|| read_duration(call, at, unit)).transpose()
}

/// Those of the `wanted` events that hold for each target, once some do or the time is up.
fn gather(
    posix: &mut Posix,
    call: &mut Call<'_>,
    (numbers, wanted): (&[i32], &[(Target, u32)]),
    timeout: Option<Duration>,
) -> Result<Vec<u32>> {
    waiting::refresh(posix, call);
    let network = &posix.network;
    let found: Vec<u32> =
        wanted.iter().map(|&(target, events)| network.readiness(target) & events).collect();
    for (&(target, _), &events) in wanted.iter().zip(&found) {
        network.observe(call, target, events, false);
    }
    if found.iter().all(|&events| events == 0) {
        let as_channel = |&(target, events): &(Target, u32)| match target {
            Target::Channel(channel) => Some((channel, events)),
            _ => None,
        };
        let watched: Vec<(Channel, u32)> = wanted.iter().filter_map(as_channel).collect();
        let waited = waiting::wait(posix, call, &watched, timeout);
        if waited.is_err() && !posix.world.edition.is_gentle() {
            posix.descriptors.hold(call.thread(), numbers);
        }
        waited?;
    }
    Ok(found)
}

fn poll(posix: &mut Posix, call: &mut Call<'_>, mut timeout: Option<Duration>) -> Outcome {
    let [first, count] = call.words();
    require(count <= files::descriptor_limit(posix) as u64, EINVAL)?;
    let entries = (0..count).map(|index| first.wrapping_add(8 * index));
    // What each entry gets apart from its target's events.
    let (mut numbers, mut wanted, mut extras) = (Vec::new(), Vec::new(), Vec::new());
    files::let_go(posix, call);
    for entry in entries.clone() {
        let (number, events) =
            (call.load_word(entry, 4)? as i32, call.load_word(entry + 4, 2)? as u32);
        files::announce_use(posix, call, number)?;
        numbers.push(number);
        let file = posix.descriptors.get(number).ok();
        wanted.push(file.map_or((Target::Null, 0), |file| (file.target, events | events::ALWAYS)));
        extras.push(if file.is_none() && number >= 0 { events::INVALID } else { 0 });
    }
    if extras.contains(&events::INVALID) {
        timeout = Some(Duration::ZERO);
    }
    let mut ready = 0;
    for ((entry, found), extra) in
        entries.zip(gather(posix, call, (&numbers, &wanted), timeout)?).zip(extras)
    {
        call.store(entry + 6, 2, &u64::from(found | extra).into())?;
        ready += u64::from(found | extra != 0);
    }
    returns(ready)
}

fn select(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    leaving_time(posix, call, (4, 1000), |posix, call, timeout| {
        select_sets(posix, call, timeout).and_then(returns)
    })
}

/// Waits with the timeout that an argument points to, and leaves there the time that was not used,
/// as Linux does. Its fraction of a second counts in a `unit` of so many nanoseconds.
pub(crate) fn leaving_time(
    posix: &mut Posix,
    call: &mut Call<'_>,
    (index, unit): (usize, u64),
    wait: impl FnOnce(&mut Posix, &mut Call<'_>, Option<Duration>) -> Outcome,
) -> Outcome {
    let (timeout, at) = (pointed_timeout(call, index, unit)?, call.word(index));
    let outcome = wait(posix, call, timeout);
    let is_over = matches!(outcome, Ok(Reply::Return(_))) || call.interruption() != 0;
    if let Some(timeout) = timeout.filter(|timeout| is_over && !timeout.is_zero()) {
        let left = waiting::time_left(&posix.network, call, timeout);
        call.store_words(at, &[left.as_secs(), u64::from(left.subsec_nanos()) / unit])?;
    }
    outcome
}

fn select_sets(posix: &mut Posix, call: &mut Call<'_>, timeout: Option<Duration>) -> Result<u64> {
    const MEANINGS: [u32; 3] =
        [events::IN | events::ALWAYS, events::OUT | events::ERROR, events::PRIORITY];
    let count = call.int(0);
    require(count >= 0, EINVAL)?;
    let count = count.min(files::descriptor_limit(posix)) as usize;
    let (sets, size) = ([1, 2, 3].map(|index| call.word(index)), count.div_ceil(64) * 8);
    let (mut wanted, mut places) = (Vec::new(), Vec::new());
    files::let_go(posix, call);
    for set in (0..3).filter(|&set| sets[set] != 0) {
        let bits = call.read(sets[set], size as u64)?;
        let bits = call.pin_bytes(bits);
        for number in (0..count).filter(|number| bits[number / 8] >> (number % 8) & 1 != 0) {
            files::announce_use(posix, call, number as i32)?;
            wanted.push((posix.descriptors.get(number as i32)?.target, MEANINGS[set]));
            places.push((set, number));
        }
    }
    let (mut results, mut ready) = ([(); 3].map(|()| vec![0; size]), 0);
    let numbers = Vec::from_iter(places.iter().map(|place| place.1 as i32));
    let found = gather(posix, call, (&numbers, &wanted), timeout)?;
    for ((set, number), found) in places.into_iter().zip(found) {
        results[set][number / 8] |= u8::from(found != 0) << (number % 8);
        ready += u64::from(found != 0);
    }
    for (at, bits) in sets.into_iter().zip(results).filter(|&(at, _)| at != 0) {
        call.write(at, &bits.into())?;
    }
    Ok(ready)
}
