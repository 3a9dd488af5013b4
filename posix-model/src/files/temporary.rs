//! Files with made-up names or none, and shared memory objects.

use forebode_engine::Call;

use super::flags::{O_ACCMODE, O_CLOEXEC, O_CREAT, O_NOFOLLOW, O_RDWR};
use super::inode::{Inode, Kind};
use super::names::{Removes, remove};
use super::open::open;
use super::path::{Last, Place};
use crate::call_ext::{CallExt, terminated};
use crate::errno::{EEXIST, EINVAL};
use crate::posix::Posix;
use crate::storage::Storage;
use crate::table::{Function, Outcome, Result, copies, not_modelled, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("mkstemp mkstemp64", |posix, call| mkstemp(posix, call, None, None)),
    ordered("mkostemp mkostemp64", |posix, call| mkstemp(posix, call, None, Some(1))),
    ordered("mkstemps mkstemps64", |posix, call| mkstemp(posix, call, Some(1), None)),
    ordered("mkostemps mkostemps64", |posix, call| mkstemp(posix, call, Some(1), Some(2))),
    ordered("mkdtemp", mkdtemp).or_null(),
    ordered("tmpnam", tmpnam).or_null().using(&NAME_BUFFER),
    ordered("memfd_create", memfd_create),
    ordered("shm_open", |posix, call| {
        let (path, flags, permissions) = (shared_path(call)?, call.int(1), call.int(2) as u32);
        returns(open(posix, call, &path, flags | O_CLOEXEC | O_NOFOLLOW, permissions)? as u64)
    }),
    ordered("shm_unlink", |posix, call| {
        remove(posix, &Place::new(&shared_path(call)?), Removes::File)
    }),
];

const NAME_BUFFER: Storage = Storage::zeroed("tmpnam", 20);

/// Fills in the six `X`s that a template has before its suffix. Each thread counts from a start of
/// its own, so that the names do not depend on the schedule.
fn unused_name(
    posix: &mut Posix,
    call: &Call<'_>,
    template: &[u8],
    suffix: usize,
) -> Result<Vec<u8>> {
    let (start, suffix) = template.split_at(template.len().checked_sub(suffix).ok_or(EINVAL)?);
    let stem = start.strip_suffix(b"XXXXXX").ok_or(EINVAL)?;
    let first = call.thread_name(call.thread()) << 11;
    for serial in (0..1 << 24).map(|count| (first + count) % (1 << 24)) {
        let name = [stem, format!("{serial:06x}").as_bytes(), suffix].concat();
        let path = Place::new(&name).resolve(posix, Last::Keep)?;
        if !posix.file_system.promised.contains_key(&path)
            && posix.file_system.find_in_directory(&path)?.is_none()
        {
            return Ok(name);
        }
    }
    Err(EEXIST.into())
}

/// `suffix` and `flags` say which arguments those are, if the function has them.
fn mkstemp(
    posix: &mut Posix,
    call: &mut Call<'_>,
    suffix: Option<usize>,
    flags: Option<usize>,
) -> Outcome {
    let [suffix, flags] = [suffix, flags].map(|index| index.map_or(0, |index| call.int(index)));
    let (address, template) = (call.word(0), call.text(0)?);
    let name = unused_name(posix, call, &template, suffix as usize)?;
    call.write(address, &name.as_slice().into())?;
    returns(open(posix, call, &name, flags & !O_ACCMODE | O_RDWR | O_CREAT, 0o600)? as u64)
}

fn mkdtemp(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let (address, template) = (call.word(0), call.text(0)?);
    let name = unused_name(posix, call, &template, 0)?;
    let path = Place::new(&name).resolve(posix, Last::Keep)?;
    posix.file_system.create(&path, Inode::new(Kind::Directory, 0o700))?;
    copies(address, name.into(), address)
}

fn tmpnam(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let name = unused_name(posix, call, b"/tmp/fileXXXXXX", 0)?;
    posix.file_system.promised.insert(String::from_utf8_lossy(&name).into_owned(), ());
    let buffer =
        Some(call.word(0)).filter(|&given| given != 0).unwrap_or(NAME_BUFFER.address(posix));
    copies(buffer, terminated(name), buffer)
}

/// Opens a new file that has no name.
pub(crate) fn open_unnamed(posix: &mut Posix, call: &mut Call<'_>) -> Result<i32> {
    let name = unused_name(posix, call, b"/tmp/tmpfXXXXXX", 0)?;
    let number = open(posix, call, &name, O_RDWR | O_CREAT, 0o600)?;
    remove(posix, &Place::new(&name), Removes::File).and(Ok(number))
}

fn memfd_create(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const MFD_CLOEXEC: i32 = 1;
    const MFD_ALLOW_SEALING: i32 = 2;
    let (_name, flags) = (call.string(0)?, call.int(1));
    if flags & !(MFD_CLOEXEC | MFD_ALLOW_SEALING) != 0 {
        return Err(not_modelled(format!("`memfd_create` with the flags {flags:#x}")));
    }
    let number = open_unnamed(posix, call)?;
    posix.descriptors.set_closes_on_exec(number, flags & MFD_CLOEXEC != 0);
    returns(number as u64)
}

fn shared_path(call: &mut Call<'_>) -> Result<Vec<u8>> {
    let name = call.text(0)?;
    let name = &name[name.iter().take_while(|&&byte| byte == b'/').count()..];
    require(!name.is_empty() && !name.contains(&b'/'), EINVAL)?;
    Ok([b"/dev/shm/", name].concat())
}
