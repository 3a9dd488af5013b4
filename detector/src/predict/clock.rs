//! Vector clocks over the events of a trace. Most events leave a clock as it is, so copies share.

use std::rc::Rc;

use forebode_engine::ThreadId;

use super::trace::EventId;

/// For each thread, the end of its events that are ordered before some point.
#[derive(Clone, Debug)]
pub(super) struct Clock(Rc<[EventId]>);

/// An event, with all that being after it implies.
#[derive(Clone, Debug)]
pub(super) struct Moment {
    pub thread: ThreadId,
    pub event: EventId,
    pub clock: Clock,
}

impl Clock {
    pub fn new(threads: usize) -> Clock {
        Clock(vec![0; threads].into())
    }

    pub fn covers(&self, moment: &Moment) -> bool {
        moment.event < self.0[moment.thread.index()]
    }

    /// The last event of each thread that it covers.
    pub fn frontier(&self) -> impl Iterator<Item = EventId> {
        self.0.iter().filter_map(|end| end.checked_sub(1))
    }

    pub fn join(&mut self, other: &Clock) {
        if self.0.iter().zip(&*other.0).any(|(own, theirs)| own < theirs) {
            for (own, &theirs) in Rc::make_mut(&mut self.0).iter_mut().zip(&*other.0) {
                *own = theirs.max(*own);
            }
        }
    }

    pub fn advance_past(&mut self, moment: &Moment) {
        if !self.covers(moment) {
            self.join(&moment.clock);
            Rc::make_mut(&mut self.0)[moment.thread.index()] = moment.event + 1;
        }
    }
}
