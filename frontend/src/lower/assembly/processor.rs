//! Fences, hints, and the instructions that ask about the processor, which the environment answers.

use forebode_engine::number::IntOp;
use forebode_engine::program::{MemoryOrder, Op, Slot, Trap};

use super::Assembly;
use super::operands::Place;
use super::syntax::Register;

const IDENTIFY: &str = "__forebode_cpuid";
pub(in crate::lower) const TIME_STAMP: &str = "__forebode_rdtsc";
const READ_X87_CONTROL: &str = "__forebode_fnstcw";
const WRITE_X87_CONTROL: &str = "__forebode_fldcw";
pub(in crate::lower) const READ_MXCSR: &str = "__forebode_stmxcsr";
pub(in crate::lower) const WRITE_MXCSR: &str = "__forebode_ldmxcsr";
/// The system saves the x87 and SSE registers, and no others.
pub(in crate::lower) const XCR0: i64 = 0b11;

impl Assembly<'_, '_> {
    pub fn special(&mut self, mnemonic: &str, places: &[Place]) -> Option<()> {
        let out = &mut self.function.out;
        match (mnemonic, places) {
            // Ordinary loads and stores are already in the order that these two fences ask for.
            ("nop" | "pause" | "lfence" | "sfence" | "fwait" | "emms", []) => {}
            (_, [Place::Memory(_)]) if mnemonic.starts_with("prefetch") => {}
            ("mfence", []) => out.emit_action(Op::Fence(MemoryOrder::Sequential)),
            ("ud2", []) => out.emit(Op::Trap(Box::new(Trap::Abort))),
            ("cpuid", []) => {
                let leaf = self.read(Place::Register(Register::AX), 32)??;
                // It is also a fence, and some programs use it as one.
                self.special("mfence", &[])?;
                let answer = self.ask(IDENTIFY, vec![leaf], 128);
                self.write_halves(answer, [Register::AX, Register::BX])?;
                self.write_halves(answer.plus(1), [Register::CX, Register::DX])?;
            }
            ("rdtsc" | "rdtscp", []) => {
                let stamp = self.ask(TIME_STAMP, Vec::new(), 64);
                self.write_halves(stamp, [Register::AX, Register::DX])?;
                if mnemonic == "rdtscp" {
                    self.write(Place::Register(Register::CX), 32, Some(Slot::ZERO))?;
                }
            }
            ("xgetbv", []) => {
                let enabled = out.integer(64, XCR0);
                self.write_halves(enabled, [Register::AX, Register::DX])?;
            }
            ("fnstcw" | "fstcw", &[to]) => self.save_control(READ_X87_CONTROL, 16, to)?,
            ("stmxcsr", &[to]) => self.save_control(READ_MXCSR, 32, to)?,
            ("fldcw", &[from]) => self.load_control(WRITE_X87_CONTROL, 16, from)?,
            ("ldmxcsr", &[from]) => self.load_control(WRITE_MXCSR, 32, from)?,
            _ => return None,
        }
        Some(())
    }

    fn ask(&mut self, function: &str, arguments: Vec<Slot>, result_bits: u32) -> Slot {
        let result = self.function.out.scratch(2);
        self.function.out.ensure_step();
        self.function.call_external(function, arguments, result, result_bits);
        result
    }

    fn write_halves(&mut self, word: Slot, [low, high]: [Register; 2]) -> Option<()> {
        let lower = self.function.out.resize(word, 64, 32, false);
        let upper = self.function.out.binary_with(IntOp::LogicalShiftRight, 64, word, 32);
        self.write(Place::Register(low), 32, Some(lower))?;
        self.write(Place::Register(high), 32, Some(upper))
    }

    fn save_control(&mut self, function: &str, bits: u32, to: Place) -> Option<()> {
        let word = self.ask(function, Vec::new(), bits);
        self.write(to, bits, Some(word))
    }

    fn load_control(&mut self, function: &str, bits: u32, from: Place) -> Option<()> {
        let word = self.read(from, bits)??;
        self.ask(function, vec![word], 0);
        Some(())
    }
}
