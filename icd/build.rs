use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

fn main() {
    // Worker threads and fork handlers run this library's code, so `dlclose` must leave it in place.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    // The kernel cache tells one build from another by this.
    println!("cargo::rustc-link-arg-cdylib=-Wl,--build-id=sha1");
    // The loader exports functions with the same names as this library's, and must not take their place.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-Bsymbolic-functions");
    println!("cargo::rerun-if-changed=build.rs");

    // Scattered, the functions of a first launch would bring most of the library into memory.
    if variable("PROFILE") == "release" {
        // Cargo remembers the path, and corrects it after a move only if it is in this folder.
        let script = format!("{}/first_launch.ld", variable("OUT_DIR"));
        fs::write(&script, include_str!("first_launch.ld")).expect("OUT_DIR can be written");
        if linker_accepts(&format!("-T{script}")) {
            println!("cargo::rustc-link-arg-cdylib=-T{script}");
        } else {
            println!("cargo::warning=the linker refuses first_launch.ld, so Davit will need more memory to start");
        }
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// Links an empty library as Cargo will link this one. LLD and GNU ld read the script, but mold and gold do not.
fn linker_accepts(argument: &str) -> bool {
    Command::new(variable("RUSTC"))
        .args(["-", "--crate-type=cdylib", "--target", &variable("TARGET"), "-o"])
        .arg(Path::new(&variable("OUT_DIR")).join("empty.so"))
        .args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg(format!("-Clink-arg={argument}"))
        .stdin(Stdio::null())
        .status()
        .is_ok_and(|status| status.success())
}
