//! What the command writes. Styles are kept only on a terminal.

use std::io::Write;
use std::time::Duration;

use anyhow::Context;
use forebode_report::printable;
use indicatif::ProgressBar;

/// To stdout.
pub fn print(text: &str) -> anyhow::Result<()> {
    let mut stdout = anstream::stdout();
    let written = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
    written.context("cannot write to stdout")
}

/// To stderr. If that fails there is nobody to tell, and the exit status still says how it went.
pub fn tell(text: &str) {
    _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn warn(message: &str) {
    tell(&format!("warning: {}\n", printable(message)));
}

pub fn error(message: &str) {
    tell(&format!("error: {}\n", printable(message)));
}

/// It is hidden unless stderr is a terminal that no log goes to, and is cleared when dropped.
pub fn spinner(message: &'static str) -> ProgressBar {
    let is_logging = tracing::enabled!(tracing::Level::INFO);
    let bar = if is_logging { ProgressBar::hidden() } else { ProgressBar::new_spinner() };
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar.with_message(message)
}
