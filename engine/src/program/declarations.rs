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
    /// Also what a missing type stands for.
    pub const VOID: TypeRef = TypeRef(0);
}

/// The tables from which a debugger finds a name and shows its value.
#[derive(Debug, Serialize, Deserialize)]
pub struct Declarations {
    /// The first is `void`.
    pub types: Vec<SourceType>,
    /// In the order of their functions, and then of their first mention.
    pub locals: Vec<Local>,
    /// The variables that live as long as the program or a thread does.
    pub statics: Vec<Static>,
    /// For each scope the one around it, up to its function's.
    pub outer_scopes: Vec<Option<ScopeId>>,
    /// What each function returns.
    pub results: Vec<(FunctionId, TypeRef)>,
}

/// A type as the source declares it, typedefs included.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceType {
    /// Empty if it has none of its own.
    pub name: String,
    /// In bytes. Zero for an alias, an array, and a record that is only declared.
    pub size: u64,
    /// Says how its bytes are shown.
    pub kind: Kind,
}

/// The sorts of type that a debugger shows differently.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Kind {
    /// It has no values.
    Void,
    /// Shown as `true` or `false`.
    Boolean,
    /// Its width is the type's size.
    Integer {
        /// Whether its top bit is a sign.
        is_signed: bool,
    },
    /// An integer that is also shown as a letter, and whose arrays are text.
    Character {
        /// Plain `char` is signed on x86-64.
        is_signed: bool,
    },
    /// Its format follows from the type's size and name.
    Float,
    /// With the name and the value of each enumerator.
    Enumeration(Vec<(String, i128)>),
    /// With its target.
    Pointer(TypeRef),
    /// A pointer that the source uses as if it were its target.
    Reference(TypeRef),
    /// With its length, if that is a constant.
    Array(TypeRef, Option<u64>),
    /// A structure, a class, a union or a Rust enum.
    Record(Record),
    /// A `typedef`, or a qualifier if it has no name.
    Alias(TypeRef),
    /// What a function pointer points to. Its signature is not kept.
    Function,
    /// One that only has bytes to show, such as a complex number.
    Opaque,
}

/// The parts of a [`Kind::Record`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// If so, all fields start at the same byte.
    pub is_union: bool,
    /// Base classes too, but no static members.
    pub fields: Vec<Field>,
    /// The first type among its template arguments.
    pub argument: Option<TypeRef>,
    /// Of a Rust enum, which has one of `fields` at a time.
    pub variants: Option<Variants>,
}

/// How to tell which variant of a Rust enum a value is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variants {
    /// Where the tag is. An enum with one variant has none.
    pub discriminant: Option<Field>,
    /// For each field, the discriminant that selects it. `None` stands for all others.
    pub values: Vec<Option<i128>>,
}

/// A part of a record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    /// Empty for a base class, and for an anonymous struct or union.
    pub name: String,
    /// As declared, even for a bit-field.
    pub ty: TypeRef,
    /// From the start of the record. It is in bits for the sake of bit-fields.
    pub bit_offset: u64,
    /// The width of a bit-field.
    pub bits: Option<u8>,
}

/// A local or a parameter. One that was inlined has an entry for each call.
#[derive(Debug, Serialize, Deserialize)]
pub struct Local {
    /// As the source spells it. An inner scope may have another of this name.
    pub name: String,
    /// As declared.
    pub ty: TypeRef,
    /// The function whose code has it, which differs from its scope's if that was inlined.
    pub function: FunctionId,
    /// The block in which its name can be seen.
    pub scope: ScopeId,
    /// The call that this entry is for.
    pub inlined_at: Option<LocationId>,
    /// Which parameter it is, counted from 1.
    pub parameter: Option<u32>,
    /// Where it is while the frame is at these sites. Elsewhere it is optimised out.
    pub homes: Vec<(Range<u32>, Home)>,
}

/// Where the value of a local is, over some stretch of code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Home {
    /// The optimiser knows it, and has kept it nowhere.
    Constant(u64),
    /// In the slots from this one on, or where the hops lead from there.
    Slot(Slot, Vec<Hop>),
    /// Only these of its bytes are there. The others have homes of their own, or none.
    Piece(Range<u64>, Box<Home>),
}

/// One step from a slot towards the bytes of a variable.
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
    /// As declared.
    pub ty: TypeRef,
    /// Has its address.
    pub global: GlobalId,
    /// Where it is declared, which tells `static` variables of one name apart.
    pub file: FileId,
    /// Where it can be seen, if not everywhere.
    pub scope: Option<ScopeId>,
}
