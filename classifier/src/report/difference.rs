//! Finds where the outputs of two runs first differ, and the call that wrote there.

use std::collections::BTreeSet;

use forebode_engine::program::Site;
use forebode_engine::{Ending, SiteSet, Stream, Watch};

use super::Difference;
use crate::evidence::{Plain, Trace};
use crate::{Error, Subject};

/// How many bytes are shown on each side of the difference, if its line is longer.
const REACH: usize = 40;

enum Channel {
    Stream(Stream),
    File(String),
    ExitStatus,
}

impl Channel {
    fn contents(&self, run: &Plain) -> Option<Vec<u8>> {
        match (self, run.ending()) {
            (Channel::Stream(stream), _) => Some(run.output().bytes(*stream)),
            (Channel::File(path), _) => {
                run.environment.written_files(run.memory()).remove(path).flatten()
            }
            (Channel::ExitStatus, Some(Ending::Exit(status))) => {
                Some(status.to_string().into_bytes())
            }
            (Channel::ExitStatus, _) => None,
        }
    }

    fn name(&self) -> String {
        match self {
            Channel::Stream(stream) => stream.to_string(),
            Channel::File(path) => format!("file {path}"),
            Channel::ExitStatus => "exit status".to_owned(),
        }
    }

    /// Changes whenever the byte at `offset` may have.
    fn version(&self, run: &Plain, offset: usize) -> u64 {
        match self {
            Channel::Stream(stream) => (run.output().len(*stream) > offset).into(),
            Channel::File(_) => run.environment.file_changes(),
            Channel::ExitStatus => run.ending().is_some().into(),
        }
    }
}

pub(super) fn between(
    subject: &Subject,
    traces: [&Trace; 2],
    runs: [&Plain; 2],
) -> Result<Option<Difference>, Error> {
    let files = runs.map(|run| run.environment.written_files(run.memory()));
    let paths: BTreeSet<&String> = files.iter().flat_map(|files| files.keys()).collect();
    let paths = paths.into_iter().filter(|&path| files[0].get(path) != files[1].get(path));
    let streams: BTreeSet<Stream> = runs.iter().flat_map(|run| run.output().streams()).collect();
    let streams = streams.into_iter().map(Channel::Stream).chain([Channel::ExitStatus]);
    let mut channels =
        streams.filter(|channel| channel.contents(runs[0]) != channel.contents(runs[1]));
    let Some(channel) = channels.next().or_else(|| paths.cloned().map(Channel::File).next()) else {
        return Ok(None);
    };

    let contents = runs.map(|run| channel.contents(run));
    let [primary, alternate] =
        contents.each_ref().map(|bytes| bytes.as_deref().unwrap_or_default());
    let offset = primary.iter().zip(alternate).take_while(|(a, b)| a == b).count();
    let writer = traces[usize::from(alternate.len() > offset)];
    let [primary, alternate] =
        contents.each_ref().map(|bytes| bytes.as_deref().map(|bytes| excerpt(bytes, offset)));
    let stack = subject.program().source_stack(&last_writer(subject, writer, &channel, offset)?);
    Ok(Some(Difference { stream: channel.name(), offset, primary, alternate, stack }))
}

/// The stack of the last call that changed the byte at `offset`.
fn last_writer(
    subject: &Subject,
    trace: &Trace,
    channel: &Channel,
    offset: usize,
) -> Result<Vec<Site>, Error> {
    let (mut writer, mut mover, mut version, mut byte) = (Vec::new(), Vec::new(), 0, None);
    let mut look = |run: &Plain, next_mover: Vec<Site>| {
        let last_mover = std::mem::replace(&mut mover, next_mover);
        let now = channel.version(run, offset);
        if std::mem::replace(&mut version, now) != now {
            let now = channel.contents(run).and_then(|bytes| bytes.get(offset).copied());
            if std::mem::replace(&mut byte, now) != now {
                writer = last_mover;
            }
        }
    };
    let end = trace.follow(subject, Watch::Sites(SiteSet::empty()), |run, thread| {
        look(run, run.stack(thread))
    })?;
    look(&end, Vec::new());
    Ok(writer)
}

fn excerpt(bytes: &[u8], offset: usize) -> String {
    let start =
        bytes[..offset].iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
    let end = bytes[offset..]
        .iter()
        .position(|&byte| byte == b'\n')
        .map_or(bytes.len(), |n| offset + n + 1);
    super::escape(&bytes[start.max(offset.saturating_sub(REACH))..end.min(offset + REACH)])
}
