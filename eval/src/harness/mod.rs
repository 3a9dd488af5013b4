//! What the evaluations share.

pub mod cache;
pub mod cost;
pub mod failure;
pub mod loading;
pub mod native;
pub mod notes;
pub mod outcome;
pub mod process;
pub mod sources;
pub mod suite;
pub mod summary;
pub mod targets;
