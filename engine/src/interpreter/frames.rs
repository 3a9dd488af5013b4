//! Calls, returns, unwinding, and locals in memory.

use super::Interpreter;
use crate::fault::{Fault, ViolationKind};
use crate::memory::Object;
use crate::memory::layout::NULL_END;
use crate::observer::{Observer, Release};
use crate::program::{CallSite, Callee, FunctionId, Op, Slot};
use crate::symbolic::Value;

impl<O: Observer + ?Sized> Interpreter<'_, O> {
    #[inline(always)]
    pub(super) fn resolve(&mut self, callee: Callee) -> Option<Callee> {
        let Callee::Pointer(slot) = callee else { return Some(callee) };
        let (pointer, site) = (self.value(slot), self.site());
        if let Some(shadow) = &mut self.bus.shadow {
            shadow.pin(&pointer, site);
        }
        self.bus.program.callee_at(pointer.word)
    }

    #[cold]
    pub(super) fn bad_callee(&self, callee: Callee) -> Fault {
        let address = if let Callee::Pointer(slot) = callee { self.get(slot) } else { 0 };
        invalid_call(address)
    }

    pub(super) fn value(&self, slot: Slot) -> Value {
        let index = self.thread.locate(slot);
        Value {
            word: self.thread.slots[index],
            term: self.thread.terms.get(index).cloned().flatten(),
        }
    }

    pub(super) fn call(&mut self, id: FunctionId, call: &CallSite) -> Result<(), Fault> {
        let function = self.bus.program.function(id);
        let variadic = function.is_variadic.then(|| self.pack_variadic(call)).transpose()?;
        let unwritten = match self.thread.has_unwritten_slots() {
            true => self.pass_unwritten(call, function.parameters)?,
            false => Vec::new(),
        };
        self.push_frame(id, &call.arguments)?;
        for (slot, bits) in Slot::FIRST_PARAMETER.span(function.parameters).zip(unwritten) {
            self.thread.set_unwritten_bits(slot, bits);
        }
        if let Some(bytes) = variadic {
            // The area is the frame's first object, which is where `start_variadic` looks.
            let area = self.allocate_local(bytes.len() as u64, 16)?;
            self.bus.poke(area, &bytes)?;
        }
        Ok(())
    }

    /// Calls a function on behalf of the environment.
    pub(crate) fn invoke(&mut self, address: u64, arguments: &[u64]) -> Result<(), Fault> {
        let id = match self.bus.program.callee_at(address) {
            Some(Callee::Function(id)) => id,
            Some(Callee::External(id)) => {
                let name = &self.bus.program.externals[id.index()];
                let what = format!("`{name}` is not supported as a callback of the C library");
                return Err(Fault::unsupported(what));
            }
            _ => return Err(invalid_call(address)),
        };
        let count = arguments.len().min(self.bus.program.function(id).parameters as usize);
        self.push_frame(id, &[])?;
        let parameters = self.thread.locate(Slot::FIRST_PARAMETER);
        self.thread.slots[parameters..][..count].copy_from_slice(&arguments[..count]);
        Ok(())
    }

    #[inline(always)]
    fn copy_slot(&mut self, from: usize, to: usize) {
        self.thread.slots[to] = self.thread.slots[from];
        if self.bus.shadow.is_some() {
            self.thread.terms[to] = self.thread.terms[from].clone();
        }
    }

    fn push_frame(&mut self, id: FunctionId, arguments: &[Slot]) -> Result<(), Fault> {
        let (thread, function) = (&mut *self.thread, self.bus.program.function(id));
        let caller = thread.locate(Slot::ZERO);
        thread.enter(self.bus.program, id, arguments).ok_or_else(stack_overflow)?;
        if self.bus.shadow.is_some() {
            let first = thread.locate(Slot::ZERO);
            thread.terms.truncate(first);
            thread.terms.resize(first + function.slots as usize, None);
            for (to, from) in Slot::FIRST_PARAMETER.span(function.parameters).zip(arguments) {
                thread.terms[first + to.index()] = thread.terms[caller + from.index()].clone();
            }
        }
        Ok(())
    }

    pub(super) fn return_from_frame(&mut self, value: Slot, words: u32) {
        let (returned, site) = (self.thread.locate(value), self.site());
        let doubtful = if self.thread.has_unwritten_slots() { words } else { 0 };
        let unwritten =
            Vec::from_iter(value.span(doubtful).map(|own| self.thread.unwritten_bits(own)));
        self.pop_frame();
        let depth = self.thread.frames.len();
        if let Some(pending) = self.thread.pending.last_mut().filter(|call| call.depth == depth) {
            pending.returned = if words > 0 { self.thread.slots[returned] } else { 0 };
            // The environment gets a plain word. This is how an exit status is compared.
            if let Some(shadow) = self.bus.shadow.as_mut().filter(|_| words > 0) {
                let term = self.thread.terms[returned].clone();
                shadow.pin(&Value { word: pending.returned, term }, site);
            }
            return;
        }
        let Op::Call(call) = self.bus.program.op(self.site()) else { return };
        let result = self.thread.locate(call.result);
        for word in 0..call.result_words as usize {
            let from = if word < words as usize { returned + word } else { Slot::ZERO.index() };
            self.copy_slot(from, result + word);
        }
        for (slot, bits) in call.result.span(call.result_words).zip(unwritten) {
            self.thread.set_unwritten_bits(slot, bits);
        }
        self.thread.top_mut().site.0 += 1;
    }

    #[inline(always)]
    fn pop_frame(&mut self) {
        let expiring = self.frame_objects().len();
        if expiring > 0 {
            self.expire(expiring);
        }
        while self.thread.has_unwritten_slots() {
            self.thread.unwritten.pop();
        }
        self.thread.leave(self.bus.program);
    }

    /// Leaves all frames above the lowest `depth`.
    pub(crate) fn unwind_to(&mut self, depth: usize) {
        while self.thread.frames.len() > depth {
            self.pop_frame();
        }
        self.thread.pending.retain(|call| call.depth <= depth);
    }

    /// Ends the locals that the top frame has made since the thread had `count`.
    pub(crate) fn keep_locals(&mut self, count: usize) {
        let kept = count.max(self.thread.top().first_object as usize);
        self.expire(self.thread.objects.len().saturating_sub(kept));
    }

    /// The locals of `main` outlive it, as they do natively until the process is gone.
    #[inline(always)]
    fn frame_objects(&self) -> &[Object] {
        let first = self.thread.top().first_object as usize;
        if self.thread.is_in_main() { &[] } else { &self.thread.objects[first..] }
    }

    /// The locals whose life `op` would end.
    #[inline(always)]
    pub(super) fn expiring_objects(&self, op: &Op) -> &[Object] {
        match *op {
            Op::Return { .. } => self.frame_objects(),
            Op::StackRestore { mark } => {
                let kept = self.get(mark).max(self.thread.top().first_object.into());
                self.thread.objects.get(kept as usize..).unwrap_or_default()
            }
            _ => &[],
        }
    }

    /// Ends the newest `count` locals.
    pub(super) fn expire(&mut self, count: usize) {
        self.thread.advance_parts(count.min(1) as u64);
        let actor = self.actor();
        for object in self.thread.objects.drain(self.thread.objects.len() - count..) {
            self.thread.stack_left += object.size;
            self.bus.release(actor, object, Release::Expire);
        }
    }

    pub(super) fn allocate_local(&mut self, size: u64, align: u64) -> Result<u64, Fault> {
        self.thread.stack_left =
            self.thread.stack_left.checked_sub(size).ok_or_else(stack_overflow)?;
        let site = self.site();
        let object = (self.bus.memory.allocate_local(&mut self.thread.stack, size, align, site))
            .ok_or_else(stack_overflow)?;
        self.thread.objects.push(object);
        Ok(object.base)
    }
}

#[cold]
fn stack_overflow() -> Fault {
    ViolationKind::StackOverflow.with("the thread's stack is exhausted")
}

#[cold]
fn invalid_call(address: u64) -> Fault {
    if address < NULL_END {
        ViolationKind::NullDereference.with("a call through a null pointer")
    } else {
        ViolationKind::InvalidCall.with(format!("a call to {address:#x}, which is no function"))
    }
}
