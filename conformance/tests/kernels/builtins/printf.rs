//! `printf`, read from a child process's standard output.

use davit_conformance::{Program, Range, args, in_child, run, spirv};

/// The arguments of a call, and what it prints.
const VALID: &[(&str, &str)] = &[
    (r#""plain %% text""#, "plain % text"),
    (r#""%5d|%-5i|%05d|%+.3d|% d", 10, 10, -10, 7, 7"#, "   10|10   |-0010|+007| 7"),
    (r#""%u %#x %#o %X %.0u|", -1, 255, 8, 0xabc, 0"#, "4294967295 0xff 010 ABC |"),
    (r#""%hhd %hx %ld %lu", 200, -2, -5000000000L, ULONG_MAX"#, "-56 fffe -5000000000 18446744073709551615"),
    (r#""%f %8.2e %g %G %a", 1.5f, 12345.678, 1e-5f, 0.5, 1.5"#, "1.500000 1.23e+04 1e-05 0.5 0x1.8p+0"),
    (r#""%zu %zx %td", (size_t)1 << 40, sizeof(int4), (ptrdiff_t)-5000000000L"#, "1099511627776 10 -5000000000"),
    (r#""%f %F", INFINITY, -INFINITY"#, "inf -INF"),
    (r#""%c%3c|%s|%-4s|%.2s|%s", 'a', 66, "one", "x", "three", "%d""#, "a  B|one|x   |th|%d"),
    // A pointer is printed as the platform's C library does it.
    (
        r#""%s|%p", (global char *)0, (global char *)16"#,
        if cfg!(windows) { "(null)|0000000000000010" } else { "(null)|0x10" },
    ),
    (r#""%2.2v4hlf", (float4)(1, 2, 3, 4)"#, "1.00,2.00,3.00,4.00"),
    (r#""%g %v2hg", 0.5h, (half2)(1.5h, -HALF_MAX)"#, "0.5 1.5,-65504"),
    (r#""%#v2hhx %v3ld", (uchar2)(0xfa, 0xfb), (long3)(-1, 2, 3)"#, "0xfa,0xfb -1,2,3"),
    (r#""%v2hhd %v2hu %v2f", (char2)(-1, 2), (ushort2)(65535, 1), (float2)(0.5f)"#, "-1,2 65535,1 0.500000,0.500000"),
];

/// A bad conversion is printed as it was written.
const INVALID: &[(&str, &str)] = &[
    (r#""%d %d", 1"#, "1 %d"),
    (r#""%s|%n|%d", 5, 6, 7"#, "%s|%n|7"),
    (r#""%v4hld", (int2)(1, 2)"#, "%v4hld"),
    (r#""%99999999999d", 1"#, "%99999999999d"),
    (r#""100%""#, "100%"),
];

fn check(calls: &[(&str, &str)], result: i32) {
    let body: String = calls.iter().map(|(call, _)| format!("printf(\" => %d\\n\", printf({call}));\n")).collect();
    let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k(void) {{ {body} }}");
    let printed = in_child(&[], || run(&source, 1, args![]));
    assert_eq!(printed, calls.iter().map(|(_, text)| format!("{text} => {result}\n")).collect::<String>());
}

#[test]
fn conversions_print_as_in_c_and_vectors_with_commas() {
    check(VALID, 0);
}

#[test]
fn a_bad_conversion_gives_minus_one() {
    check(INVALID, -1);
}

#[test]
fn every_active_work_item_prints_a_whole_line() {
    let source = r#"kernel void k(void) {
        int i = get_global_id(0);
        if (i % 3 == 0) printf("%04d %d\n", i, i * 2);
    }"#;
    let printed = in_child(&[], || run(source, 9000, args![]));
    let mut lines: Vec<_> = printed.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, (0..9000).step_by(3).map(|i| format!("{i:04} {}", i * 2)).collect::<Vec<_>>());
}

/// Each work-item makes strings of its own, and one of them has no terminator.
const STRINGS: &str = r#"void show(const char *generic_text) { printf("%s\n", generic_text); }
    kernel void k(global char *given) {
        int i = get_global_id(0);
        local char shared[32][2];
        char own[8] = "p", endless[2] = {'e', 'A' + i};
        own[1 + i % 2] = own[1] = 'A' + i;
        shared[i][0] = given[2 * i] = 'A' + i;
        shared[i][1] = given[2 * i + 1] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i % 3) printf("%s %s %s %.2s\n", own, shared[31 - i], given + 2 * i, endless);
        own[0] = 'q';
        if (i % 8 == 0) show(i % 16 ? (char *)own : (char *)shared[i]);
    }"#;

fn check_strings(variables: &[(&str, &str)], build: fn() -> Program) {
    let printed = in_child(variables, || build().run("k", Range::new(32).local(32), args![&mut [1_u8; 64]]));
    let mut expected = Vec::from(["A", "qI", "Q", "qY"].map(String::from));
    expected.extend((0..32_u8).filter(|i| i % 3 != 0).map(|i| {
        let [own, opposite] = [i, 31 - i].map(|i| char::from(b'A' + i).to_string());
        format!("p{} {opposite} {own} e{own}", own.repeat(1 + usize::from(i % 2)))
    }));
    let mut lines: Vec<_> = printed.lines().collect();
    lines.sort_unstable();
    expected.sort_unstable();
    assert_eq!(lines, expected);
}

#[test]
fn strings_may_be_in_any_memory() {
    for variable in [("DAVIT_ISA", ""), ("DAVIT_ISA", "sse2"), ("DAVIT_VECTORISE", "0"), ("DAVIT_CHECK", "1")] {
        check_strings(&[variable], || Program::with_options(STRINGS, "-cl-std=CL3.0"));
    }
}

#[test]
fn strings_may_be_in_any_memory_in_spirv() {
    for check in ["0", "1"] {
        check_strings(&[("DAVIT_CHECK", check)], || {
            Program::from_il(&spirv::compile(STRINGS, "-cl-std=CL3.0 -O0").unwrap(), "").unwrap()
        });
    }
}
