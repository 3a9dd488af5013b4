//! What the outcomes of a program's native runs amount to.

use super::build::Build;

/// What the machine has shown.
#[derive(Debug, PartialEq)]
pub enum Evidence {
    /// All runs ended well and alike, but for what a sanitizer reports in every one.
    Nothing,
    /// The outcome depends on the delays. The text has two that differ.
    Harm(String),
    /// Every run without a sanitizer failed in this way.
    AlwaysFails(String),
}

impl Evidence {
    /// Takes the distinct outcomes of each build. Those of `-O0` and `-O2` must agree with each
    /// other too, whereas a sanitizer is only compared with itself.
    pub(super) fn weigh(seen: &[(Build, Vec<String>)]) -> Self {
        let mut plain: Option<&String> = None;
        for (build, outcomes) in seen {
            let usual = match build.is_sanitized() {
                true => &outcomes[0],
                false => *plain.get_or_insert(&outcomes[0]),
            };
            if let Some(other) = outcomes.iter().find(|outcome| *outcome != usual) {
                return Self::Harm(format!("{build:?}: {usual} / {other}"));
            }
        }
        match plain {
            Some(outcome) if !outcome.starts_with("exit 0") || outcome.contains("unexpected") => {
                Self::AlwaysFails(outcome.clone())
            }
            _ => Self::Nothing,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Build::*;
    use super::*;

    fn weigh(seen: &[(Build, &[&str])]) -> Evidence {
        let own = |outcomes: &[&str]| outcomes.iter().map(|&text| text.to_owned()).collect();
        Evidence::weigh(&Vec::from_iter(seen.iter().map(|(build, texts)| (*build, own(texts)))))
    }

    #[test]
    fn a_report_in_every_run_is_no_harm_but_one_in_some_is() {
        assert_eq!(weigh(&[(O0, &["exit 0"]), (Asan, &["leak"])]), Evidence::Nothing);
        let harm = weigh(&[(O0, &["exit 0"]), (Asan, &["exit 0", "leak"])]);
        assert_eq!(harm, Evidence::Harm("Asan: exit 0 / leak".into()));
    }

    #[test]
    fn the_plain_builds_must_agree_and_end_well() {
        let harm = weigh(&[(O0, &["exit 0"]), (O2, &["endless loop"])]);
        assert_eq!(harm, Evidence::Harm("O2: exit 0 / endless loop".into()));
        let broken = weigh(&[(O0, &["signal 6"]), (O2, &["signal 6"])]);
        assert_eq!(broken, Evidence::AlwaysFails("signal 6".into()));
    }
}
