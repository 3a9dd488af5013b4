//! Checks many targets each night, and says what has changed.
//!
//! A night always comes about in the same way. *Tasks*, one for each part of a target, run `check`
//! in a child process and leave a result file in the folder of their *batch*. A *merge* then writes
//! all results to the database in one transaction. One machine, a CI matrix and a Slurm cluster
//! differ only in who starts the tasks.
//!
//! A result file appears whole or not at all, and only the merge writes to the database. So a task
//! may be killed or run twice, and a night that is interrupted can be taken up again.

#![warn(missing_docs)]

mod combine;
mod evidence;
mod folder;
mod history;
mod manifest;
mod merge;
mod outcome;
mod overview;
mod process;
mod runner;
pub mod slurm;
mod suite;
mod task;
mod work;

use sha2::{Digest, Sha256};

pub use folder::Farm;
pub use manifest::Manifest;
pub use merge::OpenNight;
pub use outcome::Receipt;
pub use overview::{Overview, Scope, TestResults};
pub use process::end_with_supervisor;
pub use suite::{EarlierResults, TestTarget};
pub use work::Work;

/// Of a list of byte strings, in hex.
pub fn digest(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for item in items {
        hasher.update((item.as_ref().len() as u64).to_le_bytes());
        hasher.update(item);
    }
    hex::encode(&hasher.finalize()[..16])
}
