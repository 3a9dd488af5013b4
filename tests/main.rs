//! End-to-end tests of the command. They are one executable, which links once and keeps all cores busy.

mod builds;
mod command;
mod common;
mod cxx;
mod debugging;
mod evidence;
mod farm;
mod ifrit;
mod interpreters;
mod labelled;
mod litmus;
mod native;
mod optimisers;
mod oracle;
mod prediction;
mod reports;
mod reproduce;
mod search;
mod servers;
mod signals;
mod specification;
mod steering;
mod triage;
mod verdicts;
mod violations;
mod weak_memory;
