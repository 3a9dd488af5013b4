//! What a value consists of. The common containers of C++ and Rust are opened, since their own
//! members say little.

use anyhow::{Context, Result, bail};
use forebode_engine::program::declarations::{Field, Kind, Record, TypeRef};

use super::{Place, Scene, Value};

/// How far into base classes and wrappers a member is looked for.
const MAX_NESTING: u32 = 12;

pub enum Parts {
    /// A scalar or a pointer.
    None,
    /// With the name of the variant, for a Rust enum.
    Fields(Option<String>, Vec<(String, Value)>),
    /// The first, and how many there are.
    Elements(Value, u64),
    /// The same for a string that knows its length.
    Text(Value, u64),
}

impl Scene<'_> {
    pub fn parts(&self, value: &Value) -> Result<Parts> {
        let value = self.referent(value.clone())?;
        let ty = self.types.resolve(value.ty);
        Ok(match &ty.kind {
            &Kind::Array(element, Some(length)) => {
                Parts::Elements(Value::new(element, value.place), length)
            }
            Kind::Record(record) => match self.container(&value, &ty.name, record).transpose()? {
                Some(parts) => parts,
                None if record.variants.is_some() => {
                    let variant = self.variant(&value, record)?;
                    let fields = self.fields(&self.field(&value, variant), 0);
                    Parts::Fields(Some(variant.name.clone()), fields)
                }
                None => Parts::Fields(None, self.fields(&value, 0)),
            },
            _ => Parts::None,
        })
    }

    /// A reference stands for its object.
    pub(super) fn referent(&self, value: Value) -> Result<Value> {
        match self.types.resolve(value.ty).kind {
            Kind::Reference(target) => Ok(Value::new(target, Place::Memory(self.word(&value)?))),
            _ => Ok(value),
        }
    }

    pub fn element(&self, first: &Value, index: i128) -> Value {
        let offset = self.types.size(first.ty).wrapping_mul(index as u64);
        Value::new(first.ty, first.place.plus(offset))
    }

    /// What a pointer or a smart pointer points at, or an array's first element.
    pub fn target(&self, value: &Value) -> Result<Value> {
        let ty = self.types.resolve(value.ty);
        let inner = match (&ty.kind, ty.name.split('<').next().unwrap_or_default()) {
            (&Kind::Pointer(target), _) => {
                return Ok(Value::new(target, Place::Memory(self.word(value)?)));
            }
            (&Kind::Array(element, _), _) => return Ok(Value::new(element, value.place.clone())),
            (Kind::Record(_), "unique_ptr") => self.buried_pointer(value, "_M_head_impl"),
            (Kind::Record(_), "shared_ptr" | "weak_ptr") => self.buried_pointer(value, "_M_ptr"),
            (Kind::Record(_), "NonNull") => self.buried_pointer(value, "pointer"),
            (Kind::Record(_), "Arc" | "Rc") => {
                let pointer = self.buried_pointer(value, "pointer");
                let block = self.target(&pointer.context("its target has no fixed size")?)?;
                return self.member(&block, "data").or_else(|_| self.member(&block, "value"));
            }
            _ => None,
        };
        let not_one =
            || format!("a value of the type `{}` is no pointer", self.types.name(value.ty));
        self.target(&inner.with_context(not_one)?)
    }

    /// As in gdb, `.` and `->` both go through pointers.
    pub(super) fn member(&self, value: &Value, name: &str) -> Result<Value> {
        let mut object = value.clone();
        for _ in 0..MAX_NESTING {
            object = self.referent(object)?;
            let fields = match self.parts(&object) {
                Ok(Parts::Fields(_, fields)) => fields,
                _ => self.fields(&object, 0),
            };
            if let Some((_, member)) = fields.into_iter().find(|(own, _)| own == name) {
                return Ok(member);
            }
            let is_pointer = matches!(self.types.resolve(object.ty).kind, Kind::Pointer(_));
            match self.target(&object) {
                Ok(target) => object = target,
                Err(error) if is_pointer => return Err(error),
                Err(_) => break,
            }
        }
        bail!("`{}` has no member `{name}`", self.types.name(object.ty))
    }

    fn field(&self, record: &Value, field: &Field) -> Value {
        let bits = field.bits.map(|width| ((field.bit_offset % 8) as u8, width));
        Value { ty: field.ty, place: record.place.plus(field.bit_offset / 8), bits }
    }

    /// With those of base classes and anonymous members in their places.
    fn fields(&self, value: &Value, nesting: u32) -> Vec<(String, Value)> {
        let ty = self.types.resolve(value.ty);
        let (Kind::Record(record), ..MAX_NESTING) = (&ty.kind, nesting) else { return Vec::new() };
        let opened = record.fields.iter().flat_map(|field| {
            let value = self.field(value, field);
            // Rust calls the fields of a tuple `__0`, `__1` and so on.
            let number = field.name.strip_prefix("__").filter(|rest| rest.parse::<u32>().is_ok());
            match field.name.is_empty() {
                true => self.fields(&value, nesting + 1),
                false => vec![(number.unwrap_or(&field.name).to_owned(), value)],
            }
        });
        opened.collect()
    }

    fn variant<'r>(&self, value: &Value, record: &'r Record) -> Result<&'r Field> {
        let variants = record.variants.as_ref().context("it has no variants")?;
        let tag = variants.discriminant.as_ref().map(|field| self.raw(&self.field(value, field)));
        let selects =
            |number: i128, (tag, width): (u128, u32)| (number as u128 ^ tag) << (128 - width) == 0;
        let tag = tag.transpose()?;
        let exact = variants
            .values
            .iter()
            .position(|own| own.zip(tag).is_some_and(|(n, tag)| selects(n, tag)));
        let found = exact.or_else(|| variants.values.iter().position(Option::is_none));
        found.map(|index| &record.fields[index]).context("it holds no valid variant")
    }

    /// The pointer of this name, however deep in `value`.
    fn buried_pointer(&self, value: &Value, name: &str) -> Option<Value> {
        let mut layer = self.fields(value, 0);
        for _ in 0..MAX_NESTING {
            let is_it = |(own, field): &&(String, Value)| {
                own == name && matches!(self.types.resolve(field.ty).kind, Kind::Pointer(_))
            };
            if let Some((_, pointer)) = layer.iter().find(is_it) {
                return Some(pointer.clone());
            }
            layer = layer.iter().flat_map(|(_, field)| self.fields(field, 0)).collect();
        }
        None
    }

    /// `None` if it is none of the library's, or is not laid out as we know it.
    fn container(&self, value: &Value, name: &str, record: &Record) -> Option<Result<Parts>> {
        let own = |value: &Value, name: &str| {
            self.fields(value, 0).into_iter().find(|field| field.0 == name).map(|field| field.1)
        };
        let bytes = self.types.built_in("char");
        let (pointer, length, element): (Value, Value, Option<TypeRef>) = match name {
            // The library defines this class, so most programs only declare it.
            _ if name.starts_with("basic_string<char,") => {
                let word = |at| Value::new(self.types.pointer_to(bytes), value.place.plus(at));
                (word(0), word(8), None)
            }
            _ if name.starts_with("vector<") => {
                let start = self.buried_pointer(value, "_M_start")?;
                let finish = self.buried_pointer(value, "_M_finish")?;
                return Some(self.target(&start).and_then(|first| {
                    let size = self.word(&finish)?.wrapping_sub(self.word(&start)?);
                    let count = size / self.types.size(first.ty).max(1);
                    Ok(Parts::Elements(first, count))
                }));
            }
            _ if name.starts_with("Vec<") => {
                (self.buried_pointer(value, "pointer")?, own(value, "len")?, Some(record.argument?))
            }
            "String" => {
                (self.buried_pointer(value, "pointer")?, own(&own(value, "vec")?, "len")?, None)
            }
            "&str" | "&mut str" => (own(value, "data_ptr")?, own(value, "length")?, None),
            _ if name.starts_with(['&', '*']) || name.starts_with("alloc::boxed::Box<[") => {
                let pointer = own(value, "data_ptr")?;
                let Kind::Pointer(element) = self.types.resolve(pointer.ty).kind else {
                    return None;
                };
                (pointer, own(value, "length")?, Some(element))
            }
            _ => return None,
        };
        Some(self.word(&pointer).and_then(|address| {
            let first = Value::new(element.unwrap_or(bytes), Place::Memory(address));
            let parts = if element.is_some() { Parts::Elements } else { Parts::Text };
            Ok(parts(first, self.word(&length)?))
        }))
    }
}
