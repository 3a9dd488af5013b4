//! Output that the user does not care about, such as a debug log or a timing.

use forebode_engine::{Filter, Machine, Observer, Stream};
use forebode_posix_model::Posix;
use regex::bytes::{Regex, RegexBuilder};

/// The output that does not count when two runs are compared. By default, all of it counts.
#[derive(Clone, Debug, Default)]
pub struct Ignored {
    channels: Vec<Channel>,
    patterns: Vec<Regex>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Channel {
    Stream(Stream),
    Clients,
    File(String),
    Files,
    ExitStatus,
}

impl Ignored {
    /// `name` is `stdout`, `stderr`, `syslog`, `clients`, `client:N`, `files`, `file:PATH` or `exit-status`.
    pub fn add_channel(&mut self, name: &str) -> Result<(), String> {
        self.channels.push(match name.split_once(':').unwrap_or((name, "")) {
            ("stdout", "") => Channel::Stream(Stream::Stdout),
            ("stderr", "") => Channel::Stream(Stream::Stderr),
            ("syslog", "") => Channel::Stream(Stream::Log),
            ("clients", "") => Channel::Clients,
            ("client", number) if let Ok(number @ 1..) = number.parse::<u16>() => {
                Channel::Stream(Stream::Client(number - 1))
            }
            ("files", "") => Channel::Files,
            ("file", path) if !path.is_empty() => {
                Channel::File(path.trim_start_matches("./").to_owned())
            }
            ("exit-status", "") => Channel::ExitStatus,
            _ => {
                let known =
                    "stdout, stderr, syslog, clients, client:N, files, file:PATH and exit-status";
                return Err(format!("`{name}` is none of {known}"));
            }
        });
        Ok(())
    }

    /// What this regular expression matches in a line is left out. If that is the whole line, so is
    /// its end.
    pub fn add_pattern(&mut self, pattern: &str) -> Result<(), String> {
        let compiled = RegexBuilder::new(pattern).unicode(false).build();
        self.patterns.push(compiled.map_err(|error| error.to_string())?);
        Ok(())
    }

    /// Whether all output counts.
    pub fn is_empty(&self) -> bool {
        self.channels.is_empty() && self.patterns.is_empty()
    }

    /// Whether runs that differ only in their exit status have different outcomes.
    pub fn keeps_exit_status(&self) -> bool {
        !self.channels.contains(&Channel::ExitStatus)
    }

    /// Whether what the program writes to this file counts.
    pub fn keeps_file(&self, path: &str) -> bool {
        !self.channels.iter().any(|channel| match channel {
            Channel::File(ignored) => ignored == path,
            channel => *channel == Channel::Files,
        })
    }

    /// What counts of the files that a run has written, by their paths. One that it has removed has
    /// no contents.
    pub(crate) fn files_of<O: Observer>(
        &self,
        run: &Machine<Posix, O>,
    ) -> impl Iterator<Item = (String, Option<Vec<u8>>)> {
        let files = run.environment.written_files(run.memory()).into_iter();
        files
            .filter(|(path, _)| self.keeps_file(path))
            .map(|(path, bytes)| (path, bytes.map(|bytes| self.mask_all(bytes))))
    }

    /// The lines of `text` that count: where each starts, and what counts of it.
    pub fn lines(&self, text: &[u8]) -> impl Iterator<Item = (usize, Vec<u8>)> {
        let lines = text.split_inclusive(|&byte| byte == b'\n').scan(0, |end, line| {
            *end += line.len();
            Some((*end - line.len(), self.mask(line)))
        });
        lines.filter(|(_, kept)| !kept.is_empty())
    }

    /// The whole of `text`, without what the patterns match.
    pub fn mask_all(&self, text: Vec<u8>) -> Vec<u8> {
        if self.patterns.is_empty() {
            text
        } else {
            self.lines(&text).flat_map(|line| line.1).collect()
        }
    }
}

impl Filter for Ignored {
    fn keeps(&self, stream: Stream) -> bool {
        !self.channels.iter().any(|channel| match channel {
            Channel::Stream(ignored) => *ignored == stream,
            channel => *channel == Channel::Clients && matches!(stream, Stream::Client(_)),
        })
    }

    fn mask(&self, line: &[u8]) -> Vec<u8> {
        let bare = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
        let remove = |text: Vec<u8>, pattern: &Regex| pattern.replace_all(&text, b"").into_owned();
        match self.patterns.iter().fold(bare.to_vec(), remove) {
            kept if kept.is_empty() && !bare.is_empty() => kept,
            kept => [&kept, &line[bare.len()..]].concat(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_goes_and_a_line_that_is_one_goes_whole() {
        let mut ignored = Ignored::default();
        ignored.add_pattern(r"\d+ ms$").unwrap();
        ignored.add_pattern("^debug:.*").unwrap();
        let text = b"took 12 ms\r\ndebug: x\n\n3 ms later\n\xff 4 ms";
        assert_eq!(ignored.mask_all(text.to_vec()), b"took \r\n\n3 ms later\n\xff ");
    }
}
