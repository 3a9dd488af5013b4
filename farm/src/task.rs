//! One part of one target.

use std::path::{Path, PathBuf};

use crate::digest;
use crate::manifest::{Manifest, Target};

#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub target: &'a Target,
    /// From 1. The first also takes the target's logs.
    pub part: usize,
}

impl Target {
    pub fn tasks(&self) -> impl Iterator<Item = Task<'_>> {
        (1..=self.parts).map(|part| Task { target: self, part })
    }
}

impl Manifest {
    pub(crate) fn tasks(&self) -> Vec<Task<'_>> {
        self.targets.iter().flat_map(Target::tasks).collect()
    }
}

impl Task<'_> {
    pub fn name(self) -> String {
        match self.target {
            Target { name, parts: 1, .. } => name.clone(),
            Target { name, parts, .. } => format!("{name} ({}/{parts})", self.part),
        }
    }

    /// A target's name may be anything, so only a hint of it goes into the file's.
    pub fn file_in(self, folder: &Path) -> PathBuf {
        let name = &self.target.name;
        let hint: String = name.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
        folder.join(format!("{hint}-{:.16}-{}.json", digest([name]), self.part))
    }

    pub fn recipe(self) -> String {
        let Target { inputs, args, logs, parts, .. } = self.target;
        digest([
            serde_json::json!([inputs, args, self.flags(0), logs, self.part, parts]).to_string()
        ])
    }

    /// With the budgets and the paper's two dials doubled `depth` times.
    pub fn flags(self, depth: u32) -> Vec<String> {
        let deeper = (depth > 0).then(|| format!("--doublings={depth}"));
        self.target.flags.values().flatten().cloned().chain(deeper).collect()
    }
}
