//! What a report says of the log that was triaged.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Race, Verdict};

/// The totals of the logs. What became of each entry is in [`Race::triage`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Triage {
    /// How many entries of the log report races, duplicates included.
    pub race_entries: usize,
    /// How many there are of each other kind.
    pub other_entries: BTreeMap<String, usize>,
    /// How many races were found that the log does not have.
    pub unlogged: BTreeMap<Verdict, usize>,
}

/// How one race stands to the log.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Triaged {
    /// The entries that report it.
    pub mentions: Vec<Mention>,
    /// Whether a run had the race.
    pub reproduced: bool,
    /// Whether it is a false alarm: the accesses are ordered in a way that the tool misses.
    pub not_a_race: bool,
    /// What keeps the accesses apart, if it is not a race.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub false_alarm: Option<String>,
    /// Whether both logged accesses ran on the same memory, and are now ordered or atomic.
    #[serde(default)]
    pub resolved: bool,
    /// What has mended the race, if the source was mended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolution: Option<String>,
    /// The loosest among its entries. `None` if the accesses are only as the log gives them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fit: Option<Fit>,
    /// The ids of races that fit an entry as well, and are no worse.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub also_fits: BTreeSet<String>,
    /// What else a reader should know of its entries, in sentences.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Race {
    /// Whether it is an entry of a log that the source has since mended.
    pub fn is_resolved(&self) -> bool {
        self.triage.as_ref().is_some_and(|triaged| triaged.resolved)
    }
}

/// Where an entry starts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mention {
    /// The name under which the log was given.
    pub log: String,
    /// From 1.
    pub line: usize,
    /// `None` for a plain pair of locations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
}

/// What an entry and a race have in common, the closest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fit {
    /// The entry's source lines are those of the race.
    Line,
    /// The log has no line for an access, or one that does not suit these sources.
    Function,
    /// The log does not say where in the program one access is.
    OneSide,
    /// The entry's own race is milder, and its tool reports only one race on each address.
    Memory,
}
