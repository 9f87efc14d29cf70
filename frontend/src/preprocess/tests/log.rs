use super::*;

#[test]
fn an_error_shows_its_includes_and_macros() {
    let inner = "#define JOIN(a, b) a ## b\n#define OUTER JOIN(+, -)\n\tint x = OUTER;\n";
    let run = Run::new("\n#include \"a.h\"\n", &[("a.h", "#include \"b.h\""), ("b.h", inner)], "");
    let expected = "\
In file included from <source>:2:
In file included from a.h:1:
b.h:3:10: error: pasting formed '+-', an invalid preprocessing token
\tint x = OUTER;
\t        ^~~~~
b.h:2:15: note: expanded from macro 'OUTER'
#define OUTER JOIN(+, -)
              ^~~~
b.h:1:22: note: expanded from macro 'JOIN'
#define JOIN(a, b) a ## b
                     ^~
1 error generated.
";
    assert_eq!(run.log(), expected);
}

#[test]
fn places_allow_for_splices_and_line_directives() {
    assert_fails("#if 1 + \\\r\n  1 / 0\r\n#endif", "<source>:2:5: error: division by zero");
    assert_fails("#line 40 \"gen.cl\"\n\n  #error it's  over", "gen.cl:41:4: error: it's  over");
}

#[test]
fn warnings_can_be_hidden_or_made_errors() {
    let source = "#define A 1\n#define A 1\n#define A 2\n";
    let shown = Run::new(source, &[], "");
    assert!(shown.log().starts_with("<source>:3:9: warning: 'A' macro redefined\n"));
    assert!(shown.log().contains("<source>:2:9: note: previous definition is here\n"));
    assert!(!shown.session.diagnostics.has_errors());
    assert!(Run::new(source, &[], "-Werror").log().contains("error: 'A' macro redefined"));
    assert_eq!(Run::new(source, &[], "-w -Werror").log(), "");
    assert_eq!(Run::new(source, &[], "-Werror -w").log(), "");
}

#[test]
fn an_unsupported_extension_gets_a_warning() {
    let log = Run::new("#pragma OPENCL EXTENSION cl_none : enable", &[], "").log();
    assert!(log.starts_with("<source>:1:26: warning: unsupported OpenCL extension 'cl_none'"), "{log}");
}

#[test]
fn the_log_stays_short_and_printable() {
    let log = Run::new(format!("#error \"\0\x1b{}\"\n", "x".repeat(100_000)).repeat(30), &[], "").log();
    assert_eq!(log.matches(": error: ").count(), crate::limits::ERRORS);
    assert!(log.contains("fatal error: too many errors") && log.len() < 50_000 && !log.contains(['\0', '\x1b']));
}
