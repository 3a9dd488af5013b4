//! Types, and their sizes on the target.

use forebode_engine::number::FloatFormat;
use inkwell::llvm_sys::LLVMTypeKind::*;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::target::*;

use super::Module;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(pub(super) LLVMTypeRef);

pub enum TypeKind {
    /// Pointers and bytes too.
    Integer(u32),
    Float(FloatFormat),
    Vector(Type, u32),
    Array(Type, u64),
    Struct(u32),
    /// `void`, and the types that have no value at run time.
    Empty,
    Unsupported,
}

impl Type {
    pub fn kind(self) -> TypeKind {
        unsafe {
            let element = || Type(LLVMGetElementType(self.0));
            match LLVMGetTypeKind(self.0) {
                LLVMIntegerTypeKind => TypeKind::Integer(LLVMGetIntTypeWidth(self.0)),
                #[cfg(feature = "llvm23")]
                LLVMByteTypeKind => TypeKind::Integer(LLVMGetByteTypeWidth(self.0)),
                LLVMPointerTypeKind => TypeKind::Integer(64),
                LLVMHalfTypeKind => TypeKind::Float(FloatFormat::Half),
                LLVMBFloatTypeKind => TypeKind::Float(FloatFormat::Brain),
                LLVMFloatTypeKind => TypeKind::Float(FloatFormat::Single),
                LLVMDoubleTypeKind => TypeKind::Float(FloatFormat::Double),
                LLVMX86_FP80TypeKind => TypeKind::Float(FloatFormat::X87),
                LLVMFP128TypeKind => TypeKind::Float(FloatFormat::Quad),
                LLVMVectorTypeKind => TypeKind::Vector(element(), LLVMGetVectorSize(self.0)),
                LLVMArrayTypeKind => TypeKind::Array(element(), LLVMGetArrayLength2(self.0)),
                LLVMStructTypeKind => TypeKind::Struct(LLVMCountStructElementTypes(self.0)),
                LLVMVoidTypeKind | LLVMLabelTypeKind | LLVMMetadataTypeKind => TypeKind::Empty,
                _ => TypeKind::Unsupported,
            }
        }
    }

    /// Not one that is relative to a segment.
    pub fn is_plain_pointer(self) -> bool {
        unsafe {
            LLVMGetTypeKind(self.0) == LLVMPointerTypeKind
                && LLVMGetPointerAddressSpace(self.0) == 0
        }
    }

    pub fn field(self, index: u32) -> Type {
        Type(unsafe { LLVMStructGetTypeAtIndex(self.0, index) })
    }

    /// `None` unless it is a structure that has one.
    pub(crate) fn structure_name(self) -> Option<String> {
        // SAFETY: the type is a structure, and its name is null or lives as long as its context.
        let name = matches!(self.kind(), TypeKind::Struct(_))
            .then(|| unsafe { LLVMGetStructName(self.0) });
        let name = name
            .filter(|name| !name.is_null())
            .map(|name| unsafe { std::ffi::CStr::from_ptr(name) });
        Some(name?.to_string_lossy().into_owned())
    }

    /// For a function type.
    pub(crate) fn fixed_parameters(self) -> u32 {
        unsafe { LLVMCountParamTypes(self.0) }
    }

    pub fn is_variadic(self) -> bool {
        unsafe { LLVMIsFunctionVarArg(self.0) != 0 }
    }

    pub(crate) fn return_type(self) -> Type {
        Type(unsafe { LLVMGetReturnType(self.0) })
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&super::message(unsafe { LLVMPrintTypeToString(self.0) }))
    }
}

impl Module {
    /// The distance between elements of an array. Zero for an opaque type.
    pub fn stride(self, ty: Type) -> u64 {
        unsafe { if LLVMTypeIsSized(ty.0) == 0 { 0 } else { LLVMABISizeOfType(self.layout, ty.0) } }
    }

    /// The bytes that a load or store touches.
    pub fn store_size(self, ty: Type) -> u64 {
        unsafe { LLVMStoreSizeOfType(self.layout, ty.0) }
    }

    pub(crate) fn alignment(self, ty: Type) -> u32 {
        unsafe { LLVMABIAlignmentOfType(self.layout, ty.0) }
    }

    pub(crate) fn field_offset(self, ty: Type, index: u32) -> u64 {
        unsafe { LLVMOffsetOfElement(self.layout, ty.0, index) }
    }
}
