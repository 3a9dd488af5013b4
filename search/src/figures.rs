//! Tells the numbers in a run's output from the words around them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use forebode_engine::fingerprint_of;
use regex::bytes::Regex;
use rustc_hash::FxHashMap;

use crate::{Ignored, Run};

const NUMBER: &str = r"[0-9]+(?:[.,][0-9]{3}\b)*(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?";

/// A figure may have an exponent and a unit that depend on how large it is, or several units of time.
static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
    let (time, size) = (r" ?(([mnu]|\xc2\xb5)?s|min|m|h)", " ?([kKMGT]i?)?B");
    Regex::new(&format!(r"(?-u)({NUMBER}{time} ?)*{NUMBER}{time}\b|{NUMBER}({size}\b)?"))
        .expect("it is valid")
});

/// What a figure comes to, in seconds or bytes if it has a unit. `None` for a byte of binary output.
pub fn amount(figure: &[u8]) -> Option<f64> {
    static TERM: LazyLock<regex::Regex> = LazyLock::new(|| {
        regex::Regex::new(&format!(r"({NUMBER}) ?(\p{{L}}*)")).expect("it is valid")
    });
    let term = |found: regex::Captures<'_>| {
        let unit = match &found[2] {
            "ns" => 1e-9,
            "us" | "µs" => 1e-6,
            "ms" => 1e-3,
            "m" | "min" => 60.0,
            "h" => 3600.0,
            size => size
                .get(..1)
                .and_then(|own| "BKMGT".find(&own.to_uppercase()))
                .map_or(1.0, |power| 1e3f64.powi(power as i32)),
        };
        Some(unit * found[1].replace(',', "").parse::<f64>().ok()?)
    };
    let text = str::from_utf8(figure).ok().filter(|text| TERM.is_match(text))?;
    let size: f64 = TERM.captures_iter(text).map(term).sum::<Option<_>>()?;
    Some(if text.starts_with('-') { -size } else { size })
}

/// In binary output of up to this size, such as a record with a timestamp, each byte is a figure.
const MAX_BINARY: usize = 1 << 20;

fn is_all_figures(text: &[u8]) -> bool {
    text.len() <= MAX_BINARY && text.contains(&0)
}

/// What is left of a text without its figures, their signs and their padding.
pub(crate) fn words(text: Vec<u8>) -> Vec<u8> {
    if is_all_figures(&text) {
        return vec![0; text.len()];
    }
    let mut words = FIGURE.replace_all(&text, b"").into_owned();
    words.retain(|byte| !b" .,+-".contains(byte));
    words
}

/// Names a figure in every run that prints it: by its stream or file and the words before it in its
/// line, and by how many such figures came earlier.
pub type FigurePlace = (u64, usize);

/// The figures that a run has written so far.
pub fn figures(run: &Run, ignored: &Ignored) -> BTreeMap<FigurePlace, Vec<u8>> {
    let output = run.output();
    let streams = output.streams().map(|own| (fingerprint_of(own), output.bytes(own)));
    let files =
        ignored.files_of(run).filter_map(|(path, bytes)| Some((fingerprint_of(path), bytes?)));
    streams.chain(files).flat_map(|(channel, text)| figures_in(channel, &text)).collect()
}

fn figures_in(channel: u64, text: &[u8]) -> Vec<(FigurePlace, Vec<u8>)> {
    if is_all_figures(text) {
        return text.iter().enumerate().map(|(at, &byte)| ((channel, at), vec![byte])).collect();
    }
    let (mut found, mut counts) = (Vec::new(), FxHashMap::<u64, usize>::default());
    for line in text.split(|&byte| byte == b'\n') {
        let (mut context, mut end) = (channel, 0);
        for figure in FIGURE.find_iter(line) {
            context = fingerprint_of((context, words(line[end..figure.start()].to_vec())));
            let count = counts.entry(context).and_modify(|count| *count += 1).or_default();
            let is_negative = line[..figure.start()].ends_with(b"-");
            let start = figure.start() - usize::from(is_negative);
            found.push(((context, *count), line[start..figure.end()].to_vec()));
            end = figure.end();
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_takes_in_signs_and_units() {
        let amounts =
            ["1,200.5", "-2", "2min 3s", "250 ms", "7e3 kB", "\0"].map(str::as_bytes).map(amount);
        assert_eq!(amounts, [Some(1200.5), Some(-2.0), Some(123.0), Some(0.25), Some(7e6), None]);
    }

    #[test]
    fn a_figure_keeps_its_place_when_others_change_their_form() {
        let [short, long] = [
            "took 9 us, 1 late\nat 3.5 GB/s -2",
            "slow!\ntook 1,200.5 ms 3 us,  1 late\nat 7e3 kB/s -2",
        ]
        .map(|text| figures_in(0, text.as_bytes()));
        let texts = |all: &[(FigurePlace, Vec<u8>)]| {
            Vec::from_iter(all.iter().map(|own| own.1.escape_ascii().to_string()))
        };
        assert_eq!(texts(&short), ["9 us", "1", "3.5 GB", "-2"]);
        assert_eq!(texts(&long), ["1,200.5 ms 3 us", "1", "7e3 kB", "-2"]);
        assert!(short.iter().map(|own| own.0).eq(long.iter().map(|own| own.0)));
    }
}
