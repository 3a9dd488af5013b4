//! Pipes, sockets, polling and scripted clients.

use crate::table::Function;

pub(crate) const FUNCTIONS: &[&[Function]] = &[];

#[derive(Clone, Default, Hash)]
pub(crate) struct Network {}
