//! Keeps downloads, builds and native results, so that a rerun costs only interpretation.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Serialize;
use serde::de::DeserializeOwned;

const RECORD: &str = ".record.json";

pub fn root() -> anyhow::Result<PathBuf> {
    let chosen = std::env::var_os("FOREBODE_EVAL_CACHE").map(PathBuf::from);
    let root = chosen.unwrap_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("cache"));
    Ok(std::path::absolute(root)?)
}

/// The folder `name` as `make` filled it, and what `make` returned.
///
/// `make` gets an empty folder, and is called only if it has not yet succeeded with this `recipe`.
/// Another process that wants the same entry waits for it.
pub fn entry<T: Serialize + DeserializeOwned>(
    name: &str,
    recipe: &str,
    make: impl FnOnce(&Path) -> anyhow::Result<T>,
) -> anyhow::Result<(PathBuf, T)> {
    let folder = root()?.join(name);
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let lock = File::create(folder.with_added_extension("lock"))?;
    lock.lock()?;

    let record = folder.join(RECORD);
    if let Some((_, value)) = read::<(String, T)>(&record).filter(|(made, _)| made == recipe) {
        return Ok((folder, value));
    }
    fs::remove_dir_all(&folder)?;
    // Another process may have made it again on its way to the lock.
    fs::create_dir_all(&folder)?;
    let value = make(&folder)?;
    write(&record, &(recipe, &value))?;
    Ok((folder, value))
}

/// `None` if the file is absent, or from a harness that wrote something else.
pub fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Replaces the file in one step, so that no reader sees half of it.
pub fn write(path: &Path, value: &impl Serialize) -> anyhow::Result<()> {
    let folder = path.parent().context("a cached file has no folder")?;
    fs::create_dir_all(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    fs::write(draft.path(), serde_json::to_vec(value)?)?;
    draft.persist(path)?;
    Ok(())
}
