//! The one loop that makes a recorded run again.

use forebode_engine::trace::{Decisions, Replayer};
use forebode_engine::{Ending, Machine, Observer, ThreadId, Watch};
use forebode_posix_model::Posix;

use crate::{Error, Patience, Subject};

/// A run that nothing observes.
pub type Plain = Machine<Posix, ()>;

/// Takes a run from its start through `decisions`.
pub(crate) fn rerun<O: Observer>(
    subject: &Subject,
    mut run: Machine<Posix, O>,
    decisions: &Decisions,
    patience: &Patience,
    watch: Watch<'_>,
    mut before_move: impl FnMut(&Machine<Posix, O>, ThreadId),
) -> Result<Machine<Posix, O>, Error> {
    let mut replayer = Replayer::new(decisions, &mut run);
    subject.with_stretches(|mut stretches| {
        while let Some(thread) = replayer.next_thread(&run)? {
            if patience.is_over() {
                return Err(Error::Stopped);
            }
            before_move(&run, thread);
            replayer.advance_skipping(&mut run, watch, stretches.as_deref_mut())?;
        }
        Ok(())
    })?;
    // An endless loop is proved again, not taken on trust.
    if run.ending().is_none()
        && let Some(violation) = run.prove_endless(&mut 0)
    {
        run.end(Ending::Violation(violation));
    }
    Ok(run)
}
