//! The lowered program: immutable register bytecode, its data and its debug information.

mod debug;
pub mod declarations;
mod demangle;
mod describe;
pub mod late;
mod liveness;
mod op;
pub(crate) mod quick;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

pub use debug::{
    DebugInfo, FileId, Location, LocationId, Member, Place, Scope, ScopeId, Shape, SourceFile,
    SourceFrame, Type, TypeId, Variable,
};
pub use demangle::{demangle, short_name};
pub use op::{
    Address, Atomic, AtomicKind, CallSite, Callee, Clause, Instruction, LandingPad, MemoryOrder,
    Op, Switch, Trap, Update, VariadicArgument, Wide, WideKind,
};

use crate::memory::layout;

/// Declares a `u32` newtype that indexes one table.
macro_rules! index {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            #[inline(always)]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use index;

index!(
    /// One instruction of [`Program::code`].
    Site
);
index!(
    /// One 64-bit word of a frame. Narrower values are zero-extended; wider ones take several.
    Slot
);
index!(FunctionId);
index!(ExternalId);
index!(GlobalId);

impl Slot {
    /// Every frame starts with a zero, which stands in for absent operands.
    pub const ZERO: Slot = Slot(0);
    pub const FIRST_PARAMETER: Slot = Slot(1);

    pub fn plus(self, words: u32) -> Slot {
        Slot(self.0 + words)
    }

    /// This slot and those after it, `words` in all.
    pub fn span(self, words: u32) -> impl Iterator<Item = Slot> + Clone {
        (0..words).map(move |word| self.plus(word))
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Program {
    pub code: Vec<Instruction>,
    /// In the order of their code. The first are [`Program::ROOT`] and [`Program::INTERRUPTED`].
    pub functions: Vec<Function>,
    /// Functions that the environment must answer. The first is [`Program::THREAD_START`].
    pub externals: Vec<String>,
    /// For symbols that nothing defines, the native library that has them, where that is known.
    pub libraries: BTreeMap<String, String>,
    pub globals: Vec<Global>,
    pub main: FunctionId,
    pub constructors: Vec<FunctionId>,
    pub destructors: Vec<FunctionId>,
    /// What it can open or start as it runs.
    pub late: late::Late,
    /// Functions that must never return zero.
    pub invariants: Vec<FunctionId>,
    /// Where the sources have a `#pragma omp` that the compiler dropped, as `FILE:LINE`.
    pub dropped_pragmas: Vec<String>,
    /// Whether clang compiled any of it at `-O0`.
    pub has_unoptimised_code: bool,
    pub debug: DebugInfo,
    #[serde(skip)]
    pub quick: quick::Quickened,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub code: Range<u32>,
    /// What the last slots of a new frame hold: constants, and zeros for locals kept in slots.
    pub preset: Vec<u64>,
    /// How many slots the parameters take. They start at [`Slot::FIRST_PARAMETER`].
    pub parameters: u32,
    pub slots: u32,
    /// What a native frame would take, beside the objects that `Op::Alloca` makes.
    pub frame_bytes: u64,
    pub is_variadic: bool,
    /// Part of a language's standard library: its accesses are charged to the call that entered it.
    pub is_library: bool,
    /// Its calls that can return a second time, as `setjmp` does.
    pub reentries: Vec<Site>,
    pub volatile_accesses: Vec<Site>,
    /// It has a fence, or assembly across which a compiler moves no access.
    pub has_barrier: bool,
    /// The code that sanitizers leave alone: its assembly, or all of it if it tells them to.
    pub unsanitized: Vec<Range<u32>>,
    /// It stands in for code of the C or C++ runtime's shared libraries.
    pub is_of_runtime: bool,
    /// The executable or shared library that it came from, if an input was one.
    pub module: Option<String>,
    pub result_type: Option<TypeId>,
    pub variables: Vec<Variable>,
    #[serde(skip)]
    pub liveness: OnceLock<liveness::Liveness>,
    /// For each head of a loop, the last site that jumps back to it.
    #[serde(skip)]
    pub loops: OnceLock<BTreeMap<Site, Site>>,
}

impl Function {
    /// Whether sanitizers leave this instruction of its own alone.
    pub fn is_unsanitized_at(&self, site: Site) -> bool {
        self.unsanitized.iter().any(|code| code.contains(&site.0))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Global {
    pub name: String,
    /// As the linker knows it.
    pub symbol: String,
    /// As [`Function::module`].
    pub module: Option<String>,
    pub ty: Option<TypeId>,
    /// An address, or for a thread-local an offset into each thread's block.
    pub address: u64,
    pub size: u64,
    /// The initial bytes, less trailing zeros.
    pub image: Vec<u8>,
    pub storage: Storage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Storage {
    Mutable,
    Constant,
    ThreadLocal,
    /// Declared only: the environment provides it, or using it is unsupported.
    Imported,
}

impl Program {
    /// The bottom frame of every thread. It only passes its two parameters to `THREAD_START`.
    pub const ROOT: FunctionId = FunctionId(0);
    /// The external through which the environment starts and ends each thread, `main` included.
    pub const THREAD_START: &str = "__forebode_thread";
    /// The frame that is put on top of an interrupted thread. It only calls `INTERRUPT`.
    pub const INTERRUPTED: FunctionId = FunctionId(1);
    /// The external through which the environment runs signal handlers.
    pub const INTERRUPT: &str = "__forebode_interrupt";

    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.index()]
    }

    pub fn op(&self, site: Site) -> &Op {
        &self.code[site.index()].op
    }

    pub fn function_at(&self, site: Site) -> &Function {
        &self.functions[self.functions.partition_point(|function| function.code.end <= site.0)]
    }

    /// Whether the site is in the bottom frame of threads.
    pub fn is_root(&self, site: Site) -> bool {
        self.function(Program::ROOT).code.contains(&site.0)
    }

    /// The function that a pointer designates, if any.
    pub fn callee_at(&self, address: u64) -> Option<Callee> {
        layout::callee_at(address).filter(|callee| match callee {
            Callee::Function(id) => id.index() < self.functions.len(),
            Callee::External(id) => id.index() < self.externals.len(),
            Callee::Pointer(_) => false,
        })
    }

    pub fn imported_global(&self, name: &str) -> Option<GlobalId> {
        let is_it = |global: &Global| global.storage == Storage::Imported && global.name == name;
        self.globals.iter().position(is_it).map(|index| GlobalId(index as u32))
    }
}
