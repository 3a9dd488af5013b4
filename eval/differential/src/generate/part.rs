//! What programs are composed of.

/// Some shared state, and what the threads do with it. Its texts are C with these marks:
///
/// | Mark | Meaning |
/// |---|---|
/// | `$name` | A name at file scope that belongs to this part |
/// | `@name` | One that all parts share |
/// | `‹a¦b›` | A random choice |
/// | `SELF` | The number of the thread |
/// | `EXPECT(…)` | An assertion, or a line of output if it is false |
#[derive(Default)]
pub struct Part {
    pub name: String,
    pub globals: String,
    /// Runs before the threads start.
    pub setup: String,
    /// The code of different threads. There are no more roles than threads.
    pub roles: Vec<String>,
    /// Runs after they are joined.
    pub teardown: String,
    /// Whether a role waits until another has got somewhere.
    pub waits: bool,
}
