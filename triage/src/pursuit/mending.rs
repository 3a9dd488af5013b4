//! Decides whether a logged race has been mended.
//!
//! A race also vanishes when its code is not run, or when a lock is skipped only under the logged
//! input. So an entry is resolved only if steered runs made both accesses on the same memory, none
//! of them raced or lost an update, and nothing that the log may mean was left untried.

use std::collections::BTreeSet;

use forebode_detector::Reached;
use forebode_engine::Program;
use forebode_engine::program::{Op, Site};
use forebode_search::Lab;

use super::{Apart, Pursuit};
use crate::{Claim, Scope};

/// What runs have shown of a claim whose lines are not trusted.
pub enum Mending<'a> {
    /// The accesses are ordered or atomic now.
    Resolved(Box<Resolution>),
    /// The accesses still race. The claim is the looser one that found them.
    Racing(Box<Claim<'a>>),
    /// They are ordered or atomic, but this speaks against calling the entry resolved.
    Doubtful(String),
    /// No run made both on the same memory.
    Unmet,
}

/// The grounds on which an entry is called resolved.
pub struct Resolution {
    /// The accesses that are most like the log's.
    pub apart: Apart,
    /// Whether the log is known to be of other sources.
    pub shows_edit: bool,
    /// Whether the accesses are known to be on the very member that the log gives.
    pub is_on_member: bool,
    /// How many were steered at them.
    pub runs: u64,
    /// Reservations for the report.
    pub notes: Vec<String>,
}

impl<'a> Mending<'a> {
    /// `reached` has all code that the analysis has run.
    pub fn of(lab: &mut Lab<'_>, claim: &Claim<'a>, reached: &Reached, allowance: u64) -> Self {
        let program = lab.scenario.program();
        for scope in Scope::ALL {
            let Some(loose) = claim.after_edit(program, scope) else { continue };
            let mut pursuit = Pursuit::new();
            pursuit.search(lab, &loose, lab.notes.cost + allowance);
            if pursuit.has_raced {
                return Mending::Racing(Box::new(loose));
            }
            if let Some(apart) = pursuit.closest(lab, &loose) {
                return Mending::judge(program, claim, (apart, &pursuit, scope), reached);
            }
        }
        Mending::Unmet
    }

    fn judge(
        program: &Program,
        claim: &Claim<'_>,
        (apart, pursuit, scope): (Apart, &Pursuit, Scope),
        reached: &Reached,
    ) -> Self {
        let accesses = apart.sides.each_ref().map(|side| side.access);
        let (fact, shows_edit) = (apart.describe(), claim.shows_edit(program, accesses));
        if let Some(lost) = pursuit.lost_updates.first() {
            return Mending::Doubtful(format!(
                "the race is gone, but not the bug: {fact}, yet {lost}"
            ));
        }
        let is_reached = |site| reached.contains(site) || pursuit.executed.contains(&site);
        if let Some(gap) = claim.untried(program, accesses, is_reached) {
            return Mending::Doubtful(format!(
                "{fact}, but {gap}, which the log may mean; give the program input that reaches it"
            ));
        }
        let bypass = avoidable_gate(program, &apart).map(|site| {
            format!("some paths skip the synchronisation at {}", program.source_frame(site))
        });
        match bypass {
            Some(bypass) if !shows_edit => Mending::Doubtful(format!(
                "{fact}, but {bypass}, and the sources show no edit; the logged run may have had \
                 another input"
            )),
            _ => {
                let notes = Vec::from_iter(bypass.map(|own| own + "; no run that was tried did"));
                let (is_on_member, runs) = (scope == Scope::Member, pursuit.runs);
                Mending::Resolved(Box::new(Resolution {
                    apart,
                    shows_edit,
                    is_on_member,
                    runs,
                    notes,
                }))
            }
        }
    }
}

/// A step that orders the accesses, and that the code can get around on its way to them.
fn avoidable_gate(program: &Program, Apart { sides, cause, .. }: &Apart) -> Option<Site> {
    let mut gates = Vec::new();
    for (side, other) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
        let common = side.locks.iter().filter(|own| other.locks.iter().any(|it| it.0 == own.0));
        gates.extend(common.map(|lock| (lock.1, side)));
    }
    if gates.is_empty() {
        let waits = cause.iter().filter_map(|cause| cause.wait);
        let own = waits.filter(|wait| wait.thread == sides[1].access.actor.thread);
        gates.extend(own.map(|wait| (wait.site, &sides[1])));
    }
    let avoidable = gates.into_iter().find(|(gate, side)| can_avoid(program, *gate, &side.stack));
    avoidable.map(|(gate, _)| gate)
}

/// Whether the gate's function can get to its site in `stack`, or else return, without passing it.
fn can_avoid(program: &Program, gate: Site, stack: &[Site]) -> bool {
    let code = &program.function_at(gate).code;
    let goal = stack.iter().find(|site| code.contains(&site.0));
    let is_goal =
        |site| goal.map_or(matches!(program.op(site), Op::Return { .. }), |&it| it == site);
    let (mut seen, mut open) = (BTreeSet::from([gate]), vec![Site(code.start)]);
    while let Some(site) = open.pop() {
        if !code.contains(&site.0) || !seen.insert(site) {
            continue;
        } else if is_goal(site) {
            return true;
        }
        let next = Site(site.0 + 1);
        open.extend(program.op(site).targets(next).unwrap_or_else(|| vec![next]));
    }
    false
}
