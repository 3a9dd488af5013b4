//! The part of LLVM's C API that we use, as safe functions under LLVM's own names. All of this
//! crate's `unsafe` is in this folder.
//!
//! # Why a call is safe
//!
//! A release build of LLVM checks nothing. A call through here is sound because of three things.
//!
//! 1. **A handle is not null, and came from LLVM.** Only this folder can make one. See [`handles`].
//! 2. **It is of the class that the function casts it to, and each index is in range.** The
//!    function's line in [`reading`] or [`editing`] says what it needs, and that is asserted.
//! 3. **What it points to is alive.** This is the one thing that is not checked, since handles have
//!    no lifetime. No handle is kept beyond the pass that got it, which borrows the module, and
//!    the few methods that delete say which handles die with the call.
//!
//! That new instructions fit the types of their operands is left to LLVM's verifier, which every
//! module passes through after it is edited.
#![allow(unsafe_code, non_snake_case)]

/// Declares safe functions that each check their arguments and call their namesake in `sys`.
///
/// - `argument: Type = class` asserts `is::class(argument)`, and `where` adds any other condition.
/// - `=> (...)` spells out the C arguments where they are not simply the Rust ones, in order.
macro_rules! bind {
    ($(
        $(#[$attribute:meta])*
        $name:ident($($argument:ident: $ty:ty $(= $class:ident)?),*) $(-> $result:ty)?
        $(where $condition:expr)? $(=> ($($raw:expr),*))?;
    )*) => {$(
        $(#[$attribute])*
        #[track_caller]
        pub fn $name($($argument: $ty),*) $(-> $result)? {
            $($(assert!(is::$class($argument));)?)*
            $(assert!($condition);)?
            // SAFETY: by the three points at the top of this file. The second has just been checked.
            Answer::from_raw(unsafe { bind!(@call $name($($argument),*) $(($($raw),*))?) })
        }
    )*};
    (@call $name:ident($($argument:ident),*)) => { sys::$name($($argument.raw()),*) };
    (@call $name:ident($($argument:ident),*) ($($raw:expr),*)) => { sys::$name($($raw),*) };
}

/// The same for getters that lend bytes as a pointer and a length. The bytes are copied at once.
macro_rules! bind_bytes {
    ($($name:ident($argument:ident: $ty:ty $(= $class:ident)?) -> $result:ty;)*) => {$(
        #[track_caller]
        pub fn $name($argument: $ty) -> $result {
            $(assert!(is::$class($argument));)?
            let mut length = 0;
            // SAFETY: as for `bind`. Unless the getter returns null, so many bytes start there, and
            // they stay until the module is next changed.
            let bytes: &[u8] = unsafe {
                let start = sys::$name($argument.raw(), &mut length);
                if start.is_null() { &[] } else { std::slice::from_raw_parts(start.cast(), length as _) }
            };
            Answer::from_raw(bytes)
        }
    )*};
}

mod editing;
mod handles;
pub mod is;
mod reading;
mod resources;

pub use editing::*;
pub use handles::{Attribute, Block, Context, Layout, Module, Node, Record, Type, Value};
pub use reading::*;
pub use resources::*;

/// The C functions themselves.
mod sys {
    pub use inkwell::llvm_sys::comdat::LLVMSetComdat;
    pub use inkwell::llvm_sys::core::*;
    pub use inkwell::llvm_sys::debuginfo::*;
    pub use inkwell::llvm_sys::target::*;
}
