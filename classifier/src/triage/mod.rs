//! Classifies the races that another tool has reported.
//!
//! Portend+ (section 3.1) takes a detector's report together with the trace that it came from. A
//! log has no trace, and comes from another build. So we analyse the program as `check` does, match
//! the log to what that finds, and steer more runs at the entries that are left.
//! `forebode-triage` reads the log, does the matching and steers those runs.

mod entries;
mod neighbours;
mod resolved;

pub(crate) use entries::{Answers, matches};
