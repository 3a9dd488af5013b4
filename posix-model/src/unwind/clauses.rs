//! Finds the landing pad that an exception goes to, which natively is the personality routine's job.
//!
//! Only the thrower's language knows which types match. It names a function
//! `int matches(_Unwind_Exception *, const void *type)` in the exception's first private word. With
//! none there, the exception is foreign, and only a catch-all takes it.

use forebode_engine::{Call, Reply};

use crate::call_ext::NO_LIMIT;
use crate::table::Result;

const MATCHER: u64 = 16;
/// Set in the call's phase while the matcher is asked. The saved word is then a [`Cursor`].
pub(super) const ASKING: u32 = 1 << 31;
/// The mangled name of `abi::__forced_unwind`, which catches the end of a thread.
const FORCED_UNWIND: &[u8] = b"N10__cxxabiv115__forced_unwindE";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// The first pad that catches it.
    Handler,
    /// The first that catches it or cleans up.
    NextPad,
    /// The same, for the end of a thread.
    NextPadForced,
}

pub(super) enum Search {
    /// Give this reply, and search again when the call is entered again.
    Asking(Reply),
    Found {
        depth: usize,
        selector: i32,
    },
    Nothing,
}

/// One type of one clause of one frame's pad.
#[derive(Clone, Copy)]
struct Cursor {
    depth: usize,
    clause: usize,
    ty: usize,
}

impl Cursor {
    fn at(depth: usize) -> Cursor {
        Cursor { depth, clause: 0, ty: 0 }
    }

    fn next_clause(self) -> Cursor {
        Cursor { clause: self.clause + 1, ty: 0, ..self }
    }

    fn pack(self) -> u64 {
        (self.depth << 32 | self.clause << 16 | self.ty) as u64
    }

    fn unpack(word: u64) -> Cursor {
        let word = word as usize;
        Cursor { depth: word >> 32, clause: word >> 16 & 0xffff, ty: word & 0xffff }
    }
}

pub(super) fn search(call: &mut Call<'_>, exception: u64, goal: Goal) -> Result<Search> {
    let matcher = call.peek_word(exception.wrapping_add(MATCHER), 8)?;
    let (mut cursor, mut answer) = (Cursor::at(call.depth()), None);
    if call.phase() & ASKING != 0 {
        (cursor, answer) = (Cursor::unpack(call.saved()), Some(call.returned() as u32 != 0));
        call.remember(call.phase() & !ASKING, 0);
    }
    while let Some((depth, pad)) = call.landing_pad_from(cursor.depth) {
        cursor.depth = depth;
        let Some(clause) = pad.clauses.get(cursor.clause) else {
            if pad.is_cleanup && goal != Goal::Handler {
                return Ok(Search::Found { depth, selector: 0 });
            }
            cursor = Cursor::at(depth - 1);
            continue;
        };
        let found = Ok(Search::Found { depth, selector: clause.selector });
        let Some(&ty) = clause.types.get(cursor.ty) else {
            if clause.is_filter {
                return found;
            }
            cursor = cursor.next_clause();
            continue;
        };
        let matches = match answer.take() {
            Some(answer) => answer || ty == 0,
            None if matcher == 0 => ty == 0 || goal == Goal::NextPadForced && is_forced(call, ty),
            None => {
                call.remember(call.phase() | ASKING, cursor.pack());
                let arguments = vec![exception, ty];
                return Ok(Search::Asking(Reply::Invoke { function: matcher, arguments }));
            }
        };
        match (matches, clause.is_filter) {
            (true, false) => return found,
            (true, true) => cursor = cursor.next_clause(),
            (false, _) => cursor.ty += 1,
        }
    }
    Ok(Search::Nothing)
}

fn is_forced(call: &mut Call<'_>, type_info: u64) -> bool {
    call.peek_word(type_info + 8, 8).is_ok_and(|name| {
        let length = call.scan(name, NO_LIMIT, |byte| byte == 0);
        call.peek(name, length).is_ok_and(|name| name.data == FORCED_UNWIND)
    })
}
