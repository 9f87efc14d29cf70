//! Passes, as text in and text out.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use davit_ir::interpret::Interpreter;
use davit_ir::{Binary, Builder, Cursor, Function, Module, Scalar, Terminator, eval, verify_function};

use super::{Knowledge, divide, optimise_loops, promote_and_unroll, simplify, sink, spaces, strength_reduce, unrotate};
use crate::analysis::alias::MemoryFacts;

fn with_knowledge(distinct_buffers: bool, pass: impl FnOnce(&Knowledge)) {
    let memory = MemoryFacts { is_kernel: true, distinct_buffers, callees: &SecondaryMap::new() };
    let globals = &PrimaryMap::new();
    let (argument_spaces, readable_bytes, argument_contents) = Default::default();
    pass(&Knowledge { memory, globals, argument_spaces, readable_bytes, argument_contents, hoists_eagerly: false });
}

fn optimise(distinct_buffers: bool) -> impl Fn(&mut Function) {
    move |function| {
        with_knowledge(distinct_buffers, |knowledge| {
            promote_and_unroll(function, knowledge);
            optimise_loops(function, knowledge);
        });
    }
}

#[track_caller]
fn check(pass: impl Fn(&mut Function), before: &str, after: &str) {
    let mut function: Function = before.parse().unwrap();
    pass(&mut function);
    verify_function(&function).unwrap();
    assert_eq!(function.to_string(), after.parse::<Function>().unwrap().to_string());
}

#[test]
fn a_union_becomes_shifts() {
    check(
        optimise(true),
        "function @f(v0: i32) -> i8 {
            slot0: 4 align 4
            v1: ptr = slot_addr.0
            store.private v1, v0
            v2: ptr = ptr_add v1, 2:i64
            v3: i8 = load.private v2
            return v3
        }",
        "function @f(v0: i32) -> i8 {
            v1: i32 = lshr v0, 16
            v2: i8 = trunc v1
            return v2
        }",
    );
}

#[test]
fn a_shift_up_and_down_becomes_an_extension() {
    check(
        simplify,
        "function @f(v0: i32) -> i64 {
            v1: i64 = zext v0
            v2: i64 = shl v1, 33
            v3: i64 = add v2, 12884901888
            v4: i64 = ashr v3, 30
            return v4
        }",
        "function @f(v0: i32) -> i64 {
            v1: i32 = shl v0, 1
            v2: i32 = add v1, 3
            v3: i64 = sext v2
            v4: i64 = shl v3, 2
            return v4
        }",
    );
}

#[test]
fn a_byte_of_a_word_is_masked_where_it_is() {
    check(
        simplify,
        "function @f(v0: i32, v1: i8) -> i64 {
            v2: i8 = trunc v0
            v3: i8 = xor v1, v2
            v4: i64 = zext v3
            return v4
        }",
        "function @f(v0: i32, v1: i8) -> i64 {
            v2: i32 = zext v1
            v3: i32 = xor v0, v2
            v4: i32 = and v3, 255
            v5: i64 = zext v4
            return v5
        }",
    );
}

#[test]
fn a_loop_behind_a_branch_is_unrolled() {
    check(
        optimise(true),
        "function @f(v0: ptr, v1: bool) {
            branch v1, block1(0:i32), block2
        block1(v2: i32):
            store.global.volatile v0, v2
            v3: i32 = add v2, 5
            v4: bool = slt v3, 15:i32
            branch v4, block1(v3), block2
        block2:
            return
        }",
        "function @f(v0: ptr, v1: bool) {
            branch v1, block1, block2
        block1:
            store.global.volatile v0, 0:i32
            store.global.volatile v0, 5:i32
            store.global.volatile v0, 10:i32
            jump block2
        block2:
            return
        }",
    );
}

const RELOAD: &str = "function @f(v0: ptr, v1: ptr) -> i32 {
    store.global v0, 1:i32
    store.global v1, 2:i32
    v2: i32 = load.global v0
    return v2
}";

#[test]
fn a_store_is_forwarded_only_past_buffers_that_cannot_overlap() {
    check(optimise(false), RELOAD, RELOAD);
    check(optimise(true), RELOAD, &RELOAD.replace("v2: i32 = load.global v0\n    return v2", "return 1:i32"));
}

#[test]
fn stores_to_one_address_on_both_sides_of_a_branch_become_one() {
    check(
        optimise(true),
        "function @f(v0: ptr, v1: i64, v2: bool) {
            branch v2, block1, block2
        block1:
            v3: ptr = ptr_add v0, v1
            store.global v3, 7:i32
            return
        block2:
            v4: ptr = ptr_add v0, v1
            store.global v4, 9:i32
            return
        }",
        "function @f(v0: ptr, v1: i64, v2: bool) {
            v3: i32 = select v2, 7:i32, 9:i32
            v4: ptr = ptr_add v0, v1
            store.global v4, v3
            return
        }",
    );
}

#[test]
fn a_majority_takes_four_operations() {
    check(
        simplify,
        "function @f(v0: i32, v1: i32, v2: i32) -> i32 {
            v3: i32 = and v0, v1
            v4: i32 = and v0, v2
            v5: i32 = and v1, v2
            v6: i32 = xor v3, v4
            v7: i32 = xor v6, v5
            return v7
        }",
        "function @f(v0: i32, v1: i32, v2: i32) -> i32 {
            v3: i32 = xor v0, v1
            v4: i32 = xor v2, v1
            v5: i32 = and v3, v4
            v6: i32 = xor v1, v5
            return v6
        }",
    );
}

#[test]
fn adding_zero_to_a_float_stays() {
    let text = "function @f(v0: f32) -> f32 {
        v1: f32 = fadd v0, 0.0
        return v1
    }";
    check(simplify, text, text);
}

#[test]
fn a_value_used_after_a_loop_is_computed_there() {
    check(
        |function| sink::run(function, sink::Reach::OutOfLoops),
        "function @f(v0: i32) -> i32 {
            jump block1(0:i32)
        block1(v1: i32):
            v2: i32 = add v1, 1
            v3: i32 = mul v2, v2
            v4: bool = slt v2, v0
            branch v4, block1(v2), block2
        block2:
            return v3
        }",
        "function @f(v0: i32) -> i32 {
            jump block1(0:i32)
        block1(v1: i32):
            v2: i32 = add v1, 1
            v3: bool = slt v2, v0
            branch v3, block1(v2), block2
        block2:
            v4: i32 = mul v2, v2
            return v4
        }",
    );
}

#[test]
fn an_index_becomes_a_pointer() {
    check(
        |function| {
            strength_reduce::run(function);
            simplify(function);
        },
        "function @f(v0: ptr, v1: i32) {
            jump block1(0:i32)
        block1(v2: i32):
            v9: i32 = mul v1, 7
            v10: i32 = mul v2, 3
            v3: i32 = add v10, v9
            v4: i64 = sext v3
            v5: i64 = shl v4, 2
            v6: ptr = ptr_add v0, v5
            store.global.near v6, v2
            v7: i32 = add v2, 1
            v8: bool = slt v7, v1
            branch v8, block1(v7), block2
        block2:
            return
        }",
        "function @f(v0: ptr, v1: i32) {
            v7: i32 = mul v1, 7
            v8: i64 = sext v7
            v9: i64 = shl v8, 2
            v10: ptr = ptr_add v0, v9
            jump block1(0:i32, v10)
        block1(v2: i32, v3: ptr):
            store.global.near v3, v2
            v4: i32 = add v2, 1
            v5: ptr = ptr_add v3, 12:i64
            v6: bool = slt v4, v1
            branch v6, block1(v4, v5), block2
        block2:
            return
        }",
    );
}

#[test]
fn division_by_a_constant_is_exact() {
    for scalar in [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64] {
        let near = |at: u64| [at.wrapping_sub(1), at, at.wrapping_add(1)].map(|it| it & scalar.ones());
        let small = (0..40u64).chain([641, 1000, 65_537, 1_000_000_007]).flat_map(|it| [it, it.wrapping_neg()]);
        let numbers: Vec<u64> = small.chain([scalar.sign_bit(), scalar.sign_bit() / 2]).flat_map(near).collect();
        let ops = [Binary::SDiv, Binary::UDiv, Binary::SRem, Binary::URem];
        for (op, divisor) in numbers.iter().flat_map(|&divisor| ops.map(|op| (op, divisor))) {
            let mut function = Function::new("f", &[scalar.into()], scalar.into());
            let (x, mut cursor) = (function.params()[0], Cursor::new(&mut function, Function::ENTRY));
            let result = cursor.binary_const(op, x, divisor);
            cursor.terminate(Terminator::Return(Some(result)));
            divide::run(&mut function);
            let mut module = Module::default();
            let id = module.functions.push(function);
            let last_multiples = [scalar.ones(), scalar.sign_bit() - 1].map(|top| top - top % divisor.max(1));
            for x in numbers.iter().copied().chain(last_multiples.into_iter().flat_map(near)) {
                let got = Interpreter::new(&module).call(id, &[&[x]]).unwrap();
                assert_eq!(got[..], [eval::binary(op, scalar, x, divisor)], "{x:#x} {op:?} {divisor:#x} as {scalar:?}");
            }
        }
    }
}

#[test]
fn generic_accesses_get_the_one_space_that_they_can_be_in() {
    let text = |[first, second, third]: [&str; 3], escape: &str| {
        format!(
            "function @f(v0: ptr, v1: i64) -> i32 {{
                slot0: 64 align 4
                v2: ptr = slot_addr.0
                v3: ptr = ptr_add v2, v1
                store.{first} v3, 1:i32
                {escape}
                v4: ptr = load.global v0
                v5: i32 = load.{second} v4
                v6: bool = eq v5, 0:i32
                v7: ptr = select v6, v4, v3
                v8: i32 = load.{third} v7
                return v8
            }}"
        )
    };
    let name_spaces = |function: &mut Function| {
        spaces::run(function, spaces::Origins { is_kernel: true, arguments: &[], globals: &PrimaryMap::new() });
    };
    check(name_spaces, &text(["generic"; 3], ""), &text(["private", "global", "generic"], ""));
    let escape = "store.global v0, v3";
    check(name_spaces, &text(["generic"; 3], escape), &text(["private", "generic", "generic"], escape));
}

#[test]
fn a_load_is_repeated_after_an_atomic_load_although_the_kernel_writes_nothing() {
    let text = "function @f(v0: ptr, v1: ptr) -> i32 {
        v2: i32 = load.global v0
        v3: i32 = load.global.volatile v1
        v4: i32 = load.global v0
        v5: i32 = add v2, v3
        v6: i32 = add v5, v4
        return v6
    }";
    check(optimise(true), text, text);
}

#[test]
fn a_loop_is_unrotated_only_if_its_guard_is_its_test() {
    let rotated = |guarded: &str| {
        format!(
            "function @f(v0: i32, v1: i32) -> i32 {{
                v2: bool = slt v1, {guarded}
                branch v2, block2(-1:i32), block1(v0)
            block1(v3: i32):
                v4: i32 = add v3, 7
                v5: bool = slt v1, v4
                branch v5, block2(v3), block1(v4)
            block2(v6: i32):
                return v6
            }}"
        )
    };
    let pass = |function: &mut Function| {
        unrotate::run(function, |_, _| true);
        simplify(function);
    };
    check(pass, &rotated("0:i32"), &rotated("0:i32"));
    check(
        pass,
        &rotated("v0"),
        "function @f(v0: i32, v1: i32) -> i32 {
            jump block1(v0, -1:i32)
        block1(v2: i32, v3: i32):
            v4: bool = sle v2, v1
            branch v4, block2, block3
        block2:
            v5: i32 = add v2, 7
            jump block1(v5, v2)
        block3:
            return v3
        }",
    );
}
