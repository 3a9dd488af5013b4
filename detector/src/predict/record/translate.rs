//! Spells a journal out as a trace.
//!
//! A word becomes as many variables as it has parts that are accessed apart. As in section 5, an
//! atomic access is a critical section on a lock of its own word.

use forebode_engine::{AccessKind, ThreadId};
use smallvec::SmallVec;

use super::dependence::Dependences;
use super::journal::{Entry, What};
use super::observed::{Label, Observed};
use super::words::Words;
use crate::predict::trace::{Action, EventId, Hold};

/// A longer trace is cut off.
const MAX_EVENTS: usize = 1 << 24;
/// So is one that has more events times threads, as its vector clocks would not fit.
const MAX_CLOCKS: usize = 1 << 30;

/// A word that threads share and write.
#[derive(Clone, Copy, Default)]
struct Contested {
    /// A bit for each byte at which a variable starts.
    starts: u8,
    first_variable: u32,
    lock: Option<u32>,
}

/// A read whose value is still to be used.
struct Live {
    read: EventId,
    steers_after: Option<u64>,
    is_stored_until: u64,
}

#[derive(Default)]
struct Thread {
    live: Vec<Live>,
    /// Posts that it must await before its next event.
    woken_by: SmallVec<[EventId; 1]>,
    /// For each other thread, the end of the posts that it has awaited.
    awaited: Vec<EventId>,
}

#[derive(Clone, Default)]
struct Channel {
    /// The last of each thread.
    posts: SmallVec<[EventId; 2]>,
    /// If it is a lock.
    holders: SmallVec<[(ThreadId, Hold); 1]>,
}

struct Translator<'a> {
    observed: Observed,
    dependences: &'a mut Dependences,
    threads: Vec<Thread>,
    channels: Vec<Channel>,
    /// Of the entry in hand.
    label: Label,
}

pub(super) fn translate(
    entries: &[Entry],
    words: &Words,
    dependences: &mut Dependences,
) -> Observed {
    // For each word, one more than its place in `contested`.
    let (mut places, mut contested) = (vec![0u32; words.len()], Vec::new());
    let (mut origins, mut channels) = (Vec::new(), 0);
    for entry in entries {
        if entry.what.access_kind().is_none() {
            channels = channels.max(entry.subject as usize + 1);
        } else if words.get(entry.subject).is_shared && words.get(entry.subject).is_written {
            let place = &mut places[entry.subject as usize];
            if *place == 0 {
                contested.push((entry.subject, Contested::default()));
                *place = contested.len() as u32;
            }
            contested[*place as usize - 1].1.starts |= entry.bytes ^ (entry.bytes << 1);
        }
    }
    for (id, word) in &mut contested {
        word.first_variable = origins.len() as u32;
        origins.resize(origins.len() + word.starts.count_ones() as usize, words.origin(*id));
    }

    let mut translator = Translator {
        observed: Observed { origins, is_whole: true, ..Observed::default() },
        dependences,
        threads: vec![Thread::default()],
        channels: vec![Channel::default(); channels],
        label: Label::default(),
    };
    for entry in entries {
        let Entry { step, site, turn, what, .. } = *entry;
        translator.label = Label { step, site, turn, kind: what.access_kind() };
        if what.access_kind().is_none() {
            translator.synchronise(entry);
        } else if let Some(place) = places[entry.subject as usize].checked_sub(1) {
            translator.access(entry, &mut contested[place as usize].1);
        }
        let events = translator.observed.trace.end() as usize;
        if events > MAX_EVENTS || events * translator.threads.len() > MAX_CLOCKS {
            translator.observed.is_whole = false;
            break;
        }
    }
    translator.observed
}

impl Translator<'_> {
    fn push(&mut self, thread: ThreadId, action: Action) -> EventId {
        self.observed.push(thread, action, self.label)
    }

    /// Adds what the thread has done since its last entry.
    fn catch_up(&mut self, thread: ThreadId) {
        let (Translator { observed, threads, label, .. }, index) = (&mut *self, thread.index());
        threads[index].live.retain(|live| {
            if live.steers_after.is_some_and(|step| step < label.step) {
                observed.push(thread, Action::Branch(live.read), *label);
                return false;
            }
            live.steers_after.is_some() || label.step <= live.is_stored_until
        });
        while let Some(post) = self.threads[index].woken_by.pop() {
            self.await_post(thread, post);
        }
    }

    fn access(&mut self, entry: &Entry, word: &mut Contested) {
        let (thread, what) = (entry.thread(), entry.what);
        self.catch_up(thread);
        let lock = matches!(what, What::Load | What::Store | What::Update).then(|| {
            *word.lock.get_or_insert_with(|| {
                self.channels.push(Channel::default());
                self.channels.len() as u32 - 1
            })
        });
        if let Some(lock) = lock {
            self.push(thread, Action::Acquire(Hold { lock, is_shared: false }));
        }
        let starts = (0..8).filter(|byte| word.starts >> byte & 1 != 0);
        for (variable, byte) in (word.first_variable..).zip(starts) {
            match what {
                _ if entry.bytes >> byte & 1 == 0 => {}
                What::Touch => _ = self.push(thread, Action::Read(variable)),
                What::Read | What::Load => _ = self.read(thread, variable),
                What::Update => {
                    self.label.kind = Some(AccessKind::AtomicRead);
                    let read = self.read(thread, variable);
                    self.label.kind = what.access_kind();
                    self.push(thread, Action::Flow(read));
                    self.push(thread, Action::Write(variable));
                }
                _ => self.write(thread, variable),
            }
        }
        if let Some(lock) = lock {
            self.push(thread, Action::Release(lock));
        }
    }

    fn read(&mut self, thread: ThreadId, variable: u32) -> EventId {
        let read = self.push(thread, Action::Read(variable));
        let (dependence, step) = (self.dependences.of(self.label.site), self.label.step);
        self.threads[thread.index()].live.push(Live {
            read,
            steers_after: dependence.steers_after.map(|steps| step + u64::from(steps)),
            is_stored_until: step + u64::from(dependence.is_stored_within),
        });
        read
    }

    fn write(&mut self, thread: ThreadId, variable: u32) {
        // The reads of one library call are many, and its next branch covers them.
        let earlier = |live: &&Live| self.observed.label(live.read).step < self.label.step;
        let live = self.threads[thread.index()].live.iter().take_while(earlier);
        let stored = live.filter(|live| self.label.step <= live.is_stored_until);
        for read in stored.map(|live| live.read).collect::<SmallVec<[_; 4]>>() {
            self.push(thread, Action::Flow(read));
        }
        self.push(thread, Action::Write(variable));
    }

    fn synchronise(&mut self, entry: &Entry) {
        let (thread, subject) = (entry.thread(), entry.subject);
        self.catch_up(thread);
        match entry.what {
            What::Spawn | What::Wake => {
                if entry.what == What::Spawn {
                    self.threads.push(Thread::default());
                    self.observed.spawns.push((thread, ThreadId(subject)));
                }
                let post = self.push(thread, Action::Post);
                self.threads[subject as usize].woken_by.push(post);
            }
            What::Join => {
                self.label.step = Label::END;
                self.catch_up(ThreadId(subject));
                let post = self.push(ThreadId(subject), Action::Post);
                self.label.step = entry.step;
                self.await_post(thread, post);
            }
            What::Post => self.post(thread, subject),
            What::Await => self.await_channel(thread, subject),
            What::Unlock => self.unlock(thread, subject),
            what => self.lock(thread, Hold { lock: subject, is_shared: what == What::LockShared }),
        }
    }

    fn post(&mut self, thread: ThreadId, channel: u32) {
        let post = self.push(thread, Action::Post);
        let posts = &mut self.channels[channel as usize].posts;
        posts.retain(|earlier| self.observed.trace[*earlier].thread != thread);
        posts.push(post);
    }

    fn await_channel(&mut self, thread: ThreadId, channel: u32) {
        for post in self.channels[channel as usize].posts.clone() {
            self.await_post(thread, post);
        }
    }

    fn await_post(&mut self, thread: ThreadId, post: EventId) {
        let poster = self.observed.trace[post].thread;
        let awaited = &mut self.threads[thread.index()].awaited;
        awaited.resize(awaited.len().max(poster.index() + 1), 0);
        if poster != thread && awaited[poster.index()] <= post {
            awaited[poster.index()] = post + 1;
            self.push(thread, Action::Await(post));
        }
    }

    fn lock(&mut self, thread: ThreadId, hold: Hold) {
        let holders = |this: &Self| this.channels[hold.lock as usize].holders.first().copied();
        // The program has opened the lock by writing to it.
        while holders(self).is_some_and(|(_, other)| other.excludes(hold)) {
            self.take_away(hold.lock);
        }
        self.await_channel(thread, hold.lock);
        self.push(thread, Action::Acquire(hold));
        self.channels[hold.lock as usize].holders.push((thread, hold));
    }

    fn unlock(&mut self, thread: ThreadId, lock: u32) {
        let holders = &mut self.channels[lock as usize].holders;
        if let Some(index) = holders.iter().rposition(|&(holder, _)| holder == thread) {
            holders.remove(index);
            self.push(thread, Action::Release(lock));
        } else {
            // A lock that another thread opens is a semaphore.
            self.take_away(lock);
            self.post(thread, lock);
        }
    }

    /// Ends a section where its thread last was.
    fn take_away(&mut self, lock: u32) {
        if let Some((holder, _)) = self.channels[lock as usize].holders.pop() {
            let last = self.observed.trace.events_of(holder).last();
            let step = last.map_or(0, |&last| self.observed.label(last).step);
            self.observed.push(holder, Action::Release(lock), Label { step, ..self.label });
        }
    }
}
