//! Memory consistency: which events of a run are ordered before which, and what a read may see.
//!
//! This is Portend+'s symbolic memory consistency modelling (section 4.5). Each model but `sc` is a
//! plug-in behind the engine's `MemoryModel`; `sc` is what the engine does without one.

mod buffers;
mod c11;
mod happens_before;
mod history;
mod model;
mod release_history;
mod repair;
mod vector_clock;

pub use happens_before::{HappensBefore, Past, Releases};
pub use history::MAX_WRITES;
pub use model::Model;
pub use release_history::ReleaseHistory;
pub use repair::{Strengthening, repair};
