//! Suppression files: ThreadSanitizer's, with one more type that names a finding by its id.

mod names;
mod pattern;

use std::collections::BTreeSet;
use std::path::Path;

use forebode_evidence::report::Verdict;

use crate::{Finding, Severity};
use names::Names;

/// These are about reports that forebode does not make.
const OTHER_TYPES: [&str; 4] = ["thread", "mutex", "signal", "deadlock"];

/// The lines of one or more files.
#[derive(Clone, Default)]
pub struct Suppressions {
    rules: Vec<Rule>,
}

#[derive(Clone)]
struct Rule {
    /// The line as written, and where.
    origin: String,
    kind: Kind,
    pattern: String,
}

#[derive(Clone, PartialEq)]
enum Kind {
    Id,
    AnyFrame,
    TopFrame,
    CalledFromLibrary,
}

/// Applies suppressions, and keeps track of what the user should hear about them.
pub struct Screen<'a> {
    rules: &'a [Rule],
    root: &'a Path,
    used: BTreeSet<usize>,
    /// One for each violation that is hidden.
    pub warnings: Vec<String>,
}

impl Suppressions {
    /// `name` is that of the file, for messages.
    pub fn parse(name: &str, text: &str) -> Result<Suppressions, String> {
        let mut rules = Vec::new();
        let text = text.replace("\r\n", "\n");
        let lines = (1..).zip(text.split(['\n', '\r']).map(str::trim));
        for (number, line) in lines.filter(|(_, line)| !line.is_empty()) {
            let refuse = |cause: &str| Err(format!("{name}:{number}: `{line:.80}` {cause}"));
            if line.contains('\0') {
                return refuse("has a null character; save the file as UTF-8");
            }
            let (kind, pattern) = match line.split_once(':') {
                _ if line.starts_with('#') => continue,
                Some(("race", pattern)) => (Kind::AnyFrame, pattern),
                Some(("race_top", pattern)) => (Kind::TopFrame, pattern),
                Some(("called_from_lib", pattern)) => (Kind::CalledFromLibrary, pattern),
                Some(("id", id)) => (Kind::Id, id.split('#').next().unwrap_or(id).trim()),
                Some((other, _)) if OTHER_TYPES.contains(&other) => continue,
                _ => {
                    return refuse(
                        "starts with none of `id:`, `race:` and `race_top:`, nor with another type of ThreadSanitizer's",
                    );
                }
            };
            if pattern.is_empty() {
                return refuse("has no pattern");
            }
            if pattern.contains(char::REPLACEMENT_CHARACTER) {
                return refuse("is not UTF-8; save the file as UTF-8");
            }
            let origin = format!("{name}:{number}: {line}");
            rules.push(Rule { origin, kind, pattern: pattern.to_owned() });
        }
        Ok(Suppressions { rules })
    }

    /// The lines of both.
    pub fn and(mut self, others: Suppressions) -> Suppressions {
        self.rules.extend(others.rules);
        self
    }

    /// For the findings of an analysis that ran in the folder `root`.
    pub fn screen<'a>(&'a self, root: &'a Path) -> Screen<'a> {
        Screen { rules: &self.rules, root, used: BTreeSet::new(), warnings: Vec::new() }
    }
}

impl Screen<'_> {
    /// The first line that hides the finding.
    pub fn hides(&mut self, finding: Finding<'_>) -> Option<String> {
        let names = match finding {
            Finding::Race(race) => Names::of(race, self.root),
            Finding::Failure(_) => Names::default(),
        };
        let is_match = |&index: &usize| self.rules[index].matches(finding.id(), &names);
        let matching: Vec<usize> = (0..self.rules.len()).filter(is_match).collect();
        self.used.extend(&matching);
        let origin = &self.rules[*matching.first()?].origin;
        if finding.severity() <= Severity::Race(Verdict::SpecViolated) {
            let what = match finding.variable() {
                Some(variable) => {
                    format!("the spec-violated race {} on `{variable}`", finding.id())
                }
                None => format!("the failure {}", finding.id()),
            };
            self.warnings.push(format!("a suppression hides {what} ({origin})"));
        }
        Some(origin.clone())
    }

    /// The lines that have matched nothing so far. A `called_from_lib` has other uses elsewhere.
    pub fn unused(&self) -> Vec<String> {
        let unused = self.rules.iter().enumerate().filter(|(index, rule)| {
            !self.used.contains(index) && rule.kind != Kind::CalledFromLibrary
        });
        unused.map(|(_, rule)| rule.origin.clone()).collect()
    }
}

impl Rule {
    fn matches(&self, id: &str, names: &Names) -> bool {
        let names = match self.kind {
            Kind::Id => return id.eq_ignore_ascii_case(&self.pattern),
            Kind::AnyFrame => &names.all,
            Kind::TopFrame => &names.top,
            Kind::CalledFromLibrary => &names.calling_modules,
        };
        names.iter().any(|name| pattern::fits(&self.pattern, name))
    }
}
