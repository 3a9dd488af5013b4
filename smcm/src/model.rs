//! The models by name.

use forebode_engine::consistency::MemoryModel;

use crate::buffers::{Draining, StoreBuffers};
use crate::c11::{C11, PlainReads};

/// Strongest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Model {
    #[default]
    Sc,
    Tso,
    Pso,
    C11,
    Weak,
}

impl Model {
    #[doc(hidden)]
    pub const ALL: [Model; 5] = [Self::Sc, Self::Tso, Self::Pso, Self::C11, Self::Weak];

    pub fn name(self) -> &'static str {
        match self {
            Self::Sc => "sc",
            Self::Tso => "tso",
            Self::Pso => "pso",
            Self::C11 => "c11",
            Self::Weak => "weak",
        }
    }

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
