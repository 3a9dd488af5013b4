//! What a report says of the accesses that deviate from sequential consistency.

use forebode_engine::Program;
use forebode_engine::consistency::{Deviation, WriteId};
use forebode_engine::number::sign_extend;
use serde::{Deserialize, Serialize};

use super::SourceFrame;
use crate::{Record, Side};

/// A run may have many, and the last are the likeliest to matter. Its trace has them all.
const MAX_LISTED: usize = 6;

/// An access that came before a write which had been made already.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StaleAccess {
    /// `read`, `write` or `update`.
    pub kind: String,
    /// The one that makes the access.
    pub thread: u32,
    /// `None` where only a trace is at hand, since traces store no places.
    pub at: Option<SourceFrame>,
    /// What it read, if that has at most 8 bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<i64>,
    /// `None` for a value that all threads had.
    pub saw: Option<Write>,
    /// The first write that it comes before.
    pub missed: Write,
    /// It is the race's second access, and the two runs differ in nothing else.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub racing: bool,
}

/// The write that a [`StaleAccess`] saw or missed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Write {
    /// The one that made it.
    pub thread: u32,
    /// `None` where only a trace is at hand.
    pub at: Option<SourceFrame>,
}

impl StaleAccess {
    #[doc(hidden)]
    pub fn of(program: &Program, deviation: &Deviation) -> StaleAccess {
        let frame = |site| program.source_frame(site);
        let write = |id: WriteId| Write { thread: id.thread.0, at: id.site.map(frame) };
        let kind = match (deviation.value, deviation.overtaken) {
            (None, _) => "write",
            (Some(_), false) => "read",
            (Some(_), true) => "update",
        };
        let value = deviation.value.filter(|_| (1..=8).contains(&deviation.size));
        StaleAccess {
            kind: kind.to_owned(),
            thread: deviation.thread.0,
            at: deviation.site.map(frame),
            value: value.map(|value| sign_extend(value as u64, 8 * deviation.size as u8)),
            saw: deviation.saw.map(write),
            missed: write(deviation.missed),
            racing: false,
        }
    }

    /// The last for each pair of places, in the order of the run.
    #[doc(hidden)]
    pub fn all_in(program: &Program, record: &Record) -> Vec<StaleAccess> {
        listed(program, None, record)
    }

    /// The one that a race's `alternate` run was forked at, if any, and then those of `shown`.
    #[doc(hidden)]
    pub fn all_in_pair(
        program: &Program,
        sides: &[Side; 2],
        alternate: &Record,
        shown: &Record,
    ) -> Vec<StaleAccess> {
        let [write, access] = sides.each_ref().map(|side| side.access.actor);
        let racing = alternate.decisions.deviations.iter().find(|own| {
            (own.thread, own.step) == (access.thread, access.step) && own.missed.is_by(write)
        });
        listed(program, racing, shown)
    }
}

fn listed(program: &Program, racing: Option<&Deviation>, record: &Record) -> Vec<StaleAccess> {
    let mut kept: Vec<&Deviation> = racing.into_iter().collect();
    for deviation in record.decisions.deviations.iter().rev() {
        let places = |own: &Deviation| (own.site, own.missed.site);
        if kept.len() < MAX_LISTED && kept.iter().all(|own| places(own) != places(deviation)) {
            kept.insert(racing.iter().len(), deviation);
        }
    }
    let describe =
        |own| StaleAccess { racing: Some(own) == racing, ..StaleAccess::of(program, own) };
    kept.into_iter().map(describe).collect()
}
