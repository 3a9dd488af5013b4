//! Coverage as two strings, so that it takes two lines of a report however large the program is.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Coverage, Function, Spot};

/// Words of hexadecimal numbers, in which each spot has four digits.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    /// `FUNCTION+REACHED-MISSED`, or only `FUNCTION` for one that was not entered.
    functions: String,
    /// `FRAME=SPOT`.
    findings: String,
}

impl From<Coverage> for Stored {
    fn from(Coverage { functions, findings }: Coverage) -> Stored {
        let row = |spots: &BTreeSet<Spot>| -> String {
            spots.iter().map(|spot| hex::encode(spot.to_be_bytes())).collect()
        };
        let functions = functions.iter().map(|(key, own)| match own.was_entered() {
            true => format!("{key:x}+{}-{}", row(&own.reached), row(&own.missed)),
            false => format!("{key:x}"),
        });
        let findings = findings.iter().map(|(frame, spot)| format!("{frame:x}={spot:04x}"));
        Stored {
            functions: Vec::from_iter(functions).join(" "),
            findings: Vec::from_iter(findings).join(" "),
        }
    }
}

impl TryFrom<Stored> for Coverage {
    type Error = &'static str;

    fn try_from(Stored { functions, findings }: Stored) -> Result<Coverage, Self::Error> {
        let key = |text| u32::from_str_radix(text, 16).ok();
        let spots = |row: &str| {
            let bytes = hex::decode(row).ok().filter(|bytes| bytes.len() % 2 == 0)?;
            Some(bytes.as_chunks().0.iter().copied().map(Spot::from_be_bytes).collect())
        };
        let functions = functions.split_whitespace().map(|word| {
            let (name, rows) = word.split_once('+').unwrap_or((word, "-"));
            let (reached, missed) = rows.split_once('-')?;
            Some((key(name)?, Function { reached: spots(reached)?, missed: spots(missed)? }))
        });
        let findings = findings.split_whitespace().map(|word| {
            let (frame, spot) = word.split_once('=')?;
            Some((key(frame)?, Spot::from_str_radix(spot, 16).ok()?))
        });
        let both = functions.collect::<Option<_>>().zip(findings.collect::<Option<_>>());
        let (functions, findings) = both.ok_or("its `coverage` is damaged")?;
        Ok(Coverage { functions, findings })
    }
}
