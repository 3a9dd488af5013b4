//! Values that the program itself declares to be input.

use std::hash::{Hash, Hasher};

use forebode_engine::Call;
use forebode_engine::number::IntOp;
use forebode_engine::symbolic::Bytes;

use crate::call_ext::CallExt;
use crate::digest_map::DigestMap;
use crate::input::Part;
use crate::posix::Posix;
use crate::table::{Function, Outcome, local, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("__forebode_symbolic", mark_memory),
    local("__VERIFIER_nondet_bool", |posix, call| {
        returns(any(posix, call, 1).to_value().binary(IntOp::And, 8, &1.into()))
    }),
    local("__VERIFIER_nondet_char __VERIFIER_nondet_uchar __VERIFIER_nondet_u8", number::<1>),
    local("__VERIFIER_nondet_short __VERIFIER_nondet_ushort __VERIFIER_nondet_u16", number::<2>),
    local(
        "__VERIFIER_nondet_int __VERIFIER_nondet_uint __VERIFIER_nondet_unsigned \
         __VERIFIER_nondet_u32 __VERIFIER_nondet_float",
        number::<4>,
    ),
    local(
        "__VERIFIER_nondet_long __VERIFIER_nondet_ulong __VERIFIER_nondet_longlong \
         __VERIFIER_nondet_ulonglong __VERIFIER_nondet_size_t __VERIFIER_nondet_loff_t \
         __VERIFIER_nondet_double",
        number::<8>,
    ),
];

/// A thread's later marks keep their values, so that a loop which makes one in each round can still
/// come back to a state.
const MAX_TURNS: u32 = 64;

/// Whether a call of this function makes a mark.
pub(crate) fn is_marking(name: &str) -> bool {
    name == "__forebode_symbolic" || name.starts_with("__VERIFIER_nondet_")
}

/// It is known by its thread and its turn there, which no schedule changes, and by its name and size.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    /// The name of the thread that made it, which unlike its number does not depend on the
    /// schedule.
    pub thread: u32,
    /// Counts the marks of that thread.
    pub turn: u32,
    /// What the program calls it, for reports.
    pub name: String,
    /// Its value.
    pub bytes: Vec<u8>,
}

impl Mark {
    /// Whether the two are the same mark of the program, whatever their values.
    pub fn is_same(&self, other: &Mark) -> bool {
        (self.thread, self.turn, &self.name, self.bytes.len())
            == (other.thread, other.turn, &other.name, other.bytes.len())
    }
}

#[derive(Clone, Default)]
pub(crate) struct Marks {
    turns: DigestMap<u32, u32>,
    /// Those of this run, with their values.
    pub made: im::Vector<Mark>,
}

impl Hash for Marks {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.turns.hash(hasher);
    }
}

fn mark_memory(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [address, size] = call.words();
    let (name, present) = (call.text(2)?, call.peek(address, size)?);
    let bytes = mark(posix, call, String::from_utf8_lossy(&name).into_owned(), present);
    call.write(address, &bytes)?;
    returns(0)
}

fn number<const SIZE: usize>(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    returns(any(posix, call, SIZE).to_value())
}

/// Zero, unless the world says otherwise.
fn any(posix: &mut Posix, call: &mut Call<'_>, size: usize) -> Bytes {
    let name = format!("the value at {}", call.program().source_frame(call.site()));
    mark(posix, call, name, vec![0; size].into())
}

fn mark(
    Posix { marks, world, .. }: &mut Posix,
    call: &Call<'_>,
    name: String,
    present: Bytes,
) -> Bytes {
    let thread = call.thread_name(call.thread());
    let turn = marks.turns.get(&thread).copied().unwrap_or(0);
    if turn == MAX_TURNS {
        return present;
    }
    marks.turns.insert(thread, turn + 1);
    let new = Mark { thread, turn, name, bytes: present.data.clone() };
    let bytes = match world.marks.iter().position(|known| known.is_same(&new)) {
        Some(index) => world.read(call, Part::Mark(index), 0, &world.marks[index].bytes),
        None => present,
    };
    marks.made.push_back(Mark { bytes: bytes.data.clone(), ..new });
    bytes
}
