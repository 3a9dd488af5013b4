//! The calls that lend a buffer, or make something that we must dispose of.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;
use std::sync::Once;

use inkwell::context::AsContextRef;
use inkwell::llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2;
use inkwell::llvm_sys::error::LLVMConsumeError;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use inkwell::llvm_sys::transforms::pass_builder::*;
use inkwell::values::GlobalValue;

use super::handles::*;
use super::{is, sys};

/// Remembers where new instructions go.
pub struct Builder(LLVMBuilderRef);

impl Builder {
    pub fn new(context: Context) -> Builder {
        // SAFETY: the context is alive.
        Builder(unsafe { sys::LLVMCreateBuilderInContext(context.raw()) })
    }
}

impl Argument for &Builder {
    type Raw = LLVMBuilderRef;

    fn raw(self) -> LLVMBuilderRef {
        self.0
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        // SAFETY: nothing else has this pointer.
        unsafe { sys::LLVMDisposeBuilder(self.0) }
    }
}

/// By default LLVM exits the process on a diagnostic, and aborts on invalid IR with debug info.
pub fn keep_errors_recoverable(context: &inkwell::context::Context) {
    extern "C" fn ignore(_: LLVMDiagnosticInfoRef, _: *mut c_void) {}
    static OPTIONS: Once = Once::new();
    OPTIONS.call_once(|| {
        let options = [c"forebode".as_ptr(), c"-disable-auto-upgrade-debug-info".as_ptr()];
        // SAFETY: these are two static C strings, and `Once` keeps other threads out.
        unsafe { LLVMParseCommandLineOptions(2, options.as_ptr(), c"".as_ptr()) }
    });
    // SAFETY: the handler looks at neither of its arguments.
    unsafe { sys::LLVMContextSetDiagnosticHandler(context.as_ctx_ref(), Some(ignore), null_mut()) }
}

/// Reads the symbols only. The linker reads a function's body when it takes the function.
pub fn read_lazily<'c>(
    context: &'c inkwell::context::Context,
    bitcode: &[u8],
) -> Option<inkwell::module::Module<'c>> {
    let (start, mut module) = (bitcode.as_ptr().cast(), null_mut());
    // SAFETY: the buffer is a copy. The module owns it if there is a module, and we do if not.
    unsafe {
        let buffer =
            sys::LLVMCreateMemoryBufferWithMemoryRangeCopy(start, bitcode.len(), c"".as_ptr());
        if LLVMGetBitcodeModuleInContext2(context.as_ctx_ref(), buffer, &mut module) != 0 {
            sys::LLVMDisposeMemoryBuffer(buffer);
            return None;
        }
        Some(inkwell::module::Module::new(module))
    }
}

/// A symbol of `module`, as inkwell knows it.
pub fn as_global<'c>(module: &inkwell::module::Module<'c>, symbol: Value) -> GlobalValue<'c> {
    assert!(is::symbol(symbol) && super::LLVMGetGlobalParent(symbol) == Module::of(module));
    // SAFETY: it is a global, and belongs to the context `'c` as its module does.
    unsafe { GlobalValue::new(symbol.raw()) }
}

/// As `opt -passes` does. Passes delete what they replace, so handles from before may be dead.
pub fn run_passes(module: Module, passes: &CStr) {
    // SAFETY: the target machine is optional, and the options and the error are each freed once.
    unsafe {
        let options = LLVMCreatePassBuilderOptions();
        let error = LLVMRunPasses(module.raw(), passes.as_ptr(), null_mut(), options);
        if !error.is_null() {
            LLVMConsumeError(error);
        }
        LLVMDisposePassBuilderOptions(options);
    }
}

/// A `DIExpression`. They are interned, so equal ones are the same node.
pub fn expression(module: Module, operations: &[u64]) -> Node {
    let start = operations.as_ptr().cast_mut();
    // SAFETY: the operations are only read, and the node belongs to the context, not the builder.
    unsafe {
        let builder = sys::LLVMCreateDIBuilder(module.raw());
        let node = sys::LLVMDIBuilderCreateExpression(builder, start, operations.len());
        sys::LLVMDisposeDIBuilder(builder);
        Node::from_raw(node)
    }
}

/// The metadata of this kind on a function or variable.
pub fn attachment(symbol: Value, kind: u32) -> Option<Node> {
    assert!(is::object(symbol));
    let mut count = 0;
    // SAFETY: the list has `count` entries, and its nodes outlive it.
    unsafe {
        let entries = sys::LLVMGlobalCopyAllMetadata(symbol.raw(), &mut count);
        let is_it = |&index: &u32| sys::LLVMValueMetadataEntriesGetKind(entries, index) == kind;
        let index = (0..count as u32).find(is_it);
        let node = index.map(|index| sys::LLVMValueMetadataEntriesGetMetadata(entries, index));
        sys::LLVMDisposeValueMetadataEntries(entries);
        Answer::from_raw(node?)
    }
}

/// Those of wrapped metadata, which may be absent. A string has none.
pub fn node_operands(node: Value) -> Vec<Option<Value>> {
    // SAFETY: it is a node, and the buffer has room for as many operands as it has.
    unsafe {
        if sys::LLVMIsAMDNode(node.raw()).is_null() {
            return Vec::new();
        }
        let mut operands = vec![null_mut(); sys::LLVMGetMDNodeNumOperands(node.raw()) as usize];
        sys::LLVMGetMDNodeOperands(node.raw(), operands.as_mut_ptr());
        operands.into_iter().map(Answer::from_raw).collect()
    }
}

/// The path to the field that an `extractvalue` or `insertvalue` is about.
pub fn indices(access: Value) -> Vec<u32> {
    assert!(is::field_access(access));
    let access = access.raw();
    // SAFETY: such an instruction holds so many indices, and at least one.
    unsafe {
        let count = sys::LLVMGetNumIndices(access) as usize;
        std::slice::from_raw_parts(sys::LLVMGetIndices(access), count).to_vec()
    }
}

pub fn section(symbol: Value) -> Option<String> {
    assert!(is::symbol(symbol));
    // SAFETY: it is a global, whose context keeps the name.
    unsafe { copy_of(sys::LLVMGetSection(symbol.raw())) }
}

pub fn structure_name(ty: Type) -> Option<String> {
    assert!(is::structure(ty));
    // SAFETY: it is a structure, whose context keeps the name.
    unsafe { copy_of(sys::LLVMGetStructName(ty.raw())) }
}

pub fn print_value(value: Value) -> String {
    // SAFETY: any value can be printed, and the message is ours.
    unsafe { take_message(sys::LLVMPrintValueToString(value.raw())) }
}

pub fn print_type(ty: Type) -> String {
    // SAFETY: any type can be printed, and the message is ours.
    unsafe { take_message(sys::LLVMPrintTypeToString(ty.raw())) }
}

/// # Safety
///
/// `start` is null or a C string.
unsafe fn copy_of(start: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) }.to_string_lossy().into_owned())
}

/// # Safety
///
/// `start` is a message that LLVM has allocated for the caller, who does not use it again.
unsafe fn take_message(start: *mut c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe {
        let text = copy_of(start).unwrap_or_default();
        sys::LLVMDisposeMessage(start);
        text
    }
}

#[cfg(any(feature = "llvm20", feature = "llvm21"))]
pub use old_records::*;

/// Before LLVM 22 the C API cannot look inside a debug record. So C++ methods, which these finished
/// releases export, turn it into the call of `llvm.dbg.*` that it stands for.
#[cfg(any(feature = "llvm20", feature = "llvm21"))]
mod old_records {
    use super::*;

    unsafe extern "C" {
        #[link_name = "_ZNK4llvm11Instruction13hasDbgRecordsEv"]
        fn has_records(instruction: LLVMValueRef) -> bool;
        #[link_name = "_ZNK4llvm9DbgRecord20createDebugIntrinsicEPNS_6ModuleEPNS_11InstructionE"]
        fn as_call(of: LLVMDbgRecordRef, module: LLVMModuleRef, at: LLVMValueRef) -> LLVMValueRef;
    }

    pub fn LLVMGetFirstDbgRecord(instruction: Value) -> Option<Record> {
        assert!(is::instruction(instruction));
        let instruction = instruction.raw();
        // SAFETY: the C getter crashes on an instruction that never had a record, so we ask first.
        Answer::from_raw(unsafe {
            has_records(instruction).then(|| sys::LLVMGetFirstDbgRecord(instruction))?
        })
    }

    /// Lends `read` a call that is in no block, and that it must not keep.
    pub fn with_call<T>(record: Record, module: Module, read: impl FnOnce(Value) -> T) -> T {
        // SAFETY: with no place to go, the call is ours alone.
        let call = unsafe { as_call(record.raw(), module.raw(), null_mut()) };
        let found = read(Value::from_raw(call));
        // SAFETY: nothing uses it.
        unsafe { sys::LLVMDeleteInstruction(call) };
        found
    }
}
