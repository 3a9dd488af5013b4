//! An earlier JSON report, whose findings are known and no longer fail a check.

use std::collections::BTreeMap;

use forebode_evidence::report::{FORMAT, VERSION, Verdict};
use serde::Deserialize;

use crate::Severity;

/// By id.
#[derive(Clone)]
pub struct Baseline(pub(crate) BTreeMap<String, Severity>);

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u32,
}

/// Only what we compare, so that a baseline may be cut down to it.
#[derive(Deserialize)]
struct Stored {
    races: Vec<Entry>,
    #[serde(default)]
    failures: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    id: String,
    verdict: Option<Verdict>,
}

impl Baseline {
    pub fn parse(text: &str) -> Result<Baseline, String> {
        let json = text.trim_start_matches('\u{feff}');
        let malformed = |error| format!("it is no JSON report of forebode: {error}");
        let Header { format, version } = serde_json::from_str(json).map_err(malformed)?;
        if format != FORMAT {
            return Err(format!("its format is `{format}`, not `{FORMAT}`"));
        }
        if version > VERSION {
            return Err(format!(
                "it has version {version}, and this forebode reads up to {VERSION}"
            ));
        }
        let Stored { races, failures } = serde_json::from_str(json).map_err(malformed)?;
        let races = races.into_iter().map(|race| (race.id, Severity::of_race(race.verdict)));
        let failures = failures.into_iter().map(|failure| (failure.id, Severity::Failure));
        Ok(Baseline(races.chain(failures).collect()))
    }
}
