//! The oracle is a tree that Rust computes. The debugger gets its text, with only the brackets that
//! the C standard's precedence needs.

use forebode_engine::ThreadId;
use proptest::prelude::*;

use super::{PROGRAM, seeded, start};
use crate::values::{Expression, Number, Scene, Types};

/// `None` is for what C leaves undefined.
type Meaning = fn(i64, i64) -> Option<i64>;

/// Each with its level in the standard's grammar, where the tightest is the highest.
const OPERATORS: [(&str, u8, Meaning); 18] = [
    ("||", 1, |a, b| Some((a != 0 || b != 0).into())),
    ("&&", 2, |a, b| Some((a != 0 && b != 0).into())),
    ("|", 3, |a, b| Some(a | b)),
    ("^", 4, |a, b| Some(a ^ b)),
    ("&", 5, |a, b| Some(a & b)),
    ("==", 6, |a, b| Some((a == b).into())),
    ("!=", 6, |a, b| Some((a != b).into())),
    ("<", 7, |a, b| Some((a < b).into())),
    ("<=", 7, |a, b| Some((a <= b).into())),
    (">", 7, |a, b| Some((a > b).into())),
    (">=", 7, |a, b| Some((a >= b).into())),
    ("<<", 8, |a, b| a.checked_mul(2_i64.checked_pow(b.try_into().ok()?)?)),
    (">>", 8, |a, b| a.checked_shr(b.try_into().ok()?)),
    ("+", 9, i64::checked_add),
    ("-", 9, i64::checked_sub),
    ("*", 10, i64::checked_mul),
    ("/", 10, i64::checked_div),
    ("%", 10, i64::checked_rem),
];
const UNARY: u8 = 11;

#[derive(Clone, Debug)]
struct Tree {
    text: String,
    level: u8,
    value: i64,
}

impl Tree {
    fn operand_at(&self, level: u8) -> String {
        if self.level < level { format!("({})", self.text) } else { self.text.clone() }
    }
}

fn trees() -> impl Strategy<Value = Tree> {
    let literal = (0..20_i64, 0..3_usize).prop_map(|(value, radix)| {
        let spellings = [format!("{value}"), format!("{value:#x}"), format!("0{value:o}")];
        Tree { text: spellings[radix].clone(), level: UNARY, value }
    });
    literal.prop_recursive(5, 24, 2, |inner| {
        let unary = (0..5_usize, inner.clone()).prop_map(|(which, operand)| {
            let x = operand.value;
            let (operator, value) = [
                ("-", x.wrapping_neg()),
                ("~", !x),
                ("!", (x == 0).into()),
                ("(char)", (x as i8).into()),
                ("(unsigned char)", (x as u8).into()),
            ][which];
            Tree { text: format!("{operator} {}", operand.operand_at(UNARY)), level: UNARY, value }
        });
        let binary = (inner.clone(), 0..OPERATORS.len(), inner).prop_map(|(left, which, right)| {
            let (operator, level, meaning) = OPERATORS[which];
            let Some(value) = meaning(left.value, right.value) else { return left };
            let (left, right) = (left.operand_at(level), right.operand_at(level + 1));
            Tree { text: format!("{left} {operator} {right}"), level, value }
        });
        prop_oneof![1 => unary, 4 => binary]
    })
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn integer_expressions_mean_what_they_do_in_c(tree in trees()) {
        let (run, types) = (&start(), &Types::new(&PROGRAM));
        let scene = Scene { run, types, thread: ThreadId(0), frame: None, printed: &[], stale: &[] };
        let value = Expression::parse(&tree.text, types).and_then(|own| scene.operand(&own));
        prop_assert_eq!(value.map_err(|error| error.to_string()), Ok(Number::Integer(tree.value.into())));
    }
}
