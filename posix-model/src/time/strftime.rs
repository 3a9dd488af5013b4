//! The formats of `strftime`, in the C locale.

use super::date::Date;
use crate::format::check_length;
use crate::table::{Result, not_modelled};

const WEEKDAYS: &str = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday";
const MONTHS: &str =
    "January February March April May June July August September October November December";

#[derive(Default)]
pub(super) struct Zone {
    /// In seconds east of Greenwich.
    pub offset: i64,
    pub name: Vec<u8>,
}

enum Piece<'a> {
    Literal(u8),
    Conversion { flags: &'a [u8], letter: u8 },
}

fn pieces(mut format: &[u8]) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let &first = format.split_off_first()?;
        let count = format.iter().take_while(|byte| b"_-0^EO".contains(byte)).count();
        let Some(&letter) = format.get(count).filter(|_| first == b'%') else {
            return Some(Piece::Literal(first));
        };
        Some(Piece::Conversion { flags: &format.split_off(..=count)?[..count], letter })
    })
}

pub(super) fn uses(format: &[u8], wanted: u8) -> bool {
    pieces(format)
        .any(|piece| matches!(piece, Piece::Conversion { letter, .. } if letter == wanted))
}

pub(super) fn spell(format: &[u8], date: &Date, zone: &Zone) -> Result<Vec<u8>> {
    spell_until(u64::MAX, format, date, zone)
}

/// Stops once the text has at least `enough` bytes.
pub(super) fn spell_until(enough: u64, format: &[u8], date: &Date, zone: &Zone) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    for piece in pieces(format) {
        if text.len() as u64 >= enough {
            break;
        }
        match piece {
            Piece::Literal(byte) => text.push(byte),
            Piece::Conversion { flags, letter } => {
                let mut field = convert(letter, flags, date, zone)?;
                if flags.contains(&b'^') {
                    field.make_ascii_uppercase();
                }
                check_length(text.len() + field.len())?;
                text.append(&mut field);
            }
        }
    }
    Ok(text)
}

fn convert(letter: u8, flags: &[u8], date: &Date, zone: &Zone) -> Result<Vec<u8>> {
    let number = |value: i64, width: usize, padding: u8| {
        let padding = flags.iter().rfind(|flag| b"_-0".contains(flag)).unwrap_or(&padding);
        Vec::from(match padding {
            b'0' => format!("{value:0width$}"),
            b'_' => format!("{value:width$}"),
            _ => value.to_string(),
        })
    };
    let name = |names: &str, index: i64, length: usize| {
        names.split(' ').nth(index as usize).unwrap_or("?").bytes().take(length).collect()
    };
    let hour_of_twelve = (date.hour + 11) % 12 + 1;
    let days_since_monday = (date.weekday + 6) % 7;
    Ok(match letter {
        b'a' => name(WEEKDAYS, date.weekday, 3),
        b'A' => name(WEEKDAYS, date.weekday, usize::MAX),
        b'b' | b'h' => name(MONTHS, date.month, 3),
        b'B' => name(MONTHS, date.month, usize::MAX),
        b'p' => name("AM PM", (date.hour > 11).into(), 2),
        b'P' => name("am pm", (date.hour > 11).into(), 2),
        b'C' => number(date.year.div_euclid(100), 2, b'0'),
        b'd' => number(date.day, 2, b'0'),
        b'e' => number(date.day, 2, b'_'),
        b'g' => number(date.iso_week().0.rem_euclid(100), 2, b'0'),
        b'G' => number(date.iso_week().0, 1, b'0'),
        b'H' => number(date.hour, 2, b'0'),
        b'I' => number(hour_of_twelve, 2, b'0'),
        b'j' => number(date.day_of_year + 1, 3, b'0'),
        b'k' => number(date.hour, 2, b'_'),
        b'l' => number(hour_of_twelve, 2, b'_'),
        b'm' => number(date.month + 1, 2, b'0'),
        b'M' => number(date.minute, 2, b'0'),
        b's' => number(date.seconds(), 1, b'0'),
        b'S' => number(date.second, 2, b'0'),
        b'u' => number(days_since_monday + 1, 1, b'0'),
        b'U' => number((date.day_of_year + 7 - date.weekday) / 7, 2, b'0'),
        b'V' => number(date.iso_week().1, 2, b'0'),
        b'w' => number(date.weekday, 1, b'0'),
        b'W' => number((date.day_of_year + 7 - days_since_monday) / 7, 2, b'0'),
        b'y' => number(date.year.rem_euclid(100), 2, b'0'),
        b'Y' => number(date.year, 1, b'0'),
        b'z' => format!("{:+05}", zone.offset / 3600 * 100 + zone.offset / 60 % 60).into(),
        b'Z' => zone.name.clone(),
        b'c' => spell(b"%a %b %e %T %Y", date, zone)?,
        b'D' | b'x' => spell(b"%m/%d/%y", date, zone)?,
        b'F' => spell(b"%Y-%m-%d", date, zone)?,
        b'r' => spell(b"%I:%M:%S %p", date, zone)?,
        b'R' => spell(b"%H:%M", date, zone)?,
        b'T' | b'X' => spell(b"%H:%M:%S", date, zone)?,
        b'n' => vec![b'\n'],
        b't' => vec![b'\t'],
        b'%' => vec![b'%'],
        _ => return Err(not_modelled(format!("`%{}` in `strftime`", letter.escape_ascii()))),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_spelled_once_the_buffer_is_full() {
        let zone = Zone { offset: 0, name: b"UTC".to_vec() };
        let text = spell_until(4, &b"%Z".repeat(1000), &Date::at(0), &zone);
        assert_eq!(text.ok(), Some(b"UTCUTC".to_vec()));
    }
}
