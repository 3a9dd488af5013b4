//! The variables and types of the source in full, as a debugger shows them.
//!
//! [`super::DebugInfo`] has the little that naming a race needs. These tables are much larger, so
//! a program has them only if it was loaded for a debugger.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{FileId, FunctionId, GlobalId, LocationId, ScopeId, Slot, index};

index!(
    /// An entry of [`Declarations::types`].
    TypeRef
);

impl TypeRef {
    pub const VOID: TypeRef = TypeRef(0);
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Declarations {
    /// The first is `void`.
    pub types: Vec<SourceType>,
    /// In the order of their functions, and then of their first mention.
    pub locals: Vec<Local>,
    pub statics: Vec<Static>,
    /// For each scope the one around it, up to its function's.
    pub outer_scopes: Vec<Option<ScopeId>>,
    /// What each function returns.
    pub results: Vec<(FunctionId, TypeRef)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceType {
    /// Empty if it has none of its own.
    pub name: String,
    /// In bytes. Zero for an alias, an array, and a record that is only declared.
    pub size: u64,
    pub kind: Kind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Kind {
    Void,
    Boolean,
    Integer {
        is_signed: bool,
    },
    Character {
        is_signed: bool,
    },
    Float,
    Enumeration(Vec<(String, i128)>),
    Pointer(TypeRef),
    Reference(TypeRef),
    /// With its length, if that is a constant.
    Array(TypeRef, Option<u64>),
    Record(Record),
    /// A `typedef`, or a qualifier if it has no name.
    Alias(TypeRef),
    Function,
    /// One that only has bytes to show, such as a complex number.
    Opaque,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub is_union: bool,
    pub fields: Vec<Field>,
    /// The first type among its template arguments.
    pub argument: Option<TypeRef>,
    /// Of a Rust enum, which has one of `fields` at a time.
    pub variants: Option<Variants>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variants {
    pub discriminant: Option<Field>,
    /// For each field, the discriminant that selects it. `None` stands for all others.
    pub values: Vec<Option<i128>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    /// Empty for a base class, and for an anonymous struct or union.
    pub name: String,
    pub ty: TypeRef,
    pub bit_offset: u64,
    /// The width of a bit-field.
    pub bits: Option<u8>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Local {
    pub name: String,
    pub ty: TypeRef,
    /// The function whose code has it, which differs from its scope's if that was inlined.
    pub function: FunctionId,
    pub scope: ScopeId,
    pub inlined_at: Option<LocationId>,
    /// Which parameter it is, counted from 1.
    pub parameter: Option<u32>,
    /// Where it is while the frame is at these sites. Elsewhere it is optimised out.
    pub homes: Vec<(Range<u32>, Home)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Home {
    Constant(u64),
    /// In the slots from this one on, or where the hops lead from there.
    Slot(Slot, Vec<Hop>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hop {
    /// To where the pointer that is here points.
    Follow,
    /// This many bytes on.
    Offset(u64),
}

/// A global, or a function's `static`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Static {
    /// With its namespaces and classes.
    pub name: String,
    pub ty: TypeRef,
    pub global: GlobalId,
    pub file: FileId,
    /// Where it can be seen, if not everywhere.
    pub scope: Option<ScopeId>,
}
