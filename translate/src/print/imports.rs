//! How each function of the host is called, and the declarations of its symbols.

use super::{Printer, abi};
use crate::ir::{global, listed};
use crate::linker::Linker;
use crate::liveness::{Effect, Live};
use crate::registers::{ARGUMENTS, INTEGER_ARGUMENTS, RAX, Set};
use crate::signature::Parameter;
use crate::{Signature, SymbolKind};

/// No variable that the model provides is larger.
const VARIABLE_BYTES: u64 = 16;

pub(super) enum Manner {
    Typed(Signature),
    /// Nothing says what it takes, so it gets all the registers for integers.
    Guessed(Signature),
    /// A variadic function of the model that takes only integers and pointers, as `open` does.
    Words(Signature),
    /// One that also has a form with a `va_list`, which has this name. The model takes arguments
    /// in the order of the format, and only a list can give it those.
    Listed(Signature, String),
    /// A variadic function of the bitcode.
    Variadic(Signature),
    /// Its type has no place in the ABI.
    Impossible,
}

impl Manner {
    pub fn of(linker: &Linker<'_>, name: &str) -> Manner {
        let host = linker.host;
        let with_list =
            name.strip_prefix("__").map_or(format!("v{name}"), |rest| format!("__v{rest}"));
        match host.signature(name) {
            None if host.defines(name) => Manner::Impossible,
            None => Manner::Guessed(Signature::of_integers()),
            Some(signature) if !signature.is_variadic => Manner::Typed(signature),
            Some(signature) if host.defines(name) => Manner::Variadic(signature),
            Some(signature) if host.provides(&with_list) => Manner::Listed(signature, with_list),
            Some(signature) => Manner::Words(signature),
        }
    }

    pub fn signature(&self) -> Option<&Signature> {
        use Manner::*;
        match self {
            Typed(own) | Guessed(own) | Words(own) | Listed(own, _) | Variadic(own) => Some(own),
            Impossible => None,
        }
    }

    pub fn effect(&self) -> Effect {
        let Some(signature) = self.signature() else { return Effect::UNKNOWN };
        let layout = signature.layout();
        let fixed = if layout.stack_bytes > 0 {
            layout.registers() | ARGUMENTS
        } else {
            layout.registers()
        };
        let reads = match self {
            Manner::Typed(_) => Live { surely: fixed, perhaps: Set::NONE },
            Manner::Guessed(_) => Live { surely: Set::NONE, perhaps: fixed },
            Manner::Words(_) => {
                Live { surely: fixed, perhaps: Set::of(&INTEGER_ARGUMENTS) | RAX | ARGUMENTS }
            }
            _ => Live { surely: fixed, ..Effect::UNKNOWN.reads },
        };
        let mut writes = Set::from_iter(signature.result_registers().concat());
        writes |= Set::from_iter(abi::may_return_in_memory(signature).then_some(RAX));
        Effect { reads, writes, destroys: Set::CALLER_SAVED }
    }
}

impl Printer<'_, '_> {
    pub(super) fn imports(&mut self) {
        for (id, manner) in self.manners.iter().enumerate() {
            if let Manner::Listed(signature, with_list) = manner {
                let name = self.linker.imports()[id].name.clone();
                self.listing_entry(&name, signature, with_list);
            }
        }
        let linker = self.linker;
        for (id, import) in linker.imports().iter().enumerate() {
            let name = global(&import.name);
            let storage = match linker.kind_of(import) {
                SymbolKind::Variable => "external",
                SymbolKind::ThreadLocal => "external thread_local",
                SymbolKind::Function => {
                    let known = self.manners.get(id).and_then(Manner::signature);
                    let signature = known.cloned().unwrap_or_else(Signature::of_integers);
                    self.declare(&name, &signature);
                    self.callbacks.extend(import.is_addressed.then_some(signature));
                    continue;
                }
            };
            self.line(format_args!("{name} = {storage} global [{VARIABLE_BYTES} x i8]"));
        }
    }

    fn declare(&mut self, name: &str, signature: &Signature) {
        let parameters = signature.parameters.iter().map(|parameter| match parameter {
            Parameter::Memory { size, align } => format!("ptr byval([{size} x i8]) align {align}"),
            _ => parameter.ty().to_string(),
        });
        let parameters = listed(parameters.chain(signature.is_variadic.then(|| "...".to_owned())));
        self.line(format_args!(
            "declare {} {name}({parameters})",
            abi::result_type(&signature.results)
        ));
    }

    pub(super) fn exports(&mut self) {
        for (name, constant) in &self.linker.reached().pointers {
            self.line(format_args!("{} = constant ptr {constant}", global(name)));
        }
        for (name, kind, constant) in &self.linker.reached().exports {
            let storage = if *kind == SymbolKind::ThreadLocal { "thread_local " } else { "" };
            let ty = if *kind == SymbolKind::Function { "void ()" } else { "i8" };
            // The parser takes an expression here without its type.
            let aliasee = if constant.starts_with('@') {
                format!("ptr {constant}")
            } else {
                constant.clone()
            };
            self.line(format_args!("{} = {storage}alias {ty}, {aliasee}", global(name)));
        }
    }
}
