//! `forebode detect`

use std::path::{Path, PathBuf};

use crate::analysis::{DEFAULT_OUT, Detection};
use crate::inputs::Inputs;
use crate::messages::spinner;

#[derive(clap::Args)]
pub struct Detect {
    #[command(flatten)]
    inputs: Inputs,
    /// Save the run that had the most races in this file, and the program beside it
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// A folder of evidence, which the program does not see
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
    out: PathBuf,
    #[command(flatten)]
    detection: Detection,
}

impl Detect {
    pub fn run(self) -> anyhow::Result<u8> {
        if let Some(path) = &self.trace {
            super::refuse_to_overwrite(path, self.inputs.files())?;
        }
        let world = self.inputs.world(&self.out)?;
        let subject = self.inputs.load()?;
        let bar = spinner("recording runs");
        let (report, trace) =
            forebode_classifier::detect(&subject, world, &self.detection.settings()?)?;
        drop(bar);
        if let Some(path) = &self.trace {
            trace.write(path)?;
            subject.save(path.parent().unwrap_or(Path::new("")))?;
        }
        self.detection.conclude(&report, &subject, None)
    }
}
