//! The trace file: what one run read, every decision in it, and how it ended.

mod contents;
mod stored;
mod text;
mod world;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use contents::Inputs;
pub(crate) use contents::{INPUT_PREFIX, input_name};
use forebode_engine::consistency::Deviation;
use forebode_engine::trace::{Decisions, Segment};
use forebode_engine::{Machine, Occasion, Position, Reading, ThreadId, Watch};
use forebode_posix_model::{Posix, World};
use serde::{Deserialize, Serialize};
use world::{Provenance, StoredWorld};

use crate::ending::RecordedEnding;
use crate::error::failed;
use crate::paths::folder_of;
use crate::rerun::rerun;
use crate::subject::{bitcode_name, hash_of};
use crate::{Error, Model, Patience, Plain, Record, Subject};

/// The files that a race's two orders are saved as, in one folder.
pub const ORDER_TRACES: [&str; 2] = ["primary.json", "alternate.json"];
/// The file that the run of a failure is saved as.
pub const FAILING_TRACE: &str = "failing.json";

const FORMAT: &str = "forebode-trace";
const VERSION: u32 = 3;

/// One run of a program, which can be made again from this alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Layout", try_from = "Layout")]
pub struct Trace {
    layout: Layout,
    inputs: Inputs,
    /// Made from the two above when it is first wanted. A trace is accepted only if it can be.
    world: std::sync::OnceLock<Arc<World>>,
    provenance: Provenance,
    max_steps: u64,
}

/// The JSON. Each version can hold all that the earlier ones can, in the same form.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Layout {
    format: String,
    version: u32,
    /// The SHA-256 of the linked bitcode.
    program: String,
    #[serde(flatten)]
    world: StoredWorld,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    race: Option<[Poised; 2]>,
    ending: RecordedEnding,
    schedule: Vec<Segment>,
    choices: Vec<u32>,
    clock: Vec<Reading>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    breaches: Vec<Segment>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    memory_model: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    deviations: Vec<Deviation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fatal_lapse: Option<Occasion>,
}

/// Where a thread is just before its racing access, and which bytes that touches.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Poised {
    /// Numbered as in the traced run.
    pub thread: ThreadId,
    /// Its next action from here is the access.
    #[serde(flatten)]
    pub position: Position,
    /// Of the first byte.
    pub address: u64,
    /// In bytes.
    pub size: u64,
}

impl Trace {
    /// By default, a trace that asks for more steps than this is not followed. It is ten times as
    /// many instructions as an analysis gives a run by default.
    pub const MAX_STEPS: u64 = 10_000_000_000;

    /// It is only as exact as the record: see [`crate::verify()`].
    #[doc(hidden)]
    pub fn of(subject: &Subject, record: &Record, race: Option<[Poised; 2]>) -> Trace {
        let (aftermath, mut inputs) = (&record.aftermath, Inputs::new());
        let Decisions { schedule, choices, clock, breaches, deviations, memory_model, fatal_lapse } =
            Decisions::clone(&record.decisions);
        let layout = Layout {
            format: FORMAT.to_owned(),
            version: VERSION,
            program: subject.hash().to_owned(),
            world: StoredWorld::of(&record.world, &aftermath.intake, &aftermath.marks, &mut inputs),
            race,
            ending: aftermath.ending.clone(),
            schedule,
            choices,
            clock,
            breaches,
            memory_model,
            deviations,
            fatal_lapse,
        };
        let provenance = Provenance::of(&record.world, &aftermath.intake);
        Trace { layout, inputs, world: Default::default(), provenance, max_steps: u64::MAX }
    }

    /// Reads a trace of any version, and the inputs that are kept beside it or in the folder above.
    pub fn read(path: &Path) -> Result<Trace, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
            version: u32,
        }
        let refuse = |cause: String| Error::BadTrace { path: path.to_owned(), cause };
        if path.is_dir() {
            return Err(refuse("it is a folder; give one of the `.json` files in it".to_owned()));
        }
        let bytes = std::fs::read(path).map_err(failed("read", path))?;
        let (json, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            return Err(refuse("it is not UTF-8".to_owned()));
        }
        let Header { format, version } =
            serde_json::from_str(&json).map_err(|e| refuse(e.to_string()))?;
        if format != FORMAT {
            return Err(refuse(format!("its format is `{format}`, not `{FORMAT}`")));
        }
        if version > VERSION {
            return Err(refuse(format!(
                "it has version {version}, and this forebode reads up to {VERSION}"
            )));
        }
        let layout: Layout = serde_json::from_str(&json).map_err(|e| refuse(e.to_string()))?;
        let mut inputs = Inputs::new();
        for hash in layout.world.hashes() {
            if !inputs.contains_key(hash) {
                inputs.insert(hash.clone(), find_near(path, "input", &input_name(hash), hash)?.1);
            }
        }
        Trace::assemble(layout, inputs, Some(path)).map_err(refuse)
    }

    fn assemble(layout: Layout, inputs: Inputs, origin: Option<&Path>) -> Result<Trace, String> {
        let world = Arc::new(layout.world.restore(&inputs, origin)?).into();
        let provenance = Provenance {
            origins: Vec::from_iter(origin.map(Path::to_owned)),
            ..Provenance::default()
        };
        Ok(Trace { layout, inputs, world, provenance, max_steps: Trace::MAX_STEPS })
    }

    /// The same trace, with another limit than [`Trace::MAX_STEPS`].
    pub fn allowing(self, max_steps: u64) -> Trace {
        Trace { max_steps, ..self }
    }

    /// The saved bitcode for the trace that was read from `path`.
    pub fn find_bitcode(&self, path: &Path) -> Result<PathBuf, Error> {
        Ok(find_near(path, "program", &bitcode_name(self.program()), self.program())?.0)
    }

    #[doc(hidden)]
    pub fn world(&self) -> World {
        World::clone(self.shared_world())
    }

    #[doc(hidden)]
    pub fn decisions(&self) -> Decisions {
        let Layout { schedule, choices, clock, breaches, deviations, memory_model, .. } =
            &self.layout;
        Decisions {
            schedule: schedule.clone(),
            choices: choices.clone(),
            clock: clock.clone(),
            breaches: breaches.clone(),
            deviations: deviations.clone(),
            memory_model: memory_model.clone(),
            fatal_lapse: self.layout.fatal_lapse,
        }
    }

    /// Fails if the run may not be one that `model` allows.
    #[doc(hidden)]
    pub fn check_model(&self, model: Model) -> Result<(), Error> {
        let other = self.layout.memory_model.clone().filter(|own| own != model.name());
        other.map_or(Ok(()), |other| Err(Error::OtherModel(other)))
    }

    /// Fails if it asks for too many steps. A replay takes no others, so this bounds its time.
    #[doc(hidden)]
    pub fn check_length(&self) -> Result<(), Error> {
        let mut furthest = BTreeMap::<ThreadId, u64>::new();
        for Segment { thread, until } in &self.layout.schedule {
            let own = furthest.entry(*thread).or_default();
            *own = until.step.max(*own);
        }
        let steps = furthest.into_values().fold(0, u64::saturating_add);
        match steps > self.max_steps {
            true => Err(Error::TooLong { steps, limit: self.max_steps }),
            false => Ok(()),
        }
    }

    /// Replays the trace from nothing but itself, and fails unless it ends as recorded.
    pub(crate) fn follow(
        &self,
        subject: &Subject,
        patience: &Patience,
        watch: Watch<'_>,
        before_move: impl FnMut(&Plain, ThreadId),
    ) -> Result<Plain, Error> {
        self.check_length()?;
        let (program, decisions) = (subject.program(), self.decisions());
        let start =
            Machine::new(program.clone(), Posix::new(program, self.shared_world().clone()), ());
        let run = rerun(subject, start, &decisions, patience, watch, before_move)?;
        self.layout.ending.confirm(&RecordedEnding::in_version(&run, self.layout.version))?;
        Ok(run)
    }

    pub(crate) fn shared_world(&self) -> &Arc<World> {
        let restore = || self.layout.world.restore(&self.inputs, None);
        self.world.get_or_init(|| Arc::new(restore().expect("it was made from a world")))
    }

    pub(crate) fn withholds_variables(&self) -> bool {
        self.layout.world.withholds_variables()
    }

    pub(crate) fn program(&self) -> &str {
        &self.layout.program
    }

    pub(crate) fn race(&self) -> impl Iterator<Item = &Poised> {
        self.layout.race.iter().flatten()
    }

    pub(crate) fn deviations(&self) -> &[Deviation] {
        &self.layout.deviations
    }

    pub(crate) fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    pub(crate) fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    /// What it holds of the host.
    #[doc(hidden)]
    pub fn kept(&self) -> &crate::kept::Kept {
        &self.provenance.kept
    }

    pub(crate) fn to_json(&self) -> Vec<u8> {
        let mut json = serde_json::to_vec(&self.layout).expect("all its keys are strings");
        json.push(b'\n');
        json
    }
}

impl From<Trace> for Layout {
    fn from(trace: Trace) -> Layout {
        trace.layout
    }
}

impl TryFrom<Layout> for Trace {
    type Error = String;

    fn try_from(layout: Layout) -> Result<Trace, String> {
        Trace::assemble(layout, Inputs::new(), None)
    }
}

/// A file that belongs to the trace at `path`, and its contents.
fn find_near(path: &Path, what: &str, name: &str, hash: &str) -> Result<(PathBuf, Vec<u8>), Error> {
    let refuse = |cause: String| Error::BadTrace { path: path.to_owned(), cause };
    let places = [folder_of(path).join(name), folder_of(path).join("..").join(name)];
    let found = places.into_iter().find(|place| place.is_file()).ok_or_else(|| {
        refuse(format!("its {what} `{name}` is neither beside it nor in the folder above"))
    })?;
    let contents = std::fs::read(&found).map_err(failed("read", &found))?;
    if hash_of(&contents) != hash {
        return Err(refuse(format!(
            "`{}` is not the {what} that it was made for",
            found.display()
        )));
    }
    Ok((found, contents))
}
