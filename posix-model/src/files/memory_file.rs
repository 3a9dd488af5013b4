//! A file whose bytes lie in the program's memory.

use forebode_engine::memory::Origin;
use forebode_engine::symbolic::Bytes;
use forebode_engine::{AccessKind, Call};

use super::check_size;
use crate::errno::ENOMEM;
use crate::table::Result;

#[derive(Clone, Copy, Hash)]
pub(super) struct MemoryFile {
    pub buffer: u64,
    pub capacity: u64,
    pub length: u64,
    pub owner: Owner,
}

impl MemoryFile {
    pub fn allows_offset(&self, offset: u64) -> bool {
        offset <= self.capacity || matches!(self.owner, Owner::Shared(_))
    }

    /// The stream's lock keeps its calls from racing with each other, but not with the program.
    fn touch(&self, call: &mut Call<'_>, kind: AccessKind, offset: u64, size: u64) -> Result<()> {
        match self.owner {
            Owner::Program => Ok(call.touch(kind, self.buffer.wrapping_add(offset), size)?),
            _ => Ok(()),
        }
    }

    pub fn read(&self, call: &mut Call<'_>, offset: u64, size: u64) -> Result<Bytes> {
        let size = size.min(self.length.saturating_sub(offset));
        self.touch(call, AccessKind::AtomicRead, offset, size)?;
        Ok(call.peek(self.buffer.wrapping_add(offset), size)?)
    }

    pub fn store(&self, call: &mut Call<'_>, offset: u64, bytes: &Bytes) -> Result<()> {
        self.touch(call, AccessKind::AtomicWrite, offset, bytes.len() as u64)?;
        Ok(call.poke(self.buffer.wrapping_add(offset), bytes)?)
    }

    /// Makes room for `size` bytes and a terminator.
    pub fn grow(&mut self, call: &mut Call<'_>, size: u64) -> Result<()> {
        if matches!(self.owner, Owner::Shared(_)) && size >= self.capacity {
            check_size(size)?;
            let (old, kept) =
                (call.block_to_free(self.buffer)?, call.peek(self.buffer, self.length)?);
            self.capacity = (size + 1).next_power_of_two();
            self.buffer = allocate(call, self.capacity)?;
            call.poke(self.buffer, &kept)?;
            call.free(old);
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Owner {
    Program,
    Library,
    /// The buffer grows, and a flush stores its address and size at these two addresses.
    Shared([u64; 2]),
}

pub(super) fn allocate(call: &mut Call<'_>, size: u64) -> Result<u64> {
    check_size(size)?;
    Ok(call.allocate(size, 16, Origin::Heap(call.site())).ok_or(ENOMEM)?)
}
