//! Prints a translated function.

use super::{Printer, abi};
use crate::block::{Block, TOP};
use crate::flow::Frame;
use crate::image::Role;
use crate::ir::{Type, Value, effect, global, listed};
use crate::lift::{Body, CONTROL, DEFAULT_CONTROL, Ending};
use crate::linker::{Origin, RoutineId};
use crate::liveness::Usage;
use crate::names::{FRAME_BYTES, PERSONALITY};
use crate::registers::{INTEGER_ARGUMENTS, RSP, Set};

/// The model calls a function with at most so many arguments, all of them words.
const MODEL_ARGUMENTS: usize = 4;

impl Printer<'_, '_> {
    /// The registers that a routine has parameters for. The model can call an exposed one as it is.
    pub(super) fn parameters_of(&self, id: RoutineId) -> Set {
        let inputs = self.liveness.usages[id].inputs();
        match self.linker.reached().routines[id].is_exposed {
            true => inputs | Set::of(&INTEGER_ARGUMENTS[..MODEL_ARGUMENTS]),
            false => inputs,
        }
    }

    pub(super) fn routine(&mut self, id: RoutineId, body: Body) {
        let (usage, reached) = (&self.liveness.usages[id], self.linker.reached());
        let (name, origin) = (reached.routines[id].name.clone(), reached.routines[id].origin);
        drop(reached);
        let count = body.blocks.len() as u32;
        let (prologue, mut text, mut variables) =
            (Block::new(count), String::new(), usage.inputs() | RSP);
        let mut has_pads = false;
        for (number, (block, ending)) in (0..).zip(&body.blocks) {
            has_pads |= matches!(ending, Ending::Call(call) if call.landing.is_some());
            let rest = self.ending(usage, block, ending, count + 1 + 2 * number);
            text += &format!("b{number}:\n");
            for part in [block].into_iter().chain(&rest) {
                variables |= part.reads.get() | part.changed();
                text += &part.take_text();
            }
        }
        let parameters = listed(abi::receive(&prologue, self.parameters_of(id)));
        begin(&prologue, &body.frame, variables, usage.inputs());

        let (image, scope) = match origin {
            Origin::Code(image, entry) => {
                (Some(image), self.debug.function(image, entry, &body.locations))
            }
            _ => (None, None),
        };
        if scope.is_none() && !body.locations.is_empty() {
            text = without_locations(&text);
        }
        // Without lines, a race in a library says most if it is shown at the program's call.
        let is_of_library =
            |id: usize| !matches!(self.linker.images[id].role, Role::Executable | Role::Object);
        let group = match image {
            None => 1,
            Some(image) if scope.is_none() && name != "main" && is_of_library(image) => 2,
            Some(_) => 0,
        };
        let mut tail = format!("#{group} \"{FRAME_BYTES}\"=\"{}\"", body.frame.depth + 8);
        tail.extend(has_pads.then(|| format!(" personality ptr {}", global(PERSONALITY))));
        tail.extend(scope.map(|scope| format!(" !dbg !{scope}")));
        tail.extend(image.map(|image| self.debug.image_mark(image)));
        let (linkage, result) =
            (if name == "main" { "" } else { "internal " }, abi::types_of(usage.outputs()));
        let (result, name, prologue) =
            (abi::result_type(&result), global(&name), prologue.take_text());
        self.line(format_args!(
            "define {linkage}{result} {name}({parameters}) {tail} {{\n{prologue}{text}}}"
        ));
    }

    /// Ends a block. Returns what follows a call, in blocks numbered from `spare`.
    fn ending(&mut self, usage: &Usage, block: &Block, ending: &Ending, spare: u32) -> Vec<Block> {
        match ending {
            Ending::Jump(to) => jump(usage, block, *to),
            Ending::Branch(condition, then, otherwise) => {
                block.store(usage.live_at(*then) | usage.live_at(*otherwise));
                effect!(block, "br {condition:#}, label %b{then}, label %b{otherwise}");
            }
            Ending::Switch { value, cases, default } => {
                let live = |all, own: &(u64, usize)| all | usage.live_at(own.1);
                block.store(cases.iter().fold(usage.live_at(*default), live));
                let cases = cases.iter().map(|(case, to)| format!("i64 {case}, label %b{to} "));
                effect!(
                    block,
                    "switch {value:#}, label %b{default} [ {}]",
                    String::from_iter(cases)
                );
            }
            Ending::Call(call) => return self.call(usage, block, call, spare),
            Ending::Return => abi::give_back_registers(block, usage.outputs()),
            Ending::Stop => effect!(block, "unreachable"),
        }
        Vec::new()
    }
}

/// For a function that has no lines, in a file where others do.
fn without_locations(text: &str) -> String {
    text.lines()
        .flat_map(|line| [line.rsplit_once(", !dbg !").map_or(line, |own| own.0), "\n"])
        .collect()
}

pub(super) fn jump(usage: &Usage, block: &Block, to: usize) {
    block.store(usage.live_at(to));
    effect!(block, "br label %b{to}");
}

/// Makes the frame and the variables, and puts the parameters in theirs.
fn begin(prologue: &Block, frame: &Frame, variables: Set, inputs: Set) {
    for register in variables.iter() {
        effect!(prologue, "%r{} = alloca {}", register.0, register.ty());
    }
    effect!(prologue, "%scratch = alloca i64\n{CONTROL} = alloca i16");
    prologue.store_own(Value::constant(Type::Int(16), DEFAULT_CONTROL), CONTROL);
    effect!(
        prologue,
        "%frame = alloca [{} x i8], align 16",
        frame.size.saturating_add_signed(frame.end)
    );
    effect!(prologue, "{TOP} = getelementptr i8, ptr %frame, i64 {}", frame.size);
    if frame.is_reentered {
        prologue.keep(TOP);
    }
    prologue.write(RSP, prologue.to_word(TOP));
    prologue.store(inputs | RSP);
    effect!(prologue, "br label %b0");
}
