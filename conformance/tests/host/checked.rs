//! Checked mode, on faults that take more than one command.

use crate::scenario::{scenario, succeed};

/// Each of the `right` ways is silent. Each of the `wrong` ones fails, with one report that has these texts.
fn check(name: &str, right: &[&str], wrong: &[(&str, &[&str])]) {
    for (way, texts) in right.iter().map(|way| (way, &[][..])).chain(wrong.iter().map(|(way, texts)| (way, *texts))) {
        let output = succeed(scenario(name).arg(way).env("DAVIT_CHECK", "1"));
        let [status, reports] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let expected = if texts.is_empty() { ("0", 0) } else { ("-5", 1) };
        assert_eq!((status.trim(), reports.matches("davit: ").count()), expected, "{way}: {reports}");
        texts.iter().for_each(|text| assert!(reports.contains(text), "{way} lacks {text}: {reports}"));
    }
}

#[test]
fn commands_race_unless_something_orders_them() {
    let right = [
        "event",
        "finish",
        "wait",
        "poll",
        "blocking read",
        "barrier",
        "marker",
        "callback",
        "late gate",
        "other half",
    ];
    let kernels =
        &["data race between commands", "<source>:2:10: ", "read by the kernel 'k'", "<source>:3:1: ", "write by"][..];
    let wrong = ["nothing", "out of order", "marker alone", "one gate"].map(|way| (way, kernels));
    let exact =
        [("one element", &["at offset 1020 "][..]), ("fill", &["write by a fill", "<source>:2:10: ", "at offset 8 "])];
    check("one_command_writes_what_another_reads", &right, &[&wrong[..], &exact].concat());
}

#[test]
fn every_command_that_writes_a_buffer_is_known_to() {
    let report = "<source>:2:10: error: read of 4 bytes of uninitialised global memory";
    check(
        "a_kernel_reads_a_new_buffer",
        &["write", "fill", "copy", "kernel", "rows", "map"],
        &[
            ("nothing", &[report, "at offset 0 "]),
            ("map to read", &[report]),
            ("short write", &[report, "at offset 1020 "]),
            ("copy of a gap", &[report, "at offset 68 "]),
            ("rows with gaps", &[report, "at offset 60 "]),
        ],
    );
}

#[test]
fn a_pointer_from_memory_is_held_to_its_allocation() {
    let overrun = &["<source>:2:1: error: out-of-bounds write", "at offset 1024 of an allocation"][..];
    check(
        "a_kernel_follows_a_pointer_in_memory",
        &["inside", "from the end", "host"],
        &[
            ("overrun", overrun),
            ("as an integer", &overrun[1..]),
            ("into the next", &overrun[..1]),
            ("freed", &["<source>:2:1: error: use after free: write of 4 bytes", "which had 1024 bytes"]),
            ("read-only page", &["<source>:2:1: error: write of 4 bytes to a read-only page"]),
            ("forbidden page", &overrun[..1]),
        ],
    );
}
