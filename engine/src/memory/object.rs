//! Objects, and the pages that hold their bytes.

use std::sync::Arc;

use smallvec::SmallVec;

use super::unwritten::{Unwritten, filled};
use crate::fingerprint::Memo;
use crate::program::{GlobalId, Program, Site, demangle};

/// One allocation: a global, a local in memory, a block or a mapping. An access must stay inside
/// one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Object {
    /// Its address. Memory starts each object on a page of its own.
    pub base: u64,
    /// In bytes, exactly as the program asked. It may be zero.
    pub size: u64,
    /// Races and reports name the object by this.
    pub origin: Origin,
}

/// What made an object. Unlike its address, this is the same in every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// A global, or some thread's copy of a thread-local.
    Global(GlobalId),
    /// A local whose address is taken, by the instruction that made it.
    Stack(Site),
    /// By `malloc` and its kin.
    Heap(Site),
    /// By `mmap`.
    Mapping(Site),
    /// By the environment for its own use, such as the arguments or a `FILE`.
    Library,
    /// Stands for the file descriptors, with a page for each.
    Descriptors,
}

impl Object {
    /// The address just past it.
    pub fn end(&self) -> u64 {
        self.base + self.size
    }

    pub(crate) fn contains(&self, address: u64) -> bool {
        (self.base..self.end()).contains(&address)
    }

    /// A noun phrase for messages.
    pub fn describe(&self, program: &Program) -> String {
        let size = self.size;
        match self.origin {
            Origin::Global(id) => {
                format!("the {size}-byte global `{}`", program.globals[id.index()].name)
            }
            Origin::Stack(site) => {
                let function = demangle(&program.function_at(site).name);
                match program.describe_local(site, 0, u64::MAX / 2) {
                    Some(name) => format!("the {size}-byte local `{name}` of `{function}`"),
                    None => format!("a {size}-byte local of `{function}`"),
                }
            }
            Origin::Heap(site) => {
                format!("the {size}-byte block allocated at {}", program.source_frame(site))
            }
            Origin::Mapping(site) => {
                format!("the {size}-byte mapping made at {}", program.source_frame(site))
            }
            Origin::Library => format!("a {size}-byte object of the C library"),
            Origin::Descriptors => "the table of file descriptors".to_owned(),
        }
    }
}

/// What accesses a page allows. Guest code is never run from memory, so there is no right to
/// execute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Protection {
    /// As a new object is.
    ReadWrite,
    /// As constants are.
    ReadOnly,
    /// As with `PROT_NONE`. The bytes are kept for when access is allowed again.
    NoAccess,
}

/// Up to a page of one object's bytes.
/// What an access needs comes first, to share a cache line.
#[derive(Debug)]
#[repr(C)]
pub(super) struct Page {
    /// Only the bytes that the object has here, so that one comparison checks the bounds.
    /// Empty while the bytes are `hidden`.
    pub bytes: SmallVec<[u8; 32]>,
    pub fingerprint: Memo,
    pub protection: Protection,
    pub unwritten: Unwritten,
    pub object: Object,
    /// In the first page of a block, a hash of the calls that made it.
    pub birthplace: u32,
    /// The bytes, while they may not be accessed.
    pub hidden: Option<Arc<[u8]>>,
}

impl Page {
    pub fn zeroed(object: Object, size: u64) -> Page {
        Page {
            bytes: filled(0, size as usize),
            protection: Protection::ReadWrite,
            object,
            fingerprint: Memo::default(),
            hidden: None,
            unwritten: Unwritten::default(),
            birthplace: 0,
        }
    }

    pub fn protect(&mut self, protection: Protection) {
        self.fingerprint.clear();
        self.protection = protection;
        if let Some(hidden) = self.hidden.take() {
            self.bytes = SmallVec::from_slice(&hidden);
        }
        if protection == Protection::NoAccess {
            self.hidden = Some(std::mem::take(&mut self.bytes).as_slice().into());
        }
    }
}

/// `SmallVec` clones element by element, which is slow for bytes.
impl Clone for Page {
    fn clone(&self) -> Page {
        let (bytes, hidden) = (SmallVec::from_slice(&self.bytes), self.hidden.clone());
        Page {
            bytes,
            hidden,
            unwritten: self.unwritten.clone(),
            fingerprint: Memo::default(),
            ..*self
        }
    }
}
