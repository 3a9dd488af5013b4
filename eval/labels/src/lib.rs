//! Programs that carry their right verdicts, in the format that `programs/README.md` describes.

#![warn(missing_docs)]

mod padding;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use forebode_evidence::Report;
use forebode_evidence::report::{Access, Verdict};

/// The worst verdict for each tag.
pub type Labels = BTreeMap<String, Verdict>;

/// A source file, and what its comments say that forebode must find in it.
pub struct Labelled {
    /// Without its folder.
    pub file: String,
    text: String,
    /// Empty if the program has no race.
    pub labels: Labels,
    /// The tags whose races may get any verdict, or none.
    unjudged: BTreeSet<String>,
    /// The report must have a violation that no race explains.
    pub fails: bool,
}

impl Labelled {
    /// Fails unless the file has an `// expect:` line, and all such lines can be understood.
    pub fn read(path: &Path) -> anyhow::Result<Labelled> {
        let text = fs::read_to_string(path).with_context(|| path.display().to_string())?;
        let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (labels, unjudged) = Default::default();
        let mut program = Labelled { file, text, labels, unjudged, fails: false };
        let expected: Vec<String> = program.header("expect").map(str::to_owned).collect();
        ensure!(!expected.is_empty(), "{} has no label", path.display());
        for label in expected {
            match label.split_whitespace().collect::<Vec<_>>()[..] {
                ["none"] => {}
                ["failure"] => program.fails = true,
                [tag, "any"] => program.unjudged.extend([tag.to_owned()]),
                _ => program.labels.extend([parse_label(&label)?]),
            }
        }
        Ok(program)
    }

    /// With private work of about so many instructions, in `main` and in its threads.
    pub fn padded(self, instructions: u64) -> anyhow::Result<Labelled> {
        let text = padding::pad(&self.text, self.file.ends_with(".rs"), instructions);
        let text = text.with_context(|| format!("no line of {} opens `main`", self.file))?;
        Ok(Labelled { text, ..self })
    }

    fn header(&self, name: &str) -> impl Iterator<Item = &str> {
        let prefix = format!("// {name}:");
        self.text.lines().filter_map(move |line| line.strip_prefix(&prefix)).map(str::trim)
    }

    /// Of the headers of this name, split as by a shell.
    pub fn words(&self, name: &str) -> anyhow::Result<Vec<String>> {
        let line = self.header(name).collect::<Vec<_>>().join(" ");
        shlex::split(&line).with_context(|| format!("a quote is not closed in {line:?}"))
    }

    /// The text of the first `// stdin:` line, with a line feed.
    pub fn stdin(&self) -> Option<String> {
        self.header("stdin").next().map(|line| format!("{line}\n"))
    }

    /// The port and the script of each.
    pub fn clients(&self) -> impl Iterator<Item = (&str, String)> {
        let parts = self.header("client").map(|line| line.split_once(' ').unwrap_or((line, "")));
        parts.map(|(port, script)| (port, script.replace(" | ", "\n")))
    }

    /// Puts the program and its inputs in `folder`, and gives the arguments that check it there.
    pub fn set_up(&self, folder: &Path) -> anyhow::Result<Vec<String>> {
        fs::write(folder.join(&self.file), &self.text)?;
        let mut words = self.words("flags")?;
        if let Some(stdin) = self.stdin() {
            fs::write(folder.join("stdin.txt"), stdin)?;
            words.push("--stdin=stdin.txt".to_owned());
        }
        for (number, (port, script)) in self.clients().enumerate() {
            fs::write(folder.join(format!("client{number}.txt")), script)?;
            words.push(format!("--client={port}=client{number}.txt"));
        }
        words.extend([self.file.clone(), "--".to_owned()]);
        words.extend(self.words("args")?);
        Ok(words)
    }

    /// A race that touches no tagged line is listed under its variable, where no label expects it.
    pub fn found_in(&self, report: &Report) -> Labels {
        let mut found = Labels::new();
        for race in &report.races {
            let mut tags: Vec<_> =
                race.accesses.iter().filter_map(|own| self.tag_of(own)).collect();
            if tags.is_empty() {
                tags.push(format!("untagged {}", race.variable));
            }
            let own = race.verdict.unwrap_or(Verdict::Unclassified);
            for tag in tags.into_iter().filter(|tag| !self.unjudged.contains(tag)) {
                found.entry(tag).and_modify(|worst| *worst = own.min(*worst)).or_insert(own);
            }
        }
        found
    }

    /// How the report differs from the labels, if it does.
    pub fn mistake_in(&self, report: &Report) -> Option<String> {
        let found = self.found_in(report);
        if found != self.labels {
            return Some(format!("expected {:?}, found {found:?}", self.labels));
        }
        if self.fails {
            return report.failures.is_empty().then(|| "expected a failure, found none".to_owned());
        }
        let failure = report.failures.first().map(|failure| &failure.violation.detail);
        let flaw = failure.or(report.problems.first()).filter(|_| self.labels.is_empty())?;
        Some(format!("expected nothing, found that {flaw}"))
    }

    /// Reports fold library frames, so the innermost one must be in this program's file.
    fn tag_of(&self, access: &Access) -> Option<String> {
        let is_own = |file: &str| Path::new(file).ends_with(&self.file);
        let frame =
            access.stack.first().filter(|frame| frame.file.as_deref().is_some_and(is_own))?;
        let line = self.text.lines().nth((frame.line? as usize).checked_sub(1)?)?;
        Some(line.split_once("// race:")?.1.trim().to_owned())
    }
}

fn parse_label(label: &str) -> anyhow::Result<(String, Verdict)> {
    let (tag, name) = label.split_once(' ').unwrap_or_default();
    let verdict = Verdict::ALL.into_iter().find(|verdict| verdict.name() == name.trim());
    Ok((tag.to_owned(), verdict.with_context(|| format!("{label:?} is no label"))?))
}
