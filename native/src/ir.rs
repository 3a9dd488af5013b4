//! Questions about bitcode that all passes ask.

use forebode_frontend::llvm::{Module, Opcode, Value, ValueKind};

pub fn definitions(module: Module) -> Vec<Value> {
    module.functions().filter(|function| !function.is_declaration()).collect()
}

/// As the linker has it. A leading `\x01` tells LLVM not to mangle a name.
pub fn symbol_name(symbol: Value) -> String {
    symbol.name().trim_start_matches('\x01').to_owned()
}

/// The name of the function that an instruction calls, if the module only declares it.
pub fn declared_callee(instruction: Value) -> Option<String> {
    let callee = instruction.is_call().then(|| instruction.callee())?;
    (callee.kind() == ValueKind::LLVMFunctionValueKind && callee.is_declaration())
        .then(|| symbol_name(callee))
}

/// Which operand is the address, if the instruction accesses memory.
pub fn address_operand(instruction: Value) -> Option<u32> {
    match instruction.opcode() {
        Opcode::LLVMLoad | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => Some(0),
        Opcode::LLVMStore => Some(1),
        _ => None,
    }
}
