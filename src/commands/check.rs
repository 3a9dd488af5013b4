//! `forebode check`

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
                let mut report = if self.compare_models {
                    forebode_classifier::compare_models(&subject, &world, settings, out, progress)?
                } else {
                    forebode_classifier::check(&subject, world, settings, out, progress)?
                };
                if self.confirm {
                    forebode_native::reproducer::confirm(&mut report, &subject, &settings.stop);
                }
                Ok(report)
            })
        })
    }
}
