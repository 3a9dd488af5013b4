//! The parts of a diagnostic. Text reaches the renderer only through here and [`crate::snippet`],
//! and is escaped on the way, since the renderer lets styles in a note through.

use annotate_snippets::{Group, Level, Message, Renderer, Title};

use crate::printable::{printable, styled};

pub(crate) fn title<'a>(level: Level<'a>, text: impl AsRef<str>) -> Title<'a> {
    level.primary_title(printable(text.as_ref()))
}

pub(crate) fn note<'a>(text: impl AsRef<str>) -> Message<'a> {
    Level::NOTE.message(printable(text.as_ref()))
}

pub(crate) fn help<'a>(text: impl AsRef<str>) -> Message<'a> {
    Level::HELP.message(printable(text.as_ref()))
}

/// Also escapes what the renderer leaves of control characters in quoted source.
pub(crate) fn render(group: Group<'_>) -> String {
    styled(&Renderer::styled().render(&[group]))
}
