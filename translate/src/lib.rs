//! Translates x86-64 machine code into LLVM's IR, so that code without bitcode runs in the model.
//!
//! A [`Translator`] is given ELF files and the symbols that the bitcode lacks. It translates the
//! functions that those can reach, and prints one module of IR to be linked with the bitcode.
//!
//! | Step | Module |
//! |---|---|
//! | Read and relocate each file | `image` |
//! | Bind symbols, and number the functions that are reached | `linker` |
//! | Find each function's instructions and the shape of its frame | `flow` |
//! | Give each instruction its meaning | `lift` |
//! | Work out which registers each function takes and gives | `liveness` |
//! | Print functions, data, lines, and the bridges to and from bitcode | `print` |
//!
//! What cannot be translated becomes a call that stops the run which reaches it, and names it.

#![deny(missing_docs)]
// `Some(effect())` ends the translation of an instruction, where `None` would refuse it.
#![allow(clippy::unit_arg)]

mod block;
mod flow;
mod image;
mod ir;
mod lift;
mod linker;
mod liveness;
pub mod names;
mod print;
mod probe;
mod registers;
mod signature;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use flow::Explorer;
pub use image::{Image, Role};
pub use ir::Type;
use lift::{Body, Call, ImageLocks};
use linker::{Callee, ImageId, Linker, Origin};
pub use print::Crossings;
pub use probe::{Alone, is_translated};
pub use signature::{Parameter, Signature};

/// Why a file cannot be used. Each text ends a sentence about the file.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It is no well-formed ELF file.
    #[error("{0}")]
    Damaged(String),
    /// It is of a kind that cannot be translated.
    #[error("{0}")]
    Unsupported(&'static str),
}

/// The rest of the program: its bitcode, and the model of the C library.
pub trait Host {
    /// Whether bitcode defines the symbol.
    fn defines(&self, symbol: &str) -> bool;
    /// Whether bitcode has a function of this name, even one that only its own unit can call.
    fn has_function(&self, name: &str) -> bool;
    /// Whether the model has the symbol.
    fn provides(&self, symbol: &str) -> bool;
    /// Whether the model's definition is to count even where an executable has one of its own.
    fn replaces(&self, symbol: &str) -> bool;
    /// The type of a function of the bitcode or of the C library, if that is known.
    fn signature(&self, function: &str) -> Option<Signature>;
    /// The name that the source has for a symbol.
    fn source_name(&self, symbol: &str) -> String;
}

/// What a symbol stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// Code.
    Function,
    /// Data that all threads share.
    Variable,
    /// Data of which each thread has its own.
    ThreadLocal,
}

/// The machine code of one program, as far as it has been translated.
pub struct Translator<'h> {
    linker: Linker<'h>,
    /// By the numbers of their routines.
    bodies: Vec<Body>,
    surveys: FxHashMap<ImageId, (Explorer, ImageLocks)>,
    /// How many of the images in use have had their pointers and constructors followed.
    followed: usize,
}

impl<'h> Translator<'h> {
    /// Translates what runs without being asked for: `main`, if an image of `images` has it, and
    /// the constructors of executables and objects.
    pub fn new(mut images: Vec<Image>, host: &'h dyn Host) -> Translator<'h> {
        for image in &mut images {
            if matches!(image.role, Role::Executable | Role::Remainder) {
                image.yield_to(|name| host.defines(name) || host.replaces(name));
            }
        }
        let linker = Linker::new(images.into_iter().map(Rc::new).collect(), host);
        let mut translator =
            Translator { linker, bodies: Vec::new(), surveys: FxHashMap::default(), followed: 0 };
        translator.require("main");
        translator
    }

    /// Translates all that `symbol` can reach. Returns whether the machine code defines it.
    pub fn require(&mut self, symbol: &str) -> bool {
        let is_defined = self.linker.export(symbol);
        self.catch_up();
        is_defined
    }

    /// Translates all that a library exports, for a program that opens it as it runs. The names of
    /// its pointers to those symbols, and of its lists of constructors, begin with `prefix`.
    pub fn open(&mut self, path: &str, prefix: &str) {
        if let Some(id) = self.linker.images.iter().position(|image| image.path == path) {
            self.linker.open(id, prefix);
            self.catch_up();
        }
    }

    /// For a variadic function of the model, such as `printf`, whose address the bitcode takes.
    pub fn expect_callback(&mut self, function: &str) {
        self.linker.expect_callback(function);
        self.catch_up();
    }

    /// The symbols that the code translated so far needs from the [`Host`].
    pub fn imports(&self) -> Vec<(String, SymbolKind)> {
        let imports = self.linker.imports();
        imports.iter().map(|own| (own.name.clone(), self.linker.kind_of(own))).collect()
    }

    /// Whether no machine code is part of the program.
    pub fn is_empty(&self) -> bool {
        self.followed == 0
    }

    /// The module of IR, as text. The [`Host`] must by now have all that it will ever define.
    pub fn finish(self, crossings: &Crossings) -> String {
        print::module(&self.linker, self.bodies, crossings)
    }

    /// Translates what has been reached, and what that reaches.
    fn catch_up(&mut self) {
        loop {
            if let Some(image) = self.linker.image_in_use(self.followed) {
                self.followed += 1;
                self.linker.follow(image);
            } else if let Some(origin) = self.linker.origin_of(self.bodies.len()) {
                let body = self.translate(origin);
                self.bodies.push(body);
            } else {
                return;
            }
        }
    }

    fn translate(&mut self, origin: Origin) -> Body {
        let callee = match origin {
            Origin::Code(id, entry) => {
                let image = &self.linker.images[id];
                let survey = || (Explorer::new(image.clone()), ImageLocks::of(image));
                let (explorer, locks) = self.surveys.entry(id).or_insert_with(survey);
                return lift::lift(&self.linker, (id, entry), explorer.explore(entry), locks);
            }
            Origin::Chosen(id, resolver) => {
                Callee::Chosen(self.linker.exposed(Origin::Code(id, resolver)))
            }
            Origin::Forward(import) => Callee::Import(import),
        };
        Body { blocks: vec![(block::Block::new(0), Call::tail(callee))], ..Body::default() }
    }
}
