//! Look-ups that every instruction or access would otherwise check again, and the way into compiled
//! code. With their uses by the quick loop and by a compiled unit, this is all of the engine's `unsafe`.

#![allow(unsafe_code)]

mod cursor;
mod lease;
mod page_cache;
pub(crate) mod workspace;

pub(crate) use cursor::Cursor;
pub(crate) use lease::Lease;
pub(crate) use page_cache::PageCache;
