//! The oracle is the textbook machine, whose buffers drain at any moment by steps of their own. Our
//! models drain lazily instead, and must come to the very same outcomes.

use std::collections::{BTreeSet, HashSet};

use forebode_engine::consistency::{Effect, Location, MemoryModel, Operation};
use forebode_engine::program::{MemoryOrder, Site};
use forebode_engine::{Actor, SyncEvent, ThreadId};
use forebode_smcm::Model;
use proptest::prelude::*;

const VARIABLES: usize = 2;

#[derive(Clone, Copy, Debug)]
enum Instruction {
    Load(usize),
    Store(usize),
    /// A locked exchange.
    Swap(usize),
    Fence,
}

type Program = [Vec<Instruction>];

/// What both machines have. At the end of a run, it is the outcome.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct State {
    memory: [u128; VARIABLES],
    /// For each thread, what each of its instructions so far has read, or zero.
    reads: Vec<Vec<u128>>,
}

impl State {
    fn new(program: &Program) -> State {
        State { memory: [0; VARIABLES], reads: vec![Vec::new(); program.len()] }
    }

    /// Each thread that can move, its instruction, and a value that no other instruction writes.
    fn next(&self, program: &Program) -> Vec<(usize, Instruction, u128)> {
        let next = |(thread, done): (usize, &Vec<u128>)| {
            Some((
                thread,
                *program[thread].get(done.len())?,
                (10 * thread + done.len() + 1) as u128,
            ))
        };
        self.reads.iter().enumerate().filter_map(next).collect()
    }
}

fn textbook_outcomes(program: &Program, model: Model) -> BTreeSet<State> {
    let (mut outcomes, mut seen) = (BTreeSet::new(), HashSet::new());
    let mut pending = vec![(State::new(program), vec![Vec::<(usize, u128)>::new(); program.len()])];
    while let Some((state, buffers)) = pending.pop() {
        if !seen.insert((state.clone(), buffers.clone())) {
            continue;
        }
        let before = pending.len();
        for (thread, buffer) in buffers.iter().enumerate() {
            for (place, &(variable, value)) in buffer.iter().enumerate() {
                let may_pass = |older: &(usize, u128)| model == Model::Pso && older.0 != variable;
                if buffer[..place].iter().all(may_pass) {
                    let (mut state, mut buffers) = (state.clone(), buffers.clone());
                    state.memory[variable] = value;
                    buffers[thread].remove(place);
                    pending.push((state, buffers));
                }
            }
        }
        for (thread, instruction, value) in state.next(program) {
            let (mut state, mut buffers) = (state.clone(), buffers.clone());
            let buffer = &mut buffers[thread];
            let read = match instruction {
                Instruction::Load(variable) => {
                    let own = buffer.iter().rfind(|store| store.0 == variable);
                    own.map_or(state.memory[variable], |store| store.1)
                }
                Instruction::Store(variable) => {
                    buffer.push((variable, value));
                    0
                }
                _ if !buffer.is_empty() => continue,
                Instruction::Swap(variable) => {
                    std::mem::replace(&mut state.memory[variable], value)
                }
                Instruction::Fence => 0,
            };
            state.reads[thread].push(read);
            pending.push((state, buffers));
        }
        if pending.len() == before {
            outcomes.insert(state);
        }
    }
    outcomes
}

/// Drives a model as the engine does, through every schedule and every write that it offers.
fn explore(program: &Program, state: State, model: &dyn MemoryModel, found: &mut BTreeSet<State>) {
    let moves = state.next(program);
    for &(thread, instruction, value) in &moves {
        let step = state.reads[thread].len() as u64 + 1;
        let actor = Actor { thread: ThreadId(thread as u32), step, site: Site(0) };
        let (variable, order, effect) = match instruction {
            Instruction::Load(at) => (at, None, Effect::Read),
            Instruction::Store(at) => (at, None, Effect::Write(value)),
            Instruction::Swap(at) => (at, Some(MemoryOrder::Sequential), Effect::Update(value)),
            Instruction::Fence => {
                let (mut state, mut model) = (state.clone(), model.fork());
                model.synchronise(actor.thread, SyncEvent::Fence(MemoryOrder::Sequential));
                state.reads[thread].push(0);
                explore(program, state, &*model, found);
                continue;
            }
        };
        let location = Location { address: 8 * variable as u64, size: 8 };
        let newest = state.memory[variable];
        let operation = Operation { actor, location, newest, order, effect };
        let older = model.versions(&operation).into_iter().skip(1);
        let older = older.filter(|version| model.admits(&operation, version.age));
        for (age, seen) in older.map(|version| (version.age, version.value)).chain([(0, newest)]) {
            let (mut state, mut model) = (state.clone(), model.fork());
            model.perform(&operation, age);
            state.memory[variable] = effect.written().filter(|_| age == 0).unwrap_or(newest);
            state.reads[thread].push(if effect.reads() { seen } else { 0 });
            explore(program, state, &*model, found);
        }
    }
    if moves.is_empty() {
        found.insert(state);
    }
}

fn outcomes(program: &Program, model: Model) -> BTreeSet<State> {
    let mut found = BTreeSet::new();
    explore(program, State::new(program), &*model.plug_in().unwrap(), &mut found);
    found
}

fn programs() -> impl Strategy<Value = Vec<Vec<Instruction>>> {
    let instruction = || {
        prop_oneof![
            4 => (0..VARIABLES).prop_map(Instruction::Load),
            5 => (0..VARIABLES).prop_map(Instruction::Store),
            1 => (0..VARIABLES).prop_map(Instruction::Swap),
            1 => Just(Instruction::Fence),
        ]
    };
    let threads = |count, length| {
        prop::collection::vec(prop::collection::vec(instruction(), length), count..=count)
    };
    prop_oneof![threads(2, 2..=4), threads(3, 2..=2)]
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn lazy_buffers_have_the_outcomes_of_eager_ones(program in programs()) {
        for model in [Model::Tso, Model::Pso] {
            prop_assert_eq!(outcomes(&program, model), textbook_outcomes(&program, model), "{:?}", model);
        }
    }

    #[test]
    fn c11_allows_whatever_x86_does(program in programs()) {
        let (x86, c11) = (textbook_outcomes(&program, Model::Tso), outcomes(&program, Model::C11));
        prop_assert!(x86.is_subset(&c11), "{:?} is missing", x86.difference(&c11).next());
    }
}
