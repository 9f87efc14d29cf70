use davit_ir::FunctionId;
use davit_ir::interpret::{Argument, Fault, Grid, Interpreter, Printed};

fn first() -> FunctionId {
    FunctionId::from_u32(0)
}

/// The value of `y`, where `p` points to the bytes 0 to 15.
fn evaluate(ty: &str, body: &str) -> Result<Vec<u64>, Fault> {
    let module = crate::module(&format!(
        "function @f(p: ptr) -> {ty} {{\n{}\nreturn y\n}}",
        body.replace("y =", &format!("y: {ty} ="))
    ));
    let mut interpreter = Interpreter::new(&module);
    let address = interpreter.add_buffer(Vec::from_iter(0..16));
    interpreter.call(first(), &[&[address]])
}

#[test]
fn operations_across_lanes_and_memory() {
    let cases: &[(&str, &str, &[u64])] = &[
        ("i8x2", "y = add [1 255], 2", &[3, 1]),
        ("i8x2", "y = select false, 1, [2 3]", &[2, 3]),
        ("i8x2", "y = select [true false]:boolx2, 1, [2 3]", &[1, 3]),
        ("i16x2", "y = bits 0x04030201:i32", &[0x0201, 0x0403]),
        ("i8x3", "y = concat 1:i8, [2 3]:i8x2", &[1, 2, 3]),
        ("i8x2", "y = extract.1 [1 2 3]:i8x3", &[2, 3]),
        ("i8x2", "y = insert.1 0, 7:i8", &[0, 7]),
        ("i8x3", "y = shuffle.3.0.2 [1 2]:i8x2, [3 4]:i8x2", &[4, 1, 3]),
        ("i8x6", "y = transpose.3 [1 2 3 4 5 6]", &[1, 4, 2, 5, 3, 6]),
        ("bool", "y = all [true false]:boolx2", &[0]),
        ("bool", "y = any [true false]:boolx2", &[1]),
        ("i64", "y = mask_bits [true true false true]:boolx4", &[0b1011]),
        ("i8x4", "y = gather.global.3 p, [4 1]:i32x2, true:boolx2", &[12, 13, 3, 4]),
        (
            "i8x4",
            "scatter.global.1 p, [0 1 99]:i32x3, [9 8 7 6 5 4]:i8x6, [true true false]:boolx3\ny = load.global p",
            &[9, 7, 6, 3],
        ),
        ("i8x3", "masked_store.global p, 9:i8x3, [true false true]:boolx3\ny = load.global p", &[9, 1, 9]),
        ("i64", "x: i64x3 = masked_load.global p, [false true false]:boolx3\ny = extract.1 x", &[0x0f0e0d0c0b0a0908]),
        (
            "i8x4",
            "q: ptr = ptr_add p, 8:i64\ncopy.global.global.3 p, q\nzero.global.1 p\ny = load.global p",
            &[0, 9, 10, 3],
        ),
        ("i32", "x: i32 = atomic.compare_exchange.global p, 0x03020100, 5\ny = atomic.add.global p, 1", &[5]),
        ("i32", "x: i32 = atomic.compare_exchange.global p, 0, 5\ny = load.global p", &[0x03020100]),
    ];
    for (ty, body, expected) in cases {
        assert_eq!(evaluate(ty, body).unwrap(), *expected, "{body}");
    }
}

#[test]
fn bad_accesses_are_faults() {
    for (body, reason) in [
        ("q: ptr = ptr_add p, 13:i64\ny = load.global q", "4 bytes at offset 13 are outside an object of 16"),
        ("q: ptr = ptr_add p, -1:i64\ny = load.global q", "offset -1"),
        ("y = load.global 0:ptr", "the address of nothing"),
        ("y = load.local p", "Global memory is read as Local"),
    ] {
        let fault = evaluate("i32", body).unwrap_err().to_string();
        assert!(fault.contains(reason), "{fault}");
    }
}

#[test]
fn mul_add_is_fused_on_request() {
    let module = crate::module("function @f() -> f32 {\ny: f32 = mul_add 4097.0, 4097.0, -16785408.0\nreturn y\n}");
    let mut interpreter = Interpreter::new(&module);
    assert_eq!(interpreter.call(first(), &[]).unwrap(), [0]);
    interpreter.fuse = true;
    assert_eq!(interpreter.call(first(), &[]).unwrap(), [1_f32.to_bits().into()]);
}

#[test]
fn an_endless_loop_runs_out_of_fuel() {
    let module = crate::module("function @f() {\njump again\nagain:\njump again\n}");
    let mut interpreter = Interpreter::new(&module);
    interpreter.fuel = 100;
    assert!(interpreter.call(first(), &[]).unwrap_err().to_string().contains("fuel"));
}

#[test]
fn printing_is_recorded() {
    let module = crate::module(
        r#"global @format: constant 3 align 1 = "%d"
        function @f() {
            slot0: 16 align 8
            record: ptr = slot_addr.0
            store.private record, [0 1 42 0]:i32x4
            format: ptr = global_addr @format
            status: i32 = print format, record, 1
            return
        }"#,
    );
    let mut interpreter = Interpreter::new(&module);
    interpreter.call(first(), &[]).unwrap();
    assert_eq!(interpreter.printed, [Printed { format: b"%d".into(), arguments: vec![(0, vec![42])] }]);
}

/// Reverses the global ids within each group of four, if they are all below `limit`.
fn reverse_groups(limit: u64, backwards: bool) -> Result<Vec<u8>, Fault> {
    let module = crate::module(
        "global @shared: local 4 align 1
        function @wait() {
            barrier
            return
        }
        function @reverse(out: ptr, limit: i64) {
            id: i64 = global_id.0
            is_in: bool = ult id, limit
            branch is_in, work, done
        work:
            local: i64 = local_id.0
            shared: ptr = global_addr @shared
            mine: ptr = ptr_add shared, local
            byte: i8 = trunc id
            store.local mine, byte
            call @wait
            opposite: i64 = sub 3, local
            theirs: ptr = ptr_add shared, opposite
            to: ptr = ptr_add out, id
            copy.global.local.1 to, theirs
            jump done
        done:
            return
        }
        kernel @reverse",
    );
    let mut interpreter = Interpreter::new(&module);
    interpreter.reverse = backwards;
    let out = interpreter.add_buffer([0; 9]);
    let grid = Grid { offset: [1, 0, 0], ..Grid::linear(8, 4) };
    interpreter.launch(&module.kernels[0], &grid, &[Argument::Buffer(out), Argument::Bytes(&limit.to_le_bytes())])?;
    Ok(interpreter.buffer(out).into())
}

#[test]
fn a_barrier_waits_for_the_whole_group() {
    for backwards in [false, true] {
        assert_eq!(reverse_groups(9, backwards).unwrap(), [0, 4, 3, 2, 1, 8, 7, 6, 5]);
        assert!(reverse_groups(7, backwards).unwrap_err().to_string().contains("only part of group [1, 0, 0]"));
    }
}
