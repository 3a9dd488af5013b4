//! Turns the sites that runs have reached into spots, which survive edits elsewhere in the source.

use std::collections::{BTreeMap, BTreeSet};

use forebode_detector::Reached;
use forebode_engine::program::{FileId, Op, Site, demangle};

use super::{Coverage, Function, Spot, frame_key, hash};
use crate::Subject;
use crate::report::SourceFrame;

/// How many bytes of its line, on either side and blanks aside, tell a spot from others.
const CONTEXT: usize = 24;

/// In the order of the source. Inlining and unrolling give one position many sites.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Position {
    Source { file: FileId, line: u32, column: u32 },
    Unknown(Site),
}

impl Coverage {
    /// `findings` are the places of the report that this is for.
    pub fn measure<'a>(
        subject: &Subject,
        reached: &Reached,
        findings: impl Iterator<Item = &'a SourceFrame>,
    ) -> Coverage {
        let wanted: BTreeSet<_> =
            findings.map(|at| (at.function.as_str(), at.line, at.column.unwrap_or(0))).collect();
        let files = subject.program().debug.files.iter();
        let sources: Vec<Vec<&str>> =
            files.map(|file| subject.source(&file.path).unwrap_or("").lines().collect()).collect();

        let mut coverage = Coverage::default();
        for (name, positions) in positions_by_function(subject, reached) {
            let (mut function, mut repeats) = (Function::default(), BTreeMap::new());
            for (position, is_reached) in positions {
                let (text, line, column) = match position {
                    Position::Source { file, line, column } => {
                        let text = sources[file.index()].get(line as usize - 1);
                        (context(text.copied(), column), Some(line), column)
                    }
                    Position::Unknown(_) => (Vec::new(), None, 0),
                };
                let count: &mut u32 = repeats.entry(text.clone()).or_default();
                *count += 1;
                let spot = hash([&text[..], &count.to_le_bytes()].concat()) as Spot;
                if is_reached { &mut function.reached } else { &mut function.missed }.insert(spot);
                if let Some(line) = line.filter(|_| wanted.contains(&(&name, line, column))) {
                    coverage.findings.insert(frame_key(&name, line, column), spot);
                }
            }
            let kept = if function.was_entered() { function } else { Function::default() };
            coverage.functions.insert(hash(&name), kept);
        }
        coverage
    }
}

/// For each of the program's own functions, by the name that stacks give it, whether each position
/// of an access or a call was reached.
fn positions_by_function(
    subject: &Subject,
    reached: &Reached,
) -> BTreeMap<String, BTreeMap<Position, bool>> {
    let program = subject.program();
    let own = program.functions.iter().filter(|function| function.is_own());
    let sites = own.flat_map(|function| function.code.clone().map(Site));
    let mut by_symbol: BTreeMap<&str, Vec<(Position, Site)>> = BTreeMap::new();
    for site in sites.filter(|&site| is_spot(program.op(site))) {
        let at = program.location(site).map(|at| (at, &program.debug.scopes[at.scope.index()]));
        let symbol =
            at.map_or_else(|| &program.function_at(site).name, |(_, scope)| &scope.function);
        let position = match at {
            Some((at, scope)) if at.line != 0 => {
                Position::Source { file: scope.file, line: at.line, column: at.column }
            }
            _ => Position::Unknown(site),
        };
        by_symbol.entry(symbol).or_default().push((position, site));
    }
    let mut functions: BTreeMap<String, BTreeMap<Position, bool>> = BTreeMap::new();
    for (symbol, sites) in by_symbol {
        let positions = functions.entry(demangle(symbol)).or_default();
        for (position, site) in sites {
            *positions.entry(position).or_default() |= reached.contains(site);
        }
    }
    functions
}

fn is_spot(op: &Op) -> bool {
    use Op::*;
    matches!(
        op,
        Load { .. } | Store { .. } | LoadWide { .. } | StoreWide { .. } | Atomic(_) | Call(_)
    )
}

/// The text on both sides of a column. Without the source, the column itself must do.
fn context(line: Option<&str>, column: u32) -> Vec<u8> {
    let Some(line) = line else { return column.to_le_bytes().into() };
    let (before, after) =
        line.as_bytes().split_at(line.len().min(column.saturating_sub(1) as usize));
    let is_ink = |byte: &&u8| !byte.is_ascii_whitespace();
    let before = before.iter().rev().filter(is_ink).take(CONTEXT);
    before.chain(b"\n").chain(after.iter().filter(is_ink).take(CONTEXT)).copied().collect()
}
