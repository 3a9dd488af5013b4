//! Puts a logged access into words, and why it cannot be found.

use forebode_evidence::report::{Access, Fit, SourceFrame};

use super::{Claim, Target};
use crate::logs::Frame;

const SAME_BUILD: &str = "are these the sources and flags of the logged build?";

pub(super) fn why_elsewhere(claim: &Claim<'_>) -> String {
    let lost = claim.targets.iter().filter(|target| target.fit == Fit::Function);
    format!(
        "not reproduced: the program has nothing like {}; a race on other lines of the same \
         functions showed no harm, but may not be this one; {SAME_BUILD}",
        lost.map(Target::describe).collect::<Vec<_>>().join(" or ")
    )
}

/// Why no run can be steered at a claim that has no place.
pub fn why_unplaced(claim: &Claim<'_>) -> String {
    let warning = claim.warnings[0];
    let lost = claim.targets.iter().filter(|target| target.sites.is_empty());
    let lost =
        lost.min_by_key(|target| (target.fit == Fit::OneSide, target.logged.stack.is_empty()));
    match lost.map(|target| (target, target.own_stack().first())) {
        _ if warning.is_from_other_build => {
            "the executable is another build than the one that wrote the log".to_owned()
        }
        None | Some((_, None)) if warning.is_cut_off => "the entry is cut off".to_owned(),
        None | Some((_, None)) => "the entry has no stack".to_owned(),
        Some((_, Some(frame))) if frame.is_nameless() => {
            "the entry has no symbols; give the executable that wrote it with --executable"
                .to_owned()
        }
        Some((target, _)) if target.frame().is_none() => format!(
            "{} is not in the program's own code: it is in a library, is not among the inputs, or \
             is never called",
            target.describe()
        ),
        Some((target, _)) => format!(
            "the program has nothing like {} that threads could share; {SAME_BUILD}",
            target.describe()
        ),
    }
}

impl Target {
    /// Such as `the write at queue.c:31`.
    pub fn describe(&self) -> String {
        match self.own_stack().first().map(source_frame) {
            Some(frame) if frame.line.is_some() => format!("the {} at {frame}", self.kind()),
            Some(frame) => format!("the {} in {frame}", self.kind()),
            None => "the other access".to_owned(),
        }
    }

    /// The access for a report, with only what the log says.
    pub fn as_logged(&self) -> Access {
        Access {
            kind: self.kind().to_owned(),
            atomic: self.logged.is_atomic,
            thread: self.logged.thread.unwrap_or(0),
            size: self.logged.size.unwrap_or(0),
            stack: self.own_stack().iter().map(source_frame).collect(),
            ..Access::default()
        }
    }

    fn kind(&self) -> &'static str {
        self.logged.writes.map_or("access", |writes| if writes { "write" } else { "read" })
    }
}

fn source_frame(logged: &Frame) -> SourceFrame {
    let address = logged.code.as_ref().map(|code| format!("{}+{:#x}", code.module, code.address));
    let mut frame = SourceFrame::default();
    frame.function = logged.function.clone().or(address).unwrap_or_else(|| "?".to_owned());
    (frame.file, frame.line, frame.column) = (logged.file.clone(), logged.line, logged.column);
    frame
}
