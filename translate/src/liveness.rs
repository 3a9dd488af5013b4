//! Works out, for the whole program at once, which registers each routine takes and gives back.
//!
//! The ABI is not enough. gcc keeps values in registers that it knows a callee leaves alone, and
//! hand-written code passes them wherever it likes. So a routine takes what it reads before it
//! writes, and gives back what it writes and some caller then reads.

use std::collections::BTreeSet;

use crate::block::Block;
use crate::lift::{After, Body, Call, Ending, Stack};
use crate::linker::{Callee, RoutineId};
use crate::registers::{ARGUMENTS, RSP, Set};

/// The registers whose values matter at some point.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Live {
    /// An instruction reads these.
    pub surely: Set,
    /// These may be arguments of a function whose type is not known. That is no reason for an
    /// earlier call to give back more than the ABI's results.
    pub perhaps: Set,
}

/// What a call does with the registers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Effect {
    pub reads: Live,
    /// Those that can hold a result.
    pub writes: Set,
    /// Those and all others that lose their values.
    pub destroys: Set,
}

#[derive(Default)]
pub(crate) struct Usage {
    pub effect: Effect,
    /// What its callers go on to read.
    wanted: Live,
    /// At the start of each block.
    live: Vec<Live>,
}

pub(crate) struct Liveness<'a> {
    pub usages: Vec<Usage>,
    imports: &'a [Effect],
}

impl Live {
    pub fn all(self) -> Set {
        self.surely | self.perhaps
    }

    fn or(self, other: Live) -> Live {
        Live { surely: self.surely | other.surely, perhaps: self.perhaps | other.perhaps }
    }

    fn map(self, change: impl Fn(Set) -> Set) -> Live {
        Live { surely: change(self.surely), perhaps: change(self.perhaps) }
    }
}

impl Effect {
    /// Of a function of which only the ABI is known.
    pub const UNKNOWN: Effect = Effect {
        reads: Live { surely: Set::NONE, perhaps: Set::PARAMETERS.with(ARGUMENTS) },
        writes: Set::RESULTS,
        destroys: Set::CALLER_SAVED,
    };
}

impl Usage {
    pub fn inputs(&self) -> Set {
        self.effect.reads.all()
    }

    pub fn outputs(&self) -> Set {
        self.wanted.all() & self.effect.writes
    }

    pub fn live_at(&self, block: usize) -> Set {
        self.live[block].all()
    }

    fn after(&self, call: &Call) -> Live {
        match call.after {
            After::Block(next) => self.live[next],
            After::Return => self.wanted.map(|set| set & self.effect.writes),
            After::Never => Live::default(),
        }
    }

    pub fn live_after(&self, call: &Call) -> Set {
        self.after(call).all()
    }

    fn at_pad(&self, call: &Call) -> Live {
        let pad = call.landing.as_ref().and_then(|landing| landing.block);
        pad.map_or(Live::default(), |pad| self.live[pad].map(|set| set & (Set::CALLEE_SAVED | RSP)))
    }

    pub fn live_at_pad(&self, call: &Call) -> Set {
        self.at_pad(call).all()
    }
}

fn calls(body: &Body) -> impl Iterator<Item = &Call> {
    body.blocks
        .iter()
        .filter_map(|own| if let Ending::Call(call) = &own.1 { Some(&**call) } else { None })
}

impl<'a> Liveness<'a> {
    pub fn of(
        bodies: &[Body],
        is_exposed: impl Fn(RoutineId) -> bool,
        imports: &'a [Effect],
    ) -> Self {
        let mut callers = vec![BTreeSet::new(); bodies.len()];
        for (id, body) in bodies.iter().enumerate() {
            for call in calls(body) {
                if let Callee::Routine(callee) = call.callee {
                    callers[callee].insert(id);
                }
            }
        }
        let usage = |(id, body): (usize, &Body)| Usage {
            wanted: Live {
                perhaps: if is_exposed(id) { Set::RESULTS } else { Set::NONE },
                ..Live::default()
            },
            live: vec![Live::default(); body.blocks.len()],
            ..Usage::default()
        };
        let mut liveness =
            Liveness { usages: bodies.iter().enumerate().map(usage).collect(), imports };
        let mut open = BTreeSet::from_iter(0..bodies.len());
        while let Some(id) = open.pop_last() {
            if liveness.find_changes(id, &bodies[id]) {
                open.extend(&callers[id]);
            }
        }
        let mut open = BTreeSet::from_iter(0..bodies.len());
        while let Some(id) = open.pop_last() {
            if liveness.find_inputs(id, &bodies[id]) {
                open.extend(&callers[id]);
            }
            open.extend(calls(&bodies[id]).filter_map(|call| liveness.pass_wishes(id, call)));
        }
        liveness
    }

    pub fn effect_of(&self, callee: Callee) -> Effect {
        match callee {
            Callee::Routine(id) => self.usages[id].effect,
            Callee::Import(id) => self.imports[id],
            Callee::Pointer(_) | Callee::Chosen(_) => Effect::UNKNOWN,
        }
    }

    /// Returns whether it found more than was known.
    fn find_changes(&mut self, id: RoutineId, body: &Body) -> bool {
        let own = body.blocks.iter().fold(Set::NONE, |set, (block, _)| set | block.changed());
        let (writes, destroys) = calls(body)
            .map(|call| self.effect_of(call.callee))
            .fold((own, own), |(writes, destroys), callee| {
                (writes | callee.writes, destroys | callee.destroys)
            });
        let [writes, destroys] = [writes, destroys].map(|set| set - body.frame.preserved - RSP);
        let effect = &mut self.usages[id].effect;
        let is_new = (effect.writes, effect.destroys) != (writes, destroys);
        (effect.writes, effect.destroys) = (writes, destroys);
        is_new
    }

    /// Likewise.
    fn find_inputs(&mut self, id: RoutineId, body: &Body) -> bool {
        let own = body.blocks.iter().fold(Set::NONE, |set, (block, _)| set | block.changed());
        let mut is_settled = false;
        while !std::mem::replace(&mut is_settled, true) {
            for (number, (block, ending)) in body.blocks.iter().enumerate().rev() {
                let mut after = self.at_end(&self.usages[id], ending);
                after.perhaps = after.perhaps - (Set::RARE_PARAMETERS - own);
                let before = through(block, after);
                is_settled &=
                    std::mem::replace(&mut self.usages[id].live[number], before) == before;
            }
        }
        let usage = &mut self.usages[id];
        let reads = usage.live[0].map(|set| set - RSP);
        std::mem::replace(&mut usage.effect.reads, reads) != reads
    }

    fn at_end(&self, usage: &Usage, ending: &Ending) -> Live {
        let call = match ending {
            Ending::Jump(to) => return usage.live[*to],
            Ending::Branch(_, then, otherwise) => {
                return usage.live[*then].or(usage.live[*otherwise]);
            }
            Ending::Switch { cases, default, .. } => {
                return cases
                    .iter()
                    .fold(usage.live[*default], |all, own| all.or(usage.live[own.1]));
            }
            Ending::Return => return usage.wanted.map(|set| set & usage.effect.writes),
            Ending::Stop => return Live::default(),
            Ending::Call(call) => call,
        };
        let effect = self.effect_of(call.callee);
        let arguments = effect.reads.map(|set| match call.stack {
            Stack::Top(_) if set.has(ARGUMENTS) => (set - ARGUMENTS) | RSP,
            Stack::Inherited => set,
            _ => set - ARGUMENTS,
        });
        usage.after(call).map(|set| set - effect.destroys).or(arguments).or(usage.at_pad(call))
    }

    /// Tells a callee what is read after a call of it. Returns it if that is news to it.
    fn pass_wishes(&mut self, caller: RoutineId, call: &Call) -> Option<RoutineId> {
        let Callee::Routine(callee) = call.callee else { return None };
        let after = self.usages[caller].after(call);
        let usage = &mut self.usages[callee];
        let wishes = Live { perhaps: after.perhaps & Set::RESULTS, ..after };
        let wanted = usage.wanted.or(wishes.map(|set| set & usage.effect.writes));
        (std::mem::replace(&mut usage.wanted, wanted) != wanted).then_some(callee)
    }
}

/// What is live before a block, if `after` is at its end.
fn through(block: &Block, after: Live) -> Live {
    let kept = after.map(|set| set.turned(block.turn.get()) - block.replaces.get());
    Live { surely: kept.surely | block.reads.get(), ..kept }
}
