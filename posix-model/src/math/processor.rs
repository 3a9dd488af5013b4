//! The processor, as inline assembly and intrinsics see it: the first x86-64, with SSE2 and no later
//! extension, so that programs take their portable paths.

use forebode_engine::{Call, Reply};

use crate::posix::Posix;
use crate::table::{Function, Outcome, local, not_modelled, ordered, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("__forebode_cpuid", identify),
    local("__cpu_indicator_init", |_, _| returns(0)),
    // One cycle a nanosecond.
    ordered("__forebode_rdtsc", |_, call| {
        returns(CYCLES_AT_START.wrapping_add(call.read_clock().as_nanos() as u64))
    }),
    local("__forebode_fnstcw", |_, _| returns(X87_CONTROL)),
    local("__forebode_fldcw", |_, call| keep(call.word(0), X87_CONTROL, X87_SETTINGS, "fldcw")),
    local("__forebode_stmxcsr", |_, _| returns(MXCSR)),
    local("__forebode_ldmxcsr", |_, call| keep(call.word(0), MXCSR, MXCSR_SETTINGS, "ldmxcsr")),
    local("__forebode_return_address", return_address),
];

const CYCLES_AT_START: u64 = 1_000_000_000_000;
/// Rounding to nearest in full precision, with exceptions masked; and the bits that say so.
const X87_CONTROL: u64 = 0x037f;
const X87_SETTINGS: u64 = 0x0f3f;
const MXCSR: u64 = 0x1f80;
const MXCSR_SETTINGS: u64 = 0xffc0;

fn identify(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const EXTENDED: u64 = 1 << 31;
    const FAMILY: u32 = 15 << 8;
    const CACHE_LINE_WORDS: u32 = 8 << 8;
    // FPU, TSC, CMPXCHG8B, CMOV, CLFLUSH, MMX, FXSR, SSE and SSE2.
    const FEATURES: u32 = 1 | 1 << 4 | 1 << 8 | 1 << 15 | 1 << 19 | 0b1111 << 23;
    // SYSCALL, NX and long mode.
    const EXTENDED_FEATURES: u32 = 1 << 11 | 1 << 20 | 1 << 29;
    let text = |letters: &[u8; 4]| u32::from_le_bytes(*letters);
    let [a, b, c, d] = match call.word(0) {
        0 => [1, text(b"fore"), text(b" x64"), text(b"bode")],
        1 => [FAMILY, CACHE_LINE_WORDS, 0, FEATURES],
        EXTENDED => [EXTENDED as u32 + 1, 0, 0, 0],
        leaf if leaf == EXTENDED + 1 => [0, 0, 0, EXTENDED_FEATURES],
        _ => [0; 4],
    }
    .map(u64::from);
    Ok(Reply::ReturnPair(b << 32 | a, d << 32 | c))
}

fn keep(word: u64, default: u64, settings: u64, instruction: &str) -> Outcome {
    if (word ^ default) & settings != 0 {
        return Err(not_modelled(format!("the floating-point mode {word:#x} of `{instruction}`")));
    }
    returns(0)
}

/// An address inside the function that is returned to, or null past the outermost.
fn return_address(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let level = call.word(0) as u32 as usize;
    let depth @ 1.. = call.depth().saturating_sub(level + 1) else { return returns(0) };
    returns(crate::backtrace::address_in_frame(call, depth))
}
