//! The generator's random choices.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

/// Makes the same choices for the same seed.
pub struct Dice(Xoshiro256PlusPlus);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.random_range(0..bound)
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        items.shuffle(&mut self.0);
    }

    /// Replaces each `‹a¦b›` with one of its alternatives. They may nest.
    pub fn resolve(&mut self, template: &str) -> String {
        let mut text = template.to_owned();
        while let Some(open) = text.rfind('‹') {
            let (choice, rest) = text[open + '‹'.len_utf8()..].split_once('›').expect("no `›`");
            let alternatives: Vec<&str> = choice.split('¦').collect();
            text = [&text[..open], self.pick(&alternatives), rest].concat();
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn nested_choices_give_every_alternative_and_no_other() {
        let texts: BTreeSet<_> =
            (0..64).map(|seed| Dice::new(seed).resolve("<‹a¦b‹¦c››>")).collect();
        assert_eq!(Vec::from_iter(texts), ["<a>", "<b>", "<bc>"]);
    }
}
