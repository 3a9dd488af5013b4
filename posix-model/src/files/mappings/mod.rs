//! `mmap`. A mapping is one object of the engine's, so it is moved only as a whole.
//!
//! While part of a file is mapped shared, the mapping holds its true bytes: reads of the file look
//! there, writes to the file go there too, and it is written back when it ends.

mod backing;
mod parts;

use std::ops::Range;

use forebode_engine::memory::{Memory, Object, Origin, Protection};
use forebode_engine::symbolic::Bytes;
use forebode_engine::{AccessKind, Call};

use super::descriptors::Target;
use super::discard_if_unused;
use super::inode::InodeId;
use crate::call_ext::CallExt;
use crate::digest_map::DigestMap;
use crate::errno::{EACCES, EINVAL, ENODEV, ENOMEM};
use crate::heap::{MAX_BLOCK, check_request};
use crate::posix::Posix;
use crate::system::PAGE_SIZE;
use crate::table::{Function, Outcome, Result, not_modelled, ordered, require, returns};
use backing::{backed_size, send_out};
pub(crate) use backing::{fit_inherited_mappings, fit_to_file, send_out_mappings};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("mmap mmap64", mmap),
    ordered("munmap", munmap),
    ordered("mremap", mremap),
    ordered("mprotect", mprotect),
    ordered("msync", |posix, call| containing(posix, call).and(returns(0))),
    ordered("madvise", madvise),
];

/// Linux reserves far more addresses than it has memory for.
const ADDRESS_SPACE: u64 = 1 << 46;
const MAP_SHARED: i32 = 1;
const MAP_PRIVATE: i32 = 2;
const MAP_FIXED: i32 = 0x10;
const MAP_ANONYMOUS: i32 = 0x20;
/// `MAP_NORESERVE`, `MAP_POPULATE` and `MAP_STACK`.
const MAP_HINTS: i32 = 0x4000 | 0x8000 | 0x20000;

#[derive(Clone, Copy, Hash)]
struct Mapping {
    size: u64,
    /// `None` once its pages may differ in this.
    protection: Option<Protection>,
    is_shared: bool,
    /// Which file it shows, and from which offset.
    file: Option<(InodeId, u64)>,
    /// False if it shares a file that was opened only for reading.
    may_write: bool,
    /// Two addresses cannot show the same bytes, so equal shared mappings are one, counted here.
    users: u32,
}

impl Mapping {
    /// Reads of a file look into its shared mappings.
    fn require_readable_if_shared(&self) -> Result<()> {
        match self.protection {
            None | Some(Protection::NoAccess) if self.is_shared && self.file.is_some() => {
                Err(not_modelled("hiding a shared mapping of a file, or protecting part of one,"))
            }
            _ => Ok(()),
        }
    }

    /// The part of a range of a file that this shares, and how far into the mapping that starts.
    fn shared_part(&self, id: InodeId, range: &Range<u64>) -> Option<(Range<u64>, u64)> {
        let (_, offset) = self.file.filter(|&(own, _)| own == id && self.is_shared)?;
        let part = range.start.max(offset)..range.end.min(offset + self.size);
        (!part.is_empty()).then(|| (part.clone(), part.start - offset))
    }
}

/// By address.
#[derive(Clone, Default, Hash)]
pub(super) struct Mappings(DigestMap<u64, Mapping>);

/// Where a mapping shares part of a file.
struct Share {
    base: u64,
    mapping: Mapping,
    part: Range<u64>,
    address: u64,
}

impl Mappings {
    /// We do not count the processes that have each, so from now on none is ever forgotten.
    pub fn keep_all(&mut self) {
        const COUNTLESS: u32 = 1 << 20;
        for base in Vec::from_iter(self.0.keys().copied()) {
            self.0.update(&base, |mapping| mapping.users = COUNTLESS);
        }
    }

    pub fn refer_to(&self, id: InodeId) -> bool {
        self.0.values().any(|mapping| mapping.file.is_some_and(|(own, _)| own == id))
    }

    /// Replaces `bytes`, which the file has at `offset`, with what its mappings hold.
    pub fn overlay(&self, id: InodeId, offset: u64, bytes: &mut [u8], memory: &Memory) {
        for Share { part, address, .. } in self.shares(id, offset..offset + bytes.len() as u64) {
            memory.read(address, &mut bytes[within(&part, offset)]);
        }
    }

    /// Shows `bytes`, which were written to the file at `offset`, in its mappings.
    pub fn refresh(
        &self,
        call: &mut Call<'_>,
        id: InodeId,
        offset: u64,
        bytes: &[u8],
    ) -> Result<()> {
        for share in self.shares(id, offset..offset + bytes.len() as u64) {
            share.poke(call, bytes[within(&share.part, offset)].into())?;
        }
        Ok(())
    }

    pub fn clear_from(&self, call: &mut Call<'_>, id: InodeId, offset: u64) -> Result<()> {
        for share in self.shares(id, offset..u64::MAX) {
            share.poke(call, vec![0; within(&share.part, offset).len()].into())?;
        }
        Ok(())
    }

    fn shares(&self, id: InodeId, range: Range<u64>) -> impl Iterator<Item = Share> {
        self.0.iter().filter_map(move |(&base, &mapping)| {
            let (part, distance) = mapping.shared_part(id, &range)?;
            Some(Share { base, mapping, part, address: base + distance })
        })
    }
}

impl Share {
    fn poke(&self, call: &mut Call<'_>, bytes: Bytes) -> Result<()> {
        let size = bytes.len() as u64;
        let object = Object { base: self.address, size, ..object_at(call, self.base)? };
        call.protect(object, Protection::ReadWrite);
        call.touch(AccessKind::AtomicWrite, self.address, size)?;
        call.poke(self.address, &bytes)?;
        self.mapping.protection.inspect(|&protection| call.protect(object, protection));
        Ok(())
    }
}

fn within(part: &Range<u64>, offset: u64) -> Range<usize> {
    (part.start - offset) as usize..(part.end - offset) as usize
}

fn object_at(call: &Call<'_>, base: u64) -> Result<Object> {
    Ok(call.memory().live_object_at(base).ok_or(EINVAL)?)
}

fn whole_pages(size: u64) -> Result<u64> {
    require(size > 0, EINVAL)?;
    require(size <= MAX_BLOCK, ENOMEM)?;
    Ok(size.next_multiple_of(PAGE_SIZE))
}

fn protection(call: &mut Call<'_>) -> Result<Protection> {
    match call.int(2) {
        0 => Ok(Protection::NoAccess),
        1 => Ok(Protection::ReadOnly),
        2 | 3 => Ok(Protection::ReadWrite),
        _ => Err(not_modelled("executable memory")),
    }
}

fn mmap(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    check_request(posix, call.word(1), ADDRESS_SPACE)?;
    let (size, flags, offset) = (whole_pages(call.word(1))?, call.int(3), call.word(5));
    let unknown = flags & !(MAP_SHARED | MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS | MAP_HINTS);
    if unknown != 0 {
        return Err(not_modelled(format!("`mmap` with the flags {unknown:#x}")));
    }
    require(flags & (MAP_SHARED | MAP_PRIVATE) != 0, EINVAL)?;
    require(offset.is_multiple_of(PAGE_SIZE) && offset as i64 >= 0, EINVAL)?;
    let (protection, is_shared) = (protection(call)?, flags & MAP_SHARED != 0);
    let mut mapping = Mapping {
        size,
        protection: Some(protection),
        is_shared,
        file: None,
        may_write: true,
        users: 1,
    };
    if flags & MAP_ANONYMOUS == 0 {
        let file = posix.descriptors.get(call.int(4))?;
        mapping.may_write = file.is_writable() || !is_shared;
        require(file.is_readable(), EACCES)?;
        require(mapping.may_write || protection != Protection::ReadWrite, EACCES)?;
        mapping.file = match file.target {
            Target::Inode(id) if !posix.file_system.inode(id).is_directory() => Some((id, offset)),
            Target::Zero => None,
            _ => return Err(ENODEV.into()),
        };
    }
    if flags & MAP_FIXED != 0 {
        let address = call.word(0);
        return parts::map_over(posix, call, address, mapping).and(returns(address));
    }
    returns(map(posix, call, mapping, &Bytes::default())?)
}

/// The mapping starts with `kept`, and goes on with what the file has.
fn map(posix: &mut Posix, call: &mut Call<'_>, mapping: Mapping, kept: &Bytes) -> Result<u64> {
    mapping.require_readable_if_shared()?;
    let mappings = &mut posix.file_system.mappings;
    if let Some(twin) = twin_of(mappings, &mapping)? {
        mappings.0.update(&twin, |twin| twin.users += 1);
        return Ok(twin);
    }
    let base =
        call.allocate(mapping.size, PAGE_SIZE, Origin::Mapping(call.site())).ok_or(ENOMEM)?;
    if let Some((id, offset)) = mapping.file {
        call.poke(base, &posix.file_system.read(id, offset, mapping.size, call.memory())?.into())?;
    }
    call.poke(base, kept)?;
    if mapping.is_shared {
        call.share(base);
    }
    if let Some(protection) = mapping.protection.filter(|&own| own != Protection::ReadWrite) {
        call.protect(object_at(call, base)?, protection);
    }
    posix.file_system.mappings.0.insert(base, mapping);
    mapping.file.inspect(|&(id, _)| fit_to_file(posix, call, id));
    Ok(base)
}

/// The mapping that already is what `new` is to be. Others may overlap it only if none is written.
fn twin_of(mappings: &Mappings, new: &Mapping) -> Result<Option<u64>> {
    let Some((id, offset)) = new.file.filter(|_| new.is_shared) else { return Ok(None) };
    for Share { base, mapping: old, .. } in mappings.shares(id, offset..offset + new.size) {
        match (old.protection, new.protection) {
            (Some(Protection::ReadOnly), Some(Protection::ReadOnly)) => {}
            (a, b) if (a, old.file, old.size) == (b, new.file, new.size) => return Ok(Some(base)),
            _ => return Err(not_modelled("writing through shared mappings that overlap")),
        }
    }
    Ok(None)
}

/// The mapping that holds the range which the first two arguments give.
fn containing(posix: &Posix, call: &mut Call<'_>) -> Result<(u64, Mapping)> {
    let [address, size] = call.words();
    require(address.is_multiple_of(PAGE_SIZE), EINVAL)?;
    let object = call.memory().live_object_at(address).ok_or(ENOMEM)?;
    require(call.memory().contains(address, size), ENOMEM)?;
    require(!parts::has_hole(posix, object.base, address..address + size), ENOMEM)?;
    let mapping = posix.file_system.mappings.0.get(&object.base);
    Ok((object.base, *mapping.ok_or_else(|| not_modelled("treating other memory as a mapping"))?))
}

/// The mapping that is exactly that range.
fn whole(posix: &Posix, call: &mut Call<'_>) -> Result<(u64, Mapping)> {
    let [address, size] = call.words();
    match posix.file_system.mappings.0.get(&address) {
        Some(&mapping) if whole_pages(size)? == mapping.size => Ok((address, mapping)),
        _ => {
            object_at(call, address)?;
            require(address.is_multiple_of(PAGE_SIZE), EINVAL)?;
            Err(not_modelled("changing memory other than one whole mapping"))
        }
    }
}

/// Ends one use of a mapping, and leaves its inode for the caller to discard.
fn unmap(posix: &mut Posix, call: &mut Call<'_>, base: u64, mapping: &Mapping) -> Result<()> {
    send_out(posix, call, base, mapping)?;
    let files = &mut posix.file_system;
    if mapping.users > 1 {
        files.mappings.0.update(&base, |mapping| mapping.users -= 1);
        if !mapping.is_shared {
            call.free(object_at(call, base)?);
        }
        return Ok(());
    }
    files.mappings.0.remove(&base);
    files.holes.remove(&base);
    if let Some((id, offset)) = mapping.file.filter(|_| mapping.is_shared) {
        let stored = files.peek(id, offset, mapping.size, call.memory());
        let mapped = call.peek(base, stored.len() as u64)?;
        let mapped = call.pin_bytes(mapped);
        if mapped != stored {
            files.edit(id, |contents| contents.write(offset, &mapped));
        }
    }
    call.free(object_at(call, base)?);
    Ok(())
}

fn munmap(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [address, size] = call.words();
    require(address.is_multiple_of(PAGE_SIZE), EINVAL)?;
    if call.memory().live_object_at(address).is_some()
        && !parts::unmap_part(posix, call, address, size)?
    {
        let (base, mapping) = whole(posix, call)?;
        unmap(posix, call, base, &mapping)?;
        mapping.file.inspect(|&(id, _)| discard_if_unused(posix, id));
    }
    returns(0)
}

fn mremap(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const MREMAP_MAYMOVE: i32 = 1;
    check_request(posix, call.word(2), ADDRESS_SPACE)?;
    let ((base, old), size) = (whole(posix, call)?, whole_pages(call.word(2))?);
    match call.int(3) {
        0 | MREMAP_MAYMOVE if size == old.size => return returns(base),
        0 if size > old.size => return Err(ENOMEM.into()),
        0 => return Err(not_modelled("shrinking a mapping in place")),
        MREMAP_MAYMOVE if old.protection.is_none_or(|own| own == Protection::NoAccess) => {
            return Err(not_modelled("moving a mapping that is hidden, or protected in parts,"));
        }
        MREMAP_MAYMOVE => {}
        flags => return Err(not_modelled(format!("`mremap` with the flags {flags:#x}"))),
    }
    let kept = call.peek(base, backed_size(posix, &old).min(size))?;
    unmap(posix, call, base, &old)?;
    returns(map(posix, call, Mapping { size, users: 1, ..old }, &kept)?)
}

fn mprotect(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let ((base, mapping), protection) = (containing(posix, call)?, protection(call)?);
    let (address, size) = (call.word(0), call.word(1).next_multiple_of(PAGE_SIZE));
    let uniform =
        (size == mapping.size || mapping.protection == Some(protection)).then_some(protection);
    Mapping { protection: uniform, ..mapping }.require_readable_if_shared()?;
    require(mapping.may_write || protection != Protection::ReadWrite, EACCES)?;
    let mappings = &mut posix.file_system.mappings;
    let users = if mapping.is_shared { mapping.users } else { 1 };
    let sharers = mapping.file.filter(|_| mapping.is_shared).map_or(users, |(id, offset)| {
        mappings.shares(id, offset..offset + mapping.size).map(|share| share.mapping.users).sum()
    });
    if sharers > 1 && uniform != mapping.protection {
        return Err(not_modelled("changing the protection of shared mappings that overlap"));
    }
    call.protect(Object { base: address, size, ..object_at(call, base)? }, protection);
    mappings.0.update(&base, |mapping| mapping.protection = uniform);
    mapping.file.inspect(|&(id, _)| fit_to_file(posix, call, id));
    returns(0)
}

fn madvise(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const MADV_DONTNEED: i32 = 4;
    match call.int(2) {
        // Advice about access patterns, lazy freeing, huge pages and core dumps.
        0..=3 | 8 | 14..=17 => returns(0),
        MADV_DONTNEED => forget_private_changes(posix, call),
        advice => Err(not_modelled(format!("the advice {advice} of `madvise`"))),
    }
}

fn forget_private_changes(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (base, mapping) = containing(posix, call)?;
    let (address, size) = (call.word(0), call.word(1).next_multiple_of(PAGE_SIZE));
    let object = object_at(call, base)?;
    for page in (address..address + size).step_by(PAGE_SIZE as usize).filter(|_| !mapping.is_shared)
    {
        let mut bytes = mapping.file.map_or(Ok(Vec::new()), |(id, offset)| {
            posix.file_system.read(id, offset + (page - base), PAGE_SIZE, call.memory())
        })?;
        bytes.resize(PAGE_SIZE as usize, 0);
        let protection = call.memory().protection_at(page).ok_or(ENOMEM)?;
        let part = Object { base: page, size: PAGE_SIZE, ..object };
        call.protect(part, Protection::ReadWrite);
        call.write(page, &bytes.into())?;
        call.protect(part, protection);
    }
    returns(0)
}
