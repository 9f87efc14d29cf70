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

#[test]
fn a_stored_distance_leads_into_a_sparse_buffer() {
    let module = crate::module(
        "function @f(small: ptr) -> i8 {
            distance: i64 = load.global small
            far: ptr = ptr_add small, distance
            old: i8 = load.global far
            store.global far, 9:i8
            return old
        }
        function @set(at: ptr, value: i64) {
            store.global at, value
            return
        }",
    );
    let mut interpreter = Interpreter::new(&module);
    let huge = interpreter.add_sparse_buffer([(0, vec![1]), (1 << 32, vec![2, 3])]);
    let mut exchange = |offset: i64| {
        let small = interpreter.add_buffer([0; 8]);
        let distance = huge.wrapping_add_signed(offset).wrapping_sub(small);
        interpreter.call(FunctionId::from_u32(1), &[&[small], &[distance]]).unwrap();
        interpreter.call(first(), &[&[small]])
    };
    assert_eq!([0, (1 << 32) + 1].map(|offset| exchange(offset).unwrap()), [[1], [3]]);
    for offset in [-1, 1, (1 << 32) - 1, (1 << 32) + 2] {
        assert!(exchange(offset).unwrap_err().to_string().contains("in no part"), "{offset}");
    }
    assert_eq!(interpreter.buffer(huge + (1 << 32)), [2, 9]);
}

/// The bits that a kernel computes, with denormals kept and with them flushed. The operands are `x0` and so on.
fn kept_and_flushed(to: &str, inst: &str, from: &str, operands: &[u64]) -> [u64; 2] {
    let params: String = (0..operands.len()).map(|index| format!(", x{index}: {from}")).collect();
    let mut module = crate::module(&format!(
        "function @k(out: ptr{params}) {{\n{}\nstore.global out, y\nreturn\n}}\nkernel @k",
        inst.replace("y =", &format!("y: {to} ="))
    ));
    let operands: Vec<_> = operands.iter().map(|bits| bits.to_le_bytes()).collect();
    [false, true].map(|flushes| {
        module.kernels[0].flushes_denormals = flushes;
        let mut interpreter = Interpreter::new(&module);
        let out = interpreter.add_buffer([0; 8]);
        let arguments = [Argument::Buffer(out)].into_iter().chain(operands.iter().map(|bytes| Argument::Bytes(bytes)));
        interpreter.launch(&module.kernels[0], &Grid::linear(1, 1), &Vec::from_iter(arguments)).unwrap();
        u64::from_le_bytes(interpreter.buffer(out).try_into().unwrap())
    })
}

#[test]
fn a_kernel_that_flushes_denormals_computes_as_x86_does() {
    const MINUS: u64 = 1 << 31;
    const LEAST_NORMAL: u64 = 1 << 23;
    const ONE: u64 = 0x3f80_0000;
    const HALF: u64 = 0x3f00_0000;
    let cases: &[(&str, &[u64], [u64; 2])] = &[
        ("y = fmul x0, x1", &[MINUS | 5, ONE], [MINUS | 5, MINUS]),
        ("y = fmul x0, x1", &[LEAST_NORMAL, HALF], [LEAST_NORMAL / 2, 0]),
        ("y = fmul x0, x1", &[LEAST_NORMAL, ONE], [LEAST_NORMAL; 2]),
        // Only the first of these two needs the denormals' spacing to round up.
        ("y = fmul x0, x1", &[LEAST_NORMAL, ONE - 1], [LEAST_NORMAL, 0]),
        ("y = fmul x0, x1", &[LEAST_NORMAL + 1, ONE - 2], [LEAST_NORMAL; 2]),
        ("y = fadd x0, x1", &[LEAST_NORMAL, 5], [LEAST_NORMAL + 5; 2]),
        ("y = fsub x0, x1", &[LEAST_NORMAL, LEAST_NORMAL + 1], [MINUS | 1, MINUS]),
        ("y = fma x0, x1, x2", &[LEAST_NORMAL, HALF, LEAST_NORMAL], [LEAST_NORMAL * 3 / 2; 2]),
        ("y = mul_add x0, x1, x2", &[LEAST_NORMAL, HALF, LEAST_NORMAL], [LEAST_NORMAL * 3 / 2, LEAST_NORMAL]),
        ("y = fmin x0, x1", &[5, ONE], [5; 2]),
        ("y = floor x0", &[MINUS | 5], [MINUS | ONE; 2]),
        ("y = sqrt x0", &[2], [0x1a80_0000; 2]),
        ("less: bool = flt x0, x1\ny = select less, x0, x1", &[5, 6], [5; 2]),
        ("y = fneg x0", &[5], [MINUS | 5; 2]),
        ("y = fabs x0", &[MINUS | 5], [5; 2]),
    ];
    for (inst, operands, expected) in cases {
        assert_eq!(kept_and_flushed("f32", inst, "f32", operands), *expected, "{inst} of {operands:x?}");
    }
    let least = f64::from(f32::from_bits(1)).to_bits();
    assert_eq!(kept_and_flushed("f64", "y = float_to_float x0", "f32", &[1]), [least; 2]);
    assert_eq!(kept_and_flushed("f32", "y = float_to_float x0", "f64", &[least]), [1, 0]);
}
