//! Says why a logged race was not found.

use super::{Apart, Pursuit};
use crate::Claim;
use crate::logs::Tool;
use crate::matching::why_unplaced;
use crate::sight::Sight;

const ADVICE: &str =
    "give the arguments, input and clients of the logged run, or a higher --effort";

/// For an entry whose lines hold accesses that do not race, in functions that do.
pub const RACING_NEARBY: &str = "not reproduced: the accesses on the logged lines do not \
    race, but their functions still do; that race showed no harm, and an edit may have moved the \
    logged one there";

/// For accesses that were made and were no race. `is_sure` if the search left nothing undone.
pub fn why_apart(
    claim: &Claim<'_>,
    pursuit: &Pursuit,
    apart: &Apart,
    is_sure: bool,
    is_false_alarm: bool,
) -> String {
    let (tool, search) = (claim.tool(), extent(pursuit));
    let fact = apart.describe();
    let is_unmeasured = apart.cause.as_ref().is_some_and(|cause| cause.sight == Sight::Unmeasured);
    match (is_false_alarm, is_sure) {
        _ if claim.is_use_after_free() => format!(
            "not reproduced as a race: {fact}; a use after free that needs no race is among the failures"
        ),
        (true, _) if tool == Tool::Unnamed => format!("{fact}; they never raced in {search}"),
        (true, _) => {
            format!("{fact}, which {} can miss; they never raced in {search}", tool.name())
        }
        (false, true) if is_unmeasured => format!(
            "not reproduced: in {search}, {fact}; it is not known whether {} sees that, so this \
             may be a false alarm, or the logged run had another input or other sources",
            tool.name()
        ),
        (false, true) => format!(
            "not reproduced: in {search}, {fact}; {} sees that, so the logged run may have had \
             another input or other sources",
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
pub fn why_missing(claim: &Claim<'_>, pursuit: &Pursuit, obstacle: Option<&str>) -> String {
    if !claim.has_place() {
        return format!("not reproduced: {}", why_unplaced(claim));
    }
    let is_reached = pursuit.reached.each_ref().map(|sites| !sites.is_empty());
    let is_placed = claim.targets.each_ref().map(|target| !target.sites.is_empty());
    // The side of which most is known comes first.
    let first = usize::from((is_reached[1], is_placed[1]) > (is_reached[0], is_placed[0]));
    let [one, other] = [first, 1 - first].map(|side| claim.targets[side].describe());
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

fn extent(Pursuit { runs, inputs, .. }: &Pursuit) -> String {
    let plural = |count: u64| if count == 1 { "" } else { "s" };
    format!("{runs} directed run{} with {inputs} input{}", plural(*runs), plural(*inputs as u64))
}
