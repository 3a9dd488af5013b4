//! What a call does to its caller: whether it returns, what it changes, and where it unwinds to.

use iced_x86::{Mnemonic, OpKind};

use super::facts::{whole_register, writes};
use super::{Exit, Explorer, Node, Unwinding};
use crate::image::{Handlers, Reference};
use crate::registers::{Register, Set};

/// Others that never return are mostly seen in the unwind tables.
const NEVER_RETURNING: [&str; 19] = [
    "_Exit",
    "_Unwind_Resume",
    "_ZSt9terminatev",
    "__assert_fail",
    "__cxa_rethrow",
    "__cxa_throw",
    "__longjmp_chk",
    "__pthread_unwind_next",
    "__stack_chk_fail",
    "_exit",
    "_longjmp",
    "abort",
    "err",
    "errx",
    "exit",
    "longjmp",
    "pthread_exit",
    "quick_exit",
    "siglongjmp",
];

impl Explorer {
    pub(super) fn call(&mut self, node: &Node, callee: Option<Reference>) -> Exit {
        let (image, here, next) = (&*self.image, node.instruction.ip(), node.instruction.next_ip());
        let name = callee.and_then(|own| image.imported_name(own)).unwrap_or_default();
        let throws = name.starts_with("_ZSt") && name.contains("__throw_");
        let extent = image.extent_at(here);
        let goes_on = extent.is_none_or(|own| {
            own.range.contains(&next) && own.frame_at(next) == own.frame_at(here)
        });
        let returns = goes_on && !throws && !NEVER_RETURNING.contains(&name);
        let Some((extent, table)) = extent.and_then(|own| Some((own, own.handlers?))) else {
            return Exit::Call { callee, returns, unwinding: Unwinding::Passes };
        };
        let known = self.handlers.entry(extent.range.start);
        let Some(handlers) = known.or_insert_with(|| Handlers::read(image, extent, table)) else {
            return Exit::Stop("a table of exception handlers in this form".to_owned());
        };
        let unwinding = match handlers.of_call(next - 1) {
            Some(Some(pad)) => Unwinding::Lands(pad.clone()),
            None if extent.is_cxx => Unwinding::Terminates,
            _ => Unwinding::Passes,
        };
        Exit::Call { callee, returns, unwinding }
    }

    /// What the ABI lets it change, and what hand-written code writes without having saved it.
    pub(super) fn changed_by(&mut self, callee: Option<Reference>) -> Set {
        let Some(Reference::Local(entry)) = callee else { return Set::CALLER_SAVED };
        let (image, info) = (&*self.image, &mut self.info);
        *self.changed_by.entry(entry).or_insert_with(|| {
            let end = image.extent_at(entry).map(|extent| extent.range.end);
            let (mut saved, mut written) = (Set::NONE, Set::NONE);
            for own in image.sweep(entry..end.unwrap_or(u64::MAX)) {
                let stored = match own.mnemonic() {
                    Mnemonic::Ret if end.is_none() => break,
                    Mnemonic::Push => whole_register(&own, 0),
                    Mnemonic::Mov if own.op0_kind() == OpKind::Memory => whole_register(&own, 1),
                    _ => None,
                };
                saved |= Set::from_iter(stored) - written;
                let used = info.info(&own).used_registers().iter();
                let changed = used.filter(|used| writes(used.access()));
                written |= Set::from_iter(changed.filter_map(|used| Register::of(used.register())));
            }
            Set::CALLER_SAVED | ((written & Set::CALLEE_SAVED) - saved)
        })
    }
}
