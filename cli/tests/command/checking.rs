//! Suppressions, and reports as JSON.

use std::fs;
use std::process::Output;

use serde_json::{Value, json};

use crate::{Installation, assert_fails};

/// It overruns its buffer on the second line, and reads what nothing wrote on the third.
fn check(suppressions: &str) -> (Output, Vec<Value>) {
    let installation = Installation::with_launcher();
    let kernel = "kernel void fft_8(global float *a) { int i = get_global_id(0); local float t[2];\n\
        a[i + 1] = 1; /* \"quoted\" \\ */\nfloat unused = t[1]; }";
    installation.write("kernels.cl", kernel);
    installation.write("known faults", suppressions);
    installation.write("out.json", "stale");
    let mut run = installation.davit(&["run", "--check", "--suppress", "known faults", "--json", "out.json"]);
    let output = run.args(installation.launch("fft_8")).output().unwrap();
    let lines = fs::read_to_string(installation.path("out.json")).unwrap();
    (output, lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}

#[test]
fn each_report_is_a_line_of_json() {
    let (output, reports) = check("uninitialised");
    assert_fails(output.clone(), 1, "davit: faults suppressed: 1\ndavit: faults reported: 1");
    assert!(!String::from_utf8_lossy(&output.stderr).contains("uninitialised"));
    let [unwritten, overrun] = &reports[..] else { panic!("{reports:?}") };
    assert_eq!([&unwritten["kind"], &unwritten["suppressed"]], [&json!("uninitialised"), &json!(true)]);
    assert_eq!(
        [&overrun["kind"], &overrun["kernel"], &overrun["message"]],
        ["bounds", "fft_8", "out-of-bounds write of 4 bytes"]
    );
    assert_eq!([&overrun["place"]["line"], &overrun["place"]["column"]], [2, 1]);
    assert!(overrun["text"].as_str().unwrap().contains("/* \"quoted\" \\ */") && overrun["suppressed"] == false);
}

#[test]
fn a_rule_silences_only_its_kind_kernel_and_place() {
    for rules in ["* * *", "\u{feff}# ours\r\nbounds fft_* kernels.cl:2\r\n\r\nuninit*  fft_8  *nels.cl:3:16"] {
        assert_fails(check(rules).0, 0, "faults suppressed: 2");
    }
    let others = "race\nbounds fft\nbounds * kernels.cl:3\nbounds * other.cl\nuninitialised * kernels.cl:3:1";
    assert_fails(check(others).0, 1, "faults suppressed: 0\ndavit: faults reported: 2");
}

#[test]
fn a_mistake_in_the_file_is_located() {
    assert_fails(check("race\nbonds * *").0, 125, "known faults:2: 'bonds' is no kind of fault");
}
