//! Steers the program towards the harm that a baseline knows of.
//!
//! That a search does not meet a race again says little, since it may have met it by luck before. So
//! threads are held where the old harm needed them to be, as for the entries of another tool's log.
//! That also finds harm which has outlived its race, as when a flag was made atomic to no avail.

use forebode_search::Scenario;
use forebode_triage::claims;
use forebode_triage::logs::Log;
use forebode_triage::pursuit::Pursuit;

use super::directed::{pursue, pursue_other_inputs};
use super::{Analysis, describe_races};
use crate::Progress;

pub(super) fn examine_with_steering(
    analysis: &mut Analysis<'_>,
    given: &mut Scenario,
    progress: Progress<'_>,
) {
    let harms = &analysis.settings.former_harms;
    if harms.is_empty() {
        return analysis.examine_given(given, progress);
    }
    let log = Log::of_stacks(&Vec::from_iter(harms.iter().map(|own| own.1.clone())));
    let claims = claims(analysis.subject.program(), &log);
    let mut cases = Vec::from_iter(claims.iter().map(|claim| (claim, Pursuit::new())));
    // What the recorded runs have met needs no steering.
    analysis.take_in(given);
    describe_races(analysis, given);
    pursue(analysis, given, &mut cases);
    analysis.examine_given(given, progress);
    if given.has_input() {
        pursue_other_inputs(analysis, given, &mut cases);
    }
}
