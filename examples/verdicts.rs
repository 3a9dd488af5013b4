//! Classifies the races of a program, with the crates as a library.
//!
//! ```sh
//! cargo run --release --example verdicts -- programs/blame/pool_shutdown.c
//! ```

use std::path::{Path, PathBuf};

use forebode_classifier::{Report, Settings, Subject};
use forebode_frontend::Build;
use forebode_posix_model::World;

fn check(inputs: Vec<PathBuf>, evidence: &Path) -> anyhow::Result<(Report, Subject)> {
    let subject = forebode::load(&Build::new(inputs))?;
    let (world, settings) = (World::new(vec![b"program".to_vec()]), Settings::default());
    let report = forebode_classifier::check(&subject, world, &settings, evidence, &|_, _| {})?;
    Ok((report, subject))
}

fn main() -> anyhow::Result<()> {
    let inputs = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let (report, subject) = check(inputs, Path::new("forebode-out"))?;
    anstream::print!("{}", forebode_report::text(&report, &subject));
    Ok(())
}

#[test]
fn the_worst_race_comes_first() {
    let evidence = tempfile::tempdir().unwrap();
    let inputs = vec!["programs/blame/pool_shutdown.c".into()];
    let (report, subject) = check(inputs, evidence.path()).unwrap();
    assert_eq!(report.races[0].variable, "allocator");
    assert!(forebode_report::text(&report, &subject).contains("can cause a null dereference"));
    assert!(forebode_report::json(&report).unwrap().contains(r#""verdict": "spec-violated""#));
}
