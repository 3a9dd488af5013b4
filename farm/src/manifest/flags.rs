//! The flags of `check` as settings, so that the manifest has no list of its own to keep in step.

use std::collections::BTreeMap;

use anyhow::{Context, bail, ensure};
use clap::{Arg, ArgAction, Command};
use toml::Value;

use super::{OWN_KEYS, one_or_many, words};

/// These are for a whole farm, and not for one target.
const RESERVED: [&str; 7] =
    ["baseline", "budget", "fail_on", "format", "jobs", "out", "suppressions"];

pub(super) struct Flags {
    check: Command,
    by_key: BTreeMap<String, Arg>,
}

impl Flags {
    pub fn new(check: Command) -> Flags {
        let flags =
            check.get_arguments().filter(|flag| !flag.is_positional() && !flag.is_hide_set());
        let key = |flag: &Arg| flag.get_long().unwrap_or(flag.get_id().as_str()).replace('-', "_");
        let by_key = flags.map(|flag| (key(flag), flag.clone())).collect();
        Flags { check, by_key }
    }

    /// A flag that can be repeated adds to its default. Any other replaces it.
    pub fn set(
        &mut self,
        key: &str,
        value: &Value,
        all: &mut BTreeMap<String, Vec<String>>,
    ) -> anyhow::Result<()> {
        ensure!(
            !RESERVED.contains(&key),
            "it is not for one target; see `forebode farm run --help`"
        );
        let flag = self.by_key.get(key).with_context(|| self.unknown(key))?;
        let spelling = match flag.get_long() {
            Some(long) => format!("--{long}"),
            None => format!("-{}", flag.get_short().unwrap_or_default()),
        };
        let own = all.entry(key.to_owned()).or_default();
        let values = match flag.get_action() {
            ArgAction::Append => one_or_many(value),
            ArgAction::Set => {
                own.clear();
                std::slice::from_ref(value)
            }
            _ => {
                let is_on = value.as_bool().context("it must be true or false")?;
                *own = Vec::from_iter(is_on.then_some(spelling));
                return Ok(());
            }
        };
        for value in words(values)? {
            let word = format!("{spelling}={value}");
            self.judge([&word])?;
            let is_pair = ["env", "client"].contains(&key);
            ensure!(!is_pair || value.contains('='), "`{value}` has no `=`");
            own.push(word);
        }
        Ok(())
    }

    /// Fails unless `check` takes these flags together.
    pub fn judge<'a>(&mut self, flags: impl IntoIterator<Item = &'a String>) -> anyhow::Result<()> {
        let words = ["check", "input.c"].into_iter().chain(flags.into_iter().map(String::as_str));
        let Err(error) = self.check.try_get_matches_from_mut(words) else { return Ok(()) };
        let message = error.to_string();
        let lines = message.trim_start_matches("error: ").lines().map(str::trim);
        bail!(lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" "))
    }

    fn unknown(&self, key: &str) -> String {
        let known = self.by_key.keys().map(String::as_str).chain(OWN_KEYS);
        let near = known.map(|known| (strsim::osa_distance(known, key), known)).min();
        match near.filter(|(distance, _)| *distance <= 2) {
            Some((_, known)) => format!("there is no such setting; is `{known}` meant?"),
            None => "there is no such setting".to_owned(),
        }
    }
}
