//! `__builtin_trap` and its kin.

use davit_conformance::opencl3::command_queue::CommandQueue;
use davit_conformance::opencl3::error_codes::{CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_OUT_OF_RESOURCES};
use davit_conformance::opencl3::kernel::{ExecuteKernel, Kernel};
use davit_conformance::opencl3::memory::{Buffer, CL_MEM_USE_HOST_PTR};
use davit_conformance::{Program, Range, args, at_every_level, context, in_child, queue};

const ITEMS: usize = 256;
const GROUP: usize = 32;
const UNTOUCHED: i32 = -1;

/// Launches `k(out, culprit)`, and gives the event's status and what is then in `out`.
fn launch(program: &Program, queue: &CommandQueue, culprit: i32) -> (i32, Vec<i32>) {
    let (kernel, mut out) = (Kernel::create(&program.0, "k").unwrap(), vec![UNTOUCHED; ITEMS]);
    // SAFETY: `out` outlives the launch, whose kernel keeps within it.
    unsafe {
        let buffer = Buffer::<i32>::create(context(), CL_MEM_USE_HOST_PTR, ITEMS, out.as_mut_ptr().cast()).unwrap();
        let mut launch = ExecuteKernel::new(&kernel);
        launch.set_arg(&buffer).set_arg(&culprit).set_global_work_size(ITEMS).set_local_work_size(GROUP);
        let event = launch.enqueue_nd_range(queue).unwrap();
        _ = event.wait();
        (event.command_execution_status().unwrap().0, out)
    }
}

/// Without a culprit every work-item writes its id. With one the launch fails, and the culprit writes nothing.
fn assert_traps(source: &str) {
    let program = Program::build(source);
    for culprit in [0, 37, ITEMS - 1] {
        let (status, out) = launch(&program, &queue(), culprit as i32);
        assert_eq!((status, out[culprit]), (CL_OUT_OF_RESOURCES, UNTOUCHED), "{culprit} in {source}");
    }
    assert_eq!(launch(&program, &queue(), -1), (0, (0..ITEMS as i32).collect()), "{source}");
}

const SOURCES: [&str; 5] = [
    "kernel void k(global int *out, int culprit) {
        int i = get_global_id(0);
        i != culprit ? (void)0 : __builtin_debugtrap();
        out[i] = i;
    }",
    "typedef struct { int x, y; } Pair;
    __attribute__((noinline)) int fail(void) { __builtin_abort(); }
    __attribute__((cold)) Pair pair(int i, int culprit) { return (Pair){i, i == culprit ? fail() : i}; }
    kernel void k(global int *out, int culprit) {
        int i = get_global_id(0), sum = 0;
        for (int n = 0; n <= i % 3; n++) sum = pair(i, culprit).y;
        out[i] = sum;
    }",
    "void require(bool holds) { if (!holds) __builtin_verbose_trap(\"test\", \"it failed\"); }
    kernel void k(global int *out, int culprit) {
        local int ids[32];
        int i = get_global_id(0), own = get_local_id(0);
        ids[31 - own] = i;
        for (int n = 0; n < 3; n++) {
            barrier(CLK_LOCAL_MEM_FENCE);
            require(n < 1 || i != culprit);
        }
        out[i] = ids[31 - own];
    }",
    "kernel void k(global int *out, int culprit) {
        int i = get_global_id(0), *own = __builtin_alloca(i == culprit ? -1 : 4 * i + 4);
        own[i] = i;
        out[i] = own[i];
    }",
    // The load must not move above the test that guards it.
    "void require(bool holds) { if (!holds) __builtin_trap(); }
    constant int zero[2] = {0, 0};
    kernel void k(global int *out, int culprit) {
        long far = culprit < 0 ? 0 : 1L << 44;
        int i = get_global_id(0), sum = i;
        for (int n = 0; n <= i; n++) require(culprit < 0), sum += zero[far];
        out[i] = sum;
    }",
];

#[test]
fn a_trap_ends_its_work_item_and_fails_the_launch() {
    at_every_level(|| SOURCES.into_iter().for_each(assert_traps));
}

#[test]
fn checked_mode_finds_no_fault_in_a_trap() {
    in_child(&[("DAVIT_CHECK", "1")], || SOURCES.into_iter().for_each(assert_traps));
}

#[test]
fn only_the_first_trap_says_where_it_is() {
    let source = "#line 7 \"100%d.cl\"
        kernel void one(void) { if (get_global_id(1) == 3) __builtin_trap(); }
        kernel void every(void) { __builtin_trap(); }";
    let printed = in_child(&[], || {
        for (kernel, range) in [("one", Range::new([1, 5])), ("every", Range::new(100_000))] {
            let error = Program::build(source).try_run(kernel, range, args![]).unwrap_err();
            assert_eq!(error.0, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        }
    });
    let [one, every] = printed.lines().collect::<Vec<_>>()[..] else { panic!("{printed}") };
    assert_eq!(one, "100%d.cl:7: work-item (0, 3, 0) reached a trap");
    assert!(every.starts_with("100%d.cl:8: work-item ("), "{every}");
}

/// Without the culprit, the others would wait for ever or use an address that was never written.
const DEPENDENT_SOURCES: [&str; 3] = [
    "kernel void k(global int *out, int culprit) {
        local int done[32];
        int i = get_global_id(0), all_done = 0;
        done[get_local_id(0)] = 0;
        while (!all_done) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (i == culprit) __builtin_trap();
            done[get_local_id(0)] = 1;
            barrier(CLK_LOCAL_MEM_FENCE);
            all_done = 1;
            for (int n = 0; n < 32; n++) all_done &= done[n];
        }
        out[i] = i;
    }",
    "kernel void k(global int *out, int culprit) {
        local long offsets[32];
        int i = get_global_id(0), own = get_local_id(0);
        offsets[own] = 1L << 44;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i == culprit) __builtin_trap();
        offsets[31 - own] = i + 31 - 2 * own;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[offsets[own]] = i;
    }",
    // Groups on other threads wait for the lock too.
    "kernel void k(global int *out, int culprit) {
        int i = get_global_id(0);
        volatile global int *lock = out + 1;
        int before;
        while ((before = atomic_xchg(lock, -2)) == -2) {}
        for (volatile int n = 0; n < 20000; n++) {}
        if (i == culprit) __builtin_trap();
        if (i != 1) out[i] = i;
        atomic_xchg(lock, i == 1 ? 1 : before);
    }",
];

#[test]
fn no_work_item_goes_on_without_one_that_has_trapped() {
    at_every_level(|| DEPENDENT_SOURCES.into_iter().for_each(assert_traps));
}
