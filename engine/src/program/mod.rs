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
    Op, Switch, Trap, Update, VariadicArgument, Wide,
};

use crate::memory::layout;
pub use crate::number::wide::WideKind;

/// Declares a `u32` newtype that indexes one table.
macro_rules! index {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            /// Its place in its table.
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
index!(
    /// An entry of [`Program::functions`].
    FunctionId
);
index!(
    /// An entry of [`Program::externals`].
    ExternalId
);
index!(
    /// An entry of [`Program::globals`].
    GlobalId
);

impl Slot {
    /// Every frame starts with a zero, which stands in for absent operands.
    pub const ZERO: Slot = Slot(0);
    /// The caller's arguments are copied here and to the slots after it.
    pub const FIRST_PARAMETER: Slot = Slot(1);

    /// The slot so many further on, as for the upper words of a wide value.
    pub fn plus(self, words: u32) -> Slot {
        Slot(self.0 + words)
    }

    /// This slot and those after it, `words` in all.
    pub fn span(self, words: u32) -> impl Iterator<Item = Slot> + Clone {
        (0..words).map(move |word| self.plus(word))
    }
}

/// What a [`Machine`](crate::Machine) runs. The frontend makes it, and all runs share it unchanged.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Program {
    /// That of all functions, one after the other. A [`Site`] is an index here.
    pub code: Vec<Instruction>,
    /// In the order of their code. The first are [`Program::ROOT`] and [`Program::INTERRUPTED`].
    pub functions: Vec<Function>,
    /// Functions that the environment must answer. The first is [`Program::THREAD_START`].
    pub externals: Vec<String>,
    /// For symbols that nothing defines, the native library that has them, where that is known.
    pub libraries: BTreeMap<String, String>,
    /// Each has its address already, which is the same in every run.
    pub globals: Vec<Global>,
    /// The environment calls it, after the constructors.
    pub main: FunctionId,
    /// What runs before `main`, by priority.
    pub constructors: Vec<FunctionId>,
    /// What runs at `exit`, in that order.
    pub destructors: Vec<FunctionId>,
    /// What it can open or start as it runs.
    pub late: late::Late,
    /// Functions that must never return zero.
    pub invariants: Vec<FunctionId>,
    /// Where the sources have a `#pragma omp` that the compiler dropped, as `FILE:LINE`.
    pub dropped_pragmas: Vec<String>,
    /// Whether clang compiled any of it at `-O0`.
    pub has_unoptimised_code: bool,
    /// For messages and names only.
    pub debug: DebugInfo,
    /// A faster form of `code`, which is made on first use. Leave it at its default.
    #[serde(skip)]
    pub quick: quick::Quickened,
}

/// A function of the bitcode, or one that the lowering has made up.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Function {
    /// As the linker knows it, so mangled.
    pub name: String,
    /// Its sites in [`Program::code`]. The first is its entry.
    pub code: Range<u32>,
    /// What the last slots of a new frame hold: constants, and zeros for locals kept in slots.
    pub preset: Vec<u64>,
    /// How many slots the parameters take. They start at [`Slot::FIRST_PARAMETER`].
    pub parameters: u32,
    /// The size of a frame, in words.
    pub slots: u32,
    /// What a native frame would take, beside the objects that `Op::Alloca` makes.
    pub frame_bytes: u64,
    /// If so, a call packs the further arguments into an object. See [`VariadicArgument`].
    pub is_variadic: bool,
    /// Part of a language's standard library: its accesses are charged to the call that entered it.
    pub is_library: bool,
    /// It was translated from machine code, whose loads and stores may have been atomics in the source.
    pub is_machine_code: bool,
    /// Part of a library that has neither bitcode nor lines. Stack traces leave it out, but its accesses
    /// keep their own sites, since one call of it can synchronise on one variable and race on another.
    pub is_foreign: bool,
    /// Its calls that can return a second time, as `setjmp` does.
    pub reentries: Vec<Site>,
    /// The loads and stores that a compiler may neither drop nor hoist.
    pub volatile_accesses: Vec<Site>,
    /// It has a fence, or assembly across which a compiler moves no access.
    pub has_barrier: bool,
    /// The code that sanitizers leave alone: its assembly, or all of it if it tells them to.
    pub unsanitized: Vec<Range<u32>>,
    /// It stands in for code of the C or C++ runtime's shared libraries.
    pub is_of_runtime: bool,
    /// The executable or shared library that it came from, if an input was one.
    pub module: Option<String>,
    /// For naming what is reached through the result of a call.
    pub result_type: Option<TypeId>,
    /// For naming accesses. A debugger has [`declarations`] instead.
    pub variables: Vec<Variable>,
    /// Which slots matter at each site. It is computed on first use.
    #[serde(skip)]
    pub liveness: OnceLock<liveness::Liveness>,
    /// Its loops, which are found on first use.
    #[serde(skip)]
    pub loops: OnceLock<BTreeMap<Site, Site>>,
}

impl Function {
    /// Whether it is the program's own, and so is shown in stack traces.
    pub fn is_own(&self) -> bool {
        !self.is_library && !self.is_foreign
    }

    /// For each head of a loop, the last site that jumps back to it.
    pub(crate) fn loops(&self, program: &Program) -> &BTreeMap<Site, Site> {
        self.loops.get_or_init(|| {
            let back_edges = |from: Site| {
                let targets = program.op(from).targets(Site(from.0 + 1)).unwrap_or_default();
                targets.into_iter().filter(move |&to| to <= from).map(move |to| (to, from))
            };
            self.code.clone().map(Site).flat_map(back_edges).collect()
        })
    }

    /// Whether sanitizers leave this instruction of its own alone.
    pub fn is_unsanitized_at(&self, site: Site) -> bool {
        self.unsanitized.iter().any(|code| code.contains(&site.0))
    }
}

/// A variable that lives as long as its process, or as a thread. String constants are among them.
#[derive(Debug, Serialize, Deserialize)]
pub struct Global {
    /// As reports show it.
    pub name: String,
    /// As the linker knows it.
    pub symbol: String,
    /// As [`Function::module`].
    pub module: Option<String>,
    /// `None` without debug information.
    pub ty: Option<TypeId>,
    /// An address, or for a thread-local an offset into each thread's block.
    pub address: u64,
    /// In bytes.
    pub size: u64,
    /// The initial bytes, less trailing zeros.
    pub image: Vec<u8>,
    /// Decides when and where its object is made.
    pub storage: Storage,
}

/// How a global comes to be in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Storage {
    /// One for each process, made as that starts.
    Mutable,
    /// The same, but a write to it is a violation.
    Constant,
    /// One for each thread, made as that starts.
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

    /// Panics on an id of another program.
    #[inline]
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.index()]
    }

    /// The instruction at a site, without its weight.
    #[inline]
    pub fn op(&self, site: Site) -> &Op {
        &self.code[site.index()].op
    }

    /// The function whose code has the site, whatever was inlined there. It takes a binary search.
    pub fn function_at(&self, site: Site) -> &Function {
        &self.functions[self.functions.partition_point(|function| function.code.end <= site.0)]
    }

    /// Whether the site is in the bottom frame of threads.
    pub fn is_root(&self, site: Site) -> bool {
        self.function(Program::ROOT).code.contains(&site.0)
    }

    /// The function that a pointer designates, if any.
    #[inline]
    pub fn callee_at(&self, address: u64) -> Option<Callee> {
        layout::callee_at(address).filter(|callee| match callee {
            Callee::Function(id) => id.index() < self.functions.len(),
            Callee::External(id) => id.index() < self.externals.len(),
            Callee::Pointer(_) => false,
        })
    }

    /// A variable that the program declares and leaves to the environment, such as `stdout`.
    pub fn imported_global(&self, name: &str) -> Option<GlobalId> {
        let is_it = |global: &Global| global.storage == Storage::Imported && global.name == name;
        self.globals.iter().position(is_it).map(|index| GlobalId(index as u32))
    }
}
