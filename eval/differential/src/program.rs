//! A generated program, and its C source.

/// What every program includes.
pub const HEADERS: &str = "\
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
";

/// A program of two or three threads.
#[derive(Debug, PartialEq)]
pub struct Program {
    pub seed: u64,
    /// The name of its one part that is not harmless by construction, if it has one.
    pub risk: Option<String>,
    /// C, with `@` before each name at file scope.
    pub text: String,
}

impl Program {
    /// The whole source, as forebode gets it.
    pub fn source(&self) -> String {
        let risk = self.risk.as_deref().unwrap_or("none");
        format!("// Seed {}. Risk: {risk}.\n{HEADERS}\n{}", self.seed, self.text.replace('@', ""))
    }

    /// The definitions, renamed so that many programs can share a translation unit.
    pub fn with_prefix(&self, prefix: &str) -> String {
        self.text.replace('@', prefix)
    }
}
