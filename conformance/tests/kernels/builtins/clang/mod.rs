//! GCC's and Clang's built-ins, and Clang's macros.

mod traps;

use std::fmt::Write;
use std::process::Command;

use davit_conformance::{Program, Range, args, at_every_level, in_child, run, use_tool};

use super::lanes::{INTEGERS, Lane, Ty, check_width};

const CHECKS: &str = include_str!("../../../../../frontend/tests/language/programs/check.h");
const PROGRAMS: [(&str, &str); 6] = [
    ("atomics", include_str!("atomics.cl")),
    ("floats", include_str!("floats.cl")),
    ("integers", include_str!("integers.cl")),
    ("memory", include_str!("memory.cl")),
    ("objects", include_str!("objects.cl")),
    ("vectors", include_str!("vectors.cl")),
];

fn run_programs(programs: &[(&str, &str)], options: &str) {
    for &(name, source) in programs {
        let mut state = [0, 0, 1];
        Program::with_options(&[CHECKS, source].concat(), options).run("k", 1, args![&mut state]);
        assert_eq!(state, [0, source.matches("CHECK(").count() as i32, 1], "{name}: failed line, checks run, one");
    }
}

#[test]
fn every_check_holds() {
    at_every_level(|| run_programs(&PROGRAMS, ""));
}

#[test]
fn every_check_holds_with_generic_pointers() {
    run_programs(&PROGRAMS, "-cl-std=CL3.0");
}

#[test]
fn checked_mode_sees_no_fault_in_correct_uses() {
    let source = "typedef struct { char c; int i; } Padded;
        kernel void k(global ushort *lock, global int *sum, int size) {
            Padded own[3];
            own[0].i = 1;
            __builtin_memmove(own + 1, own, size);
            while (__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE)) {}
            *sum += own[1].i;
            __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
        }";
    in_child(&[("DAVIT_CHECK", "1")], || {
        // The atomics update bytes whose neighbours are uninitialised.
        run_programs(&PROGRAMS[1..], "");
        let mut sum = [0];
        run(source, Range::new(64).local(16), args![&mut [0_u16], &mut sum, 16]);
        assert_eq!(sum, [64]);
    });
}

#[test]
fn checked_arithmetic_is_exact_for_any_three_types() {
    type Operation = fn(Lane, Lane) -> (Lane, bool);
    let operations: [(_, Operation); 3] =
        [("add", Lane::overflowing_add), ("sub", Lane::overflowing_sub), ("mul", Lane::overflowing_mul)];
    let triples =
        (0..INTEGERS.len()).map(|it| [it; 3]).chain((0..16).map(|it| [it * 3 + 1, it * 5 + it / 8, 7 - it / 2]));
    for [x, y, result] in triples.map(|triple| triple.map(|it| INTEGERS[it % INTEGERS.len()])) {
        for (name, operation) in operations {
            // The flag is the lowest bit, above which come all but the top bit of what is stored.
            let call =
                format!("({{ {} r; bool over = __builtin_{name}_overflow(a, b, &r); 2UL * r + over; }})", result.name);
            check_width(1, &call, &[x, y], Ty::integer(64, false), |[a, b, _]| {
                let (exact, is_huge) = operation(a, b);
                Some(2 * result.wrap(exact) + Lane::from(is_huge || result.wrap(exact) != exact))
            });
        }
    }
}

#[test]
fn atomics_of_every_width_lose_no_update() {
    let source = "kernel void k(global uchar *bytes, global ushort *shorts, global ulong *longs, global float *sum) {
        local uchar own[2];
        int i = get_global_id(0);
        if (get_local_id(0) < 2) own[get_local_id(0)] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        __atomic_fetch_add(bytes + i % 3, 1, __ATOMIC_RELAXED);
        uchar seen = __atomic_load_n(bytes + 3, __ATOMIC_RELAXED);
        while (!__atomic_compare_exchange_n(bytes + 3, &seen, seen + 3, true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {}
        __sync_fetch_and_add(own + i % 2, 1);
        __sync_sub_and_fetch(shorts + i % 2, 1);
        __atomic_fetch_nand(longs, -1UL, __ATOMIC_RELAXED);
        __atomic_fetch_add(sum, 1.0f, __ATOMIC_RELAXED);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) __sync_fetch_and_add(longs + 1, own[0] + own[1]);
    }";
    at_every_level(|| {
        let (mut bytes, mut shorts, mut longs, mut sum) = ([0_u8; 4], [0_i16; 2], [5_u64, 0], [0_f32]);
        run(source, Range::new(30_000).local(30), args![&mut bytes, &mut shorts, &mut longs, &mut sum]);
        assert_eq!(bytes, [10_000, 10_000, 10_000, 90_000].map(|count| (count % 256) as u8));
        assert_eq!((shorts, longs, sum), ([-15_000; 2], [5, 30_000], [30_000.0]));
    });
}

#[test]
fn lanes_copy_and_fill_different_sizes() {
    let source = "kernel void k(global uchar *rows, global const uchar *from) {
        size_t i = get_global_id(0);
        uchar own[64];
        __builtin_memset(own, i, sizeof own);
        __builtin_memcpy(own, from, i);
        __builtin_memmove(own + 1, own, i);
        __builtin_memcpy(rows + 64 * i, own, sizeof own);
    }";
    at_every_level(|| {
        let (mut rows, from) = ([[0_u8; 64]; 50], std::array::from_fn::<_, 64, _>(|it| 100 + it as u8));
        run(source, 50, args![rows.as_flattened_mut(), &from]);
        for (i, row) in rows.into_iter().enumerate() {
            let mut expected = [i as u8; 64];
            expected[..i].copy_from_slice(&from[..i]);
            expected.copy_within(..i, 1);
            assert_eq!(row, expected, "row {i}");
        }
    });
}

#[test]
fn misuse_is_an_error_that_names_the_cause() {
    for (call, message) in [
        ("__builtin_add_overflow(1, 2.0f, out)", "needs integers, not 'float'"),
        ("__builtin_add_overflow(1, 2, table)", "cannot write through"),
        ("__builtin_align_up(*out, 3)", "must be a power of two"),
        ("__builtin_memset(table, 0, *out)", "cannot write through"),
        ("__builtin_memcpy(out, 4, 4)", "needs a pointer, not 'int'"),
        ("__builtin_strlen()", "takes 1 argument"),
        ("__builtin_isnan(*out)", "needs a floating-point number"),
        ("__builtin_reduce_add((float2)1)", "needs integers"),
        ("__builtin_elementwise_max(1, 2.0f)", "differ"),
        ("__builtin_object_size(out, 4)", "from 0 to 3"),
        ("__atomic_load_n(table, 0)", "outside constant memory"),
        ("__atomic_fetch_add((global long long *)out, 1, 0)", "1, 2, 4 or 8 bytes"),
        ("__atomic_fetch_or((global float *)out, 1, 0)", "needs a pointer to an integer"),
        ("__atomic_store_n(out, 1)", "takes 3 arguments"),
        ("__sync_fetch_and_add(out)", "takes 2 arguments"),
    ] {
        let source = format!("kernel void k(global int *out, constant int *table) {{ {call}; }}");
        let log = Program::try_build(&source, "").unwrap_err();
        assert!(log.contains("<source>:1:") && log.contains(message), "{call}: {log}");
    }
}

#[test]
fn macros_that_describe_types_are_clangs() {
    let starts = "INT UINT SIZE PTRDIFF WCHAR WINT CHAR SCHAR SHRT LONG LLONG BOOL POINTER SIG_ATOMIC FLT DBL ORDER \
        ATOMIC OPENCL_MEMORY GCC_ATOMIC GCC_HAVE_SYNC CLANG_ATOMIC";
    let clang = "-target x86_64-linux-gnu -cl-no-stdinc -x cl -dM -E /dev/null".split(' ');
    let mut checks = String::new();
    for line in use_tool(Command::new("clang-15").args(clang)).lines() {
        let (name, body) = line["#define ".len()..].split_once(' ').unwrap();
        let is_wanted = starts.split(' ').any(|start| name.starts_with(&format!("__{start}")));
        let test = match body {
            _ if !is_wanted || ["LONG_DOUBLE", "FLOAT128"].iter().any(|absent| name.contains(absent)) => continue,
            _ if name.ends_with("TYPE__") => format!("__builtin_types_compatible_p({name}, {body})"),
            _ if name.ends_with("SUFFIX__") => format!("__builtin_strcmp(SPELL({name}), \"{body}\") == 0"),
            _ if body.starts_with('"') => format!("__builtin_strcmp({name}, {body}) == 0"),
            _ => format!("{name} == {body} && HAS_TYPE({name}, __typeof__({body}))"),
        };
        writeln!(checks, "_Static_assert({test}, \"{name}\");").unwrap();
    }
    assert!(checks.lines().count() > 250, "{checks}");
    Program::build(&format!("{CHECKS}#define QUOTE(x) #x\n#define SPELL(x) QUOTE(x)\n{checks}"));
}
