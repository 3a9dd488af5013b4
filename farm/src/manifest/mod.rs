//! The TOML file that lists the targets.

mod flags;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use toml::{Spanned, Value};

use crate::process::Limits;
use flags::Flags;

/// The settings that are no flags of `check`.
const OWN_KEYS: [&str; 7] =
    ["name", "inputs", "args", "logs", "parts", "time_limit", "memory_limit"];
const MAX_PARTS: usize = 10_000;

/// The targets of a farm, each with its inputs and settings. `docs/farm.md` has the keys.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The manifest's folder, in which its targets run. It is absolute.
    pub(crate) root: PathBuf,
    pub(crate) targets: Vec<Target>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Target {
    pub name: String,
    pub inputs: Vec<String>,
    pub args: Vec<String>,
    /// For `check`, by the setting that they come from.
    pub flags: BTreeMap<String, Vec<String>>,
    /// A folder of other tools' reports.
    pub logs: Option<String>,
    /// Over how many tasks its races are split.
    pub parts: usize,
    pub limits: Limits,
    /// Whether it is a test of a project.
    #[serde(default)]
    pub is_test: bool,
}

type Table = BTreeMap<Spanned<String>, Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(default)]
    defaults: Table,
    #[serde(default)]
    target: Vec<Spanned<Table>>,
}

/// Where in the text, and what.
type Mistake = (usize, String);

impl Manifest {
    /// `check` describes that command: its flags are the settings, and it judges their values.
    pub fn read(path: &Path, check: clap::Command) -> anyhow::Result<Manifest> {
        let cannot_read = || format!("cannot read `{}`", path.display());
        let bytes = std::fs::read(path).with_context(cannot_read)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let targets = parse(&text, Flags::new(check)).map_err(|mistakes| {
            let lines = mistakes.iter().map(|(offset, message)| {
                let line = 1 + text.bytes().take(*offset).filter(|&byte| byte == b'\n').count();
                format!("{}:{line}: {message}", path.display())
            });
            anyhow!(lines.collect::<Vec<_>>().join("\n       "))
        })?;
        ensure!(!targets.is_empty(), "`{}` has no [[target]]", path.display());
        let mut root = std::path::absolute(path).with_context(cannot_read)?;
        root.pop();
        Ok(Manifest { root, targets })
    }
}

/// Finds all mistakes, and not only the first.
fn parse(text: &str, mut flags: Flags) -> Result<Vec<Target>, Vec<Mistake>> {
    if let Some(offset) = text.find(['\0', char::REPLACEMENT_CHARACTER]) {
        return Err(vec![(offset, "this line is not UTF-8; save the file as UTF-8".to_owned())]);
    }
    let written: Written = toml::from_str(text).map_err(|error| {
        vec![(error.span().map_or(0, |span| span.start), error.message().to_owned())]
    })?;
    let mut mistakes = Vec::new();
    let defaults = Target::default().with(&written.defaults, &mut flags, &mut mistakes);
    if let Some((key, _)) = written.defaults.get_key_value("name") {
        mistakes.push((key.span().start, "`name` cannot have a default".to_owned()));
    }
    let (mut targets, mut names) = (Vec::new(), std::collections::BTreeSet::new());
    for table in &written.target {
        let (start, table) = (table.span().start, table.get_ref());
        let target = defaults.clone().with(table, &mut flags, &mut mistakes);
        match table.get_key_value("name") {
            None => mistakes.push((start, "this target has no `name`".to_owned())),
            Some((key, name)) if name.as_str().is_some_and(|name| !names.insert(name)) => {
                mistakes.push((
                    key.span().start,
                    format!("there is a target `{}` already", target.name),
                ));
            }
            Some(_) => {}
        }
        if !table.contains_key("inputs") && !written.defaults.contains_key("inputs") {
            mistakes.push((start, "this target has no `inputs`".to_owned()));
        }
        if let Err(cause) = flags.judge(target.flags.values().flatten()) {
            mistakes.push((start, cause.to_string()));
        }
        targets.push(target);
    }
    mistakes.sort();
    if mistakes.is_empty() { Ok(targets) } else { Err(mistakes) }
}

impl Default for Target {
    fn default() -> Target {
        Target {
            name: String::new(),
            inputs: Vec::new(),
            args: Vec::new(),
            flags: BTreeMap::new(),
            logs: None,
            parts: 1,
            limits: Limits { time: Duration::from_secs(3600), memory: 8 << 30 },
            is_test: false,
        }
    }
}

impl Target {
    fn with(mut self, table: &Table, flags: &mut Flags, mistakes: &mut Vec<Mistake>) -> Target {
        for (key, value) in table {
            if let Err(cause) = self.set(&key.get_ref().replace('-', "_"), value, flags) {
                mistakes.push((key.span().start, format!("`{}`: {cause}", key.get_ref())));
            }
        }
        self
    }

    fn set(&mut self, key: &str, value: &Value, flags: &mut Flags) -> anyhow::Result<()> {
        match key {
            "name" => self.name = text(value)?,
            "logs" => self.logs = Some(text(value)?),
            "args" => {
                self.args = words(
                    value
                        .as_array()
                        .context("it must be a list, with one string for each argument")?,
                )?
            }
            "inputs" => {
                let inputs = words(one_or_many(value))?;
                ensure!(!inputs.is_empty(), "the list is empty");
                let as_path = |input: String| {
                    if input.starts_with('-') { format!("./{input}") } else { input }
                };
                self.inputs = inputs.into_iter().map(as_path).collect();
            }
            "parts" => {
                let parts = value.as_integer().and_then(|parts| usize::try_from(parts).ok());
                let parts = parts.filter(|parts| (1..=MAX_PARTS).contains(parts));
                self.parts =
                    parts.with_context(|| format!("it must be a number from 1 to {MAX_PARTS}"))?;
            }
            "time_limit" => {
                let time = value.as_str().and_then(|time| humantime::parse_duration(time).ok());
                let time = time.filter(|time| !time.is_zero());
                self.limits.time =
                    time.context("it must be a time such as \"90s\", \"10m\" or \"2h\"")?;
            }
            "memory_limit" => {
                let size = value.as_str().filter(|size| size.ends_with(char::is_alphabetic));
                let size = size.and_then(|size| size.parse::<bytesize::ByteSize>().ok());
                self.limits.memory =
                    size.context("it must be a size such as \"500MB\" or \"8GiB\"")?.0;
            }
            _ => flags.set(key, value, &mut self.flags)?,
        }
        Ok(())
    }
}

fn text(value: &Value) -> anyhow::Result<String> {
    let text = value.as_str().filter(|text| !text.is_empty());
    Ok(text.context("it must be a string that is not empty")?.to_owned())
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn words(values: &[Value]) -> anyhow::Result<Vec<String>> {
    let word = |value: &Value| match value {
        Value::String(text) if text.contains('\0') => bail!("it cannot hold a null character"),
        Value::String(text) => Ok(text.clone()),
        Value::Integer(number) => Ok(number.to_string()),
        other => bail!("it takes strings and whole numbers, and no {}", other.type_str()),
    };
    values.iter().map(word).collect()
}
