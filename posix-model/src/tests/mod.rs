//! What comparing with glibc cannot show: accesses, terms, states, and calls that make no sense.

mod accesses;
mod any_arguments;
mod script;
mod states;
mod symbolic;
