//! The writing part of a library call, during which other threads may run.
//!
//! A function such as `memcpy` runs for real unless the trace tears it or makes it stale. Then the plan moves the
//! program's own bytes, piece by piece.

use forebode_engine::memory::Memory;
use forebode_engine::{Position, Reply, Source};

use super::calls::Entry;
use super::twins::Contents;
use super::{Mode, Recorder};
use crate::reproducer::plan::{Op, Twin};

pub struct Copy {
    entry: Entry,
    to: u64,
    from: Source,
    size: u64,
    done: u64,
    is_downward: bool,
    result: u64,
    /// The source as it was at the start, if the copy overwrites it.
    saved: Option<Twin>,
}

impl Recorder {
    /// Does nothing for other replies.
    pub(super) fn begin_copy(&mut self, entry: Entry, reply: &Reply, memory: &Memory) {
        let &Reply::Copy { to, ref from, size, ref result } = reply else { return };
        let (start, is_downward) = (entry.position, self.manner.goes_downward(to, from, size));
        self.thread().left_library.part = start.part.saturating_add(size);
        let (from, result) = (from.clone(), result.word);
        self.thread().copy =
            Some(Copy { entry, to, from, size, done: 0, is_downward, result, saved: None });
        if size == 0 {
            self.advance_copy(start, memory);
        }
    }

    /// Takes the thread's copy, if it has one, as far as `position`.
    pub(super) fn advance_copy(&mut self, position: Position, memory: &Memory) {
        let Some(mut copy) = self.thread().copy.take() else { return };
        let start = copy.entry.position;
        let is_same_step = position.step == start.step;
        let until =
            if is_same_step { copy.size.min(position.part - start.part) } else { copy.size };
        if self.thread().mode != Mode::InCall {
            if until == copy.size && self.deviations.at(self.current, start.step).is_empty() {
                return;
            }
            self.reach_call(&copy.entry, memory);
            copy.saved = self.save_overlapping_source(&copy, memory);
        }
        if until > copy.done && self.write_piece(&copy, until, memory).is_none() {
            let function = &self.program.externals[copy.entry.function.index()];
            self.give_up(format!("`{function}` copies memory that it was not given"));
        }
        if until < copy.size {
            self.thread().copy = Some(Copy { done: until, ..copy });
        } else {
            let result = self.twins(memory).translate(copy.result);
            self.finish_call(result, 0);
        }
    }

    fn save_overlapping_source(&mut self, copy: &Copy, memory: &Memory) -> Option<Twin> {
        let source = match self.program.externals[copy.entry.function.index()].as_str() {
            _ if !matches!(copy.from, Source::Bytes(_)) => return None,
            "memmove" | "memcpy" => copy.entry.arguments[1],
            "bcopy" => copy.entry.arguments[0],
            _ => return None,
        };
        let (source, saved) = (self.twins(memory).given(source)?, self.plan.new_binding());
        self.plan.add(Op::BindNew).binding(saved).number(copy.size).number(16);
        self.plan.add(Op::Move).twin(saved.into()).twin(source).number(copy.size);
        Some(saved.into())
    }

    fn write_piece(&mut self, copy: &Copy, until: u64, memory: &Memory) -> Option<()> {
        let mut twins = self.twins(memory);
        let mut native = |address| twins.pointer(address, Contents::Structure);
        let first = native(copy.to)?;
        let Some(piece) = copy.from.piece(copy.size, copy.is_downward, copy.done..until) else {
            twins.plan.add(Op::Write).twin(first).text(vec![0]);
            return Some(());
        };
        let start = if copy.is_downward { copy.size - piece.end } else { piece.start };
        let (to, size) = (first.plus(start), piece.end - piece.start);
        let from = match &copy.from {
            _ if let Some(saved) = copy.saved => saved,
            &Source::Memory(from) => native(from)?,
            Source::Bytes(bytes) | Source::AfterClearing(bytes) => {
                twins.write(to, &bytes.data[start as usize..][..size as usize], Contents::Data);
                return Some(());
            }
            Source::Fill(byte) => {
                twins.plan.add(Op::Write).twin(to).text(vec![byte.data[0]; size as usize]);
                return Some(());
            }
        };
        twins.plan.add(Op::Move).twin(to).twin(from.plus(start)).number(size);
        if let Source::Memory(source) = copy.from {
            let source = source + start..source + start + size;
            self.write_stale_bytes(copy.entry.position.step, source, to, memory);
        }
        Some(())
    }
}
