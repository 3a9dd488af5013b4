//! Says what was wrong with an access or a `free` that failed.

use super::layout::{self, NULL_END, PAGE_SIZE};
use super::{Memory, Object, Origin, Protection};
use crate::access::AccessKind;
use crate::fault::{Fault, ViolationKind};
use crate::program::{Program, Storage};

impl Memory {
    #[cold]
    pub(crate) fn diagnose(
        &self,
        program: &Program,
        kind: AccessKind,
        address: u64,
        size: u64,
    ) -> Fault {
        let access = format!("{} of {size} byte{}", kind.name(), if size == 1 { "" } else { "s" });
        if address < NULL_END || address.wrapping_neg() < PAGE_SIZE {
            return ViolationKind::NullDereference.with(format!("{access} through a null pointer"));
        }
        let is_missing_import = |global: &&crate::program::Global| {
            global.storage == Storage::Imported
                && address.wrapping_sub(global.address) < global.size.max(PAGE_SIZE)
                && self.object_at(global.address).is_none()
        };
        if let Some(global) = program.globals.iter().find(is_missing_import) {
            let name = crate::program::demangle(&global.name);
            return Fault::unsupported(match program.libraries.get(&global.name) {
                Some(library) => format!(
                    "the variable `{name}` is in {library}, which was not given: add that library as another input"
                ),
                None => format!("the variable `{name}` is not defined or modelled"),
            });
        }
        let Some(object) = self.object_near(address) else {
            return if layout::is_stack(address) {
                let detail = format!("{access} in a stack frame that no longer exists");
                ViolationKind::UseAfterReturn.with(detail)
            } else {
                ViolationKind::OutOfBounds.with(format!("{access} at {address:#x}, in no object"))
            };
        };
        let described = object.describe(program);
        if let Some(site) = self.freed_at(address) {
            let freed_at = program.source_frame(site);
            ViolationKind::UseAfterFree
                .with(format!("{access} in {described}, freed at {freed_at}"))
        } else if self.contains(address, size) && self.is_barred(address, size) {
            ViolationKind::OutOfBounds
                .with(format!("{access} in a page of {described} that may not be accessed"))
        } else if self.contains(address, size) {
            ViolationKind::ReadOnlyWrite
                .with(format!("{access} in {described}, which is read-only"))
        } else {
            let offset = address.wrapping_sub(object.base) as i64;
            ViolationKind::OutOfBounds.with(format!("{access} at offset {offset} of {described}"))
        }
    }

    fn is_barred(&self, address: u64, size: u64) -> bool {
        let mut pages = layout::split_at_pages(address, size);
        pages.any(|(start, _)| self.protection_at(start) == Some(Protection::NoAccess))
    }

    /// The object at `address`, or else the one whose edge is nearest, within half a page. A dead
    /// local starts a whole page from its neighbours, so it is not taken for their overflow.
    fn object_near(&self, address: u64) -> Option<Object> {
        let probes = [0, -(PAGE_SIZE as i64) / 2, PAGE_SIZE as i64 / 2];
        probes.iter().find_map(|&delta| self.object_at(address.wrapping_add_signed(delta)))
    }

    /// The live heap block that starts at `address`, or why it cannot be freed.
    pub(crate) fn block_to_free(&self, program: &Program, address: u64) -> Result<Object, Fault> {
        let Some(object) = self.object_at(address) else {
            let detail = format!("{address:#x} is freed, but points to no object");
            return Err(ViolationKind::InvalidFree.with(detail));
        };
        let described = || object.describe(program);
        if !matches!(object.origin, Origin::Heap(_)) {
            let detail = format!("{} is freed, but did not come from `malloc`", described());
            Err(ViolationKind::InvalidFree.with(detail))
        } else if address != object.base {
            let offset = address - object.base;
            let detail = format!("a pointer to offset {offset} of {} is freed", described());
            Err(ViolationKind::InvalidFree.with(detail))
        } else if let Some(site) = self.freed_at(address) {
            let detail =
                format!("{} was already freed at {}", described(), program.source_frame(site));
            Err(ViolationKind::DoubleFree.with(detail))
        } else {
            Ok(object)
        }
    }
}
