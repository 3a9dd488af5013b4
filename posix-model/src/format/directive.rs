//! The syntax of a format string.

use crate::errno::{EINVAL, EOVERFLOW};
use crate::table::{Result, require};

/// glibc's `NL_ARGMAX`.
const MAX_POSITION: usize = 4096;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Piece<'a> {
    Literal(&'a [u8]),
    Directive(Directive),
}

/// Arguments are numbered from zero, whether the format gives their positions or not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Directive {
    pub flags: Flags,
    pub width: Option<Count>,
    pub precision: Option<Count>,
    pub length: Length,
    pub conversion: u8,
    pub argument: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Flags {
    pub is_left_aligned: bool,
    pub is_zero_padded: bool,
    pub is_alternative: bool,
    pub shows_plus: bool,
    pub shows_space: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Count {
    Fixed(usize),
    InArgument(usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Length {
    Char,
    Short,
    #[default]
    Int,
    Long,
    /// Also `long double`.
    LongLong,
}

impl Length {
    pub fn bits(self) -> u8 {
        match self {
            Length::Char => 8,
            Length::Short => 16,
            Length::Int => 32,
            Length::Long | Length::LongLong => 64,
        }
    }
}

impl Directive {
    pub fn takes_long_double(&self) -> bool {
        self.length == Length::LongLong && b"aAeEfFgG".contains(&self.conversion)
    }
}

pub(super) fn parse(format: &[u8]) -> Result<Vec<Piece<'_>>> {
    let mut parser = Parser { rest: format, next_argument: 0 };
    let mut pieces = Vec::new();
    while !parser.rest.is_empty() {
        pieces.push(match parser.take(b"%") {
            true => Piece::Directive(parser.directive()?),
            false => Piece::Literal(parser.take_while(|byte| byte != b'%')),
        });
    }
    Ok(pieces)
}

struct Parser<'a> {
    rest: &'a [u8],
    next_argument: usize,
}

impl<'a> Parser<'a> {
    fn directive(&mut self) -> Result<Directive> {
        let position = self.position()?;
        let flags = self.take_while(|byte| b"-0#+ 'I".contains(&byte));
        let flags = Flags {
            is_left_aligned: flags.contains(&b'-'),
            is_zero_padded: flags.contains(&b'0'),
            is_alternative: flags.contains(&b'#'),
            shows_plus: flags.contains(&b'+'),
            shows_space: flags.contains(&b' '),
        };
        let width = self.count()?;
        let precision = match self.take(b".") {
            true => self.count()?.or(Some(Count::Fixed(0))),
            false => None,
        };
        let length = self.length();
        let &conversion = self.rest.split_off_first().ok_or(EINVAL)?;
        let argument = (!b"%m".contains(&conversion)).then(|| self.argument(position));
        Ok(Directive { flags, width, precision, length, conversion, argument })
    }

    fn length(&mut self) -> Length {
        const MODIFIERS: [(&[u8], Length); 10] = [
            (b"hh", Length::Char),
            (b"h", Length::Short),
            (b"ll", Length::LongLong),
            (b"L", Length::LongLong),
            (b"q", Length::LongLong),
            (b"l", Length::Long),
            (b"j", Length::Long),
            (b"z", Length::Long),
            (b"Z", Length::Long),
            (b"t", Length::Long),
        ];
        let found = MODIFIERS.iter().find(|(modifier, _)| self.take(modifier));
        found.map_or(Length::Int, |&(_, length)| length)
    }

    fn count(&mut self) -> Result<Option<Count>> {
        if self.take(b"*") {
            let position = self.position()?;
            return Ok(Some(Count::InArgument(self.argument(position))));
        }
        Ok(self.number()?.map(Count::Fixed))
    }

    fn argument(&mut self, position: Option<usize>) -> usize {
        position.unwrap_or_else(|| {
            self.next_argument += 1;
            self.next_argument - 1
        })
    }

    /// A number before a `$`, less one.
    fn position(&mut self) -> Result<Option<usize>> {
        let start = self.rest;
        if let Some(position @ 1..) = self.number()?
            && self.take(b"$")
        {
            require(position <= MAX_POSITION, EOVERFLOW)?;
            return Ok(Some(position - 1));
        }
        self.rest = start;
        Ok(None)
    }

    fn number(&mut self) -> Result<Option<usize>> {
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        let append = |sum: i32, digit: &u8| sum.checked_mul(10)?.checked_add((digit - b'0').into());
        let number = digits.iter().try_fold(0, append).ok_or(EOVERFLOW)?;
        Ok((!digits.is_empty()).then_some(number as usize))
    }

    fn take(&mut self, prefix: &[u8]) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> &'a [u8] {
        let length = self.rest.iter().take_while(|&&byte| accepts(byte)).count();
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_take_their_arguments_before_the_value() {
        let pieces = parse(b"a%-*.*lld").unwrap();
        let directive = Directive {
            flags: Flags { is_left_aligned: true, ..Flags::default() },
            width: Some(Count::InArgument(0)),
            precision: Some(Count::InArgument(1)),
            length: Length::LongLong,
            conversion: b'd',
            argument: Some(2),
        };
        assert_eq!(pieces, [Piece::Literal(b"a"), Piece::Directive(directive)]);
    }

    #[test]
    fn unfinished_and_oversized_directives_are_errors() {
        for format in ["%", "%5", "%.l", "%99999999999d", "%.2147483648f", "%5000$d"] {
            assert!(parse(format.as_bytes()).is_err(), "{format}");
        }
    }
}
