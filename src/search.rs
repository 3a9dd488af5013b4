//! The arguments that `explore` and `robust` share.

use std::num::NonZeroU64;
use std::path::PathBuf;

use forebode_classifier::Settings;

use crate::analysis::DEFAULT_OUT;
use crate::limits::Limits;
use crate::messages::print;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Searching")]
pub struct Search {
    /// The form of the report, which goes to stdout
    #[arg(long, default_value = "text")]
    format: Format,
    /// The folder for evidence
    #[arg(long, value_name = "DIR", default_value = DEFAULT_OUT)]
    pub out: PathBuf,
    /// Multiply every allowance by this
    #[arg(long, value_name = "N", default_value = "1")]
    effort: NonZeroU64,
    #[command(flatten)]
    pub limits: Limits,
}

impl Search {
    pub fn settings(&self) -> anyhow::Result<Settings> {
        let mut settings = self.limits.settings()?;
        settings.effort = self.effort.get();
        Ok(settings)
    }

    pub fn print(
        &self,
        report: &impl serde::Serialize,
        text: impl FnOnce() -> String,
    ) -> anyhow::Result<()> {
        print(&match self.format {
            Format::Text => text(),
            Format::Json => forebode_report::pretty_json(report)?,
        })
    }
}
