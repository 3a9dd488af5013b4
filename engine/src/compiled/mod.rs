//! Compiles the functions that a program spends its time in to machine code.
//!
//! Compiled code does only what is concrete, cannot fail and is not watched. Before anything else it
//! *exits*: it leaves the thread at that instruction, with the counts and the live slots that the
//! interpreter would have there. So the interpreter alone decides about faults and pauses, and an
//! exit too many costs only time. A test compares runs with and without compiled code, move by move.
//!
//! A function is compiled once interpreting it has taken as long as compiling it would, so compiling
//! at most doubles the cost of a function that is never used again. Only the code that has run is
//! compiled, and all runs and jobs share the result.

mod arithmetic;
mod backend;
mod emit;
mod path;
mod plan;
mod unit;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, Ordering::Relaxed};

use plan::Plan;
pub(crate) use unit::{Guards, Unit};

use crate::program::{FunctionId, Program, Site};

/// When the functions of a program are compiled. No choice changes the result of any run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compiling {
    /// Everything is interpreted.
    Never,
    /// Once that is likely to save time.
    #[default]
    WhenHot,
    /// As soon as they run, which is slow, and of use only for testing the compiler.
    Always,
}

impl Compiling {
    /// What `FOREBODE_COMPILE` asks for. Each program starts with this, or with the default after an error.
    pub fn from_environment() -> Result<Compiling, String> {
        match std::env::var_os("FOREBODE_COMPILE").unwrap_or_default().to_str() {
            Some("never") => Ok(Compiling::Never),
            Some("" | "when-hot") => Ok(Compiling::WhenHot),
            Some("always") => Ok(Compiling::Always),
            _ => Err("FOREBODE_COMPILE must be `never`, `when-hot` or `always`".to_owned()),
        }
    }
}

/// The two ways in which a function can be compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// For a run that nobody observes, and that nothing can pause between two loop edges.
    Bare,
    /// It takes notes for the observer, and exits before what the [`Guards`] name.
    Guarded,
}

/// What is known of one site, as bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Mark(u8);

impl Mark {
    pub const NONE: Mark = Mark(0);
    /// The interpreter has jumped to it, or has resumed a frame there.
    const REACHED: Mark = Mark(1);

    /// Code of this form can be entered there.
    #[inline]
    pub fn entry(form: Form) -> Mark {
        Mark(2 << form as u8)
    }
}

/// The compiled code of one program, and the figures that decide what is compiled next.
#[derive(Debug)]
pub(crate) struct Compiled {
    when: Compiling,
    /// A [`Mark`] for each site.
    marks: Box<[AtomicU8]>,
    /// For each function, by [`Form`].
    functions: Box<[[Versions; 2]]>,
}

#[derive(Debug, Default)]
struct Versions {
    /// How many samples have found the interpreter here since the last compilation.
    samples: AtomicU32,
    /// With fewer samples than this, it is known that compiling does not pay.
    threshold: AtomicU32,
    is_being_compiled: AtomicBool,
    first: OnceLock<Box<Version>>,
}

/// Another thread may still be running an older version, so each is kept.
#[derive(Debug)]
struct Version {
    unit: Unit,
    next: OnceLock<Box<Version>>,
}

impl Versions {
    #[inline]
    fn latest(&self) -> Option<&Version> {
        std::iter::successors(self.first.get(), |version| version.next.get())
            .last()
            .map(|own| &**own)
    }
}

impl Compiled {
    /// The interpreter takes a sample after each so many IR instructions.
    pub const SAMPLE_INTERVAL: u64 = 1024;
    /// What compiling costs, in the time between two samples: at least, and for each instruction.
    const COST: [u32; 2] = [128, 6];

    pub fn new(program: &Program, when: Compiling) -> Compiled {
        let mark = if when == Compiling::Always { Mark::REACHED } else { Mark::NONE };
        Compiled {
            when,
            marks: program.code.iter().map(|_| AtomicU8::new(mark.0)).collect(),
            functions: program.functions.iter().map(|_| Default::default()).collect(),
        }
    }

    #[inline]
    pub fn when(&self) -> Compiling {
        self.when
    }

    /// Notes that the interpreter has come to a site, and says whether that has the `wanted` mark.
    #[inline(always)]
    pub fn reach(&self, site: Site, wanted: Mark) -> bool {
        let Some(mark) = self.marks.get(site.index()) else { return false };
        let bits = mark.load(Relaxed) & (Mark::REACHED.0 | wanted.0);
        // Cores would take the marks from each other's caches if they wrote them each time.
        bits != Mark::REACHED.0
            && (bits != 0 || {
                mark.fetch_or(Mark::REACHED.0, Relaxed);
                false
            })
    }

    fn is_reached(&self, site: Site) -> bool {
        self.marks[site.index()].load(Relaxed) & Mark::REACHED.0 != 0
    }

    #[inline]
    pub fn unit(&self, function: FunctionId, form: Form) -> Option<&Unit> {
        Some(&self.functions[function.index()][form as usize].latest()?.unit)
    }

    /// So many `samples` have found the interpreter in this function. It is compiled if that is due.
    #[cold]
    pub fn sample(&self, program: &Program, function: FunctionId, form: Form, samples: u32) {
        let versions = &self.functions[function.index()][form as usize];
        let threshold = versions.threshold.load(Relaxed);
        if threshold == u32::MAX {
            return;
        }
        let samples = match self.when {
            Compiling::Always => u32::MAX,
            _ => versions.samples.fetch_add(samples, Relaxed).saturating_add(samples),
        };
        if samples >= threshold.max(Self::COST[0])
            && !versions.is_being_compiled.swap(true, Relaxed)
        {
            versions.threshold.store(self.compile(program, function, form, samples), Relaxed);
            versions.is_being_compiled.store(false, Relaxed);
        }
    }

    /// Returns the next threshold.
    fn compile(&self, program: &Program, function: FunctionId, form: Form, samples: u32) -> u32 {
        let versions = &self.functions[function.index()][form as usize];
        let plan = Plan::of(program, self, function);
        let (latest, [least, each]) = (versions.latest(), Self::COST);
        let cost = least + each * plan.size() as u32;
        if plan.size() <= latest.map_or(0, |own| own.unit.size()) {
            // What is left to the interpreter is nothing that compiled code could do.
            return samples.saturating_mul(4);
        } else if samples < cost {
            return cost;
        }
        // Where the system refuses executable memory, the interpreter goes on.
        let Some(unit) = Unit::compile(&plan, form) else { return u32::MAX };
        let place = latest.map_or(&versions.first, |own| &own.next);
        let unit = &place.get_or_init(|| Box::new(Version { unit, next: OnceLock::new() })).unit;
        for site in program.function(function).code.clone().map(Site) {
            let (mark, entry) = (&self.marks[site.index()], Mark::entry(form).0);
            match unit.has_entry(site) {
                true => mark.fetch_or(entry, Relaxed),
                false => mark.fetch_and(!entry, Relaxed),
            };
        }
        versions.samples.store(0, Relaxed);
        if self.when == Compiling::Always { u32::MAX } else { cost }
    }
}
