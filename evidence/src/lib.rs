//! Traces, the programs that they belong to, and reports. `docs/formats.md` describes them.
//!
//! Whatever only reads or replays these needs no classifier.

mod error;
mod folder;
mod part;
mod patience;
mod playback;
mod record;
pub mod report;
mod side;
mod subject;
mod timeline;
mod trace;

pub use error::Error;
#[doc(hidden)]
pub use folder::{Folder, link_copies};
pub use forebode_smcm::Model;
#[doc(hidden)]
pub use part::Part;
#[doc(hidden)]
pub use patience::Patience;
#[doc(hidden)]
pub use playback::Playback;
#[doc(hidden)]
pub use record::{Aftermath, Products, Record};
pub use report::Report;
#[doc(hidden)]
pub use side::{Side, variable};
pub use subject::Subject;
pub use timeline::{Event, EventKind, Replay};
pub use trace::Trace;
#[doc(hidden)]
pub use trace::{Plain, Poised};
