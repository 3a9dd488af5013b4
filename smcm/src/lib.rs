//! Memory consistency: which events of a run are ordered before which.

mod happens_before;
mod vector_clock;

pub use happens_before::{HappensBefore, Past};
