//! Traces, programs and inputs, stored by content. The traces of a finding stay in one folder, where
//! the debugger looks for the other order. A trace finds its program and inputs in the folder above.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use forebode_evidence::{FAILING_TRACE, Model, ORDER_TRACES, Trace};
use serde_json::Value;

use crate::folder::{cannot, create_folder, files_in, rename};

const FOLDER: &str = "evidence";
const TRACES: [&str; 3] = [ORDER_TRACES[0], ORDER_TRACES[1], FAILING_TRACE];

/// The paths in every `evidence` field of a report, at whatever depth.
fn paths(value: &mut Value, is_evidence: bool) -> Vec<&mut String> {
    match value {
        Value::String(path) if is_evidence => vec![path],
        Value::Array(items) => items.iter_mut().flat_map(|item| paths(item, is_evidence)).collect(),
        Value::Object(fields) => fields
            .iter_mut()
            .flat_map(|(key, field)| paths(field, is_evidence || key == "evidence"))
            .collect(),
        _ => Vec::new(),
    }
}

fn name_of(contents: &[u8]) -> String {
    let digest = crate::digest([contents]);
    format!("{FOLDER}/{}/{}.json", &digest[..2], &digest[2..])
}

fn traces_in(folder: &Path) -> impl Iterator<Item = (&'static str, PathBuf)> {
    TRACES.into_iter().map(|name| (name, folder.join(name))).filter(|(_, file)| file.exists())
}

fn name_of_folder(folder: &Path) -> anyhow::Result<PathBuf> {
    let mut parts = Vec::new();
    for (name, file) in traces_in(folder) {
        parts.extend([name.into(), fs::read(&file).with_context(|| cannot("read", &file))?]);
    }
    Ok(Path::new(FOLDER).join(crate::digest(parts)))
}

/// Moves what a `check` has left in `out` to the farm's folder, and names it from there.
pub(crate) fn store(report: &mut Value, out: &Path, farm: &Path) -> anyhow::Result<()> {
    if !out.exists() {
        return Ok(());
    }
    let programs = create_folder(farm.join(FOLDER))?;
    // When models are compared, each has a folder of its own.
    let folders = Model::ALL.map(|model| out.join(model.name()));
    for folder in folders.iter().map(PathBuf::as_path).chain([out]).filter(|own| own.is_dir()) {
        for file in files_in(folder)? {
            rename(&file, &programs.join(file.file_name().unwrap_or_default()))?;
        }
    }
    let mut moved = BTreeMap::new();
    for path in paths(report, false).into_iter().filter(|path| Path::new(path).starts_with(out)) {
        let file = PathBuf::from(&path);
        let folder = file.with_file_name("");
        if !moved.contains_key(&folder) {
            moved.insert(folder.clone(), take_in(&folder, farm)?);
        }
        *path = moved[&folder].join(file.strip_prefix(&folder)?).to_string_lossy().into_owned();
    }
    Ok(())
}

/// Moves the traces in a folder to the place for their contents, and returns that.
fn take_in(folder: &Path, farm: &Path) -> anyhow::Result<PathBuf> {
    let name = name_of_folder(folder)?;
    let place = create_folder(farm.join(&name))?;
    traces_in(folder).try_for_each(|(trace, file)| rename(&file, &place.join(trace)))?;
    Ok(name)
}

/// Stores a copy of a file, by way of the folder `scratch`, and returns its name.
pub(crate) fn keep(file: &Path, scratch: &Path, farm: &Path) -> anyhow::Result<String> {
    let copy = scratch.join("kept");
    fs::copy(file, &copy).with_context(|| cannot("copy", file))?;
    let name = name_of(&fs::read(&copy).with_context(|| cannot("read", &copy))?);
    create_folder(farm.join(&name).with_file_name(""))?;
    rename(&copy, &farm.join(&name)).map(|()| name)
}

/// Whether nothing that the report names has been removed or damaged since it was stored.
pub(crate) fn is_intact(report: &mut Value, farm: &Path) -> bool {
    let is_whole = |name: &Path| {
        let file = farm.join(name);
        // Reading a trace checks its inputs.
        Trace::read(&file).is_ok()
            && name_of_folder(&file.with_file_name("")).ok().as_deref() == name.parent()
    };
    let has_program =
        |path: &Path| Trace::read(path).and_then(|trace| trace.find_bitcode(path)).is_ok();
    let names = BTreeSet::from_iter(paths(report, false).into_iter().map(|name| Path::new(&*name)));
    names.iter().all(|name| is_whole(name))
        && names.first().is_none_or(|name| has_program(&farm.join(name)))
}

/// Names the evidence from the working directory.
pub(crate) fn locate(report: &mut Value, farm: &Path) {
    for path in paths(report, false).into_iter().filter(|path| path.starts_with(FOLDER)) {
        *path = farm.join(&path).to_string_lossy().into_owned();
    }
}
