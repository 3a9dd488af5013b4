//! The bytes of a world that a symbolic run may vary, laid out in one row.

use std::str::FromStr;

use forebode_engine::Call;
use forebode_engine::symbolic::Bytes;

use crate::World;

/// Something that can be input.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// All but `argv[0]`.
    Arguments,
    /// From 1.
    Argument(usize),
    /// The bytes of [`World::stdin`](crate::World::stdin).
    Stdin,
    /// All that the scripted clients send.
    Clients,
    /// The value of the environment variable that has this name.
    Variable(String),
    /// By the path that the program uses.
    File(String),
}

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Source, String> {
        Ok(match text.split_once(':').unwrap_or((text, "")) {
            ("args", "") => Source::Arguments,
            ("arg", number) if let Ok(number @ 1..) = number.parse() => Source::Argument(number),
            ("stdin", "") => Source::Stdin,
            ("clients", "") => Source::Clients,
            ("env", name) if !name.is_empty() => Source::Variable(name.to_owned()),
            ("file", path) if !path.is_empty() => Source::File(path.to_owned()),
            _ => {
                return Err(
                    "it is none of args, arg:N, stdin, clients, env:NAME and file:PATH".to_owned()
                );
            }
        })
    }
}

/// One stretch of the row. The numbers index the world's lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Argument(usize),
    Stdin,
    Client(usize),
    /// Its value, without its name.
    Variable(usize),
    /// One of [`crate::Files::held`].
    File(usize),
    Mark(usize),
}

/// The name with its `=`, and the value.
pub fn split_variable(entry: &[u8]) -> (&[u8], &[u8]) {
    entry.split_at(entry.iter().position(|&byte| byte == b'=').map_or(entry.len(), |at| at + 1))
}

impl World {
    /// Makes these, and marked memory, all the input that there is.
    pub fn choose_input(&mut self, sources: &[Source]) -> Result<(), String> {
        for source in sources {
            match source {
                Source::Argument(number) if *number >= self.arguments.len() => {
                    return Err(format!("the program is given no argument {number}"));
                }
                Source::Variable(name)
                    if !self.environment.iter().any(|entry| is_named(entry, name)) =>
                {
                    return Err(format!(
                        "the variable `{name}` is not set; give it a value with --env"
                    ));
                }
                Source::File(path) => self.files.hold(path)?,
                _ => {}
            }
        }
        self.symbolic = sources.to_vec();
        Ok(())
    }

    /// The bytes that a symbolic run may vary. Marks come last, so a new one moves no others.
    pub fn input(&self) -> Vec<u8> {
        self.parts().flat_map(|part| self.bytes_of(part)).copied().collect()
    }

    /// This world with other bytes for its [`World::input`]. All lengths stay as they are.
    pub fn with_input(&self, mut input: &[u8]) -> World {
        let mut world = self.clone();
        for part in self.parts() {
            let bytes = world.bytes_of_mut(part);
            let new = input.split_off(..bytes.len().min(input.len())).unwrap_or_default();
            bytes[..new.len()].copy_from_slice(new);
        }
        world
    }

    /// `bytes`, which stand at `offset` in a part, as symbols if the run and the part are symbolic.
    pub(crate) fn read(&self, call: &Call<'_>, part: Part, offset: usize, bytes: &[u8]) -> Bytes {
        let Some(start) = call.tracks_symbols().then(|| self.start_of(part)).flatten() else {
            return bytes.into();
        };
        let is_in_string = matches!(part, Part::Argument(_) | Part::Variable(_));
        let indexed = bytes.iter().zip(start + offset..);
        indexed.map(|(&byte, index)| call.input(index as u32, byte, is_in_string)).collect()
    }

    fn start_of(&self, wanted: Part) -> Option<usize> {
        let count = self.parts().position(|part| part == wanted)?;
        Some(self.parts().take(count).map(|part| self.bytes_of(part).len()).sum())
    }

    fn parts(&self) -> impl Iterator<Item = Part> {
        let all = (1..self.arguments.len())
            .map(Part::Argument)
            .chain([Part::Stdin])
            .chain((0..self.clients.len()).map(Part::Client))
            .chain((0..self.environment.len()).map(Part::Variable));
        let chosen =
            all.filter(|&part| self.symbolic.iter().any(|source| self.covers(source, part)));
        chosen
            .chain((0..self.files.held().len()).map(Part::File))
            .chain((0..self.marks.len()).map(Part::Mark))
    }

    fn covers(&self, source: &Source, part: Part) -> bool {
        match (source, part) {
            (Source::Argument(chosen), Part::Argument(number)) => *chosen == number,
            (Source::Variable(name), Part::Variable(index)) => {
                is_named(&self.environment[index], name)
            }
            (Source::Arguments, Part::Argument(_))
            | (Source::Stdin, Part::Stdin)
            | (Source::Clients, Part::Client(_)) => true,
            _ => false,
        }
    }

    fn bytes_of(&self, part: Part) -> &[u8] {
        match part {
            Part::Argument(index) => &self.arguments[index],
            Part::Stdin => &self.stdin,
            Part::Client(index) => &self.clients[index].sent,
            Part::Variable(index) => split_variable(&self.environment[index]).1,
            Part::File(index) => &self.files.held()[index].contents,
            Part::Mark(index) => &self.marks[index].bytes,
        }
    }

    fn bytes_of_mut(&mut self, part: Part) -> &mut [u8] {
        match part {
            Part::Argument(index) => &mut self.arguments[index],
            Part::Stdin => &mut self.stdin,
            Part::Client(index) => &mut self.clients[index].sent,
            Part::Variable(index) => {
                let name = split_variable(&self.environment[index]).0.len();
                &mut self.environment[index][name..]
            }
            Part::File(index) => self.files.held_mut(index),
            Part::Mark(index) => &mut self.marks[index].bytes,
        }
    }
}

fn is_named(entry: &[u8], name: &str) -> bool {
    split_variable(entry).0.strip_suffix(b"=") == Some(name.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Client, Files, HostEntry};

    fn world() -> World {
        let client = |script: &str| Client::new("80", "script", script.as_bytes()).unwrap();
        let file = ("/forebode/data".to_owned(), HostEntry::File(b"jk"[..].into()));
        World {
            arguments: vec![b"name".to_vec(), b"ab".to_vec(), Vec::new(), b"c".to_vec()],
            stdin: b"d".to_vec(),
            clients: vec![client("send e\nexpect x\nsend f"), client("g")],
            environment: vec![b"A=h".to_vec(), b"AB=i".to_vec()],
            files: Files::recorded([file].into()),
            ..World::default()
        }
    }

    #[test]
    fn by_default_input_is_the_arguments_stdin_and_what_clients_send() {
        assert_eq!(world().input(), b"abcdefg");
        assert_eq!(world().start_of(Part::Client(1)), Some(6));
        assert_eq!(world().with_input(b"1").input(), b"1bcdefg");

        let changed = world().with_input(b"1234ef7 and more");
        assert_eq!(changed.arguments, [&b"name"[..], b"12", b"", b"3"]);
        assert_eq!(changed.stdin, b"4");
        assert_eq!((changed.clients[0].is_varied(), changed.clients[1].sent()), (false, &b"7"[..]));
    }

    #[test]
    fn only_what_is_chosen_varies() {
        let mut world = world();
        let sources = ["file:./data", "env:AB", "arg:3"].map(|text| text.parse().unwrap());
        world.choose_input(&sources).unwrap();
        assert_eq!(world.input(), b"cijk");

        let changed = world.with_input(b"1234");
        assert_eq!(changed.environment, [&b"A=h"[..], b"AB=2"]);
        assert_eq!((changed.input(), changed.stdin), (b"1234".to_vec(), b"d".to_vec()));
        for absent in ["arg:4", "env:B", "file:absent"] {
            assert!(world.choose_input(&[absent.parse().unwrap()]).is_err(), "{absent}");
        }
    }
}
