//! Pseudo-random numbers, in glibc's sequences.

use forebode_engine::{Call, Fault};

use crate::call_ext::CallExt;
use crate::posix::Posix;
use crate::storage::Storage;
use crate::table::{Function, Outcome, local, ordered, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("rand random", random).using(&LAGGED),
    ordered("srand srandom", seed_random).using(&LAGGED),
    local("rand_r", rand_r),
    ordered("srand48", seed_48).using(&LINEAR),
    ordered("drand48", |posix, call| returns(fraction(next_shared_48(posix, call)?)))
        .using(&LINEAR),
    ordered("lrand48", |posix, call| returns(natural(next_shared_48(posix, call)?))).using(&LINEAR),
    ordered("mrand48", |posix, call| returns(signed(next_shared_48(posix, call)?))).using(&LINEAR),
    local("erand48", |_, call| returns(fraction(next_own_48(call)?))),
    local("nrand48", |_, call| returns(natural(next_own_48(call)?))),
    local("jrand48", |_, call| returns(signed(next_own_48(call)?))),
];

const LONG_LAG: usize = 31;
const SHORT_LAG: usize = 3;

const LAGGED: Storage =
    Storage { name: "random", size: 4 * LONG_LAG, image: |_| Lagged::seeded(1).to_bytes() };
const LINEAR: Storage = Storage::zeroed("rand48", 6);

/// An additive lagged Fibonacci generator: its latest terms, oldest first.
struct Lagged([u32; LONG_LAG]);

impl Lagged {
    fn seeded(seed: u32) -> Lagged {
        let mut term = i64::from(seed.max(1) as i32);
        let mut generator = Lagged(std::array::from_fn(|_| {
            let next = (term * 16_807).rem_euclid(i32::MAX.into());
            std::mem::replace(&mut term, next) as u32
        }));
        generator.0.rotate_left(SHORT_LAG);
        (0..10 * LONG_LAG).for_each(|_| _ = generator.next());
        generator
    }

    fn next(&mut self) -> u32 {
        let term = self.0[0].wrapping_add(self.0[LONG_LAG - SHORT_LAG]);
        self.0.rotate_left(1);
        self.0[LONG_LAG - 1] = term;
        term >> 1
    }

    fn from_bytes(bytes: &[u8]) -> Lagged {
        Lagged(std::array::from_fn(|index| u32::from_le_bytes(bytes.as_chunks().0[index])))
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.map(u32::to_le_bytes).concat()
    }
}

/// glibc locks this generator, so using it is no race.
fn random(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let state = LAGGED.address(posix);
    let mut generator = Lagged::from_bytes(&call.peek(state, LAGGED.size as u64)?.data);
    let number = generator.next();
    call.poke(state, &generator.to_bytes().into())?;
    returns(u64::from(number))
}

fn seed_random(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let generator = Lagged::seeded(call.int(0) as u32);
    call.poke(LAGGED.address(posix), &generator.to_bytes().into())?;
    returns(0)
}

fn rand_r(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let address = call.word(0);
    let mut state = call.load_word(address, 4)? as u32;
    let number = [11, 10, 10].into_iter().fold(0, |number, bits| {
        state = state.wrapping_mul(1_103_515_245).wrapping_add(12_345);
        number << bits | state >> 16 & ((1 << bits) - 1)
    });
    call.store(address, 4, &u64::from(state).into())?;
    returns(u64::from(number))
}

fn seed_48(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let state = call.word(0) << 16 | 0x330e;
    call.store(LINEAR.address(posix), 6, &state.into())?;
    returns(0)
}

/// Nothing locks this generator, so its state is accessed as the program's is.
fn next_shared_48(posix: &Posix, call: &mut Call<'_>) -> Result<u64, Fault> {
    next_48(call, LINEAR.address(posix))
}

fn next_own_48(call: &mut Call<'_>) -> Result<u64, Fault> {
    let address = call.word(0);
    next_48(call, address)
}

fn next_48(call: &mut Call<'_>, address: u64) -> Result<u64, Fault> {
    let state =
        call.load_word(address, 6)?.wrapping_mul(0x5_deec_e66d).wrapping_add(11) % (1 << 48);
    call.store(address, 6, &state.into())?;
    Ok(state)
}

fn fraction(state: u64) -> u64 {
    (state as f64 / (1u64 << 48) as f64).to_bits()
}

fn natural(state: u64) -> u64 {
    state >> 17
}

fn signed(state: u64) -> u64 {
    (state >> 16) as i32 as u64
}
