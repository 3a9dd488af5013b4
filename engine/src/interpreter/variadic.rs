//! Variadic arguments, as x86-64's `va_list` finds them.

use super::Interpreter;
use crate::fault::Fault;
use crate::observer::{AccessKind, Observer};
use crate::program::CallSite;
use crate::symbolic::Bytes;

/// The offsets that make an x86-64 `va_list` take every argument from its overflow area.
const VA_LIST_REGISTERS_USED: [u32; 2] = [48, 176];

impl<O: Observer + ?Sized> Interpreter<'_, O> {
    pub(super) fn pack_variadic(&self, call: &CallSite) -> Result<Bytes, Fault> {
        let mut area = Bytes::default();
        for argument in &call.variadic {
            area.data.resize(area.len().next_multiple_of(argument.align as usize), 0);
            let words = call.arguments[argument.first as usize..].iter().map(|&s| self.value(s));
            for word in words.take(if argument.is_indirect {
                1
            } else {
                argument.size.div_ceil(8) as usize
            }) {
                area.append(&if argument.is_indirect {
                    self.bus.peek(word.word, argument.size.into())?
                } else {
                    Bytes::of_value(&word, 8)
                });
            }
        }
        area.data.resize(area.len().next_multiple_of(8), 0);
        Ok(area)
    }

    pub(super) fn start_variadic(&mut self, list: u64) -> Result<(), Fault> {
        let area = self.thread.objects.get(self.thread.top().first_object as usize);
        let offsets = VA_LIST_REGISTERS_USED.map(u32::to_le_bytes).concat();
        let pointers = [area.map_or(0, |area| area.base), 0].map(u64::to_le_bytes).concat();
        self.bus.write(self.actor(), AccessKind::Write, list, &[offsets, pointers].concat().into())
    }
}
