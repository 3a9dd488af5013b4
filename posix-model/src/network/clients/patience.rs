//! How long the outside waits for an idle program.
//!
//! Patience is counted in spells, each of which ends only when no thread can move. So a schedule
//! that starves the program while its timers tick uses up few of them.

use std::time::Duration;

use forebode_engine::{Call, Time, Wait, WaitKey};

use crate::network::Unhashed;
use crate::table::{Result, Stop};

const SPELL: Duration = Duration::from_secs(2);

/// In spells: for a program that owes nothing, that has said something else, and that says nothing.
pub(super) const BRIEF: u32 = 1;
pub(super) const SHORT: u32 = 2;
pub(super) const LONG: u32 = 15;

#[derive(Clone, Copy, Default, Hash)]
pub(super) struct Patience {
    spells: u32,
    /// How many of the latest passed without news.
    quiet_spells: u32,
    began: Unhashed<Option<Time>>,
}

impl Patience {
    /// Blocks, or returns once `wanted` spells in a row have passed since the last `news`. However
    /// much news there is, it waits no longer than it would for silence.
    pub fn wait(&mut self, call: &Call<'_>, wanted: u32, news: Time) -> Result<()> {
        if let Some(began) = self.began.0.take_if(|_| call.timed_out()) {
            self.spells += 1;
            self.quiet_spells = if news > began { 0 } else { self.quiet_spells + 1 };
            if self.quiet_spells >= wanted || self.spells >= LONG {
                return Ok(());
            }
        }
        self.block(call, WaitKey::Idle, SPELL)
    }

    /// Blocks, or returns once `length` has passed.
    pub fn sleep(&mut self, call: &Call<'_>, length: Duration) -> Result<()> {
        match self.began.0 {
            Some(_) if call.timed_out() => Ok(()),
            _ => self.block(call, WaitKey::Sleep, length),
        }
    }

    fn block(&mut self, call: &Call<'_>, key: WaitKey, length: Duration) -> Result<()> {
        let deadline = self.began.0.get_or_insert(call.now()).saturating_add(length);
        Err(Stop::Wait(Wait { key, deadline: Some(deadline) }))
    }

    /// Forgets the spells that have passed.
    pub fn renew(&mut self) {
        (self.spells, self.quiet_spells) = (0, 0);
    }
}
