//! What a run asked for and did not get, only because it is kept apart from the host. The program
//! sees an ordinary failure, so the report must say where that came from.

/// Something that the program might have had natively.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    /// The host has this path, but not below one that the program may read.
    Path(String),
    /// The host has this path in the folder for evidence.
    Hidden(String),
    /// The host has this path as a device, a pipe or a socket, or as a file that we may not read.
    Special(String),
    /// A host name, or an address at which the program itself does not listen.
    Address(String),
    /// The standard input, which [`crate::World::refuses_stdin`].
    Stdin,
    /// An environment variable that is not set.
    Variable(String),
}

/// The first few of one source. They are no part of a state's fingerprint, since the program has
/// no way to tell them from ordinary failures.
#[derive(Clone, Default)]
pub(crate) struct Refusals(im::OrdSet<Refusal>);

impl Refusals {
    const MOST: usize = 32;

    pub fn note(&mut self, refusal: Refusal) {
        if self.0.len() < Self::MOST && !self.0.contains(&refusal) {
            self.0.insert(refusal);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Refusal> {
        self.0.iter()
    }
}
