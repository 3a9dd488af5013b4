//! The counts of predicted races.

use serde::{Deserialize, Serialize};

use crate::analysis::Results;
use crate::prediction::Fate;

/// What became of the candidates: the pairs that the detector leaves unordered, and that no
/// recorded run has as a race.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prediction {
    pub detector: String,
    /// How many recorded runs were analysed.
    pub runs: u64,
    /// A real execution has them, so they are among the races.
    pub confirmed: usize,
    /// No reordering of the run has the instances that were tried, or no schedule has the race.
    pub refuted: usize,
    /// Neither: they may or may not be races.
    pub unconfirmed: usize,
}

impl Prediction {
    pub(super) fn of(results: &Results) -> Option<Prediction> {
        let (relation, forecast) = results.forecast.as_ref()?;
        // An experiment may have met what no rehearsal did.
        let fates =
            forecast.fates.iter().map(|(race, &fate)| match results.races.contains_key(race) {
                true => Fate::Confirmed,
                false => fate,
            });
        let count = |wanted| fates.clone().filter(|&fate| fate == wanted).count();
        Some(Prediction {
            detector: relation.name().to_owned(),
            runs: forecast.runs,
            confirmed: count(Fate::Confirmed),
            refuted: count(Fate::Refuted),
            unconfirmed: count(Fate::Unconfirmed),
        })
    }
}
