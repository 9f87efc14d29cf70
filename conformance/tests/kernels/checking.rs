//! Checked mode, on the kernels in conformance/tests/faults.

use davit_conformance::faults::Case;
use davit_conformance::{args, built, in_child, run};

/// What the host saw, and the reports.
fn launch(arguments: &[&str], variables: &[(&str, &str)]) -> (String, String) {
    let mut command = built(env!("CARGO_BIN_EXE_faults"));
    command.arg("run").args(arguments).env("DAVIT_CHECK", "1").env_remove("DAVIT_LOG");
    let output = command.envs(variables.iter().copied()).output().unwrap();
    let [seen, reports] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{arguments:?} ended with {}\n{reports}", output.status);
    (seen, reports)
}

fn assert_reported(cases: impl Iterator<Item = Case>, options: &[&str], variables: &[(&str, &str)]) {
    let mut failures = String::new();
    for case in cases {
        let (seen, reports) = launch(&[&[case.name], options].concat(), variables);
        let missing: Vec<_> = case.expected().into_iter().filter(|text| !reports.contains(text)).collect();
        if !missing.is_empty() || reports.matches("davit: ").count() != case.reports() || !seen.contains("status: -5") {
            failures += &format!("{} lacks {missing:?}, or has too much:\n{reports}\n", case.name);
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn each_fault_is_reported_once_at_its_place() {
    assert!(Case::all().all(|case| case.reports() > 0));
    assert_reported(Case::all(), &[], &[]);
}

#[test]
fn each_twin_is_silent_and_computes_what_it_does_unchecked() {
    for case in Case::all() {
        let arguments = [case.name, "--twin"];
        assert_eq!(launch(&arguments, &[]), launch(&arguments, &[("DAVIT_CHECK", "0")]), "{}", case.name);
    }
}

#[test]
fn reports_are_the_same_after_linking_from_a_binary_and_on_old_processors() {
    let some = || Case::all().filter(|case| !case.is_endless).step_by(3);
    assert_reported(some(), &["--via", "link"], &[("DAVIT_ISA", "sse2")]);
    assert_reported(some(), &["--via", "binary"], &[("DAVIT_THREADS", "4")]);
}

#[test]
fn a_bad_write_is_not_performed_and_the_others_are() {
    let whole: Vec<_> = (0..64).map(|index| i32::from((33..48).contains(&index))).collect();
    assert!(launch(&["past_a_sub_buffer_into_its_parent"], &[]).0.ends_with(&format!("buffer: {whole:?}\n")));
    assert!(!launch(&["write_to_a_read_only_buffer"], &[]).0.contains("[1,"));
}

#[test]
fn every_launch_fails_but_the_callback_and_standard_error_hear_once() {
    let (seen, reports) = launch(&["write_past_a_buffer", "--launches", "3"], &[]);
    let report = "<source>:2:5: error: out-of-bounds write of 4 bytes
    a[ID + FAULT] = 1;
    ^
  in kernel 'k', by work-item 15, local id 15 in group 0
  at offset 64 of buffer 'a' (argument 0), which has 64 bytes
";
    assert_eq!(reports, format!("davit: {report}"));
    assert_eq!(seen.matches(&format!("callback: {report}")).count(), 1);
    assert_eq!(seen.matches("status: -5\n").count(), 3);
}

#[test]
fn printf_is_given_plain_pointers() {
    let source = r#"constant char *constant words[] = {"zero", "one"};
        kernel void k(global int *a, int n) { printf("%s %s %d\n", "is", words[n], a[0]); }"#;
    assert_eq!(in_child(&[("DAVIT_CHECK", "1")], || run(source, 1, args![&[7], 1])), "is one 7\n");
}

#[test]
fn one_group_may_sweep_more_memory_than_is_watched() {
    in_child(&[("DAVIT_CHECK", "1")], || {
        let source = "kernel void k(global uchar *a, int n) {
            for (int i = get_local_id(0); i < n; i += get_local_size(0)) a[i] = 1;
        }";
        let mut bytes = vec![0u8; 5 << 20];
        let (range, count) = (davit_conformance::Range::new(4).local(4), bytes.len() as i32);
        run(source, range, args![&mut bytes, count]);
        assert!(bytes.iter().all(|&byte| byte == 1));
    });
}
