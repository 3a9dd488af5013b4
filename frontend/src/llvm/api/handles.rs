//! Pointers to LLVM's objects, and how Rust's values cross to C and back.

use std::ffi::{CStr, c_char};

use inkwell::llvm_sys::debuginfo::LLVMMetadataKind;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::target::LLVMTargetDataRef;
use inkwell::llvm_sys::*;
use inkwell::values::AsValueRef;

/// What can be passed to a C function.
pub(super) trait Argument {
    type Raw;

    fn raw(self) -> Self::Raw;
}

/// What can be made of a C function's result.
pub(super) trait Answer<Raw> {
    fn from_raw(raw: Raw) -> Self;
}

/// Declares pointers that are never null. Where LLVM may answer with null, ask for an `Option`.
macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident($raw:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        // So a slice of them is an array of LLVM's pointers.
        #[repr(transparent)]
        pub struct $name($raw);

        impl Argument for $name {
            type Raw = $raw;

            fn raw(self) -> $raw {
                self.0
            }
        }

        impl Argument for Option<$name> {
            type Raw = $raw;

            fn raw(self) -> $raw {
                self.map_or(std::ptr::null_mut(), |handle| handle.0)
            }
        }

        /// LLVM declares its arrays as mutable, but only reads those that it is given.
        impl Argument for &[$name] {
            type Raw = *mut $raw;

            fn raw(self) -> *mut $raw {
                self.as_ptr().cast_mut().cast()
            }
        }

        impl Answer<$raw> for Option<$name> {
            fn from_raw(raw: $raw) -> Self {
                (!raw.is_null()).then_some($name(raw))
            }
        }

        impl Answer<$raw> for $name {
            #[track_caller]
            fn from_raw(raw: $raw) -> Self {
                Option::from_raw(raw).expect("LLVM answers with a pointer")
            }
        }
    )*};
}

handles! {
    /// A global, a constant, a parameter or an instruction. Each method says which it is for, and
    /// panics on any other.
    Value(LLVMValueRef);
    /// A basic block of a function.
    Block(LLVMBasicBlockRef);
    /// A type of LLVM's. They are interned, so equal types have equal handles.
    Type(LLVMTypeRef);
    Attribute(LLVMAttributeRef);
    Context(LLVMContextRef);
    Layout(LLVMTargetDataRef);
    Module(LLVMModuleRef);
    /// Of metadata.
    Node(LLVMMetadataRef);
    NamedNode(LLVMNamedMDNodeRef);
    /// A debug record.
    Record(LLVMDbgRecordRef);
    /// A link in the list of a value's uses.
    Use(LLVMUseRef);
}

impl Value {
    pub(in crate::llvm) fn of(value: impl AsValueRef) -> Value {
        Value::from_raw(value.as_value_ref())
    }
}

impl Module {
    pub fn of(module: &inkwell::module::Module<'_>) -> Module {
        Module::from_raw(module.as_mut_ptr())
    }
}

/// Declares types that are the same in C.
macro_rules! plain {
    ($($ty:ty),*) => {$(
        impl Argument for $ty {
            type Raw = $ty;

            fn raw(self) -> $ty {
                self
            }
        }

        impl Answer<$ty> for $ty {
            fn from_raw(raw: $ty) -> $ty {
                raw
            }
        }
    )*};
}

plain! {
    (), u16, i32, u32, i64, u64, LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMInlineAsmDialect,
    LLVMIntPredicate, LLVMLinkage, LLVMMetadataKind, LLVMOpcode, LLVMRealPredicate,
    LLVMTailCallKind, LLVMThreadLocalMode, LLVMTypeKind, LLVMValueKind, LLVMVisibility
}
#[cfg(any(feature = "llvm22", feature = "llvm23"))]
plain!(LLVMDbgRecordKind);

impl Argument for bool {
    type Raw = LLVMBool;

    fn raw(self) -> LLVMBool {
        self.into()
    }
}

impl Answer<LLVMBool> for bool {
    fn from_raw(raw: LLVMBool) -> bool {
        raw != 0
    }
}

impl Argument for &CStr {
    type Raw = *const c_char;

    fn raw(self) -> *const c_char {
        self.as_ptr()
    }
}

impl Answer<&[u8]> for Vec<u8> {
    fn from_raw(bytes: &[u8]) -> Vec<u8> {
        bytes.to_vec()
    }
}

impl Answer<&[u8]> for String {
    fn from_raw(bytes: &[u8]) -> String {
        String::from_utf8_lossy(bytes).into_owned()
    }
}
