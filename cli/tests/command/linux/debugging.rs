//! Stock gdb and perf's files, on a program whose work-item 77 crashes.

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use davit_conformance::{c_compiler, spirv, succeed, use_tool};

use crate::Installation;

const HEADER: &str = "typedef struct { int id; float4 at; short tags[3]; } Particle;

float scale(float x, int by) {
    float y = x * by;
    return y + 1;
}
";

const SOURCE: &str = r#"#include "helper.h"
constant int table[] = {5, 6, 7};
float twice(float x, global int *null, int i) {
    if (i == 77) return null[i];
    return scale(x, 2);
}
kernel void k(global float *a, global int *null, int n) {
    local float tile[8];
    int i = get_global_id(0);
    Particle p = {i, (float4)(1, 2, 3, 4), {7, 8, 9}};
    Particle *q = &p;
    float total = 0;
    for (int j = 0; j < n; j++) {
        tile[get_local_id(0)] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        total += twice(a[i] + j, null, i) + table[j] + tile[0];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    a[i] = total + q->at.y;
}
"#;

/// The total goes 6, 21 and 54, and `at.y` is 2.
const RESULT: &str = "result 56";
const STEPS: &str = "-g -cl-opt-disable";

fn installation() -> Installation {
    let installation = Installation::new(Some("bin"));
    installation.write("debuggee.c", include_str!("debuggee.c"));
    use_tool(c_compiler().current_dir(&installation.0).args(["debuggee.c", "-o", "debuggee", "-lOpenCL"]));
    installation.write("helper.h", HEADER);
    installation.write("k.cl", SOURCE);
    installation
}

/// What gdb prints, with one thread so that work-items come in order. `script` has the program started already.
fn gdb(installation: &Installation, (flag, backend): (&str, &str), program: [&str; 3], script: &str) -> String {
    let runner = env::var("CONFORMANCE_RUNNER").ok();
    let under_davit = |words: &[&str]| {
        let mut command = installation.davit(&["run", flag]);
        command.args(words).env("DAVIT_THREADS", "1").env("DAVIT_BACKEND", backend).env("SHELL", "/bin/sh");
        command
    };
    let start = if runner.is_some() { "target remote socket" } else { "starti" };
    installation
        .write("script", format!("set breakpoint pending on\nset width 0\n{start}\n{}", script.replace("; ", "\n")));
    let options = ["-nx", "-batch", "-iex", "set auto-load off", "-x", "script"];
    let Some(runner) = runner else {
        return succeed(under_davit(&["gdb"]).args(options).args(["--args", "./debuggee"]).args(program));
    };
    let mut emulator = under_davit(&[&runner, "-g", "socket", "./debuggee"]);
    let emulator = emulator.args(program).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while !installation.path("socket").exists() {
        thread::sleep(Duration::from_millis(10));
    }
    let mut debugger = Command::new("gdb-multiarch");
    let seen =
        succeed(debugger.current_dir(&installation.0).args(["-iex", "set sysroot /"]).args(options).arg("debuggee"));
    let _ = fs::remove_file(installation.path("socket"));
    seen + &String::from_utf8_lossy(&emulator.wait_with_output().unwrap().stdout)
}

/// On each back end, the texts come in this order.
#[track_caller]
fn assert_shows(installation: &Installation, flag: &str, program: [&str; 3], script: &str, texts: &[&str]) {
    for backend in &["", "cranelift"][..if cfg!(target_arch = "x86_64") { 2 } else { 1 }] {
        let seen = gdb(installation, (flag, backend), program, script);
        let find = |rest: &str, text: &&str| rest.find(text).map(|at| at + text.len());
        texts.iter().fold(0, |at, text| {
            at + find(&seen[at..], text).unwrap_or_else(|| panic!("{backend} lacks {text}:\n{seen}"))
        });
    }
}

#[test]
fn with_no_option_a_backtrace_names_the_kernel_and_reaches_main() {
    let installation = installation();
    // The second time, its code comes from the cache.
    for _ in 0..2 {
        assert_shows(
            &installation,
            "--",
            ["k.cl", "-I .", "128"],
            "continue; bt; kill",
            &["SIGSEGV", "#0", " in k ()", " in main ()"],
        );
    }
}

#[test]
fn optimised_code_has_lines_and_inlined_callers() {
    let texts = ["if (i == 77)", "#0", "twice () at ", "source.cl:4", "#1", "k () at ", "source.cl:16", " in main ()"];
    assert_shows(&installation(), "--", ["k.cl", "-I . -g", "128"], "continue; bt; kill", &texts);
}

#[test]
fn a_crash_shows_its_arguments_and_its_work_item() {
    let script = "continue; bt 2; print work_item; up; print j; list 2,2; kill";
    let texts = [
        "twice (x=0, null=0x0, i=77) at ",
        "source.cl:4",
        "#1",
        "null=0x0, n=3) at ",
        "source.cl:16",
        "{global_id = {77, 0, 0}, local_id = {5, 0, 0}, group_id = {9, 0, 0}}",
        "$2 = 0",
        "constant int table[]",
    ];
    assert_shows(&installation(), "--", ["k.cl", &format!("-I . {STEPS}"), "128"], script, &texts);
}

#[test]
fn a_breakpoint_stops_one_work_item_in_every_round_with_all_its_variables() {
    let script = "break source.cl:14 if work_item.global_id[0] == 11; continue; print j; print p; print q->at.y; \
        print *q->tags@3; print table; continue; print j; print total; print tile[3]; continue; print j; continue";
    let texts = [
        "$1 = 0",
        "$2 = {id = 11, at = {1, 2, 3, 4}, tags = {7, 8, 9}}",
        "$3 = 2",
        "$4 = {7, 8, 9}",
        "$5 = {5, 6, 7}",
        "$6 = 1",
        "$7 = 6",
        "$8 = 0",
        "$9 = 2",
        RESULT,
    ];
    assert_shows(&installation(), "--", ["k.cl", &format!("-I . {STEPS}"), "16"], script, &texts);
}

#[test]
fn stepping_enters_and_leaves_an_included_function() {
    let script = "break helper.h:4 if x == 1; continue; bt 3; delete; next; print y; next; next; next; \
        tbreak source.cl:16; continue; step; step; step; info args; kill";
    let texts = [
        "#0  scale (x=1, by=2) at ",
        "helper.h:4",
        "twice (x=1, ",
        "source.cl:5",
        "source.cl:16",
        "5\t    return y + 1;",
        "$1 = 2",
        "17\t",
        "16\t",
        "4\t    if (i == 77)",
        "5\t    return scale",
        "4\t    float y",
        "by = 2",
    ];
    assert_shows(&installation(), "--", ["k.cl", &format!("-I . {STEPS}"), "16"], script, &texts);
}

#[test]
fn run_debug_needs_no_change_to_the_program_and_variables_can_be_set() {
    let script =
        "break k; continue; info args; break source.cl:19 if i == 3; delete 1; continue; set var total = 100; continue";
    assert_shows(&installation(), "--debug", ["k.cl", "-I .", "16"], script, &["source.cl:9", "n = 3", "result 102"]);
}

#[test]
fn the_lines_of_spirv_are_used() {
    let installation = installation();
    let source = format!("#line 1 \"k.cl\"\n{}", SOURCE.replace("#include \"helper.h\"", &HEADER.replace('\n', " ")));
    installation.write("k.spv", spirv::compile(&source, "-O0 -gline-tables-only -fdebug-compilation-dir=.").unwrap());
    let texts = ["twice () at ", "k.cl:4", "k () at ", "k.cl:16"];
    assert_shows(&installation, "--", ["k.spv", "-g", "128"], "continue; bt; kill", &texts);
    let script = "break k.cl:12 if work_item.global_id[0] == 9; continue; next; print work_item.local_id[0]; kill";
    assert_shows(&installation, "--debug", ["k.spv", "", "16"], script, &["12\t", "13\t", "$1 = 1"]);
}

#[test]
fn perf_is_given_code_and_lines() {
    let installation = installation();
    let mut run = installation.davit(&["run", "sh", "-c", "exec $CONFORMANCE_RUNNER ./debuggee k.cl -I. 16"]);
    let mut child = run.env("DAVIT_PERF_MAP", "1").stdout(Stdio::null()).spawn().unwrap();
    assert!(child.wait().unwrap().success());
    fs::remove_file(format!("/tmp/perf-{}.map", child.id())).unwrap();
    let own = installation.path("tmp").read_dir().unwrap().next().unwrap().unwrap().path();
    let dump = fs::read(own.join(format!("jit-{}.dump", child.id()))).unwrap();
    let word = |at: usize| u32::from_le_bytes(*dump[at..].first_chunk().unwrap()) as usize;
    // A header, a record of lines and a record of code, each with its size.
    let (lines, code) = (word(8), word(8) + word(word(8) + 4));
    assert_eq!((&dump[..4], word(lines), word(code), code + word(code + 4)), (&b"DTiJ"[..], 2, 0, dump.len()));
    assert_eq!((&dump[code + 56..][..2], code + 58 + word(code + 40)), (&b"k\0"[..], dump.len()));
    let (mut at, mut places) = (lines + 32, Vec::new());
    for _ in 0..word(lines + 24) {
        let file = std::ffi::CStr::from_bytes_until_nul(&dump[at + 16..]).unwrap().to_str().unwrap();
        places.push(fs::read_to_string(file).unwrap().lines().nth(word(at + 8) - 1).unwrap().to_owned());
        at += 17 + file.len();
    }
    assert_eq!(at, code);
    assert!(["y + 1", "q->at.y"].iter().all(|text| places.iter().any(|line| line.contains(text))), "{places:?}");
}
