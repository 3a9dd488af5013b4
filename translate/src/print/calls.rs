//! Prints the calls of translated code, and what follows them.

use super::abi::{self, Extras};
use super::imports::Manner;
use super::routine::jump;
use super::{Printer, bridges};
use crate::block::Block;
use crate::ir::{Type, Value, WORD, effect, global, listed, value};
use crate::lift::{After, Call, Catch, Landing, Stack};
use crate::linker::Callee;
use crate::liveness::Usage;
use crate::names::{self, TERMINATE};
use crate::registers::{ARGUMENTS, INTEGER_ARGUMENTS, RAX, RDI, RDX, RSP, Register, Set};
use crate::{Signature, signature::Parameter};

const INT: Type = Type::Int(32);

/// One call that is being printed.
struct Site<'a> {
    before: &'a Block,
    /// It gets the results.
    after: &'a Block,
    stack: Stack,
    /// The registers that the callee reads. Those that are not live have no value to give.
    reads: Set,
    pad: Option<Value>,
}

impl Printer<'_, '_> {
    pub(super) fn call(
        &mut self,
        usage: &Usage,
        block: &Block,
        call: &Call,
        spare: u32,
    ) -> Vec<Block> {
        let effect = self.liveness.effect_of(call.callee);
        block.store((usage.live_after(call) - effect.destroys) | usage.live_at_pad(call));
        let [after, landed] = [spare, spare + 1].map(Block::new);
        [&after, &landed].iter().for_each(|own| own.location.set(block.location.get()));
        let pad = call.landing.as_ref().map(|_| landed.label());
        let site = Site {
            before: block,
            after: &after,
            stack: call.stack,
            reads: effect.reads.all(),
            pad,
        };
        self.make_call(&site, call.callee);
        match call.after {
            After::Block(next) => jump(usage, &after, next),
            After::Return => abi::give_back_registers(&after, usage.outputs()),
            After::Never => {
                after.guard("returning from a call after which the function has no more code");
                effect!(after, "unreachable");
            }
        }
        if let Some((landing, pad)) = call.landing.as_ref().zip(pad) {
            landed.place(pad);
            land(usage, &landed, landing);
        }
        vec![after, landed]
    }

    fn make_call(&mut self, site: &Site<'_>, callee: Callee) {
        let block = site.before;
        let name_of = |id: usize| self.linker.reached().routines[id].name.clone();
        let target = match callee {
            Callee::Routine(id) => {
                let arguments =
                    listed(abi::in_order(self.parameters_of(id)).map(|own| site.read(own)));
                let text = format!("{}({arguments})", global(&name_of(id)));
                return site.call_for_registers(&text, self.liveness.usages[id].outputs());
            }
            Callee::Import(id) => {
                let name = self.linker.imports()[id].name.clone();
                return self.call_import(site, &name, &self.manners[id]);
            }
            Callee::Pointer(target) => target,
            Callee::Chosen(resolver) => {
                let extras = Extras { words: Value::word(0), target: Value::word(0) };
                let entry = global(&bridges::entry_of(&name_of(resolver)));
                let text = abi::entry_call(&entry, |own| Value::zero(own.ty()), extras);
                abi::call(block, &text, &abi::types_of(Set::RESULTS), None)[0]
            }
        };
        site.call_entry(&bridges::find_entry(block, target), target);
    }

    fn call_import(&mut self, site: &Site<'_>, name: &str, manner: &Manner) {
        let address = || value!(site.before, WORD, "ptrtoint ptr {} to i64", global(name));
        match manner {
            Manner::Typed(signature) | Manner::Guessed(signature) => {
                site.call_typed(name, signature)
            }
            Manner::Words(fixed) => {
                let count = INTEGER_ARGUMENTS.len() + site.stack_words() as usize;
                let mut signature = Signature { is_variadic: false, ..fixed.clone() };
                signature
                    .parameters
                    .resize(count.max(fixed.parameters.len()), Parameter::Plain(WORD));
                if name.starts_with("error") {
                    let has_floats = site.before.is("ne", site.before.resize(site.read(RAX), 8), 0);
                    site.before.stop_if(has_floats, &format!("a float given to `{name}`"));
                }
                site.call_typed(name, &signature);
            }
            Manner::Listed(..) => {
                site.call_entry(&global(&bridges::entry_of(name)), Value::word(0))
            }
            Manner::Variadic(signature) => {
                self.callbacks.insert(signature.clone());
                site.call_entry(&global(&names::callback(signature)), address());
            }
            Manner::Impossible => site.before.stop(&format!("calling `{name}` from machine code")),
        }
    }
}

impl Site<'_> {
    fn read(&self, register: Register) -> Value {
        let block = self.before;
        match (register, self.stack) {
            _ if !self.reads.has(register) => Value::zero(register.ty()),
            (ARGUMENTS, Stack::Top(_)) => block.read(RSP),
            (ARGUMENTS, Stack::Empty) => Value::word(0),
            _ => block.read(register),
        }
    }

    fn stack_words(&self) -> u32 {
        if let Stack::Top(words) = self.stack { words } else { 0 }
    }

    fn call_for_registers(&self, text: &str, outputs: Set) {
        let results = abi::call(self.before, text, &abi::types_of(outputs), self.pad);
        outputs.iter().zip(results).for_each(|(register, value)| self.after.write(register, value));
    }

    fn call_entry(&self, entry: &str, target: Value) {
        let extras = Extras { words: Value::word(self.stack_words().into()), target };
        self.call_for_registers(
            &abi::entry_call(entry, |own| self.read(own), extras),
            Set::RESULTS,
        );
    }

    fn call_typed(&self, name: &str, signature: &Signature) {
        let arguments = abi::arguments(self.before, signature, || self.read(ARGUMENTS)).join(", ");
        let first = abi::may_return_in_memory(signature).then(|| self.read(RDI));
        let text = format!("{}({arguments})", global(name));
        let results = abi::call(self.before, &text, &signature.results, self.pad);
        abi::take_results(self.after, signature, &results, first);
    }
}

/// A pad gets the exception in `rax`, and in `rdx` the number that its own table has for the clause.
fn land(usage: &Usage, block: &Block, landing: &Landing) {
    let clauses = String::from_iter(landing.catches.iter().map(|catch| match catch {
        Catch::Only(ty, _) => format!(" catch ptr {ty}"),
        // LLVM reads an empty list as `poison`, which is no filter.
        Catch::AllBut(types, _) if types.is_empty() => {
            " filter [0 x ptr] zeroinitializer".to_owned()
        }
        Catch::AllBut(types, _) => {
            let types = Vec::from_iter(types.iter().map(|ty| format!("ptr {ty}")));
            format!(" filter [{} x ptr] [{}]", types.len(), types.join(", "))
        }
    }));
    let cleanup = if landing.cleans_up { " cleanup" } else { "" };
    let caught = value!(block, WORD, "landingpad {{ ptr, i32 }}{cleanup}{clauses}");
    let Some(pad) = landing.block else {
        effect!(block, "call void {}()", global(TERMINATE));
        return effect!(block, "unreachable");
    };
    let exception = value!(block, Type::Pointer, "extractvalue {{ ptr, i32 }} {caught}, 0");
    let selector = value!(block, INT, "extractvalue {{ ptr, i32 }} {caught}, 1");
    let number = landing.catches.iter().rev().fold(Value::word(0), |later, catch| {
        let (is_it, number) = match catch {
            Catch::Only(ty, number) => {
                let own = value!(block, INT, "call i32 @llvm.eh.typeid.for.p0(ptr {ty})");
                (block.compare("eq", selector, own), number)
            }
            Catch::AllBut(_, number) => (block.is("slt", selector, 0), number),
        };
        block.select(is_it, Value::word(*number as u64), later)
    });
    block.write(RAX, block.to_word(exception));
    block.write(RDX, number);
    jump(usage, block, pad);
}
