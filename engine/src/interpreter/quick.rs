//! The hot loop. It runs what is concrete, cannot fail and is not watched, and stops before
//! anything else, so the general code alone decides about faults, pauses and terms.

use super::Interpreter;
use crate::number::sign_extend;
use crate::observer::{Access, AccessKind, Actor, Observer};
use crate::program::Op;
use crate::program::quick::{Located, Operands, Quick, Weight};
use crate::thread::Frame;
use crate::unchecked::Cursor;

#[derive(PartialEq, Eq)]
pub(super) enum Stop {
    OutOfFuel,
    /// The next instruction is for the general code.
    BeforeOther,
}

impl<O: Observer + ?Sized> Interpreter<'_, O> {
    /// Unless it is `GUARDED`, the stride must have no limit and watch no site.
    #[inline(always)]
    pub(super) fn run_quickly<const GUARDED: bool>(&mut self) -> Stop {
        let Frame { function, first_slot, site, .. } = *self.thread.top();
        let (charged_to, program) = (self.thread.charged_to(), self.bus.program);
        let slots = &mut self.thread.slots[first_slot as usize..];
        let Some(mut cursor) = Cursor::new(self.code, function, site, slots) else {
            return Stop::BeforeOther;
        };
        let (memory, observer) = (&mut *self.bus.memory, &mut *self.bus.observer);
        let (steps, thread, stride) = (self.thread.steps, self.id, self.stride);
        let most = Weight::up_to(stride.fuel.saturating_sub(*self.work));
        let mut done = Weight::default();

        let is_at_edge = loop {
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
                    if done > most && target <= from {
                        break true;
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
                    let $address = locate(&cursor, $at);
                    let (step, site) = (steps + with_this.steps(), charged_to.unwrap_or(site));
                    let may_pause =
                        GUARDED && (step > stride.limit.step || stride.watch.covers(site));
                    if may_pause || $perform.is_none() {
                        break false;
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

            match entry.op {
                Quick::General => break false,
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
                        break false;
                    };
                    cursor.set(dst, word);
                }
                Quick::Bits(op, bits, dst, src) => cursor.set(dst, op.apply(bits, cursor.get(src))),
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
                Quick::Float(op, format, of) => {
                    compute!(of, |a, b| op.apply(format, a.into(), b.into()) as u64);
                }
                Quick::FloatCompare(predicate, format, of) => {
                    compute!(of, |a, b| predicate.holds(format, a.into(), b.into()).into());
                }
                Quick::Convert(conversion, dst, src) => {
                    cursor.set(dst, conversion.apply(cursor.get(src).into()) as u64);
                }
                Quick::Address(at) => cursor.set(at.value, locate(&cursor, at)),
                Quick::Load1(at) => load!(1, at),
                Quick::Load2(at) => load!(2, at),
                Quick::Load4(at) => load!(4, at),
                Quick::Load8(at) => load!(8, at),
                Quick::Store1(at) => store!(1, at),
                Quick::Store2(at) => store!(2, at),
                Quick::Store4(at) => store!(4, at),
                Quick::Store8(at) => store!(8, at),
                Quick::Jump(target) => jump!(site, target),
                Quick::IfEqual { a, b, then, otherwise } => {
                    branch!(cursor.get(a) == cursor.get(b), then, otherwise);
                }
                Quick::IfBelow { a, b, then, otherwise } => {
                    branch!(cursor.get(a) < cursor.get(b), then, otherwise);
                }
                Quick::IfLess { unused, a, b, then, otherwise } => {
                    let signed = |register| cursor.get(register).wrapping_shl(unused.into()) as i64;
                    branch!(signed(a) < signed(b), then, otherwise);
                }
                Quick::Switch(value) => {
                    let Op::Switch(switch) = program.op(site) else { break false };
                    jump!(site, switch.target(cursor.get(value)));
                }
            }
            done = with_this;
            cursor.advance();
        };

        let site = cursor.site();
        self.thread.top_mut().site = site;
        self.thread.steps += done.steps();
        *self.work += done.work();
        if is_at_edge && *self.work > stride.fuel { Stop::OutOfFuel } else { Stop::BeforeOther }
    }
}

#[inline(always)]
fn locate(cursor: &Cursor<'_>, at: Located) -> u64 {
    let scaled = cursor.get(at.index).wrapping_mul(at.scale.into());
    cursor.get(at.base).wrapping_add(scaled).wrapping_add_signed(at.offset.into())
}
