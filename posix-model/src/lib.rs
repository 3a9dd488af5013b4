//! The world as a program built against x86-64 glibc sees it: libc, pthreads, files and time.
//!
//! [`Posix`] answers the calls that the program does not define. It never acts on the host, and
//! what it does not model is an error when it is used, never a guess. Each module lists its
//! functions at its top, and `catalog` joins the lists.
//!
//! The model is held to the real thing: the programs in `tests/libc/` must print the same here as
//! they do natively. All that a run can learn from outside is in its [`World`]:
//!
//! ```
//! use forebode_posix_model::{Client, World};
//!
//! let mut world = World::new(vec![b"server".to_vec(), b"--threads=4".to_vec()]);
//! world.environment.push(b"TZ=UTC".to_vec());
//! world.clients.push(Client::new("8080", "hello", b"send hello\nclose\n")?);
//! assert!(world.clients[0].sent().starts_with(b"hello"));
//! # Ok::<(), forebode_posix_model::ClientError>(())
//! ```

#![warn(missing_docs)]

mod agent;
mod annotations;
mod backtrace;
mod blocking;
mod call_ext;
mod catalog;
mod digest_map;
mod dispatch;
mod edition;
mod environ;
mod errno;
mod expectations;
mod family;
mod files;
mod format;
mod fortify;
mod guest;
mod habits;
mod heap;
mod input;
mod intake;
mod kernel;
mod loader;
mod math;
mod network;
mod overtaken;
mod posix;
mod process;
mod ranges;
mod reach;
mod refusals;
mod requests;
mod signals;
mod stdio;
mod storage;
mod strerror;
mod system;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod threads;
mod time;
mod unwind;
mod world;

pub use annotations::Mark;
pub use catalog::{can_interleave, is_modelled, is_supported};
pub use edition::Edition;
pub use expectations::{ExpectedOutput, Passing};
#[doc(hidden)]
pub use files::{Excerpt, shortened};
pub use files::{Files, HeldFile, HostEntry};
pub use guest::{CXX_UNITS, CxxUnit, GUEST_SOURCES, GuestSource};
pub use habits::Habit;
pub use input::Source;
#[doc(hidden)]
pub use input::split_variable;
#[doc(hidden)]
pub use intake::{Intake, Origins, Withheld};
pub use network::{Client, ClientError, Service};
pub use overtaken::can_overtake;
pub use posix::{ERRNO, Posix};
#[doc(hidden)]
pub use ranges::Ranges;
pub use refusals::Refusal;
pub use requests::Unanswered;
pub use threads::{MUTEX_CHANNEL, RWLOCK_CHANNELS, SPIN_LOCK_CHANNEL, SourceLine};
pub use world::World;
