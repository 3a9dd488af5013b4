use std::sync::Arc;

#[allow(dead_code)]
enum Shape {
    Dot,
    Circle(u32),
    Block { width: i16, height: i16 },
}

fn main() {
    let shapes = vec![Shape::Dot, Shape::Circle(3), Shape::Block { width: -1, height: 2 }];
    let (name, owned) = ("né", String::from("text"));
    let maybe = Some(Box::new(5_i32));
    let nothing: Option<&u8> = None;
    let pair = (true, 'x');
    let middle = &[1_u16, 2, 3, 4][1..3];
    let shared = Arc::new(pair);
    let (low, high) = (4_u64, 6_u64);
    let worker = std::thread::spawn(move || {
        let sum = low + high;
        sum + u64::from(shared.0) // captured
    });
    let result = worker.join().unwrap();
    std::hint::black_box((&shapes, name, &owned, &maybe, nothing, middle, result)); // all
}
