//! What other race detectors say, in the terms of our own program.
//!
//! [`logs`] reads their reports, [`claims`] finds each report's accesses among the program's
//! instructions, [`pursuit`] steers runs at them, and [`sight`] knows which synchronisation each
//! detector misses. Nothing here gives a verdict.
//!
//! The readers are tested on logs that the tools really wrote, and every claim about what a tool
//! misses has been measured by running it.
//!
//! ```
//! use forebode_triage::logs::{Log, Tool};
//!
//! let mut log = Log::default();
//! log.add("ci.log", b"
//! WARNING: ThreadSanitizer: data race (pid=7)
//!   Write of size 4 at 0x5600 by thread T1:
//!     #0 push queue.c:31:17 (queue+0x11)
//!
//!   Previous read of size 4 at 0x5600 by main thread:
//!     #0 pop queue.c:44:26 (queue+0x22)
//!
//! SUMMARY: ThreadSanitizer: data race queue.c:31:17 in push
//! ")?;
//! let entry = &log.warnings[0];
//! assert_eq!(entry.tool, Tool::ThreadSanitizer);
//! assert_eq!(entry.sides.each_ref().map(|side| side.stack[0].line), [Some(31), Some(44)]);
//! # Ok::<(), forebode_triage::logs::Error>(())
//! ```

#![warn(missing_docs)]

pub mod logs;
mod matching;
pub mod pursuit;
pub mod sight;

pub use matching::{Claim, Distance, Scope, Survey, Target, claims, identifier};
