//! Values as text, in gdb's notation.

use anyhow::Result;
use forebode_engine::memory::{Object, Origin};
use forebode_engine::program::declarations::{Kind, TypeRef};
use forebode_engine::program::{Callee, demangle};

use super::{Number, Parts, Place, Scene, Value};

/// The most elements or characters that are shown of one array or string.
const MAX_ELEMENTS: u64 = 200;
/// So many equal elements are shown once.
const MIN_REPEATS: u64 = 10;
/// The most values that are shown inside one.
const MAX_VALUES: usize = 2000;
const MAX_DEPTH: u32 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Natural,
    /// Structs and arrays are left out, as in the heading of a frame.
    Brief,
    /// One of gdb's letters for integers.
    Radix(char),
}

impl Style {
    pub const LETTERS: &str = "xdutoc";
}

struct Painter<'p> {
    scene: &'p Scene<'p>,
    style: Style,
    values_left: usize,
}

impl Scene<'_> {
    /// What cannot be read says so in its place.
    pub fn show(&self, value: &Value, style: Style) -> String {
        Painter { scene: self, style, values_left: MAX_VALUES }.part(value, 0)
    }

    /// For `print`: a pointer has its type before it, and a value that cannot be read is an error.
    pub fn show_alone(&self, value: &Value, style: Style) -> Result<String> {
        if !matches!(value.place, Place::OptimisedOut | Place::Pieces(_)) {
            self.read(&value.place, self.extent(value).min(1))?;
        }
        let shown = self.show(value, style);
        Ok(match self.types.resolve(value.ty).kind {
            Kind::Pointer(target) if style == Style::Natural && !self.is_letter(target) => {
                format!("({}) {shown}", self.types.name(value.ty))
            }
            _ => shown,
        })
    }

    fn is_letter(&self, ty: TypeRef) -> bool {
        let ty = self.types.resolve(ty);
        matches!(ty.kind, Kind::Character { .. }) && ty.size == 1
    }

    /// What is at an address, if that has a name or is gone.
    fn label(&self, address: u64) -> Option<String> {
        let (program, memory) = (self.program(), self.run.memory_for(self.thread, address));
        match (program.callee_at(address), memory.object_at(address)) {
            (Some(Callee::Function(id)), _) => Some(demangle(&program.function(id).name)),
            (Some(Callee::External(id)), _) => Some(demangle(&program.externals[id.index()])),
            (_, Some(_)) if memory.live_object_at(address).is_none() => Some("freed".to_owned()),
            (_, Some(Object { origin: Origin::Global(id), base, .. })) => {
                let global = &program.globals[id.index()];
                let offset = Some(address - base).filter(|&offset| offset > 0);
                let offset = offset.map(|offset| format!("+{offset}")).unwrap_or_default();
                let is_literal = global.ty.is_none() || global.name.starts_with('.');
                (!is_literal).then(|| format!("{}{offset}", global.name))
            }
            _ => None,
        }
    }

    /// The letters up to a zero, to the end of the object, or to the `limit`.
    fn c_string(&self, place: &Place, limit: u64) -> Result<String> {
        self.read(place, limit.min(1))?;
        let bytes = (0..limit.min(MAX_ELEMENTS + 1)).map(|at| self.read(&place.plus(at), 1));
        let bytes: Vec<u8> =
            bytes.map_while(Result::ok).flatten().take_while(|&b| b != 0).collect();
        Ok(shortened(&bytes))
    }
}

impl Painter<'_> {
    fn part(&mut self, value: &Value, depth: u32) -> String {
        if self.values_left == 0 || depth > MAX_DEPTH {
            return "...".to_owned();
        }
        self.values_left -= 1;
        match value.place {
            Place::OptimisedOut => "<optimised out>".to_owned(),
            _ => self.whole(value, depth).unwrap_or_else(|error| format!("<{error}>")),
        }
    }

    fn whole(&mut self, value: &Value, depth: u32) -> Result<String> {
        let scene = self.scene;
        let value = scene.referent(value.clone())?;
        Ok(match scene.parts(&value)? {
            Parts::None => self.scalar(&value)?,
            Parts::Text(first, length) => {
                shortened(&scene.read(&first.place, length.min(MAX_ELEMENTS + 1))?)
            }
            _ if self.style == Style::Brief => "...".to_owned(),
            Parts::Elements(first, length) if self.is_text(&first, length) => {
                scene.c_string(&first.place, length)?
            }
            Parts::Elements(first, length) => self.elements(&first, length, depth),
            Parts::Fields(Some(variant), fields) if fields.is_empty() => variant,
            Parts::Fields(variant, fields) => {
                let is_tuple = fields.first().is_some_and(|(name, _)| name == "0");
                let shown = fields.iter().map(|(name, field)| match self.part(field, depth + 1) {
                    shown if is_tuple => shown,
                    shown => format!("{name} = {shown}"),
                });
                let shown = shown.collect::<Vec<_>>().join(", ");
                match variant {
                    variant if is_tuple => format!("{}({shown})", variant.unwrap_or_default()),
                    Some(variant) => format!("{variant} {{{shown}}}"),
                    None => format!("{{{shown}}}"),
                }
            }
        })
    }

    /// Whether showing it up to its first zero hides nothing.
    fn is_text(&self, first: &Value, length: u64) -> bool {
        let hides_nothing =
            |bytes: Vec<u8>| bytes.iter().skip_while(|&&byte| byte != 0).all(|&byte| byte == 0);
        self.style == Style::Natural
            && self.scene.is_letter(first.ty)
            && self.scene.read(&first.place, length).is_ok_and(hides_nothing)
    }

    fn elements(&mut self, first: &Value, length: u64, depth: u32) -> String {
        let scene = self.scene;
        if self.style == Style::Natural
            && scene.is_letter(first.ty)
            && let Ok(bytes) = scene.read(&first.place, length.min(MAX_ELEMENTS + 1))
        {
            return shortened(&bytes);
        }
        let bytes_of = |index: u64| scene.capture(&scene.element(first, index.into())).ok();
        let (mut shown, mut index) = (Vec::new(), 0);
        while index < length && (shown.len() as u64) < MAX_ELEMENTS && self.values_left > 0 {
            let text = self.part(&scene.element(first, index.into()), depth + 1);
            let Some(bytes) = bytes_of(index) else {
                shown.push(text);
                index += 1;
                break;
            };
            let is_same = |other: &u64| bytes_of(*other).as_ref() == Some(&bytes);
            let equal = match bytes.is_empty() {
                true => length - index,
                false => (index..length).take_while(is_same).count() as u64,
            };
            let repeats = if equal >= MIN_REPEATS { equal } else { 1 };
            shown.push(if repeats > 1 {
                format!("{text} <repeats {repeats} times>")
            } else {
                text
            });
            index += repeats;
        }
        format!("{{{}{}}}", shown.join(", "), if index < length { "..." } else { "" })
    }

    fn scalar(&self, value: &Value) -> Result<String> {
        let (scene, ty) = (self.scene, self.scene.types.resolve(value.ty));
        let number = match (&ty.kind, &value.place) {
            (&Kind::Array(element, _), &Place::Memory(address)) => {
                return Ok(self.pointer(address, element));
            }
            (Kind::Void | Kind::Function | Kind::Opaque | Kind::Alias(_) | Kind::Array(..), _) => {
                let bytes = scene.read(&value.place, ty.size.min(MAX_ELEMENTS))?;
                let bytes: String = bytes.iter().map(|byte| format!(" {byte:02x}")).collect();
                return Ok(format!("<{}{bytes}>", scene.types.name(value.ty)));
            }
            _ => match scene.number(value)? {
                Number::Float(number) if ty.size == 4 => return Ok(float(number as f32)),
                Number::Float(number) => return Ok(float(number)),
                Number::Integer(number) => number,
            },
        };
        let (bits, width) = scene.raw(value)?;
        Ok(match (self.style, &ty.kind) {
            (Style::Radix('x'), _) => format!("{bits:#x}"),
            (Style::Radix('o'), _) => format!("0{bits:o}"),
            (Style::Radix('t'), _) => format!("{bits:b}"),
            (Style::Radix('d'), _) => {
                ((bits << (128 - width)) as i128 >> (128 - width)).to_string()
            }
            (Style::Radix('c'), _) => letter(number, bits as u8 as u32, 1),
            (Style::Radix(_), _) | (_, Kind::Integer { is_signed: false }) => bits.to_string(),
            (_, Kind::Boolean) => (number != 0).to_string(),
            (_, Kind::Character { .. }) => letter(number, bits as u32, ty.size),
            (_, &Kind::Pointer(target)) => self.pointer(bits as u64, target),
            (_, Kind::Enumeration(all)) => (all.iter().find(|(_, own)| *own == number))
                .map_or_else(|| number.to_string(), |(name, _)| name.clone()),
            _ => number.to_string(),
        })
    }

    fn pointer(&self, address: u64, target: TypeRef) -> String {
        let label = self.scene.label(address).map(|label| format!(" <{label}>"));
        let text = self.scene.is_letter(target).then(|| {
            Some(format!(" {}", self.scene.c_string(&Place::Memory(address), u64::MAX).ok()?))
        });
        format!("{address:#x}{}{}", label.unwrap_or_default(), text.flatten().unwrap_or_default())
    }
}

/// The shortest that reads back the same.
fn float(number: impl std::fmt::Debug) -> String {
    format!("{number:?}").trim_end_matches(".0").to_owned()
}

fn letter(number: i128, code: u32, size: u64) -> String {
    match char::from_u32(code).filter(|letter| size > 1 || letter.is_ascii()) {
        Some(letter) if !letter.is_control() || matches!(letter, '\n' | '\r' | '\t') => {
            format!("{number} {letter:?}")
        }
        _ => format!("{number} '\\{code:03o}'"),
    }
}

fn shortened(bytes: &[u8]) -> String {
    match bytes.split_at_checked(MAX_ELEMENTS as usize) {
        Some((start, [_, ..])) => quote(start) + "...",
        _ => quote(bytes),
    }
}

/// As a literal of C.
pub fn quote(bytes: &[u8]) -> String {
    let octal = |bytes: &[u8]| bytes.iter().map(|byte| format!("\\{byte:03o}")).collect::<String>();
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for letter in chunk.valid().chars() {
            match letter {
                '"' | '\\' | '\n' | '\r' | '\t' => text.extend(letter.escape_default()),
                _ if letter.is_control() => text += &octal(letter.to_string().as_bytes()),
                _ => text.push(letter),
            }
        }
        text += &octal(chunk.invalid());
    }
    format!("\"{text}\"")
}
