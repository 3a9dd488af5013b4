//! The models as axioms. `c11` is RC11 with C++20's release sequences, and plain accesses as relaxed.

use std::collections::BTreeSet;

use crate::executions::{self, Event, Execution};
use crate::relation::Relation;
use crate::test::{Action, Order, Test};

/// The models that have axioms here. It shares no code with forebode's type of this name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    /// Sequential consistency.
    Sc,
    /// x86's total store order.
    Tso,
    /// SPARC's partial store order.
    Pso,
    /// RC11.
    C11,
}

impl Model {
    /// Strongest first. Arrays with an entry for each model are in this order.
    pub const ALL: [Model; 4] = [Model::Sc, Model::Tso, Model::Pso, Model::C11];

    /// As `--memory-model` spells it.
    pub fn name(self) -> &'static str {
        ["sc", "tso", "pso", "c11"][self as usize]
    }
}

/// What the axioms say of a test.
pub struct Allowed {
    /// For each of [`Model::ALL`].
    pub outcomes: [BTreeSet<String>; 4],
    /// Whether each execution under `c11` is sequentially consistent.
    pub is_robust: bool,
}

impl Test {
    /// Tries every candidate execution, which takes time exponential in the number of accesses.
    pub fn allowed(&self) -> Allowed {
        let mut allowed = Allowed { outcomes: Default::default(), is_robust: true };
        executions::for_each(self, |execution| {
            if !execution.is_coherent() {
                return;
            }
            let verdicts = Model::ALL.map(|model| execution.is_allowed(model));
            allowed.is_robust &= verdicts[Model::Sc as usize] || !verdicts[Model::C11 as usize];
            for (outcomes, is_allowed) in allowed.outcomes.iter_mut().zip(verdicts) {
                outcomes.extend(is_allowed.then(|| execution.outcome.clone()));
            }
        });
        allowed
    }
}

impl Execution<'_> {
    fn relation(&self, holds: impl Fn(&Event, &Event) -> bool) -> Relation {
        Relation::of(self.events.len(), |a, b| holds(&self.events[a], &self.events[b]))
    }

    fn only(&self, holds: impl Fn(&Event) -> bool) -> Relation {
        Relation::of(self.events.len(), |a, b| a == b && holds(&self.events[a]))
    }

    fn same_location(&self) -> Relation {
        self.relation(|a, b| a.location().is_some() && a.location() == b.location())
    }

    /// Each location on its own is sequentially consistent, which all the models demand.
    fn is_coherent(&self) -> bool {
        ((self.po & self.same_location()) | self.rf | self.mo | self.fr).is_acyclic()
    }

    fn is_allowed(&self, model: Model) -> bool {
        let Execution { po, rf, mo, fr, .. } = *self;
        let external_rf = rf & self.relation(|a, b| a.thread != b.thread);
        match model {
            Model::Sc => (po | rf | mo | fr).is_acyclic(),
            Model::Tso | Model::Pso => {
                (self.preserved_order(model) | external_rf | mo | fr).is_acyclic()
            }
            Model::C11 => self.is_rc11(),
        }
    }

    /// The part of program order that the processor keeps, given how atomics are compiled for it.
    fn preserved_order(&self, model: Model) -> Relation {
        let is_full_fence = |own: &Event| own.location().is_none() && own.order() == Order::SeqCst;
        let is_instruction = |own: &Event| own.location().is_some() || is_full_fence(own);
        let is_buffered = |own: &Event| own.writes && !own.reads() && own.order() != Order::SeqCst;
        let is_no_load =
            |own: &Event| is_instruction(own) && own.instruction.action != Action::Load;

        let after_others = self.only(|own| is_instruction(own) && !is_buffered(own)) * self.po;
        let barrier = self
            .only(|own| own.instruction.order.releases() && own.instruction.action != Action::Load);
        let after_stores = match model {
            Model::Pso => {
                (self.po & self.same_location()) | (self.po * barrier * self.po.or_equal())
            }
            _ => self.po,
        };
        (after_others * self.only(is_instruction))
            | (self.only(is_buffered) * after_stores * self.only(is_no_load))
    }

    fn is_rc11(&self) -> bool {
        let Execution { po, rf, mo, fr, .. } = *self;
        let fence = self.only(|own| own.location().is_none());
        let sequence =
            self.only(|own| own.writes) * (rf * self.only(|own| own.writes)).closure().or_equal();
        let release = self.only(|own| own.order().releases()) * (fence * po).or_equal();
        let acquire = (po * fence).or_equal() * self.only(|own| own.order().acquires());
        let hb = (po | (release * sequence * rf * acquire)).closure();
        let eco = (rf | mo | fr).closure();

        let sc = self.only(|own| own.order() == Order::SeqCst);
        let (sc_fence, elsewhere) = (sc & fence, po - self.same_location());
        let scb = po | (elsewhere * hb * elsewhere) | (hb & self.same_location()) | mo | fr;
        let base = (sc | (sc_fence * hb)) * scb * (sc | (hb * sc_fence));
        let psc = base | (sc_fence * (hb | (hb * eco * hb)) * sc_fence);
        (hb * eco.or_equal()).is_irreflexive() && psc.is_acyclic() && (po | rf).is_acyclic()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The oracle's own test: the well-known answers.
    #[test]
    fn the_classic_shapes_are_weak_under_the_expected_models() {
        let tests = crate::classics();
        for (name, expected) in [
            ("SB relaxed", "tso pso c11"),
            ("SB release-acquire", "tso pso c11"),
            ("SB seq_cst", ""),
            ("SB seq_cst fences", ""),
            ("SB exchanges", "c11"),
            ("SB adds", "pso c11"),
            ("MP relaxed", "pso c11"),
            ("MP release-acquire", ""),
            ("MP acq_rel fences", ""),
            ("LB relaxed", ""),
            ("WRC relaxed", "c11"),
            ("WRC release-acquire", ""),
            ("IRIW release-acquire", "c11"),
            ("IRIW seq_cst fences", ""),
            ("2+2W relaxed", "pso c11"),
            ("2+2W release-acquire", "c11"),
            ("R relaxed", "tso pso c11"),
            ("S relaxed", "pso c11"),
            ("CoRR relaxed", ""),
        ] {
            let outcomes = tests.iter().find(|test| test.name == name).unwrap().allowed().outcomes;
            let weak =
                Model::ALL.into_iter().filter(|&model| outcomes[model as usize] != outcomes[0]);
            assert_eq!(weak.map(Model::name).collect::<Vec<_>>().join(" "), expected, "{name}");
        }
    }
}
