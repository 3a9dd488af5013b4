//! A slice of `eval/run oracle`: the verdicts on random programs must match an enumeration's.

use forebode_oracle::{Case, Checker, Kind, Mode, Tally, run_trials};

use crate::common::Scratch;

fn checker(mode: Mode) -> Checker {
    Checker { forebode: env!("CARGO_BIN_EXE_forebode").into(), mode }
}

fn assert_targets_are_met(mode: Mode, kind: Kind, programs: u64) {
    let checker = checker(mode);
    let trials = run_trials(&checker, kind, 1..programs + 1, |_| ()).unwrap();
    let tally = Tally::new(mode, kind, &trials);
    let disputed = trials.iter().filter(|trial| trial.disputes().next().is_some());
    let listings: Vec<String> = disputed.map(|trial| trial.listing(&checker)).collect();
    assert!(tally.meets_targets(), "{}\n{tally}", listings.join("\n"));
}

#[test]
fn verdicts_match_the_oracle() {
    assert_targets_are_met(Mode::Default, Kind::Basic, 60);
}

#[test]
fn sampled_verdicts_match_the_oracle() {
    assert_targets_are_met(Mode::NoEnumeration, Kind::Basic, 60);
}

#[test]
fn verdicts_on_long_programs_match_the_oracle() {
    // So few programs say nothing about shares, so each race is held to its class.
    let checker = checker(Mode::Default);
    for trial in run_trials(&checker, Kind::Long(10_000_000), 1..8, |_| ()).unwrap() {
        assert!(trial.disputes().next().is_none(), "{}", trial.listing(&checker));
    }
}

#[test]
fn hard_long_programs_match_the_oracle() {
    let checker = checker(Mode::Default);
    for (seed, difficulty) in [
        (700_119, "the other order prints the same only under one schedule of a late round"),
        (700_241, "the harmful round fails before it looks unlike the others"),
        (700_253, "a race is known to be harmful from an input whose runs are of another length"),
        (1_300_648, "only one order has used up a spurious wake-up"),
        (1_401_139, "the other order must wait, and then run ahead, while bystanders print"),
        (1_401_301, "two threads must swap their parts to print the same among bystanders"),
        (1_401_364, "a twin fails, and another thread fails there in both orders"),
        (1_400_421, "the other order loses a wake-up too, under few of the bystanders' schedules"),
    ] {
        let trial =
            run_trials(&checker, Kind::Long(10_000_000), seed..seed + 1, |_| ()).unwrap().remove(0);
        assert_eq!(trial.disagreements().count(), 0, "{difficulty}:\n{}", trial.listing(&checker));
    }
}

#[test]
fn long_programs_are_about_as_long_as_is_asked_for() {
    let cases = (1..).map(|seed| Case::of_seed(seed, Kind::Long(10_000_000)));
    for case in cases.filter(|case| case.truth.given_input_violations.is_empty()).take(10) {
        let (scratch, input) = (Scratch::new(), case.program.given_input);
        scratch.write("program.c", case.source.text());
        // The limit also counts the library calls and the moves.
        for (limit, is_met) in [(9_900_000, true), (40_000_000, false)] {
            let run =
                scratch.forebode(&format!("run --max-instructions {limit} program.c -- {input}"));
            assert_eq!(run.status, if is_met { 3 } else { 0 }, "{limit}:\n{}", case.source.text());
        }
    }
}

#[test]
fn hard_programs_match_the_oracle() {
    let checker = checker(Mode::Default);
    for (seed, difficulty) in [
        (374, "only another value of racing memory lets a run finish"),
        (472, "one twin polls while the other passes"),
        (563, "a twin escapes, and another thread fails in the same way"),
        (743, "another input has many more schedules"),
        (954, "another input matters in one rare schedule"),
        (3919, "a twin only puts its failure off"),
    ] {
        let trial = run_trials(&checker, Kind::Basic, seed..seed + 1, |_| ()).unwrap().remove(0);
        assert_eq!(trial.disagreements().count(), 0, "{difficulty}:\n{}", trial.listing(&checker));
    }
}
