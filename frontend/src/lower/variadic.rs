//! Where x86-64 passes each argument, which is where `va_arg` looks for it.

use forebode_engine::number::FloatFormat;
use forebode_engine::program::VariadicArgument as Area;

use super::shape;
use crate::llvm::{Type, TypeKind};

/// The offsets of the next free places in a variadic function's area.
pub(super) struct Placement {
    integer: u32,
    vector: u32,
    stack: u32,
}

impl Placement {
    pub fn new() -> Placement {
        Placement { integer: 0, vector: Area::INTEGERS_END, stack: Area::STACK_START }
    }

    /// The offsets of the next integer and vector registers.
    pub fn free_registers(&self) -> [u8; 2] {
        [self.integer as u8, self.vector as u8]
    }

    pub fn in_register(&mut self, ty: Type) -> Option<u32> {
        let (next, size, end) = match ty.kind() {
            TypeKind::Float(FloatFormat::X87) => return None,
            TypeKind::Float(_) | TypeKind::Vector(..) => (&mut self.vector, 16, Area::VECTORS_END),
            _ => (&mut self.integer, 8 * shape::words(ty), Area::INTEGERS_END),
        };
        (*next + size <= end).then(|| std::mem::replace(next, *next + size))
    }

    pub fn on_stack(&mut self, size: u64, align: u32) -> Option<u32> {
        let start = self.stack.checked_next_multiple_of(align.max(8))?;
        self.stack = start.checked_add(size.try_into().ok()?)?;
        Some(start)
    }
}
