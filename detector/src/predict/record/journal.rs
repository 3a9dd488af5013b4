//! What a run has done so far, in bounded memory.

use forebode_engine::program::Site;
use forebode_engine::{AccessKind, Actor, ThreadId};

use super::words::{WordId, Words};

/// The journal is first thinned when it has this many entries.
const FIRST_THINNING: usize = 1 << 21;
/// A run is recorded only until this many entries are left after thinning, or this many words are
/// in use.
const MAX_ENTRIES: usize = 1 << 23;
const MAX_WORDS: usize = 1 << 25;
/// How far back an access looks for one to the same word that it can be part of.
const MERGED_WITHIN: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum What {
    Read,
    Write,
    /// The library uses an object, such as a mutex. That reads no value, but can race with a write.
    Touch,
    Load,
    Store,
    Update,
    Lock,
    LockShared,
    Unlock,
    Post,
    Await,
    Spawn,
    Join,
    Wake,
}

impl What {
    pub fn access_kind(self) -> Option<AccessKind> {
        match self {
            What::Read => Some(AccessKind::Read),
            What::Write => Some(AccessKind::Write),
            What::Touch | What::Load => Some(AccessKind::AtomicRead),
            What::Store | What::Update => Some(AccessKind::AtomicWrite),
            _ => None,
        }
    }

    pub fn writes(self) -> bool {
        self.access_kind().is_some_and(AccessKind::writes)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub step: u64,
    pub site: Site,
    pub turn: u32,
    /// A word, a thread, or the number of a lock or channel.
    pub subject: u32,
    thread: ThreadId,
    pub what: What,
    /// One bit for each byte of the word.
    pub bytes: u8,
}

impl Entry {
    pub fn thread(&self) -> ThreadId {
        self.thread
    }
}

#[derive(Default)]
pub(super) struct Journal {
    pub entries: Vec<Entry>,
    /// How many moves have begun.
    pub turn: u32,
    pub is_full: bool,
    /// How many entries were left by the last thinning, and how many words there were.
    thinned: (usize, usize),
}

impl Journal {
    pub fn add(&mut self, Actor { thread, step, site }: Actor, what: What, subject: u32) {
        let turn = self.turn;
        self.entries.push(Entry { step, site, turn, subject, thread, what, bytes: 0 });
    }

    /// A loop over the bytes of a word makes one entry.
    #[inline(always)]
    pub fn add_access(&mut self, actor: Actor, what: What, word: WordId, bytes: u8) {
        let Actor { thread, step, site } = actor;
        let turn = self.turn;
        if bytes != u8::MAX {
            for entry in self.entries.iter_mut().rev().take(MERGED_WITHIN) {
                if entry.thread != thread || !matches!(entry.what, What::Read | What::Write) {
                    break;
                }
                if (entry.subject, entry.site, entry.what) == (word, site, what)
                    && entry.bytes & bytes == 0
                {
                    entry.bytes |= bytes;
                    return;
                }
            }
        }
        self.entries.push(Entry { step, site, turn, subject: word, thread, what, bytes });
    }

    pub fn make_last_lock_exclusive(&mut self) {
        if let Some(entry) = self.entries.last_mut().filter(|entry| entry.what == What::LockShared)
        {
            entry.what = What::Lock;
        }
    }

    /// Says whether there is room for more.
    pub fn make_room(&mut self, words: &mut Words) -> bool {
        let (entries, known_words) = self.thinned;
        let growth = FIRST_THINNING.max(entries).max(known_words / 4);
        if self.entries.len() - entries > growth || words.len() - known_words > growth {
            self.thin(words);
            self.thinned = (self.entries.len(), words.len());
            self.is_full |= self.entries.len() >= MAX_ENTRIES || words.len() >= MAX_WORDS;
        }
        !self.is_full
    }

    /// Of the words that only one thread has used so far, keeps each byte's last read and write.
    fn thin(&mut self, words: &mut Words) {
        words.recycle();
        let mut first_kept = self.entries.len();
        for index in (0..self.entries.len()).rev() {
            let entry = self.entries[index];
            if entry.what.access_kind().is_some() {
                let word = words.get_mut(entry.subject);
                let spent = &mut word.spent[usize::from(entry.what.writes())];
                if !word.is_shared && entry.bytes & !*spent == 0 {
                    continue;
                }
                *spent |= entry.bytes;
            }
            first_kept -= 1;
            self.entries[first_kept] = entry;
        }
        self.entries.drain(..first_kept);
    }
}
