//! Looks for the harm that a mended race has left in the output.
//!
//! A lazy initialisation whose flag is made atomic still runs twice. That is no race and no violation,
//! and nothing says which output is right. But if the program always writes the same lines while a
//! function's accesses to the variable that raced are one step, and others once a thread can come
//! between them, then the fix has kept the bug.

use std::collections::BTreeSet;
use std::ops::Range;

use forebode_engine::program::{Function, Op, Site, demangle};
use forebode_engine::{Ending, Program, ThreadId};
use forebode_posix_model::World;
use forebode_search::{Campaign, Lab, Run, Walk, random_scheduler, survey};

use crate::behaviour::lines_of;
use crate::report::{escape, without_indices};
use crate::{Error, Model, Report, Settings, Subject};

/// Output counts as constant only after so many runs.
const RUNS: usize = 200;
/// What the runs of each kind may cost, at an effort of 1.
const ALLOWANCE: u64 = 60_000_000;

/// The lines of a run and its exit status, in words and in no particular order.
type Lines = Vec<String>;

/// Adds to the report what is left of the races that `mended` functions had on these variables.
pub(crate) fn look_for(
    report: &mut Report,
    subject: &Subject,
    (world, settings): (World, &Settings),
    mut mended: BTreeSet<(String, String)>,
) -> Result<(), Error> {
    let live = report.races.iter().filter(|race| race.has_happened() && !race.is_resolved());
    for frame in live.flat_map(|race| &race.accesses).filter_map(|access| access.stack.first()) {
        mended.retain(|own| own.0 != frame.function);
    }
    if mended.is_empty() || !report.problems.is_empty() {
        return Ok(());
    }
    let (program, mut code, mut functions) = (subject.program(), Vec::new(), BTreeSet::new());
    for function in program.functions.iter().filter(|own| own.is_own()) {
        let name = demangle(&function.name);
        let variables =
            Vec::from_iter(mended.iter().filter(|own| own.0 == name).map(|own| last_word(&own.1)));
        if let Some(span) = span_of(program, function, &variables) {
            code.push(span);
            functions.insert(name);
        }
    }
    if code.is_empty() {
        return Ok(());
    }
    let settings = Settings { memory_model: Model::Sc, ..settings.clone() };
    let compare = |settings: &Settings| {
        let mut campaign = Campaign::new(settings.setup(subject), settings.seed);
        let mut scenario = survey::begin(&mut campaign, world, None, None)?;
        let allowance = ALLOWANCE.saturating_mul(settings.effort);
        Ok(campaign.alone(&mut scenario, |lab| compare(lab, &code, allowance)))
    };
    let news = settings.in_pool(|| settings.with_problems(subject, compare))??.0;
    let names = Vec::from_iter(functions.iter().map(|name| format!("`{name}`"))).join(" or ");
    report.remaining_harm.extend(news.map(|news| {
        format!(
            "the race is gone, but not its harm: {news} if, and only if, another thread comes between \
             the steps of {names}; make them one critical section or one atomic update"
        )
    }));
    Ok(())
}

fn last_word(variable: &str) -> String {
    let plain = without_indices(variable);
    let mut words = plain.split(|own: char| !own.is_alphanumeric() && own != '_');
    words.rfind(|word| !word.is_empty()).unwrap_or_default().to_owned()
}

/// The function's code from its first access to these variables to its last, with the locks around those.
fn span_of(program: &Program, function: &Function, variables: &[String]) -> Option<Range<u32>> {
    let is_access = |&site: &u32| {
        !variables.is_empty()
            && program
                .describe_access(Site(site), 0, 1)
                .is_some_and(|own| variables.contains(&last_word(&own)))
    };
    let (first, last) =
        (function.code.clone().find(is_access)?, function.code.clone().rfind(is_access)?);
    // For a call that takes or releases a lock: whether it releases.
    let as_lock = |site| {
        let name = program.library_call(Site(site)).filter(|name| name.contains("lock"))?;
        Some((site, name.contains("unlock") || name.contains('~')))
    };
    let taken = (function.code.start..first).rev().find_map(as_lock).filter(|own| !own.1);
    let released = (last..function.code.end).find_map(as_lock).filter(|own| own.1);
    Some(taken.map_or(first, |own| own.0)..released.map_or(last, |own| own.0) + 1)
}

/// What is written only if these spans of `code` are interrupted.
fn compare(lab: &mut Lab<'_>, code: &[Range<u32>], allowance: u64) -> Option<String> {
    let sample = |lab: &mut Lab<'_>, code, max_cost| {
        lab.check(max_cost).ok().map(|()| lines_of_run(lab, code))
    };
    let intended = sample(lab, code, allowance)??;
    let other = (0..RUNS)
        .map_while(|_| sample(lab, &[], allowance))
        .flatten()
        .find(|own| *own != intended)?;
    let max_cost = lab.notes.cost + allowance;
    for _ in 0..RUNS {
        sample(lab, code, max_cost)?.is_none_or(|own| own == intended).then_some(())?;
    }
    let count = |lines: &Lines, line: &String| lines.iter().filter(|own| *own == line).count();
    Some(match other.iter().find(|line| count(&other, line) > count(&intended, line)) {
        Some(line) if intended.contains(line) => format!("{line} {} times", count(&other, line)),
        Some(line) => line.clone(),
        None => "a line of its output is missing".to_owned(),
    })
}

/// Makes a random run, in which a thread in a span of this `code` is not interrupted once it has
/// synchronised, unless it has to wait or its loop comes round. `None` unless the run exits.
fn lines_of_run(lab: &mut Lab<'_>, code: &[Range<u32>]) -> Option<Lines> {
    let mut scheduler = random_scheduler(&mut lab.rng, lab.scenario.bounds.run.moves);
    let start = lab.copy(&lab.scenario.start);
    let (mut walk, mut step) = (Walk::new(lab, start), None::<Step>);
    loop {
        let bound = step.as_ref().filter(|own| own.goes_on(&walk.run)).map(|own| own.thread);
        let forced =
            bound.and_then(|thread| walk.choose_among(&mut *scheduler, |own| own == thread));
        let Some(next) = forced.or_else(|| walk.choose(&mut *scheduler)) else { break };
        step = step
            .filter(|_| forced.is_some())
            .or_else(|| Step::begun_by(&walk.run, next.thread, code));
        step.iter_mut().for_each(|own| own.stacks.push(walk.run.whole_stack(next.thread)));
        scheduler.moved(next.thread, &walk.make(lab, next));
        walk.end_if_hopeless();
    }
    let (Some(&Ending::Exit(status)), ignored) = (walk.run.ending(), &lab.scenario.setup.ignored)
    else {
        return None;
    };
    let lines = lines_of(&walk.run, ignored).into_iter();
    let mut lines =
        Vec::from_iter(lines.map(|(channel, line)| format!("{channel} has \"{}\"", escape(&line))));
    lines.extend(ignored.keeps_exit_status().then(|| format!("it exits with status {status}")));
    lines.sort();
    Some(lines)
}

/// A span that is being run as one step.
struct Step {
    thread: ThreadId,
    code: Range<u32>,
    callers: Vec<Site>,
    /// Where its moves have begun.
    stacks: Vec<Vec<Site>>,
}

impl Step {
    /// If the thread is about to take a lock or to use an atomic, in a span of this `code`.
    fn begun_by(run: &Run, thread: ThreadId, code: &[Range<u32>]) -> Option<Step> {
        let call = run.program().library_call(run.site(thread)).unwrap_or_default();
        (matches!(run.next_op(thread), Op::Atomic(_)) || call.contains("lock")).then_some(())?;
        let stack = run.stack(thread);
        stack.iter().enumerate().find_map(|(depth, site)| {
            let code = code.iter().find(|own| own.contains(&site.0))?.clone();
            Some(Step { thread, code, callers: stack[depth + 1..].to_vec(), stacks: Vec::new() })
        })
    }

    fn goes_on(&self, run: &Run) -> bool {
        if run.ending().is_some() || !run.is_awake(self.thread) {
            return false;
        }
        let stack = run.stack(self.thread);
        let own = stack.strip_suffix(&self.callers[..]).and_then(<[Site]>::last);
        own.is_some_and(|site| self.code.contains(&site.0))
            && !self.stacks.contains(&run.whole_stack(self.thread))
    }
}
