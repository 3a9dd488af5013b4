//! A slice of `eval/run litmus`: `explore` and `robust` must agree with the models' axioms.

use forebode_litmus::{Checker, Test, classics, generate};

fn assert_agreement(tests: &[Test]) {
    let clang = forebode_frontend::Compiler::find().unwrap().path().to_owned();
    let checker = Checker { forebode: env!("CARGO_BIN_EXE_forebode").into(), clang };
    let trials = checker.try_all(tests).unwrap();
    assert!(trials.iter().any(|trial| trial.is_robust == Some(false)), "no test is weak");
    let disagreements: Vec<String> =
        trials.into_iter().filter_map(|own| own.disagreement).collect();
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

/// The step has no factor in common with the number of styles, so each shape and style has a turn.
#[test]
fn classic_shapes_agree_with_the_axioms() {
    assert_agreement(&Vec::from_iter(classics().into_iter().step_by(7)));
}

#[test]
fn random_tests_agree_with_the_axioms() {
    assert_agreement(&Vec::from_iter((1..=12).map(generate)));
}
