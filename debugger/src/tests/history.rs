//! The oracle is the list of accesses of the original run, which has no replay and no checkpoint.

use std::rc::Rc;
use std::sync::atomic::AtomicBool;

use forebode_engine::schedule::{Driver, Random};
use forebode_engine::{Access, AccessKind, Stride, Watch};
use forebode_evidence::Playback;
use proptest::prelude::*;
use proptest::sample::Index;

use super::{PROGRAM, seeded, start};
use crate::Run;
use crate::evidence::Order;
use crate::history::{Direction, History, Moment, Outcome, Time};
use crate::lines::Lines;

fn record(seed: u64, mean_streak: u32) -> (Order, Vec<Access>) {
    let mut run = start().observed_by(Vec::new());
    Driver::new(Stride::new(Watch::Everything), u64::MAX)
        .finish(&mut run, &mut Random::new(seed, mean_streak));
    let (end, decisions) = (run.observed_by(()), run.decisions());
    let playback = Playback { start: start(), end, decisions, race: Vec::new() };
    (Order { path: "primary.json".into(), playback }, run.observer)
}

/// The increments of `count` that a search meets.
fn increments(history: &History<'_>, from: Time, direction: Direction) -> Vec<(Time, Access)> {
    let mut met = Vec::new();
    let visit = |moment: &Moment<'_>| {
        met.extend(moment.accesses().iter().filter(is_increment).map(|&own| (moment.time, own)));
        None::<()>
    };
    let outcome = history.search(from, direction, &AtomicBool::new(false), |_| true, visit);
    assert!(matches!(outcome, Outcome::Exhausted));
    met
}

fn is_increment(access: &&Access) -> bool {
    access.kind == AccessKind::AtomicWrite
}

fn word_at(run: &Run, address: u64) -> usize {
    let mut bytes = [0; 8];
    run.memory().read(address, &mut bytes).unwrap();
    usize::from_le_bytes(bytes)
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn any_moment_splits_the_run_into_its_past_and_its_future(
        seed: u64,
        mean_streak in 1..40_u32,
        picks in prop::array::uniform3(any::<Index>()),
    ) {
        let (order, accesses) = record(seed, mean_streak);
        let history = History::survey(&order, Rc::new(Lines::new(&PROGRAM)));
        let all = increments(&history, Time::default(), Direction::Forward);
        prop_assert_eq!(all.len(), 6000);
        prop_assert!(all.iter().map(|(_, own)| own).eq(accesses.iter().filter(is_increment)));

        for done in picks.map(|pick| pick.index(all.len())) {
            let (time, access) = all[done];
            prop_assert_eq!(word_at(&history.state_at(time), access.address), done);
            prop_assert_eq!(word_at(&history.state_at(time.next()), access.address), done + 1);
            prop_assert!(increments(&history, time, Direction::Forward) == all[done..]);
            prop_assert!(increments(&history, time, Direction::Backward).iter().rev().eq(&all[..done]));
        }
    }
}
