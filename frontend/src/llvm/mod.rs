//! Views of a module and an editor for it, since inkwell's safe API lacks much of what we need.
//!
//! They are written in safe code, over the checked bindings in `api`. A view is a plain handle into
//! a verified module, and must not outlive the pass that got it: `lower::lower` and
//! `executable::rewrite` borrow the module for that long.
#![warn(missing_docs)]

mod api;
mod declarations;
pub(crate) mod edit;
mod editor;
mod flow;
pub(crate) mod linking;
pub(crate) mod machine;
mod metadata;
mod records;
mod types;
mod value;
mod versions;

use std::iter::successors;

pub(crate) use api::keep_errors_recoverable;
pub use api::{Block, Type, Value};
pub use editor::Editor;
pub use flow::Flow;
pub use inkwell::llvm_sys::{
    LLVMAtomicOrdering as AtomicOrdering, LLVMAtomicRMWBinOp as AtomicOp,
    LLVMIntPredicate as IntPredicate, LLVMOpcode as Opcode, LLVMValueKind as ValueKind,
};
pub use metadata::Metadata;
pub use records::{PlainRecord, RecordKind};
pub use types::TypeKind;
pub(crate) use versions::MAJOR;

/// See [`Module::has_scope_steps`].
pub(crate) const SCOPES_METADATA: &str = "forebode.scopes";
const DW_OP_DEREF: u64 = 0x06;

/// A view of a module: its symbols, their debug information, and the sizes of types on its target.
#[derive(Clone, Copy)]
pub struct Module {
    raw: api::Module,
    context: api::Context,
    layout: api::Layout,
    empty_expression: api::Node,
    dereference: api::Node,
}

impl Module {
    pub(crate) fn new(module: &inkwell::module::Module<'_>) -> Module {
        let raw = api::Module::of(module);
        Module {
            raw,
            context: api::LLVMGetModuleContext(raw),
            layout: api::LLVMGetModuleDataLayout(raw),
            empty_expression: api::expression(raw, &[]),
            dereference: api::expression(raw, &[DW_OP_DEREF]),
        }
    }

    /// By its mangled name. It may be only declared.
    pub fn function(self, name: &str) -> Option<Value> {
        api::LLVMGetNamedFunctionWithLength(self.raw, name)
    }

    /// Whether `llvm.lifetime.end` is a step. It is not in the modules of traces of versions 1 and 2.
    pub fn has_scope_steps(self) -> bool {
        api::LLVMGetNamedMetadata(self.raw, SCOPES_METADATA).is_some()
    }

    /// Definitions and declarations. Collect them before you delete any.
    pub fn functions(self) -> impl Iterator<Item = Value> {
        successors(api::LLVMGetFirstFunction(self.raw), |&last| api::LLVMGetNextFunction(last))
    }

    /// The variables, defined or declared. Collect them before you delete any.
    pub fn globals(self) -> impl Iterator<Item = Value> {
        successors(api::LLVMGetFirstGlobal(self.raw), |&last| api::LLVMGetNextGlobal(last))
    }

    /// A variable, by its mangled name. An alias is none.
    pub fn global(self, name: &str) -> Option<Value> {
        api::LLVMGetNamedGlobalWithLength(self.raw, name)
    }
}

fn attribute_kind(name: &str) -> u32 {
    api::LLVMGetEnumAttributeKindForName(name)
}
