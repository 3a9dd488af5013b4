//! The hot loop. It runs what is concrete, cannot fail and is not watched, and stops before
//! anything else, so the general code alone decides about faults, pauses and terms.

use std::mem::replace;

use super::Interpreter;
use crate::access::{Access, AccessKind, Actor};
use crate::compiled::{Compiled, Compiling, Form, Guards, Mark};
use crate::number::sign_extend;
use crate::observer::{Attention, Observer};
use crate::program::quick::{Operands, Quick, Weight};
use crate::program::{Callee, Op, Site};
use crate::stride::Watch;
use crate::thread::Thread;
use crate::unchecked::Cursor;

pub(super) enum Stop {
    OutOfFuel,
    /// It has gone back along a loop's edge to an anchor.
    AtAnchor,
    /// The next instruction is for the general code.
    BeforeOther,
}

/// Why the loop has left a frame's code.
enum Leaving {
    /// It has gone back along a loop's edge, with too much done or to an anchor.
    Edge,
    /// Compiled code can take over.
    Entry,
    Call(Weight),
    Return(Weight, u64),
    Other,
}

impl<O: Observer + ?Sized> Interpreter<'_, O> {
    /// Unless it is `GUARDED`, the stride must have no limit and watch no site, and there must be
    /// no landmarks.
    #[inline(always)]
    pub(super) fn run_quickly<const GUARDED: bool>(&mut self) -> Stop {
        let most = Weight::up_to(self.stride.fuel.saturating_sub(*self.work));
        let (mut done, has_fuel) = (Weight::default(), *self.work <= self.stride.fuel);
        let (form, mut may_enter) = (self.form::<GUARDED>().filter(|_| has_fuel), true);
        // Most turns are shorter than the interval, so the first sample must fall anywhere in it.
        let phase = (self.thread.steps ^ *self.work).wrapping_mul(0x9e37_79b9) >> 16;
        let mut next_sample = form.map_or(Weight::MAX_WORK, |_| phase % Compiled::SAMPLE_INTERVAL);
        let is_at_edge = loop {
            let entry = form.map_or(Mark::NONE, |form| self.entry_mark::<GUARDED>(form));
            let slice = most.min(Weight::up_to(next_sample));
            let leaving =
                self.run_frame::<GUARDED>(&mut done, slice, (entry, replace(&mut may_enter, true)));
            if let Some(form) = form.filter(|_| done.work() > next_sample) {
                let samples = (done.work() - next_sample).div_ceil(Compiled::SAMPLE_INTERVAL);
                self.code.compiled.sample(
                    self.bus.program,
                    self.thread.top().function,
                    form,
                    samples as u32,
                );
                next_sample += samples * Compiled::SAMPLE_INTERVAL;
            }
            let changed_frame = match leaving {
                Leaving::Edge if done > most || GUARDED && self.is_at_anchor() => break true,
                Leaving::Edge => continue,
                Leaving::Entry => {
                    let before = done.work();
                    self.run_compiled(form.expect("only a form has entries"), &mut done, most);
                    // The instruction at an exit is the interpreter's, even if it is at an entry.
                    (next_sample, may_enter) = (next_sample + done.work() - before, false);
                    continue;
                }
                _ if done > most || !has_fuel => None,
                Leaving::Call(with_it) | Leaving::Return(with_it, _)
                    if GUARDED && self.thread.steps + with_it.steps() > self.stride.limit.step =>
                {
                    None
                }
                Leaving::Call(_) if GUARDED && self.is_at_anchor() => None,
                Leaving::Return(..)
                    if GUARDED
                        && self.landmarks.enclosure_at(self.thread.frames.len()).is_some() =>
                {
                    None
                }
                Leaving::Call(with_it) => self.call_quickly().and(Some(with_it)),
                Leaving::Return(with_it, word) => self.return_quickly(word).and(Some(with_it)),
                Leaving::Other => None,
            };
            let Some(with_it) = changed_frame else { break false };
            done = with_it;
        };
        self.thread.steps += done.steps();
        *self.work += done.work();
        if is_at_edge && *self.work > self.stride.fuel {
            Stop::OutOfFuel
        } else if GUARDED && is_at_edge && self.is_at_anchor() {
            Stop::AtAnchor
        } else {
            Stop::BeforeOther
        }
    }

    /// The form of compiled code that this turn can use, if any.
    #[inline(always)]
    fn form<const GUARDED: bool>(&self) -> Option<Form> {
        match self.bus.observer.attention() {
            _ if self.code.compiled.when() == Compiling::Never => None,
            _ if GUARDED && self.stride.watch.sites().is_none() => None,
            Attention::None if !GUARDED => Some(Form::Bare),
            Attention::None | Attention::Batched => Some(Form::Guarded),
            Attention::Prompt => None,
        }
    }

    /// The mark of the sites at which the top frame may enter compiled code. That cannot tell the
    /// watched objects from others, or keep to a recording of one call.
    #[inline(always)]
    fn entry_mark<const GUARDED: bool>(&self, form: Form) -> Mark {
        if self.code.compiled.when() == Compiling::Always {
            self.code.compiled.sample(self.bus.program, self.thread.top().function, form, 0);
        }
        let enclosure = || self.landmarks.enclosure_at(self.thread.frames.len());
        let is_barred = GUARDED
            && (self.thread.charged_to().is_some_and(|site| self.stride.watch.covers(site))
                || enclosure().is_some_and(|own| own.first == own.last));
        if is_barred { Mark::NONE } else { Mark::entry(form) }
    }

    #[inline(never)]
    fn run_compiled(&mut self, form: Form, done: &mut Weight, most: Weight) -> Option<()> {
        let unit = self.code.compiled.unit(self.thread.top().function, form)?;
        let watch =
            if self.thread.charged_to().is_some() { Watch::Nothing } else { self.stride.watch };
        let guards = Guards {
            most,
            steps_left: self.stride.limit.step.saturating_sub(self.thread.steps),
            watched: watch.sites()?,
            anchors: self.landmarks.anchors,
            enclosure: self.landmarks.enclosure_at(self.thread.frames.len()),
            has_script: self.bus.relaxed.as_ref().is_some_and(|own| own.has_script()),
        };
        let bus = &mut self.bus;
        unit.run((bus.program, self.id, self.thread), (bus.memory, bus.observer), &guards, done)
    }

    #[inline(always)]
    fn call_quickly(&mut self) -> Option<()> {
        let program = self.bus.program;
        let Op::Call(call) = program.op(self.site()) else { return None };
        self.bus.observer.call(self.site());
        let callee = match call.callee {
            Callee::Pointer(slot) => program.callee_at(self.get(slot))?,
            callee => callee,
        };
        match callee {
            Callee::Function(id) if !program.function(id).is_variadic => {
                self.thread.enter(program, id, &call.arguments)
            }
            _ => None,
        }
    }

    /// Only to the program's own call, from a frame that has no locals in memory.
    #[inline(always)]
    fn return_quickly(&mut self, word: u64) -> Option<()> {
        let thread = &mut *self.thread;
        let depth = thread.frames.len() - 1;
        let [.., caller, top] = thread.frames.as_mut_slice() else { return None };
        let Op::Call(call) = self.bus.program.op(caller.site) else { return None };
        let is_callback = thread.pending.last().is_some_and(|call| call.depth == depth);
        let has_unwritten =
            thread.unwritten.last().is_some_and(|own| own.0 >= caller.first_slot as usize);
        if is_callback
            || has_unwritten
            || call.result_words > 1
            || thread.objects.len() > top.first_object as usize
        {
            return None;
        }
        if call.result_words == 1 {
            thread.slots[caller.first_slot as usize + call.result.index()] = word;
        }
        caller.site.0 += 1;
        thread.leave(self.bus.program);
        Some(())
    }

    /// `total` is what has been done since the thread's counts were brought up to date. It leaves at a
    /// site that has the `mark`, and at the first one only if it `may_enter` there.
    ///
    /// It is one function so that the cursor and the counts stay in registers.
    #[inline(always)]
    #[allow(unsafe_code)]
    fn run_frame<const GUARDED: bool>(
        &mut self,
        total: &mut Weight,
        most: Weight,
        (mark, may_enter): (Mark, bool),
    ) -> Leaving {
        let Thread { frames, slots, section, steps, .. } = &mut *self.thread;
        let enclosure = self.landmarks.enclosure_at(frames.len());
        let (first, span) =
            enclosure.map_or((0, u32::MAX), |it| (it.first.0, it.last.0 - it.first.0));
        let is_outside = |site: Site| GUARDED && site.0.wrapping_sub(first) > span;
        let anchors = self.landmarks.anchors;
        let is_anchor = |site: Site| GUARDED && anchors.contains(site.index()) && site.0 != first;
        let Some(frame) = frames.last_mut().filter(|frame| !is_outside(frame.site)) else {
            return Leaving::Other;
        };
        let compiled = &self.code.compiled;
        if compiled.reach(frame.site, mark) && may_enter {
            return Leaving::Entry;
        }
        let slots = &mut slots[frame.first_slot as usize..];
        let Some(mut cursor) = Cursor::new(self.code, frame.function, frame.site, slots) else {
            return Leaving::Other;
        };
        let is_in_library = frame.charged_to.is_some() && self.stride.watch.sites().is_some();
        let charged_to = section.map(|section| section.site).or(frame.charged_to);
        let (memory, observer) = (&mut *self.bus.memory, &mut *self.bus.observer);
        let (program, steps, thread, stride) = (self.bus.program, *steps, self.id, self.stride);
        let mut done = *total;

        let leaving = loop {
            let (entry, site) = (cursor.entry(), cursor.site());
            let with_this = done.plus(entry.weight);
            macro_rules! compute {
                ($operands:expr, |$a:ident, $b:ident| $result:expr) => {{
                    let Operands { dst, a, b } = $operands;
                    let ($a, $b) = (cursor.get(a), cursor.get(b));
                    cursor.set(dst, $result);
                }};
            }
            macro_rules! jump {
                ($from:expr, $target:expr) => {{
                    let (from, target) = ($from, $target);
                    done = with_this;
                    cursor.go_to(target);
                    if target <= from && (done > most || is_anchor(target)) {
                        break Leaving::Edge;
                    }
                    if is_outside(target) {
                        break Leaving::Other;
                    }
                    if compiled.reach(target, mark) {
                        break Leaving::Entry;
                    }
                    continue;
                }};
            }
            macro_rules! branch {
                ($holds:expr, $then:expr, $otherwise:expr) => {{
                    if $holds {
                        jump!(site, $then);
                    }
                    jump!(site, $otherwise);
                }};
            }
            macro_rules! access {
                ($kind:ident, $size:literal, $at:expr, |$address:ident| $perform:expr) => {{
                    let $address = cursor.locate($at);
                    let (step, site) = (steps + with_this.steps(), charged_to.unwrap_or(site));
                    let is_watched = || {
                        stride.watch.covers(site)
                            && (!is_in_library || stride.watch.covers_object($address, memory))
                    };
                    let may_pause = GUARDED && (step > stride.limit.step || is_watched());
                    if may_pause || $perform.is_none() {
                        break Leaving::Other;
                    }
                    let (actor, kind) = (Actor { thread, step, site }, AccessKind::$kind);
                    observer.access(Access { actor, kind, address: $address, size: $size }, memory);
                }};
            }
            macro_rules! load {
                ($size:literal, $at:expr) => {
                    access!(Read, $size, $at, |address| {
                        memory.load_usual(address, $size).map(|word| cursor.set($at.value, word))
                    })
                };
            }
            macro_rules! store {
                ($size:literal, $at:expr) => {
                    access!(Write, $size, $at, |address| {
                        memory.store_usual(address, $size, cursor.get($at.value))
                    })
                };
            }
            let double = f64::from_bits;

            // SAFETY: each register and target is `entry`'s own, or that of the switch at its site.
            // The cursor only advances past what falls through, as all other arms break or jump.
            unsafe {
                match entry.op {
                    Quick::General => break Leaving::Other,
                    Quick::Move(dst, src) => cursor.set(dst, cursor.get(src)),
                    Quick::MoveTwice([first, second]) => {
                        cursor.set(first.0, cursor.get(first.1));
                        cursor.set(second.0, cursor.get(second.1));
                        cursor.advance();
                    }
                    Quick::MoveAndJump(dst, src, target) => {
                        cursor.set(dst, cursor.get(src));
                        cursor.advance();
                        jump!(cursor.site(), target);
                    }
                    Quick::Add(of, mask) => compute!(of, |a, b| a.wrapping_add(b) & mask),
                    Quick::Sub(of, mask) => compute!(of, |a, b| a.wrapping_sub(b) & mask),
                    Quick::Mul(of, mask) => compute!(of, |a, b| a.wrapping_mul(b) & mask),
                    Quick::And(of) => compute!(of, |a, b| a & b),
                    Quick::Or(of) => compute!(of, |a, b| a | b),
                    Quick::Xor(of) => compute!(of, |a, b| a ^ b),
                    Quick::ShiftLeft { count_mask, of, mask } => {
                        compute!(of, |a, b| a.wrapping_shl((b as u8 & count_mask).into()) & mask);
                    }
                    Quick::ShiftRight { count_mask, of } => {
                        compute!(of, |a, b| a.wrapping_shr((b as u8 & count_mask).into()));
                    }
                    Quick::Binary(op, bits, Operands { dst, a, b }) => {
                        let Some(word) = op.apply(bits, cursor.get(a), cursor.get(b)) else {
                            break Leaving::Other;
                        };
                        cursor.set(dst, word);
                    }
                    Quick::Bits(op, bits, dst, src) => {
                        cursor.set(dst, op.apply(bits, cursor.get(src)))
                    }
                    Quick::SignExtend { unused, dst, src, mask } => {
                        cursor.set(dst, sign_extend(cursor.get(src), 64 - unused) as u64 & mask);
                    }
                    Quick::Equal { is_negated, of } => {
                        compute!(of, |a, b| ((a == b) != is_negated).into());
                    }
                    Quick::Below { is_negated, of, sign } => {
                        compute!(of, |a, b| ((a ^ sign < b ^ sign) != is_negated).into());
                    }
                    Quick::Select(condition, of) => {
                        let holds = cursor.get(condition) != 0;
                        compute!(of, |a, b| std::hint::select_unpredictable(holds, a, b));
                    }
                    Quick::AddDoubles(of) => compute!(of, |a, b| (double(a) + double(b)).to_bits()),
                    Quick::SubDoubles(of) => compute!(of, |a, b| (double(a) - double(b)).to_bits()),
                    Quick::MulDoubles(of) => compute!(of, |a, b| (double(a) * double(b)).to_bits()),
                    Quick::DivideDoubles(of) => {
                        compute!(of, |a, b| (double(a) / double(b)).to_bits())
                    }
                    Quick::Float(op, format, of) => {
                        compute!(of, |a, b| op.apply(format, a.into(), b.into()) as u64);
                    }
                    Quick::FloatCompare(predicate, format, of) => {
                        compute!(of, |a, b| predicate.holds(format, a.into(), b.into()).into());
                    }
                    Quick::Convert(conversion, dst, src) => {
                        cursor.set(dst, conversion.apply(cursor.get(src).into()) as u64);
                    }
                    Quick::Address(at) => cursor.set(at.value, cursor.locate(at)),
                    Quick::ExtendAndAddress {
                        wide,
                        of: Operands { dst, a: base, b: narrow },
                        scale,
                    } => {
                        let index = cursor.get(narrow) as i32 as u64;
                        cursor.set(wide, index);
                        cursor.set(
                            dst,
                            cursor.get(base).wrapping_add(index.wrapping_mul(scale.into())),
                        );
                        cursor.advance();
                    }
                    Quick::Load1(at) => load!(1, at),
                    Quick::Load2(at) => load!(2, at),
                    Quick::Load4(at) => load!(4, at),
                    Quick::Load8(at) => load!(8, at),
                    Quick::Store1(at) => store!(1, at),
                    Quick::Store2(at) => store!(2, at),
                    Quick::Store4(at) => store!(4, at),
                    Quick::Store8(at) => store!(8, at),
                    Quick::ExpectBelow(a, b) if cursor.get(a) < cursor.get(b) => {}
                    Quick::ExpectZero(a) if cursor.get(a) == 0 => {}
                    Quick::ExpectBelow(..) | Quick::ExpectZero(_) => break Leaving::Other,
                    Quick::Jump(target) => jump!(site, target),
                    Quick::IfEqual { a, b, then, otherwise } => {
                        branch!(cursor.get(a) == cursor.get(b), then, otherwise);
                    }
                    Quick::IfBelow { a, b, then, otherwise } => {
                        branch!(cursor.get(a) < cursor.get(b), then, otherwise);
                    }
                    Quick::IfLess { unused, a, b, then, otherwise } => {
                        let signed =
                            |register| cursor.get(register).wrapping_shl(unused.into()) as i64;
                        branch!(signed(a) < signed(b), then, otherwise);
                    }
                    Quick::Call => break Leaving::Call(with_this),
                    Quick::Return(value) => break Leaving::Return(with_this, cursor.get(value)),
                    Quick::Switch(value) => {
                        let Op::Switch(switch) = program.op(site) else { break Leaving::Other };
                        jump!(site, switch.target(cursor.get(value)));
                    }
                }
                done = with_this;
                cursor.advance();
            }
        };

        (frame.site, *total) = (cursor.site(), done);
        leaving
    }
}
