//! What the solver is asked about symbolic runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use forebode_engine::number::{IntOp, Predicate, mask};
use forebode_engine::program::Site;
use forebode_engine::symbolic::{Answer, Constraint, Printed, Reason, Shadow, Solver, Term};
use forebode_engine::{Program, Stream, fingerprint_of};
use forebode_posix_model::World;
use rustc_hash::FxHashSet;

use crate::RaceKey;

/// A value is raised by at most this much, since it may be the length of a loop.
const MAX_STRETCH: u64 = 1024;
/// How many symbolic pieces of output are compared.
const MAX_PIECES: usize = 128;

/// What one symbolic run says about its input.
pub(super) struct Path {
    pub constraints: Vec<Constraint>,
    /// For each constraint, a fingerprint of it and of all before it.
    prefixes: Vec<u64>,
    printed: BTreeMap<(Stream, usize), Printed>,
    world: Arc<World>,
    pub input: Vec<u8>,
}

impl Path {
    pub fn new(shadow: &Shadow, world: Arc<World>) -> Path {
        let constraints: Vec<Constraint> = shadow.path.iter().cloned().collect();
        let extend = |prefix: &mut u64, constraint: &Constraint| {
            *prefix = fingerprint_of((*prefix, &constraint.condition));
            Some(*prefix)
        };
        let printed =
            shadow.printed.iter().map(|piece| ((piece.stream, piece.offset), piece.clone()));
        Path {
            prefixes: constraints.iter().scan(0, extend).collect(),
            constraints,
            printed: printed.collect(),
            input: world.input(),
            world,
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
    /// The same for the bound of a loop or a pinned value, which is to be as great as it can.
    Greatest,
}

pub(super) struct Question {
    pub topic: Topic,
    pub site: Site,
    pub is_in_library: bool,
    /// The race whose two orders it is about, if it is about two.
    pub race: Option<RaceKey>,
    /// For a branch, how often the run would then have taken the other arm.
    pub repetition: u32,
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
            race: None,
            repetition: 1,
            key: fingerprint_of((topic, &goal, kept)),
            goal,
            keep,
        }
    }

    /// The one that its answer is an input for.
    pub fn world(&self) -> &World {
        &self.keep[0].0.world
    }

    /// Pins are only our own shortcuts, so if they stand in the way we try without them.
    pub fn answer(&self, solver: &mut Solver) -> Answer {
        let constraints = || self.keep.iter().flat_map(|(path, count)| &path.constraints[..*count]);
        let conditions = |with_pins: bool| -> Vec<Term> {
            let mut seen = FxHashSet::default();
            let kept =
                constraints().filter(|constraint| with_pins || constraint.reason != Reason::Pin);
            kept.map(|constraint| constraint.condition.clone())
                .filter(|c| seen.insert(c.clone()))
                .collect()
        };
        let input = &self.keep[0].0.input;
        let mut ask = |with_pins| {
            let context = conditions(with_pins);
            match solver.solve(&self.goal, &context, input) {
                Answer::Found(found) if self.topic == Topic::Greatest => {
                    Answer::Found(self.stretch(solver, &context, input, found))
                }
                answer => answer,
            }
        };
        match ask(true) {
            found @ Answer::Found(_) => found,
            _ => ask(false),
        }
    }

    /// Bisects for the greatest value.
    fn stretch(
        &self,
        solver: &mut Solver,
        context: &[Term],
        input: &[u8],
        mut best: Vec<u8>,
    ) -> Vec<u8> {
        let Some(bound) = self.goal.as_lower_bound() else { return best };
        let mut low = bound.evaluate(&best);
        let mut high = low.saturating_add(MAX_STRETCH).min(mask(bound.bits()));
        let constant = |value| Term::constant(bound.bits(), value);
        let within =
            bound.compare(Predicate::BelowOrEqual, &constant(high)).binary(IntOp::And, &self.goal);
        while low < high {
            let middle = low + (high - low) / 2;
            let beyond =
                constant(middle).compare(Predicate::Below, bound).binary(IntOp::And, &within);
            match solver.satisfy(&beyond, context, input).found() {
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
pub(super) fn outputs_differ(a: &Arc<Path>, b: &Arc<Path>) -> Vec<Question> {
    let (mut differences, mut goals) = (Vec::new(), Vec::new());
    for (own, other) in [(a, b), (b, a)] {
        for (place, piece) in own.printed.iter().take(MAX_PIECES) {
            let (term, counterpart) = (piece.value.to_term(64), other.printed.get(place));
            let theirs =
                counterpart.map_or(Term::constant(64, piece.value.word), |c| c.value.to_term(64));
            differences.push(term.compare(Predicate::NotEqual, &theirs));
            // Widths, bases and signs show on the shortest numbers, on longer ones, or on negative ones.
            if counterpart.is_some_and(|counterpart| counterpart.format != piece.format) {
                let (ten, low) = (Term::constant(32, 10), term.resize(32));
                let negative = low.compare(Predicate::Less, &Term::constant(32, 0));
                goals.extend([
                    low.compare(Predicate::Below, &ten),
                    ten.compare(Predicate::Less, &low),
                    negative,
                ]);
            }
        }
    }
    goals.extend(differences.into_iter().reduce(|a, b| a.binary(IntOp::Or, &b)));
    let question =
        |goal| Question::new(Topic::OutputsDiffer, Site::default(), goal, vec![whole(a), whole(b)]);
    goals.into_iter().filter(|goal| goal.as_constant().is_none()).map(question).collect()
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
    let mut taken = Coverage::default();
    for (index, Constraint { condition, site, reason }) in path.constraints.iter().enumerate() {
        let goal = condition.negated();
        let is_in_library = program.function_at(*site).is_library;
        let repetition = 1 + taken.count(*site, opposite(*reason));
        let ends_loop = matches!(reason, Reason::Branch(_)) && repetition > 1;
        let can_grow = (ends_loop || *reason == Reason::Pin)
            && goal.as_lower_bound().is_some_and(|term| term.bits() > 8);
        for topic in [Topic::Break(*reason)].into_iter().chain(can_grow.then_some(Topic::Greatest))
        {
            let question = Question::new(topic, *site, goal.clone(), vec![(path.clone(), index)]);
            questions.push(Question { is_in_library, repetition, ..question });
        }
        taken.add(*site, *reason);
    }
    questions
}

/// The other way that a branch can go.
pub(super) fn opposite(reason: Reason) -> Reason {
    match reason {
        Reason::Branch(arm) => Reason::Branch(arm ^ 1),
        other => other,
    }
}

/// How often each way was taken at each site.
#[derive(Default)]
pub(super) struct Coverage(BTreeMap<(Site, Reason), u32>);

impl Coverage {
    pub fn count(&self, site: Site, reason: Reason) -> u32 {
        self.0.get(&(site, reason)).copied().unwrap_or(0)
    }

    fn add(&mut self, site: Site, reason: Reason) {
        *self.0.entry((site, reason)).or_default() += 1;
    }

    /// Keeps the highest count that any one path has had.
    pub fn cover(&mut self, path: &Path) {
        let mut own = Coverage::default();
        path.constraints.iter().for_each(|constraint| own.add(constraint.site, constraint.reason));
        for (way, count) in own.0 {
            self.0.entry(way).and_modify(|most| *most = count.max(*most)).or_insert(count);
        }
    }
}
