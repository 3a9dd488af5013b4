//! Reads the races that other tools report: ThreadSanitizer, IFRit, Helgrind, DRD, Miri, and plain
//! pairs of source locations.
//!
//! Logs arrive inside other text, so no reader parses a whole file. Each looks for its tool's
//! phrases anywhere in a line, and passes over what it does not know.

mod miri;
mod pairs;
mod sanitizer;
mod symbols;
#[cfg(test)]
mod tests;
mod text;
mod valgrind;
mod valgrind_xml;

use std::collections::BTreeMap;
use std::path::PathBuf;

use forebode_evidence::report::SourceFrame;

pub use symbols::{Executable, is_linked};

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($text:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("the pattern is valid"));
        &*PATTERN
    }};
}
use pattern;

/// How the files start that are most often taken for a log, and what to say of each.
const NO_LOGS: [(&[u8], &str); 6] = [
    (b"\x1f\x8b", "is compressed with gzip; unpack it first"),
    (b"PK\x03\x04", "is compressed with zip; unpack it first"),
    (b"\xfd7zXZ", "is compressed with xz; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "is compressed with zstd; unpack it first"),
    (b"BZh9", "is compressed with bzip2; unpack it first"),
    (&object::elf::ELFMAG, "is an executable, and not a log"),
];

/// Why a log, or the executable that wrote it, cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file is no log that we know.
    #[error("`{log}` {cause}")]
    Unreadable {
        /// Its name.
        log: String,
        /// The rest of a sentence about it, such as "is compressed with gzip".
        cause: String,
    },
    /// The executable cannot give names to the log's addresses.
    #[error("cannot look addresses up in `{}`: {cause}", path.display())]
    Symbols {
        /// The executable.
        path: PathBuf,
        /// Why not.
        cause: String,
    },
}

/// What one or more logs report.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Log {
    /// Log by log, and in each by line. Duplicates are kept.
    pub warnings: Vec<Warning>,
    /// How many entries there are of each kind that is not a race.
    pub others: BTreeMap<String, usize>,
}

/// What wrote an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tool {
    /// That of clang, of gcc or of rustc.
    ThreadSanitizer,
    /// The runtime that `forebode instrument` links in.
    Ifrit,
    /// Valgrind's, as text or as XML.
    Helgrind,
    /// Valgrind's other detector.
    Drd,
    /// Rust's interpreter.
    Miri,
    /// Whatever gave a pair of locations.
    Unnamed,
}

/// One entry that reports a race.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    /// Decides what a false alarm can be put down to.
    pub tool: Tool,
    /// The name of its log.
    pub log: String,
    /// Where it starts there, from 1.
    pub line: usize,
    /// One that the log does not give has no stack.
    pub sides: [Side; 2],
    /// Narrows down which races of the program it can be.
    pub memory: Memory,
    /// Of the address, in a global.
    pub offset: Option<u64>,
    /// In a heap block: the offset of the address, and the block's size.
    pub place_in_block: Option<(u64, u64)>,
    /// Whether the tool calls it that, and not a race. One side is then the `free`.
    pub is_use_after_free: bool,
    /// The stacks that started its threads.
    pub spawns: Vec<Vec<Frame>>,
    /// The log ends, or goes on with something else, before the entry is whole.
    pub is_cut_off: bool,
    /// Its addresses were looked up in another build than the one that wrote them.
    pub is_from_other_build: bool,
}

/// One of the two accesses of an entry.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Side {
    /// `None` if the log does not say.
    pub writes: Option<bool>,
    /// False also if the tool cannot tell. See [`Tool::knows_atomics`].
    pub is_atomic: bool,
    /// In bytes, if the log says.
    pub size: Option<u64>,
    /// The main thread is 0.
    pub thread: Option<u32>,
    /// Innermost first.
    pub stack: Vec<Frame>,
}

/// What an entry says of the memory that was accessed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Memory {
    /// It says nothing.
    #[default]
    Unknown,
    /// With its name.
    Global(String),
    /// With the stack that allocated it.
    Heap(Vec<Frame>),
    /// A local of some thread.
    Stack,
    /// No memory, but a file descriptor.
    Descriptor,
}

/// One line of a stack. A tool may leave out any part.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// As the tool prints it, which may be with its parameters.
    pub function: Option<String>,
    /// As the tool prints it: a path on another machine, or only a file's name.
    pub file: Option<String>,
    /// From 1.
    pub line: Option<u32>,
    /// From 1 too.
    pub column: Option<u32>,
    /// Lets a frame with no names be looked up in the executable.
    pub code: Option<Code>,
}

/// Where a frame's instruction is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Code {
    /// The executable or shared library.
    pub module: String,
    /// As the module was linked, or for Valgrind as it was loaded.
    pub address: u64,
    /// In hexadecimal. It tells whether an executable is the one that wrote the log.
    pub build_id: Option<String>,
}

impl Tool {
    /// As its makers spell it.
    pub fn name(self) -> &'static str {
        match self {
            Tool::ThreadSanitizer => "ThreadSanitizer",
            Tool::Ifrit => "IFRit",
            Tool::Helgrind => "Helgrind",
            Tool::Drd => "DRD",
            Tool::Miri => "Miri",
            Tool::Unnamed => "an unnamed tool",
        }
    }

    /// Whether it can tell an atomic access from a plain one.
    pub fn knows_atomics(self) -> bool {
        matches!(self, Tool::ThreadSanitizer | Tool::Ifrit | Tool::Miri)
    }

    fn is_valgrind(self) -> bool {
        matches!(self, Tool::Helgrind | Tool::Drd)
    }
}

impl Log {
    /// Adds the entries of the log called `name`, whose format is known by its content.
    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let unreadable = |cause| Error::Unreadable { log: name.to_owned(), cause };
        if let Some((_, cause)) = NO_LOGS.iter().find(|(start, _)| bytes.starts_with(start)) {
            return Err(unreadable((*cause).to_owned()));
        }
        let marked_up = text::clean(&encoding_rs::UTF_8.decode(bytes).0);
        let (text, mut own) = (text::without_entities(&marked_up), Log::default());
        // One file may hold the runs of several tools.
        let readers = [sanitizer::read, valgrind::read, miri::read];
        let has_text = readers.map(|read| read(&text, &mut own)).contains(&true);
        if !valgrind_xml::read(&marked_up, &mut own) && !has_text {
            own.warnings = pairs::read(&text).map_err(unreadable)?;
        }
        own.warnings.sort_by_key(|warning| warning.line);
        let named = |warning| Warning { log: name.to_owned(), ..warning };
        self.warnings.extend(own.warnings.into_iter().map(named));
        for (kind, count) in own.others {
            *self.others.entry(kind).or_default() += count;
        }
        Ok(())
    }

    /// One that reports a race between each pair of stacks of an earlier version of the program. Their
    /// lines may have moved, so each pair also stands for the whole of its functions.
    pub fn of_stacks(pairs: &[[Vec<SourceFrame>; 2]]) -> Log {
        let side = |stack: &[SourceFrame], has_lines: bool| {
            let frames = stack.iter().map(|frame| Frame {
                function: Some(frame.function.clone()),
                file: frame.file.clone(),
                line: frame.line.filter(|_| has_lines),
                column: frame.column.filter(|_| has_lines),
                code: None,
            });
            Side { stack: frames.collect(), ..Side::default() }
        };
        let warnings = [true, false].into_iter().flat_map(|has_lines| {
            pairs.iter().map(move |pair| Warning {
                sides: pair.each_ref().map(|stack| side(stack, has_lines)),
                ..Warning::new(Tool::Unnamed, 1)
            })
        });
        Log { warnings: warnings.collect(), ..Log::default() }
    }

    /// Whether it gives stacks, and in each of them the program's innermost frame has no name.
    pub fn is_unsymbolised(&self) -> bool {
        let sides = self.warnings.iter().flat_map(|warning| &warning.sides);
        let tops = sides.filter_map(|side| side.stack.iter().find(|f| !f.is_in_shared_library()));
        let mut tops = tops.peekable();
        tops.peek().is_some() && tops.all(Frame::is_nameless)
    }

    fn count_other(&mut self, kind: &str) {
        *self.others.entry(kind.trim().to_owned()).or_default() += 1;
    }
}

impl Warning {
    fn new(tool: Tool, line: usize) -> Warning {
        Warning {
            tool,
            log: String::new(),
            line,
            sides: Default::default(),
            memory: Memory::Unknown,
            offset: None,
            place_in_block: None,
            is_use_after_free: false,
            spawns: Vec::new(),
            is_cut_off: false,
            is_from_other_build: false,
        }
    }

    fn stack_mut(&mut self, part: Part) -> Option<&mut Vec<Frame>> {
        match (part, &mut self.memory) {
            (Part::Side(index), _) => Some(&mut self.sides[index].stack),
            (Part::Allocation, Memory::Heap(stack)) => Some(stack),
            (Part::Spawn, _) => self.spawns.last_mut(),
            _ => None,
        }
    }
}

/// The stack of a warning that a reader is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    Side(usize),
    Allocation,
    Spawn,
    Other,
}

impl Frame {
    /// Whether it has an address at most.
    pub fn is_nameless(&self) -> bool {
        self.function.is_none() && self.file.is_none()
    }

    fn is_in_shared_library(&self) -> bool {
        self.code.as_ref().is_some_and(|code| pattern!(r"\.so(\.[0-9]+)*$").is_match(&code.module))
    }

    /// From `file`, `file:line` or `file:line:column`.
    fn at(location: &str) -> Frame {
        let parts = pattern!(r"^(.*?)(?::([0-9]+))?(?::([0-9]+))?$").captures(location);
        let part = |index| Some(parts.as_ref()?.get(index)?.as_str());
        let number = |index| part(index)?.parse().ok().filter(|&number| number != 0);
        let file = part(1).and_then(known);
        Frame { file, line: number(2), column: number(3), ..Frame::default() }
    }
}

/// `None` for each tool's word for a name that it does not know.
fn known(name: &str) -> Option<String> {
    let name = name.trim();
    (!matches!(name, "" | "<null>" | "??" | "???" | "<unknown>")).then(|| name.to_owned())
}
