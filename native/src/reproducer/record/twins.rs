//! Translates the interpreter's addresses into native ones.
//!
//! The two have nothing in common, so the runtime learns as it goes. Where a pointer passes into
//! the library, the native word in the same place is bound to it. Other addresses in its object
//! follow from that. An integer that only looks like a pointer gets bound to itself.

use std::ops::Range;

use forebode_engine::Program;
use forebode_engine::memory::layout::{GLOBALS, PAGE_SIZE};
use forebode_engine::memory::{Memory, Object, Origin};
use forebode_engine::program::Callee;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::reproducer::plan::{Binding, Op, Plan, Twin};

const ADDRESSES: Range<u64> = GLOBALS - PAGE_SIZE..1 << 47;
const WORD: usize = 8;
/// That of the data in an `epoll_event`.
const POINTER_ALIGNMENT: usize = 4;

/// What is known about the run so far.
#[derive(Default)]
pub struct Known {
    /// The pointers that the library has been given.
    values: FxHashMap<u64, Binding>,
    /// By the start of its object: the address that was last bound, and its twin.
    anchors: FxHashMap<u64, (u64, Twin)>,
    /// Objects of the library that the program has not seen yet, and so do not exist natively.
    pub hidden: FxHashSet<u64>,
    symbols: FxHashMap<String, Binding>,
}

pub struct Twins<'a> {
    pub known: &'a mut Known,
    pub plan: &'a mut Plan,
    pub program: &'a Program,
    pub memory: &'a Memory,
}

/// Which words of some bytes may be pointers.
#[derive(Clone, Copy)]
pub enum Contents {
    /// Of a file or a channel: only those that the library was given.
    Data,
    /// Any that point into an object.
    Structure,
}

impl Twins<'_> {
    pub fn could_be_pointer(&self, word: u64) -> bool {
        ADDRESSES.contains(&word) || self.program.callee_at(word).is_some()
    }

    fn is_pointer(&self, word: u64) -> bool {
        self.could_be_pointer(word)
            && (!ADDRESSES.contains(&word) || self.memory.object_at(word).is_some())
    }

    /// The binding for `value`, which the caller must have the plan set.
    pub fn bind(&mut self, value: u64) -> Binding {
        let binding = *self.known.values.entry(value).or_insert_with(|| self.plan.new_binding());
        self.anchor(value, binding);
        binding
    }

    pub fn anchor(&mut self, address: u64, binding: Binding) {
        if let Some(object) = self.memory.object_at(address) {
            self.known.hidden.remove(&object.base);
            self.known.anchors.insert(object.base, (address, binding.into()));
        }
    }

    pub fn symbol(&mut self, name: &str) -> Binding {
        if let Some(&binding) = self.known.symbols.get(name) {
            return binding;
        }
        let (binding, index) = (self.plan.new_binding(), self.plan.symbols.len());
        self.plan.symbols.push(name.to_owned());
        self.plan.add(Op::BindSymbol).binding(binding).number(index as u64);
        self.known.symbols.insert(name.to_owned(), binding);
        binding
    }

    pub fn function(&mut self, address: u64) -> Option<Twin> {
        let name = match self.program.callee_at(address)? {
            Callee::Function(id) => &self.program.function(id).name,
            Callee::External(id) => &self.program.externals[id.index()],
            Callee::Pointer(_) => return None,
        };
        Some(self.symbol(name).into())
    }

    /// `None` unless its object is known natively.
    pub fn locate(&self, address: u64) -> Option<Twin> {
        let (anchor, twin) = self.known.anchors.get(&self.memory.object_at(address)?.base)?;
        Some(twin.plus(address.wrapping_sub(*anchor)))
    }

    pub fn given(&self, value: u64) -> Option<Twin> {
        self.known.values.get(&value).map(|&binding| binding.into())
    }

    pub fn is_hidden(&self, address: u64) -> bool {
        self.memory.object_at(address).is_some_and(|own| self.known.hidden.contains(&own.base))
    }

    /// A value that goes to the program.
    pub fn translate(&mut self, value: u64) -> Twin {
        self.pointer(value, Contents::Structure).unwrap_or(Twin::literal(value))
    }

    /// For a callback. It may be the description of a type, which the library has from a landing pad.
    pub fn translate_argument(&mut self, value: u64) -> Twin {
        if let Some(known) = self.pointer(value, Contents::Structure) {
            return known;
        }
        match self.memory.object_at(value) {
            Some(Object { base, origin: Origin::Global(id), .. }) if base == value => {
                self.symbol(&self.program.globals[id.index()].name).into()
            }
            _ => Twin::literal(value),
        }
    }

    /// An object of the library comes into being when the program first gets a pointer to it.
    pub fn pointer(&mut self, value: u64, contents: Contents) -> Option<Twin> {
        if !self.could_be_pointer(value) {
            return None;
        }
        self.given(value).or_else(|| {
            let object = self.memory.object_at(value);
            let object = object.filter(|_| matches!(contents, Contents::Structure))?;
            if self.known.hidden.contains(&object.base) {
                self.create(object);
            }
            self.locate(value)
        })
    }

    fn create(&mut self, object: Object) {
        let alignment = if matches!(object.origin, Origin::Mapping(_)) { 4096 } else { 16 };
        let binding = self.plan.new_binding();
        self.plan.add(Op::BindNew).binding(binding).number(object.size).number(alignment);
        self.fill(object, binding);
    }

    /// Gives an object's contents to native memory that holds zeros.
    pub fn fill(&mut self, object: Object, at: Binding) {
        const PIECE: u64 = 1 << 16;
        self.anchor(object.base, at);
        let is_mapping = matches!(object.origin, Origin::Mapping(_));
        let contents = if is_mapping { Contents::Data } else { Contents::Structure };
        for offset in (0..object.size).step_by(PIECE as usize) {
            let bytes = self.read(object.base + offset, PIECE.min(object.size - offset));
            if let Some(bytes) = bytes.filter(|bytes| bytes.iter().any(|&byte| byte != 0)) {
                self.write(Twin::from(at).plus(offset), &bytes, contents);
            }
        }
    }

    pub fn read(&self, address: u64, size: u64) -> Option<Vec<u8>> {
        let mut bytes = self.memory.contains(address, size).then(|| vec![0; size as usize])?;
        self.memory.read(address, &mut bytes).map(|()| bytes)
    }

    pub fn write(&mut self, to: Twin, bytes: &[u8], contents: Contents) {
        let pointers = pointers_in(bytes, |word| self.pointer(word, contents));
        self.plan.add(Op::Write).twin(to).text(bytes);
        for (offset, twin) in pointers {
            self.plan.add(Op::WritePointer).twin(to.plus(offset as u64)).twin(twin);
        }
    }

    /// Binds the pointers among the bytes that the library reads at `from`. If `is_checked`, the
    /// others must be the same natively.
    pub fn take_in(&mut self, from: Twin, bytes: &[u8], is_checked: bool) {
        let mut checked = 0;
        let mut check = |plan: &mut Plan, until: usize| {
            if is_checked && checked < until {
                let at = from.plus(checked as u64);
                plan.add(Op::ExpectBytes).twin(at).text(&bytes[checked..until]);
            }
            checked = until + WORD;
        };
        for (offset, value) in pointers_in(bytes, |word| self.is_pointer(word).then_some(word)) {
            check(self.plan, offset);
            if !self.is_hidden(value) {
                let binding = self.bind(value);
                self.plan.add(Op::BindLoaded).binding(binding).twin(from.plus(offset as u64));
            }
        }
        check(self.plan, bytes.len());
    }
}

/// The words that `recognise` accepts, with their offsets. They do not overlap.
fn pointers_in<T>(bytes: &[u8], mut recognise: impl FnMut(u64) -> Option<T>) -> Vec<(usize, T)> {
    let (mut found, mut offset) = (Vec::new(), 0);
    while let Some(&word) = bytes[offset..].first_chunk() {
        match recognise(u64::from_le_bytes(word)) {
            Some(pointer) => {
                found.push((offset, pointer));
                offset += WORD;
            }
            None => offset += POINTER_ALIGNMENT,
        }
    }
    found
}
