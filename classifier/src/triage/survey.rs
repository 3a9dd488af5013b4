//! What the recorded runs came to. A logged race that lies elsewhere has not been tried, however
//! much another looks like it.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::memory::Memory;
use forebode_engine::program::Site;
use forebode_engine::trace::{Decisions, Replayer};
use forebode_engine::{Access, Observer, SiteSet, Watch};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::identifier;
use crate::scenario::Scenario;

#[derive(Default)]
pub(crate) struct Survey {
    /// The sites that accessed memory.
    pub(super) executed: FxHashSet<Site>,
    /// For each racing site, the identifiers of the functions that were on the stack there.
    pub(super) callers: BTreeMap<Site, BTreeSet<String>>,
}

impl Observer for Survey {
    fn access(&mut self, access: Access, _memory: &Memory) {
        self.executed.insert(access.actor.site);
    }
}

impl Survey {
    pub fn of(scenario: &Scenario, racing: &SiteSet) -> Survey {
        let runs = scenario.recorded.par_iter();
        runs.map(|run| Survey::of_run(scenario, run, racing)).reduce(Survey::default, Survey::and)
    }

    fn of_run(scenario: &Scenario, decisions: &Decisions, racing: &SiteSet) -> Survey {
        let mut run = scenario.start.observed_by(Survey::default());
        let (mut replayer, mut stacks) = (Replayer::new(decisions, &mut run), FxHashMap::default());
        while let Ok(Some(thread)) = replayer.next_thread(&run) {
            if racing.contains(run.site(thread)) {
                stacks
                    .entry((run.site(thread), run.place(thread)))
                    .or_insert_with(|| run.stack(thread));
            }
            if replayer.advance(&mut run, Watch::Sites(racing)).is_err() {
                break;
            }
        }
        let mut survey = run.observer;
        for ((site, _), stack) in stacks {
            let frames = scenario.program().source_stack(&stack);
            let functions = frames.iter().map(|frame| identifier(&frame.function));
            survey.callers.entry(site).or_default().extend(functions);
        }
        survey
    }

    fn and(mut self, other: Survey) -> Survey {
        self.executed.extend(other.executed);
        for (site, functions) in other.callers {
            self.callers.entry(site).or_default().extend(functions);
        }
        self
    }
}
