use crate::build;

/// Each line of the log that starts a message, without the file's name.
fn messages(source: &str) -> Vec<String> {
    let log = build(source, "").log;
    let is_message = |line: &&str| ["error: ", "warning: ", "note: "].iter().any(|severity| line.contains(severity));
    log.lines().filter(is_message).map(|line| line.trim_start_matches("<source>:").to_owned()).collect()
}

fn in_kernel(body: &str) -> String {
    format!(
        "struct S {{ int a; }}; kernel void k(global int *g, local int *l, int i, float4 v, struct S s) {{ {body} }}"
    )
}

fn assert_only(source: &str, severity: &str, text: &str) {
    let mut messages = messages(source);
    messages.retain(|message| !message.contains("note: "));
    assert!(matches!(&*messages, [only] if only.contains(severity) && only.contains(text)), "{source}\n{messages:#?}");
}

#[test]
fn bad_statements_get_one_error_each() {
    for (body, error) in [
        ("x = 1;", "undeclared identifier 'x'"),
        ("f(1);", "undeclared function 'f'"),
        ("__ir_abs(1);", "undeclared function"),
        ("thing x; x++;", "unknown type name 'thing'"),
        ("int i;", "redefinition of 'i'"),
        ("i = 1 +;", "expected an expression before ';'"),
        ("i = (1;", "expected ')'"),
        ("int x = 1 int y = 2; x = y;", "expected ';' after '1'"),
        ("if (i i) { i++; } else { i--; }", "expected ')'"),
        ("for (i = 0; i < ; i++) i++;", "expected an expression"),
        ("do i++; while (i i);", "expected ')'"),
        ("int x[] = {1 2};", "expected '}'"),
        ("i = 1 @ 2;", "stray '@'"),
        ("i = 08;", "invalid integer constant"),
        ("i = 1.0ff;", "invalid floating constant"),
        ("i = 0x100000000000000000000000000000000;", "no integer type"),
        ("i = '';", "empty character"),
        ("1 = i;", "not assignable"),
        ("(i + 1)++;", "not assignable"),
        ("const int c = 1; c = 2;", "read-only"),
        ("\"text\"[0] = 0;", "read-only"),
        ("struct { struct { const int a; } inner[2]; } x, y; x = y;", "const member"),
        ("int a[2], b[2]; a = b;", "not assignable"),
        ("int a[i];", "variable length"),
        ("int a[-1];", "negative"),
        ("int a[2] = {[2] = 1};", "outside the bounds"),
        ("int a[] = 1; a[0]++;", "must be a list"),
        ("struct S t = {.b = 1};", "no member 'b'"),
        ("struct U u;", "incomplete type"),
        ("void nothing;", "incomplete type"),
        ("long float f;", "invalid combination"),
        ("g = l;", "different address spaces"),
        ("g = (global int *)&i;", "different address spaces"),
        ("global int x;", "global address space"),
        ("local int x = 1;", "cannot have an initialiser"),
        ("constant int x = i;", "not a compile-time constant"),
        ("static int x;", "constant address space"),
        ("half h = 1; h %= 2;", "invalid operands"),
        ("i = s;", "cannot convert 'struct S' to 'int'"),
        ("int4 w = v;", "cannot convert 'float4' to 'int4'"),
        ("(int4)v;", "use convert_int4 or as_int4"),
        ("v + v.xy;", "invalid operands"),
        ("v % v;", "invalid operands"),
        ("i << v;", "invalid operands"),
        ("i += (int2)(1);", "invalid operands"),
        ("g + g;", "invalid operands"),
        ("~v;", "invalid operand"),
        ("v * (double)i;", "greater rank"),
        ("(int2)(1) * 0.5f;", "greater rank"),
        ("v = (float4)(1, 2, 3);", "needs 4 elements, not 3"),
        ("v.xy.z;", "no component 'z'"),
        ("v.xs0;", "no component"),
        ("v.xx = v.xy;", "duplicate components"),
        ("&v.x;", "address of a vector's component"),
        ("if (v) {}", "cannot be the vector"),
        ("v ? 1 : 2;", "cannot choose"),
        ("as_int(v);", "one size"),
        ("*i;", "not a pointer"),
        ("g[1.0f];", "subscript"),
        ("(&s).a;", "use '->'"),
        ("i();", "not a function"),
        ("i = sin;", "can only be called"),
        ("sin(i);", "ambiguous call 'sin(int)'"),
        ("printf(\"%d\", s);", "cannot print"),
        ("break;", "not in a loop"),
        ("switch (i) { continue; }", "not in a loop"),
        ("case 1:;", "not in a switch"),
        ("switch (i) { case 1: case 2 - 1:; }", "duplicate case value '1'"),
        ("switch (i) { default: default:; }", "multiple default"),
        ("switch (i) { case i:; }", "integer constant"),
        ("switch (1.0f) { case 1:; }", "expected an integer"),
        ("goto away;", "undeclared label 'away'"),
        ("a: a:;", "redefinition of label"),
        ("goto in; i + ({ in: 1; });", "jump into a statement expression"),
        ("{ __label__ a; goto a; } a:;", "undeclared label 'a'"),
        ("_Generic(i, int: 1, signed: 2);", "two associations"),
        ("clz(1LL);", "ambiguous call 'clz(long long)'"),
        ("(long2)(1) + (long long)i;", "greater rank"),
        ("switch (1LL) { case 1LL << 64: case 0x10000000000000000:; }", "duplicate case value"),
        ("_Complex long double d;", "invalid combination"),
        ("__builtin_isnan(1.0L);", "up to 64 bits"),
        ("1.0e+L;", "invalid floating constant"),
        ("_BitInt(129) x;", "from 2 to 128 bits"),
        ("long _BitInt(3) x;", "invalid combination"),
        ("(long)(int2)(1);", "cannot convert"),
        ("i.x;", "has no member"),
        ("int __attribute__((ext_vector_type(1))) one; one.y;", "no component 'y'"),
        ("if (sizeof(enum {A})) {} A;", "undeclared identifier 'A'"),
        ("1.0i < 2;", "invalid operands"),
        ("__auto_type x;", "initialised with an expression"),
        ("__auto_type *x = i;", "does not fit"),
        ("char text[] = L\"a\";", "must be a list"),
        ("__asm__(\"\" : \"=r\"(1));", "not assignable"),
        ("int x __attribute__((cleanup(k)));", "function's address"),
        ("return 1;", "should not return a value"),
        ("_Static_assert(sizeof(int) == 2, \"too big\");", "static assertion failed: too big"),
    ] {
        assert_only(&in_kernel(body), "error: ", error);
    }
}

#[test]
fn bad_declarations_get_one_error_each() {
    for (source, error) in [
        ("int x = 1;", "must be in the constant address space"),
        ("constant int x;", "must be initialised"),
        ("constant int x = 1 / (1 - 1);", "not a compile-time constant"),
        ("constant int x = x;", "not a compile-time constant"),
        ("constant int x = 1, x = 1;", "redefinition"),
        ("constant int x = ({ 1; });", "outside a function"),
        ("typedef int T; typedef long T;", "redefinition"),
        ("struct S { int a; }; struct S { int a; };", "redefinition"),
        ("struct S; union S *f(void);", "different kind of tag"),
        ("struct S { int a; struct { int a; }; };", "duplicate member 'a'"),
        ("struct S { struct S s; };", "incomplete"),
        ("struct S { int a : 1; }; int f(struct S s) { return s.a; }", "bit-fields"),
        ("int f(int); long f(int);", "conflicting types"),
        ("int f(int); int f(long);", "conflicting types"),
        ("void f(void) {} void f(void) {}", "redefinition"),
        ("void f(int, ...);", "variadic"),
        ("int f(int g(int)) { return g(1); } kernel void k(void) { f(0); }", "a call through a pointer"),
        ("extern inline void f(void) {} void f(void) {}", "redefinition"),
        ("void f(int x) __attribute__((enable_if(x, \"\"))); void g(void) { f(0); }", "no 'f' is enabled"),
        (
            "#define F(test) void f(int x) __attribute__((overloadable, enable_if(test, \"\")));
            F(x > 0) F(x > 1) void g(void) { f(2); }",
            "ambiguous",
        ),
        ("void (*f)(void);", "pointers to functions"),
        ("void f(global int x);", "address space"),
        ("void f(thing *x) {} void g(void) { f(0); }", "unknown type name 'thing'"),
        ("void f(void) { local int x; }", "only a kernel"),
        ("void f(int x); void g(void) { f(); }", "too few arguments"),
        ("int f(void) { return; }", "should return a value"),
        ("int f(a) int b; { return a; }", "not a parameter"),
        ("int f(int) __attribute__((alias(\"g\")));", "no function 'g'"),
        ("enum E : char { A = 200 };", "does not fit"),
        ("enum E : float { A };", "cannot be based on"),
        ("__asm__(\"nop\");", "inline assembly"),
        ("typedef long long V __attribute__((ext_vector_type(2)));", "128-bit"),
        ("typedef int V __attribute__((ext_vector_type(129)));", "cannot make this vector"),
        ("__attribute__((intel_reqd_sub_group_size(64))) kernel void k(void) {}", "sizes are 1, 2, 4, 8, 16, 32"),
        ("kernel int k(void) { return 1; }", "void return type"),
        ("kernel void k(int *p) {}", "must point to"),
        ("kernel void k(bool b) {}", "cannot have type 'bool'"),
        ("kernel void k(read_only int x) {}", "only an image"),
        ("kernel void k(write_only image2d_t i) { read_imagef(i, (int2)(0)); }", "no matching function"),
        ("__attribute__((reqd_work_group_size(0, 1, 1))) kernel void k(void) {}", "3 positive"),
        ("typedef int T __attribute__((aligned(3)));", "power of 2"),
        ("typedef int T __attribute__((mode(XF)));", "not supported"),
        ("void f(int n, int a[n]);", "variable length"),
        ("void f(void) { if (1) {", "expected '}' at the end of the file"),
        ("}", "before '}'"),
    ] {
        assert_only(source, "error: ", error);
    }
}

#[test]
fn warnings_obey_the_options() {
    for (body, warning) in [
        ("global float *f = g;", "incompatible pointer types"),
        ("const int c = 1; int *p = &c;", "qualifiers are discarded"),
        ("i = g;", "pointer becomes an integer"),
        ("i = i / 0;", "division by zero"),
        ("int a[1] = {1, 2};", "excess elements"),
        ("v *= 0.5;", "greater rank"),
        ("*(global atomic_int *)g = 1;", "made atomic"),
        ("++*(local atomic_int *)l;", "made atomic"),
        ("i = *(global atomic_float *)g;", "made atomic"),
        ("const n = 1;", "defaults to 'int'"),
    ] {
        let source = in_kernel(body);
        assert_only(&source, "warning: ", warning);
        assert!(build(&source, "").unit.is_some() && build(&source, "-Werror").unit.is_none(), "{body}");
        assert_eq!(build(&source, "-w").log, "");
    }
}

#[test]
fn errors_in_syntax_and_meaning_share_a_log() {
    let source = "void f(int i) {\n  i = ;\n  i = j;\n  i++ i;\n}\nint g(void) { return h; }";
    let places: Vec<_> =
        messages(source).iter().map(|message| message.split(": ").next().unwrap().to_owned()).collect();
    assert_eq!(places, ["2:7", "4:4", "3:7", "6:22"]);
}

#[test]
fn the_nearest_overloads_are_listed_first() {
    let messages = messages(&in_kernel("dot(v, v.xy);"));
    assert!(messages[0].contains("no matching function for the call 'dot(float4, float2)'"), "{messages:#?}");
    for nearest in ["float dot(float2, float2)", "float dot(float4, float4)"] {
        assert!(messages[1..3].iter().any(|note| note.contains(nearest)), "{messages:#?}");
    }
}
