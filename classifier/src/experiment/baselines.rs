//! The experiment as Portend+ and the Record/Replay Analyzer make it, for the evaluation to compare.

use forebode_engine::schedule::{Recorded, Scheduler};

use super::witness::Witness;
use super::{Experiment, Order};
use crate::lab::natural;
use crate::scenario::random_scheduler;

impl Experiment<'_> {
    /// Forks at the first recorded instance that can be poised. The primary keeps to its recorded
    /// schedule; so does the first alternate, and the others are random.
    pub(super) fn compare_as_predecessors_do(&mut self) {
        let settings = &self.lab.scenario.settings;
        let leads = self.leads;
        let fork_at = |lead| {
            let (run, conflict) = self.poise_at(lead).into_iter().next()?;
            Some((self.fork(&run, conflict)?, lead))
        };
        let Some((fork, lead)) = leads.iter().find_map(fork_at) else { return };
        self.findings.forks += 1;
        if settings.ablation.compares_states {
            if fork.leaves_equal_states() {
                self.add_witness(fork.key);
            }
            return;
        }
        let recorded = || Recorded::new(&lead.decisions.schedule, natural());
        let mut pools = Default::default();
        for round in 0..settings.alternates {
            let mut scheduler: Box<dyn Scheduler> = match round {
                0 => Box::new(recorded()),
                _ => random_scheduler(&mut self.lab.rng, self.lab.scenario.moves),
            };
            let alternate =
                Witness::play(&mut self.lab, fork.run(Order::Alternate), &[], &mut *scheduler);
            if settings.ablation.lacks_control {
                let primary =
                    Witness::play(&mut self.lab, fork.run(Order::Primary), &[], &mut recorded());
                self.judge_without_control(&fork, [primary, alternate]);
            } else {
                self.judge(&fork, Order::Alternate, alternate, &mut pools);
            }
        }
    }
}
