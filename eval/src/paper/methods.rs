//! The classifiers that are compared. Each is a setting of ours, and a way to read its verdicts.

use forebode_classifier::report::Verdict;
use forebode_classifier::{Ablation, Settings};

/// The steps of Figure 13, and after them ours. Each has all that is before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Technique {
    SinglePath,
    AdHocSynchronisation,
    MultiPath,
    MultiSchedule,
    Control,
    ManyForks,
    Enumeration,
}

impl Technique {
    pub const ALL: [(Technique, &str); 7] = [
        (Self::SinglePath, "single path"),
        (Self::AdHocSynchronisation, "+ ad hoc sync"),
        (Self::MultiPath, "+ multipath"),
        (Self::MultiSchedule, "+ multischedule"),
        (Self::Control, "+ control"),
        (Self::ManyForks, "+ many forks"),
        (Self::Enumeration, "+ enumeration"),
    ];

    pub fn settings(self) -> Settings {
        let mut settings = Settings::default();
        settings.jobs = 1;
        if self < Self::MultiPath {
            settings.paths = 1;
        }
        if self < Self::MultiSchedule {
            settings.alternates = 1;
        }
        settings.enumerate = self == Self::Enumeration;
        settings.ablation = Ablation {
            lacks_control: self < Self::Control,
            has_one_fork: self < Self::ManyForks,
            ..Ablation::default()
        };
        settings
    }

    /// Without detection of ad hoc synchronisation, an order that cannot be had passes for a hang.
    pub fn answer(self, verdict: Verdict) -> Answer {
        match verdict {
            Verdict::SingleOrdering if self == Self::SinglePath => {
                Answer::Is(Verdict::SpecViolated)
            }
            _ => Answer::Is(verdict),
        }
    }
}

/// What a classifier says of a race.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    Is(Verdict),
    /// In one of the two ways.
    Harmful,
}

impl Answer {
    pub const NONE: Answer = Answer::Is(Verdict::Unclassified);

    pub fn is_right(self, label: Verdict) -> bool {
        self == Answer::Is(label) || self == Answer::Harmful && label.is_harmful()
    }

    pub fn is_harmful(self) -> bool {
        match self {
            Answer::Is(verdict) => verdict.is_harmful(),
            Answer::Harmful => true,
        }
    }
}

/// For both baselines: one instance is poised, and the states after its two orders are compared.
pub fn baseline_settings() -> Settings {
    let mut settings = Technique::SinglePath.settings();
    settings.ablation.compares_states = true;
    settings
}

/// The Record/Replay Analyzer: harmful, unless both orders can be had and leave equal states.
pub fn by_state_comparison(verdict: Verdict) -> Answer {
    if verdict == Verdict::KWitnessHarmless { Answer::Is(verdict) } else { Answer::Harmful }
}

/// Helgrind+ and its kin: they weed out ordered pairs, and say nothing of the others.
pub fn by_ad_hoc_detection(verdict: Verdict) -> Answer {
    if verdict == Verdict::SingleOrdering { Answer::Is(verdict) } else { Answer::NONE }
}
