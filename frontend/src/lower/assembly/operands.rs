//! Connects assembly to the values around it, and reads and writes what instructions name.

use forebode_engine::number::{IntOp, mask};
use forebode_engine::program::{Address, Op, Slot};

use super::syntax::{Argument, Register};
use super::{Assembly, Known};
use crate::llvm::{Type, TypeKind, Value};
use crate::lower::shape::{self, Lanes};

#[derive(Clone)]
pub(super) enum Operand {
    /// With its width, if integer instructions can work on it.
    Register(Register, Option<u32>),
    /// With its size, if the bitcode gives that.
    Memory(Slot, Option<u64>),
    /// An output such as `=@ccz`.
    Condition(String),
}

/// What an instruction's argument names.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Register(Register),
    Memory(Address),
    Immediate(i64),
    /// Somewhere near the stack pointer.
    Stack,
}

/// The register that a constraint such as `=&{ax}` insists on.
fn fixed_register(constraint: &str) -> Option<Register> {
    let code = constraint.trim_start_matches(['=', '&', '%']);
    let name = if code == "A" { "ax" } else { code.strip_prefix('{')?.strip_suffix('}')? };
    Some(Register::named(name)?.0)
}

fn integer_bits(ty: Type) -> Option<u32> {
    match ty.kind() {
        TypeKind::Integer(bits @ ..=64) => Some(bits.next_power_of_two().max(8)),
        _ => None,
    }
}

impl Assembly<'_, '_> {
    /// Returns the operand and the type of each part of the result.
    pub fn bind_operands(&mut self, call: Value, constraints: &str) -> Option<Vec<(usize, Type)>> {
        let mut result_types: Vec<Type> = match call.ty().kind() {
            TypeKind::Struct(count) => (0..count).rev().map(|i| call.ty().field(i)).collect(),
            _ => vec![call.ty()],
        };
        let (mut arguments, mut outputs) = ((0..).zip(call.arguments()), Vec::new());
        // The rest are clobbers, and the labels of `asm goto`.
        let is_operand =
            |constraint: &&str| !constraint.is_empty() && !constraint.starts_with(['~', '!']);
        for (index, constraint) in constraints.split(',').filter(is_operand).enumerate() {
            let constraint = constraint.split('|').next()?;
            let register =
                fixed_register(constraint).unwrap_or(Register(Register::VIRTUAL + index));
            let operand = if constraint.contains('*') {
                let (number, pointer) = arguments.next()?;
                let size =
                    call.pointee_of_argument(number).map(|ty| self.function.module.store_size(ty));
                Operand::Memory(self.function.operand(pointer).ok()?, size)
            } else if constraint.starts_with('=') {
                let ty = result_types.pop()?;
                outputs.push((index, ty));
                match constraint.strip_prefix("={@cc") {
                    Some(code) => Operand::Condition(code.trim_end_matches('}').to_owned()),
                    None => Operand::Register(register, integer_bits(ty)),
                }
            } else {
                let (_, input) = arguments.next()?;
                let operand = match constraint.trim_start_matches('%').parse::<usize>() {
                    Ok(output) => self.operands.get(output)?.clone(),
                    Err(_) => Operand::Register(register, integer_bits(input.ty())),
                };
                self.bind_input(input, &operand, &outputs)?;
                operand
            };
            self.operands.push(operand);
        }
        Some(outputs)
    }

    fn bind_input(&mut self, input: Value, to: &Operand, outputs: &[(usize, Type)]) -> Option<()> {
        let (slot, ty) = (self.function.operand(input).ok()?, input.ty());
        match *to {
            Operand::Register(register, _) => {
                // An output of another shape would read slots that are not this value's.
                let clashes = |&(index, output): &(usize, Type)| {
                    matches!(self.operands[index], Operand::Register(own, _) if own == register)
                        && output != ty
                        && shape::words(output).max(shape::words(ty)) > 1
                };
                (!outputs.iter().any(clashes)).then_some(())?;
                self.registers.insert(register, Some(slot));
            }
            // An output that may be a register or memory, such as `+g`.
            Operand::Memory(address, room) => {
                let (module, out) = (self.function.module, &mut self.function.out);
                let size = module.store_size(ty);
                let src = out.pack(slot, &shape::fields(module, ty), size.div_ceil(8) as u32);
                let size = room.map_or(size, |room| size.min(room)) as u32;
                out.emit_action(match size {
                    ..=8 => Op::Store { size: size as u8, src, at: Address::of(address) },
                    _ => Op::StoreWide { size, src, address },
                });
            }
            Operand::Condition(_) => return None,
        }
        Some(())
    }

    pub fn deliver(&mut self, call: Value, outputs: &[(usize, Type)]) -> Option<()> {
        let mut words = Vec::new();
        for &(index, ty) in outputs {
            let value = match self.operands[index].clone() {
                Operand::Register(register, _) => self.registers.get(&register).copied(),
                Operand::Condition(code) => Some(self.condition(&code)),
                Operand::Memory(..) => return None,
            };
            match (value, Lanes::of(ty)) {
                // Nothing wrote it, so any value is right.
                (None, _) => words.extend((0..shape::words(ty)).map(|_| Slot::ZERO)),
                (Some(value), Ok(Lanes { count: 1, bits: bits @ ..64, .. })) => {
                    words.push(self.function.out.resize(value?, 64, bits, false));
                }
                (Some(value), _) => words.extend(value?.span(shape::words(ty))),
            }
        }
        let result = self.function.result(call);
        for (dst, src) in result.span(words.len() as u32).zip(words) {
            self.function.out.copy(dst, src, 1);
        }
        Some(())
    }

    /// With the width that the argument implies.
    pub fn place(&mut self, argument: &Argument) -> Option<(Place, Option<u32>)> {
        Some(match *argument {
            Argument::Immediate(value) => (Place::Immediate(value), None),
            Argument::Register(Register::SP, _) => return None,
            Argument::Register(register, bits) => (Place::Register(register), Some(bits)),
            Argument::Operand(index, bits) => match *self.operands.get(index)? {
                Operand::Register(register, own) => {
                    (Place::Register(register), Some(bits.unwrap_or(own?)))
                }
                Operand::Memory(address, _) => (Place::Memory(Address::of(address)), None),
                Operand::Condition(_) => return None,
            },
            Argument::Indirect(ref base, _)
                if matches!(**base, Argument::Register(Register::SP, _)) =>
            {
                (Place::Stack, None)
            }
            Argument::Indirect(ref base, offset) => {
                let (base @ Place::Register(_), _) = self.place(base)? else { return None };
                (Place::Memory(Address { offset, ..Address::of(self.read(base, 64)??) }), None)
            }
        })
    }

    pub fn read(&mut self, place: Place, bits: u32) -> Option<Known> {
        let out = &mut self.function.out;
        Some(match place {
            Place::Register(register) => {
                let whole = self.registers.get(&register).copied().flatten();
                whole.map(|whole| out.resize(whole, 64, bits, false))
            }
            Place::Memory(at) => {
                let dst = out.scratch(1);
                out.emit_action(Op::Load { size: (bits / 8) as u8, dst, at });
                Some(dst)
            }
            Place::Immediate(value) => Some(out.integer(bits, value)),
            Place::Stack => return None,
        })
    }

    pub fn write(&mut self, place: Place, bits: u32, value: Known) -> Option<()> {
        let out = &mut self.function.out;
        match place {
            Place::Register(register) => {
                // Only writes of fewer than 32 bits keep the rest of the register.
                let whole = match (self.registers.get(&register), value) {
                    (Some(&Some(old)), Some(low)) if bits < 32 => {
                        let high = out.binary_with(IntOp::And, 64, old, !mask(bits as u8) as i64);
                        Some(out.binary(IntOp::Or, 64, high, low))
                    }
                    _ => value,
                };
                self.registers.insert(register, whole);
            }
            Place::Memory(at) => {
                out.emit_action(Op::Store { size: (bits / 8) as u8, src: value?, at })
            }
            Place::Immediate(_) | Place::Stack => return None,
        }
        Some(())
    }
}
