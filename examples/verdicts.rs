//! Prints the verdict on each race of a program, with the crates as a library.
//!
//! ```sh
//! cargo run --release --example verdicts -- programs/blame/pool_shutdown.c
//! ```

use std::path::PathBuf;

use forebode_classifier::{Settings, Subject};
use forebode_frontend::{Build, Library};
use forebode_posix_model::{CXX_UNITS, GUEST_SOURCES, World, is_modelled};

fn verdicts(inputs: Vec<PathBuf>) -> anyhow::Result<Vec<String>> {
    // The parts of the C and C++ libraries that are linked into the program.
    let mut library = Library::new(is_modelled);
    GUEST_SOURCES.iter().for_each(|own| library.add_c_source(own.name, own.text, own.defines));
    for unit in CXX_UNITS {
        library.add_cxx_unit(unit.name, unit.standard, unit.files.iter().copied());
    }
    let loaded = forebode_frontend::load(&Build::new(inputs), &library)?;
    let subject = Subject::new(loaded.program, loaded.bitcode);

    let (world, evidence) = (World::new(vec![b"program".to_vec()]), tempfile::tempdir()?);
    let report = forebode_classifier::check(
        &subject,
        world,
        &Settings::default(),
        evidence.path(),
        &|_, _| {},
    )?;
    let races = report.races.iter();
    Ok(races
        .filter_map(|race| Some(format!("{}: {}", race.variable, race.verdict?.name())))
        .collect())
}

fn main() -> anyhow::Result<()> {
    let inputs = std::env::args_os().skip(1).map(PathBuf::from).collect();
    verdicts(inputs)?.iter().for_each(|line| println!("{line}"));
    Ok(())
}

#[test]
fn the_worst_race_comes_first() {
    let lines = verdicts(vec!["programs/blame/pool_shutdown.c".into()]).unwrap();
    assert_eq!(lines[0], "allocator: spec-violated");
}
