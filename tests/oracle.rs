//! A slice of `eval/run oracle`: the verdicts on random programs must match an enumeration's.

use forebode_oracle::{Checker, Mode, Tally, run_trials};

fn checker(mode: Mode) -> Checker {
    Checker { forebode: env!("CARGO_BIN_EXE_forebode").into(), mode }
}

fn assert_targets_are_met(mode: Mode) {
    let checker = checker(mode);
    let trials = run_trials(&checker, 1..61, || ()).unwrap();
    let tally = Tally::new(mode, trials.iter().flat_map(|trial| &trial.comparisons).copied());
    let disputed = trials.iter().filter(|trial| trial.disagreements().next().is_some());
    let listings: Vec<String> = disputed.map(|trial| trial.listing(&checker)).collect();
    assert!(tally.meets_targets(), "{}\n{tally}", listings.join("\n"));
}

#[test]
fn verdicts_match_the_oracle() {
    assert_targets_are_met(Mode::Default);
}

#[test]
fn sampled_verdicts_match_the_oracle() {
    assert_targets_are_met(Mode::NoEnumeration);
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
        let trial = run_trials(&checker, seed..seed + 1, || ()).unwrap().remove(0);
        assert_eq!(trial.disagreements().count(), 0, "{difficulty}:\n{}", trial.listing(&checker));
    }
}
