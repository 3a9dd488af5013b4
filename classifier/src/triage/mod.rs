//! Classifies the races that another tool has reported.
//!
//! Portend+ (section 3.1) takes a detector's report together with the trace that it came from. A
//! log has no trace, and comes from another build. So we analyse the program as `check` does, match
//! the log to what that finds, and steer more runs at the entries that are left.
//! `forebode-triage` reads the log and does the matching.

mod entries;
mod mending;
mod neighbours;
mod order;
mod pursuit;
mod reasons;
mod resolved;
mod steering;
mod survey;
mod tracker;

pub(crate) use entries::{Answers, matches};
pub(crate) use forebode_triage::{Claim, claims};
pub(crate) use mending::Mending;
pub(crate) use pursuit::{Pursuit, probe};
pub(crate) use survey::survey;
