use crate::{build, module};

/// Functions that nest as deeply as they are asked to, without brackets.
fn chains(depth: usize) -> [String; 8] {
    let function = |body: String| format!("int f(int x, int *p, char c) {{ {body} return x; }}");
    [
        function(format!("x = x{};", " + c".repeat(depth))),
        function(format!("x = {}x;", "- ".repeat(depth))),
        function(format!("x = {}x;", "(char)(long)".repeat(depth / 2))),
        function(format!("{}x;", "c += ".repeat(depth))),
        function(format!("x = {}0;", "*p ? *p : ".repeat(depth))),
        function(format!("if (x{}) x++;", " && *p".repeat(depth))),
        function("if (x) x++; else ".repeat(depth)),
        function("for (;;) ".repeat(depth)),
    ]
}

#[test]
fn chains_build_up_to_the_limit_and_fail_cleanly_past_it() {
    for source in chains(9_990) {
        assert_eq!(module(&source).functions.len(), 1);
    }
    for source in chains(30_000) {
        assert!(build(&source, "").log.contains("nested more than 10000 deep"), "{}", &source[..60]);
    }
}

#[test]
fn other_limits_have_messages() {
    let typedefs: String = (0..300).map(|n| format!("typedef struct {{ T{n} inner; }} T{};", n + 1)).collect();
    let overloads = (1..3000).map(|n| format!("__attribute__((overloadable)) void f(char (*p)[{n}]);")).collect();
    for (source, message) in [
        (overloads, "more than 2048 overloads"),
        (
            format!("constant int x = {}1{};", "(".repeat(300), ")".repeat(300)),
            "brackets are nested more than 256 deep",
        ),
        (format!("void f(void) {}", "{".repeat(100_000)), "brackets are nested more than 256 deep"),
        (format!("void f(int {}p);", "*".repeat(100_000)), "types are nested more than 256 deep"),
        (format!("typedef int T0; {typedefs}"), "types are nested more than 256 deep"),
        ("typedef long T[1 << 20][1 << 20];".into(), "cannot be larger"),
        ("constant char big[] = {[1 << 30] = 1};".into(), "bytes of constant data"),
        ("constant char big[] = {[0 ... 1 << 27] = 1};".into(), "ranges cover more than"),
        ("void f(long x) { switch (x) { case 0 ... 1L << 60:; } }".into(), "ranges cover more than"),
    ] {
        let log = build(&source, "").log;
        assert!(log.contains(message), "{}", &log[..log.len().min(500)]);
    }
}

#[test]
fn long_lists_are_not_nesting() {
    let cases: String = (0..20_000).map(|n| format!("case {n}: ")).collect();
    assert_eq!(module(&format!("int f(int x) {{ switch (x) {{ {cases} return 1; }} return 0; }}")).functions.len(), 1);
    let calls: String = (0..20_000).map(|n| format!("static void f{}(void) {{ f{n}(); }}", n + 1)).collect();
    assert_eq!(module(&format!("void f0(void) {{}} {calls} void g(void) {{ f20000(); }}")).functions.len(), 20_002);
}
