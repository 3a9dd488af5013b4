//! What each thread is doing, and the locks that it holds.

use forebode_engine::{Environment, Status, ThreadId, Wait, WaitKey};

use super::Session;

impl Session<'_> {
    /// The program's own that have not ended. Clients and timers are left out.
    pub fn live_threads(&self) -> impl Iterator<Item = ThreadId> {
        let is_live = |thread| self.run.status(thread) != Status::Finished;
        self.run.threads().filter(move |&thread| is_live(thread) && !self.run.is_agent(thread))
    }

    /// A few words, unless the thread is simply ready to go on.
    pub fn activity(&self, thread: ThreadId) -> Option<String> {
        let call = self.lines.program.library_call(self.run.site(thread));
        let inside = |verb: &str| match &call {
            Some(call) => format!("{verb} in `{call}`"),
            None => verb.to_owned(),
        };
        Some(match self.run.status(thread) {
            Status::Finished => "ended".to_owned(),
            _ if self.run.is_agent(thread) => "a client or a timer".to_owned(),
            _ if self.run.fault(thread).is_some() => inside("failing"),
            Status::Waiting(Wait { key: WaitKey::Sleep, .. }) => inside("asleep"),
            Status::Waiting(_) => inside("waiting"),
            Status::Ready { .. } if self.run.position(thread).step == 0 => "not begun".to_owned(),
            Status::Ready { .. } => return None,
        })
    }

    /// A sentence for each lock that is held, and for each wait for a lock, a thread or the like.
    pub fn describe_locks(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        for thread in self.run.threads() {
            for lock in self.run.environment.locks_held(thread) {
                let name = self.run.name_lock(lock);
                let place = self.lines.program.source_frame(lock.taken_at);
                sentences.push(format!("thread {thread} holds `{name}`, taken at {place}"));
            }
            if let Status::Waiting(Wait { key, .. }) = self.run.status(thread)
                && matches!(key, WaitKey::Object(_) | WaitKey::Thread(_))
                && !self.run.is_agent(thread)
            {
                sentences.push(self.run.describe_wait(thread, key));
            }
        }
        sentences
    }
}
