//! Cuts a run into scenes, each of which may have few enough schedules to try them all.
//!
//! The schedules of a whole program multiply with each round that it plays, and with each thread
//! that has nothing to do with its races. A scene leaves both out. It is one round, from the state
//! in which a recorded run began that round, and its *bystanders* do not take turns with the others.
//! Of rounds that are alike, one stands for all, so one harmful round among a thousand is tried as
//! thoroughly as if it were the whole program.
//!
//! Every schedule of a scene is one of the program's, so what a scene shows is real. What it does
//! not show may still happen under a schedule that overlaps two rounds.

mod rounds;
mod sequel;
mod turns;

use std::collections::BTreeSet;
use std::sync::Arc;

use forebode_engine::ThreadId;

use crate::run::{Name, Place};
use crate::usage::Usage;
use crate::{Lab, Run};
use rounds::Recording;
pub(crate) use sequel::{Sequel, Sequels};

/// A round with more moves has too many schedules.
const MAX_ROUND: usize = 400;

/// A part of the program's schedules.
#[derive(Clone)]
pub struct Scene {
    /// The state in which it begins.
    pub start: Run,
    /// The threads that share nothing but the output with the racing threads and `main`.
    pub(crate) bystanders: Arc<BTreeSet<Name>>,
    /// Whether they move only when no other thread can. Otherwise they move as soon as they can.
    pub(crate) bystanders_wait: bool,
    /// Where it ends, unless that is the end of the program.
    pub(crate) curtain: Option<Curtain>,
    pub(crate) sequels: Sequels,
}

/// The moment at which the thread that starts each round is about to start the next.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Curtain {
    pub thread: Name,
    pub place: Place,
    /// How often it comes to that place in one round.
    pub arrivals: u32,
}

/// The scenes of one input, the rarest first.
#[derive(Default)]
pub struct Scenes {
    /// None of them is the whole program, with all its threads.
    pub all: Vec<Scene>,
    /// Whether each round of the recorded run is like one of them.
    pub is_complete: bool,
}

impl Scenes {
    /// Finds them in one more run.
    pub fn find(lab: &mut Lab<'_>) -> Scenes {
        let mut usage = lab.scenario.coverage.usage.clone();
        // The run may show that a bystander is none, and each time there are fewer.
        let mut bystanders = usage.bystanders();
        loop {
            let Some(recording) = Recording::make(lab, &bystanders, &mut usage) else {
                return Scenes::default();
            };
            let confirmed = &bystanders & &usage.bystanders();
            if confirmed == bystanders {
                return recording.into_scenes(lab, Arc::new(bystanders));
            }
            bystanders = confirmed;
        }
    }
}

impl Scene {
    /// Whether it goes from the program's start to its end, so that only bystanders are left out.
    pub fn is_whole_run(&self) -> bool {
        self.curtain.is_none()
    }

    /// Whether any thread is left out.
    pub fn has_bystanders(&self) -> bool {
        !self.bystanders.is_empty()
    }

    pub(crate) fn is_bystander(&self, run: &Run, thread: ThreadId) -> bool {
        self.bystanders.contains(&run.thread_name(thread))
    }

    /// Whether its bystanders are still that, given all that threads have been seen to do.
    pub(crate) fn fits(&self, usage: &Usage) -> bool {
        !self.has_bystanders() || self.bystanders.is_subset(&usage.bystanders())
    }

    /// Which of the threads that can get anywhere are to move.
    pub(crate) fn movers(&self, run: &Run, active: Vec<ThreadId>) -> Vec<ThreadId> {
        let (mut bystanders, cast): (Vec<_>, Vec<_>) =
            active.into_iter().partition(|&thread| self.is_bystander(run, thread));
        bystanders.truncate(1);
        if bystanders.is_empty() || self.bystanders_wait && !cast.is_empty() {
            cast
        } else {
            bystanders
        }
    }
}

impl Curtain {
    /// Whether the thread, which has just moved, has come to the place.
    pub fn is_arrival(&self, run: &Run, thread: ThreadId) -> bool {
        run.thread_name(thread) == self.thread && Place::of(run, thread) == self.place
    }
}
