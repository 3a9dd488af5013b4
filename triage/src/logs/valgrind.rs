//! The reports of Valgrind's Helgrind and DRD, as text.
//!
//! DRD gives one access only. Of the other it knows two stacks that it lies between, which are no
//! help here. The XML form holds the same sentences, and shares [`Reader`].

use std::collections::BTreeMap;

use super::text::whole_lines;
use super::{Code, Frame, Log, Memory, Part, Side, Tool, Warning, known, pattern};

/// A few show whether the source has been edited since.
const MAX_SPAWNS: usize = 8;
/// Each entry gets a copy of their stacks, so only this much of one is kept.
const MAX_SPAWN_BYTES: usize = 16 << 10;

/// Returns whether either tool wrote any of the text.
pub(super) fn read(text: &str, log: &mut Log) -> bool {
    // With `--trace-children`, processes write to one file at once.
    let mut readers: BTreeMap<&str, Reader> = BTreeMap::new();
    let mut is_valgrind = false;
    for (number, line) in whole_lines(text).filter(|(_, line)| !is_xml(line)) {
        let prefix = pattern!(r"==(?:[0-9:.]+ )?([0-9]+)==").captures(line);
        let process = prefix.as_ref().and_then(|prefix| prefix.get(1)).map_or("", |id| id.as_str());
        let reader = readers.entry(process).or_default();
        is_valgrind |= pattern!("(?:Helgrind|drd), a thread error detector").is_match(line);
        let is_blank = prefix.is_some_and(|prefix| prefix.get_match().end() == line.len());
        if let Some(frame) = frame(line) {
            reader.take_frame(frame);
        } else if let Some(kind) = complaint(line) {
            reader.close(log, false);
            log.count_other(&kind);
            is_valgrind = true;
        } else if is_blank && reader.tool() == Some(Tool::Drd)
            || pattern!(r"-{60}|---Thread-Announcement|ERROR SUMMARY|Use --history").is_match(line)
        {
            reader.close(log, false);
        } else {
            is_valgrind |= reader.take_sentence(number, line, log);
        }
    }
    readers.into_values().for_each(|mut reader| reader.close(log, true));
    is_valgrind
}

/// The kind of entry that the line starts, if that is about something other than a race.
fn complaint(line: &str) -> Option<String> {
    let of_helgrind = pattern!(
        r"Thread #[0-9]+(?::|'s)? ((?:lock order|unlocked|call to|Exiting|Attempt|Bug in|pthread_|deallocated)[A-Za-z_{,} -]*)"
    );
    let of_drd = pattern!(
        r"== ([A-Za-z][A-Za-z_ -]*): (?:mutex|cond|condition variable|semaphore|barrier|rwlock) 0x"
    );
    let helgrind = of_helgrind.captures(line).map(|found| (Tool::Helgrind, found));
    let (tool, found) = helgrind.or_else(|| Some((Tool::Drd, of_drd.captures(line)?)))?;
    Some(format!("{}: {}", tool.name(), found[1].trim_end_matches(" at ")))
}

fn is_xml(line: &str) -> bool {
    pattern!(r"</(?:text|what|auxwhat|line)>").is_match(line)
}

#[derive(Default)]
pub(super) struct Reader {
    open: Option<(Warning, Part)>,
    /// The stacks that started the threads, which are announced once, before their first entry.
    spawns: Vec<Vec<Frame>>,
    is_in_announcement: bool,
}

impl Reader {
    /// Returns whether it starts a race.
    pub fn take_sentence(&mut self, number: usize, line: &str, log: &mut Log) -> bool {
        let access = pattern!(
            r"(Possible data race during|This conflicts with a previous) (read|write) of size ([0-9]+).* by thread #([0-9]+)"
        );
        let conflict = pattern!(
            r"Conflicting (load|store) by thread (?:[0-9]+/)?([0-9]+) at 0x[0-9a-f]+ size ([0-9]+)"
        );
        self.is_in_announcement = false;
        if pattern!(r"Thread #[0-9]+ was created").is_match(line) {
            self.announce_thread();
        }
        let (tool, index, side) = if let Some(found) = access.captures(line) {
            let index = usize::from(found[1].starts_with("This"));
            (Tool::Helgrind, index, side(&found[2] == "write", &found[3], &found[4]))
        } else if let Some(found) = conflict.captures(line) {
            (Tool::Drd, 0, side(&found[1] == "store", &found[3], &found[2]))
        } else {
            self.take_detail(line);
            return false;
        };
        if index == 0 || self.open.as_ref().is_none_or(|open| open.0.sides[1].writes.is_some()) {
            self.close(log, true);
        }
        let new = || (Warning::new(tool, number), Part::Other);
        let (warning, part) = self.open.get_or_insert_with(new);
        *part = Part::Side(index);
        warning.sides[index] = side;
        true
    }

    /// The frames that follow are those that started a thread.
    pub fn announce_thread(&mut self) {
        self.is_in_announcement = true;
        self.spawns.push(Vec::new());
    }

    /// The frames that follow say nothing of the accesses or their memory.
    pub fn pass_over_stack(&mut self) {
        self.open.iter_mut().for_each(|(_, part)| *part = Part::Other);
    }

    fn tool(&self) -> Option<Tool> {
        self.open.as_ref().map(|(warning, _)| warning.tool)
    }

    fn take_detail(&mut self, line: &str) {
        let Some((warning, part)) = &mut self.open else { return };
        let address = pattern!(r"(?:Address|Location) 0x[0-9a-fA-F]+ is (.*)");
        if let Some(found) = address.captures(line) {
            let global = pattern!(r#"(?:data symbol|global var) "([^"]+)""#).captures(&found[1]);
            let offset = pattern!(r"^([0-9]+) bytes inside data symbol").captures(&found[1]);
            warning.offset = offset.and_then(|found| found[1].parse().ok());
            *part = Part::Allocation;
            warning.memory = match global {
                Some(global) => Memory::Global(global[1].to_owned()),
                None if pattern!("alloc'd|^at offset").is_match(&found[1]) => {
                    Memory::Heap(Vec::new())
                }
                None if pattern!("'s stack|local var").is_match(&found[1]) => Memory::Stack,
                None => Memory::Unknown,
            };
        } else if pattern!("conflicts with a previous access|was first observed|Other segment")
            .is_match(line)
        {
            // The two stacks of DRD, and of `--history-level=approx`, are not those of the access.
            self.pass_over_stack();
        }
    }

    pub fn take_frame(&mut self, frame: Frame) {
        let stack = match &mut self.open {
            Some((warning, part)) => warning.stack_mut(*part),
            None => self.spawns.last_mut().filter(|_| self.is_in_announcement),
        };
        stack.into_iter().for_each(|stack| stack.push(frame.clone()));
    }

    pub fn close(&mut self, log: &mut Log, is_early: bool) {
        self.is_in_announcement = false;
        if let Some((warning, _)) = self.open.take() {
            let is_cut_off = is_early || warning.sides[0].writes.is_none();
            log.warnings.push(Warning {
                is_cut_off,
                spawns: self.spawns.iter().take(MAX_SPAWNS).map(|all| innermost(all)).collect(),
                ..warning
            });
        }
    }
}

/// Valgrind counts threads from 1.
fn side(writes: bool, size: &str, thread: &str) -> Side {
    Side {
        writes: Some(writes),
        size: size.parse().ok(),
        thread: thread.parse().ok().and_then(|thread: u32| thread.checked_sub(1)),
        ..Side::default()
    }
}

/// The frames that fit in [`MAX_SPAWN_BYTES`].
fn innermost(stack: &[Frame]) -> Vec<Frame> {
    let mut size = 0;
    let fits = |frame: &&Frame| {
        let module = frame.code.as_ref().map(|code| &code.module);
        let names = frame.function.iter().chain(&frame.file).chain(module);
        size += size_of::<Frame>() + names.map(String::len).sum::<usize>();
        size <= MAX_SPAWN_BYTES
    };
    stack.iter().take_while(fits).cloned().collect()
}

/// From `by 0x10: function (file:line)` or `at 0x10: function (in module)`.
fn frame(line: &str) -> Option<Frame> {
    let parts = pattern!(r"(?:at|by) 0x([0-9A-F]+): (?:(.*) \((in )?([^()]*)\)|\?\?\?)");
    let parts = parts.captures(line)?;
    let part = |index| parts.get(index).map_or("", |part| part.as_str());
    let function = known(part(2));
    if part(3).is_empty() {
        return Some(Frame { function, ..Frame::at(part(4)) });
    }
    Some(Frame { function, code: code(part(4), part(1)), ..Frame::default() })
}

pub(super) fn code(module: &str, address: &str) -> Option<Code> {
    let address = u64::from_str_radix(address.trim_start_matches("0x"), 16).ok()?;
    Some(Code { module: module.to_owned(), address, build_id: None })
}
