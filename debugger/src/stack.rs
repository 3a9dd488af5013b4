//! A thread's frames as the source has them: with inlined calls, and without the library's.

use forebode_engine::program::{FileId, FunctionId, Location, Site, demangle};
use forebode_engine::{Program, ThreadId};

use crate::Run;
use crate::lines::Lines;

/// How deep in calls something is: the thread's frames, and then the inlined calls.
pub type Level = (u32, u32);

#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub thread: ThreadId,
    pub level: Level,
    pub function: FunctionId,
    pub site: Site,
    /// `None` in code without debug information.
    pub location: Option<&'a Location>,
    program: &'a Program,
}

impl Frame<'_> {
    pub fn depth(&self) -> usize {
        self.level.0 as usize
    }

    pub fn name(&self) -> String {
        demangle(match self.location {
            Some(location) => &self.program.debug.scopes[location.scope.index()].function,
            None => &self.program.function(self.function).name,
        })
    }

    pub fn line(&self) -> Option<(FileId, u32)> {
        let location = self.location?;
        Some((self.program.debug.scopes[location.scope.index()].file, location.line))
    }

    /// As `file:line`.
    pub fn place(&self) -> Option<String> {
        let location = self.location?;
        Some(format!("{}:{}", self.program.debug.file_of(location).path, location.line))
    }
}

/// Innermost first.
pub fn frames<'a>(
    run: &Run,
    lines: &Lines<'a>,
    thread: ThreadId,
) -> impl Iterator<Item = Frame<'a>> {
    let program = lines.program;
    let depth = if run.has_thread(thread) { run.depth(thread) } else { 0 };
    let real =
        (1..=depth).rev().filter_map(move |depth| Some((depth, run.frame_at(thread, depth)?)));
    let is_own = move |function| {
        ![Program::ROOT, Program::INTERRUPTED].contains(&function)
            && program.function(function).is_own()
    };
    real.filter(move |&(_, (function, _))| is_own(function)).flat_map(
        move |(depth, (function, site))| {
            let locations = lines.own_locations(lines.nearest_with_line(site));
            let count = locations.len().max(1);
            (0..count).map(move |index| {
                let level = (depth as u32, (count - 1 - index) as u32);
                let location = locations.get(index).copied();
                Frame { thread, level, function, site, location, program }
            })
        },
    )
}
