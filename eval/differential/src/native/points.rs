//! Puts delay points into LLVM IR. That is done after the optimiser has run, so they cannot change
//! what it does.

use std::collections::HashSet;

/// The argument of `delay_point`, as in `delays.c`.
#[derive(Clone, Copy, PartialEq)]
enum Point {
    Effect,
    Load,
    Create,
    Created,
    Join,
}

/// Calls `delay_point` before each access and call that another thread could notice.
pub fn insert(ir: &str) -> String {
    let call = |point: Point| format!("  call void @delay_point(i32 {})\n", point as u8);
    let mut result = String::new();
    let mut locals = HashSet::new();
    for line in ir.lines() {
        if line.starts_with("define ") {
            locals.clear();
        }
        let point = line.strip_prefix("  ").and_then(|line| point_before(line, &mut locals));
        result.extend(point.map(call));
        result.extend([line, "\n"]);
        if point == Some(Point::Create) {
            result += &call(Point::Created);
        }
    }
    result + "declare void @delay_point(i32)\n"
}

/// Adds to `locals` if the instruction makes one.
fn point_before<'a>(instruction: &'a str, locals: &mut HashSet<&'a str>) -> Option<Point> {
    let (name, operation) = instruction.split_once(" = ").unwrap_or(("", instruction));
    match operation.trim_start_matches("tail ").split(' ').next()? {
        "alloca" => {
            locals.insert(name);
            None
        }
        "load" | "store" if address(operation).is_some_and(|name| locals.contains(name)) => None,
        "load" => Some(Point::Load),
        "call" if operation.contains("@llvm.") && !operation.contains("@llvm.mem") => None,
        "call" if operation.contains("@pthread_create(") => Some(Point::Create),
        "call" if operation.contains("@pthread_join(") => Some(Point::Join),
        "store" | "call" | "atomicrmw" | "cmpxchg" => Some(Point::Effect),
        // A thread is only known from its first point, and may have no other.
        "ret" if operation == "ret ptr null" => Some(Point::Load),
        _ => None,
    }
}

fn address(access: &str) -> Option<&str> {
    access.rsplit_once(", ptr ")?.1.split([',', ' ']).next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_shared_accesses_and_real_calls_get_points() {
        let ir = "define void @f() {\n  %1 = alloca ptr, align 8\n  \
            call void @llvm.lifetime.start.p0(ptr %1)\n  store ptr @g, ptr %1, align 8\n  \
            %2 = load i32, ptr @g, align 4\n  tail call void @free(ptr null)\n}\n\
            define void @h(ptr %1) {\n  store i32 0, ptr %1, align 4\n}\n";
        let result = insert(ir);
        let lines: Vec<_> = result.lines().map(str::trim).collect();
        let delayed: Vec<_> =
            lines.windows(2).filter(|pair| pair[0].starts_with("call void @delay")).collect();
        let expected = [
            ["call void @delay_point(i32 1)", "%2 = load i32, ptr @g, align 4"],
            ["call void @delay_point(i32 0)", "tail call void @free(ptr null)"],
            ["call void @delay_point(i32 0)", "store i32 0, ptr %1, align 4"],
        ];
        assert_eq!(delayed, expected);
    }
}
