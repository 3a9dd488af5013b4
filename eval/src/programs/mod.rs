//! Real programs, unmodified.

mod build;
pub mod compressors;
pub mod detectors;
pub mod memcached;
pub mod sqlite;
