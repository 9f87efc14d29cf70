//! Makes SPIR-V modules with Clang, LLVM's translator and the Khronos assembler.

use std::fs;
use std::process::Command;

/// The translator refuses the intrinsics that Clang's own vectorisers make.
const CLANG: &str = "-c -x cl -target spir64 -emit-llvm -Xclang -no-opaque-pointers -fno-vectorize -fno-slp-vectorize";
const EXTENSIONS: &str = "--spirv-ext=-all,+SPV_KHR_no_integer_wrap_decoration,+SPV_KHR_linkonce_odr,\
    +SPV_KHR_expect_assume,+SPV_KHR_bit_instructions,+SPV_KHR_integer_dot_product,+SPV_KHR_subgroup_rotate,\
    +SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max";

/// Runs a tool on a file with these contents. The error is what it printed.
fn convert(tool: &mut Command, input: &[u8]) -> Result<Vec<u8>, String> {
    let folder = tempfile::tempdir().expect("a temporary folder can be made");
    let [from, to] = ["input", "output"].map(|name| folder.path().join(name));
    fs::write(&from, input).expect("the folder can be written");
    let output = crate::platform::run_tool(tool.arg(&from).arg("-o").arg(&to));
    let output = output.unwrap_or_else(|error| panic!("{tool:?} did not start: {error}"));
    let made = fs::read(to).ok().filter(|_| output.status.success());
    made.ok_or_else(|| format!("{:?} failed: {}", tool.get_program(), String::from_utf8_lossy(&output.stderr)))
}

/// Compiles OpenCL C. The options are Clang's.
pub fn compile(source: &str, options: &str) -> Result<Vec<u8>, String> {
    let words = options.split_whitespace().chain(CLANG.split(' '));
    let bitcode = convert(Command::new("clang-15").args(words), source.as_bytes())?;
    let flags = ["--spirv-max-version=1.4", "--preserve-ocl-kernel-arg-type-metadata-through-string", EXTENSIONS];
    convert(Command::new("llvm-spirv-15").args(flags), &bitcode)
}

/// Assembles a module of a version such as `1.4`. It is not validated.
#[track_caller]
pub fn assemble(text: &str, version: &str) -> Vec<u8> {
    convert(Command::new("spirv-as").args(["--target-env", &format!("spv{version}")]), text.as_bytes()).unwrap()
}
