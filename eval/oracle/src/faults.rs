//! Sets the violations of a report beside the true ones, whether or not a race causes them.

use std::collections::BTreeSet;
use std::fmt;

use crate::check::Fault;
use crate::enumerate::{Outcome, Truth};
use crate::source::Source;

/// What it takes for a violation to happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Some schedule has it with the input that `check` is given.
    GivenInput,
    /// Only another input has it.
    OtherInput,
    /// No input or schedule has it, so the report is wrong.
    Never,
}

/// One violation that the oracle knows, that the report has, or both.
#[derive(Clone, Copy, Debug)]
pub struct FaultComparison {
    /// Which violation it is.
    pub fault: Fault,
    /// What the oracle says of it.
    pub reach: Reach,
    /// Whether the report has it, under a race or under `failures`.
    pub is_reported: bool,
}

impl FaultComparison {
    /// `check` looks for other inputs on behalf of races, so it owes no violation that needs one.
    pub fn disagreement(&self) -> Option<&'static str> {
        match (self.reach, self.is_reported) {
            (Reach::GivenInput, false) => Some("unreported violation"),
            (Reach::Never, true) => Some("no such violation"),
            _ => None,
        }
    }
}

impl fmt::Display for FaultComparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = self.disagreement().unwrap_or("agreed");
        match self.fault {
            Fault::AtLine(line) => write!(f, "{kind}: line {line}"),
            Fault::Hang => write!(f, "{kind}: a hang"),
        }
    }
}

pub fn compare_faults(
    truth: &Truth,
    source: &Source,
    reported: &BTreeSet<Fault>,
) -> Vec<FaultComparison> {
    let fault_of = |outcome: &Outcome| match *outcome {
        Outcome::Failure(site, _) => Some(Fault::AtLine(source.line_of(site))),
        Outcome::Hang(_) => Some(Fault::Hang),
        Outcome::Finished(_) => None,
    };
    let [as_given, possible] = [&truth.given_input_violations, &truth.violations]
        .map(|violations| violations.iter().filter_map(fault_of).collect::<BTreeSet<_>>());
    let comparison = |&fault| {
        let reach = match (as_given.contains(&fault), possible.contains(&fault)) {
            (true, _) => Reach::GivenInput,
            (false, true) => Reach::OtherInput,
            (false, false) => Reach::Never,
        };
        FaultComparison { fault, reach, is_reported: reported.contains(&fault) }
    };
    possible.union(reported).map(comparison).collect()
}
