//! How an injected call goes on: it returns, waits, calls back or unwinds.

use forebode_engine::memory::layout::function_address;
use forebode_engine::{Call, Program, Reply};

use super::calls::Entry;
use super::{Mode, Recorder};
use crate::reproducer::plan::{Op, Twin};

impl Recorder {
    pub(super) fn reply(&mut self, entry: Entry, reply: &Reply, call: &Call<'_>) {
        let name = call.program().externals[entry.function.index()].as_str();
        let mut twins = self.twins(call.memory());
        match *reply {
            Reply::Return(_) if name == Program::INTERRUPT => {
                let thread = self.thread();
                thread.mode = thread.interrupted.remove(&call.depth()).unwrap_or_default();
            }
            Reply::Begin { .. } => self.give_up(format!("`{name}` begins another stack")),
            Reply::Resume { .. } if name.ends_with("context") => {
                self.give_up(format!("`{name}` resumes a context"));
            }
            Reply::Return(ref result) => {
                let function = (name == "dlsym").then(|| twins.function(result.word)).flatten();
                let result = function.unwrap_or_else(|| twins.translate(result.word));
                self.finish_call(result, 0);
            }
            Reply::ReturnPair(low, high) => self.finish_call(Twin::literal(low), high),
            Reply::Yield => self.finish_call(Twin::literal(0), 0),
            Reply::Copy { .. } => self.begin_copy(entry, reply, call.memory()),
            Reply::Invoke { function, ref arguments } => self.invoke(function, arguments, call),
            Reply::Land { depth, exception, selector } => {
                let exception = twins.translate(exception);
                self.land(depth, exception, selector, call);
            }
            Reply::Resume { at, result } => {
                let Some(&buffer) = self.thread().jump_buffers.get(&at) else {
                    return self.give_up(format!("`{name}` jumps to a `__builtin_setjmp`"));
                };
                self.plan.add(Op::Jump).twin(buffer).number(result);
                self.thread().mode = Mode::Running;
            }
            Reply::Unwind(_) => {
                self.plan.add(Op::Unwind);
                self.thread().outermost = None;
            }
            Reply::Block(_) | Reply::Continue | Reply::FinishThread => {}
            Reply::FinishSpace { .. } | Reply::Exit(_) | Reply::Idle | Reply::Exclude => {}
        }
    }

    pub(super) fn finish_call(&mut self, low: Twin, high: u64) {
        self.plan.add(Op::Return).twin(low).number(high);
        self.thread().mode = Mode::Running;
    }

    fn invoke(&mut self, address: u64, arguments: &[u64], call: &Call<'_>) {
        // This one only enters the library again.
        if address == function_address(Program::INTERRUPTED) {
            return;
        }
        let mut twins = self.twins(call.memory());
        // If it is no function, the thread is doomed.
        let Some(function) = twins.function(address) else { return };
        let arguments: Vec<Twin> =
            arguments.iter().map(|&word| twins.translate_argument(word)).collect();
        self.plan.add(Op::Invoke).twin(function).twins(&arguments);
        self.thread().mode = Mode::Running;
        if call.depth() == 1 {
            self.thread().outermost = Some(address);
        }
    }

    fn land(&mut self, depth: usize, exception: Twin, selector: i32, call: &Call<'_>) {
        let first = call.landing_pad_from(call.depth());
        let pads = std::iter::successors(first, |(above, _)| call.landing_pad_from(above - 1));
        let passed = pads.take_while(|&(own, _)| own > depth).count();
        let clause = (call.landing_pad_from(depth))
            .and_then(|(_, pad)| pad.clauses.iter().position(|own| own.selector == selector));
        // Clauses count from 1, and 0 is for cleaning up.
        let clause = clause.map_or(0, |index| index as u64 + 1);
        self.plan.add(Op::Land).number(passed as u64).twin(exception).number(clause);
        self.thread().mode = Mode::Running;
    }
}
