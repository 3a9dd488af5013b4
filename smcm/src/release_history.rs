//! Lets an atomic access that has missed a write synchronise with the write before that one, where
//! [`HappensBefore`] itself knows only of the newest.

use std::sync::Arc;

use forebode_engine::Actor;
use forebode_engine::consistency::WriteId;

use crate::HappensBefore;
use crate::history::MAX_WRITES;
use crate::page_filter::PageFilter;

type Released = Option<triomphe::Arc<crate::happens_before::Released>>;

/// What each of the last writes to an atomic has released. Only runs under weak memory need it.
#[derive(Clone, Debug, Default)]
pub struct ReleaseHistory {
    /// Each location's last writes in modification order, with what was released there before each.
    by_address: im::OrdMap<u64, Arc<Vec<(Actor, Released)>>>,
    pages: PageFilter,
    /// During an access: what the newest write released, and the place of the one that is missed.
    newest: Released,
    missed: Option<usize>,
}

impl ReleaseHistory {
    /// To be called before the events of an atomic access. If that has `missed` a write, `order` is
    /// put back to what the location had released before it.
    pub fn enter(&mut self, order: &mut HappensBefore, address: u64, missed: Option<WriteId>) {
        self.newest = order.released_at(address);
        self.missed = missed.and_then(|missed| {
            let writes = self.by_address.get(&address)?;
            let place = writes.iter().position(|write| missed.is_by(write.0))?;
            order.set_released_at(address, writes[place].1.clone());
            Some(place)
        });
    }

    /// To be called after those events, with the `writer` if the access wrote. It undoes `enter`.
    pub fn leave(&mut self, order: &mut HappensBefore, address: u64, writer: Option<Actor>) {
        let (newest, missed) = (self.newest.take(), self.missed.take());
        if let Some(writer) = writer {
            self.pages.add(address);
            let writes = Arc::make_mut(self.by_address.entry(address).or_default());
            let before = match missed {
                Some(place) => std::mem::replace(&mut writes[place].1, order.released_at(address)),
                None => newest.clone(),
            };
            writes.insert(missed.unwrap_or(writes.len()), (writer, before));
            writes.drain(..writes.len().saturating_sub(MAX_WRITES));
        }
        if missed.is_some() {
            order.set_released_at(address, newest);
        }
    }

    /// Drops the histories of the atomics in memory that is gone.
    pub fn forget(&mut self, start: u64, end: u64) {
        while self.pages.may_have_any(&(start..end))
            && let Some((&address, _)) = self.by_address.get_next(&start)
            && address < end
        {
            self.by_address.remove(&address);
        }
    }
}
