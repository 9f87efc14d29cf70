//! What `-cl-std` changes, and programs that were written before the language had all that it has.

use davit_frontend::recompile;

use crate::{build, module_with, run, run_with};

#[test]
fn misuses_of_the_later_language_are_errors() {
    for (source, text) in [
        ("void f(int *p) { global int *q = p; }", "different address spaces"),
        ("void f(constant int *p) { int *q = (int *)p; }", "different address spaces"),
        ("bool f(local int *p, global int *q) { return p == q; }", "different address spaces"),
        ("void f(constant int *p) { to_global(p); }", "expected a generic pointer"),
        ("void f(void) { generic int x; }", "cannot be in the generic"),
        ("kernel void k(int *p) {}", "must point to 'global'"),
        ("local int x;", "global or constant address space"),
        ("void f(void) { global int x; }", "function scope variable"),
        ("void f(int y) { static int x = y; }", "not a compile-time constant"),
        ("int y = 1; void f(void) { int x[y]; }", "variable length"),
        ("int x = 1; int x = 2;", "redefinition"),
        ("int x; constant int x = 2;", "conflicting types"),
        ("event_t e;", "cannot have type 'event_t'"),
        ("char a[200 << 20], b[200 << 20];", "bytes of global variables"),
        ("kernel void k(read_only pipe int p, global int *x) { write_pipe(p, x); }", "write_only"),
        ("kernel void k(read_write pipe int p) {}", "pipe"),
        ("void f(void) { int (^b)(void); }", "must be initialised"),
        ("void f(void) { int (^b)(void) = ^{ return 1; }; b = ^{ return 2; }; }", "error"),
        ("void f(int n) { void (^b)(void) = ^{ n = 1; }; }", "error"),
        ("void f(void) { int (^b)(int) = ^(int x) { return x; }; b(); }", "takes 1 arguments"),
        ("void f(queue_t q) { enqueue_kernel(q, 0, 1, ^{}); }", "'ndrange_t'"),
        ("void f(queue_t q) { enqueue_kernel(q, 0, ndrange_1D(1), ^(local void *p) {}); }", "sizes of local memory"),
        ("void f(queue_t q) { enqueue_kernel(q, 0, ndrange_1D(1), ^{ return 1; }); }", "must return void"),
    ] {
        for version in ["-cl-std=CL2.0", "-cl-std=CL3.0", "-cl-std=CL3.1"] {
            let output = build(source, version);
            assert!(output.unit.is_none() && output.log.contains(text), "{source}\n{}", output.log);
        }
    }
}

#[test]
fn the_later_language_must_be_asked_for() {
    for source in ["void f(__generic int *p) {}", "int x;", "kernel void k(read_write image2d_t image) {}"] {
        assert!(build(source, "").unit.is_none() && build(source, "-cl-std=CL2.0").unit.is_some(), "{source}");
    }
}

#[test]
fn macros_follow_the_version() {
    let source = "#pragma OPENCL EXTENSION cl_khr_subgroups : enable
        #if defined cl_khr_subgroups
        #error
        #endif
        kernel void k(global int *out) {
            out[0] = __OPENCL_C_VERSION__, out[1] = CL_VERSION_3_1, out[2] = memory_scope_sub_group;
        #if __opencl_c_generic_address_space && __opencl_c_pipes && cl_ext_float_atomics && __opencl_c_ext_fp32_local_atomic_add
            out[3] = 1;
        #endif
        }";
    for (name, number, is_later) in [("1.2", 120, 0), ("2.0", 200, 1), ("3.0", 300, 1), ("3.1", 310, 1)] {
        assert_eq!(run_with(&[source], &format!("-cl-std=CL{name} -Werror"), [0; 4]), [number, 310, 4, is_later]);
    }
}

#[test]
fn variables_link_by_name() {
    let user = "extern int shared[]; static int own = 1; int *pointer = &shared[1]; void bump(void);
                kernel void k(global int *out) { bump(); out[0] = *pointer; out[1] = own; }";
    let owner = "int shared[2] = {3, 4}; static int own = 10; void bump(void) { shared[1] += own++; }";
    assert_eq!(run_with(&[user, owner], "-cl-std=CL3.1", [0; 2]), [14, 1]);
}

#[test]
fn partial_groups_follow_the_options_into_stored_programs() {
    for (options, allows) in
        [("", false), ("-cl-std=CL2.0", true), ("-cl-std=CL3.0 -cl-uniform-work-group-size", false)]
    {
        let unit = build("kernel void k(global int *global *p) {}", options).unit.unwrap();
        let again = recompile(&unit.preprocessed).unit.unwrap();
        assert_eq!([unit, again].map(|unit| unit.module.kernels[0].allows_partial_groups), [allows; 2], "{options}");
    }
}

#[test]
fn taking_a_generic_pointer_for_a_private_one_is_an_error_with_advice() {
    for source in [
        "int first(int *p) { private int *q = p; return *q; }",
        "int first(private int *p); int first(int *p) { return *p; }",
        "int first(int list[]); int second(int *p) { return first(p + 1); }",
        "__attribute__((overloadable)) int first(private int *p); int second(int *p) { return first(p); }",
        "int first(int *p) { return _Generic(p, private int *: 1); }",
    ] {
        let output = build(source, "-cl-std=CL3.0");
        assert!(output.unit.is_none() && output.log.contains("write 'private'"), "{source}\n{}", output.log);
        assert!(output.log.contains("-cl-std=CL1.2") && build(source, "-cl-std=CL1.2").unit.is_some(), "{source}");
    }
}

#[test]
fn atomic_and_plain_pointers_convert_but_overloads_tell_them_apart() {
    let source = "#define OVERLOAD __attribute__((overloadable))
                  OVERLOAD int kind(volatile global int *p) { return 1; }
                  OVERLOAD int kind(volatile global atomic_int *p) { return 2; }
                  OVERLOAD int atomic_fetch_sub(volatile global atomic_int *, int);
                  kernel void k(global int *out) {
                      global atomic_int *counter = out;
                      atomic_init(counter, ATOMIC_VAR_INIT(ATOMIC_FLAG_INIT));
                      atomic_fetch_add(out, 1), atomic_add(counter, 20), atomic_fetch_sub(counter, 10);
                      out[1] = kind(out), out[2] = kind(counter);
                  }";
    for options in ["-Werror", "-cl-std=CL3.0 -Werror"] {
        assert_eq!(run_with(&[source], options, [0; 3]), [11, 1, 2]);
    }
}

#[test]
fn typeof_is_a_keyword_only_where_it_cannot_be_a_name() {
    let keyword =
        "kernel void k(global int *out) { typeof(*out + 1L) x; *out = sizeof x + sizeof(const typeof(char)); }";
    let name = "int typeof(int x) { return x + 1; } kernel void k(global int *out) { typeof(0); *out = typeof(2); }";
    assert_eq!([keyword, name].map(|source| run(&[source], [0])), [[9], [3]]);
}

#[test]
fn programs_may_have_their_own_use_for_later_names() {
    let source = "typedef struct { float x, y; } half2;
                  typedef char memory_scope, image2d_depth_t;
                  enum { HALF_MAX = 3, memory_order_relaxed };
                  constant int half8 = 5;
                  struct S { int half4, memory_order; };
                  int half16(int generic) { int pipe = generic; half3: return pipe; }
                  int bit_reverse(int x) { return x + 1; }
                  int sub_group_reduce_add(int x);
                  void work_group_barrier(int *x) { *x = 7; }
                  int atomic_load(const global void *p) { return 8; }
                  int to_global(int x) { return 9; }
                  kernel void k(global int *out) {
                      struct S s = {.half4 = 1, .memory_order = 2};
                      int x = 0, half4 = s.half4;
                      half4 *= s.memory_order;
                      work_group_barrier(&x);
                      out[0] = sizeof(half2) + sizeof(memory_scope) + memory_order_relaxed + half16(half8) + half4;
                      out[1] = bit_reverse(1u), out[2] = sub_group_reduce_add(2.5f), out[3] = x;
                      out[4] = atomic_load(out), out[5] = to_global(0);
                  }";
    let other = "int sub_group_reduce_add(int x) { return 10 * x; }";
    assert_eq!(run(&[source, other], [0; 6]), [20, 2, 20, 7, 8, 9]);
    module_with("kernel void k(global int *p) { int pipe = 1, queue_t = 2; *p = pipe ^ queue_t; }", "-cl-std=CL3.0");
}

#[test]
fn a_programs_overloads_add_to_the_later_built_ins() {
    let source = "#define OVERLOAD __attribute__((overloadable))
                  OVERLOAD int atomic_fetch_add(volatile global short *to, int x) { return -1; }
                  OVERLOAD int2 atomic_exchange(volatile global int *to, int2 x) {
                      return (int2)(atomic_exchange(to, x.x), atomic_exchange(to + 1, x.y));
                  }
                  kernel void k(global int *out) {
                      out[2] = atomic_fetch_add(out, 10), out[3] = atomic_fetch_add((global short *)out, 10);
                      out[4] = atomic_exchange(out, (int2)(7, 8)).x;
                  }";
    assert_eq!(run_with(&[source], "-cl-std=CL2.0 -Werror", [1, 2, 0, 0, 0]), [7, 8, 1, -1, 11]);
}

#[test]
fn the_earliest_stored_programs_have_uniform_groups() {
    let unit = recompile("#davit 1 -cl-std=CL3.0\n kernel void k ( ) { }\n").unit.unwrap();
    assert!(!unit.module.kernels[0].allows_partial_groups);
}

#[test]
fn stored_programs_keep_their_types_and_scopes() {
    let stored = "#davit 3 -cl-std=CL1.2
        typedef int One __attribute__((ext_vector_type(1)));
        int f(struct S { int a; } *p) __attribute__((enable_if(0, \"\"))) { return 0; }
        _Static_assert(__builtin_types_compatible_p(signed char, char) && sizeof(abs((signed char)1)) == 1);
        _Static_assert(sizeof(1.0L) == 8 && ((One)1 == (One)1) == 1 && sizeof(struct S) == 4);
        kernel void k(global int *out) { int _BitInt = f(0); if (sizeof(enum {A})) {} *out = A + _BitInt; }\n";
    let output = recompile(stored);
    assert!(output.unit.is_some(), "{}", output.log);
}

#[test]
fn pragmas_about_declarations_are_stored() {
    let source = [include_str!("programs/check.h"), include_str!("programs/declarations.cl")].concat();
    let unit = crate::build(&source, "").unit.unwrap();
    assert_eq!(recompile(&unit.preprocessed).unit.unwrap().module.to_string(), unit.module.to_string());
}
