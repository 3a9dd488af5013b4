//! Memory consistency: which events of a run are ordered before which, and what a read may see.
//!
//! This is Portend+'s symbolic memory consistency modelling (section 4.5). Each model but `sc` is a
//! plug-in behind the engine's `MemoryModel`; `sc` is what the engine does without one.
//!
//! A model may miss a behaviour, since its histories are bounded, but it invents none. The tests hold
//! [`HappensBefore`] to the standard's definition and the store buffers to the textbook machine, and
//! `eval/litmus` holds the models to their axioms.
//!
//! ```
//! use forebode_engine::program::Site;
//! use forebode_engine::{Actor, SyncEvent, SyncKey, ThreadId};
//! use forebode_smcm::HappensBefore;
//!
//! let (main, child, lock) = (ThreadId(0), ThreadId(1), SyncKey(0x1000, 0));
//! let at = |thread, step| Actor { thread, step, site: Site(0) };
//! let mut order = HappensBefore::default();
//! order.apply(at(main, 1), SyncEvent::Spawn(child));
//! order.apply(at(main, 5), SyncEvent::Release(lock));
//! assert!(!order.past_of(child).has(main, 4));
//!
//! order.apply(at(child, 1), SyncEvent::Acquire(lock));
//! assert!(order.past_of(child).has(main, 4));
//! ```

#![warn(missing_docs)]

mod buffers;
mod c11;
mod happens_before;
mod history;
mod model;
mod page_filter;
mod release_history;
mod repair;
mod vector_clock;

pub use happens_before::{HappensBefore, Past, Releases};
pub use history::MAX_WRITES;
pub use model::Model;
pub use release_history::ReleaseHistory;
pub use repair::{Strengthening, repair};
