//! Switches that turn the classifier into its predecessors, to measure what each technique adds
//! (Portend+, sections 6.2 and 6.4). They are for the evaluation, and may change in any release.

/// Which techniques are turned off. By default, none is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ablation {
    /// Only one recorded instance of a race is poised. The next two need this.
    pub has_one_fork: bool,
    /// The two orders are scheduled independently, and any difference is blamed on the race.
    pub lacks_control: bool,
    /// A fork is not continued. A race is harmless if it leaves equal states, and else unclassified.
    pub compares_states: bool,
    /// The detector ignores mutexes, and so reports false races for the classifier to see through.
    pub is_blind_to_mutexes: bool,
}
