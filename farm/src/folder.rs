//! Where a farm keeps its files. `docs/formats.md` has the layout.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The batch of all that does not go through Slurm.
pub(crate) const CURRENT: &str = "current";

/// A database, and the folder that goes with it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Farm {
    /// The SQLite file that has all nights. The first merge makes it.
    pub database: PathBuf,
    /// By default, the database's name with `.d` after it.
    pub out: Option<PathBuf>,
}

/// The tasks of one night, until they are merged.
pub(crate) struct Batch {
    pub name: String,
    /// The farm's folder. It is absolute.
    pub farm: PathBuf,
}

impl Farm {
    pub(crate) fn folder(&self) -> PathBuf {
        self.out.clone().unwrap_or_else(|| self.database.with_added_extension("d"))
    }

    pub(crate) fn absolute(&self) -> anyhow::Result<Farm> {
        let out = self.out.as_ref().map(std::path::absolute).transpose()?;
        Ok(Farm { database: std::path::absolute(&self.database)?, out })
    }

    pub(crate) fn batch(&self, name: &str) -> anyhow::Result<Batch> {
        let farm = self.absolute()?.folder();
        ensure!(farm.to_str().is_some(), "`{}` is not UTF-8, which a report needs", farm.display());
        Ok(Batch { name: name.to_owned(), farm })
    }

    /// Held by whoever may write a night. The system lets go of it when they die.
    pub(crate) fn lock(&self) -> anyhow::Result<File> {
        let path = create_folder(self.folder())?.join("lock");
        let file = File::create(&path).with_context(|| cannot("write", &path))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                _ = writeln!(
                    std::io::stderr(),
                    "waiting for another farm that uses `{}`",
                    self.folder().display()
                );
                file.lock().with_context(|| cannot("lock", &path))?;
            }
            // Some cluster file systems have no such locks. SQLite still has its own.
            Ok(()) | Err(TryLockError::Error(_)) => {}
        }
        Ok(file)
    }
}

impl Batch {
    pub fn path(&self, name: &str) -> PathBuf {
        self.farm.join("batches").join(&self.name).join(name)
    }

    pub fn results(&self) -> PathBuf {
        self.path("results")
    }

    pub fn scratch(&self) -> PathBuf {
        self.path("scratch")
    }

    /// The last merged result of each task.
    pub fn previous(&self) -> PathBuf {
        self.farm.join("previous")
    }

    pub fn create(&self) -> anyhow::Result<()> {
        create_folder(self.scratch())?;
        create_folder(self.results()).map(drop)
    }

    /// Takes the results away all at once, so that no later merge can take them for its own.
    pub fn retire(&self) -> anyhow::Result<()> {
        let retired = create_folder(self.scratch())?.join("retired");
        _ = fs::remove_dir_all(&retired);
        if self.results().exists() {
            rename(&self.results(), &retired)?;
            let previous = create_folder(self.previous())?;
            for file in files_in(&retired)? {
                rename(&file, &previous.join(file.file_name().unwrap_or_default()))?;
            }
        }
        // A task that Slurm has given up for lost may still be writing there.
        _ = fs::remove_dir_all(self.scratch());
        Ok(())
    }

    /// The file appears whole or not at all.
    pub fn write(&self, path: &Path, item: &impl Serialize) -> anyhow::Result<()> {
        let write = || -> anyhow::Result<()> {
            let permissions = fs::Permissions::from_mode(0o666);
            let mut file =
                tempfile::Builder::new().permissions(permissions).tempfile_in(self.scratch())?;
            file.write_all(&serde_json::to_vec(item)?)?;
            file.persist(path)?;
            Ok(())
        };
        write().with_context(|| cannot("write", path))
    }
}

/// What every stored JSON file starts with.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Header {
    pub format: String,
    pub version: u32,
}

/// `None` if the file is absent or damaged. One from a newer forebode is an error.
pub(crate) fn read<T: DeserializeOwned>(path: &Path, ours: &Header) -> anyhow::Result<Option<T>> {
    let Ok(json) = fs::read(path) else { return Ok(None) };
    let Ok(Header { format, version }) = serde_json::from_slice(&json) else { return Ok(None) };
    ensure!(
        version <= ours.version,
        "`{}` has version {version}, and this forebode reads up to {}",
        path.display(),
        ours.version
    );
    Ok(serde_json::from_slice(&json).ok().filter(|_| format == ours.format))
}

pub(crate) fn cannot(action: &str, path: &Path) -> String {
    format!("cannot {action} `{}`", path.display())
}

pub(crate) fn create_folder(path: PathBuf) -> anyhow::Result<PathBuf> {
    fs::create_dir_all(&path).with_context(|| cannot("create", &path))?;
    Ok(path)
}

pub(crate) fn rename(from: &Path, to: &Path) -> anyhow::Result<()> {
    fs::rename(from, to).with_context(|| cannot("write", to))
}

/// In the order of their names, without hidden ones.
pub(crate) fn files_in(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.with_context(|| cannot("read", folder))?.into_iter();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut files: Vec<_> =
        visible.map(|entry| entry.path()).filter(|path| path.is_file()).collect();
    files.sort();
    Ok(files)
}
