use super::*;

#[test]
fn expressions_follow_the_rules_of_128_bit_integers() {
    for condition in [
        "1 + 2 * 3 == 7 && 7 - 2 - 1 == 4 && (1 | 2 ^ 3 & 4) == 3",
        "-1 < 0 && -1 > 0u && 0xffffffffffffffff > 0 && 0xffffffff + 1 == 4294967296",
        "-7 / 2 == -3 && -7 % 2 == -1 && -8 >> 1u == -4 && 1 << 40 == 0x10000000000",
        "(1 ? -1 : 0u) > 0 && (0 ? 1 : 0 ? 2 : 3) == 3",
        "010 == 8 && 0b11 == 3 && 1ULL == 1l && ~0 == -1 && !0 == +1",
        r"'a' == 97 && '\n' == 10 && '\377' < 0 && '\x41' == 'A' && 'ab' == 0x6162",
        "!unknown && true && !false",
        "(1 || 1 / 0) && !(0 && 1 % 0) && (1 ? 1 : 1 / 0)",
        "(1 << 127) / -1 && 1 << 100 >> 99 == 2 && -0xffffffffffffffff < 0 && ~0u / 3 > 1 << 126",
        r"L'é' == 0xe9 && L'\x1234' == 0x1234",
        "defined A && defined(A) && !defined B && HAS_A && defined __LINE__ && defined(FLT_MAX)",
        "__has_attribute(__packed__) && !__has_attribute(nonsense) && !__has_feature(blocks)",
        "__has_builtin(__builtin_inff) && !__has_builtin(__builtin_nonsense) && __has_extension(c_static_assert)",
    ] {
        let source = format!("#define A 0\n#define HAS_A defined(A)\n#if {condition}\nyes\n#else\nno\n#endif");
        assert_eq!(expand(source), "yes", "{condition}");
    }
}

#[test]
fn only_the_first_true_group_is_read() {
    assert_expands("#if 0\na\n#elif 1\nb\n#elif 1 / 0\nc\n#else\nd\n#endif\ne", "b e");
    assert_expands("#ifdef A\na\n#elifdef B\nb\n#elifndef C\nc\n#endif", "c");
    assert_expands("#if 0\n#if 1\na\n#else\nb\n#endif\n#else\n#ifndef A\nc\n#endif\n#endif", "c");
}

#[test]
fn skipped_lines_may_hold_anything_but_an_open_comment() {
    assert_expands("#if 0\nit's \"/*\n#bogus\n#\n#error\n/*\n#endif\n*/ x #endif\n /**/ # endif\na", "a");
}

#[test]
fn faulty_conditionals_are_errors() {
    for (source, message) in [
        ("#if\n#endif", "expected a value"),
        ("#if 1 2\n#endif", "not a valid binary operator"),
        ("#if (1\n#endif", "expected ')'"),
        ("#if 1 ? 2\n#endif", "expected ':'"),
        ("#if 1 / 0\n#endif", "division by zero"),
        ("#if 1.5\n#endif", "must be an integer"),
        ("#if 0x100000000000000000000000000000000\n#endif", "too large"),
        ("#if F(1)\n#endif", "function-like macro 'F' is not defined"),
        ("#if defined(A\n#endif", "missing ')'"),
        ("#ifdef\n#endif", "macro name missing"),
        ("#if 1", "unterminated conditional"),
        ("#if 0", "unterminated conditional"),
        ("#endif", "#endif without #if"),
        ("#if 1\n#else\n#elif 1\n#endif", "#elif after #else"),
    ] {
        assert_fails(source, message);
    }
}
