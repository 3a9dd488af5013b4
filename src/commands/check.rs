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
    inputs: Inputs,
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
        let Some(subject) = detection.limits.begin(|| self.inputs.load())? else {
            return detection.conclude_unstarted();
        };
        self.receipting.unless_unchanged(&subject, world, |world| {
            self.classification.run(&subject, |settings, out, progress| {
                let world = self.inputs.add_piped_stdin(world, &subject, settings);
                let mut report = self.analyse(&subject, &world, settings, out, progress)?;
                if forebode_classifier::can_optimising_matter(&report, &subject) {
                    match self.inputs.load_optimised(&subject) {
                        Ok(None) => {}
                        Ok(Some(optimised)) => {
                            let (mut settings, out) = (settings.clone(), out.join("O2"));
                            // The two builds do not share out their races alike.
                            settings.part = None;
                            let other =
                                self.analyse(&optimised, &world, &settings, &out, progress)?;
                            forebode_classifier::add_optimised(&mut report, other);
                            subject.adopt_optimised(optimised);
                        }
                        Err(error) => {
                            report.problems.push(format!(
                                "it could not be judged at -O2: {error:#}; give -O0 to go without"
                            ));
                            report.complete = false;
                        }
                    }
                }
                Ok(report)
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
