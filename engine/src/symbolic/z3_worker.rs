//! Z3, on a thread of its own.
//!
//! The model that Z3 returns depends on all earlier queries in its context, and the `z3` crate
//! keeps one context for each thread. A private thread gives each solver a fresh one.

use std::sync::mpsc::{Receiver, Sender, channel};

use z3::ast::{BV, Bool};
use z3::{Params, SatResult, StatisticsValue, Tactic};

use super::solver::is_printable;
use super::tape::{Entry, Tape};
use super::term::Kind;
use crate::number::{IntOp, Predicate};

/// Z3's own count of work bounds a query, so that the answer does not depend on the machine.
const RESOURCE_LIMIT: u32 = 1_000_000;
/// How many interpreted instructions take as long as one unit of that count, and as one query.
const EFFORT_PER_RESOURCE: u64 = 30;
const EFFORT_PER_QUERY: u64 = 100_000;

pub(super) struct Z3Worker {
    queries: Sender<(Tape, Vec<u8>)>,
    answers: Receiver<Answer>,
}

pub(super) struct Answer {
    pub input: Option<Vec<u8>>,
    pub effort: u64,
}

impl Z3Worker {
    pub fn start() -> Z3Worker {
        let (queries, pending) = channel::<(Tape, Vec<u8>)>();
        let (replies, answers) = channel();
        std::thread::spawn(move || {
            let mut session = Session::default();
            pending.iter().try_for_each(|(tape, input)| replies.send(session.answer(&tape, input)))
        });
        Z3Worker { queries, answers }
    }

    /// An input under which every root of `tape` is true.
    pub fn solve(&self, tape: Tape, input: &[u8]) -> Answer {
        let sent = self.queries.send((tape, input.to_vec())).ok();
        // To go on without answers would hide every race that needs another input to do harm.
        sent.and_then(|()| self.answers.recv().ok()).expect("Z3's thread has panicked")
    }
}

#[derive(Default)]
struct Session {
    /// Z3 counts resources for the whole context.
    resources: u64,
    queries: u64,
}

impl Session {
    fn answer(&mut self, tape: &Tape, input: Vec<u8>) -> Answer {
        let effort_before = self.effort();
        let mut translated: Vec<BV> = Vec::with_capacity(tape.entries.len());
        for entry in &tape.entries {
            translated.push(translate(entry, &translated));
        }
        let mut conditions: Vec<Bool> =
            tape.roots.iter().map(|&r| is_set(&translated[r])).collect();
        let bytes: Vec<(usize, bool)> = tape.inputs().filter(|byte| byte.0 < input.len()).collect();
        let nonzero = bytes.iter().filter(|byte| byte.1);
        conditions.extend(nonzero.map(|&(index, _)| variable(index).ne(byte(0))));

        let mut solution = self.check(&conditions, &bytes, &input);
        let is_readable = |found: &[u8], i: usize| found[i] == input[i] || is_printable(found[i]);
        if solution.as_ref().is_some_and(|found| !bytes.iter().all(|b| is_readable(found, b.0))) {
            conditions.extend(bytes.iter().map(|&(index, _)| {
                let variable = variable(index);
                let printable = variable.bvuge(byte(b' ')) & variable.bvule(byte(b'~'));
                printable | variable.eq(byte(input[index]))
            }));
            solution = self.check(&conditions, &bytes, &input).or(solution);
        }
        Answer { input: solution, effort: self.effort() - effort_before }
    }

    fn effort(&self) -> u64 {
        self.resources * EFFORT_PER_RESOURCE + self.queries * EFFORT_PER_QUERY
    }

    fn check(
        &mut self,
        conditions: &[Bool],
        bytes: &[(usize, bool)],
        input: &[u8],
    ) -> Option<Vec<u8>> {
        // `Solver::new` takes 14 ms to set up its portfolio for each query.
        let blast = Tactic::new("simplify").and_then(&Tactic::new("bit-blast"));
        let solver = blast.and_then(&Tactic::new("sat")).solver();
        let mut parameters = Params::new();
        parameters.set_u32("rlimit", RESOURCE_LIMIT);
        // Or Z3 takes SIGINT for itself during a query, and only gives that query up.
        parameters.set_bool("ctrl_c", false);
        solver.set_params(&parameters);
        conditions.iter().for_each(|condition| solver.assert(condition));
        let result = solver.check();

        self.queries += 1;
        if let Some(StatisticsValue::UInt(count)) = solver.get_statistics().value("rlimit count") {
            self.resources = self.resources.max(count.into());
        }
        let model = (result == SatResult::Sat).then(|| solver.get_model())??;
        let mut solution = input.to_vec();
        for &(index, _) in bytes {
            solution[index] = model.eval(&variable(index), true)?.as_u64()? as u8;
        }
        Some(solution)
    }
}

fn variable(index: usize) -> BV {
    BV::new_const(index as u32, 8)
}

fn byte(value: u8) -> BV {
    BV::from_u64(value.into(), 8)
}

fn is_set(truth: &BV) -> Bool {
    truth.eq(BV::from_u64(1, 1))
}

fn translate(Entry { term, operands }: &Entry, earlier: &[BV]) -> BV {
    let bits = u32::from(term.bits());
    let operand = |index: usize| &earlier[operands[index]];
    match term.kind() {
        Kind::Constant(value) => BV::from_u64(*value, bits),
        Kind::Input { index, .. } => variable(*index as usize),
        Kind::Binary(op, ..) => binary(*op, term.bits(), operand(0), operand(1)),
        Kind::Compare(predicate, ..) => compare(*predicate, operand(0), operand(1))
            .ite(&BV::from_u64(1, 1), &BV::from_u64(0, 1)),
        Kind::Select(..) => is_set(operand(0)).ite(operand(1), operand(2)),
        Kind::Extract { low, .. } => operand(0).extract(u32::from(*low) + bits - 1, (*low).into()),
        Kind::ZeroExtend(narrow) => operand(0).zero_ext(bits - u32::from(narrow.bits())),
        Kind::SignExtend(narrow) => operand(0).sign_ext(bits - u32::from(narrow.bits())),
        Kind::Concat { .. } => operand(0).concat(operand(1)),
    }
}

fn binary(op: IntOp, bits: u8, a: &BV, b: &BV) -> BV {
    let b =
        if op.shifts() { &b.bvand(BV::from_u64(IntOp::count_mask(bits), bits.into())) } else { b };
    match op {
        IntOp::Add => a.bvadd(b),
        IntOp::Sub => a.bvsub(b),
        IntOp::Mul => a.bvmul(b),
        IntOp::UnsignedDiv => a.bvudiv(b),
        IntOp::SignedDiv => a.bvsdiv(b),
        IntOp::UnsignedRem => a.bvurem(b),
        IntOp::SignedRem => a.bvsrem(b),
        IntOp::And => a.bvand(b),
        IntOp::Or => a.bvor(b),
        IntOp::Xor => a.bvxor(b),
        IntOp::ShiftLeft => a.bvshl(b),
        IntOp::LogicalShiftRight => a.bvlshr(b),
        IntOp::ArithmeticShiftRight => a.bvashr(b),
    }
}

fn compare(predicate: Predicate, a: &BV, b: &BV) -> Bool {
    match predicate {
        Predicate::Equal => a.eq(b),
        Predicate::NotEqual => a.ne(b),
        Predicate::Below => a.bvult(b),
        Predicate::BelowOrEqual => a.bvule(b),
        Predicate::Less => a.bvslt(b),
        Predicate::LessOrEqual => a.bvsle(b),
    }
}
