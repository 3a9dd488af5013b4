//! Has each test program list its cases. It does so inside the model, like all else that it does.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use forebode_engine::{Ending, Program, Stream};
use forebode_posix_model::World;
use forebode_projects::{Framework, Suite, Test};
use rayon::prelude::*;

use super::check_flags::{CheckFlags, check_of};

/// For one listing.
const MAX_INSTRUCTIONS: u64 = 2_000_000_000;

/// A program that cannot be loaded or listed stays one test, whose check will say why. Loading
/// also fills the cache from which each of a program's tests then takes it.
pub fn split(suite: &Suite, flags: &CheckFlags, out: &Path) -> Vec<Test> {
    let mut by_program = BTreeMap::<_, Vec<_>>::new();
    for (place, test) in suite.tests.iter().enumerate() {
        by_program.entry(&test.program).or_default().push((place, test));
    }
    let inputs_of =
        |test: &Test| Some(check_of(flags.target(test, &suite.roots).ok()?).ok()?.inputs);
    let split_all = |(_, tests): (_, Vec<(usize, _)>)| {
        let subject = inputs_of(tests[0].1).and_then(|inputs| inputs.sources.load(&[], &[]).ok());
        let program = subject.as_ref().map(|subject| subject.program());
        let functions = program.iter().flat_map(|program| &program.functions);
        let framework = Framework::of(functions.map(|function| function.name.as_str()));
        let split = |(place, test): (usize, &'_ Test)| {
            let output_of = |arguments: &[&str]| {
                let mut world = inputs_of(test)?.world(out).ok()?;
                world.arguments.extend(arguments.iter().map(|word| word.as_bytes().to_vec()));
                (world.passing, world.expected_output) = Default::default();
                stdout_of(program?, world)
            };
            (place, framework.map_or(vec![test.clone()], |own| own.split(test.clone(), output_of)))
        };
        Vec::from_iter(tests.into_iter().map(split))
    };
    let cases: BTreeMap<usize, Vec<Test>> =
        by_program.into_par_iter().flat_map(split_all).collect();
    cases.into_values().flatten().collect()
}

/// `None` unless the program exits.
fn stdout_of(program: &Arc<Program>, world: World) -> Option<String> {
    let run = crate::plain_run::until(program, world, MAX_INSTRUCTIONS, |_| false);
    let printed = String::from_utf8_lossy(&run.output().bytes(Stream::Stdout)).into_owned();
    matches!(run.ending(), Some(Ending::Exit(_))).then_some(printed)
}
