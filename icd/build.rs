use std::env::var;

fn main() {
    let setting = |name| var(name).unwrap_or_default();
    // The kernel cache tells one build from another by this.
    let build_id = "-Wl,--build-id=sha1".to_owned();
    let arguments = match (&*setting("CARGO_CFG_TARGET_OS"), &*setting("CARGO_CFG_TARGET_ENV")) {
        // The command has the same name, and both are linked at once.
        ("windows", "msvc") => vec![format!("/PDB:{}\\davit.pdb", setting("OUT_DIR"))],
        ("windows", _) => vec![build_id],
        // Worker threads and fork handlers run this library's code, so `dlclose` must leave it in place. The loader and
        // other compilers export the same names as it does, and must not take their place.
        _ => vec![build_id, "-Wl,-z,nodelete".into(), "-Wl,-Bsymbolic".into()],
    };
    arguments.iter().for_each(|argument| println!("cargo::rustc-link-arg-cdylib={argument}"));
    println!("cargo::rerun-if-changed=build.rs");
}
