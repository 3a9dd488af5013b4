//! Two look-ups that every instruction or access would otherwise check again. With the quick
//! loop's use of the first, this is all of the engine's `unsafe`. Builds with debug assertions, as
//! the tests are, check the first all the same.
#![allow(unsafe_code)]

mod cursor;
mod page_cache;

pub(crate) use cursor::Cursor;
pub(crate) use page_cache::PageCache;
