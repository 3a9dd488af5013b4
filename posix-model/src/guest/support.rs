//! What the C++ runtime cannot do for itself.

use forebode_engine::Call;

use crate::call_ext::{CallExt, terminated};
use crate::heap;
use crate::posix::Posix;
use crate::table::{Function, Outcome, local, not_modelled, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("__forebode_unsupported", |_, call| {
        Err(not_modelled(String::from_utf8_lossy(&call.text(0)?)))
    }),
    local("__forebode_demangle", demangle).or_null(),
];

/// A new block with the name of a symbol or type as the source spells it, or null.
fn demangle(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let mangled = call.text(0)?;
    match cpp_demangle::Symbol::new(&mangled).ok().and_then(|symbol| symbol.demangle().ok()) {
        Some(name) => returns(heap::duplicate(call, &terminated(name.as_bytes()))?),
        None => returns(0),
    }
}
