//! Bit-vector expressions over input bytes, simplified as they are built.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::fingerprint_of;
use crate::number::{IntOp, Predicate, mask, sign_extend};

/// Terms of the same structure are equal, and comparing them costs one comparison of hashes.
/// A truth value is one bit wide.
#[derive(Clone, Debug)]
pub struct Term(Arc<Node>);

#[derive(Debug)]
struct Node {
    kind: Kind,
    bits: u8,
    depth: u32,
    hash: u64,
}

#[derive(Debug, Hash)]
pub(super) enum Kind {
    Constant(u64),
    Input {
        index: u32,
        is_nonzero: bool,
    },
    Binary(IntOp, Term, Term),
    Compare(Predicate, Term, Term),
    Select(Term, Term, Term),
    Extract {
        low: u8,
        of: Term,
    },
    ZeroExtend(Term),
    SignExtend(Term),
    Concat {
        high: Term,
        low: Term,
    },
    /// The same value as `of`, which input bytes spell in this base.
    Numeral {
        base: u8,
        of: Term,
    },
}

impl Kind {
    pub(super) fn operands(&self) -> impl Iterator<Item = &Term> {
        let operands = match self {
            Kind::Constant(_) | Kind::Input { .. } => [None; 3],
            Kind::Extract { of, .. }
            | Kind::Numeral { of, .. }
            | Kind::ZeroExtend(of)
            | Kind::SignExtend(of) => [Some(of), None, None],
            Kind::Binary(_, a, b) | Kind::Compare(_, a, b) | Kind::Concat { high: a, low: b } => {
                [Some(a), Some(b), None]
            }
            Kind::Select(a, b, c) => [Some(a), Some(b), Some(c)],
        };
        operands.into_iter().flatten()
    }
}

impl PartialEq for Term {
    fn eq(&self, other: &Term) -> bool {
        self.0.hash == other.0.hash
    }
}

impl Eq for Term {}

impl Hash for Term {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.0.hash);
    }
}

impl Term {
    fn new(kind: Kind, bits: u8) -> Term {
        let depth = kind.operands().map(|operand| operand.depth() + 1).max().unwrap_or(0);
        let hash = fingerprint_of((&kind, bits));
        Term(Arc::new(Node { kind, bits, depth, hash }))
    }

    /// The low `bits` of `value`.
    pub fn constant(bits: u8, value: u64) -> Term {
        Term::new(Kind::Constant(value & mask(bits)), bits)
    }

    /// One byte of the input. A byte of an argument `is_nonzero`, so that its length stays.
    pub fn input(index: u32, is_nonzero: bool) -> Term {
        Term::new(Kind::Input { index, is_nonzero }, 8)
    }

    pub(super) fn as_numeral(&self, base: u8) -> Term {
        Term::new(Kind::Numeral { base, of: self.clone() }, self.bits())
    }

    pub(super) fn kind(&self) -> &Kind {
        &self.0.kind
    }

    /// Its width, from 1 to 64.
    pub fn bits(&self) -> u8 {
        self.0.bits
    }

    pub(super) fn depth(&self) -> u32 {
        self.0.depth
    }

    /// `None` may also be a constant that simplification has not recognised.
    pub fn as_constant(&self) -> Option<u64> {
        match self.kind() {
            Kind::Constant(value) => Some(*value),
            _ => None,
        }
    }

    /// If this compares two terms, or is the opposite of that: the predicate, the terms, and
    /// whether the comparison is to hold.
    pub(crate) fn as_comparison(&self) -> Option<(Predicate, &Term, &Term, bool)> {
        match self.kind() {
            Kind::Binary(IntOp::Xor, inner, one) if one.as_constant() == Some(1) => {
                inner.as_comparison().map(|(predicate, a, b, holds)| (predicate, a, b, !holds))
            }
            Kind::Compare(predicate, a, b) => Some((*predicate, a, b, true)),
            _ => None,
        }
    }

    /// The term that this compares with a constant, if making it greater would make this true.
    pub fn as_lower_bound(&self) -> Option<&Term> {
        match self.as_comparison()? {
            (Predicate::Equal, term, other, false) => other.as_constant().map(|_| term),
            (Predicate::Equal, ..) => None,
            (_, low, high, true) => low.as_constant().map(|_| high),
            (_, high, low, false) => low.as_constant().map(|_| high),
        }
    }

    /// The opposite of a truth value.
    pub fn negated(&self) -> Term {
        self.binary(IntOp::Xor, &Term::constant(1, 1))
    }

    /// The two have one width, which the result has too.
    pub fn binary(&self, op: IntOp, other: &Term) -> Term {
        use IntOp::{Add, And, Mul, Or, Sub, Xor};
        let bits = self.bits();
        let constant = |value| Term::constant(bits, value);
        match (op, self.as_constant(), other.as_constant()) {
            (_, Some(a), Some(b)) => constant(op.apply(bits, a, b).unwrap_or(0)),
            (Add | Mul | And | Or | Xor, Some(_), None) => other.binary(op, self),
            (Mul | And, _, Some(0)) => constant(0),
            (_, _, Some(0)) if !op.divides() => self.clone(),
            (Mul, _, Some(1)) => self.clone(),
            (And, _, Some(b)) if b & b.wrapping_add(1) == 0 => {
                self.extract(0, b.count_ones() as u8).resize(bits)
            }
            (Sub, _, Some(b)) => self.binary(Add, &constant(b.wrapping_neg())),
            (Sub | Xor, ..) if self == other => constant(0),
            (Add | Xor, _, Some(_)) => match self.kind() {
                Kind::Binary(inner, a, b) if *inner == op && b.as_constant().is_some() => {
                    a.binary(op, &b.binary(op, other))
                }
                _ => Term::new(Kind::Binary(op, self.clone(), other.clone()), bits),
            },
            _ => Term::new(Kind::Binary(op, self.clone(), other.clone()), bits),
        }
    }

    /// A truth value. The two have one width.
    pub fn compare(&self, predicate: Predicate, other: &Term) -> Term {
        let truth = |holds: bool| Term::constant(1, holds.into());
        match (predicate, self.as_constant(), other.as_constant()) {
            (_, Some(a), Some(b)) => truth(predicate.holds(self.bits(), a, b)),
            _ if self == other => truth(predicate.holds(self.bits(), 0, 0)),
            (Predicate::NotEqual, ..) => self.compare(Predicate::Equal, other).negated(),
            (Predicate::Equal, Some(value), _) => other.equals(value),
            (Predicate::Equal, _, Some(value)) => self.equals(value),
            _ => Term::new(Kind::Compare(predicate, self.clone(), other.clone()), 1),
        }
    }

    /// A truth value. `value` is compared with the term's zero-extension, so a wider one is never
    /// equal.
    pub fn equals(&self, value: u64) -> Term {
        let never = Term::constant(1, 0);
        match self.kind() {
            _ if value > mask(self.bits()) => never,
            Kind::Constant(own) => Term::constant(1, (*own == value).into()),
            _ if self.bits() == 1 && value == 1 => self.clone(),
            _ if self.bits() == 1 => self.negated(),
            Kind::Input { is_nonzero: true, .. } if value == 0 => never,
            Kind::ZeroExtend(narrow) => narrow.equals(value),
            Kind::SignExtend(narrow) => {
                let fits = sign_extend(value, narrow.bits()) == sign_extend(value, self.bits());
                if fits { narrow.equals(value & mask(narrow.bits())) } else { never }
            }
            _ => {
                let value = Term::constant(self.bits(), value);
                Term::new(Kind::Compare(Predicate::Equal, self.clone(), value), 1)
            }
        }
    }

    /// `then` if this truth value is one. The two alternatives have one width.
    pub fn select(&self, then: &Term, otherwise: &Term) -> Term {
        match self.as_constant() {
            Some(0) => otherwise.clone(),
            Some(_) => then.clone(),
            None if then == otherwise => then.clone(),
            None => {
                Term::new(Kind::Select(self.clone(), then.clone(), otherwise.clone()), then.bits())
            }
        }
    }

    /// `bits` bits, from bit `low` upwards.
    pub fn extract(&self, low: u8, bits: u8) -> Term {
        match self.kind() {
            _ if bits == self.bits() => self.clone(),
            Kind::Constant(value) => Term::constant(bits, value >> low),
            Kind::Extract { low: inner, of } => of.extract(inner + low, bits),
            Kind::ZeroExtend(of) | Kind::SignExtend(of) | Kind::Concat { low: of, .. }
                if low + bits <= of.bits() =>
            {
                of.extract(low, bits)
            }
            Kind::ZeroExtend(of) if low >= of.bits() => Term::constant(bits, 0),
            Kind::ZeroExtend(of) if low == 0 => of.resize(bits),
            Kind::Concat { high, low: of } if low >= of.bits() => {
                high.extract(low - of.bits(), bits)
            }
            _ => Term::new(Kind::Extract { low, of: self.clone() }, bits),
        }
    }

    /// Zero-extends or truncates.
    pub fn resize(&self, bits: u8) -> Term {
        match self.kind() {
            _ if bits <= self.bits() => self.extract(0, bits),
            Kind::Constant(value) => Term::constant(bits, *value),
            Kind::ZeroExtend(narrow) => narrow.resize(bits),
            _ => Term::new(Kind::ZeroExtend(self.clone()), bits),
        }
    }

    /// To a width of `bits`. If that is narrower, it truncates.
    pub fn sign_extend(&self, bits: u8) -> Term {
        match self.kind() {
            _ if bits <= self.bits() => self.extract(0, bits),
            Kind::Constant(value) => Term::constant(bits, sign_extend(*value, self.bits()) as u64),
            Kind::ZeroExtend(narrow) => narrow.resize(bits),
            Kind::SignExtend(narrow) => narrow.sign_extend(bits),
            _ => Term::new(Kind::SignExtend(self.clone()), bits),
        }
    }

    /// This above `low`. Putting the bytes of a term back together gives that term.
    pub fn concat(&self, low: &Term) -> Term {
        let bits = self.bits() + low.bits();
        match (self.as_constant(), self.kind(), low.as_constant()) {
            (Some(high), _, Some(value)) => Term::constant(bits, high << low.bits() | value),
            (Some(0), ..) => low.resize(bits),
            (_, Kind::Extract { low: from, of }, _)
                if *from >= low.bits() && of.extract(from - low.bits(), low.bits()) == *low =>
            {
                of.extract(from - low.bits(), bits)
            }
            _ => Term::new(Kind::Concat { high: self.clone(), low: low.clone() }, bits),
        }
    }
}
