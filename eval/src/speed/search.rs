//! How the cost of the search grows with what it should hardly notice, and with its own job.

use std::fs;

use clap::ValueEnum;
use forebode_classifier::Report;
use forebode_classifier::report::{Race, Verdict};

use super::workload::Workload;
use crate::harness::cost::Cost;
use crate::harness::process::Process;
use crate::harness::targets::Targets;

const CHECK: &str = "check --jobs 1";
/// Ends each line that races.
const MARK: &str = "// races";
const MOST_MORE_RUNS: f64 = 3.0;
const MOST_TIMES_THE_COST: f64 = 12.0;

#[derive(clap::Args)]
pub struct Options {
    /// Only these dimensions
    dimensions: Vec<Dimension>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Dimension {
    /// A hundred times the private work
    Work,
    /// Ten times the races, each on a variable of its own
    Variables,
    /// Ten times the races, as pairs of places on one variable
    Sites,
    /// Ten times the threads
    Threads,
    /// Ten times the entries of a log for `triage`
    Log,
}

/// A program in which `main` sets variables that its readers test. The races are harmless, so no
/// search ends early for having found harm, and only a whole one can say so.
#[derive(Clone, Copy)]
struct Shape {
    /// Of each loop of private work, which takes about 12 instructions a turn.
    turns: usize,
    variables: usize,
    /// The places at which a reader tests each variable.
    tests: usize,
    readers: usize,
}

const SMALL: Shape = Shape { turns: 1_000, variables: 1, tests: 1, readers: 2 };

pub fn run(options: &Options) -> anyhow::Result<bool> {
    let mut targets = Targets::default();
    let chosen = &options.dimensions;
    for dimension in if chosen.is_empty() { Dimension::value_variants() } else { chosen } {
        let (title, shape): (_, fn(usize) -> Shape) = match dimension {
            Dimension::Work => {
                private_work(&mut targets)?;
                continue;
            }
            Dimension::Variables => ("racy variables", |variables| Shape { variables, ..SMALL }),
            Dimension::Sites => ("races on one variable", |tests| Shape { tests, ..SMALL }),
            Dimension::Threads => ("threads", |readers| Shape { readers, ..SMALL }),
            Dimension::Log => ("entries of a log", |variables| Shape { variables, ..SMALL }),
        };
        println!("4 and 40 {title}");
        let mut cost = |size| match dimension {
            Dimension::Log => Subject::build(shape(size))?.triage(&mut targets),
            _ => Subject::build(shape(size))?.check(&mut targets),
        };
        let (small, large) = (cost(4)?, cost(40)?);
        targets.at_most("times the CPU time", large.cpu / small.cpu, MOST_TIMES_THE_COST);
    }
    Ok(targets.are_met())
}

fn private_work(targets: &mut Targets) -> anyhow::Result<()> {
    println!("private work, and a hundred times as much");
    let mut seconds = |turns| {
        let subject = Subject::build(Shape { turns, variables: 2, ..SMALL })?;
        let check = subject.check(targets)?;
        let (run, _) = Cost::least(3, || subject.workload.forebode("run"))?;
        println!("    `run`: {run}");
        anyhow::Ok((check.cpu, run.cpu))
    };
    let ((short_check, short_run), (long_check, long_run)) =
        (seconds(30_000)?, seconds(3_000_000)?);
    let more_runs = (long_check - short_check) / (long_run - short_run);
    targets.at_most("more runs of the added work that `check` costs", more_runs, MOST_MORE_RUNS);
    Ok(())
}

impl Shape {
    /// One entry a line. The work comes before, between and after the races and a locked step.
    fn source(self) -> Vec<String> {
        let Shape { turns, variables, tests, readers } = self;
        let each = |line: &dyn Fn(usize) -> String| (0..variables).map(line).collect::<String>();
        let definitions = each(&|n| format!("static int level{n} = 1;\n"));
        let reads = each(&|n| format!("    assert(level{n} > 0); {MARK}\n").repeat(tests));
        let writes = each(&|n| format!("    level{n} = 2; {MARK}\n"));
        let text = format!(
            r#"#include <assert.h>
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned long total;
{definitions}
static unsigned long work(unsigned long hash) {{
    for (long turn = 0; turn < {turns}; turn++)
        hash = hash * 31 + turn;
    return hash;
}}

static void *reader(void *seed) {{
    unsigned long hash = work((unsigned long)seed);
{reads}    hash = work(hash);
    pthread_mutex_lock(&lock);
    total += hash;
    pthread_mutex_unlock(&lock);
    return (void *)work(hash);
}}

int main(void) {{
    pthread_t readers[{readers}];
    unsigned long hash = work(1);
    for (long n = 0; n < {readers}; n++)
        pthread_create(&readers[n], NULL, reader, (void *)n);
    hash = work(hash);
{writes}    for (int n = 0; n < {readers}; n++)
        pthread_join(readers[n], NULL);
    printf("%lu\n", work(hash + total));
}}"#
        );
        text.lines().map(str::to_owned).collect()
    }
}

/// It is built beforehand, so that compiling is no part of its cost.
struct Subject {
    shape: Shape,
    folder: tempfile::TempDir,
    workload: Workload,
}

impl Subject {
    fn build(shape: Shape) -> anyhow::Result<Subject> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("program.c"), shape.source().join("\n"))?;
        Process::forebode(folder.path())?
            .line("cc -O0 -g -pthread program.c -o program")
            .succeed()?;
        let workload = Workload::of("search", folder.path().join("program"))?;
        Ok(Subject { shape, folder, workload })
    }

    fn check(&self, targets: &mut Targets) -> anyhow::Result<Cost> {
        self.measure(CHECK, targets)
    }

    /// With an entry for each race. As there is one test of each variable, they pair up in order.
    fn triage(&self, targets: &mut Targets) -> anyhow::Result<Cost> {
        let lines = (1..).zip(self.shape.source()).filter(|(_, line)| line.ends_with(MARK));
        let numbers: Vec<usize> = lines.map(|(number, _)| number).collect();
        let (reads, writes) = numbers.split_at(numbers.len() / 2);
        let entry = |(read, write)| format!("read program.c:{read} write program.c:{write}\n");
        let log = self.folder.path().join("races.log");
        fs::write(&log, reads.iter().zip(writes).map(entry).collect::<String>())?;
        self.measure(&format!("triage --jobs 1 --report {}", log.display()), targets)
    }

    /// A search that gives up must not pass for a cheap one, so every race needs its verdict.
    fn measure(&self, command: &str, targets: &mut Targets) -> anyhow::Result<Cost> {
        let (cost, Report { races, stats, .. }) = self.workload.analyse(command)?;
        let least_k = races.iter().filter_map(|race| race.k).min().unwrap_or(0);
        println!(
            "    {cost}; {} races, k from {least_k}; {}",
            races.len(),
            serde_json::to_string(&stats)?
        );
        let is_right = |race: &&Race| race.verdict == Some(Verdict::KWitnessHarmless);
        let (right, expected) =
            (races.iter().filter(is_right).count(), self.shape.variables * self.shape.tests);
        targets.at_least("  races called harmless", right as f64, expected as f64);
        Ok(cost)
    }
}
