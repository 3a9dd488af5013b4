//! Judges a program again as `-O2` leaves it, since that is what users ship.

use forebode_classifier::{Error, Report, Settings, Subject};

use crate::inputs::Inputs;

/// Makes the `report` on `subject` worse wherever `check` finds its optimised build to be.
pub fn add_verdicts(
    mut report: Report,
    (inputs, subject): (&Inputs, &Subject),
    settings: &Settings,
    check: impl FnOnce(&Subject, &Settings) -> Result<Report, Error>,
) -> Result<Report, Error> {
    if !forebode_classifier::can_optimising_matter(&report, subject) {
        return Ok(report);
    }
    match inputs.load_optimised(subject) {
        Ok(None) => {}
        Ok(Some(optimised)) => {
            // The two builds do not share out their races alike.
            let mut settings = settings.clone();
            settings.part = None;
            forebode_classifier::add_optimised(&mut report, check(&optimised, &settings)?);
            subject.adopt_optimised(optimised);
        }
        Err(error) => {
            let problem =
                format!("it could not be judged at -O2: {error:#}; give -O0 to go without");
            report.problems.push(problem);
            report.complete = false;
        }
    }
    Ok(report)
}
