# shellcheck shell=bash
# Sourced in the project's root, with `triple` set. Lets Cargo build for that, into target/TRIPLE.

case $triple in
aarch64-unknown-linux-gnu) cross_cc=aarch64-linux-gnu-gcc ;;
x86_64-pc-windows-gnu) cross_cc=x86_64-w64-mingw32-gcc ;;
*)
    echo "The targets are aarch64-unknown-linux-gnu and x86_64-pc-windows-gnu." >&2
    exit 2
    ;;
esac
cargo_target=CARGO_TARGET_$(tr a-z- A-Z_ <<<"$triple")
export "${cargo_target}_LINKER=$cross_cc"

# Where rustup cannot add the target, its standard library is built from conda-forge's copy of the source.
cross_cargo=(cargo)
rust_source=$PWD/target/rust-src
has_std() { [[ -d $(rustc --print target-libdir --target "$triple") ]]; }
has_std || [[ -d $rust_source ]] || rustup -q target add "$triple" 2>/dev/null || true
if ! has_std; then
    [[ -d $rust_source ]] || micromamba create -q -y -p "$rust_source" -c conda-forge --no-deps "rust-src=$(rustc -V | cut -d' ' -f2)"
    cross_cargo=(env RUSTC_BOOTSTRAP=1 "__CARGO_TESTS_ONLY_SRC_ROOT=$rust_source/lib/rustlib/src/rust/library")
    cross_cargo+=("CARGO_UNSTABLE_BUILD_STD=std,panic_unwind" cargo)
fi
