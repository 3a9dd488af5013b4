//! `forebode classify`

use std::path::PathBuf;

use crate::analysis::Classification;

#[derive(clap::Args)]
pub struct Classify {
    /// A run saved by `detect --trace`, or a piece of evidence
    trace: PathBuf,
    #[command(flatten)]
    length: crate::limits::Length,
    #[command(flatten)]
    classification: Classification,
}

impl Classify {
    pub fn run(self) -> anyhow::Result<u8> {
        let detection = &self.classification.detection;
        let load = || crate::loader::load_trace(&self.trace, self.length.max_steps);
        let Some((trace, subject)) = detection.limits.begin(load)? else {
            return detection.conclude_unstarted();
        };
        self.classification.run(&subject, |settings, out, progress| {
            forebode_classifier::classify(&subject, &trace, settings, out, progress)
        })
    }
}
