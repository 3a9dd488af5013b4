//! Where functions begin and end, from the unwind tables or else from symbols.
//!
//! Nothing is unwound by these tables. They are read since even a stripped file has them.

use std::ops::Range;

use addr2line::gimli::{
    self, BaseAddresses, CfaRule, CieOrFde, EhFrame, LittleEndian, Pointer, UnwindContext,
    UnwindSection,
};

use super::Image;
use crate::Error;

/// A function, or a part of one that the compiler has moved away.
pub(crate) struct Extent {
    pub range: Range<u64>,
    /// Sorted by address. There are none if only a symbol tells of the function.
    rows: Vec<Row>,
    /// The address of its table of exception handlers.
    pub handlers: Option<u64>,
    /// Whether an exception ends the program at a call that the table does not list.
    pub is_cxx: bool,
}

#[derive(Clone, Copy)]
struct Row {
    start: u64,
    frame: FrameRule,
    pushed_arguments: u64,
}

/// The DWARF number of the register from which the frame is found, and the distance.
pub(crate) type FrameRule = Option<(u16, i64)>;

/// As it is right after a call.
const AT_ENTRY: FrameRule = Some((7, 8));

impl Extent {
    fn row_at(&self, address: u64) -> Option<Row> {
        self.rows[..self.rows.partition_point(|row| row.start <= address)].last().copied()
    }

    /// Control passes only between instructions for which this is the same.
    pub fn frame_at(&self, address: u64) -> FrameRule {
        self.row_at(address)?.frame
    }

    /// The bytes that the unwinder pops before it enters the handler of the call at `address`.
    pub fn pushed_arguments_at(&self, address: u64) -> u64 {
        self.row_at(address).map_or(0, |row| row.pushed_arguments)
    }

    /// Whether it may begin with an empty frame, as a function does.
    pub fn can_be_called(&self) -> bool {
        self.rows.is_empty() || self.frame_at(self.range.start) == AT_ENTRY
    }
}

impl Image {
    pub(crate) fn extent_at(&self, address: u64) -> Option<&Extent> {
        let extent = self.extents.range(..=address).next_back()?.1;
        extent.range.contains(&address).then_some(extent)
    }

    pub(crate) fn is_function(&self, address: u64) -> bool {
        self.is_code(address)
            && match self.symbols.get(&address) {
                Some(symbol) => symbol.is_function && !symbol.name.contains(".cold"),
                None => self.extents.get(&address).is_some_and(Extent::can_be_called),
            }
    }

    pub(super) fn read_unwind_tables(&mut self, address: u64, size: u64) -> Result<(), Error> {
        let damaged = |cause| Error::Damaged(format!("its unwind tables cannot be read ({cause})"));
        let extents = self.extents_in(address, size).map_err(damaged)?;
        self.extents.extend(extents.into_iter().map(|extent| (extent.range.start, extent)));
        Ok(())
    }

    fn extents_in(&self, address: u64, size: u64) -> gimli::Result<Vec<Extent>> {
        let bytes = self.bytes_from(address);
        let section = EhFrame::new(&bytes[..bytes.len().min(size as usize)], LittleEndian);
        let bases = BaseAddresses::default().set_eh_frame(address);
        let (mut entries, mut context) = (section.entries(&bases), UnwindContext::new());
        let mut extents = Vec::new();
        while let Some(entry) = entries.next()? {
            let CieOrFde::Fde(partial) = entry else { continue };
            let entry = partial.parse(EhFrame::cie_from_offset)?;
            let (mut table, mut rows) = (entry.rows(&section, &bases, &mut context)?, Vec::new());
            // Hand-written rules can be wrong, and that matters natively only to an unwinder.
            while let Ok(Some(row)) = table.next_row() {
                let frame = match *row.cfa() {
                    CfaRule::RegisterAndOffset { register, offset } => Some((register.0, offset)),
                    CfaRule::Expression(_) => None,
                };
                let pushed_arguments = row.saved_args_size();
                rows.push(Row { start: row.start_address(), frame, pushed_arguments });
            }
            let personality = match entry.personality() {
                Some(Pointer::Indirect(slot)) => self.pointer_at(slot),
                Some(Pointer::Direct(function)) => Some(self.callee_at(function)),
                None => None,
            };
            let personality = personality.and_then(|own| self.imported_name(own));
            extents.push(Extent {
                range: entry.initial_address()..entry.end_address(),
                rows,
                handlers: entry.lsda().map(Pointer::pointer).filter(|&table| table != 0),
                is_cxx: personality != Some("__gcc_personality_v0"),
            });
        }
        extents.retain(|extent| !extent.range.is_empty() && self.is_code(extent.range.start));
        Ok(extents)
    }

    pub(super) fn add_extents_of_symbols(&mut self) {
        for (&start, symbol) in self.symbols.iter().filter(|own| own.1.is_function) {
            if symbol.size > 0 && self.is_code(start) && self.extent_at(start).is_none() {
                let range = start..start.saturating_add(symbol.size);
                let extent = Extent { range, rows: Vec::new(), handlers: None, is_cxx: false };
                self.extents.insert(start, extent);
            }
        }
    }
}
