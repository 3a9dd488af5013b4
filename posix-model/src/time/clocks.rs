//! Reading the clocks, and sleeping.

use std::time::Duration;

use forebode_engine::{Call, Reply, Time, Wait, WaitKey};

use crate::call_ext::CallExt;
use crate::errno::EINVAL;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, local, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("time", time),
    ordered("gettimeofday", gettimeofday),
    ordered("clock_gettime", clock_gettime),
    ordered("timespec_get", timespec_get),
    ordered("clock", |_, call| returns(Clock::Processor.read(call).as_micros() as u64)),
    local("clock_getres", clock_getres),
    local("sleep", |_, call| sleep(call, |call| Ok(Duration::from_secs(call.word(0))))),
    local("usleep", |_, call| sleep(call, |call| Ok(Duration::from_micros(call.word(0))))),
    local("nanosleep", |_, call| sleep(call, |call| read_interval(call, 0))),
    local("clock_nanosleep", clock_nanosleep).or_code(),
];

#[derive(Clone, Copy)]
pub(crate) enum Clock {
    Real,
    Monotonic,
    /// Instructions take no time, so this runs with the others.
    Processor,
}

impl Clock {
    /// What the clock shows when the run starts. Real time starts with the year 2025.
    pub const fn start(self) -> Duration {
        Duration::from_secs(match self {
            Clock::Real => 1_735_689_600,
            Clock::Monotonic => 1000,
            Clock::Processor => 0,
        })
    }

    fn with_id(id: i32) -> Result<Clock> {
        match id {
            0 | 5 | 8 | 11 => Ok(Clock::Real),
            1 | 4 | 6 | 7 | 9 => Ok(Clock::Monotonic),
            2 | 3 => Ok(Clock::Processor),
            _ => Err(EINVAL.into()),
        }
    }

    /// Timed waits accept only `CLOCK_REALTIME` and `CLOCK_MONOTONIC`.
    pub fn for_waiting(id: i32) -> Result<Clock> {
        require(id == 0 || id == 1, EINVAL)?;
        Clock::with_id(id)
    }

    /// When the clock shows `reading`.
    pub fn instant(self, reading: Duration) -> Time {
        reading.saturating_sub(self.start())
    }

    fn read(self, call: &mut Call<'_>) -> Duration {
        self.start().saturating_add(call.read_clock())
    }
}

/// The `timespec` that an argument points to, or zero for one before the epoch.
pub(crate) fn read_timespec(call: &mut Call<'_>, argument: usize) -> Result<Duration> {
    Ok(read_signed_timespec(call, argument)?.unwrap_or_default())
}

fn read_interval(call: &mut Call<'_>, argument: usize) -> Result<Duration> {
    Ok(read_signed_timespec(call, argument)?.ok_or(EINVAL)?)
}

fn read_signed_timespec(call: &mut Call<'_>, argument: usize) -> Result<Option<Duration>> {
    let address = call.word(argument);
    let (seconds, nanoseconds) = (call.load_word(address, 8)?, call.load_word(address + 8, 8)?);
    require(nanoseconds < 1_000_000_000, EINVAL)?;
    Ok((seconds as i64 >= 0).then(|| Duration::new(seconds, nanoseconds as u32)))
}

fn write_timespec(call: &mut Call<'_>, address: u64, time: Duration) -> Result<()> {
    Ok(call.store_words(address, &[time.as_secs(), time.subsec_nanos().into()])?)
}

fn time(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (wanted, seconds) = (call.word(0), Clock::Real.read(call).as_secs());
    call.store_if_wanted(wanted, 8, seconds)?;
    returns(seconds)
}

fn gettimeofday(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [time, zone] = call.words();
    if time != 0 {
        let now = Clock::Real.read(call);
        call.store_words(time, &[now.as_secs(), now.subsec_micros().into()])?;
    }
    call.store_if_wanted(zone, 8, 0)?;
    returns(0)
}

fn clock_gettime(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (now, result) = (Clock::with_id(call.int(0))?.read(call), call.word(1));
    write_timespec(call, result, now).and(returns(0))
}

fn timespec_get(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const TIME_UTC: u64 = 1;
    let [result, TIME_UTC] = call.words() else { return returns(0) };
    let now = Clock::Real.read(call);
    write_timespec(call, result, now).and(returns(TIME_UTC))
}

fn clock_getres(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    Clock::with_id(call.int(0))?;
    if let result @ 1.. = call.word(1) {
        write_timespec(call, result, Duration::from_nanos(1))?;
    }
    returns(0)
}

fn sleep(call: &mut Call<'_>, length: impl FnOnce(&mut Call<'_>) -> Result<Duration>) -> Outcome {
    if call.timed_out() {
        return returns(0);
    }
    let deadline = call.now().saturating_add(length(call)?);
    Ok(Reply::Block(Wait { key: WaitKey::Sleep, deadline: Some(deadline) }))
}

fn clock_nanosleep(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const TIMER_ABSTIME: i32 = 1;
    let (clock, is_absolute) = (Clock::with_id(call.int(0))?, call.int(1) & TIMER_ABSTIME != 0);
    sleep(call, |call| {
        let time = read_interval(call, 2)?;
        Ok(if is_absolute { clock.instant(time).saturating_sub(call.now()) } else { time })
    })
}
