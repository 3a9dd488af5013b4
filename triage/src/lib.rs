//! What other race detectors say, in the terms of our own program.
//!
//! [`logs`] reads their reports, [`claims`] finds each report's accesses among the program's
//! instructions, and [`sight`] knows which synchronisation each detector misses. Nothing here runs
//! a program or gives a verdict.

pub mod logs;
mod matching;
pub mod sight;

pub use matching::{Claim, Distance, Scope, Survey, Target, claims, identifier, why_unplaced};
