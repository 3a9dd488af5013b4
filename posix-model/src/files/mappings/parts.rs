//! Replacing and removing pages of a private mapping. Its object keeps its place and its size, and
//! pages that were removed are holes in it that cannot be accessed.

use std::ops::Range;

use forebode_engine::memory::{Object, Protection};
use forebode_engine::{AccessKind, Call};

use super::{Mapping, object_at, twin_of, unmap, whole_pages};
use crate::Ranges;
use crate::errno::{EINVAL, ENOMEM};
use crate::files::discard_if_unused;
use crate::posix::Posix;
use crate::system::PAGE_SIZE;
use crate::table::{Result, not_modelled, require};

/// The private mapping that holds all of these pages. One that a `fork` has copied is left out,
/// since both processes go by one record of it.
fn private_around(posix: &Posix, call: &Call<'_>, pages: &Range<u64>) -> Option<(Object, Mapping)> {
    let object = call.memory().live_object_at(pages.start).filter(|own| pages.end <= own.end())?;
    let mapping = posix.file_system.mappings.0.get(&object.base)?;
    (!mapping.is_shared && mapping.users == 1).then_some((object, *mapping))
}

/// Gives a page other bytes, and zeros after them. That races with any use of the old ones.
fn refill(
    call: &mut Call<'_>,
    page: Object,
    mut bytes: Vec<u8>,
    protection: Protection,
) -> Result<()> {
    let was_usable = call.memory().protection_at(page.base) != Some(Protection::NoAccess);
    call.protect(page, Protection::ReadWrite);
    if was_usable {
        call.touch(AccessKind::Write, page.base, PAGE_SIZE)?;
    }
    bytes.resize(PAGE_SIZE as usize, 0);
    // Pages that were never written take no memory, and stay so.
    let old = call.peek(page.base, PAGE_SIZE)?;
    if old.is_symbolic() || old.data != bytes {
        call.poke(page.base, &bytes.into())?;
    }
    call.protect(page, protection);
    Ok(())
}

fn each_of(pages: Range<u64>, object: Object) -> impl Iterator<Item = Object> {
    pages.step_by(PAGE_SIZE as usize).map(move |base| Object { base, size: PAGE_SIZE, ..object })
}

/// Does what `MAP_FIXED` asks for.
pub(super) fn map_over(
    posix: &mut Posix,
    call: &mut Call<'_>,
    address: u64,
    new: Mapping,
) -> Result<()> {
    require(address.is_multiple_of(PAGE_SIZE), EINVAL)?;
    let pages = address..address.checked_add(new.size).ok_or(ENOMEM)?;
    let (object, old) = private_around(posix, call, &pages).ok_or_else(|| {
        not_modelled("`MAP_FIXED` over anything but a private mapping that no `fork` has copied")
    })?;
    let is_whole = new.size == old.size;
    new.require_readable_if_shared()?;
    let is_only_memory = !new.is_shared && new.file.is_none() && old.file.is_none();
    if !(is_whole || is_only_memory) || twin_of(&posix.file_system.mappings, &new)?.is_some() {
        return Err(not_modelled(
            "`MAP_FIXED` that shares part of a mapping, or maps a file there,",
        ));
    }
    for page in each_of(pages.clone(), object) {
        let bytes = new.file.map_or(Ok(Vec::new()), |(id, offset)| {
            posix.file_system.read(id, offset + (page.base - address), PAGE_SIZE, call.memory())
        })?;
        refill(call, page, bytes, new.protection.unwrap_or(Protection::NoAccess))?;
    }
    if new.is_shared {
        call.share(object.base);
    }
    let (mappings, holes) = (&mut posix.file_system.mappings, &mut posix.file_system.holes);
    let protection = old.protection.filter(|_| old.protection == new.protection);
    mappings.0.insert(object.base, if is_whole { new } else { Mapping { protection, ..old } });
    holes.update(&object.base, |holes| {
        let around = holes.iter().flat_map(|hole| {
            [hole.start..hole.end.min(pages.start), hole.start.max(pages.end)..hole.end]
        });
        let mut left = Ranges::default();
        around.filter(|part| !part.is_empty()).for_each(|part| left.insert(part));
        *holes = left;
    });
    old.file.inspect(|&(id, _)| discard_if_unused(posix, id));
    Ok(())
}

/// Returns whether these pages are part, and not all, of a private mapping.
pub(super) fn unmap_part(
    posix: &mut Posix,
    call: &mut Call<'_>,
    address: u64,
    size: u64,
) -> Result<bool> {
    let pages = address..address.saturating_add(whole_pages(size)?);
    let around = private_around(posix, call, &pages);
    let Some((object, mapping)) = around.filter(|(own, _)| own.size != pages.end - address) else {
        return Ok(false);
    };
    let files = &mut posix.file_system;
    let mut holes = files.holes.get(&object.base).cloned().unwrap_or_default();
    holes.insert(pages.clone());
    if holes.gaps(object.base..object.end()).next().is_none() {
        unmap(posix, call, object.base, &mapping)?;
        mapping.file.inspect(|&(id, _)| discard_if_unused(posix, id));
        return Ok(true);
    }
    files.holes.insert(object.base, holes);
    files.mappings.0.update(&object.base, |mapping| mapping.protection = None);
    for page in each_of(pages, object_at(call, object.base)?) {
        refill(call, page, Vec::new(), Protection::NoAccess)?;
    }
    Ok(true)
}

pub(super) fn has_hole(posix: &Posix, base: u64, pages: Range<u64>) -> bool {
    let mut holes = posix.file_system.holes.get(&base).into_iter().flat_map(Ranges::iter);
    holes.any(|hole| hole.start < pages.end && pages.start < hole.end)
}
