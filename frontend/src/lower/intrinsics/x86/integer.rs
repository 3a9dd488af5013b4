//! SSE operations on vectors of integers.

use forebode_engine::number::{IntOp, Predicate};
use forebode_engine::program::Slot;

use super::{Vector, select};
use crate::lower::emit::Emitter;
use crate::lower::shape::Lanes;

/// The lanes of the result, or `None` if `name` is not one of these.
pub(super) fn lower(
    out: &mut Emitter,
    name: &str,
    arguments: &[Vector],
    result: Lanes,
) -> Option<Vec<Slot>> {
    let operation = name.strip_prefix("sse2.").or(name.strip_prefix("sse.")).unwrap_or(name);
    let (stem, bits) = (operation.split('.').next()?, result.bits);
    let lanes = 0..result.count;
    Some(match (stem, arguments) {
        ("pmovmskb" | "movmsk", &[a]) => vec![signs(out, a)],
        ("packsswb" | "packssdw" | "packuswb", &[a, b]) => {
            let limits = if stem == "packuswb" {
                [0, 255]
            } else {
                [-1 << (bits - 1), (1 << (bits - 1)) - 1]
            };
            a.all().chain(b.all()).map(|lane| narrow(out, lane, bits, limits)).collect()
        }
        ("pavg", &[a, b]) => (lanes.map(|lane| {
            let sum = out.binary(IntOp::Add, 32, a.lane(lane), b.lane(lane));
            let rounded = out.binary_with(IntOp::Add, 32, sum, 1);
            out.binary_with(IntOp::LogicalShiftRight, 32, rounded, 1)
        }))
        .collect(),
        ("pmulh" | "pmulhu", &[a, b]) => (lanes.map(|lane| {
            let product = product(out, [a, b], lane, stem == "pmulh");
            out.binary_with(IntOp::LogicalShiftRight, 32, product, 16)
        }))
        .collect(),
        ("pmadd", &[a, b]) => (lanes.map(|lane| {
            let [low, high] = [0, 1].map(|half| product(out, [a, b], 2 * lane + half, true));
            out.binary(IntOp::Add, 32, low, high)
        }))
        .collect(),
        ("psad", &[a, b]) => lanes.map(|half| distance(out, a, b, 8 * half)).collect(),
        ("psll" | "pslli", &[a, count]) => shift(out, IntOp::ShiftLeft, a, count),
        ("psrl" | "psrli", &[a, count]) => shift(out, IntOp::LogicalShiftRight, a, count),
        ("psra" | "psrai", &[a, count]) => shift(out, IntOp::ArithmeticShiftRight, a, count),
        (_, &[a, indices]) if name == "ssse3.pshuf.b.128" => {
            indices.all().map(|index| look_up(out, a, index)).collect()
        }
        (_, &[a, b, mask]) if name == "sse41.pblendvb" => (lanes.map(|lane| {
            let takes_second = out.compare(Predicate::Less, 8, mask.lane(lane), Slot::ZERO);
            select(out, takes_second, b.lane(lane), a.lane(lane))
        }))
        .collect(),
        (_, &[a, b, halves]) if name == "pclmulqdq" => {
            let [a, b] = [(a, 0x01), (b, 0x10)].map(|(vector, bit)| {
                let chosen = out.binary_with(IntOp::And, 8, halves.first, bit);
                let is_high = out.compare(Predicate::NotEqual, 8, chosen, Slot::ZERO);
                select(out, is_high, vector.lane(1), vector.lane(0))
            });
            carryless_product(out, a, b)
        }
        _ => return None,
    })
}

fn signs(out: &mut Emitter, vector: Vector) -> Slot {
    (0..).zip(vector.all()).fold(Slot::ZERO, |mask, (index, lane)| {
        let sign = out.compare(Predicate::Less, vector.lanes.bits, lane, Slot::ZERO);
        let bit = out.binary_with(IntOp::ShiftLeft, 32, sign, index);
        out.binary(IntOp::Or, 32, mask, bit)
    })
}

/// To `bits`, from a signed lane twice as wide.
fn narrow(out: &mut Emitter, lane: Slot, bits: u32, limits: [i64; 2]) -> Slot {
    let [least, greatest] = limits.map(|limit| out.integer(2 * bits, limit));
    let is_under = out.compare(Predicate::Less, 2 * bits, lane, least);
    let is_over = out.compare(Predicate::Less, 2 * bits, greatest, lane);
    let raised = select(out, is_under, least, lane);
    let clamped = select(out, is_over, greatest, raised);
    out.resize(clamped, 2 * bits, bits, false)
}

/// Of two 16-bit lanes, in 32 bits.
fn product(out: &mut Emitter, factors: [Vector; 2], lane: u32, is_signed: bool) -> Slot {
    let [a, b] = factors.map(|factor| out.resize(factor.lane(lane), 16, 32, is_signed));
    out.binary(IntOp::Mul, 32, a, b)
}

/// The sum of the absolute differences of eight bytes.
fn distance(out: &mut Emitter, a: Vector, b: Vector, start: u32) -> Slot {
    (start..start + 8).fold(Slot::ZERO, |sum, lane| {
        let (a, b) = (a.lane(lane), b.lane(lane));
        let is_below = out.compare(Predicate::Below, 8, a, b);
        let [up, down] = [(b, a), (a, b)].map(|(high, low)| out.binary(IntOp::Sub, 8, high, low));
        let difference = select(out, is_below, up, down);
        out.binary(IntOp::Add, 64, sum, difference)
    })
}

/// The count is a scalar, or the low 64 bits of a vector. Too large a count shifts everything out.
fn shift(out: &mut Emitter, op: IntOp, vector: Vector, count: Vector) -> Vec<Slot> {
    let bits = vector.lanes.bits;
    let offsets = (0..64).step_by(count.lanes.bits as usize);
    let count = offsets.zip(count.all()).fold(Slot::ZERO, |low, (offset, lane)| {
        let part = out.binary_with(IntOp::ShiftLeft, 64, lane, offset);
        out.binary(IntOp::Or, 64, low, part)
    });
    let longest = out.integer(64, i64::from(bits) - 1);
    let fits = out.compare(Predicate::BelowOrEqual, 64, count, longest);
    let count = select(out, fits, count, longest);
    let shifted = vector.all().map(|lane| {
        let shifted = out.binary(op, bits, lane, count);
        if op == IntOp::ArithmeticShiftRight {
            shifted
        } else {
            select(out, fits, shifted, Slot::ZERO)
        }
    });
    shifted.collect()
}

/// Zero if the index has its top bit set.
fn look_up(out: &mut Emitter, table: Vector, index: Slot) -> Slot {
    let index = out.binary_with(IntOp::And, 8, index, 0x8f);
    let (found, is_it) = (out.scratch(1), out.scratch(1));
    (0..).zip(table.all()).fold(Slot::ZERO, |earlier, (number, entry)| {
        let number = out.integer(8, number);
        out.compare_to(is_it, Predicate::Equal, 8, index, number);
        out.select_to(found, 1, is_it, entry, earlier);
        found
    })
}

/// Its low and high words.
fn carryless_product(out: &mut Emitter, a: Slot, b: Slot) -> Vec<Slot> {
    let [low, high, term, part] = [(); 4].map(|()| out.scratch(1));
    [low, high].into_iter().for_each(|word| out.copy(word, Slot::ZERO, 1));
    for bit in 0..64 {
        let [up, down, one] = [bit, 64 - bit, 1].map(|count| out.integer(64, count));
        out.binary_to(term, IntOp::LogicalShiftRight, 64, b, up);
        out.binary_to(term, IntOp::And, 64, term, one);
        out.binary_to(term, IntOp::Mul, 64, term, a);
        out.binary_to(part, IntOp::ShiftLeft, 64, term, up);
        out.binary_to(low, IntOp::Xor, 64, low, part);
        if bit > 0 {
            out.binary_to(part, IntOp::LogicalShiftRight, 64, term, down);
            out.binary_to(high, IntOp::Xor, 64, high, part);
        }
    }
    vec![low, high]
}
