//! What one execution of an anchor depends on, and what it changes.

use std::hash::{Hash, Hasher};

use super::anchor::Anchor;
use super::tape::{Input, Trail};
use crate::fingerprint::{self, Memo};
use crate::memory::{Memory, Object, Protection, Ring, Snapshot};
use crate::position::{Position, ThreadId};
use crate::program::{Op, Program, Site};
use crate::state::State;
use crate::stride::Watch;
use crate::thread::{Frame, Thread};

/// A thread at an anchor, as far as an effect is measured from it.
pub(super) struct Start {
    /// Covers all of the thread that the anchor's code can depend on, but for its `stack` and `heap`.
    pub key: u64,
    pub depth: usize,
    pub steps: u64,
    locals: usize,
    stack: Ring,
    pub heap: Ring,
}

impl Start {
    pub fn of(thread: &Thread, anchor: &Anchor) -> Start {
        let (depth, locals) = (thread.frames.len(), thread.objects.len());
        let mut hasher = fingerprint::hasher();
        (thread.region, thread.locals_region, thread.top().place(), depth, locals)
            .hash(&mut hasher);
        (anchor.first, anchor.last, thread.stack_left, thread.position().part).hash(&mut hasher);
        anchor.inputs.iter().for_each(|&slot| hasher.write_u64(thread.slots[thread.locate(slot)]));
        let (stack, heap) = (thread.stack.clone(), thread.heap.clone());
        Start { key: hasher.finish(), depth, steps: thread.steps, locals, stack, heap }
    }

    /// Covers the key, these `inputs` and, for code that makes locals or blocks, what decides where they are put.
    fn cause<'a>(
        &self,
        thread: &Thread,
        [makes_locals, makes_blocks]: [bool; 2],
        inputs: impl Iterator<Item = Option<(u64, &'a [u8], Vec<u8>)>>,
    ) -> Option<u64> {
        let mut hasher = fingerprint::hasher();
        (self.key, makes_locals.then_some(&self.stack), makes_blocks.then_some(&self.heap))
            .hash(&mut hasher);
        let parked = thread.stacks.parked().flat_map(|stack| &stack.objects);
        let obstacles = thread.objects[..self.locals].iter().chain(parked);
        obstacles.take_while(|_| makes_locals).for_each(|local| hasher.write_u64(local.base));
        for input in inputs {
            input?.hash(&mut hasher);
        }
        Some(hasher.finish())
    }
}

/// It ends where the thread leaves the anchor's code, or before an event in a function that this
/// has called.
pub(super) struct Effect {
    pub key: u64,
    /// Covers all that it depends on: its key, its inputs in memory, and where it puts locals.
    pub cause: u64,
    pub trail: Trail,
    pub instructions: u64,
    /// What applying it costs, in IR instructions.
    pub cost: u64,
    steps: u64,
    /// The bytes of [`Trail::written`], end to end.
    bytes: Vec<u8>,
    /// Those of its runs that it leaves partly unwritten, with their bits.
    unwritten: Vec<(u64, Vec<u8>)>,
    /// Those that it leaves out of scope.
    out_of_scope: Vec<u64>,
    /// The values of [`Anchor::outputs`].
    outputs: Vec<u64>,
    site: Site,
    /// The frames that it leaves above its own, their slots, and all the locals that it leaves.
    frames: Vec<Frame>,
    slots: Vec<u64>,
    locals: Vec<Object>,
    /// If it makes any locals: the stack afterwards.
    stack: Option<Ring>,
    stack_left: u64,
    /// If it makes any blocks: the heap afterwards, and those that it leaves.
    heap: Option<Ring>,
    blocks: Vec<Snapshot>,
    /// With steps counted from its start.
    last_part: Option<Position>,
}

/// Where the slots above a frame begin.
fn end_of(program: &Program, frame: &Frame) -> usize {
    (frame.first_slot + program.function(frame.function).slots) as usize
}

fn size_but_for_blocks(trail: &Trail, bytes: &[u8], slots: &[u64]) -> usize {
    let read: usize = trail.inputs.iter().map(|input| 32 + input.values.len()).sum();
    512 + read + bytes.len() + 8 * slots.len() + 64 * trail.accesses.len()
}

impl Effect {
    /// Of the recording that has taken the thread from `start` to where it is.
    pub fn new(
        (program, state, id): (&Program, &State, ThreadId),
        (anchor, start): (&Anchor, &Start),
        trail: Trail,
        instructions: u64,
    ) -> Effect {
        let thread = state.thread(id);
        let (own, locals) = (&thread.frames[start.depth - 1], &thread.objects[start.locals..]);

        let (mut bytes, mut unwritten, mut out_of_scope) = (Vec::new(), Vec::new(), Vec::new());
        for run in &trail.written {
            let bits = state.memory.unwritten_bits(run.start, run.end - run.start);
            unwritten.extend((!bits.is_empty()).then_some((run.start, bits)));
            out_of_scope.extend(state.memory.out_of_scope_at(run.start).map(|_| run.start));
            let values = state.memory.readable_from(run.start).expect("it was just written");
            bytes.extend_from_slice(&values[..(run.end - run.start) as usize]);
        }
        let slots = &thread.slots[own.first_slot as usize..];
        let forget_callers = |frame: &Frame| Frame { callers: Memo::default(), ..frame.clone() };
        let last_part = thread.last_part.step.checked_sub(start.steps);
        let stack = (thread.stack != start.stack).then(|| thread.stack.clone());
        let inputs = trail
            .inputs
            .iter()
            .map(|own| Some((own.address, &own.values[..], own.unwritten.clone())));
        let heap = (thread.heap != start.heap).then(|| thread.heap.clone());
        let makes = [stack.is_some(), heap.is_some()];
        let cause = start.cause(thread, makes, inputs).expect("no input is missing");
        let blocks = trail.blocks.live.values().map(|own| state.memory.snapshot(own.1)).collect();
        let slots_above = &thread.slots[end_of(program, own)..end_of(program, thread.top())];
        let touched: u64 = trail.accesses.iter().map(|access| access.size).sum();
        let moved = size_but_for_blocks(&trail, &bytes, slots_above) as u64 + touched;
        Effect {
            key: start.key,
            cause,
            cost: moved / 8 + trail.blocks.cost(),
            trail,
            instructions,
            steps: thread.steps - start.steps,
            bytes,
            unwritten,
            out_of_scope,
            outputs: anchor.outputs.iter().map(|slot| slots[slot.index()]).collect(),
            site: own.site,
            frames: thread.frames[start.depth..].iter().map(forget_callers).collect(),
            slots: slots_above.to_vec(),
            locals: locals.to_vec(),
            stack,
            stack_left: thread.stack_left,
            heap,
            blocks,
            last_part: last_part.map(|step| Position { step, ..thread.last_part }),
        }
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        size_but_for_blocks(&self.trail, &self.bytes, &self.slots) + self.trail.blocks.size()
    }

    fn makes(&self) -> [bool; 2] {
        [self.stack.is_some(), self.heap.is_some()]
    }

    /// Where it takes a thread that has made so many `steps`.
    pub fn end(&self, steps: u64) -> Position {
        let last = self.last_part.unwrap_or_default().max(Position { step: self.steps, part: 0 });
        Position { step: steps + last.step, ..last }
    }

    /// Whether the two read the same bytes, whatever those hold.
    pub fn has_shape_of(&self, other: &Effect) -> bool {
        let bytes = |input: &Input| (input.address, input.values.len());
        self.makes() == other.makes()
            && self.trail.inputs.iter().map(bytes).eq(other.trail.inputs.iter().map(bytes))
    }

    /// The cause of an effect of this shape, for a thread at `start`. `None` if any of the bytes is
    /// missing or symbolic.
    pub fn cause_in(&self, state: &State, id: ThreadId, start: &Start) -> Option<u64> {
        let input = |&Input { address, ref values, .. }: &Input| {
            let is_symbolic = state
                .shadow
                .as_ref()
                .is_some_and(|own| own.covers_any(address, values.len() as u64));
            let present = state.memory.readable_from(address)?.get(..values.len())?;
            let unwritten = state.memory.unwritten_bits(address, values.len() as u64);
            (!is_symbolic).then_some((address, present, unwritten))
        };
        start.cause(state.thread(id), self.makes(), self.trail.inputs.iter().map(input))
    }

    /// Whether a thread would pause before any of its accesses.
    pub fn is_watched(&self, program: &Program, watch: Watch<'_>) -> bool {
        self.trail.sites.iter().any(|&(site, origin)| {
            watch.covers(site)
                && (!matches!(program.op(site), Op::Call(_)) || watch.covers_origin(origin))
        })
    }

    /// Whether none of its writes would fail.
    pub fn can_write(&self, memory: &Memory) -> bool {
        self.trail.written.iter().all(|run| {
            self.locals.iter().any(|local| local.contains(run.start))
                || memory.contains(run.start, run.end - run.start)
                    && memory.protection_at(run.start) == Some(Protection::ReadWrite)
        })
    }

    /// Whether a thread at `start` would get and free the same blocks.
    pub fn fits_heap(&self, state: &State, start: &Start) -> bool {
        let blocks = &self.trail.blocks;
        (blocks.is_empty() || !state.manner.reuses_addresses)
            && self.heap.as_ref().is_none_or(|end| state.memory.is_vacant(start.heap.up_to(end)))
            && blocks.can_free_in(&state.memory)
    }

    /// Its freed blocks are yet to be ended.
    pub fn apply(&self, program: &Program, state: &mut State, id: ThreadId, anchor: &Anchor) {
        for &local in &self.locals {
            state.memory.map_local(local);
        }
        self.blocks.iter().for_each(|block| state.memory.restore(block));
        let mut bytes = self.bytes.as_slice();
        for run in &self.trail.written {
            let (values, rest) = bytes.split_at((run.end - run.start) as usize);
            if state.memory.out_of_scope_at(run.start).is_some() {
                state.memory.set_scope(run.start, true);
            }
            state.memory.write(run.start, values).expect("the effect applies");
            state.shadow.iter_mut().for_each(|shadow| shadow.clear(run.start, run.end - run.start));
            bytes = rest;
        }

        self.unwritten.iter().for_each(|(at, bits)| state.memory.set_unwritten_bits(*at, bits));
        self.out_of_scope.iter().for_each(|&page| state.memory.set_scope(page, false));
        let is_symbolic = state.shadow.is_some();
        let thread = state.thread_mut(id);
        for (&slot, &word) in anchor.outputs.iter().zip(&self.outputs) {
            thread.set(slot, word.into());
        }
        let first = end_of(program, thread.top());
        let end = first + self.slots.len();
        thread.slots.resize(thread.slots.len().max(end), 0);
        thread.slots[first..end].copy_from_slice(&self.slots);
        if is_symbolic {
            thread.terms.truncate(first);
            thread.terms.resize(end, None);
        }
        thread.top_mut().site = self.site;
        thread.frames.extend_from_slice(&self.frames);
        thread.objects.extend_from_slice(&self.locals);
        if let Some(stack) = &self.stack {
            thread.stack = stack.clone();
        }
        if let Some(heap) = &self.heap {
            thread.heap = heap.clone();
        }
        if let Some(Position { step, part }) = self.last_part {
            thread.last_part = Position { step: thread.steps + step, part };
        }
        thread.stack_left = self.stack_left;
        thread.steps += self.steps;
    }
}
