//! Finds the instructions of one function, and how control passes between them.
//!
//! A function is all that can be reached from its entry without a call. Where this misses an edge,
//! the run that takes it stops by name. An edge too many only makes the translation slower.

mod calls;
mod facts;
mod frame;
mod tables;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use iced_x86::{FlowControl, Instruction, InstructionInfoFactory, Mnemonic};
use rustc_hash::FxHashMap;

use crate::image::{Handlers, Image, Pad, Reference};
use crate::registers::Set;
pub(crate) use facts::{Fact, Facts, whole_register};
pub(crate) use frame::Frame;

/// Of two whole registers.
const COMPARISON_BYTES: u64 = 3;

pub(crate) struct Node {
    pub instruction: Instruction,
    /// Before the instruction.
    pub facts: Facts,
    pub exit: Exit,
}

#[derive(Clone)]
pub(crate) enum Exit {
    Next,
    Jump(u64),
    /// To this address or to the next instruction.
    Branch(u64),
    /// To one of these labels, or else to another function.
    Computed(Rc<[u64]>),
    /// With no callee, the operand says what is called.
    Call {
        callee: Option<Reference>,
        returns: bool,
        unwinding: Unwinding,
    },
    TailCall(Reference),
    Return,
    /// It always faults.
    Fault,
    /// Names what is not supported.
    Stop(String),
}

/// What becomes of an exception that leaves a call.
#[derive(Clone)]
pub(crate) enum Unwinding {
    Passes,
    Lands(Pad),
    Terminates,
}

/// By address. Those that are no code of this image have an invalid instruction.
pub(crate) type Nodes = BTreeMap<u64, Node>;

/// Keeps what it learns of an image from one function to the next.
pub(crate) struct Explorer {
    image: Rc<Image>,
    info: InstructionInfoFactory,
    /// By the start of an extent.
    handlers: FxHashMap<u64, Option<Handlers>>,
    changed_by: FxHashMap<u64, Set>,
    /// The addresses inside functions that the image's data point to.
    labels: BTreeSet<u64>,
    /// By the address of a jump, and that of its table if that is known.
    cases: FxHashMap<(u64, Option<u32>), Rc<[u64]>>,
}

impl Node {
    pub fn successors(&self) -> Vec<u64> {
        let next = self.instruction.next_ip();
        match &self.exit {
            Exit::Next => vec![next],
            Exit::Jump(to) => vec![*to],
            Exit::Branch(to) => vec![*to, next],
            Exit::Computed(labels) => labels.to_vec(),
            Exit::Call { returns, unwinding, .. } => {
                let pad =
                    if let Unwinding::Lands(pad) = unwinding { Some(pad.address) } else { None };
                returns.then_some(next).into_iter().chain(pad).collect()
            }
            Exit::TailCall(_) | Exit::Return | Exit::Fault | Exit::Stop(_) => Vec::new(),
        }
    }
}

impl Explorer {
    pub fn new(image: Rc<Image>) -> Explorer {
        let targets = image.slots.keys().filter_map(|&slot| match image.pointer_at(slot)? {
            Reference::Local(to) if image.is_code(to) && !image.is_function(to) => Some(to),
            _ => None,
        });
        let (labels, info) = (targets.collect(), InstructionInfoFactory::new());
        let (handlers, changed_by, cases) = Default::default();
        Explorer { image, info, handlers, changed_by, labels, cases }
    }

    pub fn explore(&mut self, entry: u64) -> (Nodes, Frame) {
        let image = self.image.clone();
        let node = |address, facts| {
            let is_own = image.reference_to(address) == Reference::Local(address);
            let instruction = if is_own { image.decode(address) } else { Instruction::default() };
            Node { instruction, facts, exit: Exit::Fault }
        };
        let mut nodes = Nodes::from([(entry, node(entry, Facts::at_entry()))]);
        let (mut open, mut uses_red_zone) = (BTreeSet::from([entry]), false);
        while let Some(address) = open.pop_first() {
            let own = nodes.get_mut(&address).expect("an open address has a node");
            let offset = own.facts.operand_offset(&own.instruction);
            uses_red_zone |=
                offset.zip(own.facts.stack_pointer()).is_some_and(|(at, top)| at < top);
            // The part of a function that was moved away looks like another, but shares its frame.
            let can_leave = own.facts.stack_pointer().is_none_or(|top| top == 0) && !uses_red_zone;
            own.exit = self.exit_of(address, own, |to| to != entry && can_leave);
            for (to, facts) in self.edges(own) {
                let is_changed = match nodes.get_mut(&to) {
                    Some(known) => known.facts.meet(&facts),
                    None => nodes.insert(to, node(to, facts)).is_none(),
                };
                open.extend(is_changed.then_some(to));
            }
        }
        let frame = Frame::of(&image, &nodes, &mut self.info);
        (nodes, frame)
    }

    fn edges(&mut self, node: &Node) -> Vec<(u64, Facts)> {
        let Node { instruction, facts, exit } = node;
        if let Exit::Call { callee, returns, unwinding } = exit {
            let changed = self.changed_by(*callee);
            let back = returns.then(|| (instruction.next_ip(), facts.after_call(changed, 0)));
            let Unwinding::Lands(pad) = unwinding else { return Vec::from_iter(back) };
            let extent = self.image.extent_at(instruction.ip());
            let popped = extent.map_or(0, |own| own.pushed_arguments_at(instruction.ip()));
            return back
                .into_iter()
                .chain([(pad.address, facts.after_call(changed, popped))])
                .collect();
        }
        let after = facts.after(&self.image, instruction, self.info.info(instruction));
        let mut edges = Vec::from_iter(node.successors().into_iter().map(|to| (to, after.clone())));
        if let (Exit::Branch(_), Mnemonic::Jne) = (exit, instruction.mnemonic()) {
            let before = self.image.decode(instruction.ip().wrapping_sub(COMPARISON_BYTES));
            edges[1].1.note_equal(&before, instruction.ip());
        }
        edges
    }

    fn exit_of(&mut self, address: u64, node: &Node, can_leave_for: impl Fn(u64) -> bool) -> Exit {
        let (image, instruction) = (self.image.clone(), &node.instruction);
        if let Some(what) = &image.refusal {
            return Exit::Stop(what.clone());
        }
        if instruction.is_invalid() {
            return match image.reference_to(address) {
                Reference::Local(_) => Exit::Stop("running what is no instruction".to_owned()),
                other => Exit::TailCall(other),
            };
        }
        if let Some((_, what)) = image.unrelocated.range(address..instruction.next_ip()).next() {
            return Exit::Stop((*what).to_owned());
        }
        let target = instruction.near_branch_target();
        match instruction.flow_control() {
            _ if instruction.is_jmp_short_or_near() => match image.callee_at(target) {
                Reference::Local(to) if to == target => {
                    let leaves = image.is_function(to) && can_leave_for(to);
                    if leaves { Exit::TailCall(Reference::Local(to)) } else { Exit::Jump(to) }
                }
                callee => Exit::TailCall(callee),
            },
            _ if instruction.is_jmp_near_indirect() => match image.callee_in_table(instruction) {
                Some(callee) => Exit::TailCall(callee),
                None => Exit::Computed(self.labels_of(node)),
            },
            _ if instruction.is_call_near() => self.call(node, Some(image.callee_at(target))),
            _ if instruction.is_call_near_indirect() => {
                self.call(node, image.callee_in_table(instruction))
            }
            FlowControl::ConditionalBranch => Exit::Branch(target),
            _ if instruction.code() == iced_x86::Code::Retnq => Exit::Return,
            _ if matches!(
                instruction.mnemonic(),
                Mnemonic::Ud2 | Mnemonic::Int3 | Mnemonic::Hlt
            ) =>
            {
                Exit::Fault
            }
            // What else there is, the translation of the instruction either knows or refuses.
            _ => Exit::Next,
        }
    }
}
