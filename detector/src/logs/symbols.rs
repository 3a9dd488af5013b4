//! Gives names and lines to the frames of a log that has only addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Code, Error, Frame, Log, Memory, Tool, Warning, known};

/// Where Valgrind loads a position-independent executable on x86-64.
const VALGRIND_BASE: u64 = 0x10_8000;
/// ELF's `e_type`, at offset 16.
const FIXED: u8 = 2;
const POSITION_INDEPENDENT: u8 = 3;
/// Keeps a command line within the system's limit.
const BATCH: usize = 4096;

/// The program that wrote a log.
pub struct Executable {
    path: PathBuf,
    image: Vec<u8>,
}

/// Whether a file that starts so is a linked ELF file.
pub fn is_executable(image: &[u8]) -> bool {
    image.starts_with(b"\x7fELF") && matches!(image.get(16), Some(&(FIXED | POSITION_INDEPENDENT)))
}

impl Executable {
    pub fn open(path: &Path) -> Result<Executable, Error> {
        let failed = |cause| Error::Symbols { path: path.to_owned(), cause };
        let image = std::fs::read(path).map_err(|cause| failed(cause.to_string()))?;
        if !is_executable(&image) {
            return Err(failed("it is not an ELF executable".to_owned()));
        }
        Ok(Executable { path: path.to_owned(), image })
    }

    fn contains(&self, bytes: &[u8]) -> bool {
        !bytes.is_empty() && memchr::memmem::find(&self.image, bytes).is_some()
    }

    /// Fills in the frames that lie in this file and have no name, with LLVM's `symbolizer`.
    pub fn symbolise(&self, log: &mut Log, symbolizer: &Path) -> Result<(), Error> {
        let (mut addresses, mut builds) = (BTreeSet::new(), BTreeMap::new());
        for warning in &mut log.warnings {
            let (tool, mut is_other) = (warning.tool, false);
            for frame in stacks(warning).flatten() {
                let Some(address) = self.address(tool, frame) else { continue };
                addresses.insert(address);
                if let Some(Code { build_id: Some(id), .. }) = &frame.code {
                    let is_same = || hex::decode(id).is_ok_and(|id| self.contains(&id));
                    is_other |= !*builds.entry(id.clone()).or_insert_with(is_same);
                }
            }
            warning.is_from_other_build |= is_other;
        }
        let mut found = BTreeMap::new();
        for batch in Vec::from_iter(addresses).chunks(BATCH) {
            found.extend(batch.iter().copied().zip(self.look_up(batch, symbolizer)?));
        }
        for warning in &mut log.warnings {
            let tool = warning.tool;
            for stack in stacks(warning) {
                let resolve = |frame: &Frame| {
                    let frames = self.address(tool, frame).and_then(|address| found.get(&address));
                    let frames =
                        frames.filter(|frames| frames.iter().any(|f| f.function.is_some()));
                    frames.cloned().unwrap_or_else(|| vec![frame.clone()])
                };
                *stack = stack.iter().flat_map(resolve).collect();
            }
        }
        Ok(())
    }

    /// That of a frame which is to be looked up here. An executable may have been renamed since.
    fn address(&self, tool: Tool, frame: &Frame) -> Option<u64> {
        let code = frame.code.as_ref().filter(|_| frame.is_nameless())?;
        let is_namesake = Path::new(&code.module).file_name() == self.path.file_name();
        let is_moved = tool == Tool::Helgrind && self.image[16] == POSITION_INDEPENDENT;
        let base = if is_moved { VALGRIND_BASE } else { 0 };
        code.address.checked_sub(base).filter(|_| is_namesake || !frame.is_in_shared_library())
    }

    /// The frames at each address, inlined ones first.
    fn look_up(&self, addresses: &[u64], symbolizer: &Path) -> Result<Vec<Vec<Frame>>, Error> {
        let failed = |cause| Error::Symbols { path: self.path.clone(), cause };
        let output = Command::new(symbolizer)
            .args(["--no-debuginfod", "--inlines", "--obj"])
            .arg(&self.path)
            .args(addresses.iter().map(|address| format!("{address:#x}")))
            .output()
            .map_err(|cause| failed(format!("cannot run `{}`: {cause}", symbolizer.display())))?;
        if !output.status.success() {
            return Err(failed(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
        }
        let frames = |paragraph: &str| {
            let lines: Vec<&str> = paragraph.lines().collect();
            let frame = |&[name, at]: &[&str; 2]| Frame { function: known(name), ..Frame::at(at) };
            lines.as_chunks().0.iter().map(frame).collect()
        };
        Ok(String::from_utf8_lossy(&output.stdout).split("\n\n").map(frames).collect())
    }
}

fn stacks(warning: &mut Warning) -> impl Iterator<Item = &mut Vec<Frame>> {
    let allocation = match &mut warning.memory {
        Memory::Heap(stack) => Some(stack),
        _ => None,
    };
    let accesses = warning.sides.iter_mut().map(|side| &mut side.stack);
    accesses.chain(allocation).chain(&mut warning.spawns)
}
