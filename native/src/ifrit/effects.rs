//! What each instruction means for regions: Figure 6 of the paper.
//!
//! The paper stops monitors only at the releases that it knows by name, so one that is made through
//! a pointer or inside a library causes false alarms (section 3.4). We stop them whenever control
//! leaves instrumented code, unless the callee is known to release nothing.

use forebode_frontend::executable::constant_offset;
use forebode_frontend::llvm::{AtomicOrdering, Module, Opcode, Value, ValueKind};
use rustc_hash::FxHashMap;

use crate::ir;
use crate::library::{is_among, is_pure};

/// That of the instrumented functions.
pub const SECTION: &str = "ifrit_text";

/// These may wait or acquire, and release nothing.
const ACQUIRING: &str = "\
    pthread_mutex_lock pthread_mutex_trylock pthread_mutex_timedlock pthread_spin_lock \
    pthread_spin_trylock pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_tryrdlock \
    pthread_rwlock_trywrlock sem_wait sem_trywait sem_timedwait pthread_join mtx_lock \
    sleep usleep nanosleep sched_yield malloc calloc _Znwm _Znam";

/// These return at once, and acquire nothing. `free` releases its block to the next owner.
const RELEASING: &str = "\
    pthread_mutex_unlock pthread_spin_unlock pthread_rwlock_unlock sem_post mtx_unlock \
    free _ZdlPv _ZdlPvm _ZdaPv";

/// Accesses at the same offset from the same value are to one variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable {
    pub base: Value,
    pub offset: i64,
}

pub struct Access {
    pub instruction: Value,
    pub variable: Variable,
    pub size: u64,
    pub is_write: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Release {
    #[default]
    Never,
    Always,
    /// If a call through a pointer leaves instrumented code.
    IfForeign,
    /// An instrumented callee stops monitors itself.
    Inside,
}

#[derive(Clone, Copy, Default)]
pub struct Synchronisation {
    /// Or else may never get to the next instruction.
    pub acquires: bool,
    pub release: Release,
}

/// Of one function.
pub struct Effects {
    /// Those that other threads may see, in the order of the code.
    pub accesses: Vec<Access>,
    by_instruction: FxHashMap<Value, std::ops::Range<usize>>,
    /// For each local in memory, whether its address gets out.
    escapes: FxHashMap<Value, bool>,
}

/// The runtime tells instrumented code by its section.
pub fn is_instrumented(function: Value) -> bool {
    !function.is_declaration()
        && !function.is_defined_elsewhere()
        && !function.has_keyword_attribute("naked")
        && matches!(function.section().as_str(), "" | ".text.startup" | SECTION)
}

impl Effects {
    pub fn of(module: Module, function: Value) -> Effects {
        let locals = function.instructions().filter(|own| own.opcode() == Opcode::LLVMAlloca);
        let mut effects = Effects {
            accesses: Vec::new(),
            by_instruction: FxHashMap::default(),
            escapes: locals.map(|local| (local, escapes(local))).collect(),
        };
        let has_lines = module.subprogram_of(function).is_some();
        for instruction in function.instructions() {
            // An optimiser may make up a load that the source does not have, and gives it no line.
            let line = module.location_of(instruction).map_or(0, |own| own.position().0);
            if has_lines && line == 0 {
                continue;
            }
            let first = effects.accesses.len();
            for (address, size, is_write) in plain_accesses(module, instruction) {
                let variable = variable_at(module, address);
                if size > 0 && effects.may_be_shared(address) {
                    effects.accesses.push(Access { instruction, variable, size, is_write });
                }
            }
            effects.by_instruction.insert(instruction, first..effects.accesses.len());
        }
        effects
    }

    /// By their places among [`Effects::accesses`].
    pub fn accesses_of(&self, instruction: Value) -> std::ops::Range<usize> {
        self.by_instruction.get(&instruction).cloned().unwrap_or_default()
    }

    pub fn has_shared_locals(&self) -> bool {
        self.escapes.values().any(|&escapes| escapes)
    }

    pub fn is_shared_local(&self, value: Value) -> bool {
        self.escapes.get(&value) == Some(&true)
    }

    fn may_be_shared(&self, mut address: Value) -> bool {
        while address.is_element_pointer() {
            address = address.operand(0);
        }
        match address.kind() {
            ValueKind::LLVMGlobalVariableValueKind => !address.is_read_only(),
            _ => self.escapes.get(&address) != Some(&false),
        }
    }
}

fn is_copy_or_fill(callee: &str) -> bool {
    ["llvm.memcpy", "llvm.memmove", "llvm.memset"].iter().any(|name| callee.starts_with(name))
}

fn escapes(pointer: Value) -> bool {
    pointer.users().any(|user| match user.opcode() {
        Opcode::LLVMLoad => false,
        Opcode::LLVMStore => user.operand(0) == pointer,
        Opcode::LLVMGetElementPtr => escapes(user),
        _ => !ir::declared_callee(user)
            .is_some_and(|name| is_copy_or_fill(&name) || name.starts_with("llvm.lifetime")),
    })
}

/// Addresses and sizes, and whether each is written.
fn plain_accesses(module: Module, instruction: Value) -> Vec<(Value, u64, bool)> {
    let is_plain = || instruction.ordering() == AtomicOrdering::LLVMAtomicOrderingNotAtomic;
    let operand = |index| instruction.operand(index);
    let mut accesses = match instruction.opcode() {
        Opcode::LLVMLoad if is_plain() => {
            vec![(operand(0), module.store_size(instruction.ty()), false)]
        }
        Opcode::LLVMStore if is_plain() => {
            vec![(operand(1), module.store_size(operand(0).ty()), true)]
        }
        _ if ir::declared_callee(instruction).is_some_and(|name| is_copy_or_fill(&name)) => {
            let size = operand(2).as_integer().unwrap_or(0) as u64;
            vec![(operand(0), size, true), (operand(1), size, false)]
        }
        _ => Vec::new(),
    };
    accesses.retain(|access| access.0.ty().is_plain_pointer());
    accesses
}

fn variable_at(module: Module, address: Value) -> Variable {
    let mut variable = Variable { base: address, offset: 0 };
    while let Some(offset) = constant_offset(module, variable.base) {
        let base = variable.base.operand(0);
        variable = Variable { base, offset: variable.offset.wrapping_add(offset) };
    }
    variable
}

pub fn synchronisation(instruction: Value) -> Synchronisation {
    use AtomicOrdering::*;
    use Opcode::*;
    let ordered = |order: AtomicOrdering, reads: bool, writes: bool| {
        let is_both = matches!(
            order,
            LLVMAtomicOrderingAcquireRelease | LLVMAtomicOrderingSequentiallyConsistent
        );
        let releases = writes && (is_both || order == LLVMAtomicOrderingRelease);
        Synchronisation {
            acquires: reads && (is_both || order == LLVMAtomicOrderingAcquire),
            release: if releases { Release::Always } else { Release::Never },
        }
    };
    match instruction.opcode() {
        LLVMLoad => ordered(instruction.ordering(), true, false),
        LLVMStore => ordered(instruction.ordering(), false, true),
        LLVMAtomicRMW | LLVMFence => ordered(instruction.ordering(), true, true),
        // It may acquire only when it fails.
        LLVMAtomicCmpXchg => Synchronisation {
            acquires: true,
            ..ordered(instruction.success_ordering(), true, true)
        },
        LLVMResume => Synchronisation { acquires: true, release: Release::Always },
        _ if instruction.is_call() => of_call(instruction),
        _ => Synchronisation::default(),
    }
}

fn of_call(call: Value) -> Synchronisation {
    let (acquires, release) = match (ir::declared_callee(call).as_deref(), call.callee().kind()) {
        (Some(name), _) if is_inert_intrinsic(name) || is_pure(name) => (false, Release::Never),
        (Some(name), _) if is_among(ACQUIRING, name) => (true, Release::Never),
        (Some(name), _) if is_among(RELEASING, name) => (false, Release::Always),
        // The callee takes the place of a frame, and may return to a library.
        _ if call.is_forced_tail_call() => (true, Release::Always),
        (_, ValueKind::LLVMFunctionValueKind) if is_instrumented(call.callee()) => {
            (true, Release::Inside)
        }
        (_, ValueKind::LLVMFunctionValueKind | ValueKind::LLVMInlineAsmValueKind) => {
            (true, Release::Always)
        }
        _ => (true, Release::IfForeign),
    };
    Synchronisation { acquires, release }
}

/// The others may trap, jump, or synchronise as only the processor can.
fn is_inert_intrinsic(name: &str) -> bool {
    let others = ["trap", "debugtrap", "ubsantrap", "eh.sjlj", "x86.xbegin", "x86.xend"];
    let is_fence = name.starts_with("llvm.x86.") && name.ends_with("fence");
    name.strip_prefix("llvm.")
        .is_some_and(|name| !is_fence && !others.iter().any(|own| name.starts_with(own)))
}
