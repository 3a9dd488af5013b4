//! Gives each instruction of a module its duties, and drops those that no member array can reach.

use rustc_hash::{FxHashMap, FxHashSet};

use super::duty::{Bounds, Duty};
use super::pointers::Tracer;
use crate::llvm::{Module, Value};

/// The holders and the duties of a whole module.
#[derive(Default)]
pub struct MemberChecks {
    holders: FxHashSet<Value>,
    duties: FxHashMap<Value, Vec<Duty>>,
}

impl MemberChecks {
    /// The module must not have been instrumented yet.
    pub fn of(module: Module) -> MemberChecks {
        let mut tracer = Tracer::new(module);
        let mut candidates =
            Vec::from_iter(module.functions().flat_map(|own| tracer.duties_in(own)));
        forget_whole_globals(&mut candidates, tracer.bytewise);
        let gifts = candidates.iter().filter_map(|own| own.1.gift());
        let of_arrays = gifts.clone().filter(|own| matches!(own.1, Bounds::Array { .. }));
        let holders = reached(of_arrays.map(|own| own.0), handovers(gifts));
        let is_real = |own: &Bounds| !matches!(own, Bounds::HeldBy(by) if !holders.contains(by));
        let mut duties = FxHashMap::<Value, Vec<Duty>>::default();
        for (instruction, duty) in candidates {
            let duty = match duty {
                Duty::Give(to, bounds) if holders.contains(&to) => {
                    Duty::Give(to, bounds.filter(is_real))
                }
                Duty::Check(_, bounds) | Duty::Guard(bounds) if is_real(&bounds) => duty,
                Duty::Index(..) => duty,
                _ => continue,
            };
            duties.entry(instruction).or_default().push(duty);
        }
        MemberChecks { holders, duties }
    }

    /// The parameters of a function that are holders, in their order.
    pub fn parameters(&self, function: Value) -> Vec<Value> {
        Vec::from_iter(function.parameters().filter(|own| self.holders.contains(own)))
    }

    /// The locals of a function that are holders.
    pub fn locals(&self, function: Value) -> Vec<Value> {
        let first = function.blocks().take(1).flat_map(|block| block.instructions());
        Vec::from_iter(first.filter(|own| self.holders.contains(own)))
    }

    /// A call gives bounds to all [`MemberChecks::parameters`] of its callee in their order, or to none.
    pub fn duties(&self, instruction: Value) -> &[Duty] {
        self.duties.get(&instruction).map_or(&[], Vec::as_slice)
    }

    /// The addresses of arrays that the function's duties read, perhaps in other blocks.
    pub fn array_starts(&self, function: Value) -> Vec<Value> {
        let duties = function.instructions().flat_map(|own| self.duties(own));
        let start_of = |duty: &Duty| match duty.bounds()? {
            Bounds::Array { start, .. } => Some(start),
            Bounds::HeldBy(_) => None,
        };
        duties.filter_map(start_of).collect()
    }
}

/// A pointer to a global that is taken for bytes may mean all of it, and not its first member. These
/// holders are the ones that are stepped through by bytes.
fn forget_whole_globals(duties: &mut [(Value, Duty)], bytewise: FxHashSet<Value>) {
    let backwards =
        handovers(duties.iter().filter_map(|own| own.1.gift())).map(|(from, to)| (to, from));
    let bytewise = reached(bytewise.into_iter(), backwards);
    for (_, duty) in duties {
        if let Duty::Give(to, bounds) = duty {
            bounds.take_if(|own| own.is_of_first_member() && bytewise.contains(to));
        }
    }
}

/// Each holder that gives its bounds to another, with that one.
fn handovers(gifts: impl Iterator<Item = (Value, Bounds)>) -> impl Iterator<Item = (Value, Value)> {
    gifts.filter_map(|(to, bounds)| match bounds {
        Bounds::HeldBy(from) => Some((from, to)),
        Bounds::Array { .. } => None,
    })
}

fn reached(
    starts: impl Iterator<Item = Value>,
    edges: impl Iterator<Item = (Value, Value)>,
) -> FxHashSet<Value> {
    let mut onward = FxHashMap::<Value, Vec<Value>>::default();
    edges.for_each(|(from, to)| onward.entry(from).or_default().push(to));
    let (mut open, mut reached) = (Vec::from_iter(starts), FxHashSet::default());
    while let Some(holder) = open.pop() {
        reached.insert(holder);
        open.extend(onward.remove(&holder).into_iter().flatten());
    }
    reached
}
