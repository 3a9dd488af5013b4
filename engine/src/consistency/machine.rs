//! What a machine offers those who run it under weak memory.

use super::relaxed::{Turn, value_at};
use super::{Deviation, Effect, MemoryModel, Operation, Version};
use crate::access::Actor;
use crate::environment::{Environment, Reply, Source};
use crate::machine::Machine;
use crate::moves::Move;
use crate::observer::{Observer, SyncEvent};
use crate::position::ThreadId;
use crate::program::{MemoryOrder, Op};
use crate::state::State;
use crate::stride::Watch;

impl<E: Environment, O: Observer> Machine<E, O> {
    /// From now on, watched and atomic accesses may deviate as `model` allows.
    pub fn relax(&mut self, model: Box<dyn MemoryModel>) {
        self.state.relaxed.get_or_insert_default().model = Some(model);
    }

    /// Whether a memory model decides what accesses see. A replay deviates without one.
    pub fn is_relaxed(&self) -> bool {
        self.model().is_some()
    }

    pub(crate) fn model(&self) -> Option<&dyn MemoryModel> {
        self.state.relaxed.as_ref()?.model.as_deref()
    }

    /// How many accesses of the run so far were stale or overtaken.
    pub fn deviation_count(&self) -> usize {
        self.state.relaxed.as_ref().map_or(0, |relaxed| relaxed.taken.len())
    }

    /// Those of the run so far, without the first `skipped`.
    pub fn deviations(&self, skipped: usize) -> impl Iterator<Item = Deviation> {
        let all = self.state.relaxed.iter();
        all.flat_map(move |own| (skipped..own.taken.len()).map(|index| own.taken[index]))
    }

    /// Deviates as another run did, wherever the same step makes the same access and the model agrees.
    pub fn imitate_deviations(&mut self, deviations: &[Deviation]) {
        self.script_deviations(deviations);
        self.state.relaxed.iter_mut().for_each(|relaxed| relaxed.is_advisory = true);
    }

    /// Deviates at these steps, even where the model forbids it.
    pub fn script_deviations(&mut self, deviations: &[Deviation]) {
        if self.state.relaxed.is_some() || !deviations.is_empty() {
            let mut script = deviations.to_vec();
            script.sort_by_key(|deviation| (deviation.thread, deviation.step));
            let relaxed = self.state.relaxed.get_or_insert_default();
            (relaxed.script, relaxed.is_advisory) = (script.into(), false);
        }
    }

    /// The next step of `thread` that the trace has a deviation for.
    pub(crate) fn next_scripted_step(&self, thread: ThreadId) -> Option<u64> {
        let (script, done) = (&self.state.relaxed.as_ref()?.script, self.position(thread).step);
        let next =
            script.get(script.partition_point(|own| (own.thread, own.step) <= (thread, done)));
        next.filter(|next| next.thread == thread).map(|next| next.step)
    }

    /// If the thread's next instruction is atomic, its address and the writes that it may follow.
    /// [`Move::choice`] counts in this list.
    pub fn next_atomic(
        &self,
        id: ThreadId,
    ) -> Option<(u64, impl FnOnce() -> Option<Vec<Version>>)> {
        let Op::Atomic(atomic) = self.next_op(id) else { return None };
        let thread = self.state.thread(id);
        let address = thread.slots[thread.locate(atomic.address)];
        let versions = move || {
            let (model, end) = (self.model()?, address.checked_add(atomic.size.into())?);
            let location = model.location_at(address..end);
            Some(model.versions(&Operation {
                actor: Actor { thread: id, step: thread.steps, site: thread.site() },
                location,
                newest: value_at(self.memory(), location)?,
                order: Some(atomic.order),
                effect: Effect::Read,
            }))
        };
        Some((address, versions))
    }

    /// A fork that has no model, and so reads the newest values.
    pub fn settled<P>(&self, observer: P) -> Machine<E, P> {
        let mut fork = self.observed_by(observer);
        fork.state.relaxed = None;
        fork
    }

    pub(crate) fn model_fingerprint(&self) -> u64 {
        self.model().map_or(0, MemoryModel::fingerprint)
    }

    pub(crate) fn begin_relaxed_move(&mut self, Move { thread, choice }: Move, watch: Watch<'_>) {
        let Some(relaxed) = &mut self.state.relaxed else { return };
        let thread = &self.state.threads[thread.index()];
        let is_modelled = watch.covers_synchronisation() && thread.section.is_none();
        relaxed.turn = Turn { is_modelled, site: Some(thread.site()), choice, ..Turn::default() };
        if !is_modelled {
            relaxed.settle();
        }
    }

    /// The next move may watch other sites, so only now is it known what the model was not told.
    pub(crate) fn end_relaxed_move(&mut self, watch: Watch<'_>) {
        if let Some(relaxed) = &mut self.state.relaxed
            && let Watch::Sites(sites) | Watch::Contested(sites) = watch
            && self.observer.has_raced_outside(sites)
        {
            relaxed.settle();
        }
    }

    /// Makes all the thread's writes so far visible, as a full fence would. Call this after a move that
    /// has not watched a site which other moves do, or its writes there would overtake earlier ones.
    pub fn flush_writes(&mut self, thread: ThreadId) {
        if let Some(model) = self.state.relaxed.as_mut().and_then(|own| own.model.as_mut()) {
            model.synchronise(thread, SyncEvent::Fence(MemoryOrder::Sequential));
        }
    }

    /// How many choices the move had.
    pub(crate) fn relaxed_alternatives(&self) -> u32 {
        self.state.relaxed.as_ref().map_or(1, |relaxed| relaxed.turn.alternatives)
    }
}

impl State {
    pub(crate) fn begin_call(&mut self, is_watched: bool) {
        self.relaxed.iter_mut().for_each(|relaxed| relaxed.turn.is_call_watched = is_watched);
    }

    /// Of what the library does to racing memory, the model sees only copies. Nor does it see into
    /// an atomic section.
    pub(crate) fn end_call(&mut self, thread: ThreadId, reply: &Reply) {
        let Some(relaxed) = &mut self.relaxed else { return };
        let is_copy =
            matches!(reply, Reply::Copy { from: Source::Memory(_) | Source::Fill(_), .. });
        let is_in_section = self.threads[thread.index()].section.is_some();
        if is_in_section || relaxed.turn.is_call_watched && !is_copy {
            relaxed.settle();
            relaxed.turn.is_modelled &= !is_in_section;
        }
    }
}
