//! Edits that leave JSON well formed, and so get past its parser.

use libfuzzer_sys::fuzzer_mutate;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

/// For `fuzz_mutator!`. `extras` is an object with fields that the document may be given.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32, extras: &Value) -> usize {
    let mut random = Random::seed_from_u64(seed.into());
    let document = serde_json::from_slice(&data[..size]).ok().filter(|_| random.random_ratio(7, 8));
    let edited = document.and_then(|document| edit(document, extras, &mut random));
    match edited.map(|document| document.to_string()).filter(|text| text.len() <= max_size) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
}

fn edit(mut document: Value, extras: &Value, random: &mut Random) -> Option<Value> {
    if random.random_ratio(1, 10) {
        let &(key, value) = Vec::from_iter(extras.as_object()?).choose(random)?;
        document.as_object_mut()?.insert(key.clone(), value.clone());
        return Some(document);
    }
    let places = places(&document, String::new());
    let numbers = places.iter().filter_map(|place| document.pointer(place)?.as_u64());
    let numbers: Vec<u64> = numbers.collect();
    match document.pointer_mut(places.choose(random)?)? {
        Value::Bool(flag) => *flag = !*flag,
        Value::Number(number) => *number = vary(number.as_u64()?, &numbers, random).into(),
        Value::String(text) => {
            let mut bytes = [text.as_bytes(), &[0; 16]].concat();
            let room = bytes.len();
            let size = fuzzer_mutate(&mut bytes, text.len(), room);
            *text = String::from_utf8_lossy(&bytes[..size]).into_owned();
        }
        Value::Array(items) => {
            let (item, at) = (items.choose(random)?.clone(), random.random_range(0..items.len()));
            if random.random() { items.insert(at, item) } else { _ = items.remove(at) }
        }
        Value::Object(fields) => {
            let key = Vec::from_iter(fields.keys().cloned()).choose(random)?.clone();
            fields.remove(&key);
        }
        Value::Null => return None,
    }
    Some(document)
}

/// The JSON pointers of `value`, which is at `place`, and of all that it holds.
fn places(value: &Value, place: String) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => (0..).map(|index: u32| index.to_string()).zip(items).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), field)).collect(),
        _ => Vec::new(),
    };
    let mut all = vec![place.clone()];
    for (key, child) in children {
        all.extend(places(child, format!("{place}/{}", key.replace('~', "~0").replace('/', "~1"))));
    }
    all
}

/// A neighbour, a small number, one at the edge of a type, or one from elsewhere in the document.
fn vary(number: u64, others: &[u64], random: &mut Random) -> u64 {
    match random.random_range(0..4) {
        0 => number.wrapping_add_signed(random.random_range(-2..=2)),
        1 => random.random_range(0..=17),
        2 => {
            let bits = [8, 16, 31, 32, 63, 64][random.random_range(0..6)];
            (u64::MAX >> (64 - bits)).wrapping_add_signed(random.random_range(-1..=1))
        }
        _ => *others.choose(random).unwrap_or(&number),
    }
}
