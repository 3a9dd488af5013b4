//! The meaning of each instruction, in IR.
//!
//! Every access that another thread could see is made once, in its place and with its size, and is
//! marked volatile so that no pass of LLVM touches it.

mod atomic;
mod bits;
mod bounds;
mod control;
mod flags;
mod held;
mod integer;
mod locks;
mod multiply;
mod operands;
mod shifts;
mod sides;
mod stack;
mod strings;
mod system;
mod vector;
mod x87;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use iced_x86::{EncodingKind, Formatter, GasFormatter, Instruction, OpKind, Register as Named};

use crate::block::{Block, Held};
use crate::flow::{Exit, Facts, Frame, Node, Nodes};
use crate::image::Image;
use crate::ir::Value;
use crate::linker::{ImageId, Linker};
use crate::registers::Register;
pub(crate) use control::{After, Call, Catch, Ending, Landing, Stack};
pub(crate) use locks::ImageLocks;
pub(crate) use x87::{CONTROL, DEFAULT_CONTROL};

/// A translated function. Its first block is its entry.
#[derive(Default)]
pub(crate) struct Body {
    pub blocks: Vec<(Block, Ending)>,
    pub frame: Frame,
    /// The number of the metadata for each instruction's place in the source, and its address.
    pub locations: Vec<(u32, u64)>,
}

/// What the blocks of one function share.
struct Function<'a, 'h> {
    image: &'a Image,
    id: ImageId,
    linker: &'a Linker<'h>,
    entry: u64,
    frame: &'a Frame,
    locks: locks::Locks<'a>,
    /// The numbers of the blocks that begin at instructions, by address.
    starts: BTreeMap<u64, usize>,
    /// The blocks after those, for computed jumps that leave the function.
    departures: RefCell<Vec<(Block, Ending)>>,
}

/// The operands and flags of one instruction. Each family of instructions has a module that works with
/// these, and returns `None` for what is not supported.
struct Lifter<'a, 'h> {
    function: &'a Function<'a, 'h>,
    block: &'a Block,
    instruction: &'a Instruction,
    facts: &'a Facts,
    recent: &'a Recent,
}

/// What earlier instructions of the block have worked out.
#[derive(Default)]
struct Recent {
    /// The halves of vectors, with the vectors themselves.
    vectors: RefCell<Vec<([Value; 2], Value)>>,
    /// A number, and the copies of its sign that extend it.
    extension: Cell<Option<(Value, Value)>>,
    /// The x87's status word.
    status: Cell<Option<Value>>,
}

impl Deref for Lifter<'_, '_> {
    type Target = Block;

    fn deref(&self) -> &Block {
        self.block
    }
}

pub(crate) fn lift(
    linker: &Linker<'_>,
    (id, entry): (ImageId, u64),
    (nodes, frame): (Nodes, Frame),
    locks: &ImageLocks,
) -> Body {
    let image = &*linker.images[id];
    let order = block_starts(entry, &nodes);
    let function = Function {
        image,
        id,
        linker,
        entry,
        frame: &frame,
        locks: locks::Locks::of(image, locks, &nodes),
        starts: order.iter().copied().zip(0..).collect(),
        departures: RefCell::default(),
    };
    let mut locations = Vec::new();
    let lift_block = |&start| function.lift_block(start, &nodes, &mut locations);
    let mut blocks = Vec::from_iter(order.iter().map(lift_block));
    blocks.extend(function.departures.take());
    Body { blocks, frame, locations }
}

/// With the entry first.
fn block_starts(entry: u64, nodes: &Nodes) -> Vec<u64> {
    let (mut starts, mut followers) = (BTreeSet::new(), BTreeSet::new());
    for node in nodes.values() {
        match node.exit {
            // Two instructions that overlap can have one follower.
            Exit::Next if followers.insert(node.instruction.next_ip()) => {}
            _ => starts.extend(node.successors()),
        }
    }
    starts.remove(&entry);
    [entry].into_iter().chain(starts).collect()
}

impl Function<'_, '_> {
    fn lift_block(
        &self,
        start: u64,
        nodes: &Nodes,
        places: &mut Vec<(u32, u64)>,
    ) -> (Block, Ending) {
        let (block, recent) = (Block::new(self.starts[&start] as u32), Recent::default());
        let mut address = start;
        loop {
            let node @ Node { instruction, facts, exit } = &nodes[&address];
            if self.image.has_lines() {
                block.location.set(Some(self.linker.new_metadata()));
                places.extend(block.location.get().map(|number| (number, address)));
            }
            let lifter =
                Lifter { function: self, block: &block, instruction, facts, recent: &recent };
            lifter.recall_frame_addresses();
            let ending = match exit {
                Exit::Next => lifter.execute(&nodes[&instruction.next_ip()].facts).map(|()| None),
                _ => control::leave(&lifter, node, address).map(Some),
            };
            let next = self.starts.get(&instruction.next_ip()).map(|&next| Ending::Jump(next));
            let ending =
                ending.unwrap_or_else(|| Some(lifter.refuse(&lifter.quotation(), address)));
            match ending.or(next) {
                Some(ending) => return (block, ending),
                None => address = instruction.next_ip(),
            }
        }
    }

    /// For messages.
    fn place_of(&self, address: u64) -> String {
        let function = self.image.symbols.get(&self.entry).map(|own| format!(" in `{}`", own.name));
        format!("{}+{address:#x}{}", self.image.name(), function.unwrap_or_default())
    }
}

impl Lifter<'_, '_> {
    /// An address in the frame is worked out anew wherever it is used. One that is never used
    /// then leaves no trace, and LLVM can keep the whole frame in values.
    fn recall_frame_addresses(&self) {
        for register in (0..16).map(Register) {
            if let Some(offset @ ..8) = self.facts.offset_in(register) {
                self.hold(register, Held::Frame(offset));
            }
        }
    }

    fn quotation(&self) -> String {
        let (mut formatter, mut text) = (GasFormatter::new(), String::new());
        formatter.options_mut().set_uppercase_hex(false);
        formatter.format(self.instruction, &mut text);
        format!("the instruction `{text}`")
    }

    fn refuse(&self, what: &str, address: u64) -> Ending {
        self.stop(&format!("{what}, at {},", self.function.place_of(address)));
        Ending::Stop
    }

    /// Whether all of its operands are of kinds that the baseline processor's compilers use.
    fn has_plain_operands(&self) -> bool {
        let own = self.instruction;
        let is_plain = |operand| match own.op_kind(operand) {
            OpKind::Register => {
                let named = own.op_register(operand);
                named.is_gpr() || named.is_xmm() || named.is_st()
            }
            OpKind::Memory => [own.memory_base(), own.memory_index()]
                .iter()
                .all(|&named| named.is_gpr64() || matches!(named, Named::None | Named::RIP)),
            OpKind::MemorySegESI | OpKind::MemoryESEDI => false,
            _ => true,
        };
        own.encoding() == EncodingKind::Legacy
            && own.segment_prefix() != Named::GS
            && (0..own.op_count()).all(is_plain)
    }

    /// An instruction after which control goes on to the next, before which `after` is known.
    fn execute(&self, after: &Facts) -> Option<()> {
        if system::is_hint(self) {
            return Some(());
        }
        self.has_plain_operands().then_some(())?;
        if locks::is_locked(self.instruction) {
            return atomic::lift(self);
        }
        if self.instruction.is_string_instruction() {
            return strings::lift(self);
        }
        // Each group knows its own mnemonics, and declines the others before it writes anything.
        let groups = [
            stack::lift,
            integer::lift,
            integer::conditional,
            shifts::lift,
            multiply::lift,
            bits::lift,
            vector::lift,
            x87::lift,
            system::lift,
        ];
        self.move_of_address().or_else(|| groups.iter().find_map(|group| group(self)))?;
        stack::check_stack_pointer(self, after);
        Some(())
    }
}
