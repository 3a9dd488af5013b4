//! What linking the guest library needs of the C API.

use inkwell::llvm_sys::LLVMLinkage;
use inkwell::values::GlobalValue;

pub use super::api::read_lazily;
use super::{Value, edit};

/// The linker then takes the definition only if it is used and there is no other, and on its own.
pub fn make_optional(definition: GlobalValue<'_>) {
    edit::link_alone_as(Value::of(definition), LLVMLinkage::LLVMLinkOnceAnyLinkage);
}
