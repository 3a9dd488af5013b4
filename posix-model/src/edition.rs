//! Which answers the model gives. A trace replays under the edition that recorded it, so a call
//! whose answer changes asks here, and every such call can be found from here.

use std::fmt::Display;

use crate::table::{Result, not_modelled};

/// A set of answers of the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edition {
    /// That of traces of versions 1 and 2. Some calls pretended to fail or to succeed.
    First = 1,
    /// Those calls are right, or end the run as unsupported, and the library is as harsh as glibc.
    Second = 2,
    /// The machine has `/proc`, its kernel says what it lacks, and arguments lie side by side.
    #[default]
    Third = 3,
}

impl Edition {
    /// `None` if the edition is newer than this forebode.
    pub fn numbered(number: u32) -> Option<Edition> {
        [Edition::First, Edition::Second, Edition::Third]
            .into_iter()
            .find(|&edition| edition as u32 == number)
    }

    pub(crate) fn guesses(self) -> bool {
        self == Edition::First
    }

    /// Whether calls that glibc makes in steps are one, and less counts as output.
    pub(crate) fn is_gentle(self) -> bool {
        self == Edition::First
    }

    /// Whether the machine has the details that the third edition gave it.
    pub(crate) fn knows_the_machine(self) -> bool {
        self >= Edition::Third
    }

    /// Ends the run, because `what` is not modelled. Only the first edition goes on, to its guess.
    pub(crate) fn refuse_to_guess(self, what: impl Display) -> Result<()> {
        if self.guesses() { Ok(()) } else { Err(not_modelled(what)) }
    }
}
