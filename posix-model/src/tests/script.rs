//! Builds and runs a program whose `main` is a row of library calls.

use std::sync::Arc;

use forebode_engine::memory::layout;
use forebode_engine::program::{
    Address, CallSite, Callee, ExternalId, Function, FunctionId, Global, Instruction, Op, Slot,
    Storage,
};
use forebode_engine::{Access, Machine, Program, Status, Stride, ThreadId, Watch};

use crate::{Posix, World};

pub type Run = Machine<Posix, Vec<Access>>;

/// `main`'s frame has `argc` and `argv`, then the results, and from here on the constants.
const FIRST_CONSTANT: u32 = 64;
const PARAMETERS: [Slot; 2] = [Slot::FIRST_PARAMETER, Slot(Slot::FIRST_PARAMETER.0 + 1)];

pub struct Script {
    program: Program,
    constants: Vec<u64>,
    last_result: Slot,
    free_address: u64,
}

impl Script {
    pub fn new() -> Script {
        let mut script = Script {
            program: Program::default(),
            constants: Vec::new(),
            last_result: PARAMETERS[1],
            free_address: layout::GLOBALS,
        };
        for (name, arguments) in
            [(Program::THREAD_START, &PARAMETERS[..]), (Program::INTERRUPT, &[])]
        {
            script.emit_call(name, arguments, Slot::ZERO, 0);
            script.emit(Op::Return { value: Slot::ZERO, words: 0 });
        }
        script
    }

    pub fn word(&mut self, word: u64) -> Slot {
        self.constants.push(word);
        Slot(FIRST_CONSTANT + self.constants.len() as u32 - 1)
    }

    /// A pointer to a variable of exactly these bytes.
    pub fn object(&mut self, bytes: &[u8]) -> Slot {
        let (address, size) = (self.free_address, bytes.len() as u64);
        self.free_address += layout::footprint(size);
        let (name, image) = (bytes.escape_ascii().to_string(), bytes.to_vec());
        let storage = Storage::Mutable;
        let (symbol, module) = (name.clone(), None);
        self.program.globals.push(Global {
            name,
            symbol,
            module,
            ty: None,
            address,
            size,
            image,
            storage,
        });
        self.word(address)
    }

    pub fn string(&mut self, text: &str) -> Slot {
        self.object(&[text.as_bytes(), &[0]].concat())
    }

    /// What a slot from [`Script::word`] or [`Script::object`] holds.
    pub fn value_of(&self, slot: Slot) -> u64 {
        self.constants[(slot.0 - FIRST_CONSTANT) as usize]
    }

    pub fn argv(&mut self, index: i32) -> Slot {
        let dst = self.new_slot();
        self.emit(Op::Load {
            size: 8,
            dst,
            at: Address { offset: 8 * index, ..Address::of(PARAMETERS[1]) },
        });
        dst
    }

    pub fn call(&mut self, name: &str, arguments: &[Slot]) -> Slot {
        let result = self.new_slot();
        self.emit_call(name, arguments, result, 1);
        result
    }

    pub fn print(&mut self, format: &str, value: Slot) {
        let format = self.string(format);
        self.call("printf", &[format, value]);
    }

    /// A symbolic run that has not begun.
    pub fn start(mut self, world: World) -> Run {
        self.emit(Op::Return { value: Slot::ZERO, words: 1 });
        let root = Function { code: 0..2, parameters: 2, slots: 3, ..Function::default() };
        let interrupted = Function { code: 2..4, slots: 1, ..Function::default() };
        let main = Function {
            code: 4..self.program.code.len() as u32,
            slots: FIRST_CONSTANT + self.constants.len() as u32,
            preset: self.constants,
            parameters: 2,
            ..Function::default()
        };
        let program = Program {
            functions: vec![root, interrupted, main],
            main: FunctionId(2),
            ..self.program
        };
        let posix = Posix::new(&program, Arc::new(world));
        let mut run = Machine::new(Arc::new(program), posix, Vec::new());
        run.track_symbols();
        run
    }

    pub fn run(self, world: World) -> Run {
        finish(self.start(world))
    }

    fn new_slot(&mut self) -> Slot {
        self.last_result.0 += 1;
        self.last_result
    }

    fn emit_call(&mut self, name: &str, arguments: &[Slot], result: Slot, result_words: u32) {
        let callee = Callee::External(ExternalId(self.program.externals.len() as u32));
        self.program.externals.push(name.to_owned());
        let call = CallSite { result, result_words, ..CallSite::new(callee, arguments.to_vec()) };
        self.emit(Op::Call(Box::new(call)));
    }

    fn emit(&mut self, op: Op) {
        self.program.code.push(Instruction { op, steps: 1, work: 1 });
        self.program.debug.location_of.push(None);
    }
}

/// Runs the first thread that is due, again and again.
pub fn finish(mut run: Run) -> Run {
    while run.ending().is_none() {
        let is_due = |&thread: &ThreadId| Status::due(run.status(thread)).is_some();
        let thread = run.threads().find(is_due).expect("a deadlock ends the run");
        run.run(thread.into(), &Stride::new(Watch::Nothing));
    }
    run
}

pub fn world(argument: &str, stdin: &str) -> World {
    World {
        arguments: vec![b"test".to_vec(), argument.into()],
        stdin: stdin.into(),
        ..World::default()
    }
}
