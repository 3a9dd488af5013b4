//! Which share of the races, or of a farm's tasks, one process reports on.

/// The I-th of N shares of some work, counted from 1 and written `I/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    number: usize,
    of: usize,
}

impl Part {
    /// Whether the item at this index is ours, when items are dealt out in turn.
    pub fn takes(self, index: usize) -> bool {
        index % self.of + 1 == self.number
    }
}

impl std::str::FromStr for Part {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Part, Self::Err> {
        let parse = |(number, of): (&str, &str)| {
            Some(Part { number: number.parse().ok()?, of: of.parse().ok()? })
        };
        let part = text.split_once('/').and_then(parse);
        part.filter(|part| (1..=part.of).contains(&part.number))
            .ok_or("it must be I/N, with I from 1 to N")
    }
}
