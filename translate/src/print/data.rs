//! Prints the data of images, and the lists of their constructors and destructors.

use super::Printer;
use crate::image::{Area, Role};
use crate::ir::{escaped, global};
use crate::lift::ImageLocks;
use crate::linker::{ALIGNMENT, ImageId, Part};
use crate::names::FIXED_AT;

/// How many priorities the constructors of one executable or library can have.
const PRIORITIES: i64 = 1 << 16;
/// A shorter run of zeros is spelled out.
const LONG_RUN: usize = 64;

/// The members of a packed structure: their types, and the same with their values.
#[derive(Default)]
struct Members {
    types: Vec<String>,
    values: Vec<String>,
}

impl Members {
    fn add(&mut self, ty: String, value: &str) {
        self.values.push(format!("{ty} {value}"));
        self.types.push(ty);
    }

    /// So many bytes, of which the first are `bytes` and the rest are zeros.
    fn add_bytes(&mut self, bytes: &[u8], size: u64) {
        let mut rest = &bytes[..bytes.len().min(size as usize)];
        let padding = size - rest.len() as u64;
        while !rest.is_empty() {
            let is_blank = |chunk: &[u8]| chunk.iter().all(|&byte| byte == 0);
            let blank = is_blank(&rest[..rest.len().min(LONG_RUN)]);
            let run = rest.chunks(LONG_RUN).take_while(|chunk| is_blank(chunk) == blank);
            let (own, later) = rest.split_at(run.map(<[u8]>::len).sum());
            let value =
                if blank { "zeroinitializer".to_owned() } else { format!("c\"{}\"", escaped(own)) };
            self.add(format!("[{} x i8]", own.len()), &value);
            rest = later;
        }
        if padding > 0 {
            self.add(format!("[{padding} x i8]"), "zeroinitializer");
        }
    }
}

impl Printer<'_, '_> {
    pub(super) fn data(&mut self, id: ImageId) {
        let image = &*self.linker.images[id];
        let mut constants =
            Area { range: image.constants.range.clone(), bytes: image.constants.bytes.clone() };
        if !image.is_fixed && !self.linker.reached().read_as_data.contains(&id) {
            for code in &image.code {
                let [start, end] =
                    [code.start, code.end].map(|own| (own - constants.range.start) as usize);
                constants.bytes.get_mut(start..end).into_iter().for_each(|bytes| bytes.fill(0));
            }
        }
        let (names, mark) = (self.debug.variables(id), self.debug.image_mark(id));
        let parts = [
            (Part::Constants, "constant", &constants, constants.range.start, String::new()),
            (
                Part::Variables,
                "global",
                &image.variables,
                image.variables.range.start,
                format!(", !dbg !{names},{mark}"),
            ),
            (
                Part::ThreadLocals,
                "thread_local global",
                &image.thread_locals,
                image.thread_image.start,
                String::new(),
            ),
        ];
        for (part, storage, area, start, notes) in parts {
            let Members { types, values } = self.members(id, area, start);
            let (name, types, values) =
                (self.linker.part(id, part), types.join(", "), values.join(", "));
            let align = if part == Part::ThreadLocals { 64 } else { ALIGNMENT };
            // One at a fixed address may be used by number alone, so linking must not drop it.
            let (linkage, place) = match image.is_fixed && part != Part::ThreadLocals {
                true => ("", format!(", section \"{FIXED_AT}{}\"", start / ALIGNMENT * ALIGNMENT)),
                false => ("internal ", String::new()),
            };
            self.line(format_args!(
                "{name} = {linkage}{storage} <{{ {types} }}> <{{ {values} }}>{place}, align {align}{notes}"
            ));
        }
    }

    /// Relocations know the contents of `area` as lying at `start`.
    fn members(&self, id: ImageId, area: &Area, start: u64) -> Members {
        let (mut members, mut done) = (Members::default(), 0);
        let rest = |offset: u64| area.bytes.get(offset as usize..).unwrap_or_default();
        members.add_bytes(&[], area.range.start % ALIGNMENT);
        let slots = self.linker.images[id].slots.range(start..start + area.bytes.len() as u64);
        for (&place, slot) in slots {
            let pointer =
                self.linker.stored_pointer(id, place, slot).filter(|_| place - start >= done);
            let Some(pointer) = pointer else { continue };
            members.add_bytes(rest(done), place - start - done);
            members.add("ptr".to_owned(), &self.linker.constant(id, pointer));
            done = place - start + 8;
        }
        members
            .add_bytes(rest(done), (area.range.end - area.range.start).max(1).saturating_sub(done));
        members
    }

    /// Those of the program, and those that run when it opens a library.
    pub(super) fn startup_lists(&mut self, images: &[ImageId]) {
        let mut at_start = Vec::new();
        for &id in images {
            let opened = self.linker.reached().opened.iter().find(|own| own.0 == id).cloned();
            match opened.filter(|_| self.linker.images[id].role == Role::PlugIn) {
                Some((_, prefix)) => self.startup_list(&[id], &prefix, "constant"),
                None => at_start.push(id),
            }
        }
        self.startup_list(&at_start, "", "appending global");
    }

    fn startup_list(&mut self, images: &[ImageId], prefix: &str, storage: &str) {
        for (which, list) in ["llvm.global_ctors", "llvm.global_dtors"].into_iter().enumerate() {
            let mut entries = Vec::new();
            for &id in images {
                let depth = match self.linker.images[id].role {
                    Role::Shared { depth, .. } => depth,
                    _ => 0,
                };
                for &(priority, function) in &self.linker.startup_of(id)[which] {
                    let priority = priority - PRIORITIES * depth as i64;
                    let function = self.linker.startup_function(id, function);
                    entries.push(format!(
                        "{{ i32, ptr, ptr }} {{ i32 {priority}, ptr {function}, ptr null }}"
                    ));
                }
            }
            let (name, count, entries) =
                (global(&format!("{prefix}{list}")), entries.len(), entries.join(", "));
            self.line(format_args!(
                "{name} = {storage} [{count} x {{ i32, ptr, ptr }}] [{entries}]"
            ));
        }
    }

    pub(super) fn table_of_locks(&mut self) {
        if self.linker.reached().has_table_of_locks {
            let (table, words) = (self.linker.table_of_locks(), ImageLocks::TABLE_WORDS);
            self.line(format_args!(
                "{table} = internal thread_local global [{words} x i64] zeroinitializer"
            ));
        }
    }
}
