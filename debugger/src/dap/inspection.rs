//! The requests that show threads, frames, variables and sources.

use anyhow::{Context, Result};
use forebode_engine::program::FileId;
use forebode_engine::program::declarations::Kind;
use serde_json::{Value as Json, json};

use super::{Adapter, numbered, thread_id, thread_of};
use crate::console::Console;
use crate::stack::Frame;
use crate::values::{Parts, Place, Style, Value, Variables};

/// How many elements are sent to a client that asks for all of them.
const MAX_ELEMENTS: u64 = 1000;

/// Something that the client can open.
pub enum Container<'a> {
    Scope(Frame<'a>, Variables),
    Value(Value),
}

impl<'a> Adapter<'a> {
    pub(super) fn threads(&self) -> Json {
        let session = &self.console.session;
        let mut threads: Vec<_> = session.live_threads().chain([session.thread()]).collect();
        threads.sort_unstable();
        threads.dedup();
        let entry = |thread| {
            let remark = session.activity(thread).map(|what| format!(", {what}"));
            let name = format!("thread {thread}{}", remark.unwrap_or_default());
            json!({"id": thread_id(thread), "name": name})
        };
        json!({"threads": threads.into_iter().map(entry).collect::<Vec<_>>()})
    }

    pub(super) fn stack_trace(&mut self, arguments: &Json) -> Result<Json> {
        let frames: Vec<_> = self.console.session.frames(thread_of(arguments)?).collect();
        let first = arguments["startFrame"].as_u64().unwrap_or(0) as usize;
        let count = arguments["levels"].as_u64().filter(|&count| count > 0).unwrap_or(u64::MAX);
        let mut entries = Vec::new();
        for (number, &frame) in frames.iter().enumerate().skip(first).take(count as usize) {
            self.frames.push((frame, number));
            let mut entry =
                json!({"id": self.frames.len(), "name": frame.name(), "line": 0, "column": 0});
            if let Some(((file, line), location)) = frame.line().zip(frame.location) {
                entry["source"] = self.source(file);
                entry["line"] = (line.max(1) - 1 + self.origin[0]).into();
                entry["column"] = (location.column.max(1) - 1 + self.origin[1]).into();
            }
            entries.push(entry);
        }
        Ok(json!({"stackFrames": entries, "totalFrames": frames.len()}))
    }

    /// The file on disk if it still is what the evidence has a copy of, and else that copy.
    fn source(&self, file: FileId) -> Json {
        let session = &self.console.session;
        let path = session.lines.full_path(file);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let on_disk = path.is_file().then(|| std::fs::read(&path).ok()).flatten();
        let is_on_disk = |saved: &str| {
            on_disk.is_some_and(|bytes| String::from_utf8_lossy(&bytes).lines().eq(saved.lines()))
        };
        match session.source(file).is_none_or(is_on_disk) {
            true => json!({"name": name, "path": path.to_string_lossy()}),
            false => json!({"name": name, "sourceReference": file.0 + 1, "origin": "evidence"}),
        }
    }

    /// The file that has this `sourceReference`.
    pub(super) fn file_of(&self, source: &Json) -> Option<FileId> {
        let index = source["sourceReference"].as_u64()?.checked_sub(1)?;
        let count = self.console.session.lines.program.debug.files.len();
        (index < count as u64).then_some(FileId(index as u32))
    }

    pub(super) fn source_text(&self, arguments: &Json) -> Result<Json> {
        let file = self.file_of(&arguments["source"]).or_else(|| self.file_of(arguments));
        let text = file.and_then(|file| self.console.session.source(file));
        Ok(json!({"content": text.context("the evidence has no copy of that file")?}))
    }

    pub(super) fn scopes(&mut self, arguments: &Json) -> Result<Json> {
        let (frame, _) = *numbered(&self.frames, arguments, "frameId")?;
        let scopes = [
            ("Locals", Variables::Locals),
            ("Arguments", Variables::Parameters),
            ("Globals", Variables::Globals),
        ];
        let scopes = scopes.map(|(name, which)| {
            self.containers.push(Container::Scope(frame, which));
            json!({"name": name, "variablesReference": self.containers.len(), "expensive": false})
        });
        Ok(json!({"scopes": scopes}))
    }

    pub(super) fn variables(&mut self, arguments: &Json) -> Result<Json> {
        let container = numbered(&self.containers, arguments, "variablesReference")?;
        let first = arguments["start"].as_u64().unwrap_or(0);
        let count = arguments["count"].as_u64().filter(|&count| count > 0).unwrap_or(MAX_ELEMENTS);
        let mut children = self.children(container, first, count.min(100 * MAX_ELEMENTS))?;
        if let Some(filter) = arguments["filter"].as_str() {
            children.retain(|(name, _)| name.starts_with('[') == (filter == "indexed"));
        }
        let entry = |(name, value): (String, Value)| {
            let mut entry = self.describe(value, "value");
            entry["name"] = name.into();
            entry
        };
        Ok(json!({"variables": children.into_iter().map(entry).collect::<Vec<_>>()}))
    }

    /// `first` and `count` choose among elements.
    fn children(&self, of: &Container<'a>, first: u64, count: u64) -> Result<Vec<(String, Value)>> {
        let scene = self.console.session.scene();
        let value = match of {
            Container::Value(value) => value,
            &Container::Scope(frame, which) => {
                let all = self.console.session.scene_of(frame).variables(which).into_iter();
                return Ok(all.map(|(name, value)| (name.to_owned(), value)).collect());
            }
        };
        Ok(match scene.parts(value)? {
            Parts::Fields(_, fields) => fields,
            Parts::Elements(start, length) | Parts::Text(start, length) => {
                let element =
                    |index: u64| (format!("[{index}]"), scene.element(&start, index.into()));
                (first..length).take(count as usize).map(element).collect()
            }
            Parts::None => {
                let target = scene.target(value)?;
                match scene.parts(&target) {
                    Ok(Parts::Fields(_, fields)) => fields,
                    _ => vec![("*".to_owned(), target)],
                }
            }
        })
    }

    pub(super) fn child(&self, of: &Container<'a>, name: &str) -> Result<Value> {
        let index = name.trim_matches(['[', ']']).parse().unwrap_or(0);
        let child = self.children(of, index, 1)?.into_iter().find(|child| child.0 == name);
        Ok(child.with_context(|| format!("it has no `{name}`"))?.1)
    }

    /// The text of the value goes under `key`.
    fn describe(&mut self, value: Value, key: &str) -> Json {
        let scene = self.console.session.scene();
        let mut entry = json!({"type": scene.types.name(value.ty), "variablesReference": 0});
        entry[key] = scene.show(&value, Style::Natural).into();
        let leads_somewhere = |target: Value| {
            let is_data =
                !matches!(scene.types.resolve(target.ty).kind, Kind::Void | Kind::Function);
            is_data && !matches!(target.place, Place::Memory(0))
        };
        let can_open = match scene.parts(&value) {
            Ok(Parts::Fields(_, fields)) => !fields.is_empty(),
            Ok(Parts::Elements(_, length)) => {
                entry["indexedVariables"] = length.min(i32::MAX as u64).into();
                length > 0
            }
            Ok(Parts::None) => scene.target(&value).is_ok_and(leads_somewhere),
            Ok(Parts::Text(..)) | Err(_) => false,
        };
        if can_open {
            self.containers.push(Container::Value(value));
            entry["variablesReference"] = self.containers.len().into();
        }
        entry
    }

    /// Selects the frame that a request names, if it names one.
    fn select(&mut self, arguments: &Json) -> Result<()> {
        if arguments["frameId"].is_null() {
            return Ok(());
        }
        let (frame, number) = *numbered(&self.frames, arguments, "frameId")?;
        self.console.session.select_thread(frame.thread)?;
        self.console.session.select_frame(number)
    }

    /// Looks from the frame that a request names, and leaves the selection as it was. A change of
    /// thread uncovers inlined calls, which would shift the frames that the client has numbers for.
    pub(super) fn in_frame<T>(
        &mut self,
        arguments: &Json,
        look: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let selection = self.console.session.selection();
        let result = self.select(arguments).and_then(|()| look(self));
        self.console.session.restore(selection);
        result
    }

    /// In the editor's console, what is not an expression is tried as a command.
    pub(super) fn evaluate(&mut self, arguments: &Json) -> Result<Json> {
        let text = arguments["expression"].as_str().context("there is no `expression`")?;
        let answer = self.in_frame(arguments, |adapter| {
            let value = adapter.console.session.evaluate(text)?;
            Ok(adapter.describe(value, "result"))
        });
        if answer.is_ok() || arguments["context"] != "repl" || !Console::knows(text) {
            return answer;
        }
        self.select(arguments)?;
        let printed = self.console.execute(text)?;
        if let Some(stop) = self.console.stop.take() {
            self.report(&stop);
        }
        Ok(json!({"result": printed.trim_end(), "variablesReference": 0}))
    }
}
