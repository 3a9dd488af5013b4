//! `pthread_once`.

use forebode_engine::{Call, Reply, ThreadId, WaitKey};

use super::waiting::Patience;
use super::{acquire, release, used_object};
use crate::digest_map::DigestMap;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, ordered, returns};

pub(super) const FUNCTIONS: &[Function] = &[ordered("pthread_once", once).or_code()];

const FRESH: u64 = 0;
const RUNNING: u64 = 1;
const DONE: u64 = 2;
const HAS_INVOKED: u32 = 1;

/// The controls whose routines are running, by the thread and depth of the call.
#[derive(Clone, Default, Hash)]
pub(crate) struct Onces(DigestMap<(ThreadId, usize), u64>);

impl Onces {
    /// Routines that are left by unwinding to `depth` count as never run.
    pub fn abandon(&mut self, call: &mut Call<'_>, depth: usize) -> Result<()> {
        let abandoned = (call.thread(), depth)..(call.thread(), usize::MAX);
        while let Some((&key, &control)) = self.0.range(abandoned.clone()).next() {
            self.0.remove(&key);
            finish(call, control, FRESH)?;
        }
        Ok(())
    }
}

fn finish(call: &mut Call<'_>, control: u64, state: u64) -> Result<()> {
    call.poke_word(control, 4, state)?;
    release(call, control);
    call.wake(WaitKey::Object(control));
    Ok(())
}

fn once(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let control = used_object(call, 0)?;
    if call.phase() == HAS_INVOKED {
        posix.onces.0.remove(&(call.thread(), call.depth()));
        finish(call, control, DONE)?;
        return returns(0);
    }
    match call.peek_word(control, 4)? {
        FRESH => {
            call.poke_word(control, 4, RUNNING)?;
            acquire(call, control);
            posix.onces.0.insert((call.thread(), call.depth()), control);
            call.remember(HAS_INVOKED, 0);
            Ok(Reply::Invoke { function: call.word(1), arguments: Vec::new() })
        }
        DONE => {
            acquire(call, control);
            returns(0)
        }
        _ => Patience::Forever.wait(call, WaitKey::Object(control)),
    }
}
