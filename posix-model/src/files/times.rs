//! Setting the times of a file.

use forebode_engine::Call;

use super::descriptors::Target;
use super::inode::{START, Timestamp};
use super::status::Naming;
use crate::call_ext::CallExt;
use crate::errno::EINVAL;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("utime", |posix, call| set(posix, call, Naming::Path, Unit::Seconds)),
    ordered("utimes", |posix, call| set(posix, call, Naming::Path, Unit::Micro)),
    ordered("lutimes", |posix, call| set(posix, call, Naming::Link, Unit::Micro)),
    ordered("futimes", |posix, call| set(posix, call, Naming::Descriptor, Unit::Micro)),
    ordered("futimens", |posix, call| set(posix, call, Naming::Descriptor, Unit::Nano)),
    ordered("futimesat", |posix, call| set(posix, call, Naming::At(None), Unit::Micro)),
    ordered("utimensat", |posix, call| set(posix, call, Naming::At(Some(3)), Unit::Nano)),
];

/// The finest that a call's structure has.
#[derive(Clone, Copy)]
enum Unit {
    Seconds,
    Micro,
    Nano,
}

impl Unit {
    /// The time at this index of an array, or `None` for one that is to stay.
    fn read(self, call: &mut Call<'_>, array: u64, index: u64) -> Result<Option<Timestamp>> {
        const UTIME_NOW: u64 = (1 << 30) - 1;
        const UTIME_OMIT: u64 = (1 << 30) - 2;
        let mut word = |index: u64| call.load_word(array.wrapping_add(8 * index), 8);
        let [seconds, nanoseconds] = match self {
            _ if array == 0 => START,
            Unit::Seconds => [word(index)?, 0],
            Unit::Micro => [word(2 * index)?, word(2 * index + 1)?.saturating_mul(1000)],
            Unit::Nano => match word(2 * index + 1)? {
                UTIME_NOW => START,
                UTIME_OMIT => return Ok(None),
                nanoseconds => [word(2 * index)?, nanoseconds],
            },
        };
        require(nanoseconds < 1_000_000_000, EINVAL).and(Ok(Some([seconds, nanoseconds])))
    }
}

fn set(posix: &mut Posix, call: &mut Call<'_>, naming: Naming, unit: Unit) -> Outcome {
    let is_at = matches!(naming, Naming::At(_));
    let naming = if is_at && call.word(1) == 0 { Naming::Descriptor } else { naming };
    let (target, _) = naming.locate(posix, call)?;
    if let Target::Inode(id) = target
        && !posix.world.edition.guesses()
    {
        let (array, mut times) =
            (call.word(1 + usize::from(is_at)), posix.file_system.inode(id).times);
        for (index, time) in (0..).zip(&mut times) {
            *time = unit.read(call, array, index)?.unwrap_or(*time);
        }
        posix.file_system.set_times(id, times);
    }
    returns(0)
}
