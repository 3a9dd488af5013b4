//! Suppression files: ThreadSanitizer's, with one more type that names a finding by its id.
//!
//! ThreadSanitizer also matches patterns with module names, and with the stacks that created the
//! threads and the block. A report has none of these, so such a line shows up as unused.

use std::collections::BTreeSet;

use forebode_evidence::report::{Access, Race, Verdict};

use crate::{Finding, Severity};

/// These are about reports that forebode does not make.
const OTHER_TYPES: [&str; 5] = ["thread", "mutex", "signal", "deadlock", "called_from_lib"];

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
}

/// Applies suppressions, and keeps track of what the user should hear about them.
pub struct Screen<'a> {
    rules: &'a [Rule],
    used: BTreeSet<usize>,
    /// One for each violation that is hidden.
    pub warnings: Vec<String>,
}

impl Suppressions {
    /// `name` is that of the file, for messages.
    pub fn parse(name: &str, text: &str) -> Result<Suppressions, String> {
        let mut rules = Vec::new();
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let lines = (1..).zip(text.split(['\n', '\r']).map(str::trim));
        for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
            let refuse = |cause: &str| Err(format!("{name}:{number}: `{line:.80}` {cause}"));
            let (kind, pattern) = match line.split_once(':') {
                Some(("race", pattern)) => (Kind::AnyFrame, pattern),
                Some(("race_top", pattern)) => (Kind::TopFrame, pattern),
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
            let origin = format!("{name}:{number}: {line}");
            rules.push(Rule { origin, kind, pattern: pattern.to_owned() });
        }
        Ok(Suppressions { rules })
    }

    pub fn and(mut self, others: Suppressions) -> Suppressions {
        self.rules.extend(others.rules);
        self
    }

    pub fn screen(&self) -> Screen<'_> {
        Screen { rules: &self.rules, used: BTreeSet::new(), warnings: Vec::new() }
    }
}

impl Screen<'_> {
    /// The first line that hides the finding.
    pub fn hides(&mut self, finding: Finding<'_>) -> Option<String> {
        let matching = (0..self.rules.len()).filter(|&index| self.rules[index].matches(finding));
        let matching: Vec<usize> = matching.collect();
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

    /// The lines that have matched nothing so far.
    pub fn unused(&self) -> Vec<String> {
        let unused = self.rules.iter().enumerate().filter(|(index, _)| !self.used.contains(index));
        unused.map(|(_, rule)| rule.origin.clone()).collect()
    }
}

impl Rule {
    fn matches(&self, finding: Finding<'_>) -> bool {
        match finding {
            _ if self.kind == Kind::Id => finding.id().eq_ignore_ascii_case(&self.pattern),
            Finding::Failure(_) => false,
            Finding::Race(race) => {
                let depth = if self.kind == Kind::TopFrame { 1 } else { usize::MAX };
                let frames = race.accesses.iter().flat_map(|access| frames(access).take(depth));
                let global = global(race).filter(|_| self.kind == Kind::AnyFrame);
                frames.flatten().chain(global).any(|name| fits(&self.pattern, &name))
            }
        }
    }
}

/// The names that each frame goes by. To ThreadSanitizer, a library call is a frame too.
fn frames(access: &Access) -> impl Iterator<Item = Vec<String>> {
    let call = access.call.iter().filter(|call| *call != "return").map(|call| vec![call.clone()]);
    call.chain(access.stack.iter().map(|frame| {
        // Its paths are absolute, so patterns may expect a slash before a relative one.
        let paths = frame.file.iter().flat_map(|file| [file.clone(), format!("/{file}")]);
        paths.chain([frame.function.clone()]).collect()
    }))
}

/// `stats` for `stats.hits[i]`. Memory behind a pointer is not the pointer's.
fn global(race: &Race) -> Option<String> {
    let is_direct = !race.variable.contains(['*', ' ']) && !race.variable.contains("->");
    race.variable.split(['.', '[']).next().filter(|_| is_direct).map(str::to_owned)
}

/// A pattern matches any part of a name. `*` stands for anything, and `^` and `$` for its ends.
fn fits(pattern: &str, name: &str) -> bool {
    let (pattern, has_end) =
        pattern.split_once('$').map_or((pattern, false), |(head, _)| (head, true));
    let (pattern, has_start) =
        pattern.strip_prefix('^').map_or((pattern, false), |tail| (tail, true));
    if has_start && has_end && !pattern.contains('*') {
        return name == pattern;
    }
    let (mut pieces, mut rest) = (pattern.split('*'), Some(name));
    if has_start {
        rest = rest.zip(pieces.next()).and_then(|(rest, first)| rest.strip_prefix(first));
    }
    if has_end {
        rest = rest.zip(pieces.next_back()).and_then(|(rest, last)| rest.strip_suffix(last));
    }
    rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn patterns_match_parts_unless_they_are_anchored() {
        for pattern in ["push", "^queue", "push$", "^queue_push$", "q*_*h", "^q*h$", "*", "^*e*$"] {
            assert!(fits(pattern, "queue_push"), "{pattern}");
        }
        for pattern in ["pop", "^push", "queue$", "^queue$", "push*queue", "^queue_p*_push$"] {
            assert!(!fits(pattern, "queue_push"), "{pattern}");
        }
    }
}
