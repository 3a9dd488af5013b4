//! Steps through a saved trace in both directions. `docs/debugging.md` is the manual.
//!
//! The run is the ordinary replay, and nothing here can change it: what is shown is a fork that was
//! halted in the middle of a move. `history` finds moments in the run, `values` reads variables
//! at one, and a `session` joins the two for the [`console`] and for [`dap`].

#![warn(missing_docs)]

pub mod console;
pub mod dap;
mod evidence;
mod history;
mod lines;
mod session;
mod stack;
#[cfg(test)]
mod tests;
mod values;

pub use evidence::Evidence;

/// A state to look at.
type Run = forebode_engine::Machine<forebode_posix_model::Posix, ()>;
