//! Verifies and saves the evidence of one report, as far as the time and the disk allow. Neither
//! can cost a verdict: what could not be done becomes a problem of the report.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Kept;
use crate::evidence::{Folder, Patience, Poised, Record, Trace};
use crate::{Error, Settings, Subject};

pub(crate) struct Archive<'a> {
    subject: &'a Subject,
    folder: Folder<'a>,
    /// For replays. Saving goes on for a little longer.
    pub patience: Patience,
    has_unverified: AtomicBool,
    has_unsaved: AtomicBool,
    /// The first error of the folder, after which it is not tried again.
    trouble: OnceLock<String>,
}

/// A run to save: the name of its file, and the race that it is evidence for.
pub(crate) struct Exhibit<'a> {
    pub name: String,
    pub record: &'a Record,
    pub race: Option<[Poised; 2]>,
}

impl<'a> Archive<'a> {
    pub fn new(subject: &'a Subject, out: &'a Path, settings: &Settings) -> Archive<'a> {
        Archive {
            subject,
            folder: Folder::new(out),
            patience: Patience::until(&settings.stop),
            has_unverified: AtomicBool::default(),
            has_unsaved: AtomicBool::default(),
            trouble: OnceLock::new(),
        }
    }

    /// The record as a replay bears it out (step 7), or as it is if there is no time for one.
    pub fn verify(&self, record: &Record) -> Result<Record, Error> {
        let verified = match self.patience.is_over() {
            true => Err(Error::Stopped),
            false => forebode_evidence::verify(record, self.subject, &self.patience),
        };
        if let Err(Error::Stopped) = verified {
            self.has_unverified.store(true, Ordering::Relaxed);
            return Ok(record.clone());
        }
        verified
    }

    /// The subfolder in which these now are, if they could be saved.
    pub fn save(&self, id: &str, exhibits: &[Exhibit<'_>]) -> Option<PathBuf> {
        if self.trouble.get().is_some() {
            return None;
        }
        if self.patience.extended().is_over() {
            self.has_unsaved.store(true, Ordering::Relaxed);
            return None;
        }
        let traces: Vec<Trace> =
            exhibits.iter().map(|own| Trace::of(self.subject, own.record, own.race)).collect();
        let named: Vec<_> = exhibits.iter().map(|own| &own.name[..]).zip(&traces).collect();
        let saved = self.folder.save(self.subject, id, &named);
        saved.map_err(|error| self.trouble.get_or_init(|| error.to_string())).ok()
    }

    /// The path of one run's trace, if it could be saved.
    pub fn save_one(&self, id: &str, exhibit: Exhibit<'_>) -> Option<PathBuf> {
        Some(self.save(id, std::slice::from_ref(&exhibit))?.join(exhibit.name))
    }

    pub fn kept(&self) -> Kept {
        self.folder.kept()
    }

    pub fn problems(&self) -> impl Iterator<Item = String> {
        let trouble = self.trouble.get().map(|cause| {
            format!(
                "evidence is missing, because forebode {cause}; make room, or give another --out"
            )
        });
        let skipped = [(&self.has_unverified, "replay"), (&self.has_unsaved, "save")];
        let skipped = skipped.into_iter().filter(|(flag, _)| flag.load(Ordering::Relaxed));
        let skipped =
            skipped.map(|(_, what)| format!("it was stopped before it could {what} all evidence"));
        trouble.into_iter().chain(skipped)
    }
}

/// A trace for the caller to save. The run is made again only if the record leaves something open.
pub(crate) fn trace_of(
    subject: &Subject,
    record: &Record,
    settings: &Settings,
) -> Result<Trace, Error> {
    let verified = (!record.is_exact())
        .then(|| forebode_evidence::verify(record, subject, &Patience::until(&settings.stop)));
    match verified {
        None | Some(Err(Error::Stopped)) => Ok(Trace::of(subject, record, None)),
        Some(verified) => Ok(Trace::of(subject, &verified?, None)),
    }
}
