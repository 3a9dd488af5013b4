//! `forebode classify`

use std::path::PathBuf;

use crate::analysis::Classification;

#[derive(clap::Args)]
pub struct Classify {
    /// A run saved by `detect --trace`, or a piece of evidence
    trace: PathBuf,
    #[command(flatten)]
    classification: Classification,
}

impl Classify {
    pub fn run(self) -> anyhow::Result<u8> {
        let (trace, subject) = crate::loader::load_trace(&self.trace)?;
        self.classification.run(&subject, |settings, out, progress| {
            forebode_classifier::classify(&subject, &trace, settings, out, progress)
        })
    }
}
