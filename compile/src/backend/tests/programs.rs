//! Written programs for calls, switches, atomics, copies and the edges of memory, against the interpreter.

use std::fmt::Write;

use davit_abi::native;

use super::{Program, Random, agrees_with_interpreter, is_emulated, targets};

/// Checks a program on random inputs of this size, whose first bytes count up from 0.
fn check(text: &str, runs: u8, bytes: usize) {
    let mut random = Random(3);
    let input = |run| [run].into_iter().chain((1..bytes).map(|_| random.bits() as u8)).collect();
    let module = text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"));
    agrees_with_interpreter(&module, &(0..runs).map(input).collect::<Vec<_>>(), bytes);
}

fn kernel(body: &str) -> String {
    format!("function @main(in: ptr, out: ptr) {{\n{body}\nreturn\n}}\n")
}

native! {
    /// Changes the registers that a C function may, and needs an aligned stack.
    pub fn host(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64) -> u64 {
        let text = format!("{:.3} {b} {c} {d} {e} {f}", (a as f64).sin());
        text.bytes().fold(0, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
    }
}

#[test]
fn calls_pass_many_arguments_and_keep_live_values() {
    let types = ["i64", "f32", "i8", "f64", "i32"].repeat(5);
    let (mut body, mut callee, mut stores) = (String::new(), String::new(), String::new());
    let (mut args, mut params) = (String::new(), String::new());
    for (at, ty) in types.iter().enumerate() {
        let offset = at * 8;
        writeln!(body, "p{at}: ptr = ptr_add in, {offset}:i64\nx{at}: {ty} = load.global p{at}").unwrap();
        writeln!(callee, "q{at}: ptr = ptr_add out, {offset}:i64\nstore.global q{at}, x{at}").unwrap();
        writeln!(stores, "r{at}: ptr = ptr_add out, {}:i64\nstore.global r{at}, x{at}", offset + 256).unwrap();
        write!(args, ", x{at}").unwrap();
        write!(params, ", x{at}: {ty}").unwrap();
    }
    let address = host as *const () as usize;
    let main = kernel(&format!(
        "{body}wide: i32x16 = load.global in
        result: f64 = call @callee, out{args}
        hash: i64 = call_host {address}:ptr, x0, x5, 7:i64, x10, x0, x20
        {stores}s: ptr = ptr_add out, 512:i64
        store.global s, wide
        store.global r0, result
        store.global r1, hash"
    ));
    let leaf = "function @leaf(x: i8, y: i8) -> bool {\nless: bool = slt x, y\nreturn less\n}";
    let tail = "less: bool = call @leaf, x2, x7\nresult: f64 = select less, x3, x23\nreturn result";
    check(&format!("{main}function @callee(out: ptr{params}) -> f64 {{\n{callee}{tail}\n}}\n{leaf}"), 4, 576);
}

/// Some arguments of each kind arrive on the stack.
#[test]
fn the_entry_follows_the_c_convention() {
    type Entry =
        native!(type (i64, f64, f64, f64, f64, f64, f64, f64, f64, i64, i64, i64, i64, i64, i64, f64, i64) -> f64);
    let is_integer = |at: usize| matches!(at, 0 | 9..=14 | 16);
    let params: Vec<_> = (0..17).map(|at| format!("x{at}: {}", if is_integer(at) { "i64" } else { "f64" })).collect();
    let mut body = String::from("sum0: f64 = fadd 0.0, 0.0\n");
    for at in 0..17 {
        let convert = if is_integer(at) { format!("sint_to_float x{at}") } else { format!("fabs x{at}") };
        writeln!(body, "digit{at}: f64 = {convert}\nsum{}: f64 = fma sum{at}, 8.0, digit{at}", at + 1).unwrap();
    }
    let text = format!("function @main({}) -> f64 {{\n{body}return sum17\n}}", params.join(", "));
    let functions = [text.parse().unwrap()];
    for target in targets() {
        let program = Program::new(&functions, target);
        // SAFETY: this is the function's signature, and it touches no memory.
        let sum = unsafe {
            let entry = std::mem::transmute::<*mut u8, Entry>(program.code.start());
            entry(1, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 0.0, 1.0, 2, 3, 4, 5, 6, 7, 3.0, 5)
        };
        assert_eq!(sum as u64, 0o12345670123456735, "{target:?}");
    }
}

#[test]
fn counters_in_memory_wrap() {
    let body = "x: i64x2 = load.global in
        store.global out, x
        second: ptr = ptr_add out, 8:i64
        a: i32 = load.global out
        before: i64 = load.global out
        a1: i32 = add a, -129
        store.global out, a1
        b: i64 = load.global second
        b1: i64 = add b, -1
        store.global second, b1
        third: ptr = ptr_add out, 16:i64
        store.global third, before";
    check(&kernel(body), 4, 24);
}

#[test]
fn switches_reach_each_case() {
    let sets: [&[u64]; 4] =
        [&[3], &[0, 1, 2, 3, 4, 5], &[2, 9, 4, 5, 7, 12, 11], &[1, 3, 4, 5, 6, 8, 30, 99, 130, 200, 201, 255]];
    for (cases, ty) in sets.into_iter().flat_map(|cases| [(cases, "i8"), (cases, "i64")]) {
        let edges: String = cases.iter().map(|case| format!("{case}: done({}:i32), ", case * 3)).collect();
        let on = if ty == "i8" { "trunc word" } else { "and word, 255" };
        let body = format!("word: i64 = load.global in\non: {ty} = {on}\nswitch on, {edges}done(1:i32)");
        check(&kernel(&format!("{body}\ndone(result: i32):\nstore.global out, result")), 255, 8);
    }
}

#[test]
fn irreducible_loops_run() {
    let body = "n: i8 = load.global in
        x: i32x8 = load.global in
        odd: i8 = and n, 1
        is_odd: bool = ne odd, 0:i8
        branch is_odd, first(n, x), second(n, x)
        first(a: i8, y: i32x8):
        tripled: i32x8 = mul y, 3
        jump second(a, tripled)
        second(b: i8, z: i32x8):
        next: i32x8 = add z, x
        less: i8 = sub b, 1
        more: bool = slt 0:i8, less
        branch more, first(less, next), done
        done:
        store.global out, next";
    check(&kernel(body), 8, 32);
}

#[test]
fn atomics_give_the_old_value() {
    let ops = ["add", "sub", "and", "or", "xor", "smin", "smax", "umin", "umax", "exchange"];
    let operations =
        ops.map(|op| (op, "y")).into_iter().chain([("compare_exchange", "x, y"), ("compare_exchange", "y, y")]);
    for (op, operands) in operations {
        for (ty, space) in [("i32", "global"), ("i64", "global"), ("i32", "private")] {
            let cell = if space == "global" { "ptr_add out, 0:i64" } else { "slot_addr.0" };
            let body = format!(
                "slot0: 8 align 8
                cell: ptr = {cell}
                second: ptr = ptr_add in, 8:i64
                x: {ty} = load.global in
                y: {ty} = load.global second
                store.{space} cell, x
                old: {ty} = atomic.{op}.{space} cell, {operands}
                fence
                new: {ty} = load.{space} cell
                both: {ty}x2 = concat old, new
                store.global out, both"
            );
            check(&kernel(&body), 8, 16);
        }
    }
}

#[test]
fn copies_touch_exactly_their_bytes() {
    for bytes in [1, 7, 16, 47, 256, 515, 1024, 5003] {
        let body = format!(
            "slot0: 3 align 1
            slot1: {bytes} align 16
            slot: ptr = slot_addr.1
            copy.private.global.{bytes} slot, in
            copy.global.private.{bytes} out, slot
            second: ptr = ptr_add out, {}:i64
            zero.global.{} second",
            bytes / 3,
            bytes / 2 + 1
        );
        check(&kernel(&body), 1, bytes);
    }
}

/// The first `n` lanes are active and end where memory does.
#[test]
fn inactive_lanes_touch_nothing() {
    for (lane, size, lanes) in
        [("i8", 1, 16), ("i16", 2, 8), ("f32", 4, 3), ("i32", 4, 16), ("f64", 8, 8), ("i32", 4, 96)]
    {
        let (ty, bytes) = (format!("{lane}x{lanes}"), size * lanes);
        let iota = (0..lanes).map(|lane| lane.to_string()).collect::<Vec<_>>().join(" ");
        let start = format!(
            "byte: i8 = load.global in
            n: i32 = zext byte
            limit: i32x{lanes} = splat n
            mask: boolx{lanes} = slt [{iota}]:i32x{lanes}, limit
            count: i64 = zext byte
            back: i64 = mul count, -{size}
            offset: i64 = add back, {bytes}
            from: ptr = ptr_add in, offset
            to: ptr = ptr_add out, offset"
        );
        let contiguous = format!("x: {ty} = masked_load.global from, mask\nmasked_store.global to, x, mask");
        let indexed = format!(
            "at: i32x{lanes} = select mask, [{iota}], 0x7fffffff
            x: {ty} = gather.global.{size} from, at, mask
            scatter.global.{size} to, at, x, mask"
        );
        for accesses in [contiguous, indexed] {
            check(&kernel(&format!("{start}\n{accesses}")), lanes as u8 + 1, bytes);
        }
    }
}

/// Operands are shared, constant, or loaded from offsets that are and are not multiples of a vector's size.
#[test]
fn bitwise_formulas_keep_their_meaning() {
    const LOADS: usize = 5;
    let mut random = Random(4);
    for ty in ["i32x8", "i64x2", "i8x64", "i32x3"].repeat(if is_emulated() { 1 } else { 25 }) {
        let (mut body, count) = (String::new(), LOADS + 2 + random.below(12));
        for at in 0..LOADS {
            let offset = random.pick(&[4, 16, 32, 4064, 4096]) * random.below(2) + 16 * random.below(3);
            writeln!(body, "p{at}: ptr = ptr_add in, {offset}:i64\nx{at}: {ty} = load.global p{at}").unwrap();
        }
        for at in LOADS..count {
            let [x, y] = [3, at].map(|reach| format!("x{}", at - 1 - random.below(reach)));
            let (op, y) = (random.pick(&["and", "or", "xor", "xor"]), random.pick(&[&y, &y, &y, "-1", "93"]));
            writeln!(body, "x{at}: {ty} = {op} {x}, {y}").unwrap();
        }
        let stores = format!("store.global out, x{}\nnext: ptr = ptr_add out, 64:i64", count - 1);
        check(&kernel(&format!("{body}{stores}\nstore.global next, x{}", random.below(count))), 2, 4200);
    }
}

/// The products are added as a tree or in turn, one factor may be the same in all lanes, and the last product may be
/// of the wrong bytes.
#[test]
fn products_of_bytes_add_up() {
    const TREE: [&str; 4] = ["m0, m1", "m2, m3", "s0, s1", "x, s2"];
    let factors = [(16, ["lshr", "ashr"]), (8, ["ashr", "lshr"]), (3, ["ashr"; 2]), (32, ["lshr"; 2])];
    let forms = [(3, true, TREE), (3, false, ["x, m2", "m1, s0", "s1, m3", "s2, m0"]), (2, false, TREE)];
    for ((lanes, shifts), (last, is_shared, sums)) in factors.into_iter().flat_map(|it| forms.map(|form| (it, form))) {
        let ty = format!("i32x{lanes}");
        let second = if is_shared { "i32" } else { &ty };
        let mut body = format!("p: ptr = ptr_add in, 128:i64\nx: {ty} = load.global in\ny: {second} = load.global p\n");
        for at in 0..4 {
            for (word, ty, shift, byte) in [("x", &*ty, shifts[0], at), ("y", second, shifts[1], at.min(last))] {
                writeln!(body, "high_{word}{at}: {ty} = shl {word}, {}", 24 - 8 * byte).unwrap();
                writeln!(body, "{word}{at}: {ty} = {shift} high_{word}{at}, 24").unwrap();
            }
            let lanes = if is_shared { format!("splat y{at}") } else { format!("or y{at}, 0") };
            writeln!(body, "z{at}: {ty} = {lanes}\nm{at}: {ty} = mul x{at}, z{at}").unwrap();
        }
        sums.iter().zip(0..).for_each(|(terms, at)| writeln!(body, "s{at}: {ty} = add {terms}").unwrap());
        check(&kernel(&format!("{body}store.global out, s3")), 4, 256);
    }
}

/// The bytes between the records keep their values, and memory ends with the last record.
#[test]
fn strided_accesses_leave_their_gaps() {
    let shapes =
        [("i32", 4, 1, 8, 16), ("i8", 1, 1, 3, 32), ("f32", 4, 3, 16, 8), ("i16", 2, 2, 6, 13), ("f64", 8, 1, 16, 2)];
    for (lane, size, fields, stride, count) in shapes {
        let indices = (0..count).map(|at| (at * stride).to_string()).collect::<Vec<_>>().join(" ");
        for mask in [format!("true:boolx{count}"), "some".into()] {
            let body = format!(
                "bytes: i8x{count} = load.global in
                some: boolx{count} = slt bytes, 0:i8x{count}
                x: {lane}x{} = gather.global.1 in, [{indices}]:i32x{count}, {mask}
                scatter.global.1 out, [{indices}]:i32x{count}, x, {mask}",
                count * fields
            );
            check(&kernel(&body), 4, (count - 1) * stride + fields * size);
        }
    }
}
