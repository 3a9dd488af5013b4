//! Proposes patches, in the order in which a maintainer would prefer them.

mod atomic;
mod conditions;
mod declarations;
mod held_lock;
mod locks;
mod loops;
mod members;
mod nesting;
mod new_lock;
mod once;
mod orders;
mod points;
mod regions;
mod reorder;
mod sections;
mod statics;

use forebode_classifier::Report;

use crate::Sources;
use crate::source::{Edit, File};
use crate::target::Target;

/// A patch that nothing has checked.
pub(crate) struct Candidate {
    /// What it does, as an instruction.
    pub summary: String,
    pub sources: Sources,
    /// Whether it has atomics that are weaker than sequentially consistent.
    pub has_weak_atomics: bool,
    /// A less tidy form, for when `sources` do not compile.
    pub fallback: Option<Sources>,
}

impl Candidate {
    fn new(summary: String, sources: Sources) -> Candidate {
        Candidate { summary, sources, has_weak_atomics: false, fallback: None }
    }

    /// One that changes a single file.
    fn of_edits(
        summary: String,
        sources: &Sources,
        file: &File,
        edits: &[Edit],
    ) -> Option<Candidate> {
        Some(Candidate::new(summary, sources.with(file.edited(edits)?)))
    }
}

/// `report` has the target, and is of these `sources`. Each kind is worked out only when its turn comes.
pub(crate) fn for_target<'a>(
    sources: &'a Sources,
    target: &'a Target<'a>,
    report: &'a Report,
) -> impl Iterator<Item = Candidate> + 'a {
    type Kind<'a> = Box<dyn Fn() -> Vec<Candidate> + 'a>;
    let mut frames = target.accesses().flat_map(|access| &access.stack);
    let is_rust = frames.find_map(|frame| sources.find(frame)).is_some_and(|own| own.0.is_rust());
    let kinds: Vec<Kind<'a>> = match target.races.is_empty() {
        false if is_rust => vec![
            Box::new(|| orders::candidates(sources, target)),
            Box::new(|| statics::atomics(sources, target)),
            Box::new(|| statics::mutexes(sources, target)),
            Box::new(|| statics::new_locks(sources, target)),
        ],
        false => vec![
            Box::new(|| once::candidates(sources, target)),
            Box::new(|| held_lock::candidates(sources, target)),
            Box::new(|| orders::candidates(sources, target)),
            Box::new(|| reorder::joins_before_last_use(sources, target)),
            Box::new(|| members::thread_last(sources, target)),
            Box::new(|| reorder::initialisations(sources, target, report)),
            Box::new(|| atomic::candidates(sources, target, report)),
            Box::new(|| new_lock::candidates(sources, target)),
            Box::new(|| reorder::last_resorts(sources, target)),
        ],
        true => vec![
            Box::new(|| nesting::candidates(sources, target)),
            Box::new(|| conditions::candidates(sources, target)),
            Box::new(|| held_lock::merges(sources, target)),
            Box::new(|| new_lock::around_locking_calls(sources, target)),
            Box::new(|| reorder::joins_before_release(sources, target)),
            Box::new(|| new_lock::candidates(sources, target)),
        ],
    };
    let is_change = |own: &Candidate| !own.sources.diff_from(sources).is_empty();
    kinds.into_iter().flat_map(|kind| kind()).filter(is_change)
}
