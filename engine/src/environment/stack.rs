//! The calling thread's frames, as exceptions and `longjmp` see them.
//!
//! A *depth* counts frames from the bottom, so the root frame is at depth 1.

use super::Call;
use crate::fault::{Violation, ViolationKind};
use crate::program::{Function, LandingPad, Op, Site};
use crate::thread::Thread;

/// A call that can be made to return again while its frame lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Continuation {
    /// As in [`Reply::Begin`](super::Reply::Begin), or 0 for the thread's own.
    pub stack: u64,
    /// Of the frame that made the call.
    pub depth: u32,
    /// The call itself.
    pub site: Site,
    /// How many locals the thread had in memory.
    pub locals: u32,
}

impl<'a> Call<'a> {
    fn caller(&self) -> &Thread {
        self.state.thread(self.thread())
    }

    /// The depth of the frame that makes this call.
    pub fn depth(&self) -> usize {
        self.caller().frames.len()
    }

    /// The calls that are in progress, outermost first.
    pub fn calls(&self) -> impl Iterator<Item = Site> {
        self.caller().frames.iter().map(|frame| frame.site)
    }

    /// The function of one of the caller's frames. Panics unless `depth` is from 1 to
    /// [`Call::depth`].
    pub fn function_at_depth(&self, depth: usize) -> &'a Function {
        self.program.function(self.caller().frames[depth - 1].function)
    }

    /// The innermost call at `depth` or below that has a landing pad, and its depth.
    pub fn landing_pad_from(&self, depth: usize) -> Option<(usize, &'a LandingPad)> {
        let frames = self.caller().frames.iter().enumerate().take(depth);
        frames.rev().find_map(|(index, frame)| match self.program.op(frame.site) {
            Op::Call(call) => Some((index + 1, call.landing.as_deref()?)),
            _ => None,
        })
    }

    /// A violation at this call, for [`crate::Fault::Belated`] to end the run with later.
    pub fn violation_here(&self, kind: ViolationKind, detail: String) -> Violation {
        Violation::new(kind, detail, self.thread(), self.caller().stack_trace())
    }

    /// The name of the thread whose frames these are, or were before a fork copied them.
    pub fn owner_of_frames(&self) -> u32 {
        self.caller().locals_region
    }

    /// Of this call.
    pub fn continuation(&self) -> Continuation {
        let (site, locals) = (self.caller().top().site, self.caller().objects.len() as u32);
        Continuation {
            stack: self.caller().stacks.current,
            depth: self.depth() as u32,
            site,
            locals,
        }
    }

    /// False if the frame has gone, unless another call of the same function has taken its place.
    pub fn can_resume(&self, at: Continuation) -> bool {
        let frames = self.caller().stack_numbered(at.stack).map_or(&[][..], |own| &own.frames);
        let frame = frames.get((at.depth as usize).wrapping_sub(1));
        frame.is_some_and(|own| self.program.function(own.function).reentries.contains(&at.site))
    }
}
