//! Variadic arguments, as x86-64's `va_list` finds them. One object holds the registers that a
//! native function would save, the offsets at which a new list starts, and the arguments on the stack.

use super::Interpreter;
use crate::access::AccessKind;
use crate::fault::Fault;
use crate::observer::Observer;
use crate::program::{CallSite, VariadicArgument};
use crate::symbolic::Bytes;

const OFFSETS_START: u32 = VariadicArgument::VECTORS_END;

impl<O: Observer + ?Sized> Interpreter<'_, O> {
    pub(super) fn pack_variadic(&self, call: &CallSite) -> Result<Bytes, Fault> {
        let offsets = call.first_free_registers.map(|offset| u32::from(offset).to_le_bytes());
        let mut parts = vec![(OFFSETS_START, Bytes::from(offsets.concat()))];
        for argument in &call.variadic {
            let slots = &call.arguments[argument.first as usize..];
            if argument.is_indirect {
                let contents = self.bus.peek(self.get(slots[0]), argument.size.into())?;
                parts.push((argument.offset, contents));
            } else {
                let offsets = (argument.offset..argument.offset + argument.size).step_by(8);
                let words = slots.iter().map(|&slot| Bytes::of_value(&self.value(slot), 8));
                parts.extend(offsets.zip(words));
            }
        }
        parts.sort_by_key(|part| part.0);
        let mut area = Bytes::default();
        for (offset, contents) in parts {
            area.data.resize(area.len().max(offset as usize), 0);
            area.append(&contents);
        }
        let size = area.len().max(VariadicArgument::STACK_START as usize);
        area.data.resize(size.next_multiple_of(8), 0);
        Ok(area)
    }

    pub(super) fn start_variadic(&mut self, list: u64) -> Result<(), Fault> {
        let area = self.thread.objects.get(self.thread.top().first_object as usize);
        let area = area.map_or(0, |area| area.base);
        let mut fields = self.bus.peek(area + u64::from(OFFSETS_START), 8)?;
        let pointers = [area + u64::from(VariadicArgument::STACK_START), area];
        fields.append(&pointers.map(u64::to_le_bytes).concat().into());
        self.bus.write(self.actor(), AccessKind::Write, list, &fields)
    }
}
