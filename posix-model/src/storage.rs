//! The library's static variables, such as tables and the buffers of functions that are not
//! reentrant. They are objects of the program, so that using them can race.

use forebode_engine::symbolic::Bytes;
use forebode_engine::{Call, Fault};

use crate::call_ext::CallExt;
use crate::posix::Posix;

pub(crate) struct Storage {
    pub name: &'static str,
    pub size: usize,
    /// The initial bytes, less trailing zeros, given the object's address.
    pub image: fn(u64) -> Vec<u8>,
}

impl Storage {
    pub const fn zeroed(name: &'static str, size: usize) -> Storage {
        Storage { name, size, image: |_| Vec::new() }
    }

    /// The length comes first since `isalpha` and its kin look theirs up for every character.
    pub fn key(&self) -> (usize, &'static str) {
        (self.name.len(), self.name)
    }

    /// Only for a function that is listed as `using` this storage.
    pub fn address(&self, posix: &Posix) -> u64 {
        posix.process.storage[&self.key()]
    }
}

/// Creates all that the program's imports use. Were it left to the first use, the schedule would
/// decide in whose heap it lies.
pub(crate) fn create(posix: &mut Posix, call: &mut Call<'_>) -> Result<(), Fault> {
    for storage in posix.functions.iter().flatten().filter_map(|function| function.storage) {
        if !posix.process.storage.contains_key(&storage.key()) {
            let address = call.library_object(&vec![0; storage.size].into())?;
            call.poke(address, &Bytes::from((storage.image)(address)))?;
            posix.process.storage.insert(storage.key(), address);
        }
    }
    Ok(())
}
