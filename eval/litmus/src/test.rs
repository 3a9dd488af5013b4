//! Straight-line threads on a few locations, and their text in C.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Plain,
    Relaxed,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl Order {
    pub fn acquires(self) -> bool {
        matches!(self, Order::Acquire | Order::AcqRel | Order::SeqCst)
    }

    pub fn releases(self) -> bool {
        matches!(self, Order::Release | Order::AcqRel | Order::SeqCst)
    }

    /// Of a compare-and-swap that has this order if it succeeds.
    pub fn on_failure(self) -> Order {
        match self {
            Order::Release => Order::Relaxed,
            Order::AcqRel => Order::Acquire,
            order => order,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Order::Plain | Order::Relaxed => "__ATOMIC_RELAXED",
            Order::Acquire => "__ATOMIC_ACQUIRE",
            Order::Release => "__ATOMIC_RELEASE",
            Order::AcqRel => "__ATOMIC_ACQ_REL",
            Order::SeqCst => "__ATOMIC_SEQ_CST",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Load,
    Store(u32),
    Exchange(u32),
    Add(u32),
    CompareExchange { expected: u32, new: u32 },
    Fence,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub action: Action,
    /// A fence ignores it.
    pub location: usize,
    pub order: Order,
}

impl Instruction {
    pub fn reads(&self) -> bool {
        !matches!(self.action, Action::Store(_) | Action::Fence)
    }
}

/// It prints what each instruction has read, and then what each location holds.
#[derive(Clone, Debug)]
pub struct Test {
    /// For messages only.
    pub name: String,
    pub(crate) threads: Vec<Vec<Instruction>>,
}

pub(crate) const LOCATIONS: [&str; 3] = ["x", "y", "z"];

impl Test {
    pub(crate) fn is_all_atomic(&self) -> bool {
        self.threads.iter().flatten().all(|own| own.order != Order::Plain)
    }

    /// A whole C program, which prints the outcome on one line.
    pub fn source(&self) -> String {
        let (mut bodies, mut printed) = (String::new(), Vec::new());
        for (number, thread) in self.threads.iter().enumerate() {
            bodies += &format!("void *thread{number}(void *_) {{\n");
            for instruction in thread {
                let result = format!("r[{}]", printed.len());
                bodies += &format!("    {};\n", statement(instruction, &result));
                printed.extend(instruction.reads().then_some(result));
            }
            bodies += "    return 0;\n}\n";
        }
        printed.extend(LOCATIONS.map(str::to_owned));
        let (threads, format, values) =
            (self.threads.len(), vec!["%u"; printed.len()].join(" "), printed.join(", "));
        let starts: String = (0..threads)
            .map(|own| format!("    pthread_create(&t[{own}], 0, thread{own}, 0);\n"))
            .collect();
        format!(
            "// {}\n#include <pthread.h>\n#include <stdio.h>\nvolatile unsigned {};\nunsigned r[16];\n{bodies}\
             int main(void) {{\n    pthread_t t[{threads}];\n{starts}    \
             for (int i = 0; i < {threads}; i++) pthread_join(t[i], 0);\n    \
             printf(\"{format}\", {values});\n}}\n",
            self.name,
            LOCATIONS.join(", "),
        )
    }
}

fn statement(instruction: &Instruction, result: &str) -> String {
    let (at, order) = (LOCATIONS[instruction.location], instruction.order.name());
    match (instruction.action, instruction.order) {
        (Action::Load, Order::Plain) => format!("{result} = {at}"),
        (Action::Store(value), Order::Plain) => format!("{at} = {value}"),
        (Action::Load, _) => format!("{result} = __atomic_load_n(&{at}, {order})"),
        (Action::Store(value), _) => format!("__atomic_store_n(&{at}, {value}, {order})"),
        (Action::Exchange(value), _) => {
            format!("{result} = __atomic_exchange_n(&{at}, {value}, {order})")
        }
        (Action::Add(value), _) => {
            format!("{result} = __atomic_fetch_add(&{at}, {value}, {order})")
        }
        (Action::CompareExchange { expected, new }, success) => format!(
            "{result} = {expected}; __atomic_compare_exchange_n(&{at}, &{result}, {new}, 0, {order}, {})",
            success.on_failure().name()
        ),
        (Action::Fence, _) => format!("__atomic_thread_fence({order})"),
    }
}
