//! One page that needs no other file. It has no script, so it works where a CI server forbids
//! them, and its policy allows none: the filters are check boxes that the style sheet looks at.

mod card;

use std::collections::BTreeMap;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::{Card, Change, Document, Severity, printable, summary};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
const SUPPRESSED: &str = "suppressed";
const FIXED: &str = "fixed";

/// The document as one page, with no script and no other file.
pub fn html(document: &Document) -> String {
    let mut cards: Vec<&Card> = document.cards.iter().collect();
    cards.sort_by_key(|card| (is_settled(card), card.severity, card.change, !card.is_cause()));
    let filters = tally(&cards, filter_of);
    let has_harmless =
        |card: &&Card| !card.severity.is_harmful() && card.severity != Severity::Detected;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "forebode: " (document.title) }
                style {
                    (PreEscaped(include_str!("style.css")))
                    @for (name, _) in &filters { (PreEscaped(filter_rule(name))) }
                }
            }
            body {
                header {
                    h1 { span.tool { "forebode" } " " (document.title) }
                    @for line in &document.summary { p { (line) } }
                    @for run in &document.runs { p.warning { (run) } }
                    @for warning in &document.warnings { p.warning { (warning) } }
                }
                @if !filters.is_empty() {
                    nav aria-label="Filter by verdict" {
                        @for (name, cards) in &filters {
                            label class=(name) {
                                input type="checkbox" id={ "show-" (name) } checked[*name != SUPPRESSED];
                                (name) " " b { (cards.len()) }
                            }
                        }
                    }
                }
                main {
                    @for (variable, cards) in tally(&cards, heading_of) {
                        (group(variable, &cards))
                    }
                }
                @if cards.iter().any(has_harmless) { footer { (summary::UNDEFINED) } }
            }
        }
    };
    printable(&page.into_string()) + "\n"
}

fn is_settled(card: &Card) -> bool {
    card.suppressed_by.is_some() || card.change == Some(Change::Fixed)
}

/// The variable under which a card stands. The races of a bug stand under that of its cause.
fn heading_of(card: &Card) -> Option<&str> {
    card.bug.as_ref().map_or(&card.variable, |bug| &bug.1).as_deref()
}

/// The check box that shows a card.
fn filter_of(card: &Card) -> &'static str {
    match card.change {
        _ if card.suppressed_by.is_some() => SUPPRESSED,
        Some(Change::Fixed) => FIXED,
        _ => card.severity.name(),
    }
}

/// A browser that does not know `:has` drops these rules and the one that hides, and shows all.
fn filter_rule(name: &str) -> String {
    format!(
        "body:has(#show-{name}:checked) :is(article.{name}, section:has(> .{name})) {{ display: block }}\n"
    )
}

/// The cards of each key, with the keys in the order of their first cards.
fn tally<'a, K: Copy + Ord>(
    cards: &[&'a Card],
    key: impl Fn(&'a Card) -> K,
) -> Vec<(K, Vec<&'a Card>)> {
    let (mut positions, mut groups) = (BTreeMap::new(), Vec::new());
    for &card in cards {
        let position = *positions.entry(key(card)).or_insert_with(|| {
            groups.push((key(card), Vec::new()));
            groups.len() - 1
        });
        groups[position].1.push(card);
    }
    groups
}

fn group(variable: Option<&str>, cards: &[&Card]) -> Markup {
    html! {
        section {
            h2 {
                @if let Some(variable) = variable { code { (variable) } }
                @else { "Failures that no race explains" }
            }
            @for (index, card) in cards.iter().enumerate() {
                (card::render(card, index == 0 && card.severity.is_harmful() && !is_settled(card)))
            }
        }
    }
}
