//! Counts judgements.

use std::fmt;

use crate::judge::Judgement;

/// The judgements of all programs so far.
#[derive(Default)]
pub struct Tally(pub Vec<Judgement>);

impl Tally {
    pub fn has_passed(&self) -> bool {
        !self.0.iter().any(|judgement| judgement.is_failure())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        writeln!(formatter, "{:6} programs", self.0.len())?;
        for judgement in Judgement::ALL {
            let count = self.0.iter().filter(|&&other| other == judgement).count();
            writeln!(formatter, "{count:6} {}", judgement.name())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Judgement::*;
    use super::*;

    #[test]
    fn one_failure_fails_the_check() {
        assert!(Tally(vec![Confirmed, Unconfirmed, UnclassifiedHarm]).has_passed());
        for failure in [Missed, FalseBlame, Error, GeneratorFault] {
            assert!(!Tally(vec![Confirmed, failure]).has_passed());
        }
    }
}
