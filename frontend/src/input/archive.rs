//! Reads static libraries.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use forebode_translate::Role;
use object::archive::{MAGIC, THIN_MAGIC};
use object::read::archive::ArchiveFile;

use super::elf::{self, Elf};
use super::{Inputs, read};
use crate::compiler::Unit;
use crate::{Error, bitstream};

/// An object with bitcode, which is linked only if the program needs it.
#[derive(Hash)]
pub(crate) struct Member {
    pub units: Vec<Unit>,
    /// `None` if only the bitcode can tell.
    pub definitions: Option<Vec<String>>,
}

pub(super) fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC) || bytes.starts_with(&THIN_MAGIC)
}

impl Inputs {
    pub(super) fn add_archive(&mut self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let damaged =
            |cause: object::Error| Error::Damaged { path: path.into(), cause: cause.to_string() };
        let earlier = self.members.len();
        let archive = ArchiveFile::parse(bytes).map_err(damaged)?;
        // Only its index shows that an archive was cut off between two members.
        for symbol in archive.symbols().map_err(damaged)?.into_iter().flatten() {
            symbol.and_then(|symbol| archive.member(symbol.offset())).map_err(damaged)?;
        }
        for member in archive.members() {
            let member = member.map_err(damaged)?;
            let name = Path::new(OsStr::from_bytes(member.name()));
            let contents = if member.is_thin() {
                read(&path.parent().unwrap_or(path).join(name))?
            } else {
                member.data(bytes).map_err(damaged)?.to_vec()
            };
            let own_path = PathBuf::from(format!("{}({})", path.display(), name.display()));
            if bitstream::is_bitcode(&contents) {
                let units = vec![Unit { path: own_path, contents }];
                self.members.push(Member { units, definitions: None });
            } else if contents.starts_with(elf::MAGIC) {
                let object = Elf::parse(&own_path, contents.as_slice())?;
                let (units, definitions) = (object.units()?, object.definitions()?);
                if units.is_empty() {
                    self.natives.add(path, definitions);
                    self.machine.add(&own_path, Role::Member, Some(&contents));
                } else {
                    let definitions = Some(definitions.map(str::to_owned).collect());
                    self.members.push(Member { units, definitions });
                }
            }
        }
        self.without_bitcode.extend((self.members.len() == earlier).then(|| path.to_owned()));
        Ok(())
    }
}
