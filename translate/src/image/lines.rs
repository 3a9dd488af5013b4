//! Source lines, from DWARF.

use std::ops::Range;

use addr2line::Context;
use addr2line::gimli::{self, Dwarf, EndianSlice, LittleEndian};

use super::Image;

const ATOMICS: [&str; 2] = ["/bits/atomic_base.h", "/core/src/sync/atomic.rs"];

pub(crate) struct Lines<'a>(Context<EndianSlice<'a, LittleEndian>>);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct SourceFrame {
    /// As the linker would know it.
    pub function: Option<String>,
    pub path: String,
    /// Where the compiler ran.
    pub directory: String,
    pub line: u32,
    pub column: u32,
}

impl Image {
    pub(crate) fn has_lines(&self) -> bool {
        self.debug.contains_key(".debug_line")
    }

    /// `None` if it has none, or they are damaged.
    pub(crate) fn lines(&self) -> Option<Lines<'_>> {
        self.has_lines().then_some(())?;
        let section = |id: gimli::SectionId| {
            let bytes = self.debug.get(id.name()).map_or(&[][..], Vec::as_slice);
            Ok::<_, ()>(EndianSlice::new(bytes, LittleEndian))
        };
        Context::from_dwarf(Dwarf::load(section).ok()?).ok().map(Lines)
    }
}

impl Lines<'_> {
    /// The code that comes from the atomic loads and stores of the C++ library or of Rust's, in ascending order.
    pub fn code_of_atomics(&self) -> Vec<Range<u64>> {
        let rows = self.0.find_location_range(0, u64::MAX - 1).into_iter().flatten();
        let own = rows.filter(|(.., place)| {
            place.file.is_some_and(|file| ATOMICS.iter().any(|own| file.ends_with(own)))
        });
        // The others also touch plain memory, as `compare_exchange` does with what it expects.
        let is_move =
            |function: &str| ["load", "store", "clear"].iter().any(|own| function.contains(own));
        let own = own.filter(|&(start, ..)| {
            self.frames_at(start)
                .first()
                .and_then(|frame| frame.function.as_deref())
                .is_some_and(is_move)
        });
        let mut code =
            Vec::from_iter(own.map(|(start, size, _)| start..start.saturating_add(size)));
        code.sort_by_key(|range| range.start);
        code
    }

    /// The place of an instruction, and then those at which that was inlined.
    pub fn frames_at(&self, address: u64) -> Vec<SourceFrame> {
        // The look-up adds one to it.
        let address = address.min(u64::MAX - 1);
        let unit = self.0.find_dwarf_and_unit(address).skip_all_loads();
        let directory = unit.and_then(|unit| unit.comp_dir).map(|own| own.to_string_lossy());
        let directory = directory.unwrap_or_default().into_owned();
        let Ok(mut found) = self.0.find_frames(address).skip_all_loads() else { return Vec::new() };
        let frames = std::iter::from_fn(|| found.next().ok()?).filter_map(|frame| {
            let (place, name) = (frame.location?, frame.function);
            let whole = place.file?;
            let relative = whole.strip_prefix(&directory).and_then(|own| own.strip_prefix('/'));
            Some(SourceFrame {
                function: name.and_then(|name| Some(name.raw_name().ok()?.into_owned())),
                path: relative.unwrap_or(whole).to_owned(),
                directory: directory.clone(),
                line: place.line.unwrap_or(0),
                column: place.column.unwrap_or(0).min(u16::MAX.into()),
            })
        });
        frames.collect()
    }
}
