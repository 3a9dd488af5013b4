//! Relations on at most 32 events. `a | b` is their union, and `a * b` is `a` followed by `b`.

use std::ops::{BitAnd, BitOr, Mul, Sub};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Relation([u32; 32]);

impl Relation {
    pub fn of(events: usize, holds: impl Fn(usize, usize) -> bool) -> Relation {
        let mut rows = [0; 32];
        for (a, row) in rows.iter_mut().enumerate().take(events) {
            *row = (0..events).filter(|&b| holds(a, b)).map(|b| 1 << b).sum();
        }
        Relation(rows)
    }

    pub fn has(&self, a: usize, b: usize) -> bool {
        self.0[a] >> b & 1 == 1
    }

    pub fn or_equal(self) -> Relation {
        Relation(std::array::from_fn(|a| self.0[a] | 1 << a))
    }

    pub fn closure(self) -> Relation {
        let longer = self | (self * self);
        if longer == self { self } else { longer.closure() }
    }

    pub fn is_irreflexive(&self) -> bool {
        (0..32).all(|a| !self.has(a, a))
    }

    pub fn is_acyclic(self) -> bool {
        self.closure().is_irreflexive()
    }
}

impl BitOr for Relation {
    type Output = Relation;

    fn bitor(self, other: Relation) -> Relation {
        Relation(std::array::from_fn(|a| self.0[a] | other.0[a]))
    }
}

impl BitAnd for Relation {
    type Output = Relation;

    fn bitand(self, other: Relation) -> Relation {
        Relation(std::array::from_fn(|a| self.0[a] & other.0[a]))
    }
}

impl Sub for Relation {
    type Output = Relation;

    fn sub(self, other: Relation) -> Relation {
        Relation(std::array::from_fn(|a| self.0[a] & !other.0[a]))
    }
}

impl Mul for Relation {
    type Output = Relation;

    fn mul(self, other: Relation) -> Relation {
        Relation(self.0.map(|mut rest| {
            let mut row = 0;
            while rest != 0 {
                row |= other.0[rest.trailing_zeros() as usize];
                rest &= rest - 1;
            }
            row
        }))
    }
}
