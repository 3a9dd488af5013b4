//! Where a computed jump can go: the cases of a `switch`, or labels whose addresses are taken.
//!
//! These are only candidates. The translation computes the address as the machine does, and then
//! looks for it among them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use iced_x86::Mnemonic;

use super::{Explorer, Fact, Node, whole_register};
use crate::image::{Image, Reference};

/// How far code is taken to reach around a jump, if nothing says where its function ends.
const UNKNOWN_REACH: u64 = 1 << 14;

/// What one pass over the code around a jump shows.
struct Surroundings<'a> {
    image: &'a Image,
    jump: u64,
    range: Range<u64>,
    /// `None` if it is not known where to start decoding.
    starts: Option<BTreeSet<u64>>,
    /// The addresses that it takes.
    taken: BTreeSet<u64>,
}

impl Explorer {
    pub(super) fn labels_of(&mut self, node: &Node) -> Rc<[u64]> {
        let jump = node.instruction.ip();
        let table = match whole_register(&node.instruction, 0).map(|own| node.facts.of(own)) {
            Some(Fact::Case(table)) => Some(table),
            _ => None,
        };
        let (image, labels) = (&*self.image, &self.labels);
        let found = self.cases.entry((jump, table)).or_insert_with(|| {
            let around = Surroundings::of(image, jump);
            let mut found =
                BTreeSet::from_iter(table.iter().flat_map(|&own| around.cases(own.into())));
            if found.is_empty() {
                found.extend(around.taken.iter().flat_map(|&table| around.cases(table)));
                let taken = labels.range(around.range.clone()).chain(&around.taken);
                let own =
                    taken.filter(|&&own| around.range.contains(&own) && !image.is_function(own));
                found.extend(own.filter(|&&label| around.can_go_to(label)));
            }
            found.into_iter().collect()
        });
        found.clone()
    }
}

impl Surroundings<'_> {
    fn of(image: &Image, jump: u64) -> Surroundings<'_> {
        let extent = image.extent_at(jump).map(|extent| extent.range.clone());
        let named = image.symbols.range(..=jump).next_back().map_or(jump, |own| *own.0);
        let guessed = named.max(jump.saturating_sub(UNKNOWN_REACH))..jump + UNKNOWN_REACH;
        let range = extent.clone().unwrap_or(guessed);
        let (mut starts, mut taken) = (BTreeSet::new(), BTreeSet::new());
        for own in image.sweep(range.clone()) {
            starts.insert(own.ip());
            if own.mnemonic() == Mnemonic::Lea && own.is_ip_rel_memory_operand() {
                taken.insert(own.ip_rel_memory_address());
            } else if !own.is_ip_rel_memory_operand() {
                let numbers = own.try_immediate(1).into_iter().chain([own.memory_displacement64()]);
                taken.extend(numbers.filter(|&number| image.may_be_address(number)));
            }
        }
        Surroundings { image, jump, range, starts: extent.and(Some(starts)), taken }
    }

    /// A table does not say how long it is. It ends where the next begins, or stops making sense.
    fn cases(&self, table: u64) -> Vec<u64> {
        let next = self.taken.range(table.saturating_add(1)..).next();
        let is_absolute = self.image.is_fixed && self.image.pointer_at(table).is_some();
        let entries =
            (table..next.copied().unwrap_or(u64::MAX)).step_by(if is_absolute { 8 } else { 4 });
        let targets = entries.map_while(|entry| match self.image.pointer_at(entry) {
            Some(Reference::Local(to)) if is_absolute => Some(to),
            // Hand-written code may keep its table among its variables.
            _ => Some(table.wrapping_add_signed(
                i32::from_le_bytes(*self.image.bytes_from(entry).first_chunk()?).into(),
            )),
        });
        // A case that cannot happen may be given the end of the function, or of a part of it.
        let is_end = |to: u64| {
            self.image.extent_at(to.wrapping_sub(1)).is_some_and(|own| own.range.end == to)
        };
        let plausible = targets.take_while(|&to| to != table && (self.can_go_to(to) || is_end(to)));
        plausible.filter(|&to| self.can_go_to(to)).collect()
    }

    fn can_go_to(&self, to: u64) -> bool {
        let frame_at = |address| self.image.extent_at(address)?.frame_at(address);
        let is_instruction = match (&self.starts, self.image.extent_at(to)) {
            (Some(starts), _) if self.range.contains(&to) => starts.contains(&to),
            (None, _) => self.range.contains(&to),
            // A part that the compiler has moved away.
            (_, Some(other)) => {
                let mut starts = self.image.sweep(other.range.clone()).map(|own| own.ip());
                let is_apart = other.range.start != self.range.end.next_multiple_of(16);
                (is_apart || !other.can_be_called()) && starts.any(|start| start == to)
            }
            (_, None) => false,
        };
        self.image.is_code(to) && is_instruction && frame_at(to) == frame_at(self.jump)
    }
}
