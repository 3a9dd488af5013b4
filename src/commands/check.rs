//! `forebode check`

use std::path::Path;

use forebode_classifier::{Error, Progress, Report, Settings, Subject};
use forebode_posix_model::World;

use crate::analysis::Classification;
use crate::inputs::Inputs;
use crate::receipt::Receipting;

#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    classification: Classification,
    /// Check under every memory model, and show each race's verdicts side by side
    #[arg(long, conflicts_with = "memory_model")]
    compare_models: bool,
    /// Build each harmful verdict's traces natively, run them on this machine, and mark the result
    #[arg(long)]
    confirm: bool,
    #[command(flatten)]
    receipting: Receipting,
}

impl Check {
    pub fn run(self) -> anyhow::Result<u8> {
        let world = self.inputs.world(&self.classification.out)?;
        let detection = &self.classification.detection;
        let Some(subject) = detection.limits.begin(|| self.inputs.load(&world))? else {
            return detection.conclude_unstarted();
        };
        self.receipting.unless_unchanged(&subject, world, |world| {
            self.classification.run(&subject, |settings, out, progress| {
                let world = self.inputs.add_piped_stdin(world, &subject, settings);
                let analyse = |subject: &Subject, settings: &Settings| {
                    self.analyse(subject, &world, settings, out, progress)
                };
                let report = analyse(&subject, settings)?;
                crate::optimised::add_verdicts(report, (&self.inputs, &subject), settings, analyse)
            })
        })
    }

    fn analyse(
        &self,
        subject: &Subject,
        world: &World,
        settings: &Settings,
        out: &Path,
        progress: Progress<'_>,
    ) -> Result<Report, Error> {
        let mut report = if self.compare_models {
            forebode_classifier::compare_models(subject, world, settings, out, progress)?
        } else {
            forebode_classifier::check(subject, world.clone(), settings, out, progress)?
        };
        if self.confirm {
            forebode_native::reproducer::confirm(&mut report, subject, &settings.stop);
        }
        Ok(report)
    }
}
