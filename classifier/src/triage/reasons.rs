//! Says why a logged race was not found.

use forebode_detector::logs::{Frame, Tool};

use super::pursuit::Apart;
use super::target::Target;
use super::{Claim, Pursuit};
use crate::report::{Fit, SourceFrame};

const ADVICE: &str =
    "give the arguments, input and clients of the logged run, or a higher --effort";
const SAME_BUILD: &str = "are these the sources and flags of the logged build?";

/// For accesses that were made and were no race. `is_sure` if the search left nothing undone.
pub(super) fn why_apart(
    claim: &Claim<'_>,
    pursuit: &Pursuit,
    apart: &Apart,
    is_sure: bool,
    is_false_alarm: bool,
) -> String {
    let (tool, search) = (claim.tool(), extent(pursuit));
    let fact = match &apart.cause {
        Some(cause) => format!("the accesses are ordered by {}", cause.description),
        None => "both accesses are atomic".to_owned(),
    };
    match (is_false_alarm, is_sure) {
        _ if claim.is_use_after_free() => format!(
            "not reproduced as a race: {fact}; a use after free that needs no race is among the failures"
        ),
        (true, _) if tool == Tool::Unnamed => format!("{fact}; they never raced in {search}"),
        (true, _) => {
            format!("{fact}, which {} can miss; they never raced in {search}", tool.name())
        }
        (false, true) => format!(
            "not reproduced: in {search}, {fact}; {} understands that, so the logged run \
             had another input or other sources",
            tool.name()
        ),
        (false, false) => {
            format!(
                "not reproduced: in {search}, {fact}, but not all of the code was tried; {ADVICE}"
            )
        }
    }
}

/// `obstacle` is what has kept runs from their end.
pub(super) fn why_missing(claim: &Claim<'_>, pursuit: &Pursuit, obstacle: Option<&str>) -> String {
    if !claim.has_place() {
        return format!("not reproduced: {}", why_unplaced(claim));
    }
    let is_reached = pursuit.reached.each_ref().map(|sites| !sites.is_empty());
    let is_placed = claim.targets.each_ref().map(|target| !target.sites.is_empty());
    // The side of which most is known comes first.
    let first = usize::from((is_reached[1], is_placed[1]) > (is_reached[0], is_placed[0]));
    let [one, other] = [first, 1 - first].map(|side| describe(&claim.targets[side]));
    let search = extent(pursuit);
    let reach = match (is_reached[first], is_reached[1 - first], is_placed[1 - first]) {
        _ if pursuit.has_met => "a run had the two accesses, but could not be repeated".to_owned(),
        (true, true, _) => format!(
            "{one} and {other} were reached in {search}, but never by two threads on the same memory"
        ),
        (true, false, true) => format!("{one} was reached in {search}, but not {other}"),
        (true, false, false) => format!(
            "{one} was reached in {search} and had no such race, and the log does not place {other} \
             in this program"
        ),
        (false, _, true) => format!("neither {one} nor {other} was reached in {search}"),
        (false, _, false) => format!("{one} was not reached in {search}"),
    };
    format!("not reproduced: {reach}; {}", obstacle.unwrap_or(ADVICE))
}

pub(super) fn why_elsewhere(claim: &Claim<'_>) -> String {
    let lost = claim.targets.iter().filter(|target| target.fit == Fit::Function);
    format!(
        "not reproduced: the program has nothing like {}; a race on other lines of the same \
         functions showed no harm, but may not be this one; {SAME_BUILD}",
        lost.map(describe).collect::<Vec<_>>().join(" or ")
    )
}

fn why_unplaced(claim: &Claim<'_>) -> String {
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
            describe(target)
        ),
        Some((target, _)) => format!(
            "the program has nothing like {} that threads could share; {SAME_BUILD}",
            describe(target)
        ),
    }
}

fn extent(Pursuit { runs, inputs, .. }: &Pursuit) -> String {
    let plural = |count: u64| if count == 1 { "" } else { "s" };
    format!("{runs} directed run{} with {inputs} input{}", plural(*runs), plural(*inputs as u64))
}

fn describe(target: &Target) -> String {
    match target.own_stack().first().map(source_frame) {
        Some(frame) if frame.line.is_some() => format!("the {} at {frame}", kind(target)),
        Some(frame) => format!("the {} in {frame}", kind(target)),
        None => "the other access".to_owned(),
    }
}

pub(super) fn kind(target: &Target) -> &'static str {
    target.logged.writes.map_or("access", |writes| if writes { "write" } else { "read" })
}

pub(super) fn source_frame(logged: &Frame) -> SourceFrame {
    let address = logged.code.as_ref().map(|code| format!("{}+{:#x}", code.module, code.address));
    let mut frame = SourceFrame::default();
    frame.function = logged.function.clone().or(address).unwrap_or_else(|| "?".to_owned());
    (frame.file, frame.line, frame.column) = (logged.file.clone(), logged.line, logged.column);
    frame
}
