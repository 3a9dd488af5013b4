//! Real programs, unmodified.

pub mod build;
pub mod compressors;
pub mod memcached;
pub mod sqlite;
