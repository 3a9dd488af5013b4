//! C's types on top of the words and bytes of a [`Call`].

use forebode_engine::memory::Origin;
use forebode_engine::symbolic::{Bytes, Value};
use forebode_engine::{Call, Fault, ViolationKind};

pub(crate) const NO_LIMIT: u64 = u64::MAX;

pub(crate) trait CallExt {
    /// An `int` argument, pinned.
    fn int(&mut self, index: usize) -> i32;

    /// A pointer argument and a size, pinned after noting that the range must be in bounds.
    fn range(&mut self, pointer: usize, size: &Value) -> (u64, u64);

    /// The string that an argument points to, without its terminator.
    fn string(&mut self, index: usize) -> Result<Bytes, Fault>;

    /// The same, pinned.
    fn text(&mut self, index: usize) -> Result<Vec<u8>, Fault>;

    fn pin_bytes(&mut self, bytes: Bytes) -> Vec<u8>;

    /// Reads an integer, and pins it.
    fn load_word(&mut self, address: u64, size: u8) -> Result<u64, Fault>;

    /// Writes a structure of 8-byte fields.
    fn store_words(&mut self, address: u64, words: &[u64]) -> Result<(), Fault>;

    /// Writes a result that the caller may have declined with a null pointer.
    fn store_if_wanted(&mut self, address: u64, size: u8, word: u64) -> Result<(), Fault>;

    /// How many bytes its object has from `address` on.
    fn room_at(&self, address: u64) -> u64;

    /// It is a lapse if what a copy reads and what it writes overlap. Each is an address and a size.
    fn keep_apart(&mut self, from: (u64, u64), to: (u64, u64)) -> Result<(), Fault>;

    /// A new object of the library's own.
    fn library_object(&mut self, contents: &Bytes) -> Result<u64, Fault>;
}

impl CallExt for Call<'_> {
    fn int(&mut self, index: usize) -> i32 {
        self.word(index) as i32
    }

    #[inline]
    fn range(&mut self, pointer: usize, size: &Value) -> (u64, u64) {
        let address = self.value(pointer);
        if !address.is_symbolic() && !size.is_symbolic() {
            return (address.word, size.word);
        }
        self.keep_in_bounds(&address, size);
        (self.pin(&address), self.pin(size))
    }

    fn string(&mut self, index: usize) -> Result<Bytes, Fault> {
        let address = self.word(index);
        self.read_string(address, NO_LIMIT)
    }

    fn text(&mut self, index: usize) -> Result<Vec<u8>, Fault> {
        let bytes = self.string(index)?;
        Ok(self.pin_bytes(bytes))
    }

    fn pin_bytes(&mut self, bytes: Bytes) -> Vec<u8> {
        if bytes.is_symbolic() {
            bytes.values().for_each(|byte| _ = self.pin(&byte));
        }
        bytes.data
    }

    fn load_word(&mut self, address: u64, size: u8) -> Result<u64, Fault> {
        let value = self.load(address, size)?;
        Ok(self.pin(&value))
    }

    fn store_words(&mut self, address: u64, words: &[u64]) -> Result<(), Fault> {
        self.write(address, &bytes_of_words(words))
    }

    fn store_if_wanted(&mut self, address: u64, size: u8, word: u64) -> Result<(), Fault> {
        if address == 0 { Ok(()) } else { self.store(address, size, &word.into()) }
    }

    fn room_at(&self, address: u64) -> u64 {
        let object = self.memory().live_object_at(address);
        object.map_or(0, |object| object.end().saturating_sub(address))
    }

    #[inline]
    fn keep_apart(&mut self, from: (u64, u64), to: (u64, u64)) -> Result<(), Fault> {
        let ((low, size), (high, other_size)) = (from.min(to), from.max(to));
        if high - low >= size || other_size == 0 {
            return Ok(());
        }
        let detail = || format!("a copy to {} bytes reads some of them", to.1);
        self.lapse(ViolationKind::OverlappingCopy, detail)
    }

    fn library_object(&mut self, contents: &Bytes) -> Result<u64, Fault> {
        let address = self.allocate(contents.len() as u64, 16, Origin::Library);
        let address = address.ok_or_else(|| Fault::limit("a thread has used up its heap"))?;
        self.poke(address, contents)?;
        Ok(address)
    }
}

pub(crate) fn bytes_of_words(words: &[u64]) -> Bytes {
    words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>().into()
}

/// Makes a C string.
pub(crate) fn terminated(bytes: impl Into<Bytes>) -> Bytes {
    let mut bytes = bytes.into();
    bytes.data.push(0);
    bytes
}

/// A new array that ends with a null pointer.
pub(crate) fn pointer_array(call: &mut Call<'_>, mut pointers: Vec<u64>) -> Result<u64, Fault> {
    pointers.push(0);
    call.library_object(&bytes_of_words(&pointers))
}
