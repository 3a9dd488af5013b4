//! A slice of `eval/run oracle`: the verdicts on random programs must match an enumeration's.

use forebode_oracle::{Checker, Mode, Tally, run_trials};

fn assert_targets_are_met(mode: Mode) {
    let checker = Checker { forebode: env!("CARGO_BIN_EXE_forebode").into(), mode };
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
