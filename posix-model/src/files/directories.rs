//! Directory streams. One holds the entries that its directory had when it was opened or rewound.

use forebode_engine::memory::Origin;
use forebode_engine::{AccessKind, Call, Reply};

use super::flags::{O_CLOEXEC, O_DIRECTORY, O_NONBLOCK, O_RDONLY};
use super::open::{close, open};
use super::{happened, path};
use crate::call_ext::{CallExt, bytes_of_words};
use crate::errno::{EBADF, ENOMEM};
use crate::heap;
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, Stop, ordered, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("opendir", |posix, call| returns(Stream::open(posix, call)?.0)).or_null(),
    ordered("fdopendir", |posix, call| {
        let number = call.int(0);
        returns(Stream::create(posix, call, number)?.0)
    })
    .or_null(),
    ordered("readdir readdir64", |_, call| {
        returns(Stream::argument(call)?.next(call)?.unwrap_or(0))
    })
    .or_null(),
    ordered("rewinddir", |posix, call| Stream::argument(call)?.fill(posix, call).and(returns(0))),
    ordered("telldir", |_, call| returns(Stream::argument(call)?.get(call, Field::Position)?)),
    ordered("seekdir", |_, call| {
        let position = call.word(1);
        Stream::argument(call)?.set(call, Field::Position, position).and(returns(0))
    }),
    ordered("dirfd", |_, call| returns(Stream::argument(call)?.get(call, Field::Descriptor)?)),
    ordered("closedir", |posix, call| Stream::argument(call)?.close(posix, call).and(returns(0))),
    ordered("scandir scandir64", scandir),
    ordered("alphasort alphasort64", alphasort),
];

/// Of a `struct dirent`: where its length and its name are, and its declared size.
const LENGTH: u64 = 16;
const NAME: u64 = 19;
const ENTRY_SIZE: usize = 280;

/// The words of a `DIR`. The last four are for `scandir`.
#[derive(Clone, Copy)]
enum Field {
    Descriptor,
    Entries,
    Size,
    Position,
    Chosen,
    Count,
    /// The places among the chosen where the newest may yet belong.
    Low,
    High,
}

#[derive(Clone, Copy)]
struct Stream(u64);

impl Stream {
    fn open(posix: &mut Posix, call: &mut Call<'_>) -> Result<Stream> {
        let path = call.text(0)?;
        let number = open(posix, call, &path, O_RDONLY | O_DIRECTORY | O_NONBLOCK | O_CLOEXEC, 0)?;
        Stream::create(posix, call, number)
    }

    fn create(posix: &mut Posix, call: &mut Call<'_>, number: i32) -> Result<Stream> {
        path::directory_of(posix, number)?;
        // As in glibc, it is a block of the heap, and can be lost.
        let (size, origin) = (8 * (Field::High as u64 + 1), Origin::Heap(call.site()));
        let stream = Stream(call.allocate(size, 16, origin).ok_or(ENOMEM)?);
        stream.set(call, Field::Descriptor, number as u64)?;
        stream.fill(posix, call).and(Ok(stream))
    }

    /// Using a stream can race only with closing it.
    fn argument(call: &mut Call<'_>) -> Result<Stream> {
        let address = call.word(0);
        call.touch(AccessKind::AtomicRead, address, 1)?;
        Ok(Stream(address))
    }

    fn get(self, call: &Call<'_>, field: Field) -> Result<u64> {
        Ok(call.peek_word(self.0 + 8 * field as u64, 8)?)
    }

    fn set(self, call: &mut Call<'_>, field: Field, word: u64) -> Result<()> {
        Ok(call.poke_word(self.0 + 8 * field as u64, 8, word)?)
    }

    fn fill(self, posix: &mut Posix, call: &mut Call<'_>) -> Result<()> {
        let directory =
            path::directory_of(posix, self.get(call, Field::Descriptor)? as i32)?.to_owned();
        let (mut bytes, own) = (Vec::new(), posix.file_system.find(&directory)?);
        posix.file_system.tell(own, happened::ACCESS);
        for (name, id, kind) in posix.file_system.list(&directory)? {
            let length = (NAME as usize + name.len() + 1).next_multiple_of(8);
            let end = bytes.len() + length;
            bytes.extend(bytes_of_words(&[id.0, end as u64]).data);
            bytes.extend(
                (length as u16).to_le_bytes().into_iter().chain([kind as u8]).chain(name.bytes()),
            );
            bytes.resize(end, 0);
        }
        self.set(call, Field::Size, bytes.len() as u64)?;
        // Programs copy an entry at its declared size.
        bytes.resize(bytes.len() + ENTRY_SIZE, 0);
        let (old, new) = (self.get(call, Field::Entries)?, call.library_object(&bytes.into())?);
        free_own(call, old);
        self.set(call, Field::Entries, new).and(self.set(call, Field::Position, 0))
    }

    fn next(self, call: &mut Call<'_>) -> Result<Option<u64>> {
        let position = self.get(call, Field::Position)?;
        if position >= self.get(call, Field::Size)? {
            return Ok(None);
        }
        let entry = self.get(call, Field::Entries)?.wrapping_add(position);
        let length = call.peek_word(entry.wrapping_add(LENGTH), 2)?;
        self.set(call, Field::Position, position.wrapping_add(length)).and(Ok(Some(entry)))
    }

    fn close(self, posix: &mut Posix, call: &mut Call<'_>) -> Result<()> {
        let (number, entries) =
            (self.get(call, Field::Descriptor)?, self.get(call, Field::Entries)?);
        free_own(call, self.0).ok_or(EBADF)?;
        free_own(call, entries);
        close(posix, call, number as i32)
    }
}

fn free_own(call: &mut Call<'_>, address: u64) -> Option<()> {
    let object = call.memory().live_object_at(address);
    let object =
        object.filter(|object| matches!(object.origin, Origin::Library | Origin::Heap(_)))?;
    call.free(object);
    Some(())
}

/// Each entry is offered to the filter, and then finds its place by binary search.
fn scandir(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const FILTERING: u32 = 1;
    const COMPARING: u32 = 2;
    let [_, result, filter, compare] = call.words();
    if call.phase() == 0 {
        let stream = Stream::open(posix, call)?;
        let chosen = heap::resize(call, 0, stream.get(call, Field::Size)? / 3 + 8)?;
        stream.set(call, Field::Chosen, chosen)?;
        call.remember(0, stream.0);
    }
    let stream = Stream(call.saved());
    let (chosen, mut count) = (stream.get(call, Field::Chosen)?, stream.get(call, Field::Count)?);
    let (mut low, mut high) = (stream.get(call, Field::Low)?, stream.get(call, Field::High)?);
    let (mut phase, mut answer) = (call.phase(), call.returned() as i32);
    let (function, arguments) = loop {
        let (newest, middle) = (chosen + 8 * count, low.midpoint(high));
        match phase {
            FILTERING if answer != 0 => {
                let entry = call.peek_word(newest, 8)?;
                let entry = call.peek(entry, call.peek_word(entry + LENGTH, 2)?)?;
                let copy = heap::duplicate(call, &entry)?;
                call.poke_word(newest, 8, copy)?;
                (low, high) = (if compare == 0 { count } else { 0 }, count);
            }
            COMPARING if answer > 0 => high = middle,
            COMPARING => low = middle + 1,
            _ => {
                let Some(entry) = stream.next(call)? else {
                    call.store_words(result, &[chosen])?;
                    return stream.close(posix, call).and(returns(count));
                };
                call.poke_word(newest, 8, entry)?;
                (phase, answer) = (FILTERING, 1);
                if filter == 0 { continue } else { break (filter, vec![entry]) }
            }
        }
        if low < high {
            phase = COMPARING;
            break (compare, vec![chosen + 8 * low.midpoint(high), newest]);
        }
        let mut moved = call.peek(chosen + 8 * low, 8 * (count - low + 1))?;
        moved.data.rotate_right(8);
        call.poke(chosen + 8 * low, &moved)?;
        (phase, count) = (0, count + 1);
    };
    for (field, word) in [(Field::Count, count), (Field::Low, low), (Field::High, high)] {
        stream.set(call, field, word)?;
    }
    call.remember(phase, stream.0);
    Ok(Reply::Invoke { function, arguments })
}

fn alphasort(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [first, second] = call.words().map(|pointer| {
        let entry = call.load_word(pointer, 8)?;
        let name = call.read_string(entry.wrapping_add(NAME), u64::MAX)?;
        Ok::<_, Stop>(call.pin_bytes(name))
    });
    returns(first?.cmp(&second?) as i64 as u64)
}
