use davit_ir::{Function, verify_function, verify_module};

fn assert_refused(text: &str, reason: &str) {
    let error = verify_module(&text.parse().unwrap()).expect_err(text).to_string();
    assert!(error.contains(reason), "{text}: {error}");
}

fn function(body: &str) -> String {
    format!("function @f(p: ptr, n: i32, x: f32x4, c: bool) {{\n{body}\n}}")
}

#[test]
fn operands_must_have_the_operations_types() {
    for inst in [
        "y: i32 = add n, 1:i64",
        "y: i32 = add n",
        "y: f32x4 = add x, x",
        "y: i32 = fadd n, n",
        "y: bool = eq c, c",
        "y: bool = flt x, x",
        "y: f32x4 = select true:boolx2, x, x",
        "y: i64 = trunc n",
        "y: i16 = float_to_sint 1.0:f32",
        "y: ptrx2 = bits x",
        "y: ptr = ptr_add p, n",
        "y: f32x2 = extract.3 x",
        "y: f32x2 = shuffle.0.8 x, x",
        "y: f32x4 = transpose.3 x",
        "y: bool = load.global p",
        "y: ptr = slot_addr.0",
        "y: i32 = atomic.compare_exchange.global p, n",
        "y: f32x3 = gather.global.4 p, 0:i32x2, true:boolx2",
        "y: i64 = global_id.3",
        "store.global n, n",
        "masked_store.global p, x, c",
        "call_host p, x",
    ] {
        assert_refused(&function(&format!("{inst}\nreturn")), "it cannot make");
    }
}

#[test]
fn control_flow_must_be_well_formed() {
    for (body, reason) in [
        ("y: i32 = add y, 1\nreturn", "does not dominate"),
        ("branch c, a, b\na:\ny: i32 = abs n\njump b\nb:\nz: i32 = abs y\nreturn", "does not dominate"),
        ("store.global p, y\nreturn\na:\ny: i32 = abs n\nreturn", "in no reachable block"),
        ("jump a(n)\na(y: i64):\nreturn", "takes (i64), not (i32)"),
        ("branch n, a, a\na:\nreturn", "the condition is i32"),
        ("switch n, 1: a, 1: a, a\na:\nreturn", "repeated"),
        ("switch n, 4294967296: a, a\na:\nreturn", "does not fit"),
        ("return n", "i32 is returned"),
    ] {
        assert_refused(&function(body), reason);
    }
}

#[test]
fn a_value_is_listed_once() {
    let mut function: Function = function("y: i32 = abs n\nreturn").parse().unwrap();
    function[Function::ENTRY].insts.extend_from_within(..);
    assert!(verify_function(&function).unwrap_err().message.contains("listed twice"));
}

#[test]
fn a_module_must_agree_with_itself() {
    for (text, reason) in [
        ("import function @g(n: i32)\nfunction @f() {\ncall @g\nreturn\n}", "is called as () -> void"),
        ("function @f() {\ncall @f\nreturn\n}", "recursive"),
        ("function @f() {\np: ptr = global_addr @0\nreturn\n}", "does not exist"),
        ("global @g: constant 1 align 1 = \"ab\"", "too long"),
        ("global @g: constant 8 align 1, 1: @g 0", "past its end"),
        ("function @f(c: bool) {\nreturn\n}\nkernel @f", "its type is bool"),
        ("function @f() {\nreturn\n}\nkernel @f\nkernel @f", "two kernels"),
    ] {
        assert_refused(text, reason);
    }
}
