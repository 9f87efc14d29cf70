# shellcheck shell=bash
# Sourced in the project's root. Sets up qemu, with Debian's arm64 loader and clinfo.

conformance/install gcc-aarch64-linux-gnu gdb-multiarch libc6-dev-arm64-cross libgcc-s1:arm64 ocl-icd-opencl-dev:arm64

# The two architectures' clinfo cannot both be installed.
if [[ ! -x $tools/clinfo ]]; then
    (cd "$tools" && apt-get -qq download clinfo:arm64 && dpkg-deb -x clinfo_*.deb unpacked)
    printf '#!/bin/sh\nexec qemu-aarch64 "%s" "$@"\n' "$tools/unpacked/usr/bin/clinfo" >"$tools/clinfo"
    chmod +x "$tools/clinfo"
fi

runner=qemu-aarch64
# qemu's own choice has pointer authentication, which it emulates very slowly.
export PATH=$tools:$PATH QEMU_CPU=neoverse-n1 CONFORMANCE_RUNNER=$runner CONFORMANCE_CC=$cross_cc
# qemu keeps a table for every address that has ever been mapped, so it must use them again.
export QEMU_RESERVED_VA=256G
suffix=
# Its maths has one level.
maths_filter=(--skip without_ --skip avx512)
