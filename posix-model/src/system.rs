//! The machine, the user and the locale, which are the same for every run.

use forebode_engine::Call;

use crate::call_ext::{CallExt, terminated};
use crate::errno::ENAMETOOLONG;
use crate::posix::Posix;
use crate::storage::Storage;
use crate::table::{Function, Outcome, copies, local, not_modelled, require, returns};

pub(crate) const FUNCTIONS: &[Function] = &[
    local("getpid", |_, _| returns(PROCESS_ID)),
    local("getppid", |_, _| returns(1)),
    local("gettid", |_, call| returns(PROCESS_ID + u64::from(call.thread_name(call.thread())))),
    local("getuid geteuid getgid getegid", |_, _| returns(USER_ID)),
    local("getpagesize", |_, _| returns(PAGE_SIZE)),
    local("get_nprocs get_nprocs_conf", |_, _| returns(PROCESSORS)),
    local("sysconf __sysconf", sysconf),
    local("gethostname", gethostname),
    local("setlocale", setlocale).using(&LOCALE_NAME),
];

pub(crate) const PAGE_SIZE: u64 = 4096;
/// Also the group's.
pub(crate) const USER_ID: u64 = 1000;
const PROCESS_ID: u64 = 4242;
const PROCESSORS: u64 = 4;
const MEMORY: u64 = 16 << 30;

const LOCALE_NAME: Storage = Storage { name: "locale", size: 2, image: |_| b"C".to_vec() };

fn sysconf(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    const CLK_TCK: i32 = 2;
    const OPEN_MAX: i32 = 4;
    const PAGESIZE: i32 = 30;
    const IOV_MAX: i32 = 60;
    const THREAD_STACK_MIN: i32 = 75;
    const NPROCESSORS_CONF: i32 = 83;
    const NPROCESSORS_ONLN: i32 = 84;
    const PHYS_PAGES: i32 = 85;
    const AVPHYS_PAGES: i32 = 86;
    const LEVEL1_DCACHE_LINESIZE: i32 = 190;
    returns(match call.int(0) {
        CLK_TCK => 100,
        OPEN_MAX | IOV_MAX => 1024,
        PAGESIZE => PAGE_SIZE,
        THREAD_STACK_MIN => 16 << 10,
        NPROCESSORS_CONF | NPROCESSORS_ONLN => PROCESSORS,
        PHYS_PAGES | AVPHYS_PAGES => MEMORY / PAGE_SIZE,
        LEVEL1_DCACHE_LINESIZE => 64,
        name => return Err(not_modelled(format!("the name {name} of `sysconf`"))),
    })
}

fn gethostname(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let ([buffer, size], name) = (call.words(), terminated(&b"forebode"[..]));
    require(name.len() as u64 <= size, ENAMETOOLONG)?;
    copies(buffer, name, 0)
}

/// The C locale is the only one that is installed.
fn setlocale(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let exists = call.word(1) == 0 || matches!(&call.text(1)?[..], b"" | b"C" | b"POSIX");
    returns(if exists { LOCALE_NAME.address(posix) } else { 0 })
}
