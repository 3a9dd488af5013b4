//! Portend+'s what-if analysis (section 6.1): some locks, and their unlocks, do nothing.
//!
//! The paper edits the binary. We go by the stack, so a line may take its lock through any wrapper.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use forebode_engine::program::Site;
use forebode_engine::{Call, Program, ThreadId};

use crate::digest_map::DigestMap;
use crate::posix::Posix;

/// `FILE:LINE`, where the file may lack leading folders.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    file: String,
    line: u32,
}

impl SourceLine {
    /// Whether the program calls anything on this line. If not, it cannot take a lock there.
    pub fn has_call(&self, program: &Program) -> bool {
        program.calls_at(&self.file, self.line).next().is_some()
    }
}

impl FromStr for SourceLine {
    type Err = String;

    fn from_str(text: &str) -> Result<SourceLine, String> {
        match text.trim_start_matches("./").rsplit_once(':') {
            Some((file, line))
                if !file.is_empty()
                    && let Ok(line @ 1..) = line.parse() =>
            {
                Ok(SourceLine { file: file.to_owned(), line })
            }
            _ => Err("it is not of the form FILE:LINE".to_owned()),
        }
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Default)]
pub(crate) struct DroppedLocks {
    /// The calls on the world's lines, each with its line's index.
    calls: Arc<BTreeMap<Site, usize>>,
    /// How often each thread believes that it holds each lock. The last number is how often it
    /// really did then, which tells a recursive lock's unlocks apart.
    pretended: DigestMap<(ThreadId, u64, usize), u32>,
    /// The lines that have taken a lock.
    pub used: im::OrdSet<usize>,
}

impl Hash for DroppedLocks {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.pretended.hash(hasher);
    }
}

impl DroppedLocks {
    pub fn new(program: &Program, lines: &[SourceLine]) -> DroppedLocks {
        let calls_of = |(index, at): (usize, &SourceLine)| {
            program.calls_at(&at.file, at.line).map(|site| (site, index)).collect::<Vec<_>>()
        };
        let calls = Arc::new(lines.iter().enumerate().flat_map(calls_of).collect());
        DroppedLocks { calls, ..DroppedLocks::default() }
    }
}

/// `None` if no lock is dropped at all.
fn key(posix: &Posix, call: &mut Call<'_>, argument: usize) -> Option<(ThreadId, u64, usize)> {
    (!posix.dropped.calls.is_empty()).then_some(())?;
    let (thread, lock) = (call.thread(), call.word(argument));
    let held = posix.locks.held_by(thread).filter(|held| held.address == lock);
    Some((thread, lock, held.count()))
}

/// Whether the lock that the call is to take is dropped.
pub(super) fn skips_lock(posix: &mut Posix, call: &mut Call<'_>, argument: usize) -> bool {
    let Some(key) = key(posix, call, argument) else { return false };
    let DroppedLocks { calls, pretended, used } = &mut posix.dropped;
    let Some(&line) = call.calls().find_map(|site| calls.get(&site)) else { return false };
    used.insert(line);
    pretended.insert(key, pretended.get(&key).map_or(1, |count| count + 1));
    true
}

pub(super) fn is_pretended(posix: &Posix, call: &mut Call<'_>, argument: usize) -> bool {
    key(posix, call, argument).is_some_and(|key| posix.dropped.pretended.contains_key(&key))
}

/// Whether the lock that the call is to release was dropped.
pub(super) fn skips_unlock(posix: &mut Posix, call: &mut Call<'_>, argument: usize) -> bool {
    let Some(key) = key(posix, call, argument) else { return false };
    let Some(count) = posix.dropped.pretended.remove(&key) else { return false };
    if count > 1 {
        posix.dropped.pretended.insert(key, count - 1);
    }
    true
}
