//! Holds the two data-flow analyses to what they promise, on random functions. The oracle walks
//! every path through the function as it was generated, and reads no IR.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use forebode_frontend::llvm::Value;
use forebode_frontend::{Build, executable};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::effects::Effects;
use super::regions::{Place, starts};

const VARIABLES: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Access {
        variable: usize,
        is_write: bool,
    },
    Acquire,
    Release,
    /// A call of unknown code, which may do both.
    Foreign,
}

#[derive(Clone, Debug)]
struct Block {
    steps: Vec<Step>,
    /// A block with none returns.
    successors: Vec<usize>,
}

/// A block, and how many of its steps are done.
type Point = (usize, usize);
/// For each point, the accesses whose monitors start there.
type Starts = BTreeMap<Point, Vec<Point>>;

fn functions() -> impl Strategy<Value = Vec<Block>> {
    let step = prop_oneof![
        6 => (0..VARIABLES, any::<bool>())
            .prop_map(|(variable, is_write)| Step::Access { variable, is_write }),
        1 => Just(Step::Acquire),
        1 => Just(Step::Release),
        1 => Just(Step::Foreign),
    ];
    (2..7_usize).prop_flat_map(move |count| {
        // Nothing may jump to the entry.
        let parts =
            (prop::collection::vec(step.clone(), 0..4), prop::collection::vec(1..count, 0..3));
        prop::collection::vec(
            parts.prop_map(|(steps, successors)| Block { steps, successors }),
            count,
        )
    })
}

/// One instruction for each step.
fn ir_of(blocks: &[Block]) -> String {
    let mut ir = String::from_iter((0..VARIABLES).map(|own| format!("@v{own} = global i32 0\n")));
    ir += "declare void @foreign()\ndefine void @main(i1 %choice) {\n";
    for (number, Block { steps, successors }) in blocks.iter().enumerate() {
        _ = writeln!(ir, "b{number}:");
        for step in steps {
            _ = match step {
                Step::Access { variable, is_write: true } => {
                    writeln!(ir, "store i32 1, ptr @v{variable}")
                }
                Step::Access { variable, .. } => writeln!(ir, "load i32, ptr @v{variable}"),
                Step::Acquire => writeln!(ir, "fence acquire"),
                Step::Release => writeln!(ir, "fence release"),
                Step::Foreign => writeln!(ir, "call void @foreign()"),
            };
        }
        _ = match successors[..] {
            [] => writeln!(ir, "ret void"),
            [next] => writeln!(ir, "br label %b{next}"),
            [then, otherwise, ..] => {
                writeln!(ir, "br i1 %choice, label %b{then}, label %b{otherwise}")
            }
        };
    }
    ir + "}\n"
}

fn analyse(blocks: &[Block]) -> Starts {
    let file = tempfile::Builder::new().suffix(".ll").tempfile().unwrap();
    std::fs::write(&file, ir_of(blocks)).unwrap();
    let bitcode = executable::link_alone(&Build::new(vec![file.path().into()])).unwrap();
    let before = |instruction: Value| {
        let earlier = instruction.block().instructions().take_while(|&own| own != instruction);
        (instruction.block().number(), earlier.count())
    };
    let mut found = Starts::new();
    executable::rewrite(&bitcode, |editor| {
        let main = editor.module.function("main").unwrap();
        let effects = Effects::of(editor.module, main);
        for start in starts(&effects, main) {
            let point = match start.place {
                Place::Beginning(block) => (block.number(), 0),
                Place::After(own) | Place::Through(own) => (before(own).0, before(own).1 + 1),
            };
            let accesses = start.accesses.iter().map(|&own| effects.accesses[own].instruction);
            found.entry(point).or_default().extend(accesses.map(before));
        }
    })
    .unwrap();
    found
}

/// Whether every path from `point` comes to `access`, without an acquire or a loop on the way.
fn is_sure(blocks: &[Block], point: Point, access: Point, path: &mut Vec<Point>) -> bool {
    if point == access || path.contains(&point) {
        return point == access;
    }
    let Block { steps, successors } = &blocks[point.0];
    let next = match steps.get(point.1) {
        Some(Step::Acquire | Step::Foreign) => Vec::new(),
        Some(_) => vec![(point.0, point.1 + 1)],
        None => successors.iter().map(|&block| (block, 0)).collect(),
    };
    path.push(point);
    let holds = !next.is_empty() && next.iter().all(|&next| is_sure(blocks, next, access, path));
    path.pop();
    holds
}

/// An access that some path comes to while its variable has no monitor, or too weak a one.
fn unmonitored(blocks: &[Block], starts: &Starts) -> Option<Point> {
    // For each variable: whether it has a monitor, and whether that is of a write.
    let (mut pending, mut seen) = (vec![((0, 0), [None; VARIABLES])], BTreeSet::new());
    while let Some((point, mut monitors)) = pending.pop() {
        if !seen.insert((point, monitors)) {
            continue;
        }
        for &(block, step) in starts.get(&point).into_iter().flatten() {
            let Step::Access { variable, is_write } = blocks[block].steps[step] else {
                panic!("a monitor is for an access")
            };
            monitors[variable] = monitors[variable].max(Some(is_write));
        }
        let (Block { steps, successors }, next) = (&blocks[point.0], (point.0, point.1 + 1));
        match steps.get(point.1) {
            Some(&Step::Access { variable, is_write }) if monitors[variable] < Some(is_write) => {
                return Some(point);
            }
            Some(Step::Release | Step::Foreign) => pending.push((next, [None; VARIABLES])),
            Some(_) => pending.push((next, monitors)),
            None => pending.extend(successors.iter().map(|&block| ((block, 0), monitors))),
        }
    }
    None
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn monitors_stay_inside_their_regions_and_cover_every_access(blocks in functions()) {
        let starts = analyse(&blocks);
        for (&point, accesses) in &starts {
            for &access in accesses {
                let is_inside = is_sure(&blocks, point, access, &mut Vec::new());
                prop_assert!(is_inside, "{:?} is too early for {:?}", point, access);
            }
        }
        prop_assert_eq!(unmonitored(&blocks, &starts), None);
    }
}
