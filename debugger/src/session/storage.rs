//! Which instructions touch a value, be it in memory or in a frame's slots.

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use forebode_engine::program::Op;
use forebode_engine::{Access, Program};

use crate::history::Moment;
use crate::values::{Activation, Place, Scene, Value};

#[derive(Clone)]
pub enum Storage {
    Memory(Range<u64>),
    /// By their numbers.
    Slots(Activation, Range<u64>),
}

pub fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

pub fn touches(access: &Access, bytes: &Range<u64>) -> bool {
    overlap(&(access.address..access.end()), bytes)
}

impl Storage {
    pub fn of(value: &Value, scene: &Scene<'_>) -> Result<Storage> {
        let size = scene.extent(value);
        let bytes = |start: u64| start..start.saturating_add(size);
        ensure!(size > 0, "its size is not known");
        Ok(match value.place {
            Place::Memory(address) => Storage::Memory(bytes(address)),
            Place::Slots(frame, at) => Storage::Slots(frame, at / 8..bytes(at).end.div_ceil(8)),
            Place::Computed(_) => bail!("that is no variable, field or element"),
            Place::Pieces(_) => bail!("it is kept in pieces, which move"),
            Place::OptimisedOut => bail!("it is optimised out"),
        })
    }

    /// The end of an object counts as a write, and a call writes its result.
    #[inline]
    pub fn is_written(&self, moment: &Moment<'_>, program: &Program) -> bool {
        match self {
            Storage::Memory(bytes) => {
                moment.accesses().iter().any(|one| one.kind.writes() && touches(one, bytes))
            }
            Storage::Slots(frame, slots) => {
                let (first, count) = program.op(moment.tick.site).definition();
                (moment.thread, moment.tick.depth as usize) == (frame.thread, frame.depth)
                    && overlap(&(first.0.into()..(first.0 + count).into()), slots)
            }
        }
    }

    /// A result reaches its slot only when the callee returns.
    pub fn may_change(&self, moment: &Moment<'_>, program: &Program) -> bool {
        let is_return_to = |frame: &Activation| {
            (moment.thread, moment.tick.depth as usize) == (frame.thread, frame.depth + 1)
                && matches!(program.op(moment.tick.site), Op::Return { .. })
        };
        self.is_written(moment, program)
            || matches!(self, Storage::Slots(frame, _) if is_return_to(frame))
    }

    pub fn is_read(&self, moment: &Moment<'_>) -> bool {
        let Storage::Memory(bytes) = self else { return false };
        moment.accesses().iter().any(|one| !one.kind.writes() && touches(one, bytes))
    }

    /// Whether its frame is not there: no longer, or not yet.
    pub fn is_gone(&self, moment: &Moment<'_>) -> bool {
        matches!(self, Storage::Slots(frame, _)
            if moment.thread == frame.thread && (moment.tick.depth as usize) < frame.depth)
    }
}
