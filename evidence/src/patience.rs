//! When to give up work on evidence, which can take as long as the runs that it is about.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// Lasts until a short while after a flag is set. By default it never ends.
#[derive(Clone, Debug, Default)]
pub struct Patience {
    stop: Arc<AtomicBool>,
    /// When the flag was first found set, by this or by a clone.
    noticed: Arc<OnceLock<Instant>>,
    grace: Duration,
}

impl Patience {
    /// A report is due two seconds after a stop. Replaying, saving and showing evidence may each
    /// have this much of them.
    const GRACE: Duration = Duration::from_millis(300);

    /// One that ends soon after `stop` is set.
    pub fn until(stop: &Arc<AtomicBool>) -> Patience {
        Patience { stop: stop.clone(), noticed: Arc::default(), grace: Self::GRACE }
    }

    /// One for the work that comes after this one's.
    pub fn extended(&self) -> Patience {
        Patience { grace: self.grace + Self::GRACE, ..self.clone() }
    }

    /// The flag itself, for work that gets no grace.
    pub fn flag(&self) -> &AtomicBool {
        &self.stop
    }

    /// Until the flag is set, asking costs one load.
    pub fn is_over(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
            && self.noticed.get_or_init(Instant::now).elapsed() >= self.grace
    }
}
