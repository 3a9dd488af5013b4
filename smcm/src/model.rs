//! The models by name.

use forebode_engine::consistency::MemoryModel;

use crate::buffers::{Draining, StoreBuffers};
use crate::c11::{C11, PlainReads};

/// Strongest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Model {
    /// Sequential consistency: every read sees the newest write.
    #[default]
    Sc,
    /// x86: each thread's stores wait in a buffer, which drains in order.
    Tso,
    /// SPARC's partial store order: the same, but stores to different locations pass each other.
    Pso,
    /// RC11, with C++20's release sequences. Racing plain accesses count as relaxed.
    C11,
    /// Portend+'s: as `C11`, but a plain read may see any write that happens-before has not hidden.
    Weak,
}

impl Model {
    #[doc(hidden)]
    pub const ALL: [Model; 5] = [Self::Sc, Self::Tso, Self::Pso, Self::C11, Self::Weak];

    /// As `--memory-model`, reports and traces spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sc => "sc",
            Self::Tso => Draining::InOrder.model_name(),
            Self::Pso => Draining::ByLocation.model_name(),
            Self::C11 => PlainReads::Coherent.model_name(),
            Self::Weak => PlainReads::Unhidden.model_name(),
        }
    }

    /// The reverse of [`Model::name`].
    pub fn named(name: &str) -> Option<Model> {
        Self::ALL.into_iter().find(|model| model.name() == name)
    }

    #[doc(hidden)]
    pub fn plug_in(self) -> Option<Box<dyn MemoryModel>> {
        Some(match self {
            Self::Sc => return None,
            Self::Tso => Box::new(StoreBuffers::new(Draining::InOrder)),
            Self::Pso => Box::new(StoreBuffers::new(Draining::ByLocation)),
            Self::C11 => Box::new(C11::new(PlainReads::Coherent)),
            Self::Weak => Box::new(C11::new(PlainReads::Unhidden)),
        })
    }
}
