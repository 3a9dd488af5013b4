//! `malloc` and its kin. Each block is an exact object of the engine's.

use forebode_engine::memory::Origin;
use forebode_engine::symbolic::Bytes;
use forebode_engine::{Call, Fault};

use crate::call_ext::CallExt;
use crate::errno::{EINVAL, ENOMEM};
use crate::habits::{self, Spare};
use crate::posix::Posix;
use crate::system::MEMORY;
use crate::system::PAGE_SIZE;
use crate::table::{Function, Outcome, Result, local, require, returns};

pub(crate) const FUNCTIONS: &[Function] = &[
    local("malloc", malloc).or_null(),
    local("calloc", calloc).or_null(),
    local("realloc", realloc).or_null(),
    local("reallocarray", reallocarray).or_null(),
    local("aligned_alloc memalign", memalign).or_null(),
    local("posix_memalign", posix_memalign).or_code(),
    local("valloc", |posix, call| {
        let size = check_request(posix, call.word(0), MEMORY)?;
        returns(allocate_unwritten(call, size, PAGE_SIZE)?)
    })
    .or_null(),
    // There are no arenas to tune, and no free memory to give back.
    local("mallopt", |_, _| returns(1)),
    local("malloc_trim", |_, _| returns(0)),
    local("malloc_usable_size", usable_size),
    local("free", free),
];

/// The engine holds no larger object.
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

fn allocate_unwritten(call: &mut Call<'_>, size: u64, alignment: u64) -> Result<u64> {
    allocate(call, size, alignment).inspect(|&block| call.leave_unwritten(block))
}

/// In the place of one that was freed, if the world has that habit.
fn allocate_ordinary(posix: &mut Posix, call: &mut Call<'_>, size: u64) -> Result<u64> {
    let (size, origin) = (check_request(posix, size, MEMORY)?, Origin::Heap(call.site()));
    let spare = habits::take_spare(posix, call, Spare::block(size));
    let reused = spare.and_then(|freed| call.reallocate(freed, size, origin));
    reused.map_or_else(|| allocate(call, size, ALIGNMENT), Ok)
}

/// A request beyond the machine's `room` fails. One that the machine would grant and we cannot must
/// not, or the program would take a path that it does not take natively.
pub(crate) fn check_request(posix: &Posix, size: u64, room: u64) -> Result<u64> {
    if size > MAX_BLOCK && size <= room {
        let what = format_args!("a block of more than 4 GiB ({size} bytes)");
        posix.world.edition.refuse_to_guess(what)?;
    }
    Ok(size)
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
        return allocate_unwritten(call, size, ALIGNMENT);
    }
    let old = call.block_to_free(address)?;
    let new = if size == 0 { 0 } else { allocate_unwritten(call, size, ALIGNMENT)? };
    call.copy(new, old.base, old.size.min(size))?;
    call.free(old);
    Ok(new)
}

fn malloc(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let size = call.word(0);
    returns(allocate_ordinary(posix, call, size).inspect(|&block| call.leave_unwritten(block))?)
}

fn calloc(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [count, size] = call.words();
    returns(allocate_ordinary(posix, call, count.saturating_mul(size))?)
}

fn realloc(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [address, size] = call.words();
    returns(resize(call, address, check_request(posix, size, MEMORY)?)?)
}

fn reallocarray(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [address, count, size] = call.words();
    returns(resize(call, address, check_request(posix, count.saturating_mul(size), MEMORY)?)?)
}

fn memalign(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [alignment, size] = call.words();
    returns(allocate_unwritten(call, check_request(posix, size, MEMORY)?, alignment)?)
}

fn posix_memalign(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [result, alignment, size] = call.words();
    require(alignment.is_power_of_two() && alignment >= 8, EINVAL)?;
    let address = allocate_unwritten(call, check_request(posix, size, MEMORY)?, alignment)?;
    call.store_words(result, &[address])?;
    returns(0)
}

fn usable_size(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let address = call.word(0);
    returns(call.room_at(address))
}

fn free(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    if let address @ 1.. = call.word(0) {
        let block = call.block_to_free(address)?;
        call.free(block);
        habits::give_back(posix, call, Spare::block(block.size), address);
    }
    returns(0)
}
