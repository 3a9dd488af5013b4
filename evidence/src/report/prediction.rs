//! The counts of predicted races.

use serde::{Deserialize, Serialize};

/// What became of the candidates: the pairs that the detector leaves unordered, and that no
/// recorded run has as a race.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prediction {
    /// The relation that predicted them, such as `wdp`.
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
