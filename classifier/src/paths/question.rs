//! What the solver is asked about symbolic runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use forebode_engine::number::{IntOp, Predicate, mask};
use forebode_engine::program::Site;
use forebode_engine::symbolic::{Constraint, Reason, Shadow, Solver, Term, Value};
use forebode_engine::{Program, Stream, fingerprint_of};
use rustc_hash::FxHashSet;

/// A loop is stretched by at most this many rounds, to keep runs short.
const MAX_STRETCH: u64 = 1024;

/// What one symbolic run says about its input.
pub(super) struct Path {
    pub constraints: Vec<Constraint>,
    /// For each constraint, a fingerprint of it and of all before it.
    prefixes: Vec<u64>,
    printed: BTreeMap<(Stream, usize), Value>,
    input: Vec<u8>,
}

impl Path {
    pub fn new(shadow: &Shadow, input: Vec<u8>) -> Path {
        let constraints: Vec<Constraint> = shadow.path.iter().cloned().collect();
        let extend = |prefix: &mut u64, constraint: &Constraint| {
            *prefix = fingerprint_of((*prefix, &constraint.condition));
            Some(*prefix)
        };
        let printed =
            shadow.printed.iter().map(|piece| ((piece.stream, piece.offset), piece.value.clone()));
        Path {
            prefixes: constraints.iter().scan(0, extend).collect(),
            constraints,
            printed: printed.collect(),
            input,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Topic {
    /// Both orders keep their paths, and print different things.
    OutputsDiffer,
    /// One order keeps its path, and the other leaves its own.
    PathsPart,
    /// A run keeps its path up to a constraint, and breaks that.
    Break(Reason),
    /// The same for the exit of a loop, which is to go on for as long as it can.
    LongestLoop,
}

pub(super) struct Question {
    pub topic: Topic,
    pub site: Site,
    pub is_in_library: bool,
    /// Equal for equal questions.
    pub key: u64,
    goal: Term,
    /// Paths, and how many of each one's constraints must still hold.
    keep: Vec<(Arc<Path>, usize)>,
}

impl Question {
    fn new(topic: Topic, site: Site, goal: Term, keep: Vec<(Arc<Path>, usize)>) -> Question {
        let kept: Vec<_> =
            keep.iter().map(|(path, count)| path.prefixes[..*count].last()).collect();
        Question {
            topic,
            site,
            is_in_library: false,
            key: fingerprint_of((topic, &goal, kept)),
            goal,
            keep,
        }
    }

    /// Pins are only our own shortcuts, so if they stand in the way we try without them.
    pub fn answer(&self, solver: &mut Solver) -> Option<Vec<u8>> {
        let constraints = || self.keep.iter().flat_map(|(path, count)| &path.constraints[..*count]);
        let conditions = |with_pins: bool| -> Vec<Term> {
            let mut seen = FxHashSet::default();
            let kept =
                constraints().filter(|constraint| with_pins || constraint.reason != Reason::Pin);
            kept.map(|constraint| constraint.condition.clone())
                .filter(|c| seen.insert(c.clone()))
                .collect()
        };
        let input = &self.keep.first()?.0.input;
        [true, false].into_iter().find_map(|with_pins| {
            let context = conditions(with_pins);
            let found = solver.solve(&self.goal, &context, input)?;
            Some(if self.topic == Topic::LongestLoop {
                self.stretch(solver, &context, input, found)
            } else {
                found
            })
        })
    }

    /// Bisects for the greatest value of the loop's bound.
    fn stretch(
        &self,
        solver: &mut Solver,
        context: &[Term],
        input: &[u8],
        mut best: Vec<u8>,
    ) -> Vec<u8> {
        let Some((bound, ..)) = self.goal.as_bound() else { return best };
        let mut low = bound.evaluate(&best);
        let mut high = low.saturating_add(MAX_STRETCH).min(mask(bound.bits()));
        let constant = |value| Term::constant(bound.bits(), value);
        let within =
            bound.compare(Predicate::BelowOrEqual, &constant(high)).binary(IntOp::And, &self.goal);
        while low < high {
            let middle = low + (high - low) / 2;
            let beyond =
                constant(middle).compare(Predicate::Below, &bound).binary(IntOp::And, &within);
            match solver.solve(&beyond, context, input) {
                Some(found) => (low, best) = (bound.evaluate(&found).max(middle + 1), found),
                None => high = middle,
            }
        }
        best
    }
}

fn whole(path: &Arc<Path>) -> (Arc<Path>, usize) {
    (path.clone(), path.constraints.len())
}

/// The runs print the same for their own input, so pieces at one offset stand for the same thing.
pub(super) fn outputs_differ(a: &Arc<Path>, b: &Arc<Path>) -> Option<Question> {
    let differences = [(a, b), (b, a)].into_iter().flat_map(|(own, other)| {
        own.printed.iter().map(|(place, value)| {
            let counterpart = other.printed.get(place).cloned().unwrap_or(value.word.into());
            value.to_term(64).compare(Predicate::NotEqual, &counterpart.to_term(64))
        })
    });
    let goal = differences
        .filter(|term| term.as_constant().is_none())
        .take(64)
        .reduce(|a, b| a.binary(IntOp::Or, &b))?;
    Some(Question::new(Topic::OutputsDiffer, Site::default(), goal, vec![whole(a), whole(b)]))
}

/// One question for each constraint that only `leaving` has: those depend on the race.
pub(super) fn paths_part(leaving: &Arc<Path>, staying: &Arc<Path>) -> Vec<Question> {
    let shared: FxHashSet<&Term> = staying.constraints.iter().map(|c| &c.condition).collect();
    let own =
        leaving.constraints.iter().enumerate().filter(|(_, c)| !shared.contains(&c.condition));
    own.map(|(index, constraint)| {
        let keep = vec![(leaving.clone(), index), whole(staying)];
        Question::new(Topic::PathsPart, constraint.site, constraint.condition.negated(), keep)
    })
    .collect()
}

pub(super) fn other_branches(path: &Arc<Path>, program: &Program) -> Vec<Question> {
    let mut questions = Vec::new();
    let mut visited = FxHashSet::default();
    for (index, Constraint { condition, site, reason }) in path.constraints.iter().enumerate() {
        let goal = condition.negated();
        let is_in_library = program.function_at(*site).is_library;
        let is_repeated = !visited.insert(*site);
        let ends_loop = is_repeated
            && matches!(reason, Reason::Branch(_))
            && goal.as_bound().is_some_and(|bound| bound.2);
        for topic in
            [Topic::Break(*reason)].into_iter().chain(ends_loop.then_some(Topic::LongestLoop))
        {
            let question = Question::new(topic, *site, goal.clone(), vec![(path.clone(), index)]);
            questions.push(Question { is_in_library, ..question });
        }
    }
    questions
}
