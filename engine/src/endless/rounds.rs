//! Runs one thread alone from the head of its loop to the same again, and reads and sets its words there.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use crate::access::Access;
use crate::environment::Environment;
use crate::machine::Machine;
use crate::number::IntOp;
use crate::observer::Observer;
use crate::position::ThreadId;
use crate::program::Site;
use crate::schedule::FORK_WORK;
use crate::stride::{Pause, Stride, Watch};
use crate::symbolic::{Constraint, Reason, Term, Value};
use crate::turn::Turn;

/// Few enough instructions for a path to keep all their constraints.
const FUEL: u64 = 2048;
/// A thread that is not back at the head so many instructions after it was due has left its rounds.
const MAX_DETOUR: u64 = 1 << 20;

/// A slot of the thread, or so many bytes at an address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Word {
    Slot(usize),
    Memory(u64, u8),
}

/// A fork of a run, whose thread is at the head of a loop.
#[derive(Clone)]
pub(super) struct Rounds<'a, E> {
    machine: Machine<E, Vec<Access>>,
    thread: ThreadId,
    /// Has one site.
    head: &'a FixedBitSet,
    /// The thread's place when it first came there.
    home: Option<u64>,
    /// By the last [`Rounds::go`].
    written: BTreeSet<Word>,
    /// How many the thread has run on this fork.
    pub instructions: u64,
}

impl<'a, E: Environment> Rounds<'a, E> {
    /// `None` if the thread does not come to the `head`.
    pub fn at<O: Observer>(
        head: &'a FixedBitSet,
        start: &Machine<E, O>,
        thread: ThreadId,
        work: &mut u64,
    ) -> Option<Self> {
        let (machine, written) = (start.settled(Vec::new()), BTreeSet::new());
        let mut rounds = Rounds { machine, thread, head, home: None, written, instructions: 0 };
        rounds.go(0, work)?;
        rounds.home = Some(rounds.machine.place(thread));
        Some(rounds)
    }

    /// Runs about so many instructions, and then on to the head. `None` if the thread stops or stays away.
    pub fn go(&mut self, span: u64, work: &mut u64) -> Option<()> {
        self.go_testing(span, work, |_| {})
    }

    fn go_testing(
        &mut self,
        span: u64,
        work: &mut u64,
        mut note: impl FnMut(Constraint),
    ) -> Option<()> {
        let (thread, due) = (self.thread, self.instructions + span);
        self.written.clear();
        loop {
            let is_at_head = self.head.contains(self.machine.next_instruction(thread).index());
            let is_home =
                is_at_head && self.home.is_none_or(|own| own == self.machine.place(thread));
            if self.instructions >= due && is_home {
                return Some(());
            }
            (self.instructions < due + MAX_DETOUR).then_some(())?;
            let fuel = due.saturating_sub(self.instructions).min(FUEL);
            let mut turn = Turn::new(thread.into(), Stride { fuel, ..Stride::new(Watch::Nothing) });
            // A head that is a call would hold the thread back.
            if fuel == 0 && !is_at_head {
                (turn.stride.fuel, turn.landmarks.anchors) = (FUEL, self.head);
            }
            let progress = turn.make(&mut self.machine, None);
            *work += progress.work + FORK_WORK / 4;
            self.instructions += progress.instructions.max(1);
            let writes =
                self.machine.observer.drain(..).filter(|own| own.kind.writes() && own.size <= 8);
            self.written.extend(writes.map(|own| Word::Memory(own.address, own.size as u8)));
            let path = self.machine.state.shadow.as_mut().map(|own| std::mem::take(&mut own.path));
            path.into_iter().flatten().for_each(&mut note);
            let has_failed = matches!(progress.pause, Pause::Doomed | Pause::Ended);
            self.machine.status(thread).due().filter(|_| !has_failed)?;
        }
    }

    /// Goes on with terms added to some words, which must be zero now. Returns the first test of those
    /// at each site, with the test that came before it.
    pub fn tests_with(
        mut self,
        offsets: impl Iterator<Item = (Word, Term)>,
        span: u64,
        work: &mut u64,
    ) -> BTreeMap<Site, (Term, Option<Term>)> {
        self.machine.track_symbols();
        for (word, offset) in offsets {
            let (value, state) = (self.value(word), &mut self.machine.state);
            let term = offset.binary(IntOp::Add, &Term::constant(64, value));
            match (word, &mut state.shadow) {
                (Word::Memory(address, size), Some(shadow)) => {
                    shadow.store(address, size, &Value::symbolic(value, term));
                }
                (Word::Memory(..), None) => unreachable!("symbols are tracked"),
                (Word::Slot(slot), _) => state.thread_mut(self.thread).terms[slot] = Some(term),
            }
        }
        let (mut tests, mut last) = (BTreeMap::new(), None);
        self.go_testing(span, work, |Constraint { condition, site, reason }| {
            if reason != Reason::Pin {
                let guard = last.replace(condition.clone());
                tests.entry(site).or_insert((condition, guard));
            }
        });
        *work += self.machine.shadow().map_or(0, |own| own.effort());
        tests
    }

    /// Zero for memory that is gone.
    pub fn value(&self, word: Word) -> u64 {
        let value = match word {
            Word::Slot(slot) => self.machine.state.thread(self.thread).slots.get(slot).copied(),
            Word::Memory(address, size) => self.machine.memory().load(address, size),
        };
        value.unwrap_or(0)
    }

    pub fn add(&mut self, word: Word, gain: i64) {
        let (value, state) = (self.value(word).wrapping_add_signed(gain), &mut self.machine.state);
        match word {
            Word::Slot(slot) => state.thread_mut(self.thread).slots[slot] = value,
            Word::Memory(address, size) => _ = state.memory.store(address, size, value),
        }
    }

    /// The words that differ from what they were before the last [`Rounds::go`], and by how much.
    pub fn gains_since(&self, before: &Self) -> Vec<(Word, i64)> {
        let (thread, mut words) = (self.machine.state.thread(self.thread), Vec::new());
        for frame in 0..thread.frames.len() {
            thread.for_each_live_slot(&self.machine.program, frame, |own| {
                words.push(Word::Slot(own))
            });
        }
        words.extend(&self.written);
        let gain_of = |word| (word, self.value(word).wrapping_sub(before.value(word)) as i64);
        words.into_iter().map(gain_of).filter(|own| own.1 != 0).collect()
    }
}
