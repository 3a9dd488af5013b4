//! Where the run departs from sequential consistency.

use std::ops::Range;

use forebode_engine::ThreadId;
use forebode_engine::consistency::Deviation;

use super::Session;
use super::storage::{Storage, overlap};
use crate::history::Moment;
use crate::values::{Scene, Style, Value};

impl Session<'_> {
    fn deviations_on(&self, thread: ThreadId, bytes: &Range<u64>) -> Vec<Deviation> {
        let is_wanted = |own: &Deviation| {
            own.thread == thread
                && overlap(&(own.address..own.address.saturating_add(own.size)), bytes)
        };
        self.history.order.playback.decisions.deviations.iter().copied().filter(is_wanted).collect()
    }

    pub(super) fn deviations_at(&self, moment: &Moment<'_>, storage: &Storage) -> Vec<Deviation> {
        let Storage::Memory(bytes) = storage else { return Vec::new() };
        let mut all = self.deviations_on(moment.thread, bytes);
        all.retain(|own| moment.accesses().iter().any(|access| access.actor.step == own.step));
        all
    }

    /// A sentence each for the selected thread's last and next stale read of `value`.
    pub fn stale_reads(&self, value: &Value, style: Style) -> Vec<String> {
        let (scene, thread) = (self.scene(), self.thread());
        let Ok(Storage::Memory(bytes)) = Storage::of(value, &scene) else { return Vec::new() };
        let mut reads = self.deviations_on(thread, &bytes);
        reads.retain(|own| own.value.is_some());
        let done = self.run.position(thread).step;
        let (past, ahead) = reads.split_at(reads.partition_point(|own| own.step <= done));
        let tell = |(verb, read): (&str, Option<&Deviation>)| {
            let read = read?;
            let stale: Vec<_> = reads.iter().copied().filter(|own| own.step == read.step).collect();
            let seen = Scene { stale: &stale, ..scene }.show(value, style);
            let writer = read.missed.thread;
            Some(format!("Thread {thread} {verb} it as {seen}, missing thread {writer}'s write."))
        };
        [("has read", past.last()), ("will read", ahead.first())]
            .into_iter()
            .filter_map(tell)
            .collect()
    }
}
