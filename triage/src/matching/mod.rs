//! Finds the entries of a log in the program. The log comes from another build, and perhaps from
//! older sources, so its names, paths and lines are only hints.

mod atlas;
mod claim;
mod doubt;
mod edits;
mod names;
mod target;
mod wording;

pub use claim::{Claim, claims};
pub use doubt::Survey;
pub use edits::{Distance, Scope};
pub use names::identifier;
pub use target::Target;
pub use wording::why_unplaced;
