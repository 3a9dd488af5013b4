//! Real programs, unmodified.

pub mod build;
pub mod compressors;
pub mod detectors;
pub mod memcached;
pub mod projects;
pub mod releases;
pub mod sqlite;
pub mod steadiness;
pub mod triage;
pub mod weak_memory;
