//! Moves values between registers and the arguments and results of the IR's calls.

use crate::Signature;
use crate::block::Block;
use crate::ir::{Type, Value, WORD, effect, listed, value};
use crate::registers::{ARGUMENTS, INTEGER_ARGUMENTS, RAX, Register, Set};
use crate::signature::{Location, Parameter};

/// How a function returns these.
pub(super) fn result_type(types: &[Type]) -> String {
    match types {
        [] => "void".to_owned(),
        [only] => only.to_string(),
        _ => format!("{{ {} }}", listed(types)),
    }
}

pub(super) fn types_of(registers: Set) -> Vec<Type> {
    registers.iter().map(Register::ty).collect()
}

/// Makes a call, or with an `unwinding` label an invocation, and returns its results.
pub(super) fn call(
    block: &Block,
    callee: &str,
    results: &[Type],
    unwinding: Option<Value>,
) -> Vec<Value> {
    let (ty, whole) = (result_type(results), block.fresh(results.first().copied().unwrap_or(WORD)));
    let assigned = if results.is_empty() { String::new() } else { format!("{whole} = ") };
    match unwinding {
        None => effect!(block, "{assigned}call {ty} {callee}"),
        Some(pad) => {
            let back = block.label();
            effect!(block, "{assigned}invoke {ty} {callee} to label {back} unwind label {pad}");
            block.place(back);
        }
    }
    if let [_] = results {
        return vec![whole];
    }
    let member = |(index, &own)| value!(block, own, "extractvalue {ty} {whole}, {index}");
    results.iter().enumerate().map(member).collect()
}

pub(super) fn give_back(block: &Block, values: &[Value]) {
    let ty = result_type(&Vec::from_iter(values.iter().map(|own| own.ty)));
    match values {
        [] => effect!(block, "ret void"),
        [only] => effect!(block, "ret {only:#}"),
        _ => {
            let whole =
                values.iter().enumerate().fold("poison".to_owned(), |whole, (index, own)| {
                    value!(block, WORD, "insertvalue {ty} {whole}, {own:#}, {index}").to_string()
                });
            effect!(block, "ret {ty} {whole}");
        }
    }
}

pub(super) fn give_back_registers(block: &Block, registers: Set) {
    give_back(block, &Vec::from_iter(registers.iter().map(|own| block.read(own))));
}

/// In the order in which a function of the module takes them, which begins as the ABI's does.
pub(super) fn in_order(registers: Set) -> impl Iterator<Item = Register> {
    let first = INTEGER_ARGUMENTS.into_iter().filter(move |&own| registers.has(own));
    first.chain((registers - Set::of(&INTEGER_ARGUMENTS)).iter())
}

/// Parameters, which `block` then has in these registers.
pub(super) fn receive(block: &Block, registers: Set) -> Vec<Value> {
    let parameter = |register: Register| {
        let value = block.fresh(register.ty());
        block.write(register, value);
        value
    };
    in_order(registers).map(parameter).collect()
}

/// What an entry takes beside the registers.
#[derive(Clone, Copy)]
pub(super) struct Extras {
    /// How many words may be on the stack, for a variadic callee.
    pub words: Value,
    /// The function whose entry it is.
    pub target: Value,
}

/// The registers that every entry takes.
pub(super) const OF_ENTRY: Set = Set::PARAMETERS.with(ARGUMENTS);

/// The parameters of an entry whose body is `block`.
pub(super) fn receive_at_entry(block: &Block) -> (Vec<Value>, Extras) {
    let (mut parameters, [words, target]) =
        (receive(block, OF_ENTRY), [WORD; 2].map(|ty| block.fresh(ty)));
    parameters.extend([words, target]);
    (parameters, Extras { words, target })
}

/// The text of a call of an entry, with each register's value from `read`.
pub(super) fn entry_call(entry: &str, read: impl Fn(Register) -> Value, extras: Extras) -> String {
    format!(
        "{entry}({})",
        listed(in_order(OF_ENTRY).map(read).chain([extras.words, extras.target]))
    )
}

/// A value of this type, from the words or the one x87 register that hold it.
pub(super) fn gather(block: &Block, ty: Type, registers: &[Register]) -> Value {
    let whole = match *registers {
        [low, high] => block.join(block.read(low), block.read(high)),
        _ => block.read_narrow(registers[0]),
    };
    match ty {
        Type::Float(80) => whole,
        Type::Pointer => block.to_pointer(block.resize(whole, 64)),
        _ => block.view(block.resize(whole, ty.bits()), ty),
    }
}

pub(super) fn scatter(block: &Block, value: Value, registers: &[Register]) {
    let whole = match value.ty {
        Type::Float(80) => return block.write(registers[0], value),
        Type::Pointer => block.to_word(value),
        _ => block.view(value, Type::Int(value.bits())),
    };
    for (word, &register) in (0..).zip(registers) {
        block.write(register, block.field(whole, 64 * word, 64));
    }
}

/// The arguments for a function of this signature, from the registers and from `stack`.
pub(super) fn arguments(
    block: &Block,
    signature: &Signature,
    stack: impl Fn() -> Value,
) -> Vec<String> {
    let argument = |(&parameter, location): (&Parameter, Location)| {
        let at = match location {
            Location::Registers(own) => {
                return format!("{:#}", gather(block, parameter.ty(), &own));
            }
            Location::Stack(offset) => block.advance(block.to_pointer(stack()), offset as i64),
        };
        match parameter {
            Parameter::Memory { size, align } => {
                format!("ptr byval([{size} x i8]) align {align} {at}")
            }
            _ => format!("{:#}", block.load_own(parameter.ty(), at)),
        }
    };
    signature.parameters.iter().zip(signature.layout().locations).map(argument).collect()
}

/// Puts the results of a function of this signature in the registers. `first` was its first
/// argument: a function that returns a structure in memory gives back that pointer.
pub(super) fn take_results(
    block: &Block,
    signature: &Signature,
    results: &[Value],
    first: Option<Value>,
) {
    first.into_iter().for_each(|pointer| block.write(RAX, pointer));
    for (&value, registers) in results.iter().zip(signature.result_registers()) {
        scatter(block, value, &registers);
    }
}

/// Whether [`take_results`] needs the first argument.
pub(super) fn may_return_in_memory(signature: &Signature) -> bool {
    signature.results.is_empty() && signature.parameters.first() == Some(&Parameter::Plain(WORD))
}
