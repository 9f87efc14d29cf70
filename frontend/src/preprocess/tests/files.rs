use super::*;

fn directory(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::Builder::new().prefix("davit headers").tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    root
}

#[test]
fn embedded_headers_are_found_by_name_and_beside_their_includer() {
    let headers =
        [("lib/a.h", "#include \"b.h\"\n#include \"../c.h\""), ("lib/b.h", "b"), ("./c.h", "c"), ("c.h", "later")];
    assert_eq!(Run::new("#include <lib/a.h>\n#include \"c.h\" // c\nend", &headers, "").text(), "b c c end");
}

#[test]
fn places_are_searched_in_order() {
    let root = directory(&[
        ("one/a.h", "a1\n#include_next <a.h>"),
        ("two/a.h", "a2\n#include \"b.h\"\n#include <b.h>\n#include \"c.h\""),
        ("one/b.h", "b1"),
        ("two/b.h", "b2 __INCLUDE_LEVEL__"),
        ("two/c.h", "disk"),
    ]);
    let options = format!("-I \"{0}/one\" -I\"{0}/two\"", root.path().display());
    assert_eq!(Run::new("#include \"a.h\"", &[("c.h", "embedded")], &options).text(), "a1 a2 b2 3 b1 embedded");
}

#[test]
fn names_may_be_computed() {
    let source = "#define M2S(x) XM2S(x)\n#include M2S(PATH/inc_1.h)\n#define H <PATH/inc_1.h>\n#include H";
    assert_eq!(Run::new(source, &[("x-y/z/inc_1.h", "a")], "-D PATH=x-y/z -D XM2S(x)=#x").text(), "a a");
}

#[test]
fn once_only_files_are_known_under_any_name() {
    let root = directory(&[("sub/a.h", "#pragma once\na")]);
    std::fs::hard_link(root.path().join("sub/a.h"), root.path().join("b.h")).unwrap();
    let source = "#include \"sub/a.h\"\n#include \"sub/../sub/a.h\"\n#include \"b.h\"";
    assert_eq!(Run::new(source, &[], &format!("-I \"{}\"", root.path().display())).text(), "a");
}

#[test]
fn only_a_true_guard_keeps_a_file_from_being_read_again() {
    let source = "#include \"h\"\n#include \"h\"\n#undef G\n#include \"h\"";
    for (header, expected) in [
        ("#ifndef G\n#define G\na\n#endif\n", "a a"),
        ("#ifndef G\n#define G\na\n#endif\nb", "a b b a b"),
        ("b\n#ifndef G\n#define G\na\n#endif", "b a b b a"),
        ("#ifndef G\n#define G\na\n#else\nb\n#endif", "a b a"),
    ] {
        assert_eq!(Run::new(source, &[("h", header)], "").text(), expected, "{header}");
    }
}

#[test]
fn has_include_looks_without_reading() {
    let source =
        "#define H \"a.h\"\n#if __has_include(<a.h>) && __has_include(H) && !__has_include(\"no/b.h\")\nyes\n#endif";
    assert_eq!(Run::new(source, &[("a.h", "#error")], "").text(), "yes");
}

#[test]
fn only_regular_files_are_included() {
    let root = directory(&[]);
    assert_fails(&format!("#include \"{}\"", root.path().display()), "file not found");
    assert_fails("#include \"\"", "file not found");
    assert_fails("#include a.h", "expected \"FILENAME\" or <FILENAME>");
}
