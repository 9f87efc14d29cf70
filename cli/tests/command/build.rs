//! `davit build`.

use davit_conformance::{OLD_CPUS, on_cpu, spirv, succeed};

use crate::{Installation, assert_fails};

#[test]
fn the_log_names_the_file() {
    let installation = Installation::new(None);
    let name = if cfg!(windows) { r"a 'b\é.cl" } else { "a \"b\\/é.cl" };
    installation.write(name, b"\xef\xbb\xbf// \xe9\r\nkernel void k() { nothing; }");
    let output = installation.davit(&["build", name]).output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(
        log.starts_with(&format!("{name}:2:19: error: ")) && log.contains("\nkernel void k() { nothing; }\n"),
        "{log}"
    );
    assert_fails(output, 1, "undeclared");
}

#[test]
fn a_module_is_known_by_its_first_word() {
    let installation = Installation::new(None);
    let module = spirv::compile("kernel void halve(global float *x) { *x /= 2; }", "-O2").unwrap();
    installation.write("whole", &module);
    installation.write("short.spv", &module[..module.len() - 1]);
    assert!(succeed(&mut installation.davit(&["build", "whole", "--emit", "ir"])).contains("halve"));
    assert_fails(
        installation.davit(&["build", "short.spv"]).output().unwrap(),
        1,
        "short.spv: the module is cut short",
    );
}

#[test]
fn options_and_paths_stay_text() {
    let installation = Installation::new(None);
    let folder = if cfg!(windows) { "it's a folder -DWRONG\\" } else { "it's a \"folder\" -DWRONG \\" };
    installation.write(&format!("{folder}/far.h"), "#define FAR 1");
    installation.write("source files/near.h", "#define NEAR 1");
    installation.write(
        "source files/k.cl",
        "#include <far.h>\n#include \"near.h\"
         #if !FAR || !NEAR || SUM != 3 || __OPENCL_C_VERSION__ != 300 || defined WRONG\n#error\n#endif
         kernel void k() { int length[sizeof(TEXT) == 5 ? 1 : -1]; }",
    );
    let words = ["build", "-I", folder, "source files/k.cl", "-DSUM=1 + 2", "-D", r#"TEXT="a \"b""#, "-cl-std=CL3.0"];
    assert_eq!(succeed(&mut installation.davit(&words)), "");
}

#[test]
fn the_status_tells_errors_from_warnings() {
    let installation = Installation::new(None);
    installation.write("k.cl", "#warning careful\n");
    installation.write("unlinked.cl", "void absent(void); kernel void k() { absent(); }");
    let build = |words: &[&str]| installation.davit(&["build"]).args(words).output().unwrap();
    assert_fails(build(&["k.cl"]), 0, "k.cl:1:2: warning: careful");
    assert_fails(build(&["k.cl", "-Werror"]), 1, "error: careful");
    assert_fails(build(&["k.cl", "-cl-nonsense"]), 1, "'-cl-nonsense' is not a build option");
    assert_fails(build(&["unlinked.cl"]), 1, "absent");
    assert_fails(build(&["missing.cl"]), 1, "cannot read missing.cl");
}

#[test]
fn every_kernel_is_printed() {
    let installation = Installation::new(None);
    installation.write(
        "k.cl",
        "kernel void first(global float *a) { a[get_global_id(0)] *= FACTOR; }
         __attribute__((reqd_work_group_size(8, 4, 1)))
         kernel void second(global int *a, local int *b) { b[get_local_id(0)] = *a; barrier(1); a[1] = *b; }",
    );
    for (form, operation) in [("ir", "mul"), ("asm", if cfg!(target_arch = "aarch64") { "fmul v" } else { "mulps" })] {
        for isa in ["sse2", "avx2"] {
            let text =
                succeed(installation.davit(&["build", "k.cl", "-DFACTOR=3", "--emit", form]).env("DAVIT_ISA", isa));
            assert!(["first", "second", operation].iter().all(|word| text.contains(word)), "{text}");
        }
    }
}

#[test]
fn a_barrier_orders_memory_on_arm_if_its_scope_is_wider_than_the_group() {
    let installation = Installation::new(None);
    for (arguments, has_fence) in [
        ("CLK_GLOBAL_MEM_FENCE, memory_scope_device", true),
        ("CLK_GLOBAL_MEM_FENCE, memory_scope_work_group", false),
        ("CLK_LOCAL_MEM_FENCE, memory_scope_device", false),
    ] {
        let source = format!(
            "kernel void k(global int *data, global atomic_int *flag) {{
                data[get_global_id(0)] = 1;
                work_group_barrier({arguments});
                atomic_store_explicit(flag, 1, memory_order_relaxed, memory_scope_device);
            }}"
        );
        installation.write("k.cl", &source);
        let words = ["build", "k.cl", "--target", "aarch64", "-cl-std=CL3.0"];
        let listing = succeed(&mut installation.davit(&words));
        assert_eq!(listing.contains("dmb ish"), has_fence, "{arguments}:\n{listing}");
    }
}

/// Rounding has an instruction from SSE4.1 on, and a fused multiply-add from x86-64-v3 on.
const FOR_EACH_LEVEL: &str =
    "kernel void k(global float *a, global float *b) { size_t i = get_global_id(0); a[i] = floor(a[i]) * b[i] + 1; }";

#[test]
fn each_target_has_its_own_instructions_on_any_host() {
    let installation = Installation::new(None);
    installation.write("k.cl", FOR_EACH_LEVEL);
    let levels: [(&str, &[&str], &[&str]); 5] = [
        ("aarch64", &["frintm v", "fmla v", ".4s"], &["xmm"]),
        (
            "x86-64",
            &["mulps"],
            &["round", "blend", "pextr", "pinsrd", "pmulld", "ptest", "vmul", "vmov", "fmadd", "ymm"],
        ),
        ("x86-64-v2", &["mulps", "roundps"], &["vround", "vmul", "vmov", "fmadd", "ymm"]),
        ("x86-64-v3", &["vroundps", "vfmadd", "ymm"], &["zmm", "vrndscale", "vpternlog", "{k"]),
        ("x86-64-v4", &["vrndscaleps zmm", "{1to16}"], &["vmaskmov", "vblendv"]),
    ];
    for (level, own, above) in levels {
        let words = ["build", "k.cl", "--target", level];
        let listing = succeed(&mut installation.davit(&words));
        own.iter().for_each(|word| assert!(listing.contains(word), "{level} lacks {word}:\n{listing}"));
        above.iter().for_each(|word| assert!(!listing.contains(word), "{level} has {word}:\n{listing}"));

        for cpu in OLD_CPUS.iter().take(1) {
            let mut old = on_cpu(cpu, "bin/davit");
            old.args(words).current_dir(installation.path("")).env("DAVIT_CACHE_DIR", "off");
            assert_eq!(succeed(&mut old), listing, "{level}");
        }
    }
}

#[test]
fn an_unknown_target_is_refused() {
    let installation = Installation::new(None);
    installation.write("k.cl", FOR_EACH_LEVEL);
    let output = installation.davit(&["build", "k.cl", "--target", "x86-64-v9"]).output().unwrap();
    assert_fails(output, 2, "x86-64, x86-64-v2, x86-64-v3");
}
