//! Types of functions, and where the System V ABI puts their arguments and results.
//!
//! A compiler has already cut structures into the scalars that go in registers, so this only has
//! to count.

use crate::ir::{Type, listed};
use crate::registers::{INTEGER_ARGUMENTS, RAX, RDX, Register, Set, VECTOR_ARGUMENTS};

/// The type of a function, as LLVM has it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signature {
    /// For a call, all of its arguments.
    pub parameters: Vec<Parameter>,
    /// The members of a structure that is returned in registers, or one value, or none.
    pub results: Vec<Type>,
    /// Whether more arguments may follow.
    pub is_variadic: bool,
}

/// One parameter of a [`Signature`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Parameter {
    /// A value.
    Plain(Type),
    /// An integer of so many bits, fewer than 32, whose sign the caller extends.
    Signed(u32),
    /// A copy on the stack.
    Memory {
        /// In bytes.
        size: u64,
        /// In bytes.
        align: u64,
    },
}

#[derive(Clone)]
pub(crate) enum Location {
    /// One for each word, or one of the x87's.
    Registers(Vec<Register>),
    /// So far among the arguments on the stack.
    Stack(u64),
}

/// Where the parameters of a signature are, and how much they take.
#[derive(Default)]
pub(crate) struct Layout {
    pub locations: Vec<Location>,
    pub integers: usize,
    pub vectors: usize,
    pub stack_bytes: u64,
}

fn words(ty: Type) -> usize {
    ty.bits().div_ceil(64) as usize
}

impl Parameter {
    /// As the IR passes it.
    pub(crate) fn ty(self) -> Type {
        match self {
            Parameter::Plain(ty) => ty,
            Parameter::Signed(bits) => Type::Int(bits),
            Parameter::Memory { .. } => Type::Pointer,
        }
    }
}

impl Signature {
    /// No other signature has the same.
    pub(crate) fn key(&self) -> String {
        let parameters = self.parameters.iter().map(|parameter| match parameter {
            Parameter::Plain(ty) => ty.to_string(),
            Parameter::Signed(bits) => format!("s{bits}"),
            Parameter::Memory { size, align } => format!("m{size}.{align}"),
        });
        let more = if self.is_variadic { "..." } else { "" };
        format!("{}({}{more})", listed(&self.results), listed(parameters))
    }

    /// What a function of the C library is taken to be if no header declares it.
    pub(crate) fn of_integers() -> Signature {
        let parameters = vec![Parameter::Plain(Type::Int(64)); INTEGER_ARGUMENTS.len()];
        Signature { parameters, results: vec![Type::Int(64)], is_variadic: false }
    }

    pub(crate) fn layout(&self) -> Layout {
        let mut layout = Layout::default();
        for &parameter in &self.parameters {
            let location = match parameter {
                Parameter::Memory { size, align } => layout.on_stack(size, align),
                _ => layout.place(parameter.ty()),
            };
            layout.locations.push(location);
        }
        layout
    }

    /// The registers of each result.
    pub(crate) fn result_registers(&self) -> Vec<Vec<Register>> {
        let (mut integers, mut vectors, mut x87) = ([RAX, RDX].into_iter(), 0.., 0..);
        let place = |&ty: &Type| match ty {
            Type::Float(80) => x87.next().map(Register::x87).into_iter().collect(),
            Type::Int(_) | Type::Pointer => integers.by_ref().take(words(ty)).collect(),
            _ => vectors.next().into_iter().flat_map(Register::vector).take(words(ty)).collect(),
        };
        self.results.iter().map(place).collect()
    }

    /// Whether all of its values have a place. Those of C and C++ always do.
    pub fn is_passable(&self) -> bool {
        let types = self.parameters.iter().map(|own| own.ty()).chain(self.results.iter().copied());
        let fits = |(ty, own): (&Type, Vec<Register>)| {
            (own.len() == words(*ty) || *ty == Type::Float(80))
                && own.iter().all(|&own| Set::RESULTS.has(own))
        };
        types.into_iter().all(|ty| (1..=128).contains(&ty.bits()))
            && self.results.iter().zip(self.result_registers()).all(fits)
    }
}

impl Layout {
    pub fn registers(&self) -> Set {
        let lists = self.locations.iter().flat_map(|location| match location {
            Location::Registers(registers) => &registers[..],
            Location::Stack(_) => &[],
        });
        lists.copied().collect()
    }

    fn place(&mut self, ty: Type) -> Location {
        let count = words(ty);
        match ty {
            Type::Int(_) | Type::Pointer => {
                if let Some(registers) = INTEGER_ARGUMENTS.get(self.integers..self.integers + count)
                {
                    self.integers += count;
                    return Location::Registers(registers.to_vec());
                }
            }
            Type::Float(80) => {}
            _ if self.vectors < VECTOR_ARGUMENTS => {
                self.vectors += 1;
                return Location::Registers(Register::vector(self.vectors - 1)[..count].to_vec());
            }
            _ => {}
        }
        self.on_stack(8 * count as u64, 8 * count as u64)
    }

    fn on_stack(&mut self, size: u64, align: u64) -> Location {
        let start = self.stack_bytes.next_multiple_of(align.max(8));
        self.stack_bytes = start + size.next_multiple_of(8);
        Location::Stack(start)
    }
}
