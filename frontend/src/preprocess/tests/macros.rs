use super::*;
use crate::token::{Pragma, TokenKind};

const SHOW: &str = "#define STR(...) #__VA_ARGS__\n#define SHOW(...) STR(__VA_ARGS__)\n";

#[test]
fn a_macro_does_not_expand_within_itself() {
    assert_expands("#define a a b\n#define b a c\na b", "a a c a b c");
    assert_expands("#define id(x) x\n#define z z[0]\nid(id(z))", "z[0]");
    assert_expands("#define id(x) x\nid(id)(1)", "id(1)");
    assert_expands("#define id(x) x\n#define open id(open\nopen)", "open");
}

#[test]
fn rescanning_takes_in_the_rest_of_the_file() {
    assert_expands("#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)", "2*9*g");
    assert_expands("#define f(a) [a]\n#define g f\ng /* */\n(1) g + f", "[1] f + f");
    assert_expands("#define f(a) [a]\n#define E\n#define id(x) x\nf E (1) id(f E (1))", "f(1) [1]");
}

#[test]
fn arguments_keep_their_commas_inside_parentheses() {
    assert_expands("#define f(a, b) b a\nf((1, 2), g(3)) f(,) f(x,)", "g(3) (1, 2) x");
    assert_expands("#define f() 1\n#define g (x)\nf() f( ) g", "1 1 (x)");
}

#[test]
fn directives_work_among_arguments() {
    assert_expands("#define f(a) a a\nf(\n#ifdef f\n1\n#else\n2\n#endif\n#undef f\n) f(3)", "1 1 f(3)");
}

#[test]
fn pasting_makes_one_token_and_skips_empty_operands() {
    let join = "#define j(a, b, c) a ## b ## c\n";
    assert_eq!(
        expand(format!("{join}j(1,2,3) j(,4,5) j(6,,7) j(,,8) j(,,) j(<,<,=) j(a b,c d,e)")),
        "123 45 67 8 <<= a bc de"
    );
    assert_expands(&format!("{join}#define A 1\n#define AB 2\nj(A,B,) j(A,,)"), "2 1");
    assert_expands("#define x a ## 1\nx", "a1");
    assert_fails(&format!("{join}j(+,-,)"), "pasting formed '+-'");
    assert_fails(&format!("{join}j(/,/,)"), "pasting formed '//'");
}

#[test]
fn stringification_keeps_exactly_the_spaces_written() {
    for (source, expected) in [
        ("STR(  a  +b/**/c\nd )", r#""a +b c d""#),
        (r#"STR("a\n" '"')"#, r#""\"a\\n\" '\"'""#),
        (r"STR(\n)", r#""\n""#),
        ("STR()", r#""""#),
        ("#define DIR /usr/share\nSHOW(DIR/inc_a.h)", r#""/usr/share/inc_a.h""#),
        ("#define E\nSHOW(a E+b+E c)", r#""a +b+ c""#),
        ("#define f(x) [x] [ x ]\nSHOW(f( 1 )f())", r#""[1] [ 1 ][] [ ]""#),
        ("#define j(a, b) < a ## b>\nSHOW(j(,x) j(x, y))", r#""< x> < xy>""#),
    ] {
        assert_eq!(expand(format!("{SHOW}{source}")), expected, "{source}");
    }
}

#[test]
fn variadic_macros() {
    assert_expands("#define f(a, ...) a(__VA_ARGS__)\nf(g, 1, 2) f(g)", "g(1, 2) g()");
    assert_expands("#define f(rest...) [rest]\nf(1, 2) f()", "[1, 2] []");
    assert_expands("#define f(a, ...) g(a, ##__VA_ARGS__)\nf(1) f(1, 2, 3) f(1,)", "g(1) g(1, 2, 3) g(1,)");
    assert_expands("#define f(x...) g(0, ## x)\nf() f(1)", "g(0) g(0, 1)");
}

#[test]
fn va_opt_depends_on_the_expanded_arguments() {
    assert_expands("#define E\n#define f(...) g(0 __VA_OPT__(,) __VA_ARGS__)\nf() f(E) f(1)", "g(0) g(0) g(0, 1)");
    assert_expands("#define f(a, ...) a ## __VA_OPT__(b (c)) ## __VA_OPT__()\nf(x) f(x, 1)", "x xb (c)");
    assert_expands("#define f(a, ...) #__VA_OPT__(a ## a 2)\nf(x) f(x, 1)", r#""" "xx 2""#);
}

#[test]
fn faulty_definitions_and_calls_are_errors() {
    for (source, message) in [
        ("#define", "macro name missing"),
        ("#define 1", "macro name must be an identifier"),
        ("#define defined", "cannot be a macro's name"),
        ("#define f(a", "missing ')'"),
        ("#define f(a,)", "expected a name"),
        ("#define f(a b)", "expected ','"),
        ("#define f(a, a)", "duplicate macro parameter name 'a'"),
        ("#define f(..., a)", "must be the last"),
        ("#define f(a) #b", "'#' is not followed by a macro parameter"),
        ("#define f ## a", "either end"),
        ("#define f(...) __VA_OPT__(a ##)", "either end"),
        ("#define f(...) __VA_OPT__(", "in parentheses"),
        ("#define f(...) __VA_OPT__(__VA_OPT__())", "cannot be nested"),
        ("#define f(a, b)\nf(1)", "too few arguments"),
        ("#define f()\nf(1)", "too many arguments"),
        ("#define f()\nf(,)", "too many arguments"),
        ("#define f(a)\nf((1)", "unterminated call of macro 'f'"),
        ("#frobnicate", "invalid preprocessing directive '#frobnicate'"),
    ] {
        assert_fails(source, message);
    }
}

#[test]
fn options_define_macros_in_order() {
    let options =
        r#"-DA -D B=2 -DC= -D XM2S(x)=#x -D X=F(0,0)F(0,1) -DGONE -U GONE -D "S=1 + 2" -DQ='q' -DT=\"t\" -UNULL"#;
    let run = Run::new("A B C XM2S(y) X GONE S Q T NULL", &[], options);
    assert_eq!(run.text(), expand(r#"1 2 "y" F(0,0)F(0,1) GONE 1 + 2 'q' "t""#) + " NULL");
}

#[test]
fn predefined_macros_follow_the_options() {
    let source =
        "__OPENCL_C_VERSION__ __FAST_RELAXED_MATH__ __opencl_c_fp64 cl_khr_fp64 cl_khr_gl_sharing FP_FAST_FMAF";
    assert_eq!(expand(source), "120 __FAST_RELAXED_MATH__ __opencl_c_fp64 1 cl_khr_gl_sharing FP_FAST_FMAF");
    assert_eq!(
        Run::new(source, &[], "-cl-std=CL3.0 -cl-fast-relaxed-math").text(),
        "300 1 1 1 cl_khr_gl_sharing FP_FAST_FMAF"
    );
}

#[test]
fn predefined_constants_have_the_specified_values() {
    assert_expands("M_PI M_SQRT1_2_F", "3.141592653589793 0.7071067811865476f");
    let checks = "CLK_R == 0x10B0 && CLK_RGBA == 0x10B5 && CLK_ABGR == 0x10C3 && CLK_SNORM_INT8 == 0x10D0 \
        && CLK_FLOAT == 0x10DE && CLK_UNORM_INT_101010_2 == 0x10E0 && CHAR_MIN == -128 && LONG_MIN < 0";
    assert_expands(&format!("#if {checks}\nyes\n#endif"), "yes");
    assert_expands(
        "kernel_exec(8, int)",
        "__kernel __attribute__((work_group_size_hint(8, 1, 1))) __attribute__((vec_type_hint(int)))",
    );
}

#[test]
fn predefined_macros_can_be_replaced_without_a_warning() {
    assert_eq!(expand("#define M_PI 3\nM_PI M_E\n#define M_E 2\nM_E\n#undef NAN\nNAN"), "3 2.718281828459045 2 NAN");
}

#[test]
fn lines_files_and_counters() {
    assert_expands("#define L __LINE__\n/*\n*/ L \\\nL\n__COUNTER__ __COUNTER__", "3 4 0 1");
    assert_expands(
        "#line 10 \"a\\\\b/c.cl\"\n__LINE__ __FILE__\n#line 5\n\n__LINE__ __FILE_NAME__",
        r#"10 "a\\b/c.cl" 6 "c.cl""#,
    );
    assert_expands("# 7 \"x.h\" 1 3\n__LINE__ __FILE__", "7 \"x.h\"");
}

#[test]
fn macros_can_be_saved_and_restored() {
    let [push, pop] = ["push", "pop"].map(|action| format!("#pragma {action}_macro(\"A\")\n"));
    assert_expands(&format!("{push}#define A 1\n{push}#undef A\nA\n{pop}A\n{pop}A\n{pop}"), "A 1 A");
}

#[test]
fn pragmas_that_matter_become_tokens() {
    let source = "#pragma OPENCL FP_CONTRACT OFF\n#pragma unroll 4\n#pragma who's this\n#define P(x) _Pragma(#x)\n\
        P(OPENCL EXTENSION cl_khr_fp64 : enable) P(unroll)\n#pragma pack(push, 2)\n#pragma pack(1)\n#pragma pack(pop)";
    let run = Run::new(source, &[], "");
    assert_eq!(run.text(), "OFF cl_khr_fp64 2 1 0");
    let kinds = [Pragma::ContractOff, Pragma::EnableExtension, Pragma::Pack, Pragma::Pack, Pragma::Pack];
    assert!(run.tokens.iter().map(|token| token.kind).eq(kinds.map(TokenKind::Pragma)));
}

#[test]
fn clangs_pragmas_switch_contraction() {
    let source = "#define NO off\n#pragma clang fp reassociate(on) contract(NO)\n_Pragma(\"clang fp contract(fast)\")";
    assert_eq!(expand(source), "OFF ON");
    let source = "#pragma STDC FP_CONTRACT OFF\n{\n#pragma float_control(precise, on)\n}\n#pragma float_control(push)
        #pragma clang fp contract(on)\n#pragma float_control(except, off, push)\n#pragma float_control(pop)
        #pragma float_control(pop)";
    assert_eq!(expand(source), "OFF { ON } ON ON OFF");
    for faulty in ["clang fp contract(no)", "clang fp contract", "float_control(pop)", "float_control(precise, 1)"] {
        let run = Run::new(format!("#pragma {faulty}"), &[], "");
        assert!(run.tokens.is_empty() && run.log().contains("; ignoring"), "{faulty}");
    }
    assert_fails("#pragma clang fp eval_method(double)", "1:30: error: only 'eval_method(source)' is supported");
}

#[test]
fn library_text_sees_none_of_the_programs_macros() {
    let mut run = Run::new("#define A 1\n#undef INT_MAX", &[], "");
    run.tokens =
        crate::preprocess::library(&mut run.session, "<library>", "#warning no\nA INT_MAX F(2)", &[("F(x)", "-x")]);
    assert_eq!(run.text(), "A 2147483647 - 2");
}
