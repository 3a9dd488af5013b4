//! Replays a record before it becomes evidence.

use std::ops::Range;
use std::sync::Arc;

use forebode_engine::memory::Memory;
use forebode_engine::{Access, Observer, Watch};

use crate::ending::RecordedEnding;
use crate::rerun::rerun;
use crate::{Aftermath, Error, Patience, Record, Subject, Trace};

/// Makes a run again from its decisions alone, and fails unless it exits as it did. The
/// result also has what only a replay can tell: all output, a hang that is proved anew, and
/// the variables that the program read without asking for them by name.
pub fn verify(record: &Record, subject: &Subject, patience: &Patience) -> Result<Record, Error> {
    let values = record.aftermath.intake.values.clone();
    let start = record.start(subject, ValueReads { is_read: vec![false; values.len()], values });
    let run = rerun(subject, start, &record.decisions, patience, Watch::Nothing, |_, _| {})?;
    let mut aftermath = Aftermath::of(&run, usize::MAX);
    if let RecordedEnding::Exit { .. } = record.aftermath.ending {
        record.aftermath.ending.confirm(&aftermath.ending)?;
    }
    for (index, _) in run.observer.is_read.iter().enumerate().filter(|own| *own.1) {
        if record.world.withheld.variables.contains(&index) {
            return Err(Error::Withheld);
        }
        aftermath.intake.variables.insert(index);
    }
    let verified = Record { aftermath: Arc::new(aftermath), ..record.clone() };
    // Reading a withheld byte of a file ends a run, but filler in memory could mislead one.
    if !record.world.environment.is_empty() {
        let trace = Trace::of(subject, &verified, None);
        if trace.withholds_variables() {
            trace.follow(subject, patience, Watch::Nothing, |_, _| {})?;
        }
    }
    Ok(verified)
}

/// Notes which values of environment variables are read.
#[derive(Clone)]
struct ValueReads {
    values: Arc<[Range<u64>]>,
    is_read: Vec<bool>,
}

impl Observer for ValueReads {
    #[inline]
    fn access(&mut self, access: Access, _: &Memory) {
        // They were allocated one after the other, so their addresses ascend.
        let first = self.values.partition_point(|value| value.end <= access.address);
        let touched = self.values[first..].iter().take_while(|value| value.start < access.end());
        let count = touched.count();
        if count > 0 && access.kind != forebode_engine::AccessKind::Write {
            self.is_read[first..first + count].fill(true);
        }
    }
}
