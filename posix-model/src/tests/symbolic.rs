//! Terms flow through calls, so that the solver can ask for a result.

use forebode_engine::Stream;
use forebode_engine::number::Predicate;
use forebode_engine::program::Slot;
use forebode_engine::symbolic::{Solver, Term};

use super::script::{Script, finish, world};

/// Finds an input for which the `int` that `compute` gives is `wanted`, on the same path as the
/// given one, and checks it by running it.
fn solve(
    argument: &str,
    stdin: &str,
    wanted: i32,
    compute: impl Fn(&mut Script) -> Slot,
) -> String {
    let start = |world| {
        let mut script = Script::new();
        let result = compute(&mut script);
        script.print("%d", result);
        script.start(world)
    };
    let first = world(argument, stdin);
    let run = finish(start(first.clone()));
    let shadow = run.shadow().unwrap();
    let goal = shadow.printed[0].value.equals((wanted as u32).into()).to_term(1);
    let path: Vec<Term> = shadow.path.iter().map(|step| step.condition.clone()).collect();
    let input =
        Solver::default().solve(&goal, &path, &first.input()).found().expect("there is an input");

    let output = finish(start(first.with_input(&input))).output().bytes(Stream::Stdout);
    assert_eq!(output, wanted.to_string().as_bytes());
    String::from_utf8_lossy(&input).into_owned()
}

#[test]
fn one_query_finds_the_string_that_compares_equal() {
    let compare_with = |name: &'static str| {
        move |script: &mut Script| {
            let arguments = [script.argv(1), script.string("secret"), script.word(6)];
            script.call(name, &arguments)
        }
    };
    for name in ["strcmp", "strncmp", "memcmp"] {
        assert_eq!(solve("aaaaaa", "", 0, compare_with(name)), "secret");
    }
    assert_eq!(solve("aaaaaa", "", 0, compare_with("strcasecmp")).to_lowercase(), "secret");
}

#[test]
fn one_query_finds_the_digits_of_a_number() {
    let parse_in = |base| {
        move |script: &mut Script| {
            let arguments = [script.argv(1), script.word(0), script.word(base)];
            script.call("strtol", &arguments)
        }
    };
    assert_eq!(solve("none", "", 4711, parse_in(10)), "4711");
    assert_eq!(solve("1000", "", -273, parse_in(10)), "-273");
    assert_eq!(solve("0x10", "", 0xfe, parse_in(0)).to_lowercase(), "0xfe");
}

#[test]
fn terms_survive_reading_a_line_and_formatting_it() {
    let input = solve("x", "12\n", 97, |script| {
        let [line, copy] = [(); 2].map(|()| script.object(&[0; 16]));
        let arguments = [script.word(0), script.string("r")];
        let arguments = [line, script.word(16), script.call("fdopen", &arguments)];
        script.call("fgets", &arguments);
        let arguments = [copy, script.string(" %s"), line];
        script.call("sprintf", &arguments);
        script.call("atoi", &[copy])
    });
    assert_eq!(input, "x97\n");
}

#[test]
fn characters_are_classified_without_branches() {
    let input = solve("", "a", 0x800, |script| {
        let character = script.call("getchar", &[]);
        script.call("isdigit", &[character])
    });
    assert!(input.parse::<u8>().is_ok(), "{input}");
}

#[test]
fn a_numeral_changes_by_as_little_as_its_value_can() {
    let cases = [("0", 0, "1"), ("09", 9, "10"), ("-02", -2, "-01"), ("000007", 70_000, "070001")];
    for (given, above, expected) in cases {
        let mut script = Script::new();
        let argument = script.argv(1);
        let number = script.call("atoi", &[argument]);
        script.print("%d", number);
        let run = finish(script.start(world(given, "")));
        let number = run.shadow().unwrap().printed[0].value.to_term(32);
        let goal = Term::constant(32, above as u64).compare(Predicate::Less, &number);
        let found = Solver::default().solve(&goal, &[], given.as_bytes()).found().unwrap();
        assert_eq!(String::from_utf8_lossy(&found), expected);
    }
}
