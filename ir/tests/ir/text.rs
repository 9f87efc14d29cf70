use davit_ir::{Function, Module};

const EVERYTHING: &str = r#"global @table: constant 16 align 8 = "\x01a\"\\\n", 8: @"two words" -1
import global @"two words": constant 0 align 1
global @table#2: local 64 align 16

import function @sum(v0: f32x4, v1: f32) -> f32

weak function @slow() -> boolx2 cold sub_group_size 8 sub_groups 3 {
    v0: boolx2 = select true, [true false], true:boolx2
    return v0
}

export function @all(v0: ptr, v1: i64, v2: i32) {
    slot0: 16 align 4
    v3: i64 = global_id.0
    v4: bool = ult v3, 0x12345678:i64
    branch v4, block1(1.5:f32), block2
block1(v5: f32):
    v6: f32x4 = load.global v0
    v7: f32x4 = mul_add v6, [1e-45 -0.0 0x7fc00001 -inf], inf
    v8: f32 = call @sum, v7, undef
    store.global.volatile v0, v8
    v9: f32x2 = shuffle.0.7 v6, v7
    v10: f32x4 = gather.global.4 v0, [0 -1]:i32x2, [true false]:boolx2
    scatter.global.volatile.8 v0, [0 1]:i64x2, v10, true:boolx2
    v11: ptr = slot_addr.0
    v12: ptr = global_addr @table#2
    copy.local.private.16 v12, v11
    zero.private.16 v11
    v13: i32 = atomic.compare_exchange.local v12, v2, -1
    v14: i32 = atomic.compare_exchange.global.acq_rel.relaxed.system v0, v2, -1
    v15: i32 = load.global.acquire.work_group.near v0
    store.local.relaxed.sub_group v12, v15
    fence
    fence.release.work_item
    barrier
    switch v1, 0: block1(v8), 18446744073709551615: block2, block2
block2 cold:
    return
}

kernel @all "all" group 4 2 1 attributes "reqd_work_group_size(4,2,1)" {
    "in" "float*" pointer global const restrict
    "n" "long" value 8
    "s" "sampler_t" sampler
}
"#;

#[test]
fn printing_undoes_parsing() {
    assert_eq!(crate::module(EVERYTHING).to_string(), EVERYTHING);
}

#[test]
fn printing_numbers_afresh_and_drops_unreachable_blocks() {
    let text = "function @f(n: i32) -> i32 { // Any names will do.
        jump first
    last:
        return doubled
    orphan:
        unreachable
    first:
        doubled: i32 = call @7, n
        jump last
    }";
    let expected = "function @f(v0: i32) -> i32 {
    jump block1
block1:
    v1: i32 = call @7, v0
    jump block2
block2:
    return v1
}
";
    assert_eq!(text.parse::<Function>().unwrap().to_string(), expected);
}

#[test]
fn an_atomic_is_sequentially_consistent_on_the_device_unless_it_says_otherwise() {
    let function = |suffix: &str| {
        let text =
            format!("function @f(p: ptr) {{\nx: i32 = atomic.add.global{suffix} p, 1\nfence{suffix}\nreturn\n}}");
        text.parse::<Function>().unwrap().values
    };
    assert_eq!(function(""), function(".seq_cst.device"));
    assert_ne!(function(""), function(".seq_cst.system"));
}

#[test]
fn positions_are_printed_on_request_and_follow_their_files_through_linking() {
    let text = |name: &str, file: u32| {
        format!("function @{name}(v0: i32) -> i32 {{\n    v1: i32 = abs v0 !{file}:12:5\n    return v1\n}}\n")
    };
    let [first, second] = ["a", "b"].map(|name| crate::module(&format!("file \"{name}.cl\"\n{}", text(name, 0))));
    assert_eq!(first.to_string(), text("a", 0).replace(" !0:12:5", ""));
    let linked = davit_ir::link(vec![first, second]).unwrap();
    assert_eq!(format!("{linked:#}"), format!("file \"a.cl\"\nfile \"b.cl\"\n{}\n{}", text("a", 0), text("b", 1)));
}

#[test]
fn errors_give_the_line() {
    for (body, message) in [
        ("return x", "line 2: x is not defined"),
        ("jump nowhere", "line 2: nowhere is not defined"),
        ("n: i32 = add n, 1", "line 2: n is defined twice"),
        ("x: i32 = plus n, 1", "line 2: expected an operation, found \"plus\""),
        ("x: i32x2 = abs [1 2 3]", "line 2: 1 2 3 is no i32x2"),
        ("store.global n, 1", "line 2: the constant needs a type"),
        ("call @g", "line 2: @g is not defined"),
    ] {
        let error = format!("function @f(n: i32) {{\n{body}\n}}").parse::<Module>().unwrap_err();
        assert_eq!(error.to_string(), message);
    }
}

#[test]
fn text_that_stops_early_never_panics_or_hangs() {
    let errors = (0..EVERYTHING.len()).filter(|&end| EVERYTHING[..end].parse::<Module>().is_err()).count();
    assert!(errors > EVERYTHING.len() / 2);
}
