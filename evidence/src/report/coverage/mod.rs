//! Which code the runs of an analysis reached. It answers one question: does it mean anything that an
//! earlier finding is no longer there?
//!
//! The two reports are of different versions of a program, so line numbers are of no use. A *spot*
//! is a memory access or a call, known by its function and by the source text around it. Both are
//! kept as short hashes. When two spots of a function share one, the one that was missed counts,
//! so a collision makes the answer more cautious.

mod measure;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::SourceFrame;

type FunctionKey = u32;
type FrameKey = u32;
type Spot = u16;

/// The spots of a program, and which of them some run came to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "text::Stored", try_from = "text::Stored")]
pub struct Coverage {
    /// All that `main` can reach and that have spots.
    functions: BTreeMap<FunctionKey, Function>,
    /// The spots at which this report's own findings are.
    findings: BTreeMap<FrameKey, Spot>,
}

/// Both sets are empty if no run came to any spot, which keeps unused code out of reports.
#[derive(Clone, Debug, Default, PartialEq)]
struct Function {
    reached: BTreeSet<Spot>,
    missed: BTreeSet<Spot>,
}

/// The same in every release and on every machine.
fn hash(text: impl AsRef<[u8]>) -> u32 {
    u32::from_be_bytes(Sha256::digest(text).as_chunks().0[0])
}

fn frame_key(function: &str, line: u32, column: u32) -> FrameKey {
    hash(format!("{function}:{line}:{column}"))
}

impl Function {
    fn was_entered(&self) -> bool {
        !self.reached.is_empty()
    }
}

impl Coverage {
    /// Whether the code at each of an earlier finding's `places` was reached, or is gone. `earlier`
    /// is the coverage of that finding's report, if it has one.
    pub fn has_tested(&self, places: &[&SourceFrame], earlier: Option<&Coverage>) -> bool {
        if places.is_empty() {
            return self.functions.values().all(|own| own.was_entered() && own.missed.is_empty());
        }
        let unknown = Coverage::default();
        places.iter().all(|place| self.has_tested_place(place, earlier.unwrap_or(&unknown)))
    }

    fn has_tested_place(&self, place: &SourceFrame, earlier: &Coverage) -> bool {
        let key = hash(&place.function);
        let Some(now) = self.functions.get(&key) else {
            // It may only have been renamed.
            let is_known = |key| earlier.functions.contains_key(key);
            return self.functions.iter().all(|(key, own)| own.was_entered() || is_known(key));
        };
        let (unknown, column) = (Function::default(), place.column.unwrap_or(0));
        let before = earlier.functions.get(&key).unwrap_or(&unknown);
        let frame = place.line.map(|line| frame_key(&place.function, line, column));
        match frame.and_then(|frame| earlier.findings.get(&frame)) {
            _ if !now.was_entered() => false,
            Some(spot) if now.missed.contains(spot) => false,
            Some(spot) if now.reached.contains(spot) => true,
            // Its line was edited or removed, so any new spot may be what has become of it.
            Some(_) => {
                now.missed.difference(&before.missed).all(|own| before.reached.contains(own))
            }
            // It may be any spot that was reached then.
            None => now.missed.is_subset(&before.missed),
        }
    }

    /// Adds what another analysis of the same program has reached.
    pub fn merge(&mut self, other: Coverage) {
        for (key, theirs) in other.functions {
            let ours = self.functions.entry(key).or_default();
            if !ours.was_entered() {
                *ours = theirs;
            } else if theirs.was_entered() {
                ours.missed.retain(|spot| theirs.missed.contains(spot));
                ours.reached.extend(theirs.reached);
            }
        }
        self.findings.extend(other.findings);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn coverage(reached: &[Spot], missed: &[Spot]) -> Coverage {
        let [reached, missed] = [reached, missed].map(|spots| spots.iter().copied().collect());
        Coverage {
            functions: [(hash("f"), Function { reached, missed })].into(),
            findings: [(7, 1)].into(),
        }
    }

    #[test]
    fn a_merge_has_missed_only_what_both_have() {
        let mut merged = coverage(&[], &[]);
        for part in [coverage(&[1], &[2, 3]), coverage(&[], &[]), coverage(&[2], &[1, 3])] {
            merged.merge(part);
        }
        assert_eq!(merged, coverage(&[1, 2], &[3]));
    }

    #[test]
    fn its_text_reads_back_and_damage_is_an_error() {
        for whole in [coverage(&[0, 0xbeef], &[3]), coverage(&[], &[]), Coverage::default()] {
            let json = serde_json::to_string(&whole).unwrap();
            assert_eq!(serde_json::from_str::<Coverage>(&json).unwrap(), whole, "{json}");
        }
        for functions in ["x", "1+123-", "1+ééé-", "1+0001"] {
            let json = serde_json::json!({"functions": functions, "findings": ""});
            assert!(serde_json::from_value::<Coverage>(json).is_err(), "{functions}");
        }
    }
}
