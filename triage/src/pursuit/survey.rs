//! Replays the recorded runs, to see which accesses they made and from which callers.

use forebode_engine::Watch;
use forebode_engine::trace::Decisions;
use forebode_search::{Campaign, Lab, Rerun, Scenario};
use rustc_hash::FxHashMap;

use crate::{Survey, identifier};

/// What the recorded runs of the input have done, for matching a log with it.
pub fn survey(campaign: &mut Campaign, scenario: &mut Scenario) -> Survey {
    let recorded = scenario.recorded.clone();
    let surveys = campaign.in_parallel(scenario, &recorded, |lab, run| of_run(lab, run));
    surveys.into_iter().fold(Survey::default(), Survey::and)
}

fn of_run(lab: &mut Lab<'_>, decisions: &Decisions) -> Survey {
    let (scenario, racing, mut stacks) = (lab.scenario, lab.watched, FxHashMap::default());
    let mut rerun = Rerun::of(scenario.origin(Survey::default()), decisions);
    while let Some(thread) = rerun.next_thread(lab) {
        let run = &rerun.run;
        if racing.contains(run.site(thread)) {
            stacks
                .entry((run.site(thread), run.place(thread)))
                .or_insert_with(|| run.stack(thread));
        }
        rerun.advance(lab, Watch::Sites(racing));
    }
    let mut survey = rerun.run.observer;
    for ((site, _), stack) in stacks {
        let frames = scenario.program().source_stack(&stack);
        let functions = frames.iter().map(|frame| identifier(&frame.function));
        survey.callers.entry(site).or_default().extend(functions);
    }
    survey
}
