//! `pthread_once`.

use forebode_engine::{Call, Reply, WaitKey};

use super::waiting::Patience;
use super::{acquire, release, used_object};
use crate::posix::Posix;
use crate::table::{Function, Outcome, ordered, returns};

pub(super) const FUNCTIONS: &[Function] = &[ordered("pthread_once", once).or_code()];

const FRESH: u64 = 0;
const RUNNING: u64 = 1;
const DONE: u64 = 2;
const HAS_INVOKED: u32 = 1;

fn once(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let control = used_object(call, 0)?;
    if call.phase() == HAS_INVOKED {
        call.poke_word(control, 4, DONE)?;
        release(call, control);
        call.wake(WaitKey::Object(control));
        return returns(0);
    }
    match call.peek_word(control, 4)? {
        FRESH => {
            call.poke_word(control, 4, RUNNING)?;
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
