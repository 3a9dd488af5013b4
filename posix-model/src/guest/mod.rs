//! The parts of the C library that are better run as C: those that call back into the program, and
//! parsers, which then work on symbolic bytes as any program does. And the C++ runtime.

mod cxx;
mod support;

pub use cxx::{CXX_UNITS, CxxUnit};
pub(crate) use support::FUNCTIONS;

/// A self-contained C file, to be linked with a program that leaves one of `defines` undefined.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct GuestSource {
    pub name: &'static str,
    pub text: &'static str,
    /// All are weak, so that the program may define some itself.
    pub defines: &'static [&'static str],
}

pub const GUEST_SOURCES: &[GuestSource] = &[
    GuestSource {
        name: "sort.c",
        text: include_str!("../../guest/sort.c"),
        defines: &["qsort", "qsort_r", "bsearch"],
    },
    GuestSource {
        name: "sanitizer.c",
        text: include_str!("../../guest/sanitizer.c"),
        // Every instrumented module calls this one.
        defines: &["__tsan_init"],
    },
    GuestSource {
        name: "openmp.c",
        text: include_str!("../../guest/openmp.c"),
        defines: &[
            "__kmpc_global_thread_num",
            "__kmpc_push_num_threads",
            "__kmpc_fork_call",
            "__kmpc_serialized_parallel",
            "__kmpc_end_serialized_parallel",
            "__kmpc_barrier",
            "__kmpc_for_static_init_4",
            "__kmpc_for_static_init_4u",
            "__kmpc_for_static_init_8",
            "__kmpc_for_static_init_8u",
            "__kmpc_for_static_fini",
            "__kmpc_critical",
            "__kmpc_end_critical",
            "__kmpc_master",
            "__kmpc_end_master",
            "__kmpc_single",
            "__kmpc_end_single",
            "__kmpc_reduce",
            "__kmpc_end_reduce",
            "__kmpc_reduce_nowait",
            "__kmpc_end_reduce_nowait",
            "omp_get_thread_num",
            "omp_get_num_threads",
            "omp_get_max_threads",
            "omp_set_num_threads",
            "omp_get_num_procs",
        ],
    },
    GuestSource {
        name: "trees.c",
        text: include_str!("../../guest/trees.c"),
        defines: &[
            "tsearch",
            "tfind",
            "tdelete",
            "twalk",
            "tdestroy",
            "lfind",
            "lsearch",
            "getsubopt",
        ],
    },
    GuestSource {
        name: "paths.c",
        text: include_str!("../../guest/paths.c"),
        defines: &["basename", "__xpg_basename", "dirname", "fnmatch"],
    },
    GuestSource {
        name: "getopt.c",
        text: include_str!("../../guest/getopt.c"),
        defines: &[
            "getopt",
            "__posix_getopt",
            "getopt_long",
            "getopt_long_only",
            "optarg",
            "optind",
            "opterr",
            "optopt",
        ],
    },
    GuestSource {
        name: "scanf.c",
        text: include_str!("../../guest/scanf.c"),
        defines: &[
            "scanf",
            "fscanf",
            "sscanf",
            "vscanf",
            "vfscanf",
            "vsscanf",
            "__isoc99_scanf",
            "__isoc99_fscanf",
            "__isoc99_sscanf",
            "__isoc99_vscanf",
            "__isoc99_vfscanf",
            "__isoc99_vsscanf",
            "__isoc23_scanf",
            "__isoc23_fscanf",
            "__isoc23_sscanf",
            "__isoc23_vscanf",
            "__isoc23_vfscanf",
            "__isoc23_vsscanf",
        ],
    },
];
