//! Concrete arithmetic. Where LLVM's result is poison, ours is what x86-64 would give.

mod float;
mod int;
pub(crate) mod wide;

pub use float::{Conversion, FloatFormat, FloatOp, FloatPredicate, Number};
pub use int::{BitOp, IntOp, Predicate, mask, sign_extend};
