//! The relations and vindication, against their definitions and against trying every reordering.

mod definitions;
mod generate;
mod reorderings;

use std::collections::BTreeSet;

use forebode_detector::predict::{
    Action, AfterRace, EventId, Hold, Relation, Trace, Vindication, find_races, vindicate,
};
use forebode_engine::ThreadId;
use reorderings::State;

const TRACES: u64 = 6000;

type Pairs = BTreeSet<[EventId; 2]>;

fn races(trace: &Trace, relation: Relation) -> Pairs {
    let mut pairs = Pairs::new();
    find_races(trace, relation, AfterRace::Nothing, |a, b| _ = pairs.insert([a, b]));
    pairs
}

fn vindication(trace: &Trace, race: [EventId; 2]) -> Vindication {
    vindicate(trace, race, &mut { u64::MAX })
}

/// One line for each stint of a thread: its number, and then `[m` and `m]` for a lock, `r:x` and
/// `w:x` for accesses, and `br` for a branch on the last read.
fn parse(text: &str) -> Trace {
    let (mut trace, mut last_read) = (Trace::default(), 0);
    for line in text.lines() {
        let mut words = line.split_whitespace();
        let thread = ThreadId(words.next().unwrap().parse().unwrap());
        for word in words {
            let action = match *word.as_bytes() {
                [b'[', lock] => Action::Acquire(Hold { lock: lock.into(), is_shared: false }),
                [lock, b']'] => Action::Release(lock.into()),
                [b'w', b':', variable] => Action::Write(variable.into()),
                [b'r', b':', variable] => {
                    last_read = trace.end();
                    Action::Read(variable.into())
                }
                [b'b', b'r'] => Action::Branch(last_read),
                _ => panic!("no such event: {word}"),
            };
            trace.push(thread, action);
        }
    }
    trace
}

fn relations_with_races(trace: &Trace) -> String {
    let racy = Relation::ALL.into_iter().filter(|&relation| !races(trace, relation).is_empty());
    racy.map(Relation::name).collect::<Vec<_>>().join(" ")
}

#[test]
fn figure_1_has_a_race_only_without_the_first_branch() {
    let rest = "2 [m w:z w:x m] \n 3 [m r:x br m] r:y";
    let trace = parse(&format!("1 [m r:z w:y m] \n {rest}"));
    assert_eq!(relations_with_races(&trace), "wdp");
    assert_eq!(races(&trace, Relation::Wdp), Pairs::from([[2, 12]]));
    let Vindication::Witness(witness) = vindication(&trace, [2, 12]) else { panic!() };
    assert_eq!(witness.order, [4, 5, 6, 7, 8, 9, 10, 11, 0, 1], "as in Figure 1(c)");

    let trace = parse(&format!("1 [m r:z br w:y m] \n {rest}"));
    assert_eq!(races(&trace, Relation::Wdp), Pairs::from([[3, 13]]));
    assert_eq!(vindication(&trace, [3, 13]), Vindication::Refuted);
}

#[test]
fn an_unlocked_access_is_not_hidden_by_a_locked_one_after_it() {
    let trace = parse("1 w:x [m w:x m] \n 2 [m w:x m]");
    assert_eq!(relations_with_races(&trace), "sdp wdp");
    assert_eq!(races(&trace, Relation::Wdp), Pairs::from([[0, 5]]));
}

#[test]
fn a_section_that_begins_before_another_ends_is_wholly_before_it() {
    let trace = parse("1 [m [n w:x n] w:y m] \n 2 [n r:x br n] [m m] r:y");
    assert_eq!(relations_with_races(&trace), "");
}

#[test]
fn the_races_nest_and_are_those_of_the_definitions() {
    // The stronger of each pair, the weaker, and how many traces tell them apart.
    let mut neighbours = [(0, 1, 0), (1, 3, 0), (3, 4, 0), (1, 2, 0), (2, 4, 0)];
    for seed in 0..TRACES {
        let trace = generate::trace(seed);
        let found = Relation::ALL.map(|relation| races(&trace, relation));
        for (stronger, weaker, apart) in &mut neighbours {
            assert!(
                found[*stronger].is_subset(&found[*weaker]),
                "seed {seed}: {stronger} {weaker}"
            );
            *apart += usize::from(found[*stronger] != found[*weaker]);
        }
        for (relation, found) in Relation::ALL.into_iter().zip(&found) {
            let defined = definitions::races(&trace, relation);
            assert!(found.is_subset(&defined), "seed {seed}: {relation:?} has too many");
            assert!(stand_in_for(found, &defined, &trace), "seed {seed}: {relation:?} has too few");
        }
    }
    println!("{neighbours:?}");
    assert!(neighbours.iter().all(|&(.., apart)| apart >= 10), "{neighbours:?}");
}

/// Whether each wanted pair is found, perhaps with a later access of the first thread in its place.
fn stand_in_for(found: &Pairs, wanted: &Pairs, trace: &Trace) -> bool {
    let is_like = |a: EventId, b: EventId| {
        (trace[a].thread, trace[a].action) == (trace[b].thread, trace[b].action)
    };
    wanted.iter().all(|&[a, b]| found.iter().any(|&[c, d]| c >= a && is_like(a, c) && d == b))
}

#[test]
fn wdp_flags_every_predictable_race_and_vindication_tells_them_from_the_rest() {
    let (mut witnessed, mut reordered, mut refuted, mut unknown) = (0, 0, 0, 0);
    for seed in 0..TRACES {
        let trace = generate::trace(seed);
        let (found, real) = (races(&trace, Relation::Wdp), reorderings::races(&trace));
        assert!(stand_in_for(&found, &real, &trace), "seed {seed}: a race is missed");
        for &race in &found {
            match vindication(&trace, race) {
                Vindication::Witness(witness) => {
                    let mut events = (0..witness.from).chain(witness.order.iter().copied());
                    let state =
                        events.try_fold(State::default(), |state, id| state.after(&trace, id));
                    let is_poised = |state: State| race.iter().all(|&id| state.is_next(&trace, id));
                    assert!(state.is_some_and(is_poised), "seed {seed}: {race:?}, {witness:?}");
                    witnessed += 1;
                    reordered += usize::from(!witness.order.is_sorted());
                }
                Vindication::Refuted => {
                    assert!(!real.contains(&race), "seed {seed}: {race:?} is real");
                    refuted += 1;
                }
                Vindication::Unknown => unknown += 1,
            }
        }
    }
    println!(
        "{witnessed} witnessed, {reordered} out of order; {refuted} refuted; {unknown} unknown"
    );
    assert!(reordered > 100 && refuted > 100 && unknown * 100 < witnessed);
}

#[test]
fn vindication_without_a_budget_decides_nothing() {
    let trace = parse("1 w:y [m m] \n 2 [m m] r:y");
    assert_eq!(vindicate(&trace, [0, 5], &mut 0), Vindication::Unknown);
}
