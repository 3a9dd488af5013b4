//! The evaluation of Portend+ (sections 6.2 to 6.4), on our programs instead of the paper's.
//!
//! The paper derives the figures of ad hoc synchronisation detection analytically; here it is run.

mod methods;
mod plot;
mod programs;
mod score;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use forebode_classifier::report::Verdict;
use forebode_classifier::{Report, Settings};
use methods::{Answer, Technique};
use plot::Chart;
use plotters::chart::SeriesLabelPosition;
use programs::Program;
use rayon::prelude::*;
use score::{CLASSES, Score};

use crate::harness::{cache, sources};

const SEEDS: u64 = 10;
/// The paper's Mp and Ma, whose product is its k.
const BOUNDS: [(usize, usize); 7] = [(1, 1), (2, 1), (2, 2), (3, 3), (5, 5), (16, 8), (128, 24)];

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Part {
    /// Tables III and V
    Accuracy,
    /// Figure 13
    Techniques,
    /// Figure 16
    K,
    Seeds,
    /// With a detector that is blind to mutexes
    Blind,
}

#[derive(clap::Args)]
pub struct Options {
    /// [default: all]
    parts: Vec<Part>,
    /// The folder for the plots [default: in the cache]
    #[arg(long, value_name = "DIR")]
    plots: Option<PathBuf>,
}

type Results<'a> = Vec<(&'a Program, Report)>;

/// Prints tables in Markdown, and says whether every seed and every false alarm comes out right.
pub fn run(options: &Options) -> anyhow::Result<bool> {
    let plots = options.plots.clone().unwrap_or(cache::root()?.join("plots"));
    std::fs::create_dir_all(&plots)?;
    let all = Program::all_in(&sources::own("../programs").canonicalize()?)?;
    let (clean, racy): (Vec<_>, Vec<_>) =
        all.iter().partition(|own| own.labelled.labels.is_empty());
    println!("{} programs with races, and {} without", racy.len(), clean.len());

    let wants = |part| options.parts.is_empty() || options.parts.contains(&part);
    if wants(Part::Accuracy) {
        accuracy(&racy)?;
    }
    if wants(Part::Techniques) {
        techniques(&racy, &plots)?;
    }
    if wants(Part::K) {
        against_k(&racy, &plots)?;
    }
    let is_precise = !wants(Part::Seeds) || seeds(&[racy, clean.clone()].concat())?;
    let is_robust = !wants(Part::Blind) || blind_to_mutexes(&clean)?;
    Ok(is_precise && is_robust)
}

fn check<'a>(programs: &[&'a Program], settings: &Settings) -> anyhow::Result<Results<'a>> {
    // A worker that waits for an analysis must not take up another, so each has a plain thread.
    let check = |program: &'a Program| {
        std::thread::scope(|scope| scope.spawn(|| program.check(settings)).join())
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    };
    programs.par_iter().with_max_len(1).map(|&program| Ok((program, check(program)?))).collect()
}

fn print_heading(title: &str, headings: &str) {
    let rule = "---|".repeat(headings.split('|').count());
    println!("\n{title}\n\n| {headings} |\n|{rule}");
}

fn accuracy(programs: &[&Program]) -> anyhow::Result<()> {
    let ours = check(programs, &Technique::Enumeration.settings())?;
    let baseline = check(programs, &methods::baseline_settings())?;

    let headings = "Folder | Programs | Pairs of accesses | Instances | spec-violated | \
        output-differs | Harmless, states same | Harmless, states differ | single-ordering";
    print_heading("Labelled races that are classified rightly (Table III)", headings);
    for folder in BTreeSet::from_iter(programs.iter().map(|program| program.folder())) {
        let [ours, baseline]: [Results; 2] = [&ours, &baseline].map(|results| {
            results.iter().filter(|(program, _)| program.folder() == folder).cloned().collect()
        });
        let races = || ours.iter().flat_map(|(_, report)| &report.races);
        let (pairs, instances) = (races().count(), races().map(|race| race.instances).sum::<u64>());
        let score = Score::new(&ours, Answer::Is);
        let [violated, differs, harmless, ordered] = CLASSES.map(|class| score.right(class));
        let same = Score::new(&baseline, Answer::Is).right(Verdict::KWitnessHarmless);
        let (count, unlike) = (ours.len(), harmless.saturating_sub(same));
        println!(
            "| `{folder}` | {count} | {pairs} | {instances} | {violated} | {differs} | {same} | {unlike} | {ordered} |"
        );
    }

    print_heading("Accuracy by class (Table V)", &format!("Method | {}", Score::HEADINGS));
    for (name, score) in [
        ("State comparison", Score::new(&baseline, methods::by_state_comparison)),
        ("Ad hoc synchronisation alone", Score::new(&baseline, methods::by_ad_hoc_detection)),
        ("forebode", Score::new(&ours, Answer::Is)),
    ] {
        println!("| {name} | {} |", score.cells());
    }
    Ok(())
}

fn techniques(programs: &[&Program], plots: &Path) -> anyhow::Result<()> {
    print_heading("What each technique adds (Figure 13)", &format!("Step | {}", Score::HEADINGS));
    let mut scores = Vec::new();
    for (technique, name) in Technique::ALL {
        let results = check(programs, &technique.settings())?;
        let score = Score::new(&results, |verdict| technique.answer(verdict));
        println!("| {name} | {} |", score.cells());
        scores.push(score);
    }
    let line =
        |count: fn(&Score) -> usize| scores.iter().map(|score| count(score) as f64).collect();
    let chart = Chart {
        title: "Wrong verdicts as techniques are added",
        x_title: "",
        y_title: "labelled races",
        steps: Technique::ALL.map(|(_, name)| name.to_owned()).into(),
        lines: vec![
            ("harmful, called harmless", line(Score::missed)),
            ("harmless, called harmful", line(Score::blamed)),
        ],
        legend: SeriesLabelPosition::UpperRight,
    };
    chart.save(&plots.join("techniques.svg"))
}

fn against_k(programs: &[&Program], plots: &Path) -> anyhow::Result<()> {
    let steps = BOUNDS.map(|(paths, alternates)| format!("{paths} × {alternates}"));
    print_heading("Accuracy against k (Figure 16)", &format!("Mp × Ma | {}", steps.join(" | ")));
    let mut lines = Vec::new();
    for (technique, name) in [
        (Technique::MultiSchedule, "one fork, no control"),
        (Technique::ManyForks, "many forks and control"),
    ] {
        let mut shares = Vec::new();
        for bounds in BOUNDS {
            let mut settings = technique.settings();
            (settings.paths, settings.alternates) = bounds;
            shares.push(Score::new(&check(programs, &settings)?, Answer::Is).percent_right());
        }
        let cells: Vec<String> = shares.iter().map(|share| format!("{share:.0}%")).collect();
        println!("| {name} | {} |", cells.join(" | "));
        lines.push((name, shares));
    }
    let chart = Chart {
        title: "Accuracy against k",
        x_title: "most inputs × most schedules after a fork",
        y_title: "labels right, %",
        steps: steps.into(),
        lines,
        legend: SeriesLabelPosition::LowerRight,
    };
    chart.save(&plots.join("k.svg"))
}

fn seeds(programs: &[&Program]) -> anyhow::Result<bool> {
    println!();
    let mut mistakes = 0;
    for seed in 1..=SEEDS {
        let mut settings = Technique::Enumeration.settings();
        settings.seed = seed;
        for (program, report) in check(programs, &settings)? {
            if let Some(mistake) = program.labelled.mistake_in(&report) {
                println!("seed {seed}, {}: {mistake}", program.name);
                mistakes += 1;
            }
        }
    }
    println!("{mistakes} mistakes in {} programs with {SEEDS} seeds", programs.len());
    Ok(mistakes == 0)
}

fn blind_to_mutexes(race_free: &[&Program]) -> anyhow::Result<bool> {
    println!();
    let mut settings = Technique::Enumeration.settings();
    settings.ablation.is_blind_to_mutexes = true;
    let results = check(race_free, &settings)?;
    let (mut alarms, mut ordered) = (0, 0);
    for (program, report) in &results {
        for race in &report.races {
            alarms += 1;
            match race.verdict {
                Some(Verdict::SingleOrdering) => ordered += 1,
                other => println!("{}: `{}` is {other:?}", program.name, race.variable),
            }
        }
    }
    let alarmed = results.iter().filter(|(_, report)| !report.races.is_empty()).count();
    println!(
        "blind to mutexes: {alarms} false alarms in {alarmed} programs, {ordered} single-ordering"
    );
    Ok(alarms > 0 && ordered == alarms)
}
