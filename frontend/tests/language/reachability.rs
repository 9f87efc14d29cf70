//! Faults that count only in code that a kernel reaches.

use davit_ir::{LinkError, link};

use crate::{build, module, run};

const HELPERS: [(&str, &str); 4] = [
    ("int helper(int n) { return n ? helper(n - 1) : 0; }", "1:32: error: this call to 'helper' is recursive"),
    ("static int g(int); int helper(int n) { return g(n); } static int g(int n) { return helper(n); }", "is recursive"),
    ("static int g(int); int helper(int n) { return g(n); }", "'g' is used but never defined"),
    (r#"int helper(int n) { __asm__("bswap %0" : "+r"(n)); return n; }"#, "inline assembly is not supported"),
];

const CALLER: &str = "int helper(int); kernel void k(global int *out) { *out = helper(*out); }";

#[test]
fn a_helper_that_cannot_run_is_an_error_once_a_kernel_reaches_it() {
    for (helper, error) in HELPERS {
        assert_eq!(run(&[&format!("{helper} kernel void k(global int *out) {{ *out = 1; }}")], [0]), [1]);
        let output = build(&format!("{helper} {CALLER}"), "");
        assert!(output.unit.is_none() && output.log.contains(error), "{}", output.log);
        assert!(matches!(link(vec![module(helper), module(CALLER)]), Err(LinkError::Undefined(_))), "{helper}");
    }
}

#[test]
fn code_that_a_constant_rules_out_need_not_link() {
    let source = r#"int missing(void); extern constant int absent; constant int *constant unused = &absent;
        int once(int n) { if (sizeof n == 8) return once(n); else return n; }
        kernel void k(global int *out) {
            if (sizeof(int) > 4) { __asm__("nop"); out[0] = absent; }
            if (1 > 2 && missing()) missing();
            while (2 - 2) missing();
            out[0] = 3 * 2 == 6 ? once(7) : missing();
            goto inside;
            if (0) { inside: out[1] = 8; }
            switch (out[0]) { if (0) { case 7: out[2] = 9; } }
        }"#;
    assert_eq!(run(&[source], [0; 3]), [7, 8, 9]);
}
