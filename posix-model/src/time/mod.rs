//! Time. It is virtual: sleeping costs nothing, and every run starts at the same moment.

mod clocks;

pub(crate) use clocks::{Clock, read_timespec};

use crate::table::Function;

pub(crate) const FUNCTIONS: &[&[Function]] = &[clocks::FUNCTIONS];
