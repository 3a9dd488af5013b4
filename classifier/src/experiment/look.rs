//! Runs the two orders of a fork side by side, and follows the difference between them.
//!
//! Most differences die within a few moves. Once the orders are in one state, nothing can tell them
//! apart any more, so they need not be run to their ends. A look proves no harm: where the orders
//! part, the judge takes over.

use forebode_engine::program::Site;
use forebode_engine::schedule::{Candidate, FORK_WORK, Scheduler};
use forebode_engine::{JITTER, Machine, Move, Pause, ThreadId, fingerprint_of};
use forebode_posix_model::Posix;
use forebode_search::{Lab, Onlooker, Outcome, Pace, Run, Walk, natural, state_key};

use super::fork::Fork;
use super::recorder::amount_of_output;
use super::{Order, Pair};
use crate::evidence::Record;

/// How many moves each of the two threads makes when a fork's kind is found.
const TRIAL_MOVES: u64 = 6;

/// How many moves a thread may make to rejoin the other order.
const MAX_DETOUR: usize = 128;

/// What the order of the two accesses changes in the next few moves. Most instances of a race are
/// of one kind, and the one round in a thousand that does harm is of another. The likeliest to do
/// harm comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// One order fails, or has a lapse.
    Fails,
    /// A thread comes to another event, or prints something else. These are the two, in ascending order.
    Parts([Site; 2]),
    /// The states still differ. A `detour` is the magnitude of the difference in steps, which a
    /// branch that turns leaves behind.
    Lingers { detour: u32, is_in_threads: bool },
    /// The states have become equal.
    Dies { detour: u32 },
    /// They are equal at once, or but for writes that can be missed to no effect.
    Nothing,
}

/// How a look ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sight {
    Met,
    /// The runs have ended after the same moves.
    Ended,
    Parted(Kind),
    /// They have made all the moves that were asked for.
    Open,
}

pub(super) struct Look<'a> {
    /// The one that the scheduler chooses for comes first.
    walks: [Walk<'a>; 2],
    leader: Order,
    /// A fingerprint of who has moved.
    pub schedule: u64,
}

impl Kind {
    /// Whether both orders have gone through the same events.
    pub fn keeps_course(self) -> bool {
        !matches!(self, Kind::Fails | Kind::Parts(_))
    }

    /// Whether the difference has turned a branch, or is in a thread's hands and may yet.
    pub fn is_influential(self) -> bool {
        !self.keeps_course() || matches!(self, Kind::Lingers { is_in_threads: true, .. })
    }

    pub fn of(lab: &mut Lab<'_>, fork: &Fork) -> Kind {
        if fork.leaves_equal_states {
            return Kind::Nothing;
        }
        // It is in the reader that the difference is.
        let reader = usize::from(fork.sides[0].access.kind.writes());
        let threads = [fork.thread(reader), fork.thread(1 - reader)];
        let mut look = Look::new(lab, fork, Order::Primary);
        // Only an access that misses a write can bring such a difference out.
        let is_veiled = differ_only_in_views(fork.runs.each_ref());
        let mut trial = Trial { threads, choice: is_veiled.into(), moves: 0 };
        let sight = look.go_on(lab, fork, &mut trial, (2 * TRIAL_MOVES, false));
        let [ours, theirs] = look.walks.each_ref().map(|walk| &walk.run);
        let detour = |own| ours.position(own).step.abs_diff(theirs.position(own).step);
        let detour = (1 + detour(threads[0]) + detour(threads[1])).ilog2().div_ceil(3);
        let differs = |own| ours.thread_fingerprint(own) != theirs.thread_fingerprint(own);
        let kind = match sight {
            Sight::Parted(kind) => kind,
            Sight::Met if is_veiled => Kind::Nothing,
            Sight::Met => Kind::Dies { detour },
            _ if is_veiled && differ_only_in_views([ours, theirs]) => Kind::Nothing,
            _ => Kind::Lingers { detour, is_in_threads: threads.into_iter().any(differs) },
        };
        look.walks.iter_mut().for_each(|walk| _ = lab.inspect(&mut walk.run));
        kind
    }
}

impl<'a> Look<'a> {
    pub fn new(lab: &mut Lab<'a>, fork: &Fork, leader: Order) -> Look<'a> {
        let walks = [leader, leader.other()].map(|order| {
            let run = lab.copy(fork.run(order));
            Walk::new(lab, run)
        });
        Look { walks, leader, schedule: 0 }
    }

    /// Makes the same moves in both orders. It stops where a thread's next event differs, unless it
    /// `allows_detours`. Then that thread may go on alone, once it is chosen, to rejoin the other order.
    pub fn go_on(
        &mut self,
        lab: &mut Lab<'_>,
        fork: &Fork,
        scheduler: &mut dyn Scheduler,
        (max_moves, allows_detours): (u64, bool),
    ) -> Sight {
        let [leader, follower] = &mut self.walks;
        let parting = |runs: [&Run; 2], thread| parting(runs, thread, allows_detours);
        let mut racing = [0, 1].map(|side| fork.thread(side)).into_iter();
        if let Some(kind) = racing.find_map(|own| parting([&leader.run, &follower.run], own)) {
            return Sight::Parted(kind);
        }
        for moves in 0..=max_moves {
            // States are dear to compare, and those that are equal stay so.
            if (moves + 1).is_power_of_two() || moves == max_moves {
                lab.notes.cost += FORK_WORK / 2;
                if have_met([&leader.run, &follower.run]) {
                    return Sight::Met;
                }
            }
            if moves == max_moves {
                break;
            }
            let Some(next) = leader.choose(scheduler) else {
                return if follower.run.ending().is_some() { Sight::Ended } else { Sight::Open };
            };
            let (thread, site) = (next.thread, leader.run.next_instruction(next.thread));
            self.schedule = fingerprint_of((self.schedule, thread));
            let parted = Sight::Parted(Kind::Parts([site; 2]));
            if !follower.can_move(thread) {
                return parted;
            } else if follower.run.next_instruction(thread) != site {
                let has_met = allows_detours && rejoin(lab, [leader, follower], thread);
                return if has_met { Sight::Met } else { parted };
            }
            let (ours, theirs) = (leader.make(lab, next), follower.make(lab, next));
            scheduler.moved(thread, &ours);
            if let Some(kind) = parting([&leader.run, &follower.run], thread) {
                return Sight::Parted(kind);
            } else if (ours.pause == Pause::Blocked) != (theirs.pause == Pause::Blocked) {
                return parted;
            }
        }
        Sight::Open
    }

    /// Books both runs, and returns the outcome if they have ended in the same.
    pub fn conclude(&mut self, lab: &mut Lab<'_>) -> Option<Outcome> {
        let [ours, theirs] = self.walks.each_mut().map(|walk| walk.conclude(lab));
        (ours == theirs && ours != Outcome::Unknown).then_some(ours)
    }

    /// Takes two runs in which nothing can differ any more to their ends, as cheaply as may be.
    /// `None` if they do not end alike all the same.
    pub fn into_pair(self, lab: &mut Lab<'_>, fork: &Fork) -> Option<(Pair, Outcome)> {
        let hasty = |walk: Walk<'_>| Walk::at(Pace::Hasty, lab, walk.run.observed_by(()));
        let ([mut leader, mut follower], mut scheduler) = (self.walks.map(hasty), natural());
        while let Some(next) = leader.step(lab, &mut scheduler) {
            follower.can_move(next.thread).then(|| follower.make(lab, next))?;
        }
        let runs = self.leader.arrange(&leader.run, &follower.run);
        let [ours, theirs] = runs.map(|run| lab.note_outcome(run));
        let pair = || Pair { sides: fork.sides.clone(), records: runs.map(Record::of) };
        let is_alike = ours == theirs && runs[0].lapses().eq(runs[1].lapses());
        (is_alike && ours != Outcome::Unknown).then(|| (pair(), ours))
    }
}

/// How the two runs differ in what the thread has just done or, unless it `may_stray`, does next.
pub(super) fn parting(runs: [&Run; 2], thread: ThreadId, may_stray: bool) -> Option<Kind> {
    let [ours, theirs] = runs.map(|run| (run.fault(thread).is_some(), run.ending().is_some()));
    let [here, there] = runs.map(|run| run.next_instruction(thread));
    let output = |run: &Run| (amount_of_output(run), run.output().digest());
    match ours != theirs || !runs[0].lapses().eq(runs[1].lapses()) {
        true => Some(Kind::Fails),
        false if (here == there || may_stray) && output(runs[0]) == output(runs[1]) => None,
        false => Some(Kind::Parts([here.min(there), here.max(there)])),
    }
}

/// Moves one thread in both walks until they are in one state, if that can be: as when it has tried
/// again in one order, or has taken a slow path that does the same.
fn rejoin(lab: &mut Lab<'_>, walks: [&mut Walk<'_>; 2], thread: ThreadId) -> bool {
    let mut states_ahead = |walk: &Walk<'_>| {
        let (mut run, mut states) = (lab.copy(&walk.run), Vec::new());
        while goes_on(&run) && states.len() < MAX_DETOUR {
            lab.notes.cost += FORK_WORK / 2;
            states.push(state_key(&run));
            if !run.is_awake(thread) {
                break;
            }
            lab.make(&mut run, thread.into());
        }
        states
    };
    let (ours, theirs) = (states_ahead(walks[0]), states_ahead(walks[1]));
    let shared = |(index, state)| Some([index, theirs.iter().position(|own| own == state)?]);
    let Some(counts) = ours.iter().enumerate().find_map(shared) else { return false };
    let [leader, follower] = walks;
    for (walk, count) in [&mut *leader, &mut *follower].into_iter().zip(counts) {
        for _ in 0..count {
            if walk.can_move(thread) {
                walk.make(lab, thread.into());
            }
        }
    }
    have_met([&leader.run, &follower.run])
}

/// A state leaves the time out, but a program that has read the clock may compare it.
pub(super) fn have_drifted([ours, theirs]: [&Run; 2]) -> bool {
    ours.has_read_clock() && ours.now().abs_diff(theirs.now()) >= JITTER
}

fn have_met([ours, theirs]: [&Run; 2]) -> bool {
    !have_drifted([ours, theirs])
        && goes_on(ours)
        && goes_on(theirs)
        && state_key(ours) == state_key(theirs)
}

/// Whether all is equal in them, unless it be which writes the threads can still miss.
fn differ_only_in_views(runs: [&Run; 2]) -> bool {
    let rest = |run: &Run| {
        let threads =
            Vec::from_iter(run.unfinished().map(|own| (own, run.thread_fingerprint(own))));
        let output = (run.output().digest(), run.output().unfinished_digest());
        (threads, output, run.now(), run.shared_fingerprint())
    };
    runs.iter().all(|run| run.is_relaxed() && goes_on(run)) && rest(runs[0]) == rest(runs[1])
}

fn goes_on<O: Onlooker>(run: &Machine<Posix, O>) -> bool {
    run.ending().is_none() && run.unfinished().all(|thread| run.fault(thread).is_none())
}

/// Moves the first thread for a trial's moves and then the second, as far as they can move.
struct Trial {
    threads: [ThreadId; 2],
    /// Of each move. With 1, an access misses the newest write if it can.
    choice: u32,
    moves: u64,
}

impl Scheduler for Trial {
    fn choose(&mut self, candidates: &[Candidate]) -> Move {
        self.moves += 1;
        let first = usize::from(self.moves > TRIAL_MOVES);
        let mut preferred = [self.threads[first], self.threads[1 - first]].into_iter();
        let found = preferred.find(|&thread| candidates.iter().any(|own| own.thread == thread));
        Move { thread: found.unwrap_or(candidates[0].thread), choice: self.choice }
    }
}
