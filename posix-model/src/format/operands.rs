//! Finds the strings that a call of the `printf` family is going to read.

use forebode_engine::Call;

use super::arguments::Arguments::{self, InList, Inline};
use super::directive::{self, Length, Piece};
use super::render::Field;
use crate::call_ext::{CallExt, NO_LIMIT};
use crate::table::Result;

/// Where a function finds its format, and the values for it.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    argument: usize,
    values: Arguments,
}

impl Format {
    pub fn of(function: &str) -> Option<Format> {
        let (plain, values) =
            function.strip_prefix('v').map_or((function, Inline), |own| (own, InList));
        let argument = match plain {
            "printf" | "warn" | "warnx" => 0,
            "fprintf" | "dprintf" | "sprintf" | "asprintf" | "syslog" | "err" | "errx" => 1,
            "snprintf" => 2,
            _ => return None,
        };
        Some(Format { argument, values })
    }

    /// The address of each, and the most that is read of it. A format that asks for none is itself one.
    pub fn strings(self, call: &mut Call<'_>) -> Result<Vec<(u64, u64)>> {
        let source = call.text(self.argument)?;
        let pieces = directive::parse(&source)?;
        let values = self.values.look_ahead(call, self.argument + 1, &pieces)?;
        let mut strings = Vec::new();
        for piece in &pieces {
            if let Piece::Directive(directive) = piece
                && directive.conversion == b's'
                && directive.length != Length::Long
                && let Some(index) = directive.argument
            {
                let limit = Field::resolve(call, directive, &values).precision;
                let limit = limit.map_or(NO_LIMIT, |limit| limit as u64);
                strings.push((call.pin(&values[index].value), limit));
            }
        }
        if strings.is_empty() {
            strings.push((call.word(self.argument), NO_LIMIT));
        }
        Ok(strings)
    }
}
