//! Whether an analysis has checked anything.
//!
//! A program that only prints its usage has no races, and to say so would mislead. So every run is
//! entered in a ledger, whichever search made it, and the report is completed from that: with the
//! natural run, with the code that was reached, and with a problem for each sign that the program
//! never got to its work.
//!
//! The searches owe the ledger two things. They start runs with its `reached` in the detector, and
//! show it each run that they are done with, the natural one first. All entries only ever grow, so
//! the order of the other runs makes no difference.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use forebode_detector::Reached;
use forebode_engine::{Ending, Machine, Observer, Program};
use forebode_evidence::report::{Coverage, NO_SECOND_THREAD, Refused, RefusedKind, Run, RunEnding};
use forebode_evidence::{Report, Subject};
use forebode_posix_model::{Habit, Posix, Refusal, Service, World};

/// Of the things that a run was refused, in one problem.
const MAX_NAMED: usize = 5;

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    pub reached: Reached,
    natural: OnceLock<Natural>,
    /// In any run of any input. The handler of a timer's signal counts as one.
    has_run_second_thread: AtomicBool,
    has_missed_stdin: AtomicBool,
    /// Whether some run of the given input has ended well, or has failed with nothing refused.
    has_ended_unhindered: AtomicBool,
    /// In some run of the given input.
    has_served_itself: AtomicBool,
    has_served_all_clients: AtomicBool,
    /// By [`Habit::ALL`].
    has_occasion: [AtomicBool; Habit::ALL.len()],
    awaited_services: Mutex<BTreeSet<Service>>,
}

#[derive(Debug)]
struct Natural {
    /// The given input.
    world: Arc<World>,
    run: Run,
    has_read_empty_stdin: bool,
    unserved_client: Option<String>,
}

impl Ledger {
    pub fn new(subject: &Subject) -> Ledger {
        Ledger { reached: Reached::new(subject.program()), ..Ledger::default() }
    }

    /// Adds the problems, the natural run and the code that was reached.
    pub fn complete(&self, report: &mut Report, subject: &Subject) {
        report.problems.extend(self.problems(subject));
        report.complete &= report.problems.is_empty();
        report.run = self.natural.get().map(|natural| natural.run.clone());
        report.name_bugs();
        let places = report.places().map(|(_, place)| place);
        report.coverage = Some(Coverage::measure(subject, &self.reached, places));
    }

    /// Enters a run that has ended, or has come as far as it is wanted.
    pub fn enter<O: Observer>(&self, run: &Machine<Posix, O>) {
        let posix = &run.environment;
        let natural = self.natural.get_or_init(|| Natural {
            world: posix.world().clone(),
            run: Run::of(run),
            unserved_client: posix
                .unserved_client()
                .filter(|_| matches!(run.ending(), Some(Ending::Exit(_)))),
            has_read_empty_stdin: posix.has_read_stdin() && posix.world().stdin.is_empty(),
        });
        set_if(&self.has_run_second_thread, || {
            posix.has_been_interrupted()
                || run.threads().skip(1).any(|own| !run.is_agent(own) && run.position(own).step > 0)
        });
        set_if(&self.has_missed_stdin, || posix.refusals().any(|own| *own == Refusal::Stdin));
        if !Arc::ptr_eq(posix.world(), &natural.world) {
            return;
        }
        set_if(&self.has_ended_unhindered, || match run.ending() {
            Some(Ending::Exit(0)) => true,
            Some(Ending::Exit(_) | Ending::Violation(_)) => {
                posix.refusals().all(|refusal| Refused::of(refusal).is_none())
            }
            _ => false,
        });
        set_if(&self.has_served_all_clients, || posix.unserved_client().is_none());
        for (flag, habit) in self.has_occasion.iter().zip(Habit::ALL) {
            set_if(flag, || posix.has_occasion_for(habit));
        }
        set_if(&self.has_served_itself, || posix.has_served_itself());
        if let Some(service) = posix.awaited_service() {
            let mut services = self.awaited_services.lock().unwrap_or_else(PoisonError::into_inner);
            services.insert(service.clone());
        }
    }

    /// The habits that could have changed some run of the given input.
    pub fn habits(&self) -> Vec<Habit> {
        let flags = self.has_occasion.iter().zip(Habit::ALL);
        flags.filter(|own| own.0.load(Relaxed)).map(|own| own.1).collect()
    }

    pub fn problems(&self, subject: &Subject) -> Vec<String> {
        let natural = self.natural.get().expect("every analysis enters its natural run");
        let causes = [
            dropped_pragma(subject.program()),
            self.missed_stdin(),
            self.idle_server(),
            natural.unserved_client.clone().filter(|_| !self.has_served_all_clients.load(Relaxed)),
            self.failure_after_refusal(&natural.run),
        ];
        let mut problems: Vec<String> = causes.into_iter().flatten().collect();
        // A run that was cut is a problem already, and says nothing of the threads to come.
        if !self.has_run_second_thread.load(Relaxed) && natural.run.ending != RunEnding::Cut {
            let advice = if problems.is_empty() { natural.advice(subject) } else { String::new() };
            problems.push(format!("{NO_SECOND_THREAD}, so nothing was checked{advice}"));
        }
        problems
    }

    fn missed_stdin(&self) -> Option<String> {
        self.has_missed_stdin.load(Relaxed).then(|| {
            "the program reads its standard input, and was not given what is piped to forebode; \
             use --stdin FILE, --stdin /dev/stdin to wait for all of the pipe, or --stdin /dev/null"
                .to_owned()
        })
    }

    fn idle_server(&self) -> Option<String> {
        let services = self.awaited_services.lock().unwrap_or_else(PoisonError::into_inner);
        Some(match services.first().filter(|_| !self.has_served_itself.load(Relaxed))? {
            Service::Stream(address) => format!(
                "the program waits for clients at `{address}`, and none came; script one with \
                 --client {address}=FILE"
            ),
            Service::Datagrams(port) => format!(
                "the program waits for datagrams at port {port}, and none came; --client speaks no \
                 UDP, so send them from a thread of the program"
            ),
        })
    }

    fn failure_after_refusal(&self, run: &Run) -> Option<String> {
        let refused = run.refused.iter().filter(|refused| refused.kind != RefusedKind::Stdin);
        let named: Vec<String> = refused.take(MAX_NAMED).map(ToString::to_string).collect();
        let has_failed = matches!(run.ending, RunEnding::Exit | RunEnding::Violation)
            && !self.has_ended_unhindered.load(Relaxed);
        (has_failed && !named.is_empty()).then(|| {
            let named = named.join(" and ");
            format!(
                "no run ends well, and the program {} after it was refused {named}",
                ending(run)
            )
        })
    }
}

impl Natural {
    /// For a program that starts no thread, where nothing else says why.
    fn advice(&self, subject: &Subject) -> String {
        // Of what another build has compiled, only the text tells.
        let has_pragma = subject.sources().values().any(|text| text.contains("#pragma omp"));
        let variables = self.run.unset_variables.iter().take(MAX_NAMED);
        let variables = Vec::from_iter(variables.map(|name| format!("`{name}`"))).join(", ");
        let hints = [
            has_pragma.then(|| "; its `#pragma omp` needs a build with -fopenmp".to_owned()),
            self.has_read_empty_stdin
                .then(|| "; its standard input was empty (see --stdin)".to_owned()),
            (!variables.is_empty()).then(|| format!("; it found no {variables} (see --env)")),
        ];
        format!(
            ": the program {}; give it arguments, after `--`, and input that make it start its threads{}",
            ending(&self.run),
            String::from_iter(hints.into_iter().flatten())
        )
    }
}

/// The flags are shared between cores, so one that is set is neither worked out nor written again.
fn set_if(flag: &AtomicBool, holds: impl FnOnce() -> bool) {
    if !flag.load(Relaxed) && holds() {
        flag.store(true, Relaxed);
    }
}

fn dropped_pragma(program: &Program) -> Option<String> {
    let place = program.dropped_pragmas.first()?;
    Some(format!(
        "the `#pragma omp` at {place} was dropped; compile with --cflag=-fopenmp, or with \
         --cflag=-fno-openmp if you build without OpenMP"
    ))
}

/// With its last words, since a problem is also shown without the rest of its report.
fn ending(run: &Run) -> String {
    match run.stderr.lines().map(str::trim).rfind(|line| !line.is_empty()) {
        Some(line) => format!("prints \"{line:.200}\" and {}", run.outcome()),
        None => run.outcome(),
    }
}
