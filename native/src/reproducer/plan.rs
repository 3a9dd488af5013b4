//! The plan: what a reproducer does, in order, as bytes that its runtime reads.
//!
//! An operation is its code and its operands. Numbers are LEB128, and a text is its length, its
//! bytes and a zero. Plans exist only inside executables, beside the runtime that they were made for.

use forebode_engine::ViolationKind;
use forebode_engine::memory::layout::AREA_SIZE;

/// How many words of arguments the runtime keeps of a call.
pub const MAX_ARGUMENTS: usize = 128;
/// Stands for what a callback returned, where an argument is expected.
pub const RETURNED: usize = MAX_ARGUMENTS;
/// One for each region of the interpreter's memory, which is a heap and a stack.
const ERRNO_SLOTS: u64 = (1 << 47) / (2 * AREA_SIZE);
/// The exit status of a run that leaves its trace.
pub const LEFT_THE_TRACE: u8 = 125;
/// Begins the last line of a run that fails as its trace does.
pub const FAILED_AS_RECORDED: &str = "forebode: as in the trace";

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Op {
            $($(#[$doc])* $name,)*
        }

        const OP_NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

operations! {
    // Stops: the program runs until it is at one. One follows each operation that lets it run.
    /// `step frames`: before the next step or, once so many frames have ended, before another does.
    AtPause,
    /// `step function`
    AtCall,
    /// `step`: a load or a store.
    AtAccess,
    /// `step`: the callback returns.
    AtReturn,

    // These let the program run.
    Continue,
    /// `twin word`
    Return,
    /// `function count twins...`
    Invoke,
    /// `pads exception clause`: passes so many landing pads, and enters the next.
    Land,
    /// `buffer word`
    Jump,

    /// Drops all the thread's frames.
    Unwind,
    /// `thread`
    Spawn,
    /// `thread`
    Switch,
    /// `thread`: one that has ended.
    Dismiss,
    /// `step`: one that the bitcode lacks, such as the start of a thread.
    Count,

    /// `binding argument`
    BindArgument,
    /// `binding address`: to the word there.
    BindLoaded,
    /// `binding symbol`
    BindSymbol,
    /// `binding slot`
    BindErrno,
    /// `binding size alignment`: to a new block of zeros.
    BindNew,
    /// `binding`: to the word that the access is about to overwrite.
    BindOverwritten,

    /// `argument word`
    ExpectArgument,
    /// `address text`
    ExpectBytes,

    /// `address text`
    Write,
    /// `address twin`
    WritePointer,
    /// `to from size`
    Move,
    /// `address`
    Free,
    /// `descriptor offset size`: a part of what the trace prints.
    Print,
    /// `descriptor argument has_list`: formats the call's own arguments.
    PrintFormatted,
    /// `binding size`: to a copy of the bytes of the access, which is made there instead.
    Divert,

    /// `description`: from here on, the run is to fail.
    Arm,
    /// `address size is_write`: makes the access at which the library fails.
    Probe,
    /// Fails if one does not hold.
    CheckInvariants,
    /// Fails if LeakSanitizer finds a lost block.
    CheckLeaks,
    /// Fails if the call misuses a lock.
    CheckLock,
    Abort,
    /// `can_go_unseen`: the run has got past its failure.
    Survived,
    /// `status`
    Exit,
    /// `reason`
    Leave,
}

/// What the runtime must agree on, in C.
pub fn header(&Plan { fresh_byte, failure, .. }: &Plan) -> String {
    let checks_locks = failure == Some(ViolationKind::LockMisuse);
    format!(
        "enum op {{ Op{} }};\n\
         enum {{ MAX_ARGUMENTS = {MAX_ARGUMENTS}, RETURNED = {RETURNED} }};\n\
         enum {{ LEFT_THE_TRACE = {LEFT_THE_TRACE}, ERRNO_SLOTS = {ERRNO_SLOTS} }};\n\
         #define CHECKS_LOCKS {checks_locks}\n\
         #define FRESH_BYTE \"{fresh_byte}\"\n\
         #define FAILED_AS_RECORDED \"{FAILED_AS_RECORDED}\"\n",
        OP_NAMES.join(", Op")
    )
}

/// A variable of the runtime, for a native value that the plan cannot know. The first is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Binding(u64);

/// The native counterpart of one of the interpreter's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Twin {
    binding: Binding,
    offset: u64,
}

impl From<Binding> for Twin {
    fn from(binding: Binding) -> Twin {
        Twin { binding, offset: 0 }
    }
}

impl Twin {
    pub fn literal(word: u64) -> Twin {
        Twin { binding: Binding::default(), offset: word }
    }

    pub fn plus(self, offset: u64) -> Twin {
        Twin { offset: self.offset.wrapping_add(offset), ..self }
    }
}

#[derive(Default)]
pub struct Plan {
    code: Vec<u8>,
    bindings: u64,
    /// The functions and variables that [`Op::BindSymbol`] refers to.
    pub symbols: Vec<String>,
    pub has_deviations: bool,
    /// What new blocks and locals are filled with.
    pub fresh_byte: u8,
    /// The violation at which the trace ends.
    pub failure: Option<ViolationKind>,
    /// Whether that is a local's use after its block, and no earlier such use has to be got past.
    pub checks_scopes: bool,
}

impl Plan {
    pub fn new_binding(&mut self) -> Binding {
        self.bindings += 1;
        Binding(self.bindings)
    }

    pub fn add(&mut self, op: Op) -> &mut Plan {
        self.code.push(op as u8);
        self
    }

    pub fn number(&mut self, number: u64) -> &mut Plan {
        // Writing to a vector cannot fail.
        _ = leb128::write::unsigned(&mut self.code, number);
        self
    }

    pub fn text(&mut self, text: impl AsRef<[u8]>) -> &mut Plan {
        self.number(text.as_ref().len() as u64);
        self.code.extend(text.as_ref().iter().chain(&[0]));
        self
    }

    pub fn binding(&mut self, binding: Binding) -> &mut Plan {
        self.number(binding.0)
    }

    pub fn twin(&mut self, twin: Twin) -> &mut Plan {
        self.binding(twin.binding).number(twin.offset)
    }

    pub fn twins(&mut self, twins: &[Twin]) -> &mut Plan {
        twins.iter().fold(self.number(twins.len() as u64), |plan, &twin| plan.twin(twin))
    }

    pub fn length(&self) -> usize {
        self.code.len()
    }

    pub fn rewind(&mut self, length: usize) {
        self.code.truncate(length);
    }

    /// Puts the number of bindings, and all that the trace prints, before the operations.
    pub fn finish(&mut self, stdout: &[u8], stderr: &[u8]) {
        let (operations, bindings) = (std::mem::take(&mut self.code), self.bindings + 1);
        self.number(bindings).text(stdout).text(stderr).code.extend(operations);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.code
    }
}
