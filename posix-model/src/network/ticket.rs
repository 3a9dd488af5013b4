//! Carries order from one event, such as a write, to the calls that learn of that event.

use forebode_engine::{Call, SyncEvent, SyncKey};

use super::{Network, Unhashed};

/// No object of the program lies this high.
const FIRST_KEY: u64 = 1 << 62;

#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Ticket(Unhashed<SyncKey>);

impl Ticket {
    /// Stands for all that the caller has done so far.
    pub fn issue(network: &mut Network, call: &mut Call<'_>) -> Ticket {
        network.tickets_issued.0 += 1;
        let ticket = Ticket(Unhashed(SyncKey(FIRST_KEY + network.tickets_issued.0, 0)));
        ticket.extend(call);
        ticket
    }

    /// Makes it stand for what the caller has done, too.
    pub fn extend(self, call: &mut Call<'_>) {
        call.synchronise(SyncEvent::Release(self.0.0));
    }

    pub fn acquire(self, call: &mut Call<'_>) {
        call.synchronise(SyncEvent::Acquire(self.0.0));
    }

    pub fn discard(self, call: &mut Call<'_>) {
        call.synchronise(SyncEvent::Reset(self.0.0));
    }
}
