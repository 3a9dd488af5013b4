//! Simplified terms, and the solver, against plain arithmetic.

use forebode_engine::number::{IntOp, Predicate};
use forebode_engine::symbolic::{Answer, Bytes, Solver, Term, Value};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const OPS: [IntOp; 9] = [
    IntOp::Add,
    IntOp::Sub,
    IntOp::Mul,
    IntOp::And,
    IntOp::Or,
    IntOp::Xor,
    IntOp::ShiftLeft,
    IntOp::LogicalShiftRight,
    IntOp::ArithmeticShiftRight,
];
const PREDICATES: [Predicate; 6] = [
    Predicate::Equal,
    Predicate::NotEqual,
    Predicate::Below,
    Predicate::BelowOrEqual,
    Predicate::Less,
    Predicate::LessOrEqual,
];

/// A computation on three input bytes.
#[derive(Clone, Debug)]
enum Expression {
    Input(usize),
    Constant(u64),
    Binary(IntOp, u8, Box<[Expression; 2]>),
    Compare(Predicate, u8, Box<[Expression; 2]>),
    Select(Box<[Expression; 3]>),
    SignExtend(u8, Box<Expression>),
    /// Stores the value, and loads a part of it.
    Reload(usize, usize, Box<Expression>),
}

impl Expression {
    fn compute(&self, input: &[Value]) -> Value {
        match self {
            Self::Input(index) => input[*index].clone(),
            Self::Constant(word) => (*word).into(),
            Self::Binary(op, bits, ab) => {
                ab[0].compute(input).binary(*op, *bits, &ab[1].compute(input))
            }
            Self::Compare(p, bits, ab) => {
                ab[0].compute(input).compare(*p, *bits, &ab[1].compute(input))
            }
            Self::Select(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|part| part.compute(input));
                condition.truncate(1).select(&then, &otherwise)
            }
            Self::SignExtend(from, inner) => inner.compute(input).sign_extend(*from, 64),
            Self::Reload(start, size, inner) => {
                Bytes::of_value(&inner.compute(input), 8).slice(*start..start + size).to_value()
            }
        }
    }

    /// With no terms, so nothing is simplified.
    fn concrete(&self, input: &[u8]) -> u64 {
        self.compute(&input.iter().map(|&byte| u64::from(byte).into()).collect::<Vec<_>>()).word
    }

    fn term(&self, input: [u8; 3]) -> Term {
        let byte =
            |index: usize| Value::symbolic(input[index].into(), Term::input(index as u32, false));
        self.compute(&[byte(0), byte(1), byte(2)]).to_term(64)
    }
}

fn expressions() -> impl Strategy<Value = Expression> {
    let constants =
        prop_oneof![select(&[0, 1, 8, 0x7f, 0xff, 0xffff_ffff, u64::MAX][..]), any::<u64>()];
    let leaves = prop_oneof![2 => (0..3usize).prop_map(Expression::Input), 1 => constants.prop_map(Expression::Constant)];
    leaves.prop_recursive(4, 16, 3, |inner| {
        let width = || select(&[1u8, 8, 13, 32, 64][..]);
        let pair = || [inner.clone(), inner.clone()].prop_map(Box::new);
        prop_oneof![
            4 => (select(&OPS[..]), width(), pair()).prop_map(|(op, bits, ab)| Expression::Binary(op, bits, ab)),
            1 => (select(&PREDICATES[..]), width(), pair()).prop_map(|(p, bits, ab)| Expression::Compare(p, bits, ab)),
            1 => [inner.clone(), inner.clone(), inner.clone()].prop_map(|parts| Expression::Select(Box::new(parts))),
            1 => (width(), inner.clone()).prop_map(|(from, inner)| Expression::SignExtend(from, Box::new(inner))),
            1 => (0..4usize, 1..=4usize, inner.clone()).prop_map(|(at, size, e)| Expression::Reload(at, size, Box::new(e))),
        ]
    })
}

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config(5000))]

    #[test]
    fn a_term_holds_for_other_inputs(expression in expressions(), seen: [u8; 3], other: [u8; 3]) {
        prop_assert_eq!(expression.term(seen).evaluate(&other), expression.concrete(&other));
    }

    #[test]
    fn a_term_equals_its_own_value(expression in expressions(), seen: [u8; 3], other: [u8; 3]) {
        let wanted = expression.concrete(&seen);
        let holds = expression.term(seen).equals(wanted).evaluate(&other) == 1;
        prop_assert_eq!(holds, expression.concrete(&other) == wanted);
    }
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn the_solver_finds_an_input_for_any_value_that_has_one(
        expressions in [expressions(), expressions()],
        seen: [u8; 3],
        hidden: [u8; 3],
    ) {
        let goals = expressions.each_ref().map(|e| e.term(seen).equals(e.concrete(&hidden)));
        let found = Solver::default().solve(&goals[0].binary(IntOp::And, &goals[1]), &[], &seen);
        let found = found.found().expect("`hidden` is a solution");
        for expression in expressions {
            prop_assert_eq!(expression.concrete(&found), expression.concrete(&hidden));
        }
    }
}

#[test]
fn the_solver_keeps_the_context_and_leaves_other_bytes_alone() {
    let [a, b] = [0, 1].map(|index| Term::input(index, true));
    let (context, mut solver) = ([a.compare(Predicate::Equal, &b)], Solver::default());
    assert_eq!(
        solver.solve(&a.equals(b'z'.into()), &context, b"aab"),
        Answer::Found(b"zzb".to_vec())
    );
    assert_eq!(
        solver.solve(&a.compare(Predicate::Below, &b), &context, b"aab"),
        Answer::Impossible
    );
    assert_eq!(
        solver.solve(&a.compare(Predicate::Below, &Term::constant(8, 1)), &[], b"aab"),
        Answer::Impossible
    );
}

/// The integer that the first bytes of the input are.
fn integer(bytes: u32) -> Term {
    (0..bytes).map(|index| Term::input(index, false)).reduce(|low, high| high.concat(&low)).unwrap()
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn the_answer_is_as_near_as_any_that_trying_all_values_finds(
        low: u8,
        factor in 1..9u64,
        modulus in 300..3000u64,
        threshold: i16,
    ) {
        // With a high byte of zero it is not taken for text.
        let (given, number) = (i16::from(low), integer(2));
        let constant = |value| Term::constant(16, value);
        let scaled = number.binary(IntOp::Mul, &constant(factor));
        let goal = (scaled.binary(IntOp::UnsignedRem, &constant(modulus)).equals(8 * factor))
            .binary(IntOp::And, &constant(threshold as u64).compare(Predicate::Less, &number));
        let holds = |value: &i16| {
            u64::from(value.wrapping_mul(factor as i16) as u16) % modulus == 8 * factor
                && threshold < *value
        };
        let nearest = (i16::MIN..=i16::MAX).filter(holds).map(|value| value.abs_diff(given)).min();
        let found = Solver::default().solve(&goal, &[], &given.to_le_bytes()).found();
        let found = found.map(|bytes| i16::from_le_bytes([bytes[0], bytes[1]]));
        prop_assert!(found.iter().all(holds));
        prop_assert_eq!(found.map(|value| value.abs_diff(given)), nearest);
    }
}

#[test]
fn a_count_goes_up_by_no_more_than_it_must() {
    for (given, above, expected) in [(0, 0, 1), (1, 1, 2), (50, 200, 201), (0, 70_000, 70_001)] {
        let goal = Term::constant(32, above).compare(Predicate::Less, &integer(4));
        let found = Solver::default().solve(&goal, &[], &i32::to_le_bytes(given));
        assert_eq!(found, Answer::Found(i32::to_le_bytes(expected).to_vec()));
    }
}

#[test]
fn a_question_that_is_too_large_is_given_up_and_not_called_impossible() {
    let (span, hidden) = (integer(8), 0x1234_5678_9abc_def1_u64.to_le_bytes());
    let mix = (1..100).fold(span.clone(), |mix, round| {
        let divisor = span.binary(IntOp::Add, &Term::constant(64, round));
        mix.binary(IntOp::Mul, &mix).binary(IntOp::UnsignedRem, &divisor)
    });
    let (hard, mut solver) = (mix.equals(mix.evaluate(&hidden)), Solver::default());
    for _ in 0..2 {
        assert_eq!(solver.solve(&hard, &[], &[0; 8]), Answer::GaveUp);
    }
    // What the simple conditions rule out needs no look at the hard one.
    let context = [hard, span.equals(u64::from_le_bytes(hidden))];
    assert_eq!(solver.solve(&span.equals(7), &context, &hidden), Answer::Impossible);
}

#[test]
fn a_stopped_solver_gives_up() {
    let mut solver = Solver::until(std::sync::Arc::new(true.into()));
    assert_eq!(solver.solve(&integer(4).equals(7), &[], &[0; 4]), Answer::GaveUp);
}
