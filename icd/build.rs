fn main() {
    // Worker threads and fork handlers run this library's code, so `dlclose` must leave it in place.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    // The kernel cache tells one build from another by this.
    println!("cargo::rustc-link-arg-cdylib=-Wl,--build-id=sha1");
    // The loader exports functions with the same names as this library's, and must not take their place.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-Bsymbolic-functions");
    println!("cargo::rerun-if-changed=build.rs");
}
