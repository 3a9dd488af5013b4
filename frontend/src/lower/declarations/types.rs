//! Source types with their names, signs, enumerators and variants.

use forebode_engine::program::declarations::{Field, Kind, Record, SourceType, TypeRef, Variants};
use rustc_hash::FxHashMap;

use crate::llvm::Metadata;
use crate::lower::debug::tag;

const ENUMERATION: u16 = 0x04;
const SUBROUTINE: u16 = 0x15;
const BASE: u16 = 0x24;
const VARIANT_PART: u16 = 0x33;

const VIRTUAL: i32 = 1 << 5;
const STATIC_MEMBER: i32 = 1 << 12;
const BIT_FIELD: i32 = 1 << 19;

pub(super) struct Types {
    all: Vec<SourceType>,
    known: FxHashMap<Metadata, TypeRef>,
    /// Types that have a number and no kind yet. Chains of pointers are too long for recursion.
    pending: Vec<Metadata>,
}

impl Default for Types {
    fn default() -> Types {
        let void = SourceType { name: "void".to_owned(), size: 0, kind: Kind::Void };
        Types { all: vec![void], known: FxHashMap::default(), pending: Vec::new() }
    }
}

impl Types {
    pub fn number(&mut self, ty: Option<Metadata>) -> TypeRef {
        let Some(ty) = ty else { return TypeRef::VOID };
        if let Some(&known) = self.known.get(&ty) {
            return known;
        }
        let number = self.add(ty.type_name(), ty.bit_size() / 8, Kind::Opaque);
        self.known.insert(ty, number);
        self.pending.push(ty);
        number
    }

    pub fn finish(mut self) -> Vec<SourceType> {
        while let Some(ty) = self.pending.pop() {
            let (number, kind) = (self.known[&ty], self.kind(ty));
            self.all[number.index()].kind = kind;
        }
        self.all
    }

    fn add(&mut self, name: String, size: u64, kind: Kind) -> TypeRef {
        self.all.push(SourceType { name, size, kind });
        TypeRef(self.all.len() as u32 - 1)
    }

    fn kind(&mut self, ty: Metadata) -> Kind {
        let mut base = || self.number(ty.base_type());
        match ty.tag() {
            BASE => scalar(&ty.property::<String>("encoding").unwrap_or_default()),
            ENUMERATION => Kind::Enumeration(ty.enumerators().collect()),
            SUBROUTINE => Kind::Function,
            tag::POINTER => Kind::Pointer(base()),
            tag::REFERENCE | tag::RVALUE_REFERENCE => Kind::Reference(base()),
            tag::ARRAY => {
                let (element, lengths) = (base(), ty.dimensions());
                let row = lengths.iter().skip(1).rfold(element, |element, &length| {
                    self.add(String::new(), 0, Kind::Array(element, length))
                });
                Kind::Array(row, lengths.first().copied().flatten())
            }
            tag::STRUCT | tag::CLASS | tag::UNION => Kind::Record(self.record(ty)),
            other if tag::TRANSPARENT.contains(&other) => Kind::Alias(base()),
            _ => Kind::Opaque,
        }
    }

    fn record(&mut self, ty: Metadata) -> Record {
        let members = ty.members();
        let variant_part = members.iter().copied().find(|member| member.tag() == VARIANT_PART);
        let members = variant_part.map_or(members, Metadata::members);
        // A virtual base has no fixed offset.
        let is_field = |member: &&Metadata| {
            matches!(member.tag(), tag::MEMBER | tag::INHERITANCE)
                && member.flags() & (STATIC_MEMBER | VIRTUAL) == 0
        };
        let members = members.iter().filter(is_field);
        Record {
            is_union: ty.tag() == tag::UNION,
            fields: members.clone().map(|&member| self.field(member)).collect(),
            argument: ty.first_type_argument().map(|argument| self.number(Some(argument))),
            variants: variant_part.map(|part| Variants {
                discriminant: part.discriminant().map(|member| self.field(member)),
                values: members.map(|member| member.property("extraData")).collect(),
            }),
        }
    }

    fn field(&mut self, member: Metadata) -> Field {
        Field {
            name: member.type_name(),
            ty: self.number(member.base_type()),
            bit_offset: member.bit_offset(),
            bits: (member.flags() & BIT_FIELD != 0).then_some(member.bit_size() as u8),
        }
    }
}

fn scalar(encoding: &str) -> Kind {
    match encoding.trim_start_matches("DW_ATE_") {
        "boolean" => Kind::Boolean,
        "signed" => Kind::Integer { is_signed: true },
        "unsigned" => Kind::Integer { is_signed: false },
        "signed_char" => Kind::Character { is_signed: true },
        "unsigned_char" | "UTF" => Kind::Character { is_signed: false },
        "float" => Kind::Float,
        _ => Kind::Opaque,
    }
}
