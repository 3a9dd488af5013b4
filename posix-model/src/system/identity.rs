//! Who runs the program. The user has no privileges, and `root` and `nobody` are the only others.

use forebode_engine::Call;

use super::USER_ID;
use crate::call_ext::{CallExt, terminated};
use crate::errno::{EINVAL, EPERM, ERANGE};
use crate::posix::Posix;
use crate::storage::Storage;
use crate::table::{Function, Outcome, Result, copies, local, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("setgroups initgroups", |_, _| Err(EPERM.into())),
    local("getuid geteuid getgid getegid", |_, _| returns(USER_ID)),
    local("setuid seteuid setgid setegid", |_, call| {
        require(call.word(0) == USER_ID, EPERM).and(returns(0))
    }),
    local("setreuid setregid", |_, call| keep_ids(call, 2)),
    local("setresuid setresgid", |_, call| keep_ids(call, 3)),
    local("getresuid getresgid", |_, call| {
        for result in call.words::<3>() {
            call.store(result, 4, &USER_ID.into())?;
        }
        returns(0)
    }),
    local("getgroups", |_, call| require(call.int(0) >= 0, EINVAL).and(returns(0))),
    local("getlogin", |posix, _| returns(LOGIN.address(posix))).using(&LOGIN),
    local("getlogin_r", |_, call| {
        let ([buffer, size], name) = (call.words(), terminated(USER.name.as_bytes()));
        require(name.len() as u64 <= size, ERANGE).and(copies(buffer, name, 0))
    })
    .or_code(),
    ordered("getpwnam", |p, c| in_static(p, named(c)?, c, user_entry, &PASSWD)).using(&PASSWD),
    ordered("getpwuid", |p, c| in_static(p, numbered(c), c, user_entry, &PASSWD)).using(&PASSWD),
    ordered("getgrnam", |p, c| in_static(p, named(c)?, c, group_entry, &GROUP)).using(&GROUP),
    ordered("getgrgid", |p, c| in_static(p, numbered(c), c, group_entry, &GROUP)).using(&GROUP),
    local("getpwnam_r", |_, call| in_buffer(named(call)?, call, user_entry)).or_code(),
    local("getpwuid_r", |_, call| in_buffer(numbered(call), call, user_entry)).or_code(),
    local("getgrnam_r", |_, call| in_buffer(named(call)?, call, group_entry)).or_code(),
    local("getgrgid_r", |_, call| in_buffer(numbered(call), call, group_entry)).or_code(),
];

/// A user, and the group of the same name and number.
#[derive(Clone, Copy)]
struct Account {
    name: &'static str,
    id: u64,
    home: &'static str,
}

const USER: Account = Account { name: "user", id: USER_ID, home: "/forebode" };
const ACCOUNTS: [Account; 3] = [
    Account { name: "root", id: 0, home: "/root" },
    USER,
    Account { name: "nobody", id: 65534, home: "/nonexistent" },
];

const LOGIN: Storage = Storage { name: "login", size: 8, image: |_| USER.name.into() };
/// An entry, and from `STRINGS` on what it points to.
const PASSWD: Storage = Storage::zeroed("passwd", 128);
const GROUP: Storage = Storage::zeroed("group", 128);
const STRINGS: u64 = 48;

/// The words of a structure, and the bytes that they expect at the given address.
type Entry = fn(Account, u64) -> (Vec<u64>, Vec<u8>);

fn keep_ids(call: &mut Call<'_>, count: usize) -> Outcome {
    let keeps = |index| call.int(index) == -1 || call.word(index) == USER_ID;
    require((0..count).all(keeps), EPERM).and(returns(0))
}

fn named(call: &mut Call<'_>) -> Result<Option<Account>> {
    let name = call.text(0)?;
    Ok(ACCOUNTS.into_iter().find(|account| account.name.as_bytes() == name))
}

fn numbered(call: &mut Call<'_>) -> Option<Account> {
    ACCOUNTS.into_iter().find(|account| account.id == call.word(0))
}

fn user_entry(Account { name, id, home }: Account, buffer: u64) -> (Vec<u64>, Vec<u8>) {
    let mut bytes = Vec::new();
    let [name, password, home, shell] = [name, "x", home, "/bin/sh"].map(|string| {
        let address = buffer.wrapping_add(bytes.len() as u64);
        bytes.extend(string.bytes().chain([0]));
        address
    });
    (vec![name, password, id << 32 | id, name, home, shell], bytes)
}

/// The list of members is empty.
fn group_entry(Account { name, id, .. }: Account, buffer: u64) -> (Vec<u64>, Vec<u8>) {
    let strings = format!("x\0{name}\0");
    let padding = buffer.wrapping_add(strings.len() as u64).wrapping_neg() % 8;
    let members = buffer.wrapping_add(strings.len() as u64 + padding);
    let bytes = [strings.into_bytes(), vec![0; padding as usize + 8]].concat();
    (vec![buffer.wrapping_add(2), buffer, id, members], bytes)
}

fn in_static(
    posix: &Posix,
    account: Option<Account>,
    call: &mut Call<'_>,
    entry: Entry,
    storage: &Storage,
) -> Outcome {
    let Some(account) = account else { return returns(0) };
    let address = storage.address(posix);
    let (words, bytes) = entry(account, address + STRINGS);
    call.store_words(address, &words)?;
    copies(address + STRINGS, bytes.into(), address)
}

fn in_buffer(account: Option<Account>, call: &mut Call<'_>, entry: Entry) -> Outcome {
    let [_, address, buffer, size, result] = call.words();
    call.store_words(result, &[0])?;
    let Some(account) = account else { return returns(0) };
    let (words, bytes) = entry(account, buffer);
    require(bytes.len() as u64 <= size, ERANGE)?;
    call.store_words(address, &words)?;
    call.store_words(result, &[address])?;
    copies(buffer, bytes.into(), 0)
}
