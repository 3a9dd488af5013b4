//! Finds the runs of a program that are worth making. It knows nothing of verdicts.
//!
//! Every search here counts *events*: synchronisation, input and output, and the accesses of known
//! races. One *move* takes a thread through an event and on to its next, however far that is, and
//! the engine computes a long stretch between two events only once. So work that a thread does for
//! itself changes what a search costs, and not what it finds.
//!
//! | To | Use |
//! |---|---|
//! | Make one run, and hold threads in it | [`Walk`] |
//! | Find a program's races | [`survey`], and [`predict`] for those that its runs hide |
//! | Have threads meet in their unusual rounds | [`rendezvous`] |
//! | Bring two threads to the accesses of a race at once | [`Ambush`] |
//! | Try every schedule | [`Graph`] |
//! | Try every schedule of one round, or of the racing threads alone | [`Scenes`] |
//! | Go back to a place in an earlier run | [`Rerun`] |
//! | Find other inputs | [`InputSearch`] |
//!
//! A [`Campaign`] gives each task a [`Lab`] with a seed of its own, and takes in what the tasks have
//! met in a fixed order. So results do not depend on how many run at once. [`Bounds`] says how far
//! each search goes.
//!
//! # Why it is right
//!
//! A search only chooses among the moves that the program could make, so every race and violation
//! that it finds is in a real run, which can be made again. It can err only by missing something.
//! A [`Graph`] of the whole program misses no outcome: it merges only equal states, and leaves out
//! only orders of threads that cannot affect each other. The other searches sample, so finding
//! nothing with them proves nothing. One that ends before it is done says why, as a [`Cut`].

#![warn(missing_docs)]

mod ambush;
mod bounds;
mod campaign;
mod catalog;
mod conflict;
mod contact;
mod coverage;
mod describe;
mod figures;
mod ignored;
mod inputs;
mod lab;
pub mod lapses;
mod outcome;
mod pace;
mod prediction;
pub mod rendezvous;
mod rerun;
mod run;
mod scenario;
mod scenes;
mod schedules;
mod states;
pub mod survey;
pub mod updates;
mod usage;
mod walk;

pub use ambush::{Ambush, Arrivals, Release};
pub use bounds::{Bounds, Cut, Purpose, RunSize};
pub use campaign::Campaign;
pub use catalog::{Lead, RaceKey, Spot, ends_frame, may_be_on_pointer};
pub use conflict::{Conflict, conflicts};
pub use describe::describe_leads;
pub use figures::{FigurePlace, amount, figures};
pub use ignored::Ignored;
pub use inputs::{Aim, InputSearch};
pub use lab::{Lab, Notes};
pub use outcome::{Failure, Outcome};
pub use pace::Pace;
pub use prediction::{Fate, Forecast, observe, predict};
pub use rerun::{Rerun, run_into_lapse};
pub use run::{Onlooker, Run, state_key};
pub use scenario::{Scenario, Setup};
pub use scenes::{Scene, Scenes};
pub use schedules::{natural, random_scheduler};
pub use states::{Edge, Foresight, Found, Graph, Node, NodeId, Step};
pub use walk::Walk;
