//! Traces, programs and inputs, stored by content. A trace finds the other two in the folder above its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use forebode_evidence::{Model, Trace};
use serde_json::Value;

use crate::folder::{cannot, create_folder, files_in, rename};

const FOLDER: &str = "evidence";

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
        if !moved.contains_key(path) {
            moved.insert(path.clone(), take_in(path.as_ref(), farm)?);
        }
        *path = moved[path].clone();
    }
    Ok(())
}

/// Moves a file to the place for its contents, and returns that.
fn take_in(file: &Path, farm: &Path) -> anyhow::Result<String> {
    let name = name_of(&fs::read(file).with_context(|| cannot("read", file))?);
    create_folder(farm.join(&name).with_file_name(""))?;
    rename(file, &farm.join(&name)).map(|()| name)
}

/// Stores a copy of a file, by way of the folder `scratch`, and returns its name.
pub(crate) fn keep(file: &Path, scratch: &Path, farm: &Path) -> anyhow::Result<String> {
    let copy = scratch.join("kept");
    fs::copy(file, &copy).with_context(|| cannot("copy", file))?;
    take_in(&copy, farm)
}

/// Whether nothing that the report names has been removed or damaged since it was stored.
pub(crate) fn is_intact(report: &mut Value, farm: &Path) -> bool {
    let names = paths(report, false);
    let has_program =
        |path: &Path| Trace::read(path).and_then(|trace| trace.find_bitcode(path)).is_ok();
    // Reading a trace checks its inputs. A log that is kept has none.
    let has_inputs = |name: &str, contents: &[u8]| {
        !contents.starts_with(br#"{"format":"forebode-trace""#)
            || Trace::read(&farm.join(name)).is_ok()
    };
    let is_whole = |name: &&String| {
        fs::read(farm.join(name)).is_ok_and(|own| name_of(&own) == **name && has_inputs(name, &own))
    };
    BTreeSet::from_iter(names.iter().map(|name| &**name)).iter().all(is_whole)
        && names.first().is_none_or(|name| has_program(&farm.join(name)))
}

/// Names the evidence from the working directory.
pub(crate) fn locate(report: &mut Value, farm: &Path) {
    for path in paths(report, false).into_iter().filter(|path| path.starts_with(FOLDER)) {
        *path = farm.join(&path).to_string_lossy().into_owned();
    }
}
