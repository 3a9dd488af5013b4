//! Hints, fences, system calls, and questions to the processor, which the model answers.

use iced_x86::Mnemonic as M;

use super::Lifter;
use crate::ir::{Type, Value, WORD, effect};
use crate::registers::{R8, R9, R10, RAX, RBX, RCX, RDI, RDX, RSI, Register};

/// The system saves the x87 and SSE registers, and no others.
const XCR0: u64 = 0b11;
const INT: Type = Type::Int(32);

impl Lifter<'_, '_> {
    /// Ordinary loads and stores are already in the order that `lfence` and `sfence` ask for.
    pub(super) fn is_hint(&self) -> bool {
        use M::*;
        let mnemonic = self.instruction.mnemonic();
        matches!(
            mnemonic,
            Nop | Reservednop | Endbr64 | Pause | Lfence | Sfence | Wait | Cld | Emms
        ) || matches!(mnemonic, Prefetchnta | Prefetcht0 | Prefetcht1 | Prefetcht2 | Prefetchw)
    }

    pub(super) fn system(&self) -> Option<()> {
        match self.instruction.mnemonic() {
            M::Mfence => effect!(self, "fence seq_cst"),
            M::Cpuid => {
                effect!(self, "fence seq_cst");
                let answer = self.ask(Type::Int(128), "__forebode_cpuid", &[self.low(RAX, 32)]);
                self.spread(answer, &[RAX, RBX, RCX, RDX]);
            }
            M::Rdtsc => self.spread(self.ask(WORD, "__forebode_rdtsc", &[]), &[RAX, RDX]),
            M::Xgetbv => self.spread(Value::word(XCR0), &[RAX, RDX]),
            M::Stmxcsr => return self.set(0, self.ask(INT, "__forebode_stmxcsr", &[])),
            M::Ldmxcsr => _ = self.ask(INT, "__forebode_ldmxcsr", &[self.get(0)?]),
            M::Syscall => self.system_call(),
            _ => return None,
        }
        Some(())
    }

    /// Calls a function of the model.
    pub(super) fn ask(&self, ty: Type, function: &'static str, arguments: &[Value]) -> Value {
        let symbol = self.function.linker.model_function(function);
        self.call(ty, symbol.trim_start_matches('@'), arguments)
    }

    fn spread(&self, answer: Value, registers: &[Register]) {
        for (index, &register) in (0..).zip(registers) {
            self.write(register, self.field(answer, 32 * index, 32));
        }
    }

    /// The model has the C library's function, which puts its error in `errno`.
    fn system_call(&self) {
        let errno = self.ask(Type::Pointer, "__errno_location", &[]);
        let before = self.load_own(INT, errno);
        let arguments = [RAX, RDI, RSI, RDX, R10, R8, R9].map(|register| self.read(register));
        let result = self.ask(WORD, "syscall", &arguments);
        let error = self.binary("sub", Value::word(0), self.resize(self.load_own(INT, errno), 64));
        self.store_own(before, errno);
        self.write(RAX, self.select(self.is("eq", result, u64::MAX), error, result));
    }
}
