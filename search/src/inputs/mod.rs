//! Looks for other inputs that may make a race harmful: Portend+'s multipath analysis and
//! symbolic output comparison (section 4.3, Algorithm 2).
//!
//! The paper splits symbolic states along the recorded schedule, and trusts the comparison of their
//! outputs. We replay both orders with symbolic input and only *ask* for inputs: ones under which
//! the outputs differ, the orders part ways, a check fails or a branch goes the other way. Each
//! then gets the whole experiment, so every verdict rests on concrete runs.

mod neighbours;
mod question;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use forebode_engine::Watch;
use forebode_engine::program::Site;
use forebode_engine::symbolic::{Answer, Reason, Solver};
use forebode_evidence::{Plain, Record};
use forebode_posix_model::{Posix, World};
use rustc_hash::FxHashSet;

use neighbours::Neighbours;
use question::{Coverage, Path, Question, Topic, opposite};

use crate::{Lab, RaceKey, Rerun};

/// A symbolic instruction costs about this many concrete ones.
const SYMBOLIC_SLOWDOWN: u64 = 5;
/// Taking a branch more often than this is nothing new.
const MAX_REPETITION: u32 = 16;

/// Questions that rank after this wait until the neighbours of the input have been tried.
const NEIGHBOUR_RANK: u32 = 18;

/// What other inputs are wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// To make a race harmful. Every question is asked, and nearby numbers are tried too.
    Harm,
    /// Only to take branches that no run has taken, behind which there may be more races.
    NewCode,
}

/// Proposes inputs. Give it runs to [`study`](Self::study), and take its proposals from
/// [`next_world`](Self::next_world).
#[derive(Default)]
pub struct InputSearch {
    solver: Solver,
    questions: Vec<Question>,
    neighbours: Neighbours,
    asked: FxHashSet<u64>,
    inputs: FxHashSet<Vec<u8>>,
    covered: Coverage,
    /// How much attention each kind of question at each site has had.
    attention: BTreeMap<(Site, Topic), u32>,
    ranking_cost: u64,
    /// The races of which the solver could not say whether some input tells their orders apart.
    pub unanswered: BTreeSet<RaceKey>,
    /// The code whose branches are asked about first.
    pub favoured: Vec<std::ops::Range<u32>>,
}

impl InputSearch {
    /// Once `stop` is set, it finds nothing more.
    pub fn until(stop: &Arc<AtomicBool>) -> InputSearch {
        InputSearch { solver: Solver::until(stop.clone()), ..InputSearch::default() }
    }

    /// What choosing and answering questions has cost.
    pub fn cost(&self) -> u64 {
        self.ranking_cost + self.solver.effort()
    }

    /// Learns from one run of a scenario, or from the two orders of a `race`.
    pub fn study(&mut self, lab: &mut Lab<'_>, records: &[Record], race: Option<RaceKey>) {
        let (scenario, start) = (lab.scenario, Self::start_with_marks(lab, records));
        // Invariants are evaluated at watched writes, and nothing else needs the pauses.
        let has_invariants = !scenario.program().invariants.is_empty();
        let watch = if has_invariants { Watch::Sites(lab.watched) } else { Watch::Nothing };
        let paths: Vec<Arc<Path>> =
            records.iter().filter_map(|record| self.trace(lab, &start, watch, record)).collect();
        let mut questions = Vec::new();
        if let [primary, alternate] = paths.as_slice() {
            questions.extend(question::outputs_differ(primary, alternate));
            questions.extend(question::paths_part(primary, alternate));
            questions.extend(question::paths_part(alternate, primary));
            questions.iter_mut().for_each(|question| question.race = race);
        }
        for path in &paths {
            self.covered.cover(path);
            questions.extend(question::other_branches(path, start.program()));
        }
        self.questions
            .extend(questions.into_iter().filter(|question| self.asked.insert(question.key)));
    }

    /// A start whose input includes the marks that these runs make.
    fn start_with_marks(lab: &mut Lab<'_>, records: &[Record]) -> Plain {
        let (scenario, start) = (lab.scenario, lab.scenario.origin(()));
        if !Posix::can_mark(scenario.program()) {
            return start;
        }
        let mut world = World::clone(scenario.world());
        for record in records {
            let run = Rerun::of(start.clone(), &record.decisions).finish(lab, Watch::Nothing);
            for mark in run.environment.marks() {
                if !world.marks.iter().any(|known| known.is_same(mark)) {
                    world.marks.push(mark.clone());
                }
            }
        }
        scenario.setup.start(Arc::new(world)).observed_by(())
    }

    fn trace(
        &mut self,
        lab: &mut Lab<'_>,
        start: &Plain,
        watch: Watch<'_>,
        record: &Record,
    ) -> Option<Arc<Path>> {
        let mut run = start.clone();
        run.track_symbols();
        let begun = lab.notes.cost;
        let run = Rerun::of(run, &record.decisions).finish(lab, watch);
        lab.notes.cost =
            begun + SYMBOLIC_SLOWDOWN * (lab.notes.cost - begun) + run.shadow()?.effort();
        self.neighbours.learn(lab.scenario, &run);
        let path = Path::new(run.shadow()?, start.environment.world().clone());
        self.inputs.insert(path.input.clone());
        Some(Arc::new(path))
    }

    /// A world whose input has not been tried, if one is found before its cost is `max_cost`.
    pub fn next_world(&mut self, aim: Aim, max_cost: u64) -> Option<World> {
        while self.cost() < max_cost && !self.solver.is_stopped() {
            self.ranking_cost += self.questions.len() as u64 * 5;
            let wanted = (0..self.questions.len()).filter(|&index| {
                aim == Aim::Harm || self.leads_to_new_code(&self.questions[index])
            });
            let best = wanted.map(|index| (self.rank(&self.questions[index]), index)).min();
            if aim == Aim::Harm
                && best.is_none_or(|(rank, _)| rank > NEIGHBOUR_RANK)
                && let Some(world) = self.next_neighbour()
            {
                return Some(world);
            }
            let question = self.questions.remove(best?.1);
            let answer = question.answer(&mut self.solver);
            if answer == Answer::GaveUp && !self.solver.is_stopped() {
                self.unanswered.extend(question.race);
            }
            let answer = answer.found().filter(|input| self.inputs.insert(input.clone()));
            tracing::debug!(?question.topic, answer = answer.as_deref().map(|a| a.escape_ascii().to_string()), "asked");
            *self.attention.entry((question.site, question.topic)).or_default() +=
                if answer.is_some() { 4 } else { 1 };
            if let Some(input) = answer {
                return Some(question.world().with_input(&input));
            }
        }
        None
    }

    /// A world in which one number is a little different, and that has not been tried. It needs no solver.
    pub fn next_neighbour(&mut self) -> Option<World> {
        std::iter::from_fn(|| self.neighbours.next())
            .find(|world| self.inputs.insert(world.input()))
    }

    /// The same, but only for a number from 0 to 9, so there are few.
    pub fn next_small_neighbour(&mut self) -> Option<World> {
        std::iter::from_fn(|| self.neighbours.next_small())
            .find(|world| self.inputs.insert(world.input()))
    }

    fn leads_to_new_code(&self, question: &Question) -> bool {
        matches!(question.topic, Topic::Break(reason @ Reason::Branch(_))
            if self.covered.count(question.site, opposite(reason)) == 0)
    }

    /// Lower goes first. A question sinks as its like are asked, so that no loop takes all turns.
    fn rank(&self, question: &Question) -> u32 {
        let is_news = |reason| {
            question.repetition <= MAX_REPETITION
                && question.repetition > self.covered.count(question.site, opposite(reason))
        };
        let attention = self.attention.get(&(question.site, question.topic)).copied().unwrap_or(0);
        let rank = match question.topic {
            Topic::OutputsDiffer | Topic::PathsPart => attention,
            // An arm that no run has taken, or not as often.
            Topic::Break(reason @ Reason::Branch(_)) if is_news(reason) => 2 + attention / 4,
            Topic::Greatest => 3 + 2 * attention,
            Topic::Break(Reason::Safety) => 4 + attention,
            Topic::Break(Reason::Library) => 6 + attention,
            Topic::Break(Reason::Branch(_)) => 8 + attention,
            Topic::Break(Reason::Pin) => 9 + attention,
        };
        let is_favoured = self.favoured.iter().any(|code| code.contains(&question.site.0));
        rank + if question.is_in_library { 4 } else { 0 } + if is_favoured { 0 } else { 8 }
    }
}
