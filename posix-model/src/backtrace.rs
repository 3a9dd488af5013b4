//! `backtrace` and its kin, as in an executable without symbols: each frame is only an address.

use forebode_engine::Call;
use forebode_engine::memory::layout::function_address;
use forebode_engine::program::FunctionId;

use crate::call_ext::{CallExt, bytes_of_words};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, Stop, copies, local, ordered, returns};
use crate::{files, heap};

pub(crate) const FUNCTIONS: &[Function] = &[
    local("backtrace", backtrace),
    local("backtrace_symbols", symbols).or_null(),
    ordered("backtrace_symbols_fd", print),
];

/// An address inside the function of the calling thread's frame at this depth.
pub(crate) fn address_in_frame(call: &Call<'_>, depth: usize) -> u64 {
    let start = call.function_at_depth(depth).code.start;
    let index = call.program().functions.partition_point(|other| other.code.start < start);
    function_address(FunctionId(index as u32)) + 1
}

fn backtrace(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    if posix.world.edition.guesses() {
        return returns(0);
    }
    let (buffer, room) = (call.word(0), call.int(1).max(0) as usize);
    let depths = (1..=call.depth()).rev().take(room);
    let frames: Vec<u64> = depths.map(|depth| address_in_frame(call, depth)).collect();
    copies(buffer, bytes_of_words(&frames), frames.len() as u64)
}

/// The text for each address in the array that the first two arguments give.
fn lines(posix: &Posix, call: &mut Call<'_>) -> Result<Vec<String>> {
    if posix.world.edition.guesses() {
        return Ok(Vec::new());
    }
    let (frames, count) = (call.word(0), call.int(1).max(0) as u64);
    let line = |index| Ok(format!("[{:#x}]", call.load_word(frames.wrapping_add(8 * index), 8)?));
    (0..count).map(line).collect()
}

/// One block holds the pointers, and then the strings.
fn symbols(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let lines = lines(posix, call)?;
    let size = lines.iter().map(|line| 8 + line.len() as u64 + 1).sum();
    let block = heap::resize(call, 0, size)?;
    let mut text = block + 8 * lines.len() as u64;
    for (slot, line) in (block..).step_by(8).zip(lines) {
        call.store_words(slot, &[text])?;
        call.write(text, &line.as_bytes().into())?;
        call.store(text + line.len() as u64, 1, &0.into())?;
        text += line.len() as u64 + 1;
    }
    returns(block)
}

fn print(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let text: String = lines(posix, call)?.into_iter().map(|line| line + "\n").collect();
    if text.is_empty() {
        return returns(0);
    }
    let descriptor = call.int(2);
    match files::write(posix, call, descriptor, text.into_bytes().into()) {
        Ok(()) | Err(Stop::Error(_)) => returns(0),
        Err(stop) => Err(stop),
    }
}
