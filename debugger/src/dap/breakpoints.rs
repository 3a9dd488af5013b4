//! The requests that set breakpoints and watchpoints.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use forebode_engine::program::FileId;
use serde_json::{Value as Json, json};

use super::{Adapter, numbered};
use crate::session::{Breakpoint, Trigger, WatchKind};
use crate::values::Value;

#[derive(PartialEq, Eq, Hash)]
pub enum Group {
    Lines(Vec<FileId>),
    Functions,
    Data,
}

impl Adapter<'_> {
    pub(super) fn set_line_breakpoints(&mut self, arguments: &Json) -> Result<Json> {
        let source = &arguments["source"];
        let files = match self.file_of(source) {
            Some(file) => vec![file],
            None => {
                let path = source["path"].as_str().context("`source` has no path")?;
                self.console.session.lines.files_named(Path::new(path))
            }
        };
        Ok(self.replace(Group::Lines(files.clone()), arguments, |adapter, wanted| {
            ensure!(!files.is_empty(), "this file is not part of the program");
            let line = wanted["line"].as_u64().and_then(|line| u32::try_from(line).ok());
            let line = line.context("it has no line")?.saturating_add(1 - adapter.origin[0]);
            adapter.console.session.spot_at_line(&files, line).map(Trigger::At)
        }))
    }

    pub(super) fn set_function_breakpoints(&mut self, arguments: &Json) -> Json {
        self.replace(Group::Functions, arguments, |adapter, wanted| {
            let name = wanted["name"].as_str().context("it has no name")?;
            adapter.console.session.find_spot(name).map(Trigger::At)
        })
    }

    pub(super) fn describe_watchable(&mut self, arguments: &Json) -> Result<Json> {
        let name = arguments["name"].as_str().context("it has no name")?;
        let value = match numbered(&self.containers, arguments, "variablesReference") {
            Ok(container) => self.child(container, name),
            Err(error) if arguments["variablesReference"].as_u64() > Some(0) => Err(error),
            Err(_) => self.in_frame(arguments, |adapter| adapter.console.session.evaluate(name)),
        };
        let session = &self.console.session;
        let watchable =
            |value: Value| session.watch_on(name, value.clone(), WatchKind::Change).map(|_| value);
        let value = match value.and_then(watchable) {
            Ok(value) => value,
            Err(error) => return Ok(json!({"dataId": null, "description": error.to_string()})),
        };
        let kinds: &[&str] = match session.watch_on(name, value.clone(), WatchKind::Read) {
            Ok(_) => &["write", "read", "readWrite"],
            Err(_) => &["write"],
        };
        self.watchable.push((name.to_owned(), value));
        let id = (self.watchable.len() - 1).to_string();
        Ok(json!({"dataId": id, "description": name, "accessTypes": kinds}))
    }

    pub(super) fn set_data_breakpoints(&mut self, arguments: &Json) -> Json {
        self.replace(Group::Data, arguments, |adapter, wanted| {
            let index = wanted["dataId"].as_str().and_then(|id| id.parse::<usize>().ok());
            let found = index.and_then(|index| adapter.watchable.get(index));
            let (name, value) = found.context("its `dataId` is not of this session")?;
            let kind = match wanted["accessType"].as_str() {
                Some("read") => WatchKind::Read,
                Some("readWrite") => WatchKind::Access,
                _ => WatchKind::Change,
            };
            adapter.console.session.watch_on(name, value.clone(), kind)
        })
    }

    fn replace(
        &mut self,
        group: Group,
        arguments: &Json,
        trigger: impl Fn(&Self, &Json) -> Result<Trigger>,
    ) -> Json {
        let old = self.groups.remove(&group).unwrap_or_default();
        self.console.session.breakpoints.retain(|breakpoint| !old.contains(&breakpoint.number));
        let (mut numbers, mut answers) = (Vec::new(), Vec::new());
        for wanted in arguments["breakpoints"].as_array().into_iter().flatten() {
            let made = trigger(self, wanted).and_then(|trigger| {
                let condition = wanted["condition"].as_str().filter(|text| !text.trim().is_empty());
                let condition = condition.map(|text| self.console.session.condition(text));
                Ok(Breakpoint { condition: condition.transpose()?, ..Breakpoint::new(trigger) })
            });
            answers.push(match made {
                Err(error) => json!({"verified": false, "message": error.to_string()}),
                Ok(breakpoint) => {
                    let mut answer = json!({"verified": true});
                    if let Trigger::At(spot) = &breakpoint.trigger {
                        answer["line"] = (spot.line - 1 + self.origin[0]).into();
                    }
                    let number = self.console.session.add(breakpoint);
                    numbers.push(number);
                    answer["id"] = number.into();
                    answer
                }
            });
        }
        self.groups.insert(group, numbers);
        json!({"breakpoints": answers})
    }
}
