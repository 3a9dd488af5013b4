//! Types, and their sizes on the target.

use forebode_engine::number::FloatFormat;
use inkwell::llvm_sys::LLVMTypeKind::*;

use super::api::{self, is};
use super::{Module, Type};

/// The shapes of type that the lowering tells apart.
pub enum TypeKind {
    /// With its width in bits. Pointers and bytes too.
    Integer(u32),
    /// Any but PowerPC's pair of doubles.
    Float(FloatFormat),
    /// With its element and a fixed number of lanes.
    Vector(Type, u32),
    /// With its element and its length.
    Array(Type, u64),
    /// With the number of its fields. See [`Type::field`].
    Struct(u32),
    /// `void`, and the types that have no value at run time.
    Empty,
    /// Such as tokens and scalable vectors.
    Unsupported,
}

impl Type {
    /// Its outermost shape.
    pub fn kind(self) -> TypeKind {
        let element = || api::LLVMGetElementType(self);
        match api::LLVMGetTypeKind(self) {
            LLVMIntegerTypeKind => TypeKind::Integer(api::LLVMGetIntTypeWidth(self)),
            #[cfg(feature = "llvm23")]
            LLVMByteTypeKind => TypeKind::Integer(api::LLVMGetByteTypeWidth(self)),
            LLVMPointerTypeKind => TypeKind::Integer(64),
            LLVMHalfTypeKind => TypeKind::Float(FloatFormat::Half),
            LLVMBFloatTypeKind => TypeKind::Float(FloatFormat::Brain),
            LLVMFloatTypeKind => TypeKind::Float(FloatFormat::Single),
            LLVMDoubleTypeKind => TypeKind::Float(FloatFormat::Double),
            LLVMX86_FP80TypeKind => TypeKind::Float(FloatFormat::X87),
            LLVMFP128TypeKind => TypeKind::Float(FloatFormat::Quad),
            LLVMVectorTypeKind => TypeKind::Vector(element(), api::LLVMGetVectorSize(self)),
            LLVMArrayTypeKind => TypeKind::Array(element(), api::LLVMGetArrayLength2(self)),
            LLVMStructTypeKind => TypeKind::Struct(api::LLVMCountStructElementTypes(self)),
            LLVMVoidTypeKind | LLVMLabelTypeKind | LLVMMetadataTypeKind => TypeKind::Empty,
            _ => TypeKind::Unsupported,
        }
    }

    pub(crate) fn array_of(self, length: u64) -> Type {
        api::LLVMArrayType2(self, length)
    }

    /// Not one that is relative to a segment.
    pub fn is_plain_pointer(self) -> bool {
        is::pointer_type(self) && api::LLVMGetPointerAddressSpace(self) == 0
    }

    /// Of a structure. Panics if it has not so many.
    pub fn field(self, index: u32) -> Type {
        api::LLVMStructGetTypeAtIndex(self, index)
    }

    /// `None` unless it is a structure that has one.
    pub(crate) fn structure_name(self) -> Option<String> {
        is::structure(self).then(|| api::structure_name(self))?
    }

    /// For a function type.
    pub(crate) fn fixed_parameters(self) -> u32 {
        api::LLVMCountParamTypes(self)
    }

    /// Of a function type: whether it ends in `...`.
    pub fn is_variadic(self) -> bool {
        api::LLVMIsFunctionVarArg(self)
    }

    pub(crate) fn return_type(self) -> Type {
        api::LLVMGetReturnType(self)
    }
}

impl std::fmt::Display for Type {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&api::print_type(*self))
    }
}

impl Module {
    /// The distance between elements of an array. Zero for an opaque type.
    pub fn stride(self, ty: Type) -> u64 {
        if is::sized(ty) { api::LLVMABISizeOfType(self.layout, ty) } else { 0 }
    }

    /// The bytes that a load or store touches.
    pub fn store_size(self, ty: Type) -> u64 {
        api::LLVMStoreSizeOfType(self.layout, ty)
    }

    pub(crate) fn alignment(self, ty: Type) -> u32 {
        api::LLVMABIAlignmentOfType(self.layout, ty)
    }

    pub(crate) fn field_offset(self, ty: Type, index: u32) -> u64 {
        api::LLVMOffsetOfElement(self.layout, ty, index)
    }
}
