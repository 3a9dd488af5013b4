//! All of the engine's `unsafe`: two look-ups that every instruction or access would otherwise
//! check again. Builds with debug assertions, as the tests are, check the first all the same.
#![allow(unsafe_code)]

mod cursor;
mod page_cache;

pub(crate) use cursor::Cursor;
pub(crate) use page_cache::PageCache;
