//! What a program asks for by name as it runs: libraries, other programs and symbols.
//!
//! A run cannot load code, since its forks and its replays must all have the same. So the program
//! is loaded again with each [`Request`] that it has made, and then finds the [`Answer`] here.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::FunctionId;

/// What a name is meant to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Sought {
    /// As for `dlopen`.
    Library,
    /// As for `exec`.
    Program,
    /// As for `dlsym`, in the program and the libraries that it was linked with.
    Symbol,
}

/// A name, and what is sought by it. A path has a slash, and is absolute or starts with `./`.
pub type Request = (Sought, String);

/// What was found for a [`Request`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Answer {
    /// The machine has nothing of that name.
    Absent,
    /// It exists and cannot be run. The text ends a sentence about it.
    Unusable(String),
    /// It is in these of [`Late::images`]: first its own, and then those that it needs.
    Images(Vec<usize>),
}

/// An executable or shared library that is linked, and lies idle until it is started or opened.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Image {
    /// The program was linked with it, so it is loaded from the start.
    pub is_linked: bool,
    /// In the order in which they run.
    pub constructors: Vec<FunctionId>,
    /// Likewise.
    pub destructors: Vec<FunctionId>,
    /// The addresses of what it exports.
    pub symbols: BTreeMap<String, u64>,
}

/// The answers to all requests that a program was loaded with.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Late {
    /// One for each request.
    pub answers: BTreeMap<Request, Answer>,
    /// The first stands for the program itself, and has the symbols that were sought in it.
    pub images: Vec<Image>,
}
