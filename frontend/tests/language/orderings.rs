//! Each atomic's and fence's order and scope reach the back ends.

use std::collections::BTreeSet;

use davit_ir::Module;

use crate::stages::{spirv_kernel, stage};

const ORDERS: [&str; 5] = ["relaxed", "acquire", "release", "acq_rel", "seq_cst"];
/// In the IR's words, then OpenCL C's and Clang's, then by SPIR-V's numbers.
const SCOPES: [(&str, &str, &str, u32); 5] = [
    ("work_item", "work_item", "SINGLE", 4),
    ("sub_group", "sub_group", "WVFRNT", 3),
    ("work_group", "work_group", "WRKGRP", 2),
    ("device", "device", "DEVICE", 1),
    ("system", "all_devices", "SYSTEM", 0),
];

fn kernel(body: &str) -> Module {
    let params = "global atomic_int *a, global atomic_float *f, global int *p, global char *c, int n";
    crate::module_with(&format!("kernel void k({params}) {{ int i = get_global_id(0); {body}; }}"), "-cl-std=CL3.0")
}

/// `expected` has the atomic operations and fences that are left after the middle end, with spaces between.
#[track_caller]
fn check(module: &Module, expected: &str) {
    let text = stage(module, "group");
    let is_ordered = |word: &&str| {
        word.starts_with("atomic.") || word.starts_with("fence") || word.split('.').any(|part| ORDERS.contains(&part))
    };
    let plain = |word: &str| word.replace(".global", "").replace(".near", "").replace("masked_", "");
    let found: BTreeSet<_> = text.split_whitespace().filter(is_ordered).map(plain).collect();
    let expected = expected.split_whitespace().map(|word| match word.starts_with(['a', 'f']) {
        true => word.replace(".seq_cst.device", ""),
        false => word.into(),
    });
    assert_eq!(found, expected.collect(), "{text}");
}

#[test]
fn every_order_and_scope_arrives() {
    for (order, semantics) in ORDERS.into_iter().zip([0x200, 0x202, 0x204, 0x208, 0x210]) {
        for (scope, opencl, clang, number) in SCOPES {
            let update = format!("atomic.add.{order}.{scope}");
            let both = if order == "relaxed" { update.clone() } else { format!("{update} fence.{order}.{scope}") };
            let how = format!("memory_order_{order}, memory_scope_{opencl}");
            let fence = format!("atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, {how})");
            check(&kernel(&format!("atomic_fetch_add_explicit(a, 1, {how}); {fence}")), &both);
            let how = format!("__ATOMIC_{}, __MEMORY_SCOPE_{clang}", order.to_uppercase());
            check(
                &kernel(&format!("__scoped_atomic_fetch_add(p, 1, {how}); __scoped_atomic_thread_fence({how})")),
                &both,
            );
            let how = format!("%n{number} %n{semantics:x}");
            let fence = if order == "relaxed" { String::new() } else { format!("OpMemoryBarrier {how}") };
            check(&spirv_kernel(&format!("%x = OpAtomicIAdd %uint %p {how} %n1\n{fence}")), &both);
        }
    }
}

#[test]
fn each_function_of_opencl_c_has_its_ordering() {
    for (body, expected) in [
        ("atomic_init(a, 1)", ""),
        ("*(volatile global int *)p += 1", ""),
        ("atomic_load(a)", "load.seq_cst.device"),
        ("atomic_load_explicit(a, memory_order_acquire, memory_scope_work_group)", "load.acquire.work_group"),
        ("p[i] = atomic_load_explicit(a + i, memory_order_relaxed)", "load.relaxed.device"),
        ("atomic_store(a, 1)", "atomic.exchange.seq_cst.device"),
        ("atomic_store_explicit(a + i, 1, memory_order_release, memory_scope_all_devices)", "store.release.system"),
        ("atomic_flag_clear_explicit((global atomic_flag *)a, memory_order_relaxed)", "store.relaxed.device"),
        (
            "atomic_flag_test_and_set_explicit((global atomic_flag *)a, memory_order_acquire)",
            "atomic.exchange.acquire.device",
        ),
        ("atomic_compare_exchange_weak(a, &i, 1)", "atomic.compare_exchange.seq_cst.device"),
        (
            "atomic_compare_exchange_strong_explicit(a, &i, 1, memory_order_acq_rel, memory_order_relaxed)",
            "atomic.compare_exchange.acq_rel.relaxed.device",
        ),
        (
            "atomic_fetch_add_explicit(f, 1, memory_order_release, memory_scope_work_group)",
            "load.relaxed.work_group atomic.compare_exchange.release.work_group",
        ),
        (
            "const memory_order o = memory_order_acquire; atomic_fetch_or_explicit(a, 1, o); atomic_fetch_or(a, 2)",
            "atomic.or.acquire.device atomic.or.seq_cst.device",
        ),
        ("atomic_fetch_xor_explicit(a, 1, n, n)", "atomic.xor.seq_cst.system"),
        ("atomic_inc(p); atom_max(p, n)", "atomic.add.relaxed.device load.relaxed.device atomic.smax.relaxed.device"),
        ("mem_fence(CLK_GLOBAL_MEM_FENCE)", "fence.acq_rel.work_group"),
        ("work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device)", "fence.acq_rel.device"),
        ("work_group_barrier(n, n)", "fence.acq_rel.system"),
        ("work_group_barrier(n); work_group_barrier(n, memory_scope_work_group)", ""),
        ("read_mem_fence(n); write_mem_fence(n)", "fence.acquire.work_group fence.release.work_group"),
        ("__atomic_load_n(c, __ATOMIC_CONSUME)", "load.acquire.system"),
        ("__atomic_store_n(p, 1, __ATOMIC_RELEASE)", "store.release.system"),
        (
            "__atomic_compare_exchange_n(p, &i, 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE)",
            "atomic.compare_exchange.seq_cst.acquire.system",
        ),
        ("__sync_fetch_and_sub(p, 1); __sync_synchronize()", "atomic.sub.seq_cst.system fence.seq_cst.system"),
    ] {
        check(&kernel(body), expected);
    }
}

#[test]
fn each_instruction_of_spirv_has_its_ordering() {
    for (body, expected) in [
        ("%x = OpAtomicLoad %uint %p %n2 %n202", "load.acquire.work_group"),
        ("OpAtomicStore %p %n0 %n204 %n5", "store.release.system"),
        ("%x = OpAtomicCompareExchange %uint %p %n2 %n200 %n200 %n5 %n4", "atomic.compare_exchange.relaxed.work_group"),
        (
            "%x = OpAtomicCompareExchange %uint %p %n1 %n208 %n200 %n5 %n4",
            "atomic.compare_exchange.acq_rel.relaxed.device",
        ),
    ] {
        check(&spirv_kernel(body), expected);
    }
}

#[test]
fn legal_code_keeps_them() {
    let how = "memory_order_acquire, memory_scope_work_group";
    let body = format!(
        "atomic_load_explicit(a, {how}); atomic_fetch_max_explicit(a, n, {how}); atomic_work_item_fence(n, {how})"
    );
    let text = stage(&kernel(&body), "legal");
    for op in ["Load(", "Atomic(CompareExchange", "Fence("] {
        let is_kept = |line: &str| line.contains(op) && line.contains("order: Acquire") && line.contains("WorkGroup");
        assert!(text.lines().any(is_kept), "{op} in {text}");
    }
}
