//! Ends an analysis early, with the verdicts so far.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

pub static STOP: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Has [`STOP`] set when `budget` has passed or a signal comes. A second signal ends the process.
pub fn flag(budget: Option<Duration>) -> std::io::Result<Arc<AtomicBool>> {
    let (stop, has_had_signal) = (STOP.clone(), Arc::<AtomicBool>::default());
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, has_had_signal.clone())?;
        flag::register(signal, has_had_signal.clone())?;
        flag::register(signal, stop.clone())?;
    }
    if let Some(budget) = budget {
        let stop = stop.clone();
        std::thread::Builder::new().spawn(move || {
            std::thread::sleep(budget);
            stop.store(true, Ordering::Relaxed);
        })?;
    }
    Ok(stop)
}

/// Seconds, a number with `s`, `m` or `h`, or a time as a farm's manifest takes it.
pub fn parse_budget(text: &str) -> Result<Duration, String> {
    let units = [("s", 1.0), ("m", 60.0), ("h", 3600.0), ("", 1.0)];
    let seconds =
        |(unit, scale): (&str, f64)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * scale);
    let time =
        units.into_iter().find_map(seconds).and_then(|s| Duration::try_from_secs_f64(s).ok());
    time.or_else(|| humantime::parse_duration(text).ok())
        .ok_or_else(|| "it is no time such as 90, 1.5s, 10m or 1h30m".to_owned())
}
