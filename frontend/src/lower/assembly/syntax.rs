//! Parses the text of inline assembly, as LLVM keeps it, in AT&T's syntax or Intel's.

/// Numbered as in machine code. Those from `VIRTUAL` on are the operands' own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Register(pub usize);

impl Register {
    pub const AX: Register = Register(0);
    pub const CX: Register = Register(1);
    pub const DX: Register = Register(2);
    pub const BX: Register = Register(3);
    pub const SP: Register = Register(4);
    pub const VIRTUAL: usize = 16;

    /// With the width that the name stands for.
    pub fn named(name: &str) -> Option<(Register, u32)> {
        const OLD: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
        const BYTES: [&str; 8] = ["al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil"];
        let among = |names: [&str; 8], name: Option<&str>, bits| {
            Some((Register(names.iter().position(|&own| Some(own) == name)?), bits))
        };
        let numbered = || {
            let suffixes = [("d", 32), ("w", 16), ("b", 8), ("", 64)];
            let rest = name.strip_prefix('r')?;
            let (number, bits) =
                suffixes.iter().find_map(|&(end, bits)| Some((rest.strip_suffix(end)?, bits)))?;
            number.parse().ok().filter(|n| (8..16).contains(n)).map(|n| (Register(n), bits))
        };
        (among(OLD, name.strip_prefix('r'), 64))
            .or_else(|| among(OLD, name.strip_prefix('e'), 32))
            .or_else(|| among(OLD, Some(name), 16))
            .or_else(|| among(BYTES, Some(name), 8))
            .or_else(numbered)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Argument {
    /// `$2`, or with a width `${2:k}`.
    Operand(usize, Option<u32>),
    Register(Register, u32),
    Immediate(i64),
    /// `8($2)`
    Indirect(Box<Argument>, i32),
}

#[derive(Debug, PartialEq)]
pub(super) struct Statement {
    pub is_locked: bool,
    pub mnemonic: String,
    /// The destination is last.
    pub arguments: Vec<Argument>,
}

/// Instructions that old assemblers did not know.
const ENCODINGS: [(&[i64], &str); 5] = [
    (&[0x0f, 0xa2], "cpuid"),
    (&[0x0f, 0x31], "rdtsc"),
    (&[0x0f, 0x01, 0xf9], "rdtscp"),
    (&[0x0f, 0x01, 0xd0], "xgetbv"),
    (&[0xf3, 0x90], "pause"),
];

pub(super) fn parse(text: &str, is_intel: bool) -> Option<Vec<Statement>> {
    let text = without_comments(&choose_dialect(text, is_intel)).to_lowercase();
    let mut statements = Vec::new();
    let (mut is_locked, mut is_repeated) = (false, false);
    for mut rest in text.split(['\n', ';']).map(str::trim) {
        while !rest.is_empty() {
            let (word, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            rest = after.trim();
            let (mnemonic, mut arguments) = match word {
                "lock" | "rep" => {
                    *(if word == "lock" { &mut is_locked } else { &mut is_repeated }) = true;
                    continue;
                }
                ".p2align" | ".align" | ".balign" => break,
                ".byte" => {
                    let bytes: Vec<i64> = rest.split(',').map(number).collect::<Option<_>>()?;
                    (ENCODINGS.iter().find(|known| known.0 == bytes)?.1, Vec::new())
                }
                _ => {
                    let parts = rest.split(',').map(str::trim).filter(|part| !part.is_empty());
                    (word, parts.map(|part| argument(part, is_intel)).collect::<Option<_>>()?)
                }
            };
            (!std::mem::take(&mut is_repeated) || mnemonic == "nop").then_some(())?;
            if is_intel {
                arguments.reverse();
            }
            let is_locked = std::mem::take(&mut is_locked);
            statements.push(Statement { is_locked, mnemonic: mnemonic.to_owned(), arguments });
            break;
        }
    }
    (!is_locked && !is_repeated).then_some(statements)
}

/// Text that differs between the two is written `$(att$|intel$)`.
fn choose_dialect(text: &str, is_intel: bool) -> String {
    let mut pieces = text.split("$(");
    let mut chosen = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (choices, after) = piece.split_once("$)").unwrap_or((piece, ""));
        chosen.extend([choices.split("$|").nth(is_intel.into()).unwrap_or_default(), after]);
    }
    chosen
}

fn without_comments(text: &str) -> String {
    let mut pieces = text.split("/*");
    let first = pieces.next().into_iter();
    let text: String = first.chain(pieces.filter_map(|p| Some(p.split_once("*/")?.1))).collect();
    let code = text.lines().flat_map(|line| line.split('#').next()?.split("//").next());
    code.collect::<Vec<_>>().join("\n")
}

fn argument(text: &str, is_intel: bool) -> Option<Argument> {
    if let Some((offset, base)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        let offset = if offset.is_empty() { 0 } else { number(offset)?.try_into().ok()? };
        return Some(Argument::Indirect(Box::new(argument(base.trim(), is_intel)?), offset));
    }
    if let Some(value) = text.strip_prefix("$$").or(is_intel.then_some(text)).and_then(number) {
        return Some(Argument::Immediate(value));
    }
    let Some(operand) = text.strip_prefix('$') else {
        let (register, bits) =
            Register::named(text.strip_prefix('%').or(is_intel.then_some(text))?)?;
        return Some(Argument::Register(register, bits));
    };
    let operand = operand.trim_matches(['{', '}']);
    let (index, modifier) = operand.split_once(':').unwrap_or((operand, ""));
    let bits = match modifier {
        "" => None,
        "k" => Some(32),
        _ => Some(suffix_bits(modifier).filter(|_| modifier != "l")?),
    };
    Some(Argument::Operand(index.parse().ok()?, bits))
}

pub(super) fn suffix_bits(suffix: &str) -> Option<u32> {
    Some(8 << ["b", "w", "l", "q"].iter().position(|&own| own == suffix)?)
}

fn number(text: &str) -> Option<i64> {
    let text = text.trim();
    let digits = text.trim_start_matches('-');
    let (digits, radix) = match digits.strip_prefix("0x") {
        Some(digits) => (digits, 16),
        None => (digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok()? as i64;
    Some(if text.starts_with('-') { magnitude.wrapping_neg() } else { magnitude })
}
