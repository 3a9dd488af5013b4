//! Moves, arithmetic and atomic instructions.

use forebode_engine::number::{BitOp, IntOp, Predicate};
use forebode_engine::program::{Address, Atomic, AtomicKind, MemoryOrder, Op, Slot, Update};

use super::operands::Place;
use super::syntax::{Register, Statement, suffix_bits};
use super::{Assembly, Known};

/// Those that may end in a letter for their width.
const SIZED: [&str; 20] = [
    "add", "and", "bsf", "bsr", "bswap", "cmp", "cmpxchg", "dec", "inc", "mov", "mul", "or", "pop",
    "push", "rol", "ror", "sub", "xadd", "xchg", "xor",
];
const ACCUMULATOR: Place = Place::Register(Register::AX);

fn arithmetic_op(name: &str) -> Option<IntOp> {
    Some(match name {
        "add" | "inc" => IntOp::Add,
        "sub" | "dec" => IntOp::Sub,
        "and" => IntOp::And,
        "or" => IntOp::Or,
        "xor" => IntOp::Xor,
        _ => return None,
    })
}

impl Assembly<'_, '_> {
    pub fn execute(&mut self, statement: &Statement) -> Option<()> {
        let Statement { is_locked, ref mnemonic, ref arguments } = *statement;
        let resolved = arguments.iter().map(|argument| self.place(argument));
        let (places, widths): (Vec<Place>, Vec<Option<u32>>) = resolved.collect::<Option<_>>()?;
        let sized = SIZED.into_iter().find_map(|name| match mnemonic.strip_prefix(name)? {
            "" => Some((name, None)),
            suffix => Some((name, Some(suffix_bits(suffix)?))),
        });
        let Some((name, bits)) = sized else {
            return match (mnemonic.strip_prefix("set"), places.as_slice()) {
                (Some(code), &[to]) => {
                    let holds = self.condition(code);
                    self.write(to, 8, holds)
                }
                (_, &[from, to]) if let Some(code) = mnemonic.strip_prefix("cmov") => {
                    self.move_if(code, widths.into_iter().rev().flatten().next()?, from, to)
                }
                _ => self.special(mnemonic, &places),
            };
        };
        let bits = bits.or_else(|| widths.into_iter().rev().flatten().next())?;
        match (name, places.as_slice()) {
            // Locking the stack to change nothing is a fence.
            ("add" | "or", [Place::Immediate(0), Place::Stack]) if is_locked => {
                self.forget_flags();
                self.special("mfence", &[])
            }
            ("inc" | "dec", &[to]) => {
                let carry = self.carry;
                self.update(arithmetic_op(name)?, bits, Place::Immediate(1), to, is_locked)?;
                self.carry = carry;
                Some(())
            }
            ("xadd", &[from, to]) => {
                let old = self.update(IntOp::Add, bits, from, to, is_locked)?;
                self.write(from, bits, old)
            }
            ("xchg", &[Place::Memory(at), other] | &[other, Place::Memory(at)]) => {
                let new = self.read(other, bits)??;
                let old = self.atomic(AtomicKind::Update(Update::Exchange), bits, at, new);
                self.write(other, bits, Some(old))
            }
            ("cmpxchg", &[new, Place::Memory(at)]) if is_locked => {
                self.compare_exchange(bits, new, at)
            }
            (_, &[from, to]) if let Some(op) = arithmetic_op(name) => {
                self.update(op, bits, from, to, is_locked).map(drop)
            }
            _ if is_locked => None,
            _ => self.unlocked(name, bits, &places),
        }
    }

    fn unlocked(&mut self, name: &str, bits: u32, places: &[Place]) -> Option<()> {
        match (name, places) {
            ("mov", &[from, to]) => {
                let value = self.read(from, bits)?;
                self.write(to, bits, value)
            }
            ("cmp", &[from, to]) => {
                let (a, b) = (self.read(to, bits)??, self.read(from, bits)??);
                self.set_flags(IntOp::Sub, bits, a, b);
                Some(())
            }
            ("xchg", &[a, b]) => {
                let (first, second) = (self.read(a, bits)?, self.read(b, bits)?);
                self.write(a, bits, second).and(self.write(b, bits, first))
            }
            ("push", &[from]) => self.read(from, bits).map(|value| self.pushed.push(value)),
            ("pop", &[to]) => self.pushed.pop().and_then(|value| self.write(to, bits, value)),
            ("bswap", &[place]) if bits >= 32 => {
                let value = self.read(place, bits)??;
                let swapped = self.bit_op(BitOp::SwapBytes, bits, value);
                self.write(place, bits, Some(swapped))
            }
            ("rol" | "ror", &[place]) => {
                self.rotate(name == "rol", bits, Place::Immediate(1), place)
            }
            ("rol" | "ror", &[count, place]) => self.rotate(name == "rol", bits, count, place),
            ("bsf" | "bsr", &[from, to]) => self.scan(name == "bsf", bits, from, to),
            ("mul", &[factor]) if bits >= 16 => self.multiply(bits, factor),
            _ => None,
        }
    }

    fn move_if(&mut self, code: &str, bits: u32, from: Place, to: Place) -> Option<()> {
        let (then, otherwise) = (self.read(from, bits)??, self.read(to, bits)??);
        let (holds, chosen) = (self.condition(code)?, self.function.out.scratch(1));
        self.function.out.select_to(chosen, 1, holds, then, otherwise);
        self.write(to, bits, Some(chosen))
    }

    /// Returns the old value.
    fn update(
        &mut self,
        op: IntOp,
        bits: u32,
        from: Place,
        to: Place,
        is_locked: bool,
    ) -> Option<Known> {
        let (old, operand) = match (from, to) {
            (Place::Register(a), Place::Register(b)) if a == b && op == IntOp::Xor => {
                (Some(Slot::ZERO), Slot::ZERO)
            }
            (_, Place::Memory(at)) if is_locked => {
                let operand = self.read(from, bits)??;
                (Some(self.atomic(AtomicKind::Update(Update::Int(op)), bits, at, operand)), operand)
            }
            _ => (self.read(to, bits)?, self.read(from, bits)??),
        };
        let new = self.set_flags(op, bits, old?, operand);
        if !is_locked {
            self.write(to, bits, Some(new))?;
        }
        Some(old)
    }

    /// Returns the result of the operation.
    fn set_flags(&mut self, op: IntOp, bits: u32, a: Slot, b: Slot) -> Slot {
        let out = &mut self.function.out;
        let result = out.binary(op, bits, a, b);
        self.zero = Some(out.compare(Predicate::Equal, bits, result, Slot::ZERO));
        self.sign = Some(out.compare(Predicate::Less, bits, result, Slot::ZERO));
        self.carry = Some(match op {
            IntOp::Add => out.compare(Predicate::Below, bits, result, a),
            IntOp::Sub => out.compare(Predicate::Below, bits, a, b),
            _ => Slot::ZERO,
        });
        result
    }

    fn forget_flags(&mut self) {
        (self.zero, self.sign, self.carry) = (None, None, None);
    }

    pub fn condition(&mut self, code: &str) -> Known {
        let flag = match code.trim_start_matches('n') {
            "e" | "z" => self.zero?,
            "s" => self.sign?,
            "b" | "c" => self.carry?,
            "be" => self.function.out.binary(IntOp::Or, 1, self.carry?, self.zero?),
            "a" => self.condition("nbe")?,
            "ae" => self.condition("nb")?,
            _ => return None,
        };
        Some(self.function.out.binary_with(IntOp::Xor, 1, flag, code.starts_with('n').into()))
    }

    fn atomic(&mut self, kind: AtomicKind, bits: u32, at: Address, operand: Slot) -> Slot {
        let out = &mut self.function.out;
        let (address, dst) = (out.scratch(1), out.scratch(2));
        out.emit(Op::Address { dst: address, at });
        let (order, size) = (MemoryOrder::Sequential, (bits / 8) as u8);
        out.emit_action(Op::Atomic(Box::new(Atomic { kind, order, size, dst, address, operand })));
        dst
    }

    fn compare_exchange(&mut self, bits: u32, new: Place, at: Address) -> Option<()> {
        let (expected, new) = (self.read(ACCUMULATOR, bits)??, self.read(new, bits)??);
        let kind = AtomicKind::CompareExchange {
            expected,
            failure: MemoryOrder::Sequential,
            is_weak: false,
        };
        let old = self.atomic(kind, bits, at, new);
        self.set_flags(IntOp::Sub, bits, expected, old);
        self.write_unless(self.zero?, ACCUMULATOR, bits, old)
    }

    /// Leaves the whole register alone if `is_kept`.
    fn write_unless(&mut self, is_kept: Slot, to: Place, bits: u32, value: Slot) -> Option<()> {
        let before = self.read(to, 64)?;
        self.write(to, bits, Some(value))?;
        let (after, chosen) = (self.read(to, 64)??, self.function.out.scratch(1));
        self.function.out.select_to(chosen, 1, is_kept, before.unwrap_or(after), after);
        self.write(to, 64, Some(chosen))
    }

    fn bit_op(&mut self, op: BitOp, bits: u32, value: Slot) -> Slot {
        let result = self.function.out.scratch(1);
        self.function.out.bit_op_to(result, op, bits, value);
        result
    }

    fn rotate(&mut self, is_left: bool, bits: u32, count: Place, place: Place) -> Option<()> {
        let (count, value) = (self.read(count, 8)??, self.read(place, bits)?);
        let out = &mut self.function.out;
        let rotated = value.map(|value| {
            let negated = out.binary(IntOp::Sub, 8, Slot::ZERO, count);
            let [up, down] = if is_left { [count, negated] } else { [negated, count] }
                .map(|count| out.binary_with(IntOp::And, 8, count, i64::from(bits) - 1));
            let upper = out.binary(IntOp::ShiftLeft, bits, value, up);
            let lower = out.binary(IntOp::LogicalShiftRight, bits, value, down);
            out.binary(IntOp::Or, bits, upper, lower)
        });
        self.carry = None;
        self.write(place, bits, rotated)
    }

    fn scan(&mut self, is_forward: bool, bits: u32, from: Place, to: Place) -> Option<()> {
        let value = self.read(from, bits)??;
        let index = if is_forward {
            self.bit_op(BitOp::TrailingZeros, bits, value)
        } else {
            let zeros = self.bit_op(BitOp::LeadingZeros, bits, value);
            self.function.out.binary_with(IntOp::Xor, bits, zeros, i64::from(bits) - 1)
        };
        self.forget_flags();
        self.zero = Some(self.function.out.compare(Predicate::Equal, bits, value, Slot::ZERO));
        self.write_unless(self.zero?, to, bits, index)
    }

    fn multiply(&mut self, bits: u32, factor: Place) -> Option<()> {
        let factors = [self.read(ACCUMULATOR, bits)??, self.read(factor, bits)??];
        let out = &mut self.function.out;
        let [a, b] = factors.map(|factor| out.resize(factor, bits, 2 * bits, false));
        let product = out.binary(IntOp::Mul, 2 * bits, a, b);
        let upper = out.binary_with(IntOp::LogicalShiftRight, 2 * bits, product, bits.into());
        let [low, high] = [product, upper].map(|half| out.resize(half, 2 * bits, bits, false));
        self.forget_flags();
        self.write(ACCUMULATOR, bits, Some(low))?;
        self.write(Place::Register(Register::DX), bits, Some(high))
    }
}
