//! Holds the translation of each instruction against the processor that runs the tests.
//!
//! One executable runs every case on the same random states, natively and in the model. A case
//! prints a digest of the registers, the flags that it defines and the memory that it can reach.

use std::collections::BTreeSet;
use std::fmt::Write;

use iced_x86::{Formatter, GasFormatter, Instruction, Mnemonic, RflagsBits};

use super::forms::{Form, Operands, translated_forms};
use super::{build, with_programs};

const CONDITIONS: [&str; 16] =
    ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"];
/// How many numbers are on the x87's stack when a case begins.
const DEPTH: i32 = 3;

struct Case {
    name: String,
    code: String,
    operands: Operands,
    /// The bits of `rflags` that are compared.
    flags: u32,
    depth: i32,
}

fn defined_flags(instruction: &Instruction) -> u32 {
    use RflagsBits as F;
    let places = [(F::CF, 0), (F::PF, 2), (F::AF, 4), (F::ZF, 6), (F::SF, 7), (F::OF, 11)];
    // The carry is undefined once the count reaches the width, which only these can.
    let bytes = instruction.op0_register().size().max(instruction.memory_size().size());
    let is_shift = matches!(instruction.mnemonic(), Mnemonic::Shl | Mnemonic::Sal | Mnemonic::Shr);
    // And the overflow is after a rotation that comes full circle.
    let is_rotation = matches!(instruction.mnemonic(), Mnemonic::Rcl | Mnemonic::Rcr);
    let mut undefined = instruction.rflags_undefined();
    undefined |= if is_shift && bytes < 4 { F::CF } else { 0 };
    undefined |=
        if is_rotation && bytes < 4 && instruction.immediate8() % 32 > 1 { F::OF } else { 0 };
    places.iter().filter(|own| undefined & own.0 == 0).map(|own| 1 << own.1).sum()
}

fn case_of(Form { instruction, bytes, operands }: &Form) -> Case {
    let mut name = String::new();
    GasFormatter::new().format(instruction, &mut name);
    let code = format!(".byte {}", Vec::from_iter(bytes.iter().map(u8::to_string)).join(","));
    let depth = DEPTH - instruction.fpu_stack_increment_info().increment();
    Case { name, code, operands: *operands, flags: defined_flags(instruction), depth }
}

/// What needs more than one instruction, and the shortcuts that the translation takes in a block.
fn sequences() -> Vec<Case> {
    use Operands::*;
    let setters = [
        ("cmp %rcx, %rsi", Any),
        ("cmp %cl, %sil", Any),
        ("cmp $0, %esi", Any),
        ("sub %cx, %si", Any),
        ("test %esi, %esi", Any),
        ("and %rcx, %rsi", Any),
        ("add %ecx, %esi", Any),
        ("cmp %ecx, %esi; inc %edi", Any),
        ("ucomisd %xmm1, %xmm0", Doubles),
        ("fucomi %st(1), %st", Any),
    ];
    let jumps = setters.iter().flat_map(|&(setter, operands)| {
        CONDITIONS.map(|own| (format!("{setter}; j{own} 1f; not %rax; 1:"), operands))
    });
    let rounding = [0x37f, 0x77f, 0xb7f, 0xf7f].map(|mode| {
        let set = format!("fnstcw 16(%r10); movw ${mode}, 18(%r10); fldcw 18(%r10)");
        (format!("{set}; fistl (%r10); frndint; fldcw 16(%r10); movw $0, 16(%r10)"), Any)
    });
    let others = [
        ("xor %edx, %edx; div %rcx", UnsignedDivision),
        ("cqo; idiv %rcx", SignedDivision),
        ("cltd; idivl (%r10)", SignedDivision),
        ("push %rax; pushq $-5; pushq (%r10); pop %rcx; pop %rdx; popq 8(%r10)", Any),
        ("push %rbp; mov %rsp, %rbp; push %rax; mov -8(%rbp), %esi; leave", Any),
        ("jrcxz 1f; not %rax; 1: jecxz 2f; not %rdx; 2:", Any),
        ("and $3, %ecx; inc %ecx; 1: add %rsi, %rax; loop 1b", Any),
        ("fxam; fnstsw %ax; and $0x4700, %eax", Any),
        ("stmxcsr (%r10); andl $-64, (%r10); ldmxcsr (%r10)", Any),
        ("pshufd $27, %xmm1, %xmm0; paddw %xmm0, %xmm0; movq %rax, %xmm1; psubb %xmm1, %xmm0", Any),
        ("mov %ecx, %eax; mov %dl, %ah; mov %si, %cx; adc %rax, %rcx; sbb %edx, %edx", Any),
    ];
    let all = jumps.chain(rounding).chain(others.map(|own| (own.0.to_owned(), own.1)));
    all.map(|(code, operands)| Case { name: code.clone(), code, operands, flags: 0, depth: DEPTH })
        .collect()
}

fn assembly(cases: &[Case]) -> String {
    let (mut code, mut table) = (String::new(), String::new());
    for (number, Case { code: own, operands, flags, depth, .. }) in cases.iter().enumerate() {
        _ = writeln!(code, "begin case{number}\n{own}\nend case{number}, {depth}");
        _ = writeln!(table, ".quad case{number}\n.long {}, {flags}", *operands as u32);
    }
    format!(".include \"processor.s\"\n{code}.data\n.globl cases\ncases:\n{table}.quad 0\n")
}

#[test]
fn every_translated_form_agrees_with_the_processor() {
    let seed = std::env::var("FOREBODE_SEED").map_or(1, |own| own.parse().unwrap());
    let forms = translated_forms(seed);
    let codes = BTreeSet::from_iter(forms.iter().map(|form| form.instruction.code()));
    assert!(codes.len() > 800, "only {} forms are translated", codes.len());
    let cases = Vec::from_iter(forms.iter().map(case_of).chain(sequences()));
    println!("{} cases of {} forms", cases.len(), codes.len());

    let scratch = with_programs();
    scratch.write("cases.s", assembly(&cases));
    build(&scratch, "gcc -O1 processor.c cases.s -o processor");
    let native = scratch.execute(scratch.path("processor"), &seed.to_string());
    assert_eq!((native.status, native.stdout.lines().count()), (0, cases.len()));
    let ours = scratch.forebode(&format!("run processor --max-instructions 4000000000 -- {seed}"));
    let pairs = native.stdout.lines().zip(ours.stdout.lines()).zip(&cases).enumerate();
    let wrong = pairs.filter(|(_, ((native, ours), _))| native != ours);
    let wrong = Vec::from_iter(wrong.map(|(number, (_, case))| format!("{number}: {}", case.name)));
    assert!(wrong.is_empty(), "with seed {seed}, these differ:\n{}", wrong.join("\n"));
    assert_eq!((ours.status, ours.stdout.len()), (0, native.stdout.len()), "{}", ours.stderr);
}
