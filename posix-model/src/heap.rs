//! `malloc` and its kin. Each block is an exact object of the engine's.

use forebode_engine::memory::Origin;
use forebode_engine::symbolic::Bytes;
use forebode_engine::{Call, Fault};

use crate::call_ext::CallExt;
use crate::errno::{EINVAL, ENOMEM};
use crate::posix::Posix;
use crate::system::PAGE_SIZE;
use crate::table::{Function, Outcome, Result, local, require, returns};

pub(crate) const FUNCTIONS: &[Function] = &[
    local("malloc", malloc).or_null(),
    local("calloc", calloc).or_null(),
    local("realloc", realloc).or_null(),
    local("reallocarray", reallocarray).or_null(),
    local("aligned_alloc memalign", memalign).or_null(),
    local("posix_memalign", posix_memalign).or_code(),
    local("valloc", |_, call| {
        let size = call.word(0);
        returns(allocate(call, size, PAGE_SIZE)?)
    })
    .or_null(),
    // There are no arenas to tune, and no free memory to give back.
    local("mallopt", |_, _| returns(1)),
    local("malloc_trim", |_, _| returns(0)),
    local("malloc_usable_size", usable_size),
    local("free", free),
];

/// Larger requests fail, as they would on a machine without the memory.
pub(crate) const MAX_BLOCK: u64 = 4 << 30;
const MAX_ORDINARY_BLOCK: u64 = 64 << 20;
const ALIGNMENT: u64 = 16;

fn allocate(call: &mut Call<'_>, size: u64, alignment: u64) -> Result<u64> {
    require(size.max(alignment) <= MAX_BLOCK, ENOMEM)?;
    let origin = Origin::Heap(call.site());
    let block = call.allocate(size, alignment.max(ALIGNMENT).next_power_of_two(), origin);
    // A real machine would still have room, so a null result could get the program blamed.
    if block.is_none() && size.max(alignment) <= MAX_ORDINARY_BLOCK {
        let reason = "a thread's live blocks fill its heap, which holds 8 GiB or 4 million blocks";
        return Err(Fault::limit(reason).into());
    }
    Ok(block.ok_or(ENOMEM)?)
}

/// A new block that holds `contents`.
pub(crate) fn duplicate(call: &mut Call<'_>, contents: &Bytes) -> Result<u64> {
    let address = allocate(call, contents.len() as u64, ALIGNMENT)?;
    call.write(address, contents)?;
    Ok(address)
}

/// The block always moves, so that a stale pointer to it is always seen.
pub(crate) fn resize(call: &mut Call<'_>, address: u64, size: u64) -> Result<u64> {
    if address == 0 {
        return allocate(call, size, ALIGNMENT);
    }
    let old = call.block_to_free(address)?;
    let new = if size == 0 { 0 } else { allocate(call, size, ALIGNMENT)? };
    let contents = call.read(old.base, old.size.min(size))?;
    call.write(new, &contents)?;
    call.free(old);
    Ok(new)
}

fn malloc(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let size = call.word(0);
    returns(allocate(call, size, ALIGNMENT)?)
}

fn calloc(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [count, size] = call.words();
    returns(allocate(call, count.saturating_mul(size), ALIGNMENT)?)
}

fn realloc(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [address, size] = call.words();
    returns(resize(call, address, size)?)
}

fn reallocarray(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [address, count, size] = call.words();
    returns(resize(call, address, count.saturating_mul(size))?)
}

fn memalign(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [alignment, size] = call.words();
    returns(allocate(call, size, alignment)?)
}

fn posix_memalign(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [result, alignment, size] = call.words();
    require(alignment.is_power_of_two() && alignment >= 8, EINVAL)?;
    let address = allocate(call, size, alignment)?;
    call.store_words(result, &[address])?;
    returns(0)
}

fn usable_size(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let address = call.word(0);
    returns(call.room_at(address))
}

fn free(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    if let address @ 1.. = call.word(0) {
        let block = call.block_to_free(address)?;
        call.free(block);
    }
    returns(0)
}
