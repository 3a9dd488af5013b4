//! Shared state with operations that are safe in any order, as long as no two overlap.

/// So whether it is harmless is up to its guard. The texts have the marks of a
/// [`Part`](super::part::Part), and two more: `SIZE` is a number of bytes, and `~` is a place
/// where a careless guard lets go.
///
/// Output may depend on an overlap only if that is a data race. Other checks must use `assert`.
pub struct Resource {
    pub name: &'static str,
    pub globals: &'static str,
    pub setup: &'static str,
    /// At least one thread does one of these.
    pub changes: &'static [&'static str],
    pub uses: &'static [&'static str],
    pub teardown: &'static str,
}
