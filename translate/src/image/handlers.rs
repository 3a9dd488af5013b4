//! Reads a function's table of exception handlers, which the Itanium ABI calls its LSDA.

use std::ops::Range;

use addr2line::gimli::{EndianSlice, LittleEndian, Reader};

use super::{Extent, Image, Reference};

const OMITTED: u8 = 0xff;
const IS_INDIRECT: u8 = 0x80;
const IS_RELATIVE: u8 = 0x10;
/// A damaged chain of actions may be a circle.
const MAX_ACTIONS: usize = 1 << 10;

/// The calls that an exception may leave, each range with its landing pad if it has one.
pub(crate) struct Handlers(Vec<(Range<u64>, Option<Pad>)>);

#[derive(Clone, Debug)]
pub(crate) struct Pad {
    pub address: u64,
    /// Each with the number by which the pad knows it.
    pub actions: Vec<(i64, Action)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    CleanUp,
    /// `None` catches all.
    Catch(Option<Reference>),
    /// Catches all but these types.
    Allow(Vec<Reference>),
}

struct Cursor<'a> {
    image: &'a Image,
    address: u64,
}

/// The end of the list of types, and how its entries are encoded.
type Types = Option<(u64, u8)>;

impl Handlers {
    /// `None` if the table is damaged, or in a form that no compiler of ours writes.
    pub fn read(image: &Image, extent: &Extent, table: u64) -> Option<Handlers> {
        let (start, mut cursor) = (extent.range.start, Cursor { image, address: table });
        let pads = match cursor.byte()? {
            OMITTED => start,
            encoding => cursor.encoded(encoding)?,
        };
        let types = match cursor.byte()? {
            OMITTED => None,
            encoding => Some((cursor.unsigned()?.wrapping_add(cursor.address), encoding)),
        };
        let encoding = cursor.byte()?;
        let actions = cursor.unsigned()?.checked_add(cursor.address)?;
        let mut calls = Vec::new();
        while cursor.address < actions {
            let first = start.wrapping_add(cursor.encoded(encoding)?);
            let range = first..first.wrapping_add(cursor.encoded(encoding)?);
            let (pad, action) = (cursor.encoded(encoding)?, cursor.unsigned()?);
            let actions = match action {
                0 => vec![(0, Action::CleanUp)],
                _ => Cursor { image, address: actions.wrapping_add(action - 1) }.actions(types)?,
            };
            calls.push((
                range,
                (pad != 0).then(|| Pad { address: pads.wrapping_add(pad), actions }),
            ));
        }
        Some(Handlers(calls))
    }

    /// `None` if the table does not list the call.
    pub fn of_call(&self, address: u64) -> Option<Option<&Pad>> {
        self.0.iter().find(|own| own.0.contains(&address)).map(|own| own.1.as_ref())
    }
}

impl<'a> Cursor<'a> {
    fn take<T, E>(
        &mut self,
        read: impl FnOnce(&mut EndianSlice<'a, LittleEndian>) -> Result<T, E>,
    ) -> Option<T> {
        let mut rest = EndianSlice::new(self.image.bytes_from(self.address), LittleEndian);
        let before = rest.len();
        let value = read(&mut rest).ok()?;
        self.address += (before - rest.len()) as u64;
        Some(value)
    }

    fn byte(&mut self) -> Option<u8> {
        self.take(Reader::read_u8)
    }

    fn unsigned(&mut self) -> Option<u64> {
        self.take(Reader::read_uleb128)
    }

    fn encoded(&mut self, encoding: u8) -> Option<u64> {
        let place = self.address;
        let number = match encoding & 0x0f {
            0x01 => self.unsigned()?,
            0x03 => self.take(Reader::read_u32)?.into(),
            0x0b => self.take(Reader::read_i32)? as u64,
            _ => return None,
        };
        let is_relative = encoding & IS_RELATIVE != 0 && number != 0;
        Some(if is_relative { place.wrapping_add(number) } else { number })
    }

    fn type_numbered(&self, number: u64, types: Types) -> Option<Option<Reference>> {
        let (end, encoding) = types?;
        let mut entry =
            Cursor { image: self.image, address: end.wrapping_sub(number.wrapping_mul(4)) };
        Some(match entry.encoded(encoding)? {
            0 => None,
            slot if encoding & IS_INDIRECT != 0 => Some(self.image.pointer_at(slot)?),
            address => Some(self.image.reference_to(address)),
        })
    }

    fn actions(mut self, types: Types) -> Option<Vec<(i64, Action)>> {
        let mut actions = Vec::new();
        while actions.len() < MAX_ACTIONS {
            let number = self.take(Reader::read_sleb128)?;
            let action = match number {
                0 => Action::CleanUp,
                1.. => Action::Catch(self.type_numbered(number as u64, types)?),
                _ => {
                    let address = types?.0.wrapping_add(!number as u64);
                    let (mut list, mut allowed) = (Cursor { address, ..self }, Vec::new());
                    while let number @ 1.. = list.unsigned()? {
                        allowed.push(self.type_numbered(number, types)??);
                    }
                    Action::Allow(allowed)
                }
            };
            actions.push((number, action));
            let place = self.address;
            match self.take(Reader::read_sleb128)? {
                0 => return Some(actions),
                distance => self.address = place.wrapping_add_signed(distance),
            }
        }
        None
    }
}
