//! Where in this program one side of a logged race can be.

use std::collections::BTreeSet;

use forebode_engine::program::{Callee, Op, Site};
use forebode_engine::{AccessKind, Program};
use forebode_evidence::Side;
use forebode_evidence::report::Fit;

use super::atlas::Atlas;
use super::names::{family, identifier};
use crate::logs::{self, Frame};

/// Compilers turn these into loads and stores, and the other way round.
const BUILT_IN: [&str; 3] = ["memcpy", "memset", "memcmp"];

/// One access of an entry, and the instructions that it may be.
#[derive(Clone, Debug)]
pub struct Target {
    /// What the entry says of it.
    pub logged: logs::Side,
    /// The index in its stack of the innermost frame that is the program's own.
    own: Option<usize>,
    /// How closely `sites` could be narrowed down.
    pub fit: Fit,
    /// Empty if the log does not say where it is, or the program has no such place.
    pub sites: BTreeSet<Site>,
    /// The family of the library function that makes the access.
    callee: Option<String>,
    /// The identifier of the function that called the own frame's, if the program has it.
    pub(super) caller: Option<String>,
}

impl Target {
    /// Lines are not trusted if they are known to be `stale`.
    pub(super) fn new(atlas: &Atlas<'_>, logged: &logs::Side, is_stale: bool) -> Target {
        let own = atlas.own_frame(&logged.stack);
        let callee = match own {
            Some(own) => logged.stack[..own].iter().rev().find_map(|f| f.function.as_deref()),
            None => logged.stack.first().and_then(|top| top.function.as_deref()),
        };
        let mut target = Target {
            logged: logged.clone(),
            own,
            fit: Fit::OneSide,
            sites: BTreeSet::new(),
            callee: callee.map(family),
            caller: own.and_then(|own| atlas.own_function(logged.stack.get(own + 1)?)),
        };
        if let Some(frame) = own.map(|own| &logged.stack[own]) {
            (target.fit, target.sites) = target.locate(atlas, frame, is_stale);
            target.adopt_path(atlas.program);
        } else if logged
            .stack
            .first()
            .is_some_and(|top| top.function.is_none() && top.line.is_some())
        {
            // A bare location, in a file that the program does not have.
            target.fit = Fit::Line;
        }
        target
    }

    /// Lets it be any access of its kind in the program.
    pub(super) fn spread(&mut self, atlas: &Atlas<'_>) {
        let program = atlas.program;
        let is_alike = |&site: &Site| {
            self.may_be_at(program, site) && self.agrees_on_call(program, site, true)
        };
        self.sites = atlas.all().filter(|_| self.own.is_some()).filter(is_alike).collect();
    }

    /// Under the program's own path for the file, a report can show the line.
    fn adopt_path(&mut self, program: &Program) {
        if let (Fit::Line, Some(own), Some(&site)) = (self.fit, self.own, self.sites.first()) {
            self.logged.stack[own].file = program.source_frame(site).file;
        }
    }

    /// The narrowest of column, line and function that has an access of the right kind.
    fn locate(&self, atlas: &Atlas<'_>, frame: &Frame, is_stale: bool) -> (Fit, BTreeSet<Site>) {
        let program = atlas.program;
        let mut around = atlas.around(frame);
        around.retain(|&site| self.may_be_at(program, site));
        let among = |sites: &BTreeSet<Site>, is_wanted: &dyn Fn(Site) -> bool| {
            let wanted: BTreeSet<Site> = sites.iter().copied().filter(|&s| is_wanted(s)).collect();
            (!wanted.is_empty()).then_some(wanted)
        };
        let place = |site| program.location(site).map(|at| (at.line, at.column));
        let is_on_line = |site| !is_stale && place(site).is_some_and(|at| Some(at.0) == frame.line);
        let may_be_inlined = |site| !is_stale && self.may_be_at(program, site);
        let inlined = || among(&atlas.inlined_on_line(frame), &may_be_inlined);
        let Some(on_line) = among(&around, &is_on_line).or_else(inlined) else {
            around.retain(|&site| self.agrees_on_call(program, site, true));
            return (if frame.function.is_some() { Fit::Function } else { Fit::Line }, around);
        };
        let is_alike = |site| self.agrees_on_call(program, site, true);
        let alike = among(&on_line, &is_alike).unwrap_or(on_line);
        let is_in_column = |site| place(site).is_some_and(|at| Some(at.1) == frame.column);
        (Fit::Line, among(&alike, &is_in_column).unwrap_or(alike))
    }

    fn may_be_at(&self, program: &Program, site: Site) -> bool {
        match program.op(site) {
            Op::Load { .. } | Op::LoadWide { .. } => self.allows(AccessKind::Read),
            Op::Store { .. } | Op::StoreWide { .. } => self.allows(AccessKind::Write),
            Op::Call(call) if matches!(call.callee, Callee::Pointer(_)) => self.callee.is_some(),
            Op::Call(_) => program.library_call(site).is_some(),
            _ => true,
        }
    }

    /// Whether the log and the site have the same library function make the access, or both none.
    /// If `is_lenient`, what a compiler may have inlined or made up agrees too.
    fn agrees_on_call(&self, program: &Program, site: Site, is_lenient: bool) -> bool {
        if self.frame().is_some_and(|frame| frame.function.is_none()) && self.callee.is_none() {
            // A bare location may mean any access there.
            return true;
        }
        let own = program.library_call(site);
        let is_built_in = |name: &str| BUILT_IN.contains(&name) || name.contains("atomic");
        match (&self.callee, own) {
            (Some(logged), Some(own)) => *logged == family(&own),
            (None, None) => true,
            (Some(logged), None) => is_lenient && is_built_in(logged),
            (None, Some(own)) => is_lenient && (own.contains("::") || is_built_in(&family(&own))),
        }
    }

    /// Whether the logged access may be of this kind. Helgrind takes an atomic update for a read.
    pub fn allows(&self, kind: AccessKind) -> bool {
        kind.is_atomic() || self.logged.writes.is_none_or(|writes| writes == kind.writes())
    }

    /// The innermost frame that is the program's own.
    pub fn frame(&self) -> Option<&Frame> {
        self.own.map(|own| &self.logged.stack[own])
    }

    /// The frames from that one outwards, or all if none is the program's.
    pub fn own_stack(&self) -> &[Frame] {
        &self.logged.stack[self.own.unwrap_or(0)..]
    }

    pub(super) fn admits(&self, program: &Program, side: &Side) -> bool {
        let site = side.access.actor.site;
        let is_there = match self.frame() {
            None if self.fit == Fit::Line => false,
            None => self.callee.is_none() || self.agrees_on_call(program, site, false),
            // Without debug information, a function stands for all that was inlined into it.
            Some(Frame { function: Some(name), file: None, .. }) => {
                self.agrees_on_call(program, site, true)
                    && functions(program, side).contains(&identifier(name))
            }
            Some(_) => self.sites.contains(&site),
        };
        is_there && self.allows(side.access.kind)
    }

    /// By how many lines the side is below where the log has it.
    pub(super) fn shift(&self, program: &Program, side: &Side) -> Option<i64> {
        let line = program.source_frame(side.access.actor.site).line?;
        Some(i64::from(line) - i64::from(self.frame()?.line?))
    }

    /// Which of the details differ that builds may differ in, the most telling first.
    pub(super) fn differences(&self, program: &Program, side: &Side) -> [bool; 4] {
        let site = side.access.actor.site;
        let logged_column = self.frame().and_then(|frame| frame.column);
        let columns = logged_column.zip(program.source_frame(site).column);
        let is_call = self.callee.is_some() || side.argument.is_some();
        // A race keeps one sample of its stacks, so callers decide only where lines cannot.
        let caller = self.own_stack().get(1).and_then(|frame| frame.function.as_deref());
        let callers = caller.map(identifier).zip(functions(program, side).into_iter().nth(1));
        [
            !self.agrees_on_call(program, site, false),
            columns.is_some_and(|(logged, own)| logged != own),
            !is_call && self.logged.size.is_some_and(|size| size != side.access.size),
            self.fit == Fit::Function && callers.is_some_and(|(logged, own)| logged != own),
        ]
    }
}

pub(super) fn functions(program: &Program, side: &Side) -> Vec<String> {
    // A log has the frames of a library without lines, which our stacks leave out.
    let foreign = side.stack.iter().take_while(|&&site| program.function_at(site).is_foreign);
    let frames =
        foreign.map(|&site| program.source_frame(site)).chain(program.source_stack(&side.stack));
    frames.map(|frame| identifier(&frame.function)).collect()
}
