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
    /// Build each harmful verdict's traces natively, run them on this machine, and mark the result
    #[arg(long)]
    confirm: bool,
    #[command(flatten)]
    receipting: Receipting,
}

impl Check {
    pub fn run(self) -> anyhow::Result<u8> {
        let world = self.inputs.world(&self.classification.out)?;
        let subject = self.inputs.load()?;
        self.receipting.unless_unchanged(&subject, world, |world| {
            self.classification.run(&subject, |settings, out, progress| {
                let mut report =
                    forebode_classifier::check(&subject, world, settings, out, progress)?;
                if self.confirm {
                    forebode_native::reproducer::confirm(&mut report, &subject);
                }
                Ok(report)
            })
        })
    }
}
