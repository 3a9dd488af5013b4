//! Makes instructions of every form that is translated, with random operands.

use iced_x86::{
    Code, Decoder, DecoderOptions, Encoder, EncodingKind, FlowControl, Instruction, MemorySize,
    Mnemonic as M, OpCodeOperandKind as Kind, OpKind, Register,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// How many choices of registers and immediates each form gets, in registers and in memory.
const CHOICES: usize = 2;
/// The numbers of `rcx`, `rbx`, `rsi`, `rdi` and `r8`, and then of `rax` and `rdx`.
const GENERAL: [u32; 7] = [1, 3, 6, 7, 8, 0, 2];

/// What the operands must be like. `processor.c` has the same.
#[derive(Clone, Copy, PartialEq)]
pub enum Operands {
    Any,
    Singles,
    Doubles,
    Extended,
    UnsignedDivision,
    SignedDivision,
    Small,
    Strings,
}

pub struct Form {
    pub instruction: Instruction,
    pub bytes: Vec<u8>,
    pub operands: Operands,
}

/// These need others around them, so `sequences` has them. Or the model answers in its own way.
fn stands_alone(code: Code) -> bool {
    let is_special = matches!(
        code.mnemonic(),
        M::Fldcw | M::Fnstsw | M::Ldmxcsr | M::Stmxcsr | M::Cpuid | M::Rdtsc | M::Xgetbv | M::Emms
    );
    let is_usual = code.encoding() == EncodingKind::Legacy && code.op_code().mode64();
    // Later processors give meanings to what is reserved.
    let is_fixed = code.op_code().is_instruction() && code.mnemonic() != M::Reservednop;
    is_usual
        && is_fixed
        && !is_special
        && !code.is_stack_instruction()
        && code.flow_control() == FlowControl::Next
}

fn operands_of(code: Code) -> Operands {
    match (code.mnemonic(), code.op_code().memory_size().element_type()) {
        _ if code.is_string_instruction() => Operands::Strings,
        (M::Div, _) => Operands::UnsignedDivision,
        (M::Idiv, _) => Operands::SignedDivision,
        (M::Bt | M::Bts | M::Btr | M::Btc, _) => Operands::Small,
        (_, MemorySize::Float32) => Operands::Singles,
        (_, MemorySize::Float64) => Operands::Doubles,
        (_, MemorySize::Float80) => Operands::Extended,
        _ => Operands::Any,
    }
}

fn set_operand(
    instruction: &mut Instruction,
    index: u32,
    in_memory: bool,
    random: &mut Xoshiro256PlusPlus,
) -> Option<()> {
    use Kind::*;
    let code = instruction.code();
    let choices = if matches!(code.mnemonic(), M::Div | M::Idiv) { 5 } else { GENERAL.len() };
    let number = GENERAL[random.random_range(..choices)];
    let kind = code.op_code().op_kind(index);
    let register = match kind {
        mem | r8_or_mem | r16_or_mem | r32_or_mem | r64_or_mem | xmm_or_mem
            if in_memory || kind == mem =>
        {
            // `r10` points into the state, and `r9` is 8.
            let is_address = code.mnemonic() == M::Lea;
            instruction.set_op_kind(index, OpKind::Memory);
            instruction.set_memory_base(if is_address {
                Register::RAX + number
            } else {
                Register::R10
            });
            instruction.set_memory_index(if is_address { Register::RSI } else { Register::R9 });
            instruction.set_memory_index_scale(if is_address {
                1 << random.random_range(..4u32)
            } else {
                2
            });
            instruction.set_memory_displ_size(1);
            instruction.set_memory_displacement64(-16i64 as u64);
            return Some(());
        }
        r8_or_mem | r8_reg | r8_opcode if number < 4 && random.random() => Register::AH + number,
        r8_or_mem | r8_reg | r8_opcode => {
            Register::AL + if number < 4 { number } else { number + 4 }
        }
        r16_or_mem | r16_reg | r16_rm | r16_opcode => Register::AX + number,
        r32_or_mem | r32_reg | r32_rm | r32_opcode => Register::EAX + number,
        r64_or_mem | r64_reg | r64_rm | r64_opcode => Register::RAX + number,
        xmm_or_mem | xmm_reg | xmm_rm => Register::XMM0 + random.random_range(..3u32),
        sti_opcode => Register::ST0 + random.random_range(..3u32),
        st0 => Register::ST0,
        al => Register::AL,
        cl => Register::CL,
        ax => Register::AX,
        eax => Register::EAX,
        rax => Register::RAX,
        _ => return set_constant(instruction, index, kind, random),
    };
    instruction.set_op_kind(index, OpKind::Register);
    instruction.set_op_register(index, register);
    Some(())
}

fn set_constant(
    instruction: &mut Instruction,
    index: u32,
    kind: Kind,
    random: &mut Xoshiro256PlusPlus,
) -> Option<()> {
    let own = match kind {
        Kind::seg_rSI => OpKind::MemorySegRSI,
        Kind::es_rDI => OpKind::MemoryESRDI,
        Kind::imm8 | Kind::imm8_const_1 => OpKind::Immediate8,
        Kind::imm8sex16 => OpKind::Immediate8to16,
        Kind::imm8sex32 => OpKind::Immediate8to32,
        Kind::imm8sex64 => OpKind::Immediate8to64,
        Kind::imm16 => OpKind::Immediate16,
        Kind::imm32 => OpKind::Immediate32,
        Kind::imm32sex64 => OpKind::Immediate32to64,
        Kind::imm64 => OpKind::Immediate64,
        _ => return None,
    };
    instruction.set_op_kind(index, own);
    let value = match kind {
        Kind::seg_rSI | Kind::es_rDI => return Some(()),
        Kind::imm8_const_1 => 1,
        _ if random.random() => random.random_range(..18u64),
        _ => random.random(),
    };
    instruction.set_immediate_u64(index, value);
    Some(())
}

/// `None` if it has operands that the state has no room for, or these do not go together.
fn make(
    code: Code,
    in_memory: bool,
    is_prefixed: bool,
    random: &mut Xoshiro256PlusPlus,
) -> Option<Form> {
    let mut instruction = Instruction::default();
    instruction.set_code(code);
    (0..instruction.op_count())
        .try_for_each(|own| set_operand(&mut instruction, own, in_memory, random))?;
    match code.op_code() {
        _ if !is_prefixed => {}
        own if own.can_use_lock_prefix() && in_memory => instruction.set_has_lock_prefix(true),
        own if own.can_use_repne_prefix() && random.random() => {
            instruction.set_has_repne_prefix(true)
        }
        own if own.can_use_rep_prefix() => instruction.set_has_rep_prefix(true),
        _ => return None,
    }
    let mut encoder = Encoder::new(64);
    encoder.encode(&instruction, 0).ok()?;
    let bytes = encoder.take_buffer();
    let instruction = Decoder::new(64, &bytes, DecoderOptions::NONE).decode();
    (instruction.code() == code).then_some(Form { instruction, bytes, operands: operands_of(code) })
}

pub fn translated_forms(seed: u64) -> Vec<Form> {
    let (mut random, mut forms) = (Xoshiro256PlusPlus::seed_from_u64(seed), Vec::new());
    for code in Code::values().filter(|&code| stands_alone(code)) {
        let mut own: Vec<Form> = Vec::new();
        for (in_memory, is_prefixed) in [(false, false), (true, false), (true, true)] {
            let attempts =
                (0..8 * CHOICES).filter_map(|_| make(code, in_memory, is_prefixed, &mut random));
            own.extend(attempts.take(CHOICES));
        }
        own.sort_by(|a, b| a.bytes.cmp(&b.bytes));
        own.dedup_by(|a, b| a.bytes == b.bytes);
        forms.extend(own.into_iter().filter(|form| forebode_translate::is_translated(&form.bytes)));
    }
    forms
}
