//! The machine, the user and the process's place among others, which are the same for every run.

mod children;
mod configuration;
mod identity;
mod resources;

pub(crate) use children::why_unsupported;
pub(crate) use resources::Limits;

use crate::table::Function;

pub(crate) const FUNCTIONS: &[&[Function]] =
    &[children::FUNCTIONS, configuration::FUNCTIONS, identity::FUNCTIONS, resources::FUNCTIONS];

pub(crate) const PAGE_SIZE: u64 = 4096;
/// Also the group's.
pub(crate) const USER_ID: u64 = 1000;
/// Also that of its group and its session.
pub(crate) const PROCESS_ID: u64 = 4242;
pub(crate) const PARENT_ID: u64 = 1;
pub(crate) const PROCESSORS: u64 = 4;
pub(crate) const MEMORY: u64 = 16 << 30;
