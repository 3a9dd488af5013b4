//! Replays the recorded runs, to see which accesses they made and from which callers.

use forebode_engine::trace::{Decisions, Replayer};
use forebode_engine::{SiteSet, Watch};
use forebode_triage::{Survey, identifier};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::scenario::Scenario;

pub(crate) fn survey(scenario: &Scenario, racing: &SiteSet) -> Survey {
    let runs = scenario.recorded.par_iter();
    runs.map(|run| of_run(scenario, run, racing)).reduce(Survey::default, Survey::and)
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
