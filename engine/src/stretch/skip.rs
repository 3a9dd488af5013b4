//! Takes a thread through a stretch: it finds anchors, and there applies an effect or records one.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use fixedbitset::FixedBitSet;

use super::anchor::{Anchor, Enclosure, Landmarks, enclosing};
use super::blocks::{Blocks, Freed};
use super::effect::{Effect, Start};
use super::tape::Tape;
use super::{LONG, MAX_CREDIT, RECORDING_PRICE, Stretches};
use crate::environment::{Environment, Manner, Reach};
use crate::fault::Fault;
use crate::interpreter::{Exit, Interpreter};
use crate::machine::Machine;
use crate::observer::{Observer, Release};
use crate::position::Position;
use crate::stride::{Pause, SiteSet, Stride, Watch};
use crate::turn::Turn;

/// A thread is looked at whenever its stretch has doubled, and at least this often.
const MAX_INTERVAL: u64 = 1 << 22;
/// How many more of the loops and calls around it each look proposes.
const ANCHORS_PER_LOOK: usize = 3;
/// From this length of a stretch on, and ever more rarely, its thread is tested for waiting in a loop.
const FIRST_WAIT_CHECK: u64 = 8 * LONG;
/// That test follows the thread for one edge or call for so many instructions of its stretch.
const INSTRUCTIONS_PER_PROBE: u64 = 512;
/// A move with less fuel only looks for anchors, since it would cut every effect short.
const MIN_FUEL: u64 = 8 * LONG;
/// How many recordings can be within one another.
const MAX_NESTING: u32 = 4;
/// An effect is kept if it is so many times cheaper to apply than to compute.
const LEAST_GAIN: u64 = 4;
/// What starting a recording costs, in IR instructions.
const RECORDING_WORK: u64 = 300;

/// What a move needs to skip what is known.
pub(crate) struct Skipper<'a> {
    stretches: &'a mut Stretches,
    enclosure: Option<Enclosure>,
    nesting: u32,
    watch: Stopwatch,
    /// The thread is in no state to start an effect, so no anchor counts until the next look.
    is_deaf: bool,
    /// The anchors, but for those that could be neither skipped nor recorded since the last look or
    /// skip. Were it deaf to all, it would pass the start of the next loop, and lose that one too.
    promising: Option<FixedBitSet>,
}

/// How much of a move was really computed, and when its thread is next looked at.
#[derive(Clone, Copy, Default)]
struct Stopwatch {
    skipped: u64,
    /// What applying effects has cost.
    applying: u64,
    /// What recording them has, and looking for waits. It makes no stretch longer, or recordings would
    /// call for more of their kind.
    overhead: u64,
    /// Both are amounts of [`Stopwatch::length`].
    begun: u64,
    next_look: u64,
    looks: usize,
}

impl Stopwatch {
    fn length(&self, instructions: u64) -> u64 {
        instructions - self.skipped + self.applying
    }
}

impl<'a> Skipper<'a> {
    pub fn new(stretches: &'a mut Stretches) -> Skipper<'a> {
        let watch = Stopwatch { next_look: stretches.first_look(), ..Stopwatch::default() };
        Skipper { stretches, enclosure: None, nesting: 0, watch, is_deaf: false, promising: None }
    }

    /// What a move of so many instructions has really cost.
    pub fn effort(&self, instructions: u64) -> u64 {
        self.watch.length(instructions) + self.watch.overhead
    }

    /// What the effects that it has applied have cost.
    pub fn applying(&self) -> u64 {
        self.watch.applying
    }

    pub fn is_recording(&self) -> bool {
        self.enclosure.is_some()
    }

    /// Whether an effect can hold a call that reaches so far.
    pub fn can_hold(reach: Reach, manner: Manner) -> bool {
        reach == Reach::Pure || reach == Reach::Heap && !manner.reuses_addresses
    }

    /// The thread makes a call that no effect can hold, after so many instructions of its move.
    pub fn begin_stretch(&mut self, instructions: u64) {
        let begun = self.watch.length(instructions);
        self.watch = Stopwatch {
            begun,
            next_look: begun + self.stretches.first_look(),
            looks: 0,
            ..self.watch
        };
    }

    /// Runs the thread until it pauses or calls the environment.
    pub fn run<E: Environment, O: Observer>(
        &mut self,
        machine: &mut Machine<E, O>,
        turn: &mut Turn<'_>,
    ) -> Result<Exit, Fault> {
        let (id, stride) = (turn.thread, turn.stride);
        let can_skip = stride.fuel >= MIN_FUEL
            && self.nesting < MAX_NESTING
            && !matches!(stride.watch, Watch::Everything)
            && !machine.is_in_atomic_section(id);
        loop {
            let until_look = self.watch.next_look.saturating_sub(self.watch.length(turn.work));
            let piece = Stride { fuel: stride.fuel.min(turn.work + until_look), ..stride };
            let (program, observer) = (&*machine.program, &mut machine.observer);
            let thread = machine.state.interpreter(program, observer, id, &piece, &mut turn.work);
            match (Interpreter { landmarks: self.landmarks(can_skip), ..thread }).run()? {
                Exit::Pause(Pause::OutOfFuel)
                    if turn.work <= stride.fuel && !self.stretches.stop.load(Ordering::Relaxed) =>
                {
                    self.look(machine, turn);
                    if self.is_waiting(machine, turn) {
                        return Ok(Exit::Pause(Pause::OutOfFuel));
                    }
                }
                Exit::Landmark => {}
                exit => return Ok(exit),
            }
            let (thread, landmarks) = (machine.state.thread(id), self.landmarks(can_skip));
            if landmarks.is_recording_over(&machine.program, thread) {
                return Ok(Exit::Pause(Pause::Yielded));
            }
            if landmarks.is_anchor(thread.top().site, thread.frames.len())
                && self.pass_anchor(machine, turn)? == Some(Pause::OutOfFuel)
            {
                return Ok(Exit::Pause(Pause::OutOfFuel));
            }
        }
    }

    fn landmarks(&self, can_skip: bool) -> Landmarks<'_> {
        let listens = can_skip && !self.is_deaf;
        let anchors = self.promising.as_ref().unwrap_or(&self.stretches.sites);
        let anchors = if listens { anchors } else { Landmarks::none().anchors };
        Landmarks { anchors, enclosure: self.enclosure }
    }

    /// The stretch has gone on for long, so what the thread is in is worth recording.
    fn look<E: Environment, O>(&mut self, machine: &Machine<E, O>, turn: &Turn<'_>) {
        let now = self.watch.length(turn.work);
        let length = now - self.watch.begun;
        self.watch.looks += 1;
        self.watch.next_look = now + length.min(MAX_INTERVAL);
        (self.is_deaf, self.promising) = (false, None);
        let (program, thread) = (&*machine.program, machine.state.thread(turn.thread));
        for code in enclosing(program, thread, ANCHORS_PER_LOOK * self.watch.looks) {
            // So short recordings cost at most a small share of the long stretches.
            self.stretches.propose(program, code, length.div_ceil(16 * LONG));
        }
    }

    /// Whether the thread is in a loop that only another can end, so that more fuel is of no use.
    fn is_waiting<E: Environment, O: Observer>(
        &mut self,
        machine: &Machine<E, O>,
        turn: &Turn<'_>,
    ) -> bool {
        let (thread, length) = (turn.thread, self.watch.length(turn.work) - self.watch.begun);
        let cost = &mut self.watch.overhead;
        length >= FIRST_WAIT_CHECK
            && self.watch.looks.is_power_of_two()
            && !machine.is_in_atomic_section(thread)
            && (machine.lone_loop(thread, cost).is_some()
                || machine.comes_back(thread, length / INSTRUCTIONS_PER_PROBE, cost))
    }

    /// Returns the pause that ended a recording, if there was one.
    fn pass_anchor<E: Environment, O: Observer>(
        &mut self,
        machine: &mut Machine<E, O>,
        turn: &mut Turn<'_>,
    ) -> Result<Option<Pause>, Fault> {
        let (id, stride, program) = (turn.thread, turn.stride, &*machine.program);
        let thread = machine.state.thread(id);
        // An effect knows nothing of unwritten slots.
        if thread.has_unwritten_slots() {
            self.is_deaf = true;
            return Ok(None);
        }
        let anchor = self.stretches.anchors[&thread.top().site].0.clone();
        // Loops can overlap. The effect of one that leads out of the code that is being recorded would
        // read and change slots that the recording knows nothing of.
        let enclosure = self.enclosure.filter(|own| own.depth == thread.frames.len());
        let leads_out = |own: Enclosure| {
            anchor.last > own.last || anchor.entry != anchor.first && anchor.first <= own.first
        };
        if enclosure.is_some_and(leads_out) {
            self.pass_over(&anchor);
            return Ok(None);
        }
        let start = Start::of(thread, &anchor);
        let is_concrete = machine.state.shadow.is_none()
            || anchor.inputs.iter().all(|&slot| thread.terms[thread.locate(slot)].is_none());
        let fits = |effect: &&Arc<Effect>| {
            is_concrete
                && turn.work + effect.instructions <= stride.fuel
                && effect.end(start.steps) <= stride.limit
                && !effect.is_watched(program, stride.watch)
                && effect.can_write(&machine.state.memory)
                && effect.fits_heap(&machine.state, &start)
        };
        let known = self.stretches.find(&machine.state, id, &start).filter(fits);
        if let Some(effect) = known.max_by_key(|effect| effect.instructions).cloned() {
            effect.apply(program, &mut machine.state, id, &anchor);
            machine.observer.stretch(&effect.trail, id, start.steps, &machine.state.memory);
            settle_blocks(machine, &effect.trail.blocks);
            turn.work += effect.instructions;
            self.watch.skipped += effect.instructions;
            self.stretches.earn((effect.instructions / RECORDING_PRICE) as i64);
            self.watch.applying += effect.cost;
            self.promising = None;
            self.stretches.set_credit(anchor.entry, MAX_CREDIT);
            return Ok(None);
        }
        // Whether it reads a symbol is known only afterwards, so a symbolic run records nothing.
        if machine.state.shadow.is_some() || !self.stretches.can_afford_recording() {
            self.pass_over(&anchor);
            return Ok(None);
        }
        self.record(machine, turn, (&anchor, &start)).map(Some)
    }

    /// Until the next look or skip.
    fn pass_over(&mut self, anchor: &Anchor) {
        let all = || FixedBitSet::clone(&self.stretches.sites);
        self.promising.get_or_insert_with(all).remove(anchor.entry.index());
    }

    fn record<E: Environment, O: Observer>(
        &mut self,
        machine: &mut Machine<E, O>,
        turn: &mut Turn<'_>,
        (anchor, start): (&Anchor, &Start),
    ) -> Result<Pause, Fault> {
        let (id, before) = (turn.thread, turn.work);
        self.watch.overhead += RECORDING_WORK;
        let (length_before, lapses) = (self.watch.length(before), machine.state.lapses.count);
        let unwritten = machine.state.thread(id).unwritten.len();
        let skipped = self.watch.skipped;
        let (pause, mut tape, environment) = self.run_on_tape(machine, turn, (anchor, start.depth));
        let earlier = std::mem::replace(&mut machine.environment, environment);
        if self.nesting == 0 {
            self.stretches
                .earn((self.watch.skipped - skipped) as i64 - (turn.work - before) as i64);
        }
        let (evicted, trail) = (tape.take_evicted(), tape.into_trail(start.steps));
        machine.observer.stretch(&trail, id, start.steps, &machine.state.memory);
        evicted.into_iter().for_each(|block| machine.observer.forget(block));
        let pause = pause?;

        let credit = self.stretches.anchors[&anchor.entry].1;
        // One that does nothing, as at a jump back to a `return`, would be met again at once. One that
        // has lost its credit may still be among the promising.
        if turn.work == before || credit == 0 {
            self.pass_over(anchor);
        }
        if self.watch.length(turn.work) - length_before < LONG {
            self.stretches.set_credit(anchor.entry, credit.saturating_sub(1));
            return Ok(pause);
        }
        // Fuel and limits cut a stretch at places where no other run will.
        let is_at_event = pause == Pause::BeforeAction && turn.stride.limit == Position::END;
        let (blocks, taken) = (&trail.blocks, start.heap.up_to(&machine.state.thread(id).heap));
        // Blocks that do not lie end to end have gone round others, and a failure to allocate sets `errno`.
        let has_plain_blocks = taken.start + blocks.room == taken.end
            && (blocks.room == 0 || earlier.fingerprint() == machine.environment.fingerprint());
        let saving = turn.work - before + blocks.cost_of_calls();
        if LEAST_GAIN * blocks.cost() > saving {
            self.stretches.widen(&machine.program, anchor);
            return Ok(pause);
        }
        let is_clean = has_plain_blocks
            && machine.state.lapses.count == lapses
            && machine.state.thread(id).unwritten.len() == unwritten;
        if is_clean && (pause == Pause::Yielded || is_at_event) {
            let thread = (&*machine.program, &machine.state, id);
            let effect = Effect::new(thread, (anchor, start), trail, turn.work - before);
            if LEAST_GAIN * effect.cost <= saving {
                self.stretches.learn(Arc::new(effect));
                self.stretches.set_credit(anchor.entry, MAX_CREDIT);
            } else if !effect.trail.blocks.is_empty() {
                self.stretches.widen(&machine.program, anchor);
            }
        }
        Ok(pause)
    }

    /// Runs the anchor's code, unseen by the machine's observer. It yields where it leaves that code.
    fn run_on_tape<E: Environment, O: Observer>(
        &mut self,
        machine: &mut Machine<E, O>,
        turn: &mut Turn<'_>,
        (&Anchor { first, last, .. }, depth): (&Anchor, usize),
    ) -> (Result<Pause, Fault>, Tape, E) {
        let tape = Tape::new(machine.state.memory.clone());
        let mut taped = Machine {
            program: machine.program.clone(),
            state: std::mem::take(&mut machine.state),
            environment: machine.environment.clone(),
            observer: tape,
            starvation_bound: machine.starvation_bound,
            max_threads: machine.max_threads,
        };
        let mut inner = Skipper {
            stretches: self.stretches,
            enclosure: Some(Enclosure { depth, first, last }),
            nesting: self.nesting + 1,
            watch: self.watch,
            is_deaf: false,
            promising: None,
        };
        let stride = turn.stride;
        // An effect holds no atomic access, whether or not this move would pause before one.
        if !stride.watch.covers_synchronisation() {
            turn.stride.watch = Watch::Sites(SiteSet::empty());
        }
        let pause = turn.run_to_pause(&mut taped, Some(&mut inner));
        (turn.stride, self.watch, machine.state) = (stride, inner.watch, taped.state);
        (pause, taped.observer, taped.environment)
    }
}

/// Ends the freed blocks of an effect that has been applied, and tells the environment of all.
fn settle_blocks<E: Environment, O: Observer>(machine: &mut Machine<E, O>, blocks: &Blocks) {
    let Machine { program, state, environment, observer, .. } = machine;
    for Freed { actor, block, is_earlier } in blocks.freed() {
        if is_earlier {
            state.bus(program, observer).end(block, actor, Release::Free);
        } else {
            state.memory.bury(block, actor.site, |old| observer.forget(old));
            environment.note_skipped_allocation(block.size);
        }
        environment.note_skipped_free(block.size);
    }
    blocks.live.values().for_each(|own| environment.note_skipped_allocation(own.1.size));
}
