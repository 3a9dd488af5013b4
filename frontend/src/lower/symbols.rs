//! Gives functions their numbers and globals their addresses, when they are first mentioned.

use forebode_engine::Program;
use forebode_engine::memory::layout;
use forebode_engine::program::{
    CallSite, Callee, ExternalId, Function, FunctionId, Global, Instruction, Op, Slot, Storage,
    demangle,
};
use rustc_hash::FxHashMap;

use super::{Lowered, Lowering, Unsupported, shape, unsupported};
use crate::llvm::{Value, ValueKind};

#[derive(Default)]
pub(super) struct Symbols {
    /// By function number.
    pub bodies: Vec<Body>,
    functions: FxHashMap<Value, FunctionId>,
    externals: FxHashMap<String, ExternalId>,
    addresses: FxHashMap<Value, u64>,
    /// By global number.
    pub globals: Vec<Value>,
    initialised: usize,
    global_bytes: u64,
    thread_local_bytes: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Body {
    Defined(Value),
    Forwarding(Forward),
}

/// A function that only calls an external. It gives the external an address that the environment
/// can call back, as in `pthread_key_create(&key, free)`.
#[derive(Clone, Copy)]
pub(super) struct Forward {
    to: ExternalId,
    parameter_words: u32,
    result_words: u32,
    result_bits: u8,
}

/// Of a part of an executable that was linked at a fixed address.
pub(super) fn fixed_address(global: Value) -> Option<u64> {
    global.section().strip_prefix(forebode_translate::names::FIXED_AT)?.parse().ok()
}

pub(super) fn as_function(value: Value) -> Option<Value> {
    match value.kind() {
        ValueKind::LLVMFunctionValueKind => Some(value),
        ValueKind::LLVMGlobalAliasValueKind => as_function(value.aliasee()),
        _ => None,
    }
}

impl Lowering {
    /// Adds [`Program::ROOT`] and [`Program::INTERRUPTED`].
    pub fn add_engine_frames(&mut self) {
        for (name, parameter_words) in [(Program::THREAD_START, 2), (Program::INTERRUPT, 0)] {
            let to = self.external_id(name);
            let forward = Forward { to, parameter_words, result_words: 0, result_bits: 64 };
            self.symbols.bodies.push(Body::Forwarding(forward));
        }
    }

    pub fn external_id(&mut self, name: &str) -> ExternalId {
        if let Some(&id) = self.symbols.externals.get(name) {
            return id;
        }
        let id = ExternalId(self.program.externals.len() as u32);
        self.program.externals.push(name.to_owned());
        self.symbols.externals.insert(name.to_owned(), id);
        id
    }

    /// A leading `\x01` tells LLVM not to mangle the name.
    pub fn external_for(&mut self, declaration: Value) -> ExternalId {
        self.external_id(declaration.name().trim_start_matches('\x01'))
    }

    pub fn function_id(&mut self, function: Value) -> FunctionId {
        if let Some(&id) = self.symbols.functions.get(&function) {
            return id;
        }
        let body = if function.is_declaration() {
            let result = function.value_type().return_type();
            Body::Forwarding(Forward {
                to: self.external_for(function),
                parameter_words: function.parameters().map(|p| shape::words(p.ty())).sum(),
                result_words: shape::words(result),
                result_bits: shape::word_bits(result),
            })
        } else {
            Body::Defined(function)
        };
        let id = FunctionId(self.symbols.bodies.len() as u32);
        self.symbols.bodies.push(body);
        self.symbols.functions.insert(function, id);
        id
    }

    pub fn lower_forwarder(&mut self, forward: Forward) -> Function {
        let Forward { to, parameter_words, result_words, result_bits } = forward;
        let result = Slot::FIRST_PARAMETER.plus(parameter_words);
        let arguments = Slot::FIRST_PARAMETER.span(parameter_words).collect();
        let callee = Callee::External(to);
        let call =
            CallSite { result, result_words, result_bits, ..CallSite::new(callee, arguments) };
        let start = self.program.code.len() as u32;
        self.program.code.extend([
            Instruction { op: Op::Call(Box::new(call)), steps: 1, work: 1 },
            Instruction {
                op: Op::Return { value: result, words: result_words },
                steps: 0,
                work: 1,
            },
        ]);
        self.debug.info.location_of.extend([None, None]);
        Function {
            name: self.program.externals[to.index()].clone(),
            code: start..start + 2,
            parameters: parameter_words,
            slots: result.0 + result_words,
            is_library: true,
            is_of_runtime: true,
            ..Function::default()
        }
    }

    /// The address of a function or variable; for a thread-local, its offset.
    pub fn address_of(&mut self, symbol: Value) -> Lowered<u64> {
        if symbol.is_declaration() && symbol.is_weak_reference() && !(self.provides)(&symbol.name())
        {
            return Ok(0);
        }
        if symbol.kind() == ValueKind::LLVMFunctionValueKind {
            return Ok(if symbol.is_declaration() && symbol.value_type().is_variadic() {
                layout::external_address(self.external_for(symbol))
            } else {
                layout::function_address(self.function_id(symbol))
            });
        }
        match self.symbols.addresses.get(&symbol) {
            Some(&address) => Ok(address),
            None => self.place_global(symbol),
        }
    }

    fn place_global(&mut self, global: Value) -> Lowered<u64> {
        let storage = match (global.is_declaration(), global.is_thread_local()) {
            (true, true) => {
                return unsupported(format!("the undefined thread-local `{}`", global.name()));
            }
            (true, false) => Storage::Imported,
            (false, true) => Storage::ThreadLocal,
            (false, false) if global.is_read_only() => Storage::Constant,
            (false, false) => Storage::Mutable,
        };
        let (used, base) = match storage {
            Storage::ThreadLocal => (&mut self.symbols.thread_local_bytes, 0),
            _ => (&mut self.symbols.global_bytes, layout::GLOBALS),
        };
        let size = self.module.stride(global.value_type());
        if size.saturating_add(*used) > layout::AREA_SIZE / 2 {
            return unsupported(format!("more than 4 GiB of globals, with `{}`,", global.name()));
        }
        let address = match fixed_address(global) {
            Some(address) => self.claim_fixed(address, size)?,
            None => {
                let address = (base + *used).next_multiple_of(global.alignment().max(1).into());
                *used = address - base + layout::footprint(size);
                address
            }
        };

        let variable = self.module.variable_of(global);
        let name =
            variable.map(|variable| variable.variable_name()).filter(|name| !name.is_empty());
        let ty = variable.and_then(|variable| self.debug.type_id(variable.variable_type()?));
        let name =
            name.unwrap_or_else(|| demangle(forebode_translate::names::shown(&global.name())));
        let (symbol, module) = (global.name(), self.module.image_of(global));
        self.program.globals.push(Global {
            name,
            symbol,
            module,
            ty,
            address,
            size,
            image: Vec::new(),
            storage,
        });
        self.symbols.globals.push(global);
        self.symbols.addresses.insert(global, address);
        Ok(address)
    }

    fn claim_fixed(&self, address: u64, size: u64) -> Lowered<u64> {
        let (end, globals) = (address.saturating_add(size), &self.program.globals);
        let is_in_way = |own: &Global| {
            own.storage != Storage::ThreadLocal
                && own.address < end
                && address < own.address + own.size
        };
        let fits = layout::FIXED.contains(&address) && end <= layout::FIXED.end;
        match fits && address.is_multiple_of(layout::PAGE_SIZE) && !globals.iter().any(is_in_way) {
            true => Ok(address),
            false => unsupported("linking executables whose fixed addresses overlap"),
        }
    }

    /// Returns whether there was a global left to do.
    pub fn initialise_next_global(&mut self) -> Lowered<bool> {
        let index = self.symbols.initialised;
        let Some(&global) = self.symbols.globals.get(index) else { return Ok(false) };
        let mut image = Vec::new();
        if let Some(initializer) = global.initializer() {
            self.write_image(initializer, 0, &mut image).map_err(|Unsupported(what)| {
                Unsupported(format!("{what}, in the initial value of `{}`,", global.name()))
            })?;
        }
        self.program.globals[index].image = image;
        self.symbols.initialised += 1;
        Ok(true)
    }
}
