//! The result file of one task.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Context;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::folder::{self, Batch, Header, cannot};
use crate::task::Task;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Outcome {
    #[serde(flatten)]
    header: Header,
    /// A digest of the task's settings.
    pub recipe: String,
    /// A digest of forebode itself and of the target's logs.
    pub context: String,
    /// Absent unless the same analysis would give the same again.
    pub receipt: Option<Receipt>,
    /// The whole JSON report, with evidence named from the farm's folder; or why there is none.
    pub report: Result<Value, String>,
    pub seconds: f64,
    /// Whether it was taken over from an earlier night.
    pub is_reused: bool,
    pub depth: Depth,
    /// Copies of the logs that lead to harm which `check` misses, named from the farm's folder.
    #[serde(default)]
    pub kept_logs: BTreeSet<String>,
}

/// How often the budgets of a task were doubled.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Depth {
    pub reached: u32,
    /// Where harm was last found. After a change we start there, or that harm would look fixed.
    pub needed: u32,
    /// The last doubling raised no k.
    pub is_exhausted: bool,
}

/// All that a `check` took from outside its flags.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The hash of the linked bitcode.
    pub program: String,
    /// The paths that its runs looked up.
    pub files: Vec<String>,
    /// A digest of those, of its stdin and of its clients' scripts.
    pub data: String,
}

fn header() -> Header {
    Header { format: "forebode-farm-result".to_owned(), version: 1 }
}

impl Outcome {
    pub fn new(recipe: String, context: String, report: Result<Value, String>) -> Outcome {
        let depth = Depth::default();
        Outcome {
            header: header(),
            recipe,
            context,
            receipt: None,
            report,
            seconds: 0.0,
            is_reused: false,
            depth,
            kept_logs: BTreeSet::new(),
        }
    }

    pub fn reused(self) -> Outcome {
        Outcome { is_reused: true, ..self }
    }

    pub fn read(path: &Path) -> anyhow::Result<Option<Outcome>> {
        folder::read(path, &header())
    }
}

impl Batch {
    /// That of this batch, or else the last one that was merged.
    pub fn latest_outcome(&self, task: Task<'_>) -> anyhow::Result<Option<Outcome>> {
        if let Some(tonight) = Outcome::read(&task.file_in(&self.results()))? {
            return Ok(Some(tonight));
        }
        Ok(Outcome::read(&task.file_in(&self.previous()))?.map(Outcome::reused))
    }
}

impl Receipt {
    /// `None` if it is missing or damaged, which only means that the task is not reused.
    pub fn read(path: &Path) -> Option<Receipt> {
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()
    }

    /// The child process does this, for the farm that has started it.
    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        std::fs::write(path, serde_json::to_vec(self)?).with_context(|| cannot("write", path))
    }
}
