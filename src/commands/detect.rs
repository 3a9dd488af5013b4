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
        let Some(subject) = self.detection.limits.begin(|| self.inputs.load(&world))? else {
            return self.detection.conclude_unstarted();
        };
        let settings = self.detection.settings()?;
        let world = self.inputs.add_piped_stdin(world, &subject, &settings);
        let bar = spinner("recording runs");
        let (mut report, trace) = forebode_classifier::detect(&subject, world, &settings)?;
        drop(bar);
        let saved = self.trace.iter().try_for_each(|path| {
            subject.save(path.parent().unwrap_or(Path::new("")))?;
            trace.write(path)?;
            report.kept = trace.kept().clone();
            report.kept.sources.extend(subject.sources().keys().cloned());
            anyhow::Ok(())
        });
        // The races are worth having even if the trace cannot be written.
        let status = self.detection.conclude(&report, &subject, None)?;
        saved.map(|()| status)
    }
}
