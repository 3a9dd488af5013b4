//! Z3, on a thread of its own.
//!
//! The model that Z3 returns depends on all earlier queries in its context, and the `z3` crate
//! keeps one context for each thread. A private thread gives each solver a fresh one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use z3::ast::{BV, Bool};
use z3::{Context, Params, SatResult, StatisticsValue, Tactic};

use super::Answer;
use super::tape::{Entry, Tape};
use super::term::Kind;
use crate::number::{IntOp, Predicate};

/// Z3's own count of work bounds a query, so that the answer does not depend on the machine.
const RESOURCE_LIMIT: u32 = 1_000_000;
/// How many interpreted instructions take as long as one unit of that count, and as one query.
const EFFORT_PER_RESOURCE: u64 = 30;
const EFFORT_PER_QUERY: u64 = 100_000;
/// How often a query looks whether it is to stop.
const POLL: Duration = Duration::from_millis(20);

pub(super) struct Z3Worker {
    queries: Sender<(Tape, Vec<u8>)>,
    answers: Receiver<(Answer, u64)>,
}

impl Z3Worker {
    /// Once `stop` is set, the query in progress is given up.
    pub fn start(stop: Arc<AtomicBool>) -> Z3Worker {
        let (queries, pending) = channel::<(Tape, Vec<u8>)>();
        let (replies, answers) = channel();
        std::thread::spawn(move || {
            let (context, (running, has_ended)) = (Context::thread_local(), channel::<()>());
            let handle = context.handle();
            std::thread::scope(|scope| {
                scope.spawn(move || {
                    while has_ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                        if stop.load(Ordering::Relaxed) {
                            handle.interrupt();
                        }
                    }
                });
                let (_running, mut session) = (running, Session::default());
                pending.iter().try_for_each(|(tape, input)| replies.send(session.ask(&tape, input)))
            })
        });
        Z3Worker { queries, answers }
    }

    /// An input under which every root of `tape` is true, and the effort that the query took.
    pub fn solve(&self, tape: Tape, input: &[u8]) -> (Answer, u64) {
        let sent = self.queries.send((tape, input.to_vec())).ok();
        // To go on without answers would hide every race that needs another input to do harm.
        sent.and_then(|()| self.answers.recv().ok()).expect("Z3's thread has panicked")
    }
}

#[derive(Default)]
struct Session {
    /// Z3 counts resources for the whole context.
    resources: u64,
}

impl Session {
    fn ask(&mut self, tape: &Tape, mut input: Vec<u8>) -> (Answer, u64) {
        let mut translated: Vec<BV> = Vec::with_capacity(tape.entries.len());
        for entry in &tape.entries {
            translated.push(translate(entry, &translated));
        }
        let bytes: Vec<(usize, bool)> = tape.inputs().filter(|byte| byte.0 < input.len()).collect();

        // `Solver::new` takes 14 ms to set up its portfolio for each query.
        let blast = Tactic::new("simplify").and_then(&Tactic::new("bit-blast"));
        let solver = blast.and_then(&Tactic::new("sat")).solver();
        let mut parameters = Params::new();
        parameters.set_u32("rlimit", RESOURCE_LIMIT);
        // Or Z3 takes SIGINT for itself during a query, and only gives that query up.
        parameters.set_bool("ctrl_c", false);
        solver.set_params(&parameters);
        tape.roots.iter().for_each(|&root| solver.assert(is_set(&translated[root])));
        for &(index, _) in bytes.iter().filter(|(_, is_nonzero)| *is_nonzero) {
            solver.assert(variable(index).ne(byte(0)));
        }

        let read_model = || {
            let model = solver.get_model()?;
            for &(index, _) in &bytes {
                input[index] = model.eval(&variable(index), true)?.as_u64()? as u8;
            }
            Some(input)
        };
        let answer = match solver.check() {
            SatResult::Sat => read_model().map_or(Answer::GaveUp, Answer::Found),
            SatResult::Unsat => Answer::Impossible,
            SatResult::Unknown => Answer::GaveUp,
        };
        let before = self.resources;
        if let Some(StatisticsValue::UInt(count)) = solver.get_statistics().value("rlimit count") {
            self.resources = before.max(count.into());
        }
        (answer, EFFORT_PER_QUERY + (self.resources - before) * EFFORT_PER_RESOURCE)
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
        Kind::Numeral { .. } => operand(0).clone(),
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
