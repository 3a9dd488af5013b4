//! The machine code of one function, and how a thread gets into it and out again.

use fixedbitset::FixedBitSet;
use memmap2::Mmap;

use super::Form;
use super::backend::Backend;
use super::emit::{Legend, emit};
use super::plan::{Plan, Point, Scope};
use crate::batch::{Batch, Known};
use crate::memory::Memory;
use crate::memory::layout::heap_of;
use crate::observer::Observer;
use crate::position::ThreadId;
use crate::program::quick::Weight;
use crate::program::{Program, Site, Slot};
use crate::stretch::Enclosure;
use crate::thread::Thread;
use crate::unchecked::workspace::{Bits, Workspace};

/// More slots than this would not be within reach of an instruction's offset.
const MAX_SLOTS: u32 = 1 << 24;
const NO_ENTRY: u16 = u16::MAX;

#[derive(Debug)]
pub(crate) struct Unit {
    /// Written by [`emit`], from the plan that all other fields describe.
    code: Mmap,
    legend: Legend,
    /// For each site of the function from `start` on, its number as an entry.
    entries: Box<[u16]>,
    start: Site,
    /// Each with the slots that never change.
    scopes: Vec<(Scope, Vec<(Slot, u64)>)>,
    /// How many slots and how much native stack its scopes take at most.
    slots: usize,
    frame_bytes: u64,
    /// The most steps that it can make between two checks of its fuel.
    steps: u64,
    size: usize,
}

/// What compiled code must stop before. That of [`Form::Bare`] heeds only `most` and `has_script`.
pub(crate) struct Guards<'a> {
    /// With more done than this, it stops before a call or an edge back.
    pub most: Weight,
    /// How many steps the thread may make, beyond those that it has counted.
    pub steps_left: u64,
    pub watched: &'a FixedBitSet,
    pub anchors: &'a FixedBitSet,
    /// Of the thread's top frame.
    pub enclosure: Option<Enclosure>,
    /// Whether a replay may have a stale value for a load that is not watched.
    pub has_script: bool,
}

impl Unit {
    /// `None` where the system does not allow it.
    pub(super) fn compile(plan: &Plan<'_>, form: Form) -> Option<Unit> {
        let program = plan.program;
        let ends = plan
            .scopes
            .iter()
            .map(|own| own.base.saturating_add(program.function(own.function).slots));
        let slots = ends.max().filter(|&slots| slots <= MAX_SLOTS)?;
        let (backend, mut legend) = (Backend::get()?, Legend::default());
        let code = backend
            .function(3, |code, arguments| legend = emit(code, arguments, (backend, plan, form)))?;

        let sites = &program.function(plan.scopes[0].function).code;
        let mut entries = vec![NO_ENTRY; sites.len()];
        (0..)
            .zip(&plan.entries)
            .for_each(|(number, site)| entries[(site.0 - sites.start) as usize] = number);
        let with_constants = |(index, scope): (usize, &Scope)| {
            let slots = Slot::ZERO.span(program.function(scope.function).slots);
            (*scope, slots.filter_map(|slot| Some((slot, plan.constant(index, slot)?))).collect())
        };
        Some(Unit {
            code,
            legend,
            entries: entries.into(),
            start: Site(sites.start),
            scopes: plan.scopes.iter().enumerate().map(with_constants).collect(),
            slots: slots as usize,
            frame_bytes: plan.scopes.iter().map(|scope| scope.frame_bytes).max()?,
            steps: plan
                .points
                .keys()
                .map(|own| u64::from(program.code[own.site.index()].steps))
                .sum(),
            size: plan.size(),
        })
    }

    /// In instructions of the bytecode.
    pub(super) fn size(&self) -> usize {
        self.size
    }

    pub(super) fn has_entry(&self, site: Site) -> bool {
        self.entry(site).is_some()
    }

    #[inline]
    fn entry(&self, site: Site) -> Option<u16> {
        self.entries
            .get(site.0.wrapping_sub(self.start.0) as usize)
            .copied()
            .filter(|&own| own != NO_ENTRY)
    }

    /// Runs the thread's top frame up to an exit, unless it cannot be entered where it is. `done` is
    /// what has been done since the thread's counts were brought up to date.
    #[allow(unsafe_code)]
    pub fn run<O: Observer + ?Sized>(
        &self,
        (program, id, thread): (&Program, ThreadId, &mut Thread),
        (memory, observer): (&mut Memory, &mut O),
        guards: &Guards<'_>,
        done: &mut Weight,
    ) -> Option<()> {
        let entry =
            self.entry(thread.top().site).filter(|_| thread.stack_left >= self.frame_bytes)?;
        // No instruction has more steps than work, so fuel can stand in for the limit.
        let spare_steps = guards.steps_left.checked_sub(done.steps() + self.steps)?;
        let most = guards.most.min(Weight::up_to(done.work().saturating_add(spare_steps)));
        let first = thread.top().first_slot as usize;
        if thread.slots.len() < first + self.slots {
            thread.slots.resize(first + self.slots, 0);
        }
        let exit = Workspace::with(|workspace| {
            (workspace.done, workspace.most) = (*done, most);
            (workspace.watched, workspace.anchors) =
                (Bits::of(guards.watched), Bits::of(guards.anchors));
            workspace.enclosure = guards
                .enclosure
                .map_or([0, u64::MAX], |own| [own.first.0.into(), own.last.0.into()]);
            workspace.thread_locals = heap_of(thread.locals_region).start;
            workspace.has_script = guards.has_script.into();
            let (unit, knowledge) = (std::ptr::from_ref(self).addr(), observer.knowledge(id));
            if std::mem::replace(&mut workspace.windows.knowledge, knowledge) != knowledge {
                workspace.windows.drop_memos();
            }
            // In the library, the same code may be charged to a site that the observer has not met.
            let unit = unit ^ thread.charged_to().map_or(0, |site| site.index().rotate_right(24));
            workspace.heeds_memos =
                if workspace.windows.trusted_unit == unit { u64::MAX } else { 0 };
            let slots = &mut thread.slots[first..first + self.slots];
            // SAFETY: `emit` has written the code for this workspace and for so many slots, which
            // are all that its plan names. The two sets of bits are borrowed until it has returned.
            let (exit, notes, windows) = unsafe { workspace.run(&self.code, entry, slots, memory) };
            if !notes.is_empty() {
                let (topics, charged_to) = (&self.legend.topics[..], thread.charged_to());
                observer.batch(
                    Batch { notes, topics, thread: id, steps: thread.steps, charged_to },
                    memory,
                    Known { windows, unit },
                );
            }
            *done = workspace.done;
            self.legend.exits[exit]
        });
        self.resume_at(exit, program, thread);
        Some(())
    }

    /// Gives the thread the frames of the inlined calls that it is in.
    fn resume_at(&self, point: Point, program: &Program, thread: &mut Thread) {
        let (scope, constants) = &self.scopes[point.scope];
        if let Some(call) = scope.called_at {
            self.resume_at(call, program, thread);
            thread.push_frame(program, scope.function).expect("the stack was checked on entry");
            let first = thread.locate(Slot::ZERO);
            constants.iter().for_each(|&(slot, word)| thread.slots[first + slot.index()] = word);
        }
        thread.top_mut().site = point.site;
    }
}
