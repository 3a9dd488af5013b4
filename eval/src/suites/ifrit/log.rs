//! Reads the races in a log of IFRit's or ThreadSanitizer's, without the reader that `triage` uses,
//! so that a fault in that one cannot hide a false alarm.

use std::collections::BTreeSet;

use regex_lite::Regex;

/// `file:line` of each access, in order, and without folders.
pub type Race = [String; 2];

pub fn races_in(log: &str) -> anyhow::Result<BTreeSet<Race>> {
    // An access in a function that ThreadSanitizer intercepts has no line in its first frame.
    let access = Regex::new(r"of size \d+ at .*\n(?:.*\n)??.*?([^ /]+:\d+)")?;
    let race = |report: &str| {
        let mut places = access.captures_iter(report).map(|found| found[1].to_owned());
        let mut race = [places.next()?, places.next()?];
        race.sort();
        Some(race)
    };
    Ok(log.split(": data race (pid=").skip(1).filter_map(race).collect())
}
