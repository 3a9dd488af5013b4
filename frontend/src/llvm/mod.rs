//! Views of a module and an editor for it, over the C API, since inkwell's safe API lacks much of
//! what we need. All of this crate's `unsafe` code is in this folder.
//!
//! The views are plain pointers into a verified module. They are sound because none outlives
//! `lower::lower` or `executable::rewrite`, which borrow that module, and because each method is only
//! called on the kind of value that its name speaks of.
#![allow(unsafe_code)]

mod declarations;
pub(crate) mod edit;
mod editor;
pub(crate) mod linking;
pub(crate) mod machine;
mod metadata;
mod records;
mod types;
mod value;
mod versions;

use std::ffi::{c_char, c_void};
use std::sync::Once;

use inkwell::context::{AsContextRef, Context};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::support::LLVMParseCommandLineOptions;
use inkwell::llvm_sys::target::{LLVMGetModuleDataLayout, LLVMTargetDataRef};

pub use editor::Editor;
pub use inkwell::llvm_sys::{
    LLVMAtomicOrdering as AtomicOrdering, LLVMAtomicRMWBinOp as AtomicOp,
    LLVMIntPredicate as IntPredicate, LLVMOpcode as Opcode, LLVMValueKind as ValueKind,
};
pub use metadata::Metadata;
pub use records::{PlainRecord, RecordKind};
pub use types::{Type, TypeKind};
pub use value::{Block, Value};
pub(crate) use versions::MAJOR;

/// See [`Module::has_scope_steps`].
pub(crate) const SCOPES_METADATA: &str = "forebode.scopes";
const DW_OP_DEREF: u64 = 0x06;

/// By default LLVM exits the process on a diagnostic, and aborts on invalid IR with debug info.
pub(crate) fn keep_errors_recoverable(context: &Context) {
    extern "C" fn ignore(_: LLVMDiagnosticInfoRef, _: *mut c_void) {}
    static OPTIONS: Once = Once::new();
    OPTIONS.call_once(|| {
        let options = [c"forebode".as_ptr(), c"-disable-auto-upgrade-debug-info".as_ptr()];
        unsafe { LLVMParseCommandLineOptions(2, options.as_ptr(), c"".as_ptr()) }
    });
    unsafe {
        LLVMContextSetDiagnosticHandler(context.as_ctx_ref(), Some(ignore), std::ptr::null_mut())
    }
}

#[derive(Clone, Copy)]
pub struct Module {
    raw: LLVMModuleRef,
    context: LLVMContextRef,
    layout: LLVMTargetDataRef,
    empty_expression: LLVMMetadataRef,
    dereference: LLVMMetadataRef,
}

impl Module {
    pub(crate) fn new(module: &inkwell::module::Module<'_>) -> Module {
        let raw = module.as_mut_ptr();
        unsafe {
            let builder = LLVMCreateDIBuilder(raw);
            let empty_expression = LLVMDIBuilderCreateExpression(builder, std::ptr::null_mut(), 0);
            let dereference = LLVMDIBuilderCreateExpression(builder, [DW_OP_DEREF].as_mut_ptr(), 1);
            LLVMDisposeDIBuilder(builder);
            let (context, layout) = (LLVMGetModuleContext(raw), LLVMGetModuleDataLayout(raw));
            Module { raw, context, layout, empty_expression, dereference }
        }
    }

    pub fn function(self, name: &str) -> Option<Value> {
        Value::new(unsafe {
            LLVMGetNamedFunctionWithLength(self.raw, name.as_ptr().cast(), name.len())
        })
    }

    /// Whether `llvm.lifetime.end` is a step. It is not in the modules of traces of versions 1 and 2.
    pub fn has_scope_steps(self) -> bool {
        let (name, length) = (SCOPES_METADATA.as_ptr().cast(), SCOPES_METADATA.len());
        !unsafe { LLVMGetNamedMetadata(self.raw, name, length) }.is_null()
    }

    pub fn functions(self) -> impl Iterator<Item = Value> {
        let first = Value::new(unsafe { LLVMGetFirstFunction(self.raw) });
        std::iter::successors(first, |last| Value::new(unsafe { LLVMGetNextFunction(last.0) }))
    }

    pub fn globals(self) -> impl Iterator<Item = Value> {
        let first = Value::new(unsafe { LLVMGetFirstGlobal(self.raw) });
        std::iter::successors(first, |global| Value::new(unsafe { LLVMGetNextGlobal(global.0) }))
    }

    pub fn global(self, name: &str) -> Option<Value> {
        Value::new(unsafe {
            LLVMGetNamedGlobalWithLength(self.raw, name.as_ptr().cast(), name.len())
        })
    }
}

fn attribute_kind(name: &str) -> u32 {
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

/// The bytes that a getter returns as a pointer and a length.
fn bytes<N: Default + TryInto<usize>>(get: impl FnOnce(*mut N) -> *const c_char) -> Vec<u8> {
    let mut length = N::default();
    let start = get(&mut length);
    match length.try_into() {
        Ok(length) if !start.is_null() => {
            unsafe { std::slice::from_raw_parts(start.cast(), length) }.to_vec()
        }
        _ => Vec::new(),
    }
}

fn text<N: Default + TryInto<usize>>(get: impl FnOnce(*mut N) -> *const c_char) -> String {
    String::from_utf8_lossy(&bytes(get)).into_owned()
}

/// Takes over a string that LLVM allocated.
fn message(start: *mut c_char) -> String {
    unsafe {
        let text = std::ffi::CStr::from_ptr(start).to_string_lossy().into_owned();
        LLVMDisposeMessage(start);
        text
    }
}
