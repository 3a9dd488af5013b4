//! One guest thread: its frames, its slots, and how far it has got.

mod stacks;

use std::hash::{Hash, Hasher};

use crate::environment::Transfer;
use crate::fault::Fault;
use crate::fingerprint::{self, Memo, fingerprint_of};
use crate::memory::{Memory, Object, Ring, layout};
use crate::position::Position;
use crate::program::{FunctionId, Program, Site, Slot};
use crate::spaces::SpaceId;
use crate::stride::Watch;
use crate::symbolic::{Term, Value};
use stacks::Stacks;

#[derive(Clone, Debug, Default)]
pub(crate) struct Frame {
    pub function: FunctionId,
    /// The next instruction or, below the top frame, the call in progress.
    pub site: Site,
    /// Where the frame starts in [`Thread::slots`], and in [`Thread::objects`].
    pub first_slot: u32,
    pub first_object: u32,
    /// In the library, the program's call that entered it, if there was one.
    pub charged_to: Option<Site>,
    /// The caller's `place`.
    pub called_from: u64,
    /// Of all frames below, which cannot change while this one lives.
    pub callers: Memo,
}

impl Frame {
    /// A cheap hash of the sites of this frame and of all below.
    #[inline(always)]
    pub fn place(&self) -> u64 {
        (self.called_from.rotate_left(26) ^ u64::from(self.site.0))
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}

/// A library call that has begun and not yet returned.
#[derive(Clone, Debug, Default, Hash)]
pub(crate) struct PendingCall {
    /// How many frames the thread has when this call is at its top.
    pub depth: usize,
    pub phase: u32,
    pub saved: u64,
    pub returned: u64,
    pub interruption: u64,
    pub transfer: Option<Box<Transfer>>,
}

impl PendingCall {
    fn is_untouched(&self) -> bool {
        (self.phase, self.saved, self.returned, self.interruption) == (0, 0, 0, 0)
            && self.transfer.is_none()
    }
}

/// A stretch of a thread that no other interrupts, unless it blocks.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Section {
    /// The call that began it, to which its accesses are charged.
    pub site: Site,
    pub depth: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Thread {
    pub frames: Vec<Frame>,
    pub slots: Vec<u64>,
    /// Beside each slot in a symbolic run, and empty otherwise.
    pub terms: Vec<Option<Term>>,
    /// The bits of `slots` that come from unwritten memory, by ascending index. None is zero.
    pub unwritten: Vec<(usize, u64)>,
    /// The live locals that are not slots, oldest first.
    pub objects: Vec<Object>,
    pub pending: Vec<PendingCall>,
    pub stacks: Stacks,
    pub fault: Option<Fault>,
    /// It is to call [`Program::INTERRUPT`] before its next action.
    pub is_interrupted: bool,
    /// It stands for something outside the program.
    pub is_agent: bool,
    pub section: Option<Section>,

    pub steps: u64,
    /// The last position that had a part.
    pub last_part: Position,
    pub clock_readings: usize,
    /// How many atomic accesses it has made, skipped ones aside. Only costs depend on this.
    pub atomics: u64,
    pub children: u32,

    /// Chosen by who spawned the thread and in which turn, so that it is the same in every run.
    pub region: u32,
    /// The region that holds its thread-locals: its own, or that of the thread that it is a copy of.
    pub locals_region: u32,
    pub space: SpaceId,
    /// It is the first thread of a program, or a copy of that.
    pub runs_main: bool,
    pub heap: Ring,
    pub stack: Ring,
    /// How many more bytes a native stack would hold.
    pub stack_left: u64,
    pub fingerprint: Memo,
}

impl Thread {
    /// A stack trace is cut off here.
    const MAX_TRACE: usize = 64;

    pub fn new(region: u32, stack_size: u64) -> Thread {
        Thread {
            frames: Vec::new(),
            slots: Vec::new(),
            terms: Vec::new(),
            unwritten: Vec::new(),
            objects: Vec::new(),
            pending: Vec::new(),
            stacks: Stacks::default(),
            fault: None,
            is_interrupted: false,
            is_agent: false,
            section: None,
            steps: 0,
            last_part: Position::default(),
            clock_readings: 0,
            atomics: 0,
            children: 0,
            region,
            locals_region: region,
            space: SpaceId::default(),
            runs_main: false,
            heap: Ring::new(layout::heap_of(region)),
            stack: Ring::new(layout::stack_of(region)),
            stack_left: stack_size,
            fingerprint: Memo::default(),
        }
    }

    /// The same frames in a new address space. What it allocates from now on lies in `region`.
    pub fn copy_into_region(&self, region: u32) -> Thread {
        let Thread { frames, slots, terms, unwritten, objects, pending, .. } = self.clone();
        Thread {
            frames,
            slots,
            terms,
            unwritten,
            objects,
            pending,
            stacks: self.stacks.clone(),
            locals_region: self.locals_region,
            space: SpaceId(region),
            runs_main: self.runs_main,
            ..Thread::new(region, self.stack_left)
        }
    }

    /// Drops all but the root frame, as when its process ends.
    pub fn abandon(&mut self) {
        self.frames.truncate(1);
        (self.unwritten, self.objects, self.pending) = Default::default();
        (self.fault, self.section, self.is_interrupted) = (None, None, false);
    }

    #[inline]
    pub fn position(&self) -> Position {
        self.last_part.max(Position { step: self.steps, part: 0 })
    }

    pub fn advance_parts(&mut self, parts: u64) {
        self.last_part = self.position().plus_parts(parts);
    }

    /// Whether the top frame is that of the program's `main`.
    #[inline(always)]
    pub(crate) fn is_in_main(&self) -> bool {
        self.runs_main && self.frames.len() == 2
    }

    /// The root frame is never popped, so there always is one.
    #[inline(always)]
    pub fn top(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    #[inline(always)]
    pub fn top_mut(&mut self) -> &mut Frame {
        let top = self.frames.len() - 1;
        &mut self.frames[top]
    }

    /// Puts a frame on top, unless the stack is exhausted. Its slots are left as they are.
    #[inline(always)]
    pub fn push_frame(&mut self, program: &Program, id: FunctionId) -> Option<()> {
        let (function, caller) = (program.function(id), self.frames.last()?);
        let calling = program.function(caller.function);
        let is_charged =
            function.is_library && (caller.charged_to.is_some() || !calling.is_library);
        let frame = Frame {
            function: id,
            site: Site(function.code.start),
            first_slot: caller.first_slot + calling.slots,
            first_object: self.objects.len() as u32,
            charged_to: is_charged.then(|| self.site()),
            called_from: caller.place(),
            callers: Memo::default(),
        };
        self.stack_left = self.stack_left.checked_sub(function.frame_bytes)?;
        let end = (frame.first_slot + function.slots) as usize;
        self.frames.push(frame);
        if self.slots.len() < end {
            self.slots.resize(end, 0);
        }
        Some(())
    }

    /// The same, with its slots filled. Parameters beyond the `arguments`, which are the caller's
    /// slots, are zero.
    #[inline(always)]
    pub fn enter(&mut self, program: &Program, id: FunctionId, arguments: &[Slot]) -> Option<()> {
        let (function, below) = (program.function(id), self.locate(Slot::ZERO));
        self.push_frame(program, id)?;
        let first = self.locate(Slot::ZERO);
        let (theirs, own) =
            self.slots[below..first + function.slots as usize].split_at_mut(first - below);
        let (own, preset) = own.split_at_mut(own.len() - function.preset.len());
        own[Slot::ZERO.index()] = 0;
        let parameters = &mut own[Slot::FIRST_PARAMETER.index()..][..function.parameters as usize];
        for (index, parameter) in parameters.iter_mut().enumerate() {
            *parameter = arguments.get(index).map_or(0, |slot| theirs[slot.index()]);
        }
        preset.copy_from_slice(&function.preset);
        Some(())
    }

    /// Takes the top frame off. Its locals in memory must have ended.
    #[inline(always)]
    pub fn leave(&mut self, program: &Program) {
        let frame = self.frames.pop();
        self.stack_left += frame.map_or(0, |frame| program.function(frame.function).frame_bytes);
    }

    /// Where a slot of the top frame is in `slots`.
    #[inline(always)]
    pub fn locate(&self, slot: Slot) -> usize {
        self.top().first_slot as usize + slot.index()
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, value: Value) {
        let index = self.locate(slot);
        self.slots[index] = value.word;
        if let Some(term) = self.terms.get_mut(index) {
            *term = value.term;
        }
    }

    /// Whether the top frame has any, and so must be run by the general code.
    #[inline(always)]
    pub fn has_unwritten_slots(&self) -> bool {
        self.unwritten.last().is_some_and(|last| last.0 >= self.top().first_slot as usize)
    }

    pub fn unwritten_bits(&self, slot: Slot) -> u64 {
        let found = self.unwritten.binary_search_by_key(&self.locate(slot), |own| own.0);
        found.map_or(0, |place| self.unwritten[place].1)
    }

    pub fn set_unwritten_bits(&mut self, slot: Slot, bits: u64) {
        let index = self.locate(slot);
        match (self.unwritten.binary_search_by_key(&index, |own| own.0), bits) {
            (Ok(place), 0) => _ = self.unwritten.remove(place),
            (Ok(place), _) => self.unwritten[place].1 = bits,
            (Err(_), 0) => {}
            (Err(place), _) => self.unwritten.insert(place, (index, bits)),
        }
    }

    /// Of the top frame's unwritten slots, keeps those that outlive the instruction at `site`, and
    /// those that it has `defined`.
    pub fn forget_dead_unwritten(&mut self, program: &Program, site: Site, defined: &[Slot]) {
        let first = self.top().first_slot as usize;
        let live = program.live_across(program.function(self.top().function), site);
        self.unwritten.retain(|&(index, _)| {
            let slot = index.checked_sub(first).map(|own| Slot(own as u32));
            slot.is_none_or(|slot| live.binary_search(&slot).is_ok() || defined.contains(&slot))
        });
    }

    /// The site that the next action is charged to.
    #[inline]
    pub fn site(&self) -> Site {
        self.charged_to().unwrap_or(self.top().site)
    }

    #[inline(always)]
    pub fn charged_to(&self) -> Option<Site> {
        self.section.map(|section| section.site).or(self.top().charged_to)
    }

    /// Whether the next action, which reaches the objects at `addresses`, is one to pause before.
    #[inline(always)]
    pub fn is_watched(
        &self,
        watch: Watch<'_>,
        addresses: impl IntoIterator<Item = u64>,
        memory: &Memory,
    ) -> bool {
        watch.covers(self.site())
            && (self.top().charged_to.is_none()
                || matches!(watch, Watch::Everything)
                || addresses.into_iter().any(|address| watch.covers_object(address, memory)))
    }

    /// The library call that the top frame is in the middle of.
    #[inline]
    pub fn pending_call(&self) -> Option<&PendingCall> {
        self.pending.last().filter(|call| call.depth == self.frames.len())
    }

    /// A thread that is in its root frame has not begun, or has ended, and nothing interrupts it.
    #[inline]
    pub fn takes_interrupt(&self) -> bool {
        self.is_interrupted && self.frames.len() > 1
    }

    /// The program's own frames, innermost first.
    pub fn stack_trace(&self) -> Vec<Site> {
        let own = self.frames[1..].iter().rev().filter(|frame| frame.charged_to.is_none());
        own.map(|frame| frame.site).take(Self::MAX_TRACE).collect()
    }

    /// As [`Thread::stack_trace`], with the library's frames too.
    pub fn whole_stack_trace(&self) -> Vec<Site> {
        self.frames[1..].iter().rev().map(|frame| frame.site).take(Self::MAX_TRACE).collect()
    }

    /// Calls `visit` with the index of each slot of a frame that can still matter.
    pub fn for_each_live_slot(
        &self,
        program: &Program,
        index: usize,
        mut visit: impl FnMut(usize),
    ) {
        let (frame, depth) = (&self.frames[index], index + 1);
        let mut visit = |slot: Slot| visit(frame.first_slot as usize + slot.index());
        let function = program.function(frame.function);
        for &site in [frame.site].iter().chain(&function.reentries) {
            program.live_across(function, site).iter().copied().for_each(&mut visit);
        }
        let is_yet_to_run =
            self.frames.get(depth).is_none_or(|above| above.function == Program::INTERRUPTED);
        if is_yet_to_run || self.pending.iter().any(|call| call.depth == depth) {
            program.for_each_live_use(function, frame.site, visit);
        }
    }

    /// Costs only the frames that are new since the last call.
    fn frames_fingerprint(&self, program: &Program) -> u64 {
        let known = self.frames.iter().rposition(|frame| frame.callers.is_known()).unwrap_or(0);
        (known..self.frames.len()).fold(1, |below, index| {
            let frame = &self.frames[index];
            let mut hasher = fingerprint::hasher();
            (frame.callers.get_or(|| below), frame.site).hash(&mut hasher);
            self.for_each_live_slot(program, index, |slot| hasher.write_u64(self.slots[slot]));
            hasher.finish()
        })
    }

    /// Covers what decides the thread's future, and not how it got here.
    pub fn fingerprint(&self, program: &Program) -> u64 {
        self.fingerprint.get_or(|| {
            let mut hash = fingerprint_of((
                &self.fault,
                self.is_interrupted,
                self.section,
                self.clock_readings,
                self.children,
                &self.unwritten,
            ));
            // A call that has only been tried in vain is as good as not begun.
            for call in self.pending.iter().filter(|call| !call.is_untouched()) {
                hash = fingerprint_of((hash, call));
            }
            if let Some(stacks) = self.stacks.fingerprint() {
                hash = fingerprint_of((hash, stacks));
            }
            if self.fault.is_some() {
                return fingerprint_of((hash, self.site()));
            }
            fingerprint_of((hash, self.frames_fingerprint(program)))
        })
    }
}
