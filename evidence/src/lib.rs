//! Traces, the programs that they belong to, and reports. `docs/formats.md` describes them.
//!
//! Whatever only reads or replays these needs no classifier.
//!
//! A [`Trace`] holds all that its run read and decided, and how it ended. A replay uses nothing else,
//! and fails unless it ends the same way, so evidence can be checked without trusting the search that
//! found it. `tests/fixtures/` keeps a sample of each version of each format readable.
//!
//! ```
//! use forebode_evidence::Report;
//!
//! let report: Report = serde_json::from_str(
//!     r#"{"format": "forebode-report", "version": 1, "complete": true, "problems": [],
//!         "memory_model": "tso", "failures": [],
//!         "races": [{"id": "3f9a1c2e", "variable": "queue->head", "verdict": "spec-violated",
//!                    "instances": 1, "accesses": []}],
//!         "stats": {"seconds": 0.02, "runs": 31, "inputs": 1, "work": 412000}}"#,
//! )?;
//! let harmful = report.races.iter().filter(|race| race.verdict.is_some_and(|own| own.is_harmful()));
//! assert_eq!(Vec::from_iter(harmful.map(|race| &race.variable)), ["queue->head"]);
//! # Ok::<(), serde_json::Error>(())
//! ```

#![warn(missing_docs)]

mod ending;
mod error;
mod folder;
mod kept;
mod part;
mod paths;
mod patience;
mod playback;
mod record;
pub mod report;
mod rerun;
mod side;
mod subject;
mod timeline;
mod trace;
mod verify;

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
pub use rerun::Plain;
#[doc(hidden)]
pub use side::{Side, variable};
pub use subject::Subject;
pub use timeline::{Event, EventKind, Replay};
#[doc(hidden)]
pub use trace::Poised;
pub use trace::{FAILING_TRACE, ORDER_TRACES, Trace};
#[doc(hidden)]
pub use verify::verify;
