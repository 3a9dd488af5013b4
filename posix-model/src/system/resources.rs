//! Limits, which are kept and reported, and what the process has used.

use forebode_engine::Call;

use crate::call_ext::CallExt;
use crate::digest_map::DigestMap;
use crate::errno::{EACCES, EINVAL, EPERM};
use crate::posix::Posix;
use crate::signals::MAX_QUEUED;
use crate::table::{Function, Outcome, Result, local, ordered, require, returns};
use crate::time::Clock;

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("getrlimit getrlimit64", |posix, call| {
        let (limit, result) = (posix.process.limits.of(call.int(0))?, call.word(1));
        call.store_words(result, &limit)?;
        returns(0)
    }),
    ordered("setrlimit setrlimit64", set_limit),
    ordered("getdtablesize", |posix, _| returns(posix.process.limits.open_files())),
    ordered("getrusage", getrusage),
    ordered("times", times),
    ordered("getpriority", |posix, _| returns(posix.process.limits.niceness as u64)),
    ordered("setpriority", |posix, call| posix.process.limits.renice(call.int(2)).and(returns(0))),
    ordered("nice", |posix, call| {
        let limits = &mut posix.process.limits;
        limits.renice(limits.niceness.saturating_add(call.int(0))).or(Err(EPERM))?;
        returns(limits.niceness as u64)
    }),
    // Nothing is ever paged out.
    local("mlock munlock munlockall", |_, _| returns(0)),
    local("mlockall", |_, call| {
        require(matches!(call.int(0), 1..=3 | 5..=7), EINVAL).and(returns(0))
    }),
];

const STACK: i32 = 3;
const CORE: i32 = 4;
const NOFILE: i32 = 7;
const SIGPENDING: i32 = 11;
const NICE: i32 = 13;
const RTPRIO: i32 = 14;
const INFINITY: u64 = u64::MAX;
/// Limits that would make later calls fail.
const UNENFORCED: [(i32, &str); 5] = [
    (0, "RLIMIT_CPU"),
    (1, "RLIMIT_FSIZE"),
    (2, "RLIMIT_DATA"),
    (6, "RLIMIT_NPROC"),
    (9, "RLIMIT_AS"),
];

#[derive(Clone, Default, Hash)]
pub(crate) struct Limits {
    /// The soft and the hard limit of each resource that the program has set.
    changed: DigestMap<i32, [u64; 2]>,
    niceness: i32,
}

impl Limits {
    pub fn open_files(&self) -> u64 {
        self.of(NOFILE).map_or(0, |[soft, _]| soft)
    }

    fn of(&self, resource: i32) -> Result<[u64; 2]> {
        let initial = match resource {
            STACK => [8 << 20, INFINITY],
            CORE => [0, INFINITY],
            NOFILE => [1024, 1 << 20],
            SIGPENDING => [MAX_QUEUED as u64; 2],
            NICE | RTPRIO => [0; 2],
            0..16 => [INFINITY; 2],
            _ => return Err(EINVAL.into()),
        };
        Ok(self.changed.get(&resource).copied().unwrap_or(initial))
    }

    fn renice(&mut self, niceness: i32) -> Result<()> {
        require(niceness >= self.niceness, EACCES)?;
        self.niceness = niceness.min(19);
        Ok(())
    }
}

fn set_limit(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (resource, new) = (call.int(0), call.word(1));
    let (soft, hard) = (call.load_word(new, 8)?, call.load_word(new + 8, 8)?);
    require(soft <= hard, EINVAL)?;
    require(hard <= posix.process.limits.of(resource)?[1], EPERM)?;
    if let Some((_, name)) = UNENFORCED.iter().find(|own| own.0 == resource && soft != INFINITY) {
        posix.world.edition.refuse_to_guess(format_args!("enforcing `{name}`"))?;
    }
    posix.process.limits.changed.insert(resource, [soft, hard]);
    returns(0)
}

/// All processor time is the user's, and nothing else is counted.
fn getrusage(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const RUSAGE_CHILDREN: i32 = -1;
    let (who, result, mut usage) = (call.int(0), call.word(1), [0; 18]);
    require((-1..=1).contains(&who), EINVAL)?;
    if who != RUSAGE_CHILDREN {
        let time = Clock::Processor.read(call);
        (usage[0], usage[1]) = (time.as_secs(), time.subsec_micros().into());
    }
    call.store_words(result, &usage)?;
    returns(0)
}

fn times(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let ticks = |time: std::time::Duration| (time.as_millis() / 10) as u64;
    let (wanted, used) = (call.word(0), ticks(Clock::Processor.read(call)));
    if wanted != 0 {
        call.store_words(wanted, &[used, 0, 0, 0])?;
    }
    returns(ticks(Clock::Monotonic.start()) + used)
}
