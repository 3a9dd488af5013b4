//! One finding: its source, its stacks, and its two orders side by side.

use forebode_evidence::EventKind;
use forebode_evidence::report::{Difference, SourceFrame};
use maud::{Markup, html};

use crate::document::{Excerpt, Place, Run};
use crate::wording::count;
use crate::{Card, timeline};

pub(super) fn render(card: &Card, is_open: bool) -> Markup {
    let accesses = card.places.iter().filter(|place| place.is_primary);
    let accesses: Vec<String> = accesses.map(|place| place.frame.to_string()).collect();
    html! {
        article id=(card.id) class=(super::filter_of(card)) {
            details open[is_open] {
                summary {
                    span.badge { (card.severity.name()) }
                    @if let Some(change) = card.change { span.change.(change.name()) { (change.name()) } }
                    span.headline { (prose(&card.headline)) }
                    span.aside { (accesses.join(", ")) " · " (card.id) }
                }
                @if !card.targets.is_empty() { p.targets { "In " (card.targets.join(", ")) } }
                @if let Some(line) = &card.suppressed_by { p { "Suppressed by " code { (line) } } }
                ul.notes { @for note in card.notes.iter().chain(&card.advice) { li { (prose(note)) } } }
                @if let Some(found) = &card.difference { (difference(found)) }
                @if card.places.iter().any(|place| place.excerpt.is_some()) {
                    h3 { "Source" }
                    div.columns { @for place in &card.places { (source(place)) } }
                }
                h3 { "Stacks" }
                div.columns { @for (heading, frames) in &card.stacks { (stack(heading, frames)) } }
                @if !card.runs.is_empty() {
                    h3 { "Interleaving" }
                    div.columns { @for shown in &card.runs { (run(shown)) } }
                }
            }
        }
    }
}

/// Sets what stands between backticks as code.
fn prose(text: &str) -> Markup {
    if !text.matches('`').count().is_multiple_of(2) {
        return html! { (text) };
    }
    html! {
        @for (index, piece) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}

fn source(place: &Place) -> Markup {
    let Some(Excerpt { first_line, pieces }) = &place.excerpt else { return html! {} };
    let last_line = first_line + pieces.concat().matches('\n').count();
    let [before, marked, after] = pieces;
    html! {
        figure {
            figcaption { (prose(&place.label)) span.aside { (place.frame) } }
            // A browser drops a line feed that directly follows `<pre>`.
            div.source {
                pre.numbers aria-hidden="true" { @for line in *first_line..=last_line { (line) "\n" } }
                pre { "\n" (before) mark.primary[place.is_primary] { (marked) } (after) }
            }
        }
    }
}

fn stack(heading: &str, frames: &[SourceFrame]) -> Markup {
    html! {
        figure {
            figcaption { span { (prose(heading)) } }
            ol.stack {
                @for frame in frames {
                    li { code { (frame.function) } @if frame.line.is_some() { " " span.aside { (frame) } } }
                }
            }
        }
    }
}

fn difference(Difference { stream, primary, alternate, .. }: &Difference) -> Markup {
    let texts = [primary, alternate].map(|text| text.as_deref().unwrap_or("(no such file)"));
    let [first, second] = differing_middles(texts);
    html! {
        h3 { "Difference in " (stream) }
        div.difference {
            pre { "− " (first[0]) del { (first[1]) } (first[2]) }
            pre { "+ " (second[0]) ins { (second[1]) } (second[2]) }
        }
    }
}

/// Cuts each text after the start that both have, and before the end that both have.
fn differing_middles(texts: [&str; 2]) -> [[&str; 3]; 2] {
    fn common(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
    }
    let start = common(texts[0].chars().zip(texts[1].chars()));
    let end = common(texts[0][start..].chars().rev().zip(texts[1][start..].chars().rev()));
    texts.map(|text| [&text[..start], &text[start..text.len() - end], &text[text.len() - end..]])
}

fn run(run: &Run) -> Markup {
    let threads = run.threads();
    let output = timeline::output(&run.replay);
    html! {
        figure.run {
            figcaption { span { (prose(&run.title)) } }
            div.scroll { table {
                thead { tr { @for &thread in &threads { th { (timeline::heading(thread)) } } } }
                tbody {
                    @for (skipped, event) in run.steps() {
                        @if skipped > 0 {
                            tr.gap { td colspan=(threads.len()) { "… " (count(skipped as usize, "event")) " …" } }
                        }
                        tr { @for &thread in &threads {
                            @if thread == event.thread {
                                @let is_failure = matches!(event.kind, EventKind::Failure);
                                td.step.racing[event.is_racing].fails[is_failure] title=(event.place) {
                                    (timeline::deed(event))
                                    @if let Some(line) = event.place.line { " " span.aside { ":" (line) } }
                                }
                            } @else { td {} }
                        } }
                    }
                }
            } }
            p.ending.fails[run.replay.violation.is_some()] { (run.ending()) }
            @if !output.is_empty() { pre.output { (output.trim()) } }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::differing_middles;

    #[test]
    fn the_common_start_and_end_never_overlap() {
        assert_eq!(differing_middles(["é=1;", "é=11;"]), [["é=1", "", ";"], ["é=1", "1", ";"]]);
    }
}
