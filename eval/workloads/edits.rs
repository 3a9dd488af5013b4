//! Two threads find the edit distances between words of one list.

const WORDS: usize = 250;
const LENGTH: usize = 24;

/// With `--cfg race`, the threads note their progress here, where nobody reads it.
static mut LAST_PROGRESS: usize = 0;

fn distance(one: &[u8], other: &[u8], row: &mut [u32]) -> u32 {
    row.iter_mut().zip(0..).for_each(|(cell, index)| *cell = index);
    for (&letter, done) in one.iter().zip(1..) {
        let (mut diagonal, mut left) = (std::mem::replace(&mut row[0], done), done);
        for (cell, &theirs) in row[1..].iter_mut().zip(other) {
            left = (diagonal + u32::from(letter != theirs)).min(left.min(*cell) + 1);
            diagonal = std::mem::replace(cell, left);
        }
    }
    row[other.len()]
}

fn main() {
    let mut state = 1u32;
    let mut letter = || {
        state = state.wrapping_mul(1_103_515_245).wrapping_add(12_345);
        b'a' + (state >> 16) as u8 % 6
    };
    let words: Vec<Vec<u8>> = (0..WORDS).map(|_| (0..LENGTH).map(|_| letter()).collect()).collect();
    let sum_of = |half: &[Vec<u8>]| {
        let mut row = vec![0; LENGTH + 1];
        let mut sum = 0;
        for word in half {
            if cfg!(race) {
                // SAFETY: it is not safe. This is the race that is to be classified.
                unsafe { (&raw mut LAST_PROGRESS).write_volatile(sum as usize) };
            }
            sum += words.iter().map(|other| distance(word, other, &mut row)).sum::<u32>();
        }
        sum
    };
    let sums = std::thread::scope(|scope| {
        let (first, second) = words.split_at(WORDS / 2);
        [first, second].map(|half| scope.spawn(move || sum_of(half))).map(|own| own.join().unwrap())
    });
    println!("{sums:?}");
}
