//! Each build here starts on a small stack, and must end with a message.

use crate::{Header, Options, compile};

#[track_caller]
fn assert_refused(source: String, message: &str) {
    let twice = b"#if __INCLUDE_LEVEL__ < 30\n#include \"twice\"\n#include \"twice\"\n#endif";
    let headers = [Header { name: "self", source: b"#include \"self\"" }, Header { name: "twice", source: twice }];
    let build = move || compile(source.as_bytes(), &headers, &Options::default());
    let output = std::thread::Builder::new().stack_size(64 << 10).spawn(build).unwrap().join().unwrap();
    assert!(output.unit.is_none() && output.log.contains(message), "{}", output.log);
}

#[test]
fn includes() {
    assert_refused("#include \"self\"".into(), "#include is nested more than 200 deep");
    assert_refused("#include \"twice\"".into(), "more than 100000 files are included");
}

#[test]
fn nesting() {
    let nested = |open: &str, close: &str| format!("{}1{}", open.repeat(2000), close.repeat(2000));
    assert_refused(format!("#define f(x) x\n{}", nested("f(", ")")), "macro calls are nested more than 1024 deep");
    assert_refused(nested("__has_include(", ")"), "macro calls are nested more than 1024 deep");
    for (open, close) in [("(", ")"), ("!", ""), ("1 ? 1 : ", ""), ("1 ? ", " : 1")] {
        assert_refused(format!("#if {}\n#endif", nested(open, close)), "nested more than 256 deep");
    }
}

#[test]
fn growth() {
    let doubled =
        |body: &str| format!("#define j(x) x ## x\n#define f(x) {body}\n{}a{}", "f(".repeat(60), ")".repeat(60));
    assert_refused(doubled("x x"), "macro expansion makes more than 16777216 tokens");
    assert_refused(doubled("j(x)"), "macro expansion makes more than 64 MiB of new text");
}
