//! Why a race that fits a claim may yet be another than the logged one. Its harm is then still
//! believed, but not its harmlessness.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::memory::Memory;
use forebode_engine::program::Site;
use forebode_engine::{Access, Observer, Program};
use forebode_evidence::Side;
use forebode_evidence::report::Fit;
use rustc_hash::FxHashSet;

use super::Claim;
use super::target::{Target, functions};
use super::wording::why_elsewhere;

/// What the recorded runs came to. A logged race that lies elsewhere has not been tried, however
/// much another looks like it.
#[derive(Default)]
pub struct Survey {
    /// The sites that accessed memory.
    pub executed: FxHashSet<Site>,
    /// For each racing site, the identifiers of the functions that were on the stack there.
    pub callers: BTreeMap<Site, BTreeSet<String>>,
}

impl Observer for Survey {
    fn access(&mut self, access: Access, _memory: &Memory) {
        self.executed.insert(access.actor.site);
    }
}

impl Survey {
    /// What either has come to.
    pub fn and(mut self, other: Survey) -> Survey {
        self.executed.extend(other.executed);
        for (site, functions) in other.callers {
            self.callers.entry(site).or_default().extend(functions);
        }
        self
    }
}

impl Claim<'_> {
    /// Why the race between `sides` may not be the logged one, as the reason of an entry.
    pub fn doubt(&self, program: &Program, sides: &[Side; 2], survey: &Survey) -> Option<String> {
        let untried_caller = |target: &Target| {
            let caller = target.caller.clone()?;
            let is_below = |side: &Side| {
                let seen = survey.callers.get(&side.access.actor.site);
                seen.is_some_and(|seen| seen.contains(&caller))
                    || functions(program, side).contains(&caller)
            };
            (!sides.iter().any(is_below)).then_some(caller)
        };
        let name = |site| program.describe_access(site, 0, 1);
        let is_untried_rival = |&site: &Site| {
            !survey.executed.contains(&site)
                && name(site).is_some()
                && sides.iter().all(|side| side.access.actor.site != site)
                && sides.iter().any(|side| name(side.access.actor.site) == name(site))
        };
        // Among frames that have lines, one that has none is an access into which an optimiser has
        // merged several.
        let has_lines =
            self.targets.iter().flat_map(Target::own_stack).any(|frame| frame.line.is_some());
        let is_ambiguous =
            |target: &Target| !has_lines && target.sites.iter().any(is_untried_rival);
        let why = if self.is_elsewhere(program, sides) {
            return Some(why_elsewhere(self));
        } else if self.warnings[0].is_cut_off && self.fit() == Fit::OneSide {
            "the entry is cut off".to_owned()
        } else if self.targets.iter().any(is_ambiguous) {
            "the log gives no line, and the function has another such access that never ran".into()
        } else {
            let caller = self.targets.iter().find_map(untried_caller)?;
            format!("no recorded run came to the access from `{caller}`")
        };
        Some(format!(
            "not reproduced: {why}; a race that fits showed no harm, but may not be this one"
        ))
    }
}
