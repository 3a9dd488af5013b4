//! What the program has printed.

use std::collections::BTreeMap;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::rope::Rope;

/// Somewhere that a program's output goes, other than a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stream {
    /// All processes of a run share it.
    Stdout,
    /// The same. It is kept apart from stdout, so the order between the two does not count.
    Stderr,
    /// The system log.
    Log,
    /// The replies to a scripted client. The first is number 0, and is shown as "client 1".
    Client(u16),
}

impl Stream {
    /// Those that every run has, even if it prints nothing.
    pub const STANDARD: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

    fn index(self) -> usize {
        match self {
            Stream::Stdout => 0,
            Stream::Stderr => 1,
            Stream::Log => 2,
            Stream::Client(number) => 3 + usize::from(number),
        }
    }
}

impl std::fmt::Display for Stream {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Stream::Stdout => out.write_str("stdout"),
            Stream::Stderr => out.write_str("stderr"),
            Stream::Log => out.write_str("syslog"),
            Stream::Client(number) => write!(out, "client {}", u32::from(*number) + 1),
        }
    }
}

/// Says which output counts.
pub trait Filter: std::fmt::Debug + Send + Sync {
    /// Whether anything of this stream counts. If not, its lines are never masked.
    fn keeps(&self, stream: Stream) -> bool;

    /// What counts of one line.
    fn mask(&self, line: &[u8]) -> Vec<u8>;
}

/// The bytes of each stream, whichever calls wrote them.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// Up to the last that has been written to.
    streams: SmallVec<[Rope; 2]>,
    filtering: Option<Arc<Filtering>>,
    was_filtered: bool,
    /// Kept only while there is a filter.
    unfiltered_stderr: Rope,
}

#[derive(Clone, Debug)]
struct Filtering {
    filter: Arc<dyn Filter>,
    /// The last line of each stream, until it ends.
    unfinished: BTreeMap<Stream, Vec<u8>>,
}

impl Output {
    pub(crate) fn set_filter(&mut self, filter: Arc<dyn Filter>) {
        self.filtering = Some(Arc::new(Filtering { filter, unfinished: BTreeMap::new() }));
        self.was_filtered = true;
    }

    /// Whether no filter has had a say.
    pub fn is_whole(&self) -> bool {
        !self.was_filtered
    }

    pub(crate) fn append(&mut self, stream: Stream, bytes: &[u8]) {
        let Some(filtering) = &mut self.filtering else { return self.push(stream, bytes) };
        if stream == Stream::Stderr && !bytes.is_empty() {
            self.unfiltered_stderr.push(bytes);
        }
        if !filtering.filter.keeps(stream) {
            return;
        }
        let Filtering { filter, unfinished } = Arc::make_mut(filtering);
        let mut kept = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            unfinished.entry(stream).or_default().extend(piece);
            if piece.ends_with(b"\n") {
                kept.extend(filter.mask(&unfinished.remove(&stream).unwrap_or_default()));
            }
        }
        self.push(stream, &kept);
    }

    pub(crate) fn end_lines(&mut self) {
        let Some(Filtering { filter, unfinished }) =
            self.filtering.take().map(Arc::unwrap_or_clone)
        else {
            return;
        };
        unfinished.into_iter().for_each(|(stream, line)| self.push(stream, &filter.mask(&line)));
    }

    /// Of the lines that a filter has yet to see, which [`Output::digest`] leaves out.
    pub fn unfinished_digest(&self) -> u64 {
        self.filtering.as_ref().map_or(0, |filtering| crate::fingerprint_of(&filtering.unfinished))
    }

    fn push(&mut self, stream: Stream, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.streams.resize_with(self.streams.len().max(stream.index() + 1), Rope::default);
            self.streams[stream.index()].push(bytes);
        }
    }

    /// The standard streams, the log if it has anything, and the clients' up to the last that has had a reply.
    pub fn streams(&self) -> impl Iterator<Item = Stream> + use<> {
        let clients = 0..self.streams.len().saturating_sub(Stream::Client(0).index());
        let log = (self.len(Stream::Log) > 0).then_some(Stream::Log);
        Stream::STANDARD
            .into_iter()
            .chain(log)
            .chain(clients.map(|number| Stream::Client(number as u16)))
    }

    /// In bytes. With a filter, a line counts only once it has ended.
    pub fn len(&self, stream: Stream) -> usize {
        self.streams.get(stream.index()).map_or(0, Rope::len)
    }

    /// Of all streams together.
    pub fn total_len(&self) -> usize {
        self.streams.iter().map(Rope::len).sum()
    }

    /// A copy of the whole stream. To compare two outputs, [`Output::digest`] is much cheaper.
    pub fn bytes(&self, stream: Stream) -> Vec<u8> {
        self.streams.get(stream.index()).map_or(Vec::new(), Rope::to_vec)
    }

    /// All that was written to stderr, whether it counts or not.
    pub fn unfiltered_stderr(&self) -> Vec<u8> {
        if self.was_filtered { self.unfiltered_stderr.to_vec() } else { self.bytes(Stream::Stderr) }
    }

    /// Removes and returns what is held, for a caller that passes it on as it comes.
    pub(crate) fn take(&mut self, stream: Stream) -> Vec<u8> {
        let printed = self.streams.get_mut(stream.index()).filter(|held| held.len() > 0);
        printed.map_or(Vec::new(), |held| std::mem::take(held).to_vec())
    }

    /// Equal for equal bytes.
    pub fn digest(&self) -> u64 {
        self.streams
            .iter()
            .fold(0, |digest, printed| crate::fingerprint_of((digest, printed.digest())))
    }

    /// Whether the two can never become equal, whatever is appended.
    pub fn contradicts(&self, other: &Output) -> bool {
        self.streams.iter().zip(&other.streams).any(|(ours, theirs)| ours.contradicts(theirs))
    }

    /// Whether this could still become `other`, by appending to each stream.
    pub fn is_prefix_of(&self, other: &Output) -> bool {
        self.streams().all(|stream| self.len(stream) <= other.len(stream))
            && !self.contradicts(other)
    }
}
