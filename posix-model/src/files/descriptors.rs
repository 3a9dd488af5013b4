//! The descriptor table.

use std::collections::BTreeSet;
use std::ops::Range;

use forebode_engine::{SpaceId, Stream, Switch, ThreadId};

use super::flags::{O_ACCMODE, O_RDONLY, O_WRONLY};
use super::inode::InodeId;
use super::memory_file::MemoryFile;
use crate::digest_map::DigestMap;
use crate::errno::{EBADF, EMFILE};
use crate::network::Channel;
use crate::table::Result;
use crate::world::World;

/// By their names in `/dev`.
pub(super) const DEVICES: [(&str, Target); 7] = [
    ("null", Target::Null),
    ("zero", Target::Zero),
    ("random", Target::Random),
    ("urandom", Target::Random),
    ("stdin", Target::Stdin),
    ("stdout", Target::Output(Stream::Stdout)),
    ("stderr", Target::Output(Stream::Stderr)),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Target {
    Inode(InodeId),
    Channel(Channel),
    /// By the number of its descriptor.
    Memory(i32),
    /// A pipe, as the outputs are. A standard input that is a file has an inode.
    Stdin,
    Output(Stream),
    Null,
    Zero,
    Random,
}

impl Target {
    pub fn device_at(path: &str) -> Option<Target> {
        let name = path.strip_prefix("/dev/")?;
        DEVICES.iter().find(|device| device.0 == name).map(|device| device.1)
    }

    /// What the name of this device opens.
    pub(super) fn in_world(self, world: &World) -> Target {
        match self {
            Target::Stdin if world.stdin_is_file => Target::Inode(InodeId::STDIN),
            device => device,
        }
    }

    pub fn is_unseekable(self) -> bool {
        matches!(self, Target::Stdin | Target::Output(_) | Target::Channel(_))
    }
}

/// What `open` makes, and duplicates of a descriptor share.
#[derive(Clone, Copy, Hash)]
pub(crate) struct OpenFile {
    pub target: Target,
    pub flags: i32,
    pub offset: u64,
    pub lock: Option<Lock>,
}

impl OpenFile {
    pub fn is_readable(&self) -> bool {
        self.flags & O_ACCMODE != O_WRONLY
    }

    pub fn is_writable(&self) -> bool {
        self.flags & O_ACCMODE != O_RDONLY
    }
}

/// That of `flock`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Lock {
    Shared = 1,
    Exclusive = 2,
}

#[derive(Clone, Copy, Hash)]
struct Descriptor {
    file: u32,
    closes_on_exec: bool,
}

/// An open file on its way through a socket.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Parcel(u32);

/// What a number stood for before it was lent to a call that holds another file by it.
pub(super) struct Loan(i32, Option<Descriptor>);

/// What a process that is not running has of the [`Descriptors`].
#[derive(Clone, Hash)]
struct Parked {
    descriptors: DigestMap<i32, Descriptor>,
    closed_twice: DigestMap<i32, ()>,
    memory_files: DigestMap<i32, MemoryFile>,
}

/// Those of the running process, and the open files of all.
#[derive(Clone, Default, Hash)]
pub(crate) struct Descriptors {
    parked: DigestMap<SpaceId, Parked>,
    descriptors: DigestMap<i32, Descriptor>,
    files: DigestMap<u32, OpenFile>,
    /// The files on which each thread waits.
    holds: DigestMap<ThreadId, Vec<u32>>,
    /// How many [`Parcel`]s each file has, if any.
    parcels: DigestMap<u32, u32>,
    /// The numbers that the present call has given out.
    pub(super) opened: Vec<i32>,
    /// The free numbers that were closed once more.
    pub(super) closed_twice: DigestMap<i32, ()>,
    pub(super) memory_files: DigestMap<i32, MemoryFile>,
    /// How much of each stream has been read, through whichever descriptors.
    pub(crate) stdin_read: usize,
    pub(super) random_read: u64,
}

impl Descriptors {
    pub fn standard(world: &World) -> Descriptors {
        let mut table = Descriptors::default();
        table.install(0, Target::Stdin.in_world(world), O_RDONLY);
        table.install(1, Target::Output(Stream::Stdout), O_WRONLY);
        table.install(2, Target::Output(Stream::Stderr), O_WRONLY);
        table.opened.clear();
        table
    }

    /// Which of the run's outputs a descriptor writes to, if any.
    pub fn output_stream(&self, number: i32) -> Option<Stream> {
        match self.get(number) {
            Ok(OpenFile { target: Target::Output(stream), .. }) => Some(stream),
            _ => None,
        }
    }

    pub fn flags(&self, number: i32) -> Result<i32> {
        Ok(self.get(number)?.flags)
    }

    pub fn set_flags(&mut self, number: i32, flags: i32) -> Result<()> {
        self.update(number, |file| file.flags = flags)
    }

    pub fn get(&self, number: i32) -> Result<OpenFile> {
        Ok(self.files[&self.descriptor(number)?.file])
    }

    /// As the parked process of this space has it, or else the running one.
    pub fn get_in(&self, space: Option<SpaceId>, number: i32) -> Option<OpenFile> {
        let table = space.map_or(&self.descriptors, |space| &self.parked[&space].descriptors);
        Some(self.files[&table.get(&number)?.file])
    }

    pub(super) fn update(&mut self, number: i32, change: impl FnOnce(&mut OpenFile)) -> Result<()> {
        self.files.update(&self.descriptor(number)?.file, change);
        Ok(())
    }

    pub(super) fn closes_on_exec(&self, number: i32) -> Result<bool> {
        Ok(self.descriptor(number)?.closes_on_exec)
    }

    pub fn set_closes_on_exec(&mut self, number: i32, closes: bool) {
        self.descriptors.update(&number, |descriptor| descriptor.closes_on_exec = closes);
    }

    pub(super) fn first_free(&self, mut among: Range<i32>) -> Result<i32> {
        let is_free = |number: &i32| !self.descriptors.contains_key(number);
        Ok(among.find(is_free).ok_or(EMFILE)?)
    }

    /// `number` must be free.
    pub fn install(&mut self, number: i32, target: Target, flags: i32) {
        self.opened.push(number);
        let file = self.add_file(OpenFile { target, flags, offset: 0, lock: None });
        self.descriptors.insert(number, Descriptor { file, closes_on_exec: false });
    }

    fn add_file(&mut self, file: OpenFile) -> u32 {
        let id = (0..).find(|id| !self.files.contains_key(id)).expect("there are fewer files");
        self.files.insert(id, file);
        id
    }

    /// Those that are open, without the files in memory.
    pub(super) fn numbers(&self) -> Vec<i32> {
        self.descriptors.keys().copied().filter(|&number| number >= 0).collect()
    }

    /// Gives the process of a new address space the same descriptors.
    pub fn copy_for(&mut self, space: SpaceId) {
        let (mut descriptors, memory_files) = (self.descriptors.clone(), self.memory_files.clone());
        // A file in memory is copied with that, so its offset is too.
        for number in memory_files.keys() {
            let file = self.add_file(self.files[&descriptors[number].file]);
            descriptors.update(number, |descriptor| descriptor.file = file);
        }
        let closed_twice = DigestMap::default();
        self.parked.insert(space, Parked { descriptors, closed_twice, memory_files });
    }

    pub fn switch(&mut self, switch: Switch<'_>) {
        let mut other = self.parked.remove(&switch.to).expect("each space has descriptors");
        std::mem::swap(&mut self.descriptors, &mut other.descriptors);
        std::mem::swap(&mut self.closed_twice, &mut other.closed_twice);
        std::mem::swap(&mut self.memory_files, &mut other.memory_files);
        switch.from.inspect(|&left| self.parked.insert(left, other));
    }

    /// `copy` must be free.
    pub(super) fn duplicate(&mut self, number: i32, copy: i32) -> Result<()> {
        let file = self.descriptor(number)?.file;
        self.descriptors.insert(copy, Descriptor { file, closes_on_exec: false });
        Ok(())
    }

    /// Returns the open file if nothing else refers to it.
    pub(super) fn remove(&mut self, number: i32) -> Result<Option<OpenFile>> {
        let file = self.descriptors.remove(&number).ok_or(EBADF)?.file;
        Ok(self.take_if_unused(file))
    }

    fn take_if_unused(&mut self, file: u32) -> Option<OpenFile> {
        let is_used = self.used_files().any(|used| used == file);
        if is_used { None } else { self.files.remove(&file) }
    }

    fn used_files(&self) -> impl Iterator<Item = u32> {
        let parked = self.parked.values().flat_map(|own| own.descriptors.values());
        let descriptors = self.descriptors.values().chain(parked).map(|descriptor| descriptor.file);
        descriptors.chain(self.holds.values().flatten().chain(self.parcels.keys()).copied())
    }

    /// Keeps the file open until the parcel is unpacked or discarded.
    pub fn pack(&mut self, number: i32) -> Result<Parcel> {
        let file = self.descriptor(number)?.file;
        let count = self.parcels.remove(&file).unwrap_or(0);
        self.parcels.insert(file, count + 1);
        Ok(Parcel(file))
    }

    /// `number` must be free.
    pub fn unpack(&mut self, parcel: Parcel, number: i32, closes_on_exec: bool) {
        self.opened.push(number);
        self.descriptors.insert(number, Descriptor { file: parcel.0, closes_on_exec });
        self.discard(parcel);
    }

    /// Returns the open file if nothing else refers to it.
    pub fn discard(&mut self, Parcel(file): Parcel) -> Option<OpenFile> {
        let count = self.parcels.remove(&file).expect("a parcel is discarded once");
        if count > 1 {
            self.parcels.insert(file, count - 1);
        }
        self.take_if_unused(file)
    }

    /// Keeps the channels among these open for a thread that waits on them.
    pub fn hold(&mut self, thread: ThreadId, numbers: &[i32]) {
        let files = numbers.iter().flat_map(|&number| self.descriptor(number)).map(|own| own.file);
        let is_channel = |file: &u32| matches!(self.files[file].target, Target::Channel(_));
        let channels = Vec::from_iter(files.filter(is_channel));
        if !channels.is_empty() {
            self.holds.insert(thread, channels);
        }
    }

    /// Returns those of the files that the thread held to which nothing else refers.
    pub(super) fn release(&mut self, thread: ThreadId) -> Vec<OpenFile> {
        let Some(held) = self.holds.remove(&thread) else { return Vec::new() };
        let used = BTreeSet::from_iter(self.used_files());
        held.iter()
            .filter(|file| !used.contains(file))
            .filter_map(|file| self.files.remove(file))
            .collect()
    }

    /// Makes `number` stand for the file that the thread holds, if it no longer does.
    pub(super) fn lend(&mut self, thread: ThreadId, number: i32) -> Option<Loan> {
        let (&file, present) = (self.holds.get(&thread)?.first()?, self.descriptor(number).ok());
        present.is_none_or(|present| present.file != file).then(|| {
            self.descriptors.insert(number, Descriptor { file, closes_on_exec: false });
            Loan(number, present)
        })
    }

    pub(super) fn take_back(&mut self, Loan(number, before): Loan) {
        match before {
            Some(descriptor) => self.descriptors.insert(number, descriptor),
            None => _ = self.descriptors.remove(&number),
        }
    }

    pub(super) fn files_of(&self, inode: InodeId) -> impl Iterator<Item = &OpenFile> {
        self.files.values().filter(move |file| file.target == Target::Inode(inode))
    }

    fn descriptor(&self, number: i32) -> Result<Descriptor> {
        Ok(*self.descriptors.get(&number).ok_or(EBADF)?)
    }
}
