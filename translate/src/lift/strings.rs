//! String instructions. The direction flag is always clear, since setting it stops a run.

use iced_x86::{ConditionCode, Mnemonic as M, Register as Named};

use super::Lifter;
use super::operands::Place;
use crate::ir::{Type, Value, WORD, effect};
use crate::registers::{FLAGS, RAX, RCX, RDI, RSI, Register, Set};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Copy,
    Fill,
    Load,
    Compare,
    Scan,
}

impl Lifter<'_, '_> {
    pub(super) fn string(&self) -> Option<()> {
        let own = self.instruction;
        let (kind, pointers) = match own.mnemonic() {
            M::Movsb | M::Movsw | M::Movsd | M::Movsq => (Kind::Copy, &[RSI, RDI][..]),
            M::Stosb | M::Stosw | M::Stosd | M::Stosq => (Kind::Fill, &[RDI][..]),
            M::Lodsb | M::Lodsw | M::Lodsd | M::Lodsq => (Kind::Load, &[RSI][..]),
            M::Cmpsb | M::Cmpsw | M::Cmpsd | M::Cmpsq => (Kind::Compare, &[RSI, RDI][..]),
            M::Scasb | M::Scasw | M::Scasd | M::Scasq => (Kind::Scan, &[RDI][..]),
            _ => return None,
        };
        (own.segment_prefix() != Named::FS).then_some(())?;
        match own.has_rep_prefix() || own.has_repne_prefix() {
            true => self.repeat(kind, pointers),
            false => self.element(kind, pointers),
        }
    }

    fn element(&self, kind: Kind, pointers: &[Register]) -> Option<()> {
        let size = self.instruction.memory_size().size() as u32;
        let at = |register| Place::Pointer(self.to_pointer(self.read(register)));
        let load = |register| self.load_at(at(register), Type::Int(8 * size));
        match kind {
            Kind::Copy => self.store_at(at(RDI), load(RSI)?)?,
            Kind::Fill => self.store_at(at(RDI), self.low(RAX, 8 * size))?,
            Kind::Load => self.set_low(RAX, load(RSI)?),
            Kind::Compare => _ = self.combine(M::Cmp, load(RSI)?, load(RDI)?)?,
            Kind::Scan => _ = self.combine(M::Cmp, self.low(RAX, 8 * size), load(RDI)?)?,
        }
        for &pointer in pointers {
            self.write(pointer, self.with("add", self.read(pointer), size.into()));
        }
        Some(())
    }

    /// A loop inside the block. The registers that it changes go round it in their variables.
    fn repeat(&self, kind: Kind, pointers: &[Register]) -> Option<()> {
        let compares = matches!(kind, Kind::Compare | Kind::Scan);
        let mut carried = Set::of(pointers) | RCX;
        carried |= if compares { Set::of(&FLAGS) } else { Set::NONE };
        carried |= if kind == Kind::Load { RAX.into() } else { Set::NONE };
        if matches!(kind, Kind::Fill | Kind::Scan) {
            self.write(RAX, self.read(RAX));
        }
        let save = || {
            carried
                .iter()
                .for_each(|own| effect!(self, "store {:#}, ptr %r{}", self.read(own), own.0));
        };
        let fetch = || {
            for own in carried.iter() {
                let (value, ty) = (self.fresh(own.ty()), own.ty());
                effect!(self, "{value} = load {ty}, ptr %r{}", own.0);
                self.write(own, value);
            }
        };
        let (head, body, after) = (self.label(), self.label(), self.label());
        save();
        effect!(self, "br label {head}");
        self.place(head);
        fetch();
        effect!(self, "br {:#}, label {body}, label {after}", self.is("ne", self.read(RCX), 0));
        self.place(body);
        self.element(kind, pointers)?;
        self.write(RCX, self.binary("sub", self.read(RCX), Value::constant(WORD, 1)));
        save();
        if compares {
            let is_while_equal = self.instruction.has_repe_prefix();
            let goes_on =
                self.condition(if is_while_equal { ConditionCode::e } else { ConditionCode::ne })?;
            effect!(self, "br {goes_on:#}, label {head}, label {after}");
        } else {
            effect!(self, "br label {head}");
        }
        self.place(after);
        Some(fetch())
    }
}
