//! Turns Cranelift's functions into executable memory.

use std::sync::LazyLock;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Function, InstBuilder, Signature, UserFuncName, Value};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use memmap2::{Mmap, MmapMut};

use super::path::constant;
use crate::unchecked::workspace;

pub(super) struct Backend {
    isa: OwnedTargetIsa,
    /// Calls [`workspace::open`] and keeps all registers, so that a rare call costs the code around
    /// it nothing.
    opener: Mmap,
}

impl Backend {
    /// `None` if Cranelift does not know the processor, or the system refuses executable memory.
    pub fn get() -> Option<&'static Backend> {
        static BACKEND: LazyLock<Option<Backend>> = LazyLock::new(Backend::new);
        BACKEND.as_ref()
    }

    fn new() -> Option<Backend> {
        let mut flags = settings::builder();
        flags.set("enable_verifier", "false").expect("Cranelift has this setting");
        let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        (isa.pointer_type() == I64 && cfg!(target_arch = "x86_64")).then_some(())?;
        let open = signature(isa.default_call_conv(), 3, 0);
        let opener = assemble(&isa, signature(CallConv::PreserveAll, 3, 0), |code, arguments| {
            let (open, address) =
                (code.import_signature(open), workspace::open as *const () as u64);
            let address = constant(code, address);
            code.ins().call_indirect(open, address, arguments);
            code.ins().return_(&[]);
        })?;
        Some(Backend { isa, opener })
    }

    /// A function of the C calling convention that takes so many words and returns one. `emit` is
    /// given the arguments, in the first block.
    pub fn function(
        &self,
        parameters: usize,
        emit: impl FnOnce(&mut FunctionBuilder<'_>, &[Value]),
    ) -> Option<Mmap> {
        assemble(&self.isa, signature(self.isa.default_call_conv(), parameters, 1), emit)
    }

    /// The arguments are those of [`workspace::open`].
    pub fn call_opener(&self, code: &mut FunctionBuilder<'_>, arguments: [Value; 3]) {
        let known = code.func.dfg.signatures.keys().next();
        let opener =
            known.unwrap_or_else(|| code.import_signature(signature(CallConv::PreserveAll, 3, 0)));
        let address = constant(code, self.opener.as_ptr() as u64);
        code.ins().call_indirect(opener, address, &arguments);
    }
}

fn signature(call_conv: CallConv, parameters: usize, results: usize) -> Signature {
    let words = |count| vec![AbiParam::new(I64); count];
    Signature { params: words(parameters), returns: words(results), call_conv }
}

fn assemble(
    isa: &OwnedTargetIsa,
    signature: Signature,
    emit: impl FnOnce(&mut FunctionBuilder<'_>, &[Value]),
) -> Option<Mmap> {
    let mut function = Function::with_name_signature(UserFuncName::default(), signature);
    let mut scratch = FunctionBuilderContext::new();
    let mut code = FunctionBuilder::new(&mut function, &mut scratch);
    let first = code.create_block();
    code.append_block_params_for_function_params(first);
    code.switch_to_block(first);
    let arguments = code.block_params(first).to_vec();
    emit(&mut code, &arguments);
    code.seal_all_blocks();
    code.finalize(isa.frontend_config());

    let mut context = Context::for_function(function);
    let compiled = context.compile(&**isa, &mut ControlPlane::default());
    debug_assert!(compiled.is_ok(), "{:?}", compiled.as_ref().err().map(|error| &error.inner));
    let compiled = compiled.ok()?;
    assert!(compiled.buffer.relocs().is_empty(), "compiled code calls only through pointers");
    let mut memory = MmapMut::map_anon(compiled.code_buffer().len()).ok()?;
    memory.copy_from_slice(compiled.code_buffer());
    memory.make_exec().ok()
}
