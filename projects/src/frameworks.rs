//! Splits the executable of a test framework into its cases.

use crate::Test;

/// A test framework whose cases can be listed and chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framework {
    /// For C++, with `TEST` and `TEST_F`.
    GoogleTest,
    /// For C++, with `TEST_CASE`.
    Catch2,
    /// For C++. It has nothing to do with Rust's documentation tests.
    Doctest,
    /// Rust's own.
    Libtest,
}

impl Framework {
    /// That of a program which has functions of these mangled names.
    pub fn of<'a>(symbols: impl IntoIterator<Item = &'a str>) -> Option<Framework> {
        symbols.into_iter().find_map(|name| match name {
            _ if name.starts_with("_ZN7testing8UnitTest") => Some(Framework::GoogleTest),
            _ if name.starts_with("_ZN5Catch7Session") => Some(Framework::Catch2),
            _ if name.starts_with("_ZN7doctest7Context") => Some(Framework::Doctest),
            _ if name.contains("4test") && name.contains("test_main") => Some(Framework::Libtest),
            _ => None,
        })
    }

    /// A regular expression for the times that it prints, and cannot be told not to.
    pub fn timings(self) -> Option<&'static str> {
        (self == Framework::Libtest).then_some("; finished in [0-9.]+s")
    }

    /// A test for each case. `output_of` runs the program with further arguments, and gives its
    /// standard output if it exits. The test stays whole if it cannot be listed, or if its own
    /// arguments may choose cases.
    pub fn split(self, test: Test, output_of: impl Fn(&[&str]) -> Option<String>) -> Vec<Test> {
        let may_choose = |word: &String| self != Framework::GoogleTest || word.contains("filter");
        // No single case need print what all of them together must.
        let can_split = !test.arguments.iter().any(may_choose) && test.required_output.is_empty();
        let cases = can_split.then(|| self.cases(output_of));
        let Some(cases) = cases.flatten() else { return vec![test] };
        let case = |name: String| Test {
            arguments: [test.arguments.clone(), self.choosing(&name)].concat(),
            name: format!("{}/{name}", test.name),
            framework: Some(self),
            ..test.clone()
        };
        cases.into_iter().map(case).collect()
    }

    /// Those that run by default.
    fn cases(self, output_of: impl Fn(&[&str]) -> Option<String>) -> Option<Vec<String>> {
        let owned = |lines: &mut dyn Iterator<Item = &str>| lines.map(str::to_owned).collect();
        let cases: Vec<String> = match self {
            Framework::GoogleTest => google_cases(&output_of(&["--gtest_list_tests"])?)?,
            Framework::Catch2 => {
                // Version 3 refuses the flag of version 2, on its standard error.
                let listing = output_of(&["--list-test-names-only"]).filter(|own| !own.is_empty());
                let listing = listing.or_else(|| output_of(&["--list-tests", "-v", "quiet"]))?;
                let unquoted = |line: &'_ str| match line.strip_prefix("\"#") {
                    Some(rest) => format!("#{}", rest.trim_end_matches('"')),
                    None => line.to_owned(),
                };
                listing.lines().filter(|line| !line.is_empty()).map(unquoted).collect()
            }
            Framework::Doctest => {
                let listing = output_of(&["--list-test-cases"])?;
                let is_name = |line: &&str| !line.starts_with("========");
                owned(&mut listing.lines().skip_while(is_name).skip(1).take_while(is_name))
            }
            Framework::Libtest => {
                let all = output_of(&["--list", "--format=terse"])?;
                let ignored = output_of(&["--list", "--format=terse", "--ignored"])?;
                let ignored = std::collections::BTreeSet::from_iter(ignored.lines());
                let lines = all.lines().filter(|line| !ignored.contains(line));
                // Cargo builds an executable for every target, whether it has tests or not.
                return Some(owned(&mut lines.filter_map(|line| line.strip_suffix(": test"))));
            }
        };
        (!cases.is_empty()).then_some(cases)
    }

    fn choosing(self, case: &str) -> Vec<String> {
        let escaped = |special: &str| -> String {
            case.chars()
                .flat_map(|own| special.contains(own).then_some('\\').into_iter().chain([own]))
                .collect()
        };
        match self {
            Framework::GoogleTest => [&format!("--gtest_filter={case}"), "--gtest_print_time=0"]
                .map(String::from)
                .to_vec(),
            Framework::Catch2 => vec![escaped("\\,[]~\"")],
            Framework::Doctest => {
                vec![format!("--test-case={}", escaped("\\,")), "--case-sensitive".to_owned()]
            }
            Framework::Libtest => {
                ["--exact", case, "--nocapture", "--test-threads=1"].map(String::from).to_vec()
            }
        }
    }
}

/// `None` if the program has run its tests instead of listing them.
fn google_cases(listing: &str) -> Option<Vec<String>> {
    let (mut suite, mut cases) = ("", Vec::new());
    for line in listing.lines() {
        // The value of a parameter may follow as a comment.
        let name = line.split("  #").next()?.trim();
        if line.starts_with("[====") {
            return None;
        } else if !line.starts_with(' ') {
            suite = if name.ends_with('.') { name } else { "" };
        } else if !suite.is_empty() {
            cases.push(format!("{suite}{name}"));
        }
    }
    cases.retain(|case| !case.split(['.', '/']).any(|part| part.starts_with("DISABLED_")));
    Some(cases)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(framework: Framework, listing: &str) -> Vec<(String, String)> {
        let test = Test { name: "t".to_owned(), ..Test::default() };
        let cases = framework.split(test, |_| Some(listing.to_owned())).into_iter();
        cases.map(|case| (case.name, case.arguments.first().cloned().unwrap_or_default())).collect()
    }

    #[test]
    fn parameters_and_disabled_cases_of_googletest_are_understood() {
        let listing = "Running main() from gtest_main.cc\nA.\n  B\n  DISABLED_C\n\
                       Ints/P.  # TypeParam = int\n  Q/0  # GetParam() = 1\n";
        let names = split(Framework::GoogleTest, listing).into_iter().map(|case| case.0);
        assert_eq!(Vec::from_iter(names), ["t/A.B", "t/Ints/P.Q/0"]);
    }

    #[test]
    fn a_program_that_ignores_the_flag_stays_whole() {
        let cases = split(Framework::GoogleTest, "[==========] Running 1 test.\n  B\n");
        assert_eq!(cases, [("t".to_owned(), String::new())]);
    }

    #[test]
    fn names_are_not_taken_for_patterns() {
        assert_eq!(split(Framework::Catch2, "a, b [c]\n")[0].1, r"a\, b \[c\]");
        let listing = "[doctest] listing\n========\na, b\n========\n[doctest] 1\n";
        assert_eq!(split(Framework::Doctest, listing)[0].1, r"--test-case=a\, b");
    }
}
