//! `forebode fix`

use std::io::Write;
use std::sync::atomic::Ordering;

use anyhow::{Context, ensure};
use forebode_classifier::{Report, Subject};
use forebode_projects::cargo;
use forebode_repair::{Mended, Patient, Repair, Sources};
use forebode_report::{Patch, printable};

use crate::analysis::Classification;
use crate::inputs::Inputs;
use crate::messages::{print, spinner, tell};
use crate::status;
use crate::workshop::Overlay;

#[derive(clap::Args)]
#[command(mut_arg("drop_lock", |flag| flag.hide(true)))]
pub struct Fix {
    /// Mend only the bug of this race or failure [default: all that make `check` fail]
    #[arg(long, value_name = "ID")]
    race: Option<String>,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    classification: Classification,
}

impl Fix {
    pub fn run(self) -> anyhow::Result<u8> {
        let Fix { inputs, classification, .. } = &self;
        ensure!(
            !inputs.drops_locks(),
            "`fix` cannot take --drop-lock, since a patch moves the lines that it names"
        );
        ensure!(
            inputs.files().iter().all(|file| cargo::manifest_at(file).is_none()),
            "`fix` cannot patch a Cargo package; give the root file of a program that needs only the standard library"
        );
        let world = inputs.world(&classification.out)?;
        let Some(subject) = classification.detection.limits.begin(|| inputs.load(&world))? else {
            return Ok(give_up(crate::stopping::UNSTARTED));
        };
        let here = std::env::current_dir().context("cannot read the working directory")?;
        let sources = Sources::read(&here, inputs.files(), &inputs.sources.include_folders())
            .context("cannot read the sources")?;
        if sources.is_empty() {
            return Ok(give_up(
                "`fix` rebuilds the program from its C, C++ or Rust sources, and no input is such a file below the working directory",
            ));
        }
        let settings = &classification.settings()?;
        let world = &inputs.add_piped_stdin(world, &subject, settings);
        let bar = spinner("looking for a patch");
        let check = |subject: &Subject, settings: &_| {
            forebode_classifier::check(
                subject,
                world.clone(),
                settings,
                &classification.out,
                &|_, _| {},
            )
        };
        let report = &crate::optimised::add_verdicts(
            check(&subject, settings)?,
            (inputs, &subject),
            settings,
            check,
        )?;
        if let Some(problem) = report.problems.first() {
            return Ok(give_up(&format!(
                "no patch could pass, because the check is incomplete: {problem}"
            )));
        }
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let workshop = Overlay { inputs, classification, world, scratch: scratch.path() };
        let patient = Patient { sources: &sources, subject: &subject, world, settings, report };
        let repair = forebode_repair::repair(patient, &workshop, self.race.as_deref());
        bar.finish_and_clear();
        match (repair, &self.race) {
            (None, Some(id)) => {
                anyhow::bail!("--race: the check has no race or failure with the id `{id}`")
            }
            (None, None) => {
                tell("there is nothing to mend: the program passes `check` as it is\n");
                self.print(None, &sources, report, &subject).map(|()| status::CLEAN)
            }
            (Some(repair), _) => {
                tell(&printable(&account(&repair, settings.stop.load(Ordering::Relaxed))));
                self.print(repair.mended.as_ref(), &sources, report, &subject)?;
                Ok(if repair.mended.is_some() { status::CLEAN } else { status::FINDING })
            }
        }
    }

    /// The diff, or with `--format sarif` the original's report, whose mended results carry the patch.
    fn print(
        &self,
        mended: Option<&Mended>,
        original: &Sources,
        report: &Report,
        subject: &Subject,
    ) -> anyhow::Result<()> {
        if let Some(mut document) = self.classification.detection.sarif_document(report, subject) {
            for card in &mut document.cards {
                card.patch = mended.filter(|own| own.ids.contains(card.id())).map(|own| Patch {
                    summary: own.steps.join("; "),
                    replacements: own.sources.replacements_in(original),
                });
            }
            return print(&crate::reporting::sarif(&document)?);
        }
        // The bytes are those of the sources, in whatever encoding they have.
        let diff = mended.map(|own| own.sources.diff_from(original)).unwrap_or_default();
        let mut stdout = std::io::stdout();
        stdout.write_all(&diff).and_then(|()| stdout.flush()).context("cannot write to stdout")
    }
}

fn give_up(reason: &str) -> u8 {
    tell(&printable(&format!("no patch: {reason}\n")));
    status::FINDING
}

/// What was tried, and what has come of it.
fn account(Repair { mended, attempts, obstacle }: &Repair, is_stopped: bool) -> String {
    let mut text = String::new();
    for attempt in attempts {
        match &attempt.objection {
            Some(objection) => text += &format!("refused: {}\n  {objection}\n", attempt.summary),
            None if mended.is_none() => text += &format!("mends a part: {}\n", attempt.summary),
            None => {}
        }
    }
    let Some(Mended { steps, has_compared_all_output, .. }) = mended else {
        let bug = obstacle.as_deref().unwrap_or("the program");
        let has_part = attempts.iter().any(|attempt| attempt.objection.is_none());
        return match (attempts.is_empty(), has_part) {
            _ if is_stopped => {
                format!("{text}no patch: the search was stopped before it had mended {bug}\n")
            }
            (true, _) => format!("no patch: no kind of change that `fix` knows applies to {bug}\n"),
            (_, true) => format!(
                "{text}no patch: nothing that was tried mends {bug}; --race ID mends one bug alone\n"
            ),
            (_, false) => format!("{text}no patch: nothing that was tried mends {bug}\n"),
        };
    };
    text.extend(steps.iter().map(|step| format!("patch: {step}\n")));
    text += "The patched program was rebuilt and checked: the bug is gone, and no race or failure is new.\n";
    if !has_compared_all_output {
        text += "Its output varies too much from run to run for every line to be compared with the original's.\n";
    }
    text
}
