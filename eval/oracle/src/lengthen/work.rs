//! Private work: its shapes in C, and where in a program it goes.

use std::collections::BTreeMap;

use crate::generate::dice::Dice;
use crate::program::{Program, Site, Statement, flatten};

/// Work that a run may skip is not counted, so each piece of it gets only this part of the length.
const UNCOUNTED_PART: u64 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    StartOfMain,
    EndOfMain,
    BystanderTurn,
    Before(Site),
    After(Site),
}

#[derive(Clone, Copy)]
pub struct Work {
    shape: &'static Shape,
    instructions: u64,
}

struct Shape {
    /// One line, in which `TURNS` stands for a number.
    statement: &'static str,
    /// The functions that it calls.
    definitions: &'static str,
    /// The IR instructions of a turn, as `forebode run` counts them at `-O0`.
    turn: u64,
}

static SHAPES: [Shape; 6] = [
    Shape {
        statement: "for (unsigned long i = 0, h = 1; i < TURNS; i++) h = h * 31 + i;",
        definitions: "",
        turn: 13,
    },
    Shape { statement: "for (volatile long i = 0; i < TURNS; i++) {}", definitions: "", turn: 8 },
    Shape {
        statement: "sweep(TURNS);",
        definitions: "\
static unsigned sweep(long turns) {
    unsigned cells[16] = {1};
    for (long turn = 0; turn < turns; turn++)
        for (int i = 1; i < 16; i++)
            cells[i] += cells[i - 1] ^ turn;
    return cells[15];
}",
        turn: 374,
    },
    Shape {
        statement: "for (unsigned long i = 0, h = 1; i < TURNS; i++) h = mix(h);",
        definitions: "\
static unsigned long mix(unsigned long state) {
    state ^= state << 13;
    return state ^ state >> 7;
}",
        turn: 23,
    },
    Shape {
        statement: "for (long i = 0; i < TURNS; i++) fibonacci(6);",
        definitions: "\
static int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}",
        turn: 306,
    },
    Shape {
        statement: "shuffle(TURNS);",
        definitions: "\
static char shuffle(long turns) {
    char from[64], to[64] = {0};
    for (long turn = 0; turn < turns; turn++) {
        memset(from, to[0] + 1, sizeof from);
        memcpy(to, from, sizeof to);
    }
    return to[0];
}",
        turn: 19,
    },
];

impl Work {
    pub fn statement(&self) -> String {
        let turns = self.instructions.div_ceil(self.shape.turn);
        self.shape.statement.replace("TURNS", &turns.to_string())
    }

    pub fn definitions(&self) -> &'static str {
        self.shape.definitions
    }
}

/// Picks places at random, and divides `length` unevenly among those that every finished run
/// passes. The program is played `plays` times, and bystanders take `turns` in all.
pub fn share_out(
    dice: &mut Dice,
    program: &Program,
    plays: u64,
    turns: u64,
    length: u64,
) -> BTreeMap<Place, Work> {
    let mut places = vec![(Place::StartOfMain, 1), (Place::EndOfMain, 1)];
    places.extend((turns > 0).then_some((Place::BystanderTurn, turns)));
    for (site, passes) in sure_passes(program).into_iter().enumerate() {
        let around = [Place::Before(Site(site)), Place::After(Site(site))];
        places.extend(around.map(|place| (place, passes * plays)));
    }
    places.retain(|_| dice.percent(30));
    if places.iter().all(|&(_, passes)| passes == 0) {
        places.push((Place::StartOfMain, 1));
    }

    let weight_of = |&(_, passes)| if passes == 0 { 0 } else { dice.pick(&[1, 1, 3, 10, 30]) };
    let weights: Vec<u64> = places.iter().map(weight_of).collect();
    let total: u64 = weights.iter().sum();
    let work_at = |((place, passes), weight): (_, u64)| {
        let share = (length / total * weight).checked_div(passes);
        let instructions = share.unwrap_or(length / UNCOUNTED_PART / plays);
        (place, Work { shape: &SHAPES[dice.below(SHAPES.len())], instructions })
    };
    places.into_iter().zip(weights).map(work_at).collect()
}

/// By `Site`, how often a finished run passes the statement, whatever its branches do.
fn sure_passes(program: &Program) -> Vec<u64> {
    fn walk(block: &[Statement], times: u64, passes: &mut Vec<u64>) {
        for statement in block {
            if let Statement::Locked(_, body) = statement {
                passes.push(times);
                walk(body, times, passes);
            } else {
                let inside = flatten(std::slice::from_ref(statement)).len() - 1;
                passes.extend([times].into_iter().chain(std::iter::repeat_n(0, inside)));
            }
        }
    }
    let mut passes = Vec::new();
    for (index, body) in program.workers.iter().enumerate() {
        let starts = |own: &&_| matches!(own, Statement::Spawn { worker, .. } if *worker == index);
        walk(body, program.main.iter().filter(starts).count() as u64, &mut passes);
    }
    walk(&program.main, 1, &mut passes);
    passes
}
